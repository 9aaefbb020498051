#include "apply/retention_scan.h"

#include <stdckdint.h>

static bool is_in_future(const struct retention_scan *scan, int64_t arrived_ms)
{
    return arrived_ms > scan->now_ms + CLOCK_TOLERANCE_MS;
}

static int64_t get_aged_ms(const struct retention_scan *scan, int64_t arrived_ms)
{
    int64_t aged_ms = 0;
    return ckd_add(&aged_ms, arrived_ms, scan->retention.max_age_ms) ? INT64_MAX : aged_ms;
}

/* Returns whether earlier notifications with future arrival times age along with this one. */
static bool is_reliable_age(const struct retention_scan *scan, int64_t aged_ms)
{
    constexpr int64_t MAX_DELAY_MS = 7LL * 24 * 60 * 60 * 1000;
    return aged_ms >= scan->now_ms - MAX_DELAY_MS;
}

belfry_status retention_find_aged_candidate(const struct retention_scan *scan,
                                            struct aged_candidate *candidate)
{
    struct future_prefix *prefix = scan->future_prefix;
    struct key key;
    struct record record;
    *candidate = (struct aged_candidate){.aged_ms = INT64_MAX};
    if (scan->retention.max_age_ms == 0 || scan->retention.postponed_through_ms != 0) {
        return BELFRY_OK;
    }
    if (prefix->last_id == 0 || !is_in_future(scan, prefix->min_arrived_ms)) {
        *prefix = (struct future_prefix){.min_arrived_ms = INT64_MAX};
    }
    struct slice first = prefix->last_id > 0 ? key_number(&key, prefix->last_id + 1) : SLICE("");
    TRY(txn_seek(scan->txn, TABLE_HEADERS, first, &record));
    while (record.found) {
        struct header header;
        TRY(header_decode(scan->txn, &record, &header));
        if (!is_in_future(scan, header.arrived_ms)) {
            candidate->aged_ms = get_aged_ms(scan, header.arrived_ms);
            candidate->min_id = is_reliable_age(scan, candidate->aged_ms) ? 0 : header.id;
            return BELFRY_OK;
        }
        prefix->last_id = header.id;
        prefix->min_arrived_ms = MIN(prefix->min_arrived_ms, header.arrived_ms);
        TRY(txn_next(scan->txn, &record));
    }
    candidate->aged_ms = get_aged_ms(scan, prefix->min_arrived_ms);
    return BELFRY_OK;
}

belfry_status retention_find_timer(const struct retention_scan *scan, struct record *timer)
{
    struct key key;
    int64_t skipped_ms = scan->retention.postponed_through_ms;
    return txn_seek(scan->txn, TABLE_TIMERS,
                    skipped_ms != 0 ? timer_key(&key, skipped_ms + 1, 0) : SLICE(""), timer);
}

belfry_status retention_find_due_time(const struct retention_scan *scan,
                                      const struct ledger *ledger, int64_t *due_ms)
{
    struct record timer;
    struct aged_candidate candidate;
    TRY(retention_find_aged_candidate(scan, &candidate));
    TRY(retention_find_timer(scan, &timer));
    *due_ms = retention_count_excess(scan->retention, ledger) > 0
                  ? INT64_MIN
                  : MIN(candidate.aged_ms, timer_get_deadline_ms(&timer));
    return BELFRY_OK;
}

belfry_status retention_find_aged_range(const struct retention_scan *scan, struct aged_range *range)
{
    struct record record;
    *range = (struct aged_range){};
    if (scan->retention.max_age_ms == 0) {
        return BELFRY_OK;
    }
    TRY(txn_seek(scan->txn, TABLE_HEADERS, SLICE(""), &record));
    for (uint64_t scanned_count = 1; record.found; scanned_count++) {
        struct header header;
        TRY(header_decode(scan->txn, &record, &header));
        int64_t aged_ms = get_aged_ms(scan, header.arrived_ms);
        if (aged_ms <= scan->now_ms) {
            range->count = is_reliable_age(scan, aged_ms) ? scanned_count : range->count + 1;
            range->last_id = header.id;
        } else if (!is_in_future(scan, header.arrived_ms)) {
            break;
        }
        TRY(txn_next(scan->txn, &record));
    }
    return BELFRY_OK;
}

belfry_status retention_list_expired(struct txn *txn, int64_t now_ms, number_vector *ids)
{
    struct record timer;
    belfry_status status = txn_seek(txn, TABLE_TIMERS, SLICE(""), &timer);
    for (; timer.found; status = txn_next(txn, &timer)) {
        if (status != BELFRY_OK) {
            continue;
        }
        if (timer_get_deadline_ms(&timer) > now_ms) {
            break;
        }
        if (timer.head.size == 0) { /* the timer of a key has a head */
            VECTOR_PUSH(ids, record_second_number(&timer));
        }
    }
    numbers_sort(ids);
    return status;
}
