/*
 * The walk: a user's inbox as spans of equal tags and flags. It leaps from run to run in each
 * lane, so it costs the fewer of their entries and their runs. Counts, views and marks all use it.
 */
#ifndef QUERY_WALK_H
#define QUERY_WALK_H

#include "query/scope.h"

/* Entries that follow one another by id in one lane. Deleted ones are walked too. */
struct span {
    const struct lane *lane;
    struct place first; /* in lane_by_id */
    uint32_t count;
    unsigned flags;
    struct place run_end; /* the pair of the runs that ends the span's run */
};

struct walk {
    const struct scope *scope;
    const struct buckets *runs;
    uint64_t first_id;
    uint64_t last_id;
    void (*visit)(void *context, const struct span *span); /* must leave `runs` alone */
    void *context;
};

void walk_strand(const struct walk *walk, struct strand strand);
void walk_strands(const struct walk *walk, const strand_vector *strands);

/* About how many spans a walk would visit, at most. */
uint64_t walk_cost(const struct walk *walk, const strand_vector *strands);

/* Adds a span's entries to `pairs`. */
void span_collect(const struct span *span, pair_vector *pairs);

#endif
