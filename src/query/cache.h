/*
 * The inboxes of the users who asked last, within a budget of memory. Views have a budget of
 * their own, so that a few deep pages cannot push out everyone's counts.
 *
 * Entries are taken and given back under the index's read lock, or by the writer. So the writer,
 * while it holds the lock, finds none in use.
 */
#ifndef QUERY_CACHE_H
#define QUERY_CACHE_H

#include "query/inbox.h"

struct cache_entry {
    struct slice key; /* a user key */
    pthread_mutex_t mutex;
    struct inbox inbox;

    /* Under the cache's mutex: */
    unsigned users;
    size_t inbox_bytes;
    size_t view_bytes; /* it is in `with_views` if this is not 0 */
    TAILQ_ENTRY(cache_entry) in_all;
    TAILQ_ENTRY(cache_entry) in_with_views;
    char key_bytes[];
};

struct cache {
    pthread_mutex_t mutex;
    GHashTable *entries;
    TAILQ_HEAD(, cache_entry) all; /* both lists have the longest unused first */
    TAILQ_HEAD(, cache_entry) with_views;
    size_t inbox_budget;
    size_t view_budget;
    size_t inbox_bytes;
    size_t view_bytes;
    uint64_t hits;
    uint64_t misses;
};

void cache_init(struct cache *cache, size_t inbox_budget, size_t view_budget);
void cache_free(struct cache *cache);

/* The user's entry, for this thread alone. If `hasty`, NULL in place of a long wait for it. */
struct cache_entry *cache_take(struct cache *cache, struct slice key, bool hasty);

/* The same for upkeep, which does not count as asking: NULL if the user has no entry. */
struct cache_entry *cache_take_present(struct cache *cache, struct slice key);

void cache_give_back(struct cache *cache, struct cache_entry *entry);

/* Needs the index's write lock. */
void cache_forget(struct cache *cache, struct slice key);

#endif
