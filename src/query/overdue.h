/*
 * Overdue notifications have expired but are still stored, because their removal failed, is late,
 * or was postponed after a clock step. Reads hide them without changing anything stored, so they
 * return with their flags if the clock was wrong.
 *
 * A cached inbox marks its overdue notifications as deleted. The change log has no record of that,
 * so a cursor includes a hash of them: when a user's overdue set changes, their clients resync.
 */
#ifndef QUERY_OVERDUE_H
#define QUERY_OVERDUE_H

#include "query/flags.h"

/* These functions require the index's read lock. */

/* Returns the number of notifications of `tenant`, which may be NULL, that `reader` shows. */
uint64_t overdue_count_remaining(const belfry_reader *reader, const struct tenant *tenant);

/*
 * Sets FLAG_DELETED in `flags` on the overdue notifications in `scope`, and sets `hash` to a hash
 * of their ids, which is 0 if there are none.
 */
belfry_status overdue_hide(belfry_reader *reader, const struct scope *scope, struct flags *flags,
                           uint64_t *hash);

#endif
