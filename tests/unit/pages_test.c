/* Pages of inboxes too large for the model test. */
#include "base/timestamp.h"
#include "inbox/pairs.h"
#include "support/fixture.h"

#include <inttypes.h>
#include <stdlib.h>

/* Publishes to everyone at random dates, and adds each (time, id) to `entries`. */
static void publish_dated(struct fixture *fixture, GRand *random, int count, pair_vector *entries)
{
    belfry_buffer items = {0};
    for (int i = 0; i < count; i++) {
        struct pair entry = {(int64_t)g_rand_int(random) * 500, entries->count + 1};
        buffer_append_text(&items, ",{'to':{'everyone':true},'title':'trade','time':'");
        timestamp_append(&items, entry.value);
        buffer_append_text(&items, "'}");
        VECTOR_PUSH(entries, entry);
    }
    fixture_expect(fixture,
                   fixture_try(fixture, (belfry_request){BELFRY_PUBLISH_BATCH},
                               "{'notifications':[%.*s]}", SLICE_ARGS(buffer_since(&items, 1))));
    belfry_buffer_free(&items);
}

static void ignore(void *unused)
{
    (void)unused;
}

/* Submits them all at once, so that they share commits. Retracted entries get the id 0. */
static void retract_every_tenth(struct fixture *fixture, pair_vector *entries)
{
    GPtrArray *commands = g_ptr_array_new_with_free_func((GDestroyNotify)belfry_command_free);
    for (uint32_t i = 0; i < entries->count; i += 10) {
        belfry_command *command = NULL;
        belfry_request request = {BELFRY_RETRACT, .id = entries->items[i].id};
        assert_int_equal(belfry_command_parse(&request, &command, &fixture->error), BELFRY_OK);
        assert_int_equal(belfry_submit(fixture->engine, command, ignore, NULL, &fixture->error),
                         BELFRY_OK);
        g_ptr_array_add(commands, command);
        entries->items[i].id = 0;
    }
    fixture_advance(fixture, 0);
    g_ptr_array_unref(commands);
}

static int newest_first(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    if ((a->id == 0) != (b->id == 0)) {
        return a->id == 0 ? 1 : -1;
    }
    return pair_before(BY_VALUE, *a, *b) - pair_before(BY_VALUE, *b, *a);
}

static void every_page_is_its_slice_of_the_sorted_list(void **state)
{
    struct fixture *fixture = *state;
    GRand *random = g_rand_new_with_seed(test_seed(1));
    pair_vector trades = {0};
    for (int i = 0; i < 5; i++) {
        publish_dated(fixture, random, 10000, &trades);
    }
    fixture_page(fixture, "ann", (belfry_page_query){.page = 500});
    retract_every_tenth(fixture, &trades);
    fixture_page(fixture, "ann", (belfry_page_query){.page = 500});
    publish_dated(fixture, random, 1000, &trades);
    qsort(trades.items, trades.count, sizeof *trades.items, newest_first);

    uint32_t rank = 0;
    for (uint64_t number = 1; number <= 921; number++) {
        const struct json *page = fixture_page(fixture, "ann", (belfry_page_query){.page = number});
        assert_int_equal(member_number(page, "pages"), 920);
        JSON_EACH_ITEM (item, json_member(page, "items")) {
            assert_int_equal(member_number(item, "id"), trades.items[rank++].id);
        }
    }
    assert_int_equal(rank, 46000);
    VECTOR_FREE(&trades);
    g_rand_free(random);
}

static uint64_t views_built(struct fixture *fixture)
{
    belfry_stats stats;
    belfry_read_stats(fixture->engine, &stats);
    return stats.views_built;
}

static void only_deep_or_sparse_pages_build_a_view(void **state)
{
    struct fixture *fixture = *state;
    GRand *random = g_rand_new_with_seed(test_seed(2));
    pair_vector entries = {0};
    const int64_t from_ms = 1000;
    publish_dated(fixture, random, 10000, &entries);
    struct slice text = member_text(fixture_page(fixture, "ann", (belfry_page_query){0}), "next");
    char *next = g_strndup(text.data, text.size);
    fixture_page(fixture, "ann", (belfry_page_query){.after = next});
    fixture_page(fixture, "ann",
                 (belfry_page_query){.status = BELFRY_SHOW_UNREAD, .ascending = true});
    fixture_page(fixture, "ann", (belfry_page_query){.from_ms = &from_ms});
    assert_int_equal(views_built(fixture), 0);

    pairs_sort(&entries);
    WRITE_USER(fixture, BELFRY_MARK, "ann", "{'set':{'read':true},'ids':[%" PRIu64 "]}",
               entries.items[0].id);
    for (int i = 0; i < 2; i++) {
        const struct json *page =
            fixture_page(fixture, "ann", (belfry_page_query){.status = BELFRY_SHOW_READ});
        assert_int_equal(member_number(json_member(page, "items") + 1, "id"), entries.items[0].id);
    }
    assert_int_equal(views_built(fixture), 1);
    g_free(next);
    VECTOR_FREE(&entries);
    g_rand_free(random);
}

static void a_hasty_reader_leaves_long_work_to_a_patient_one(void **state)
{
    struct fixture *fixture = *state;
    GRand *random = g_rand_new_with_seed(test_seed(3));
    belfry_reader *hasty = belfry_reader_new(fixture->engine, BELFRY_HASTY);
    belfry_page_query deep = {.page = 1000};
    belfry_user ann = {NULL, "ann"};
    pair_vector entries = {0};
    for (int i = 0; i < 11; i++) {
        publish_dated(fixture, random, 10000, &entries);
    }
    assert_int_equal(belfry_read_page(hasty, ann, &deep, fixture_fresh(fixture), &fixture->error),
                     BELFRY_SLOW);
    assert_int_equal(fixture->answer.size, 0);
    fixture_page(fixture, "ann", deep);
    fixture_expect(fixture,
                   belfry_read_page(hasty, ann, &deep, fixture_fresh(fixture), &fixture->error));
    belfry_reader_free(hasty);
    VECTOR_FREE(&entries);
    g_rand_free(random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_page_is_its_slice_of_the_sorted_list),
        FIXTURE_TEST(only_deep_or_sparse_pages_build_a_view),
        FIXTURE_TEST(a_hasty_reader_leaves_long_work_to_a_patient_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
