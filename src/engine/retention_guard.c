#include "engine/retention_guard.h"

#include <inttypes.h>

/* The minimum interval between two scans for late removals. */
constexpr int64_t OVERDUE_SCAN_INTERVAL_US = 250'000;

void retention_guard_init(struct retention_guard *guard, struct replica *replica,
                          const belfry_options *options)
{
    *guard = (struct retention_guard){
        .replica = replica,
        .retention = {.max_age_ms = (uint64_t)options->max_age_ms, .max_count = options->max_count},
        .is_confirmed = options->confirm_retention,
        .observed_ms = TIMESTAMP_NONE};
}

void retention_guard_reset(struct retention_guard *guard)
{
    guard->observed_ms = TIMESTAMP_NONE;
}

static bool is_mass_removal(uint64_t count, const struct ledger *ledger)
{
    return count > MASS_REMOVAL_COUNT && count > ledger->notifications / 2;
}

/* ---- Changed settings ---- */

/* Compares two limits, for which 0 means unlimited. */
static bool is_stricter(uint64_t limit, uint64_t previous_limit)
{
    return limit != 0 && (previous_limit == 0 || limit < previous_limit);
}

/* Appends settings as they are written on the command line. */
static void append_settings(belfry_buffer *text, uint64_t max_age_ms, uint64_t max_count)
{
    static const struct {
        uint64_t ms;
        const char *suffix;
    } units[] = {{86'400'000, "d"}, {3'600'000, "h"}, {60'000, "m"}, {1000, "s"}, {1, "ms"}};
    if (max_age_ms > 0) {
        size_t i = 0;
        while (max_age_ms % units[i].ms != 0) {
            i++;
        }
        buffer_printf(text, "--max-age %" PRIu64 "%s%s", max_age_ms / units[i].ms, units[i].suffix,
                      max_count > 0 ? " " : "");
    }
    if (max_count > 0) {
        buffer_printf(text, "--max-count %" PRIu64, max_count);
    }
    buffer_append_text(text, max_age_ms == 0 && max_count == 0 ? "none" : "");
}

/* Reads `ledger`, and counts what the limits that are stricter than the stored ones would drop. */
static belfry_status count_dropped_by_settings(const struct retention_guard *guard, int64_t now_ms,
                                               struct ledger *ledger, uint64_t *count,
                                               belfry_error *error)
{
    [[gnu::cleanup(txn_free)]] struct txn txn = {.store = guard->replica->store, .error = error};
    const struct retention settings = guard->retention;
    struct aged_range aged = {};
    TRY(txn_begin_read(&txn));
    TRY(ledger_load(&txn, ledger));
    if (is_stricter(settings.max_age_ms, ledger->max_age_ms)) {
        TRY(retention_find_aged_range(
            &(struct retention_scan){.txn = &txn, .retention = settings, .now_ms = now_ms}, &aged));
    }
    uint64_t excess_count = is_stricter(settings.max_count, ledger->max_count)
                                ? retention_count_excess(settings, ledger)
                                : 0;
    *count = MAX(aged.count, excess_count);
    return BELFRY_OK;
}

belfry_status retention_guard_check_settings(struct retention_guard *guard, int64_t now_ms,
                                             belfry_error *error)
{
    const struct retention settings = guard->retention;
    if (guard->is_confirmed || (settings.max_age_ms == 0 && settings.max_count == 0)) {
        return BELFRY_OK;
    }
    struct ledger ledger;
    uint64_t count = 0;
    TRY(count_dropped_by_settings(guard, now_ms, &ledger, &count, error));
    if (!is_mass_removal(count, &ledger)) {
        return BELFRY_OK;
    }
    g_auto(belfry_buffer) text = {};
    append_settings(&text, settings.max_age_ms, settings.max_count);
    buffer_printf(&text,
                  " would drop %" PRIu64 " of %" PRIu64 " notifications (stored setting: ", count,
                  ledger.notifications);
    append_settings(&text, ledger.max_age_ms, ledger.max_count);
    return FAIL(error, BELFRY_CONFLICT,
                "%.*s): correct the setting, or start once with --confirm-retention to drop them",
                SLICE_ARGS(buffer_slice(&text)));
}

/* ---- Clock steps ---- */

/* What expiry and max_age_ms would remove. */
struct removal_estimate {
    struct ledger ledger;
    struct aged_range aged;
    number_vector expired_ids;
};

/* Fills `estimate`, which starts as {}. After a failure it has what was found until then. */
static belfry_status estimate_removal(const struct retention_guard *guard, int64_t now_ms,
                                      struct removal_estimate *estimate, belfry_error *error)
{
    [[gnu::cleanup(txn_free)]] struct txn txn = {.store = guard->replica->store, .error = error};
    const struct retention_scan scan = {
        .txn = &txn, .retention = guard->retention, .now_ms = now_ms};
    TRY(txn_begin_read(&txn));
    TRY(ledger_load(&txn, &estimate->ledger));
    TRY(retention_find_aged_range(&scan, &estimate->aged));
    return retention_list_expired(&txn, now_ms, &estimate->expired_ids);
}

static void end_postponement(struct retention_guard *guard)
{
    guard->retention.postponed_through_ms = 0;
    guard->postponed_count = 0;
}

/* Postpones the removal that is due after a step if it is a mass removal. */
static enum guard_event handle_step(struct retention_guard *guard, int64_t now_ms,
                                    belfry_error *notice)
{
    struct removal_estimate estimate = {};
    number_vector *expired_ids = &estimate.expired_ids;
    /* A record that cannot be read also stops the retention command, at the same point. */
    (void)estimate_removal(guard, now_ms, &estimate, notice);
    uint64_t count = estimate.aged.count + expired_ids->count -
                     numbers_seek(expired_ids, estimate.aged.last_id + 1);
    bool is_postponed = !guard->is_confirmed && is_mass_removal(count, &estimate.ledger);
    guard->is_confirmed = false;
    guard->is_hiding_late_removals = false;
    if (!is_postponed) {
        end_postponement(guard);
        VECTOR_FREE(expired_ids);
        replica_set_overdue(guard->replica, expired_ids);
        return GUARD_RESCHEDULED;
    }
    guard->retention.postponed_through_ms = now_ms;
    guard->postponed_count = count;
    replica_set_overdue(guard->replica, expired_ids);

    g_auto(belfry_buffer) time = {};
    timestamp_append(&time, MIN(now_ms, TIMESTAMP_LATEST_MS));
    error_set(notice, BELFRY_CONFLICT,
              "the clock reads %.*s, at which %" PRIu64 " of %" PRIu64
              " notifications have expired or exceed --max-age, so their removal is postponed for "
              "an hour: correct the clock if it is wrong, or restart with --confirm-retention",
              SLICE_ARGS(buffer_slice(&time)), count, estimate.ledger.notifications);
    return GUARD_POSTPONED;
}

/* The wait also ends if most of the removal has happened, as when another node's wait has ended. */
static bool is_postponement_over(const struct retention_guard *guard, int64_t now_ms)
{
    const struct index *index = &guard->replica->index;
    return now_ms >= guard->retention.postponed_through_ms + MASS_REMOVAL_DELAY_MS ||
           index->notifications < guard->postponed_count / 2;
}

enum guard_event retention_guard_observe(struct retention_guard *guard, int64_t now_ms,
                                         belfry_error *notice)
{
    int64_t previous_ms = guard->observed_ms;
    int64_t postponed_through_ms = guard->retention.postponed_through_ms;
    guard->observed_ms = now_ms;
    guard->retention.valid_until_ms = now_ms + CLOCK_TOLERANCE_MS;
    /* Before `postponed_through_ms`, a new timer could fall in the range that is skipped. */
    if (previous_ms == TIMESTAMP_NONE || imaxabs(now_ms - previous_ms) > CLOCK_TOLERANCE_MS ||
        (postponed_through_ms != 0 && now_ms < postponed_through_ms)) {
        return handle_step(guard, now_ms, notice);
    }
    if (postponed_through_ms != 0 && is_postponement_over(guard, now_ms)) {
        end_postponement(guard);
        guard->is_hiding_late_removals = true;
        return GUARD_RESCHEDULED;
    }
    return GUARD_UNCHANGED;
}

/* ---- Late removals ---- */

void retention_guard_update_overdue(struct retention_guard *guard, bool is_late)
{
    bool has_changed = is_late != guard->is_hiding_late_removals;
    bool is_scan_due = is_late && g_get_monotonic_time() >= guard->next_overdue_scan_us;
    if (!has_changed && !is_scan_due) {
        return;
    }
    belfry_error error;
    number_vector ids = {};
    struct txn txn = {.store = guard->replica->store, .error = &error};
    int64_t started_us = g_get_monotonic_time();
    int64_t through_ms = is_late ? guard->observed_ms : guard->retention.postponed_through_ms;
    /* If the timers cannot be read, the retention command fails too, which reports the cause. */
    if (txn_begin_read(&txn) == BELFRY_OK) {
        (void)retention_list_expired(&txn, through_ms, &ids);
        replica_set_overdue(guard->replica, &ids);
        guard->is_hiding_late_removals = is_late;
    }
    txn_free(&txn);
    int64_t ended_us = g_get_monotonic_time();
    guard->next_overdue_scan_us =
        ended_us + MAX(OVERDUE_SCAN_INTERVAL_US, 4 * (ended_us - started_us));
}
