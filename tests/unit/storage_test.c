/* What is stored, and that it is freed again. These look into the store's tables. */
#include "inbox/runs.h"
#include "store/records.h"
#include "support/fixture.h"

#include <inttypes.h>
#include <stdio.h>

#define DAY_MS (24LL * 60 * 60 * 1000)

/* Reads the tables of a closed store. */
struct inspection {
    struct txn txn;
    belfry_error error;
};

static struct txn *inspect(struct fixture *fixture, struct inspection *inspection,
                           enum store_mode mode)
{
    fixture_close(fixture);
    inspection->txn = (struct txn){.error = &inspection->error};
    assert_int_equal(
        store_open(fixture->directory, mode, &inspection->txn.store, &inspection->error),
        BELFRY_OK);
    assert_int_equal(mode == STORE_READ_ONLY ? txn_begin_read(&inspection->txn)
                                             : txn_begin_write(&inspection->txn),
                     BELFRY_OK);
    return &inspection->txn;
}

static void end_inspection(struct txn *txn)
{
    txn_free(txn);
    store_close(txn->store);
}

static uint64_t records_in(struct fixture *fixture, enum table table)
{
    struct inspection inspection;
    uint64_t count = 0;
    assert_int_equal(txn_count(inspect(fixture, &inspection, STORE_READ_ONLY), table, &count),
                     BELFRY_OK);
    end_inspection(&inspection.txn);
    fixture_reopen(fixture);
    return count;
}

/* Pushes all earlier changes off a log of two. */
static void flush_log(struct fixture *fixture)
{
    for (int i = 0; i < 6; i++) {
        WRITE_USER(fixture, BELFRY_ERASE_USER, "nobody", " ");
    }
}

/* How many runs of read items the store holds for a user, once their marks are folded. */
static unsigned stored_runs(struct fixture *fixture, const char *user)
{
    struct inspection inspection;
    struct account account;
    struct folded folded;
    struct buckets runs = {0};
    unsigned count = 0;
    flush_log(fixture);
    struct txn *txn = inspect(fixture, &inspection, STORE_READ_ONLY);
    assert_int_equal(account_load(txn, 1, slice_of(user), &account), BELFRY_OK);
    assert_int_equal(folded_load(txn, 1, account.user, &folded), BELFRY_OK);
    assert_true(runs_decode(folded.shown, &runs));
    for (struct place at = {0}; !buckets_at_end(&runs, at); buckets_next(&runs, &at)) {
        count += buckets_at(&runs, at).value != 0;
    }
    buckets_free(&runs);
    end_inspection(txn);
    fixture_reopen(fixture);
    return count;
}

static void read_one(struct fixture *fixture, uint64_t id)
{
    WRITE_USER(fixture, BELFRY_MARK, "ann", "{'set':{'read':true},'ids':[%" PRIu64 "]}", id);
}

static void reads_are_stored_as_runs(void **state)
{
    (void)state;
    for (int others = 0; others <= 2; others += 2) {
        struct fixture *fixture = fixture_new((belfry_options){.change_log = 2});
        uint64_t ids[11];
        for (int i = 1; i <= 10; i++) {
            ids[i] = PUBLISH(fixture, "{'to':{'users':['ann']},'title':'hers'}");
            for (int j = 0; j < others; j++) {
                PUBLISH(fixture, "{'to':{'users':['bob']},'title':'his'}");
            }
        }
        for (const char *at = "\1\2\3\5\10\11"; *at != 0; at++) {
            read_one(fixture, ids[(int)*at]);
        }
        assert_int_equal(fixture_count(fixture, "ann", "unread"), 4);
        assert_int_equal(stored_runs(fixture, "ann"), 3);
        for (const char *at = "\4\6\7\12"; *at != 0; at++) {
            read_one(fixture, ids[(int)*at]);
        }
        assert_int_equal(fixture_count(fixture, "ann", "unread"), 0);
        assert_int_equal(stored_runs(fixture, "ann"), 1);
        fixture_free(fixture);
    }
}

