/* Retention under a changed setting or a wrong clock (engine/retention_guard.h). */
#include "base/limits.h"
#include "support/fixture.h"

constexpr int64_t MINUTE_MS = 60'000;
constexpr int64_t DAY_MS = MINUTE_MS * 60 * 24;
constexpr int64_t YEAR_MS = 365 * DAY_MS;
constexpr int MASS_COUNT = 1200;

/* FIXTURE_START_MS plus 30 days. */
#define EXPIRES_IN_30_DAYS ",'expires_at':'2027-02-14T08:00:00Z'"

static atomic_int report_count;
static char last_report[sizeof((belfry_error){}).message];

static void record_report(void *, const belfry_error *error)
{
    g_strlcpy(last_report, error->message, sizeof last_report);
    report_count++;
}

static int create_fixture(void **state)
{
    report_count = 0;
    *state = fixture_new((belfry_options){.max_age_ms = 90 * DAY_MS, .report = record_report});
    return 0;
}

/* Publishes `count` notifications to everyone, each with `extra_fields`. */
static void publish_many(struct fixture *fixture, int count, const char *extra_fields)
{
    g_auto(belfry_buffer) items = {};
    for (int i = 0; i < count; i++) {
        buffer_printf(&items, ",{'to':{'everyone':true},'title':'x'%s}", extra_fields);
    }
    fixture_expect(fixture,
                   fixture_try(fixture, (belfry_request){.action = BELFRY_PUBLISH_BATCH},
                               "{'notifications':[%.*s]}", SLICE_ARGS(buffer_since(&items, 1))));
}

static void reopen_at(struct fixture *fixture, int64_t now_ms)
{
    fixture_close(fixture);
    fixture->now_ms = now_ms;
    fixture_reopen(fixture);
}

/* Advances the clock without a step. */
static void advance_minutes(struct fixture *fixture, int minute_count)
{
    for (int i = 0; i < minute_count; i++) {
        fixture_advance(fixture, MINUTE_MS);
    }
}

static GBytes *read_data_file(const struct fixture *fixture)
{
    g_autofree char *path = g_build_filename(fixture->directory, BELFRY_DATA_FILE, nullptr);
    char *bytes = nullptr;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, nullptr));
    return g_bytes_new_take(bytes, size);
}

static void assert_open_is_rejected(struct fixture *fixture, const char *expected_message)
{
    fixture_close(fixture);
    g_autoptr(GBytes) before = read_data_file(fixture);
    assert_int_equal(belfry_open(&fixture->options, &fixture->engine, &fixture->error),
                     BELFRY_CONFLICT);
    assert_true(g_str_has_prefix(fixture->error.message, expected_message));
    assert_non_null(strstr(fixture->error.message, "--confirm-retention"));
    g_autoptr(GBytes) after = read_data_file(fixture);
    assert_true(g_bytes_equal(before, after));
}

static void test_stricter_settings_need_confirmation(void **state)
{
    struct fixture *fixture = *state;
    publish_many(fixture, MASS_COUNT, "");
    fixture_advance(fixture, DAY_MS);

    fixture->options.max_age_ms = 90 * MINUTE_MS;
    assert_open_is_rejected(fixture, "--max-age 90m would drop 1200 of 1200 notifications "
                                     "(stored setting: --max-age 90d)");
    fixture->options.max_age_ms = 90 * DAY_MS;
    fixture->options.max_count = 100;
    assert_open_is_rejected(fixture, "--max-age 90d --max-count 100 would drop 1100 of 1200");

    fixture->options.confirm_retention = true;
    fixture_reopen(fixture);
    assert_int_equal(fixture_read_stats(fixture).notifications, 100);
    assert_int_equal(report_count, 0);
}

static void test_drop_at_either_threshold_needs_no_confirmation(void **state)
{
    struct fixture *fixture = *state;
    publish_many(fixture, 2 * MASS_COUNT, "");
    fixture->options.max_count = MASS_COUNT - 1;
    assert_open_is_rejected(fixture, "--max-age 90d --max-count 1199 would drop 1201 of 2400");

    const uint64_t max_counts[] = {MASS_COUNT, MASS_COUNT - MASS_REMOVAL_COUNT};
    for (size_t i = 0; i < G_N_ELEMENTS(max_counts); i++) {
        fixture->options.max_count = max_counts[i];
        fixture_reopen(fixture);
        assert_int_equal(fixture_read_stats(fixture).notifications, max_counts[i]);
    }
}

static void test_start_with_clock_ahead_removes_nothing(void **state)
{
    struct fixture *fixture = *state;
    publish_many(fixture, MASS_COUNT, "");
    reopen_at(fixture, FIXTURE_START_MS + YEAR_MS);
    advance_minutes(fixture, 59);
    assert_int_equal(fixture_read_stats(fixture).postponed_removals, MASS_COUNT);
    assert_int_equal(report_count, 1);
    assert_non_null(strstr(last_report, "2028-01-15T08:00:00.000Z, at which 1200 of 1200"));

    reopen_at(fixture, FIXTURE_START_MS + DAY_MS);
    assert_int_equal(fixture_read_stats(fixture).postponed_removals, 0);
    assert_int_equal(fixture_count(fixture, "ann", "total"), MASS_COUNT);
}

