/*
 * Counted buckets: the one sorted container.
 *
 *     directory   | last, count, tree | last, count, tree | ...
 *                   |                   |
 *     buckets       [pair, pair, ...]   [pair, pair, ...]        1 to BUCKET_PAIRS each
 *
 * A search reads the directory's `last` keys and then one bucket. The `tree` fields form a
 * Fenwick tree over the counts, so a rank, or the pair at a rank, is as cheap as a search.
 * Buckets split when full and merge when sparse, so ranks stay exact under any change.
 *
 * A container does not know its order: each call names it. Pairs that rise in both fields may be
 * searched in either. Start from {0}. Any change makes all places invalid.
 */
#ifndef INBOX_BUCKETS_H
#define INBOX_BUCKETS_H

#include "base/prefetch.h"
#include "base/vector.h"

#include <stdbool.h>

#define BUCKET_PAIRS 256

struct pair {
    int64_t value;
    uint64_t id;
};

typedef VECTOR(struct pair) pair_vector;

enum order {
    BY_ID,   /* the value is a passenger */
    BY_VALUE /* and then by id */
};

struct bucket {
    struct pair last;
    struct pair *pairs;
    uint16_t count;
    uint16_t capacity;
    uint32_t tree;
};

struct buckets {
    VECTOR(struct bucket) directory;
    uint32_t size;
};

/* A pair's position. {0} is the first, and the end is offset 0 of the bucket after the last. */
struct place {
    uint32_t bucket;
    uint32_t offset;
};

static inline bool pair_before(enum order order, struct pair a, struct pair b)
{
    return order == BY_VALUE && a.value != b.value ? a.value < b.value : a.id < b.id;
}

static inline struct place buckets_end(const struct buckets *buckets)
{
    return (struct place){buckets->directory.count, 0};
}

static inline bool buckets_at_end(const struct buckets *buckets, struct place place)
{
    return place.bucket == buckets->directory.count;
}

static inline struct pair buckets_at(const struct buckets *buckets, struct place place)
{
    return buckets->directory.items[place.bucket].pairs[place.offset];
}

static inline void buckets_next(const struct buckets *buckets, struct place *place)
{
    if (++place->offset == buckets->directory.items[place->bucket].count) {
        *place = (struct place){place->bucket + 1, 0};
    }
}

/* False, without moving, at the first pair. */
static inline bool buckets_previous(const struct buckets *buckets, struct place *place)
{
    if (place->offset == 0) {
        if (place->bucket == 0) {
            return false;
        }
        place->offset = buckets->directory.items[--place->bucket].count;
    }
    place->offset--;
    return true;
}

/* The container must not be empty. */
static inline struct pair buckets_last(const struct buckets *buckets)
{
    return buckets->directory.items[buckets->directory.count - 1].last;
}

/* A hint that the first pair, or else the last, will be read. The container must not be empty. */
static inline void buckets_prefetch_end(const struct buckets *buckets, bool first)
{
    const struct bucket *bucket =
        &buckets->directory.items[first ? 0 : buckets->directory.count - 1];
    prefetch(bucket->pairs + (first ? 0 : bucket->count - 1));
}

/* The first place whose pair is not before `key`. */
struct place buckets_seek(const struct buckets *buckets, enum order order, struct pair key);

/* The same by id, at or after `from`, and quicker the nearer it is. */
struct place buckets_advance(const struct buckets *buckets, struct place from, uint64_t id);

bool buckets_have(const struct buckets *buckets, enum order order, struct pair key);

/* How many pairs come before a place. */
uint32_t buckets_rank(const struct buckets *buckets, struct place place);

/* How many pairs lie from `first` up to `end`, which is not before it. */
uint32_t buckets_distance(const struct buckets *buckets, struct place first, struct place end);

/* The place with `rank` pairs before it, or the end. */
struct place buckets_select(const struct buckets *buckets, uint64_t rank);

/* False if it is there already. */
bool buckets_insert(struct buckets *buckets, enum order order, struct pair pair);

/* Adds pairs that are in order and come after all others. */
void buckets_append(struct buckets *buckets, const struct pair *pairs, size_t count);

/* False if it is not there. */
bool buckets_remove(struct buckets *buckets, enum order order, struct pair key);

/* Returns the place of the pair that followed. */
struct place buckets_remove_at(struct buckets *buckets, struct place place);

/* Only for a container in BY_ID order. */
void buckets_set_value(struct buckets *buckets, struct place place, int64_t value);

/* An estimate of the memory held. */
size_t buckets_bytes(const struct buckets *buckets);

/* Leaves the container empty and usable. */
void buckets_free(struct buckets *buckets);

#endif
