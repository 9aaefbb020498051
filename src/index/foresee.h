/*
 * Start-up delivers to one scattered source after another, and each step of the way to its entries
 * would miss the processor's caches. Taking those steps for a group at once overlaps the misses.
 */
#ifndef INDEX_FORESEE_H
#define INDEX_FORESEE_H

#include "index/index.h"

#define FORESEEN_RECORDS 32

/* A hint that up to FORESEEN_RECORDS headers or changes come next. `scratch` is overwritten. */
belfry_status index_foresee(const struct index *index, struct txn *txn,
                            const struct record *records, size_t count, struct audience *scratch);

#endif