static void test_removal_proceeds_an_hour_after_the_last_step(void **state)
{
    struct fixture *fixture = *state;
    publish_many(fixture, MASS_COUNT, "");
    fixture_advance(fixture, YEAR_MS);
    advance_minutes(fixture, 30);
    fixture_advance(fixture, DAY_MS);
    uint64_t recent_id = PUBLISH(fixture, "{'to':{'everyone':true},'title':'recent'}");
    advance_minutes(fixture, 59);
    assert_int_equal(fixture_read_stats(fixture).notifications, MASS_COUNT + 1);

    advance_minutes(fixture, 1);
    const struct json *page = fixture_page(fixture, "ann", (belfry_page_query){});
    assert_int_equal(member_number(page, "total"), 1);
    assert_int_equal(member_number(json_member(page, "items") + 1, "id"), recent_id);
    assert_int_equal(fixture_read_stats(fixture).postponed_removals, 0);
}

static void test_confirmation_skips_the_wait_only_at_start(void **state)
{
    struct fixture *fixture = *state;
    publish_many(fixture, MASS_COUNT, "");
    fixture->options.confirm_retention = true;
    reopen_at(fixture, FIXTURE_START_MS + YEAR_MS);
    assert_int_equal(fixture_read_stats(fixture).notifications, 0);

    publish_many(fixture, MASS_COUNT, "");
    fixture_advance(fixture, YEAR_MS);
    assert_int_equal(fixture_read_stats(fixture).notifications, MASS_COUNT);
}

static belfry_status read_changes(struct fixture *fixture, const char *user,
                                  belfry_changes_summary *summary)
{
    belfry_changes_query query = {.cursor = summary->cursor[0] != '\0' ? summary->cursor : nullptr};
    return belfry_read_changes(fixture->reader, (belfry_user){.id = user}, &query,
                               fixture_fresh(fixture), summary, &fixture->error);
}

static void test_postponed_expiry_is_hidden_and_reversible(void **state)
{
    struct fixture *fixture = *state;
    belfry_changes_summary ann = {};
    belfry_changes_summary bob = {};
    fixture->options.change_log = 4; /* so that flags are compacted while items are hidden */
    fixture_reopen(fixture);
    publish_many(fixture, MASS_COUNT, ",'tags':['expiring']" EXPIRES_IN_30_DAYS);
    publish_many(fixture, 2, "");
    WRITE_USER(fixture, BELFRY_MARK, "ann", "{'set':{'read':true},'range':[1,700]}");
    WRITE_USER(fixture, BELFRY_PUT_MUTES, "bob", "{'muted':['expiring']}");
    assert_int_equal(read_changes(fixture, "ann", &ann), BELFRY_OK);
    assert_int_equal(read_changes(fixture, "bob", &bob), BELFRY_OK);

    fixture_advance(fixture, 31 * DAY_MS);
    assert_int_equal(fixture_read_stats(fixture).overdue_notifications, MASS_COUNT);
    assert_int_equal(member_number(fixture_page(fixture, "ann", (belfry_page_query){}), "total"),
                     2);
    assert_int_equal(belfry_read_item(fixture->reader, (belfry_user){.id = "ann"}, 1,
                                      fixture_fresh(fixture), &fixture->error),
                     BELFRY_NOT_FOUND);
    assert_int_equal(belfry_read_notification(fixture->reader, nullptr, 1, nullptr,
                                              fixture_fresh(fixture), &fixture->error),
                     BELFRY_NOT_FOUND);
    assert_int_equal(fixture_try(fixture, (belfry_request){.action = BELFRY_EDIT, .id = 1}, "{}"),
                     BELFRY_NOT_FOUND);
    const struct json *list =
        fixture_expect(fixture, belfry_list_notifications(fixture->reader, nullptr, 0, 0,
                                                          fixture_fresh(fixture), &fixture->error));
    assert_int_equal(member_number(list, "total"), 2);
    assert_int_equal(json_member(list, "notifications")->size, 2);
    assert_int_equal(read_changes(fixture, "ann", &ann), BELFRY_RESYNC);
    assert_int_equal(read_changes(fixture, "bob", &bob), BELFRY_OK);

    for (int i = 0; i < 20; i++) {
        WRITE_USER(fixture, BELFRY_MARK, "ann", "{'set':{'seen':%s},'ids':[%d]}",
                   i % 2 == 0 ? "true" : "false", MASS_COUNT + 1);
    }
    ann = (belfry_changes_summary){};
    assert_int_equal(read_changes(fixture, "ann", &ann), BELFRY_OK);
    assert_int_equal(read_changes(fixture, "ann", &ann), BELFRY_OK);

    fixture_advance(fixture, -31 * DAY_MS);
    assert_int_equal(read_changes(fixture, "ann", &ann), BELFRY_RESYNC);
    for (int start = 0; start < 2; start++) {
        assert_int_equal(fixture_count(fixture, "ann", "total"), MASS_COUNT + 2);
        assert_int_equal(fixture_count(fixture, "ann", "unread"), MASS_COUNT + 2 - 700);
        fixture_reopen(fixture);
    }
}

