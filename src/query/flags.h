/*
 * One user's flags.
 *
 * `shown` is right for what the user sees now, and says nothing of other ids. So a mark paints
 * its whole range, and runs join across other people's notifications. `parked` is right for all
 * that the user does not see. When their profile changes, what becomes hidden has its flags
 * parked, and what is revealed takes its parked flags, which mostly are none.
 *
 * Whether a notification is visible depends only on the profile, and a mark stops at the latest
 * id of its time. So old marks may be replayed against today's index.
 */
#ifndef QUERY_FLAGS_H
#define QUERY_FLAGS_H

#include "query/reader.h"
#include "query/tally.h"
#include "query/view.h"

/* Start from {0}. */
struct flags {
    struct buckets shown;
    struct buckets parked;
    uint32_t pruned_size; /* of `shown`, when it last had no empty run */
};

/* What is worked out from the flags, and must follow them. */
struct derived {
    struct tallies tallies;
    view_vector views;
};

/* `derived` may be NULL. A failure leaves both it and the flags half changed. */
belfry_status flags_mark(belfry_reader *reader, const struct scope *scope, struct flags *flags,
                         const struct mark *mark, struct derived *derived);

/* The steps that flags_mark would take, for reader_spend. */
uint64_t flags_mark_cost(belfry_reader *reader, const struct scope *scope,
                         const struct flags *flags, const struct mark *mark, bool derived);

/* Follows a change of profile. */
belfry_status flags_rescope(belfry_reader *reader, const struct scope *before,
                            const struct scope *after, struct flags *flags);

/* Drops the runs that cover nothing. */
belfry_status flags_prune(belfry_reader *reader, const struct scope *scope, struct flags *flags);

static inline bool flags_are_empty(const struct flags *flags)
{
    return flags->shown.size == 0 && flags->parked.size == 0;
}

void flags_free(struct flags *flags);

#endif
