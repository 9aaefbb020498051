/* How many items a user sees, by set of tags and by flags. Any count or total is a sum of these. */
#ifndef QUERY_TALLY_H
#define QUERY_TALLY_H

#include "query/filter.h"

/* Start from {0}. */
struct tallies {
    GHashTable *by_tags;
    size_t bytes;
    belfry_buffer json; /* the counts as they are sent; empty after a change */
};

/* Moves items from one state to another. FLAG_DELETED stands for not being there. */
void tallies_move(struct tallies *tallies, struct slice tags, unsigned from, unsigned to,
                  uint32_t count);

uint64_t tallies_total(const struct tallies *tallies, const struct filter *filter);

/* {"total", "unread", "unseen", "tags"}, until the next move. */
struct slice tallies_json(struct tallies *tallies);

size_t tallies_bytes(const struct tallies *tallies);
void tallies_free(struct tallies *tallies);

#endif
