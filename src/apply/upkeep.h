/*
 * Upkeep: folding marks into users' records, trimming the log, and deleting what nothing uses.
 * It changes no id, flag or answer, so each node does its own, at its own pace.
 *
 * Each function takes a writer whose transaction has just begun, and stops soon after `until_us`
 * on the monotonic clock.
 */
#ifndef APPLY_UPKEEP_H
#define APPLY_UPKEEP_H

#include "apply/writer.h"

struct upkeep {
    struct writer *writer;
    int64_t until_us;
};

/* Drops the log's changes up to `floor`, or some of them, once their marks are folded. */
belfry_status upkeep_trim(const struct upkeep *upkeep, uint64_t floor);

/* Folds the flags of users in `queue`, which are tenant and user numbers, and takes them off it. */
belfry_status upkeep_fold_queued(const struct upkeep *upkeep, pair_vector *queue);

/*
 * Goes on through all stored flags from `*next`, a tenant and a user, dropping runs whose
 * notifications have gone. `*next` is {0} again at the end.
 */
belfry_status upkeep_sweep(const struct upkeep *upkeep, struct pair *next);

#endif
