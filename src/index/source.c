#include "index/source.h"

/* This many lanes are searched one by one. A source that gets more has a table of addresses. */
#define FEW_LANES 32

struct address {
    const struct rule *condition;
    const struct tagset *tags;
    uint32_t index;
};

static guint hash_address(gconstpointer key)
{
    const struct address *address = key;
    return g_direct_hash(address->condition) * 31 + g_direct_hash(address->tags);
}

static gboolean addresses_equal(gconstpointer left, gconstpointer right)
{
    const struct address *a = left;
    const struct address *b = right;
    return a->condition == b->condition && a->tags == b->tags;
}

/* Records where a lane is, in place of where it was. */
static void note_address(struct source *source, uint32_t index)
{
    const struct lane *lane = &source->lanes.items[index];
    struct address address = {lane->condition, lane->tags, index};
    g_hash_table_add(source->addresses, g_memdup2(&address, sizeof address));
}

static struct lane *find_lane(const struct source *source, const struct rule *condition,
                              const struct tagset *tags)
{
    if (source->addresses != NULL) {
        const struct address *address =
            g_hash_table_lookup(source->addresses, &(struct address){condition, tags});
        return address != NULL ? &source->lanes.items[address->index] : NULL;
    }
    for (uint32_t i = 0; i < source->lanes.count; i++) {
        struct lane *lane = &source->lanes.items[i];
        if (lane->tags == tags && lane->condition == condition) {
            return lane;
        }
    }
    return NULL;
}

static struct lane *add_lane(struct source *source, const struct rule *condition,
                             struct tagset *tags)
{
    VECTOR_PUSH(&source->lanes, (struct lane){condition, tags});
    tags->lanes++;
    if (source->addresses == NULL && source->lanes.count > FEW_LANES) {
        source->addresses = g_hash_table_new_full(hash_address, addresses_equal, g_free, NULL);
    }
    while (source->addresses != NULL &&
           g_hash_table_size(source->addresses) < source->lanes.count) {
        note_address(source, g_hash_table_size(source->addresses));
    }
    return &source->lanes.items[source->lanes.count - 1];
}

const struct lane *source_lane(const struct source *source, const struct rule *condition,
                               const struct tagset *tags)
{
    return find_lane(source, condition, tags);
}

static struct buckets *copy_entries(const struct buckets *entries)
{
    struct buckets *copy = g_new0(struct buckets, 1);
    for (uint32_t i = 0; i < entries->directory.count; i++) {
        buckets_append(copy, entries->directory.items[i].pairs, entries->directory.items[i].count);
    }
    return copy;
}

/* Returns the estimated heap usage of a lane. An empty lane is about to be filled or dropped. */
static uint64_t lane_estimate_bytes(const struct lane *lane)
{
    uint32_t count = lane->by_time.size;
    return count > 0 ? INDEX_LANE_BYTES + count * INDEX_LANE_ENTRY_BYTES : 0;
}

void source_insert(struct source_pool *pool, struct source *source, const struct rule *condition,
                   struct tagset *tags, struct pair entry)
{
    if (source->lanes.count == 0 || pair_before(BY_VALUE, entry, source->least)) {
        source->least = entry;
    }
    if (source->lanes.count == 0 || pair_before(BY_VALUE, source->greatest, entry)) {
        source->greatest = entry;
    }
    struct lane *lane = find_lane(source, condition, tags);
    if (lane == NULL) {
        lane = add_lane(source, condition, tags);
    }
    pool->memory_bytes -= lane_estimate_bytes(lane);
    if (lane->by_id == NULL && lane->by_time.size > 0 &&
        entry.value < buckets_last(&lane->by_time).value) {
        lane->by_id = copy_entries(&lane->by_time);
    }
    buckets_insert(&lane->by_time, BY_VALUE, entry);
    if (lane->by_id != NULL) {
        buckets_insert(lane->by_id, BY_ID, entry);
    }
    pool->memory_bytes += lane_estimate_bytes(lane);
}

static void lane_free(struct lane *lane)
{
    buckets_free(&lane->by_time);
    if (lane->by_id != NULL) {
        buckets_free(lane->by_id);
        g_free(lane->by_id);
    }
    lane->tags->lanes--;
}