static void what_ages_out_leaves_nothing_behind(void **state)
{
    static const enum table tables[] = {TABLE_TAGS,    TABLE_RULES,    TABLE_USERS,
                                        TABLE_NAMES,   TABLE_FLAGS,    TABLE_KEYS,
                                        TABLE_HEADERS, TABLE_PAYLOADS, TABLE_TIMERS};
    struct fixture *fixture = fixture_new((belfry_options){.change_log = 2, .max_age_ms = 1000});
    belfry_stats stats;
    (void)state;
    PUBLISH(fixture, "{'to':{'match':'a','except':['bob']},'title':'x','tags':['t'],'key':'k'}");
    PUBLISH(fixture, "{'to':{'users':['cy']},'title':'x','expires_at':'2999-01-01T00:00:00Z'}");
    read_one(fixture, PUBLISH(fixture, "{'to':{'everyone':true},'title':'x'}"));
    assert_int_equal(stored_runs(fixture, "ann"), 1);
    fixture_advance(fixture, 1000);
    fixture_advance(fixture, DAY_MS);
    flush_log(fixture);
    belfry_read_stats(fixture->engine, &stats);
    assert_int_equal(stats.notifications + stats.rules, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        assert_int_equal(records_in(fixture, tables[i]), 0);
    }
    assert_in_range(records_in(fixture, TABLE_LOG), 2, 4);
    fixture_free(fixture);
}

static void an_erased_tenant_leaves_no_record(void **state)
{
    struct fixture *fixture = *state;
    PUBLISH(fixture, "{'to':{'users':['ann'],'match':'a'},'title':'x','tags':['t'],'key':'k'}");
    fixture_retract(fixture, PUBLISH(fixture, "{'to':{'users':[]},'title':'x','key':'gone'}"));
    PUBLISH(fixture, "{'to':{'users':[]},'title':'x','expires_at':'2999-01-01T00:00:00Z'}");
    fixture_expect(fixture, fixture_try(fixture, (belfry_request){BELFRY_ERASE_TENANT}, " "));
    for (enum table table = TABLE_TENANTS; table < TABLE_LOG; table++) {
        assert_int_equal(records_in(fixture, table), 0);
    }
}

static void a_folder_opens_only_once(void **state)
{
    struct fixture *fixture = *state;
    belfry *second = NULL;
    assert_int_equal(belfry_open(&fixture->options, &second, &fixture->error), BELFRY_LOCKED);
    assert_null(second);
}

static void a_newer_format_is_refused(void **state)
{
    struct fixture *fixture = fixture_new((belfry_options){0});
    struct inspection inspection;
    struct key key;
    (void)state;
    struct txn *txn = inspect(fixture, &inspection, STORE_READ_WRITE);
    assert_int_equal(number_store(txn, TABLE_META, key_number(&key, 0), STORE_FORMAT + 1),
                     BELFRY_OK);
    assert_int_equal(txn_commit(txn), BELFRY_OK);
    end_inspection(txn);
    assert_int_equal(belfry_open(&fixture->options, &fixture->engine, &fixture->error),
                     BELFRY_FORMAT);
    assert_non_null(strstr(fixture->error.message, "newer"));

    char *data = g_build_filename(fixture->directory, BELFRY_DATA_FILE, NULL);
    assert_int_equal(remove(data), 0);
    g_free(data);
    fixture_reopen(fixture);
    fixture_free(fixture);
}

/* An account that only an `except` made must outlast the removal that the log still holds. */
static void an_excepted_user_hears_of_no_removal(void **state)
{
    (void)state;
    struct fixture *fixture = fixture_new((belfry_options){.change_log = 4});
    belfry_user ann = {.id = "ann"};
    belfry_changes_summary summary;
    uint64_t id = PUBLISH(fixture, "{'to':{'everyone':true,'except':['ann']},'title':'t'}");
    for (int i = 0; i < 3; i++) {
        PUBLISH(fixture, "{'to':{'users':[]},'title':'t'}");
    }
    fixture_expect(fixture, belfry_read_changes(fixture->reader, ann, &(belfry_changes_query){0},
                                                fixture_fresh(fixture), &summary, &fixture->error));
    fixture_retract(fixture, id);
    for (int i = 0; i < 2; i++) {
        PUBLISH(fixture, "{'to':{'users':[]},'title':'t'}");
    }
    assert_int_equal(records_in(fixture, TABLE_LOG), 5);

    belfry_changes_query query = {summary.cursor};
    fixture_expect(fixture, belfry_read_changes(fixture->reader, ann, &query,
                                                fixture_fresh(fixture), &summary, &fixture->error));
    assert_int_equal(summary.count, 0);
    flush_log(fixture);
    assert_int_equal(records_in(fixture, TABLE_USERS), 0);
    fixture_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_are_stored_as_runs),
        cmocka_unit_test(what_ages_out_leaves_nothing_behind),
        cmocka_unit_test(an_excepted_user_hears_of_no_removal),
        FIXTURE_TEST(an_erased_tenant_leaves_no_record),
        FIXTURE_TEST(a_folder_opens_only_once),
        cmocka_unit_test(a_newer_format_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