static void test_later_expiry_is_not_postponed(void **state)
{
    struct fixture *fixture = *state;
    publish_many(fixture, MASS_COUNT, EXPIRES_IN_30_DAYS);
    fixture_advance(fixture, 31 * DAY_MS);
    publish_many(fixture, 1, ",'expires_at':'2027-02-15T08:00:30Z'");
    assert_int_equal(fixture_count(fixture, "ann", "total"), 1);
    advance_minutes(fixture, 1);
    assert_int_equal(fixture_count(fixture, "ann", "total"), 0);
    assert_int_equal(fixture_read_stats(fixture).notifications, MASS_COUNT);

    advance_minutes(fixture, 59);
    assert_int_equal(fixture_read_stats(fixture).notifications, 0);
    assert_int_equal(fixture_read_stats(fixture).overdue_notifications, 0);
}

static void assert_next_default_time(struct fixture *fixture, const char *expected_time)
{
    uint64_t id = PUBLISH(fixture, "{'to':{'everyone':true},'title':'x'}");
    const struct json *item =
        fixture_expect(fixture, belfry_read_item(fixture->reader, (belfry_user){.id = "ann"}, id,
                                                 fixture_fresh(fixture), &fixture->error));
    assert_true(slice_equal(member_text(item, "time"), slice_of(expected_time)));
}

static void test_default_time_follows_a_corrected_clock(void **state)
{
    struct fixture *fixture = *state;
    assert_next_default_time(fixture, "2027-01-15T08:00:00.000Z");
    fixture_advance(fixture, -CLOCK_TOLERANCE_MS);
    assert_next_default_time(fixture, "2027-01-15T08:00:00.000Z");
    fixture_advance(fixture, -1);
    assert_next_default_time(fixture, "2027-01-15T07:58:59.999Z");
}

static void test_future_arrival_does_not_block_max_age(void **state)
{
    struct fixture *fixture = *state;
    reopen_at(fixture, FIXTURE_START_MS + 3 * YEAR_MS);
    publish_many(fixture, 2, "");
    reopen_at(fixture, FIXTURE_START_MS);
    publish_many(fixture, 1, "");
    fixture_advance(fixture, 10 * DAY_MS);
    publish_many(fixture, 1, "");

    fixture_advance(fixture, 80 * DAY_MS - 1);
    assert_int_equal(fixture_count(fixture, "ann", "total"), 4);
    fixture_advance(fixture, 1);
    assert_int_equal(fixture_count(fixture, "ann", "total"), 1);
    fixture_advance(fixture, 10 * DAY_MS);
    assert_int_equal(fixture_count(fixture, "ann", "total"), 0);
}

static void test_publish_with_clock_behind_ages_nothing_else(void **state)
{
    struct fixture *fixture = *state;
    publish_many(fixture, 3, "");
    reopen_at(fixture, FIXTURE_START_MS - 20 * YEAR_MS);
    publish_many(fixture, 1, "");
    reopen_at(fixture, FIXTURE_START_MS + DAY_MS);
    assert_int_equal(fixture_count(fixture, "ann", "total"), 4);

    /* With the clock behind again, the first three are in the future and the fourth has aged. */
    reopen_at(fixture, FIXTURE_START_MS - DAY_MS);
    assert_int_equal(fixture_count(fixture, "ann", "total"), 3);
}

#define RETENTION_TEST(test) cmocka_unit_test_setup_teardown(test, create_fixture, fixture_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RETENTION_TEST(test_stricter_settings_need_confirmation),
        RETENTION_TEST(test_drop_at_either_threshold_needs_no_confirmation),
        RETENTION_TEST(test_start_with_clock_ahead_removes_nothing),
        RETENTION_TEST(test_removal_proceeds_an_hour_after_the_last_step),
        RETENTION_TEST(test_confirmation_skips_the_wait_only_at_start),
        RETENTION_TEST(test_postponed_expiry_is_hidden_and_reversible),
        RETENTION_TEST(test_later_expiry_is_not_postponed),
        RETENTION_TEST(test_default_time_follows_a_corrected_clock),
        RETENTION_TEST(test_future_arrival_does_not_block_max_age),
        RETENTION_TEST(test_publish_with_clock_behind_ages_nothing_else),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
