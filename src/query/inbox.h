/*
 * One user's inbox as of one position: their scope, flags, counts and views.
 *
 * An inbox is loaded from the user's account, their folded flags and their changes since that
 * fold, and then catches up with the index. Nothing in it is ever written back, so it can be
 * dropped at any time.
 */
#ifndef QUERY_INBOX_H
#define QUERY_INBOX_H

#include "query/flags.h"

/* Start from {0}. */
struct inbox {
    bool loaded;
    uint64_t tenant;   /* or 0 */
    uint64_t reset_at; /* the change that last altered the profile */
    struct position position;
    struct scope scope;
    struct flags flags;
    uint64_t overdue_generation; /* of the overdue set that `flags` hides */
    uint64_t overdue_hash;       /* see overdue_hide */
    bool counted;                /* whether `derived` is kept */
    struct derived derived;
};

/* These need the index's lock. */

/* Loads the inbox, or brings it up to date. It must be freed whenever the account changes. */
belfry_status inbox_refresh(belfry_reader *reader, struct inbox *inbox, struct slice tenant_name,
                            struct slice user);

/* Makes sure that a fresh inbox has its tallies. */
belfry_status inbox_count(belfry_reader *reader, struct inbox *inbox);

/* Prunes a fresh inbox's flags and appends them as a record's head. */
belfry_status inbox_fold(belfry_reader *reader, struct inbox *inbox, belfry_buffer *head);

/* The memory that it holds, views aside. */
size_t inbox_bytes(const struct inbox *inbox);

/* Leaves it as {0}. */
void inbox_free(struct inbox *inbox);

#endif
