/* Which items a page lists, by flags and tags. Dates are left to ranks. */
#ifndef QUERY_FILTER_H
#define QUERY_FILTER_H

#include "inbox/names.h"
#include "inbox/runs.h"

struct filter {
    unsigned states;  /* bit f is set if flags f pass; deleted items never do */
    name_vector tags; /* a set, of which an item needs one; or empty */
};

static inline bool filter_takes_flags(const struct filter *filter, unsigned flags)
{
    return (filter->states >> flags & 1) != 0;
}

static inline bool filter_takes_tags(const struct filter *filter, struct slice tags)
{
    return filter->tags.count == 0 || names_meet(&filter->tags, tags);
}

#endif
