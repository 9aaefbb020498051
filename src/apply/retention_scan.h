/*
 * Read-only scans for the notifications that retention removes.
 *
 * Ids follow the order of arrival, so age-based removal takes notifications from the lowest id. A
 * notification that arrived while the clock was ahead has a future arrival time, and would block
 * all later ones. It is skipped, and counts as aged when a later notification ages. That excludes a
 * later one that aged long ago, since it may have arrived while the clock was behind, and the clock
 * may be behind again.
 */
#ifndef APPLY_RETENTION_SCAN_H
#define APPLY_RETENTION_SCAN_H

#include "store/header.h"
#include "wire/command.h"

/*
 * A cache that lets scans skip notifications with future arrival times: all those with an id up to
 * `last_id` arrived at `min_arrived_ms` or later. It never changes a result. Reset it to {} when
 * ids may be reused, which is after a failed transaction or a rebuild of the store.
 */
struct future_prefix {
    uint64_t last_id;
    int64_t min_arrived_ms;
};

/* The inputs of a scan. */
struct retention_scan {
    struct txn *txn;
    struct retention retention;
    int64_t now_ms;
    struct future_prefix *future_prefix;
};

/* The notification that age-based removal takes next. */
struct aged_candidate {
    uint64_t min_id; /* it is the first with at least this id */
    int64_t aged_ms; /* when it is due, or INT64_MAX for never */
};

belfry_status retention_find_aged_candidate(const struct retention_scan *scan,
                                            struct aged_candidate *candidate);

/* Reads the earliest timer that is not postponed. */
belfry_status retention_find_timer(const struct retention_scan *scan, struct record *timer);

/* Returns the deadline of a timer record, or INT64_MAX if none was found. */
static inline int64_t timer_get_deadline_ms(const struct record *timer)
{
    return timer->found ? (int64_t)MIN(record_number(timer), INT64_MAX) : INT64_MAX;
}

/* Returns by how many the store's notifications exceed `retention.max_count`. */
static inline uint64_t retention_count_excess(struct retention retention,
                                              const struct ledger *ledger)
{
    uint64_t count = ledger->notifications;
    return retention.max_count > 0 ? count - MIN(count, retention.max_count) : 0;
}

/* Returns whether the store has recorded these settings, which a retention command does. */
static inline bool retention_is_stored(struct retention retention, const struct ledger *ledger)
{
    return retention.max_age_ms == ledger->max_age_ms && retention.max_count == ledger->max_count;
}

/* Sets `due_ms` to when a retention command next has work: INT64_MIN for now, INT64_MAX for never.
 */
belfry_status retention_find_due_time(const struct retention_scan *scan,
                                      const struct ledger *ledger, int64_t *due_ms);

/* The notifications that have aged. `last_id` is the highest of their ids. */
struct aged_range {
    uint64_t count;
    uint64_t last_id;
};

/* Finds the notifications that have aged, whether or not their removal is postponed. */
belfry_status retention_find_aged_range(const struct retention_scan *scan,
                                        struct aged_range *range);

/* Fills `ids` with the sorted ids of the notifications expired at `now_ms`. Skips damaged timers.
 */
belfry_status retention_list_expired(struct txn *txn, int64_t now_ms, number_vector *ids);

#endif
