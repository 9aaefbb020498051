/*
 * A user's flags, as runs over ids.
 *
 * Each pair starts a run: `id` is its first id and `value` its flags, which hold until the next
 * pair. Ids before the first pair have no flags, nor has the last run, so whatever arrives later
 * has none. Neighbours always differ. Encoded, each run is one varint:
 *
 *     (first id - the previous run's first id) << 4 | flags
 */
#ifndef INBOX_RUNS_H
#define INBOX_RUNS_H

#include "base/buffer.h"
#include "inbox/buckets.h"

enum flag {
    FLAG_READ = 1,
    FLAG_SEEN = 2,
    FLAG_ARCHIVED = 4,
    FLAG_DELETED = 8 /* stands alone: it is final, so the others no longer matter */
};

/* Flags below this are the states of an item that can be shown. */
#define FLAG_STATES 8

/* Ids are below this. */
#define ID_END ((uint64_t)1 << 59)

/* Gives the flags in `mask` their values in `value`. */
struct flag_change {
    uint8_t mask;
    uint8_t value;
};

/* A mark never unsets FLAG_DELETED, so it leaves a deleted item as it is. */
static inline unsigned flags_apply(unsigned flags, struct flag_change change)
{
    flags = (flags & ~(unsigned)change.mask) | change.value;
    return (flags & FLAG_DELETED) != 0 ? FLAG_DELETED : flags;
}

/* The flags of the run that ends just before `next`. */
static inline unsigned runs_before(const struct buckets *runs, struct place next)
{
    return buckets_previous(runs, &next) ? (unsigned)buckets_at(runs, next).value : 0;
}

unsigned runs_at(const struct buckets *runs, uint64_t id);

/* Changes the flags of ids `first` to `last`, both included. */
void runs_paint(struct buckets *runs, uint64_t first, uint64_t last, struct flag_change change);

/*
 * Gives single ids new flags, in time linear in them and in the runs. The list is made with
 * runs_spot, holds no id twice, and is left sorted.
 */
void runs_overlay(struct buckets *runs, pair_vector *spots);

/* The reverse: sorts the spots, and gives each the flags that its id has. */
void runs_sample(const struct buckets *runs, pair_vector *spots);

/* The id goes in the field that pairs are sorted by. */
static inline struct pair runs_spot(uint64_t id, unsigned flags)
{
    return (struct pair){(int64_t)id, flags};
}

/*
 * Drops the runs that cover nothing, and joins those that then meet. `used[i]` says whether the
 * run that ends at pair i covers anything.
 */
void runs_prune(struct buckets *runs, const bool *used);

void runs_encode(belfry_buffer *buffer, const struct buckets *runs);

/* Fills an empty container, which the caller frees even on failure. */
bool runs_decode(struct slice bytes, struct buckets *runs);

#endif
