/*
 * Readers race the writer. Each answer must be whole in itself, and its cursor must be the very
 * position of its counts, also while a change to a long list is only partly indexed.
 */
#include "support/fixture.h"

#include <inttypes.h>
#include <pthread.h>

#define READERS 3
#define ROUNDS 60
#define BATCH 5
#define LONG_LIST 40000 /* more recipients than the writer indexes without letting readers in */

struct race {
    struct fixture *fixture;
    atomic_bool over;
};

struct racer {
    struct race *race;
    const char *user;
    belfry_pace pace;
    pthread_t thread;

    belfry_reader *reader;
    belfry_watch *watch;
    belfry_buffer answer;
    struct json_document document;
    GHashTable *held; /* ids */
    char cursor[BELFRY_CURSOR_SIZE];
    atomic_uint wakes;
    unsigned agreements;
};

/* cmocka's assertions are for the main thread only. */
#define CHECK(condition) g_assert_true(condition)

static const struct json *parse_answer(struct racer *racer, belfry_status status,
                                       belfry_error *error)
{
    if (status == BELFRY_SLOW || status == BELFRY_RESYNC) {
        CHECK(status == BELFRY_RESYNC || racer->pace == BELFRY_HASTY);
        return NULL;
    }
    g_assert_cmpstr(status == BELFRY_OK ? "" : error->message, ==, "");
    const struct json *root = json_parse(&racer->document, buffer_slice(&racer->answer), error);
    racer->answer.size = 0;
    return root;
}

static void *id_of(const struct json *object)
{
    return GSIZE_TO_POINTER(member_number(object, "id")); // NOLINT(performance-no-int-to-ptr)
}

static void load(struct racer *racer)
{
    belfry_error error;
    belfry_status status =
        belfry_read_page(racer->reader, (belfry_user){NULL, racer->user},
                         &(belfry_page_query){.limit = 1000}, &racer->answer, &error);
    const struct json *page = parse_answer(racer, status, &error);
    if (page == NULL) {
        return;
    }
    CHECK(json_member(page, "items")->size == member_number(page, "total"));
    g_hash_table_remove_all(racer->held);
    JSON_EACH_ITEM (item, json_member(page, "items")) {
        g_hash_table_add(racer->held, id_of(item));
    }
    struct slice cursor = member_text(page, "cursor");
    g_snprintf(racer->cursor, sizeof racer->cursor, "%.*s", SLICE_ARGS(cursor));
}

static void follow(struct racer *racer)
{
    belfry_error error;
    belfry_changes_summary summary;
    belfry_changes_query query = {racer->cursor, 1000, racer->watch};
    belfry_status status = belfry_read_changes(racer->reader, (belfry_user){NULL, racer->user},
                                               &query, &racer->answer, &summary, &error);
    const struct json *answer = parse_answer(racer, status, &error);
    if (answer == NULL) {
        racer->cursor[status == BELFRY_RESYNC ? 0 : BELFRY_CURSOR_SIZE - 1] = '\0';
        return;
    }
    JSON_EACH_ITEM (change, json_member(answer, "changes")) {
        if (slice_equal(member_text(change, "type"), SLICE("add"))) {
            CHECK(g_hash_table_add(racer->held, id_of(json_member(change, "item"))));
        } else if (json_member(change, "id") != NULL) {
            g_hash_table_remove(racer->held, id_of(change));
        }
    }
    const struct json *counts = json_member(answer, "counts");
    const struct json *batched = json_member(json_member(counts, "tags"), "batched");
    CHECK(batched == NULL || member_number(batched, "total") % BATCH == 0);
    CHECK(summary.more || member_number(counts, "total") == g_hash_table_size(racer->held));
    memcpy(racer->cursor, summary.cursor, sizeof racer->cursor);
    racer->agreements++;
}

static void wake(void *racer)
{
    ((struct racer *)racer)->wakes++;
}

static void *read_on(void *context)
{
    struct racer *racer = context;
    racer->reader = belfry_reader_new(racer->race->fixture->engine, racer->pace);
    racer->watch = belfry_watch_new(racer->race->fixture->engine, wake, racer);
    racer->held = g_hash_table_new(NULL, NULL);
    for (unsigned turn = 0; !racer->race->over; turn++) {
        if (racer->cursor[0] == '\0' || turn % 16 == 0) {
            load(racer);
        } else {
            follow(racer);
        }
        g_usleep(200);
    }
    g_hash_table_destroy(racer->held);
    belfry_watch_free(racer->watch);
    belfry_reader_free(racer->reader);
    belfry_buffer_free(&racer->answer);
    json_document_free(&racer->document);
    return NULL;
}

static void write_round(struct fixture *fixture, int round, const char *long_list)
{
    static const char item[] = "{'to':{'everyone':true},'title':'b','tags':['batched']}";
    fixture_expect(fixture,
                   fixture_try(fixture, (belfry_request){BELFRY_PUBLISH_BATCH},
                               "{'notifications':[%s,%s,%s,%s,%s]}", item, item, item, item, item));
    uint64_t id = PUBLISH(fixture, "{'to':{'match':{'any':['staff','r%d']}},'title':'m'}", round);
    WRITE_USER(fixture, BELFRY_MARK, "first", "{'set':{'read':true},'ids':[%" PRIu64 "]}", id);
    WRITE_USER(fixture, BELFRY_MARK, "last", "{'set':{'seen':true},'all':true}");
    if (round % 2 == 0) {
        fixture_retract(fixture, id);
    }
    if (round % 7 == 0) {
        WRITE_USER(fixture, BELFRY_PUT_USER, "first", "{'labels':['%s']}",
                   round % 2 ? "x" : "staff");
    }
    if (round % 20 == 10) {
        fixture_retract(fixture, PUBLISH(fixture, "{'to':{'users':['first'%s,'last']},'title':'l'}",
                                         long_list));
        WRITE_USER(fixture, BELFRY_ERASE_USER, "last", " ");
    }
}

static void readers_see_whole_states_while_the_writer_runs(void **state)
{
    struct race race = {fixture_new((belfry_options){.change_log = 50, .inbox_cache_bytes = 4000})};
    struct racer racers[READERS] = {{&race, "first", BELFRY_PATIENT},
                                    {&race, "last", BELFRY_PATIENT},
                                    {&race, "first", BELFRY_HASTY}};
    GString *long_list = g_string_new(NULL);
    (void)state;
    for (int i = 0; i < LONG_LIST; i++) {
        g_string_append_printf(long_list, ",'u%05d'", i);
    }
    for (int i = 0; i < READERS; i++) {
        assert_int_equal(pthread_create(&racers[i].thread, NULL, read_on, &racers[i]), 0);
    }
    for (int round = 0; round < ROUNDS; round++) {
        write_round(race.fixture, round, long_list->str);
    }
    race.over = true;
    for (int i = 0; i < READERS; i++) {
        pthread_join(racers[i].thread, NULL);
        assert_true(racers[i].agreements > 0 && racers[i].wakes > 0);
    }
    g_string_free(long_list, TRUE);
    fixture_free(race.fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_see_whole_states_while_the_writer_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