/* The last lane takes its place, so that the others stay where they are. */
static void drop_lane(struct source *source, struct lane *lane)
{
    struct address address = {lane->condition, lane->tags, (uint32_t)(lane - source->lanes.items)};
    lane_free(lane);
    *lane = source->lanes.items[--source->lanes.count];
    if (source->addresses != NULL) {
        note_address(source, address.index);
        g_hash_table_remove(source->addresses, &address);
    }
}

void source_remove(struct source_pool *pool, struct source *source, const struct rule *condition,
                   struct tagset *tags, struct pair entry)
{
    struct lane *lane = find_lane(source, condition, tags);
    if (lane == NULL) {
        return;
    }
    pool->memory_bytes -= lane_estimate_bytes(lane);
    buckets_remove(&lane->by_time, BY_VALUE, entry);
    if (lane->by_id != NULL) {
        buckets_remove(lane->by_id, BY_ID, entry);
    }
    pool->memory_bytes += lane_estimate_bytes(lane);
    if (lane->by_time.size == 0) {
        drop_lane(source, lane);
    }
}

/* Feeds are many and mostly steady in length, so they keep less room than a vector would. */
static void fit_feed(number_vector *feed)
{
    feed->capacity = feed->count + feed->count / 8 + 3;
    feed->items = g_renew(uint64_t, feed->items, feed->capacity);
}

void source_feed(struct source_pool *pool, struct source *source, uint64_t number,
                 enum feed_kind kind)
{
    if (source->last_change < number) {
        if (source->feed.count == 0) {
            source->trim_at = number;
        }
        if (source->feed.count == source->feed.capacity) {
            fit_feed(&source->feed);
        }
        VECTOR_PUSH(&source->feed, number << 2 | kind);
        source->last_change = number;
        pool->feed_entry_count++;
    }
}

/* Moving a long feed is put off until a 32nd of it is dead, so each entry moves few times. */
void source_trim(struct source_pool *pool, struct source *source, uint64_t floor)
{
    number_vector *feed = &source->feed;
    if (!source_needs_trim(source, floor)) {
        return;
    }
    uint32_t removed_count = source_feed_after(source, floor);
    VECTOR_REMOVE(feed, 0, removed_count);
    pool->feed_entry_count -= removed_count;
    if (feed->count == 0) {
        VECTOR_FREE(feed);
        return;
    }
    source->trim_at = feed_number(feed->items[feed->count / 32]);
    if (feed->count < feed->capacity / 4 * 3) {
        fit_feed(feed);
    }
}

static uint64_t tagset_estimate_bytes(const struct tagset *tags)
{
    return sizeof *tags + tags->names.size + INDEX_OVERHEAD_BYTES;
}

struct tagset *tagset_intern(struct source_pool *pool, struct slice names)
{
    struct tagset *tags = g_hash_table_lookup(pool->tagsets, &names);
    if (tags == NULL) {
        tags = g_malloc(sizeof *tags + names.size);
        *tags = (struct tagset){{tags->bytes, names.size}};
        slice_copy(tags->bytes, names);
        g_hash_table_add(pool->tagsets, tags);
        pool->memory_bytes += tagset_estimate_bytes(tags);
    }
    return tags;
}

void tagset_release(struct source_pool *pool, struct tagset *tags)
{
    if (tags->lanes == 0) {
        pool->memory_bytes -= tagset_estimate_bytes(tags);
        g_hash_table_remove(pool->tagsets, tags);
        g_free(tags);
    }
}

void source_clear_feed(struct source_pool *pool, struct source *source)
{
    pool->feed_entry_count -= source->feed.count;
    VECTOR_FREE(&source->feed);
    source->last_change = 0;
}

void source_clear(struct source_pool *pool, struct source *source)
{
    for (uint32_t i = 0; i < source->lanes.count; i++) {
        pool->memory_bytes -= lane_estimate_bytes(&source->lanes.items[i]);
        lane_free(&source->lanes.items[i]);
        tagset_release(pool, source->lanes.items[i].tags);
    }
    VECTOR_FREE(&source->lanes);
    g_clear_pointer(&source->addresses, g_hash_table_destroy);
    source_clear_feed(pool, source);
}
