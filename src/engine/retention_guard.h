/*
 * Protects the store from a mass removal (see MASS_REMOVAL_COUNT) that a wrong setting or a wrong
 * clock would cause, and hides expired notifications whose removal has not happened.
 *
 * The log backend passes each clock reading to retention_guard_observe, at least once a second.
 * Readings that differ by more than CLOCK_TOLERANCE_MS are a step, and so is the first reading. If
 * a mass removal is due at a step, it is postponed until the clock has run for
 * MASS_REMOVAL_DELAY_MS without another step. Only the writer thread uses the guard, with no
 * transaction open.
 */
#ifndef ENGINE_RETENTION_GUARD_H
#define ENGINE_RETENTION_GUARD_H

#include "apply/writer.h"
#include "query/replica.h"

/* A removal is late this long after its deadline. Reads must not show it after two seconds. */
constexpr int64_t OVERDUE_GRACE_MS = 1500;

struct retention_guard {
    struct replica *replica;
    struct retention retention;           /* the parameters for the next retention command */
    bool is_confirmed;                    /* permits a mass removal at the first reading */
    int64_t observed_ms;                  /* the last reading, or TIMESTAMP_NONE */
    int64_t next_overdue_scan_us;         /* monotonic */
    bool is_hiding_late_removals;         /* the overdue set has more than postponed removals */
    atomic_uint_fast64_t postponed_count; /* any thread may read it */
};

void retention_guard_init(struct retention_guard *guard, struct replica *replica,
                          const belfry_options *options);

/*
 * Fails with BELFRY_CONFLICT if the retention settings are stricter than the stored ones and would
 * cause a mass removal at `now_ms`, unless that is confirmed. Changes nothing.
 */
belfry_status retention_guard_check_settings(struct retention_guard *guard, int64_t now_ms,
                                             belfry_error *error);

/* What retention_guard_observe did. */
enum guard_event {
    GUARD_UNCHANGED,
    GUARD_RESCHEDULED, /* the time at which retention is due must be computed again */
    GUARD_POSTPONED    /* the same, and `notice` describes a postponed removal for the log */
};

/* Processes a clock reading, and updates `guard->retention`. */
enum guard_event retention_guard_observe(struct retention_guard *guard, int64_t now_ms,
                                         belfry_error *notice);

/* Makes the next reading a step. Call it after the store and the index have been rebuilt. */
void retention_guard_reset(struct retention_guard *guard);

/*
 * Updates the overdue set (query/overdue.h). While `is_late`, meaning that due removals have failed
 * or fallen behind, the set follows the clock. Otherwise it holds only postponed removals.
 */
void retention_guard_update_overdue(struct retention_guard *guard, bool is_late);

#endif
