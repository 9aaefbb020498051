/* The limit on index memory (apply/admission.h). */
#include "base/limits.h"
#include "support/fixture.h"

constexpr int USER_COUNT = 500;
constexpr size_t INDEX_LIMIT_BYTES = 1 * MIB;

static int create_fixture(void **state)
{
    struct fixture *fixture =
        fixture_new((belfry_options){.index_memory_bytes = INDEX_LIMIT_BYTES});
    g_auto(belfry_buffer) users = {};
    for (int i = 0; i < USER_COUNT; i++) {
        buffer_printf(&users, ",{'id':'u%d','labels':['%s']}", i, i % 2 == 0 ? "even" : "odd");
    }
    fixture_expect(fixture, fixture_try(fixture, (belfry_request){.action = BELFRY_PUT_USERS},
                                        "{'users':[%.*s]}", SLICE_ARGS(buffer_since(&users, 1))));
    *state = fixture;
    return 0;
}

/* Publishes a batch of frozen broadcasts, with a tag set for each if `distinct_tags`. */
static belfry_status publish_frozen(struct fixture *fixture, int count, bool distinct_tags)
{
    static int tag_number;
    g_auto(belfry_buffer) items = {};
    for (int i = 0; i < count; i++) {
        buffer_printf(&items, ",{'to':{'everyone':true,'freeze':true},'title':'x','tags':['%d']}",
                      distinct_tags ? ++tag_number : 0);
    }
    return fixture_try(fixture, (belfry_request){.action = BELFRY_PUBLISH_BATCH},
                       "{'notifications':[%.*s]}", SLICE_ARGS(buffer_since(&items, 1)));
}

static void test_accepted_writes_keep_the_index_within_its_limit(void **state)
{
    struct fixture *fixture = *state;
    uint64_t accepted_count = 0;
    for (; publish_frozen(fixture, 1, true) == BELFRY_OK; accepted_count++) {
        assert_true(fixture_read_stats(fixture).index_bytes <= INDEX_LIMIT_BYTES);
    }
    assert_int_equal(fixture->error.status, BELFRY_MEMORY_FULL);
    belfry_stats stats = fixture_read_stats(fixture);
    assert_int_equal(stats.latest_id, accepted_count);
    assert_true(stats.index_bytes > INDEX_LIMIT_BYTES / 2);

    fixture_reopen(fixture);
    assert_int_equal(fixture_read_stats(fixture).index_bytes, stats.index_bytes);
    assert_int_equal(publish_frozen(fixture, 1, true), BELFRY_MEMORY_FULL);
    WRITE_USER(fixture, BELFRY_MARK, "u1", "{'set':{'read':true},'all':true}");
    fixture_retract(fixture, 1);
    fixture_retract(fixture, 2);
    assert_int_equal(publish_frozen(fixture, 1, true), BELFRY_OK);
}

static void test_charge_follows_the_distinct_users_and_tag_sets(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(publish_frozen(fixture, 20, true), BELFRY_MEMORY_FULL);
    assert_int_equal(publish_frozen(fixture, 20, false), BELFRY_OK);
    assert_int_equal(fixture_count(fixture, "u7", "total"), 20);
}

static void test_back_dated_publish_keeps_the_index_within_its_limit(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(publish_frozen(fixture, 8, false), BELFRY_OK);
    uint64_t before_bytes = fixture_read_stats(fixture).index_bytes;
    assert_int_equal(publish_frozen(fixture, 1, false), BELFRY_OK);
    uint64_t in_order_bytes = fixture_read_stats(fixture).index_bytes;
    PUBLISH(fixture, "{'to':{'everyone':true,'freeze':true},'title':'x','tags':['0'],'time':'2020-"
                     "01-01T00:00:00Z'}");
    assert_int_equal(fixture_read_stats(fixture).index_bytes - in_order_bytes,
                     in_order_bytes - before_bytes);
}

