/*
 * Choosing the entries of a page.
 *
 * A page near an end is merged from the ends of the user's lanes, with its total taken from the
 * tallies, and builds nothing. A deep page, or one whose items are too few among the rest for a
 * merge to find them soon, is read by rank from a view.
 */
#ifndef QUERY_SELECT_H
#define QUERY_SELECT_H

#include "query/replica.h"

/* The entries from `low` up to, but not including, `high`, in BY_VALUE order. */
struct window {
    struct pair low;
    struct pair high;
};

struct selection {
    struct filter filter;
    struct window dates; /* what `total` counts */
    struct window rest;  /* the part of it that is not yet behind the client */
    bool ascending;
    uint64_t skip;
    uint64_t limit;

    /* Results, with the entries in `reader->pairs`: */
    uint64_t total;
    bool more;
};

belfry_status select_entries(const struct visit *visit, struct selection *selection);

#endif
