/*
 * A view is all that passes one filter for one user, in display order, so that any page is a rank
 * away. Views are built when a deep or sparse page asks for one, and then kept up to date.
 */
#ifndef QUERY_VIEW_H
#define QUERY_VIEW_H

#include "query/filter.h"
#include "query/walk.h"

struct view {
    struct filter filter;
    belfry_buffer tag_bytes;
    struct buckets entries; /* BY_VALUE */
};

/* One user's views, the last used first. Start from {0}. */
typedef VECTOR(struct view) view_vector;

/* NULL if there is none. The entries last until the views next change. */
const struct buckets *views_find(view_vector *views, const struct filter *filter);

/* `strands` are those that have the filter's tags. */
const struct buckets *views_build(view_vector *views, const struct filter *filter,
                                  const struct scope *scope, const struct buckets *runs,
                                  const strand_vector *strands);

/* Moves an entry from one state to another. FLAG_DELETED stands for not being there. */
void views_move(view_vector *views, struct slice tags, unsigned from, unsigned to,
                struct pair entry);

/* The same for a span. A view that must change by more than `*allowance` entries is dropped. */
void views_move_span(view_vector *views, const struct span *span, unsigned from, unsigned to,
                     int64_t *allowance);

/* How many entries are worth moving. Past that, building anew when next asked is cheaper. */
int64_t views_allowance(const view_vector *views);

size_t views_bytes(const view_vector *views);
void views_free(view_vector *views);

#endif