static void test_edit_of_a_list_is_charged(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(publish_frozen(fixture, 1, false), BELFRY_OK);
    fixture->options.index_memory_bytes = 1;
    fixture_reopen(fixture);
    assert_int_equal(
        fixture_try(fixture, (belfry_request){.action = BELFRY_EDIT, .id = 1}, "{'title':'new'}"),
        BELFRY_MEMORY_FULL);
    const struct json *item =
        json_member(fixture_page(fixture, "u7", (belfry_page_query){}), "items") + 1;
    assert_true(slice_equal(member_text(item, "title"), SLICE("x")));
}

/* Each cycle leaves two feed entries for each user, which only the change log holds. */
static void test_change_log_does_not_exhaust_the_limit(void **state)
{
    struct fixture *fixture = *state;
    fixture_close(fixture);
    fixture->options.index_memory_bytes = 2 * INDEX_LIMIT_BYTES;
    fixture_reopen(fixture);
    for (uint64_t id = 1; id <= 300; id++) {
        assert_int_equal(publish_frozen(fixture, 1, false), BELFRY_OK);
        fixture_retract(fixture, id);
    }
}

static void test_marks_of_new_users_do_not_exhaust_the_limit(void **state)
{
    struct fixture *fixture = *state;
    PUBLISH(fixture, "{'to':{'everyone':true},'title':'x'}");
    for (int batch = 0; batch < 20; batch++) {
        g_auto(belfry_buffer) marks = {};
        for (int i = 0; i < USER_COUNT; i++) {
            buffer_printf(&marks, ",{'user':'%d-%d','set':{'read':true},'ids':[1]}", batch, i);
        }
        fixture_expect(fixture,
                       fixture_try(fixture, (belfry_request){.action = BELFRY_MARK_BATCH},
                                   "{'marks':[%.*s]}", SLICE_ARGS(buffer_since(&marks, 1))));
        /* Truncation has a time budget, so it may need several turns of the writer. */
        for (int turn = 0;
             turn < 100 && fixture_read_stats(fixture).index_bytes > INDEX_LIMIT_BYTES / 4 * 3;
             turn++) {
            fixture_advance(fixture, 0);
        }
    }
    assert_true(fixture_read_stats(fixture).index_bytes <= INDEX_LIMIT_BYTES);
    assert_int_equal(fixture_count(fixture, "0-0", "unread"), 0);
}

static void test_each_frozen_broadcast_of_a_batch_gets_its_own_recipients(void **state)
{
    struct fixture *fixture = *state;
    fixture_expect(
        fixture,
        fixture_try(
            fixture, (belfry_request){.action = BELFRY_PUBLISH_BATCH},
            "{'notifications':["
            "{'to':{'match':'odd','freeze':true},'title':'x','expires_at':'2000-01-01T00:00:00Z'},"
            "{'to':{'match':'even','freeze':true},'title':'x','key':'k'},"
            "{'to':{'match':'even','freeze':true},'title':'x','key':'k'},"
            "{'to':{'match':'none','freeze':true},'title':'x'},"
            "{'to':{'users':['u0','u1'],'match':'odd','freeze':true},'title':'x'},"
            "{'to':{'match':'odd','freeze':true},'title':'x'}]}"));
    assert_int_equal(fixture_count(fixture, "u0", "total"), 1);
    assert_int_equal(fixture_count(fixture, "u1", "total"), 2);
    assert_int_equal(fixture_count(fixture, "u3", "total"), 1);
}

#define ADMISSION_TEST(test) cmocka_unit_test_setup_teardown(test, create_fixture, fixture_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ADMISSION_TEST(test_accepted_writes_keep_the_index_within_its_limit),
        ADMISSION_TEST(test_charge_follows_the_distinct_users_and_tag_sets),
        ADMISSION_TEST(test_back_dated_publish_keeps_the_index_within_its_limit),
        ADMISSION_TEST(test_edit_of_a_list_is_charged),
        ADMISSION_TEST(test_change_log_does_not_exhaust_the_limit),
        ADMISSION_TEST(test_marks_of_new_users_do_not_exhaust_the_limit),
        ADMISSION_TEST(test_each_frozen_broadcast_of_a_batch_gets_its_own_recipients),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
