/*
 * A source is what one rule, or one user by name, has been sent.
 *
 * Its entries, (time, id) pairs, lie in lanes: one for each set of tags and each rule that a user
 * must match. So a mute, a tag filter or a count by tag is decided once a lane, never once an
 * entry. Its feed lists the changes to it that the log still holds.
 */
#ifndef INDEX_SOURCE_H
#define INDEX_SOURCE_H

#include "base/slice.h"
#include "inbox/buckets.h"

struct rule;

/*
 * Upper estimates of heap usage, including allocator overhead and spare capacity. A lane is counted
 * with both of its orders, since one back-dated entry makes it copy all others.
 */
constexpr uint64_t INDEX_ENTRY_BYTES = 20; /* of a pair in a struct buckets */
constexpr uint64_t INDEX_LANE_ENTRY_BYTES = 2 * INDEX_ENTRY_BYTES;
constexpr uint64_t INDEX_LANE_BYTES = 288; /* apart from its entries */
constexpr uint64_t INDEX_FEED_ENTRY_BYTES = 9;
constexpr uint64_t INDEX_OVERHEAD_BYTES = 80; /* of a tag set, rule or user, beyond its struct */

/* State that all sources of one index share. */
struct source_pool {
    GHashTable *tagsets;   /* a slice table of struct tagset */
    uint64_t memory_bytes; /* estimated heap usage of the lanes and tag sets */
    uint64_t feed_entry_count;
};

/* An interned set of tags. */
struct tagset {
    struct slice names;
    size_t lanes; /* how many use it */
    char bytes[];
};

struct lane {
    const struct rule *condition; /* in a user's source: what they must match, or NULL */
    struct tagset *tags;
    struct buckets by_time; /* never empty */
    struct buckets *by_id;  /* NULL until an entry is back-dated: by_time is in both orders */
};

static inline const struct buckets *lane_by_id(const struct lane *lane)
{
    return lane->by_id != NULL ? lane->by_id : &lane->by_time;
}

/* A feed's entry is a change number and, in its two lowest bits, one of these. */
enum feed_kind {
    FEED_CONTENT, /* a notification arrived or was edited */
    FEED_REMOVAL,
    FEED_OWN /* the user marked, or their profile changed */
};

static inline uint64_t feed_number(uint64_t entry)
{
    return entry >> 2;
}

static inline enum feed_kind feed_kind(uint64_t entry)
{
    return (enum feed_kind)(entry & 3);
}

struct source {
    VECTOR(struct lane) lanes; /* in no order */
    GHashTable *addresses;     /* of the lanes, once there are many; or NULL */
    struct pair least;         /* with any lane: no entry lies outside these two, */
    struct pair greatest;      /* though removals may have left them wide */
    uint64_t last_change;      /* or 0; for a user, also one whose `except` names them */
    number_vector feed;
    uint64_t trim_at; /* the feed is left alone until the floor reaches this change */
};

/* NULL if there is none. */
const struct lane *source_lane(const struct source *source, const struct rule *condition,
                               const struct tagset *tags);

/* Both ignore a repeat. A lane comes and goes with its entries, and counts as a use of `tags`. */
void source_insert(struct source_pool *pool, struct source *source, const struct rule *condition,
                   struct tagset *tags, struct pair entry);
void source_remove(struct source_pool *pool, struct source *source, const struct rule *condition,
                   struct tagset *tags, struct pair entry);

/* Numbers must not fall. A repeat is ignored. */
void source_feed(struct source_pool *pool, struct source *source, uint64_t number,
                 enum feed_kind kind);

/* The index in the feed of the first change after `number`. */
static inline uint32_t source_feed_after(const struct source *source, uint64_t number)
{
    return source->last_change <= number ? source->feed.count
                                         : numbers_seek(&source->feed, (number + 1) << 2);
}

static inline bool source_needs_trim(const struct source *source, uint64_t floor)
{
    return source->feed.count > 0 && source->trim_at <= floor;
}

/* Lets go of the changes up to `floor`. Some may stay in the feed for a while. */
void source_trim(struct source_pool *pool, struct source *source, uint64_t floor);

/* The set of these tags in a slice table, made if need be. Release it after use. */
struct tagset *tagset_intern(struct source_pool *pool, struct slice names);

/* Frees a set that no lane uses. */
void tagset_release(struct source_pool *pool, struct tagset *tags);

/* Leaves the source empty and usable. */
void source_clear(struct source_pool *pool, struct source *source);

/* Removes all changes from the feed and resets `last_change`. */
void source_clear_feed(struct source_pool *pool, struct source *source);

#endif
