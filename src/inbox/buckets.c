#include "inbox/buckets.h"

#define SPARSE_PAIRS (BUCKET_PAIRS / 4)
#define MERGED_PAIRS (BUCKET_PAIRS * 3 / 4)

/* In the Fenwick tree, entry i sums the counts of buckets (i & (i + 1)) to i. */
static uint32_t count_before(const struct buckets *buckets, uint32_t bucket)
{
    uint32_t count = 0;
    for (uint32_t i = bucket; i > 0; i &= i - 1) {
        count += buckets->directory.items[i - 1].tree;
    }
    return count;
}

static void count_change(struct buckets *buckets, uint32_t bucket, int change)
{
    buckets->size += (uint32_t)change;
    for (uint32_t i = bucket; i < buckets->directory.count; i |= i + 1) {
        buckets->directory.items[i].tree += (uint32_t)change;
    }
}

/* Rebuilds the tree's entries from `first` on, after buckets there came, went or moved. */
static void recount_from(struct buckets *buckets, uint32_t first)
{
    struct bucket *directory = buckets->directory.items;
    for (uint32_t i = first; i < buckets->directory.count; i++) {
        directory[i].tree = directory[i].count;
        for (uint32_t bit = 1; (i & bit) != 0; bit <<= 1) {
            directory[i].tree += directory[i - bit].tree;
        }
    }
}

static inline uint32_t search_pairs(const struct pair *pairs, uint32_t low, uint32_t high,
                                    enum order order, struct pair key)
{
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (pair_before(order, pairs[middle], key)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct place buckets_seek(const struct buckets *buckets, enum order order, struct pair key)
{
    if (buckets->size == 0 || pair_before(order, buckets_last(buckets), key)) {
        return buckets_end(buckets);
    }
    const struct bucket *directory = buckets->directory.items;
    uint32_t low = 0;
    uint32_t high = buckets->directory.count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (pair_before(order, directory[middle].last, key)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return (struct place){low,
                          search_pairs(directory[low].pairs, 0, directory[low].count, order, key)};
}

struct place buckets_advance(const struct buckets *buckets, struct place from, uint64_t id)
{
    struct pair key = {.id = id};
    if (buckets_at_end(buckets, from)) {
        return from;
    }
    const struct bucket *bucket = &buckets->directory.items[from.bucket];
    if (bucket->last.id < id) {
        return buckets_seek(buckets, BY_ID, key);
    }
    uint32_t low = from.offset;
    uint32_t high = low;
    for (uint32_t stride = 1; high < bucket->count && bucket->pairs[high].id < id; stride *= 2) {
        low = high + 1;
        high += stride;
    }
    from.offset = search_pairs(bucket->pairs, low, MIN(high, bucket->count), BY_ID, key);
    return from;
}

static bool holds(const struct buckets *buckets, struct place place, enum order order,
                  struct pair key)
{
    return !buckets_at_end(buckets, place) && !pair_before(order, key, buckets_at(buckets, place));
}

bool buckets_have(const struct buckets *buckets, enum order order, struct pair key)
{
    return holds(buckets, buckets_seek(buckets, order, key), order, key);
}

uint32_t buckets_rank(const struct buckets *buckets, struct place place)
{
    return count_before(buckets, place.bucket) + place.offset;
}

uint32_t buckets_distance(const struct buckets *buckets, struct place first, struct place end)
{
    return first.bucket == end.bucket ? end.offset - first.offset
                                      : buckets_rank(buckets, end) - buckets_rank(buckets, first);
}

struct place buckets_select(const struct buckets *buckets, uint64_t rank)
{
    if (rank >= buckets->size) {
        return buckets_end(buckets);
    }
    struct place place = {0, (uint32_t)rank};
    uint32_t count = buckets->directory.count;
    for (uint32_t bit = 1U << (g_bit_storage(count) - 1); bit > 0; bit >>= 1) {
        uint32_t next = place.bucket + bit;
        if (next <= count && buckets->directory.items[next - 1].tree <= place.offset) {
            place = (struct place){next, place.offset - buckets->directory.items[next - 1].tree};
        }
    }
    return place;
}

static void bucket_resize(struct bucket *bucket, uint32_t capacity)
{
    bucket->capacity = (uint16_t)MIN(capacity, BUCKET_PAIRS);
    bucket->pairs = g_renew(struct pair, bucket->pairs, bucket->capacity);
}

/* Most buckets belong to small inboxes, so capacity stays close to the count. */
static void bucket_insert(struct bucket *bucket, uint32_t offset, const struct pair *pairs,
                          uint32_t count)
{
    uint32_t needed = bucket->count + count;
    if (needed > bucket->capacity) {
        bucket_resize(bucket, needed + needed / 4);
    }
    memmove(bucket->pairs + offset + count, bucket->pairs + offset,
            (bucket->count - offset) * sizeof *pairs);
    memcpy(bucket->pairs + offset, pairs, count * sizeof *pairs);
    bucket->count = (uint16_t)needed;
    bucket->last = bucket->pairs[needed - 1];
}

void buckets_append(struct buckets *buckets, const struct pair *pairs, size_t count)
{
    while (count > 0) {
        uint32_t last = buckets->directory.count - 1;
        if (buckets->size == 0 || buckets->directory.items[last].count == BUCKET_PAIRS) {
            VECTOR_PUSH(&buckets->directory, (struct bucket){0});
            recount_from(buckets, ++last);
        }
        struct bucket *bucket = &buckets->directory.items[last];
        uint32_t taken = (uint32_t)MIN(count, (size_t)BUCKET_PAIRS - bucket->count);
        bucket_insert(bucket, bucket->count, pairs, taken);
        count_change(buckets, last, (int)taken);
        pairs += taken;
        count -= taken;
    }
}

/* Halves the full bucket that holds `place`, and returns where that pair now is. */
static struct place split(struct buckets *buckets, struct place place)
{
    const uint32_t half = BUCKET_PAIRS / 2;
    struct bucket *lower = &buckets->directory.items[place.bucket];
    struct bucket upper = {0};
    bucket_insert(&upper, 0, lower->pairs + half, half);
    lower->count = half;
    lower->last = lower->pairs[half - 1];
    bucket_resize(lower, upper.capacity);
    VECTOR_INSERT(&buckets->directory, place.bucket + 1, upper);
    recount_from(buckets, place.bucket);
    return place.offset < half ? place : (struct place){place.bucket + 1, place.offset - half};
}

bool buckets_insert(struct buckets *buckets, enum order order, struct pair pair)
{
    struct place place = buckets_seek(buckets, order, pair);
    if (buckets_at_end(buckets, place)) {
        buckets_append(buckets, &pair, 1);
        return true;
    }
    if (holds(buckets, place, order, pair)) {
        return false;
    }
    if (buckets->directory.items[place.bucket].count == BUCKET_PAIRS) {
        place = split(buckets, place);
    }
    bucket_insert(&buckets->directory.items[place.bucket], place.offset, &pair, 1);
    count_change(buckets, place.bucket, 1);
    return true;
}

static void drop_bucket(struct buckets *buckets, uint32_t bucket)
{
    g_free(buckets->directory.items[bucket].pairs);
    VECTOR_REMOVE(&buckets->directory, bucket, 1);
    recount_from(buckets, bucket > 0 ? bucket - 1 : 0);
}

/* Joins a bucket and the next, if both exist and the result has room to grow. */
static bool merge(struct buckets *buckets, uint32_t bucket)
{
    if (bucket + 1 >= buckets->directory.count) {
        return false;
    }
    struct bucket *lower = &buckets->directory.items[bucket];
    const struct bucket *upper = lower + 1;
    if (lower->count + upper->count > MERGED_PAIRS) {
        return false;
    }
    bucket_insert(lower, lower->count, upper->pairs, upper->count);
    drop_bucket(buckets, bucket + 1);
    return true;
}

struct place buckets_remove_at(struct buckets *buckets, struct place place)
{
    uint32_t rank = buckets_rank(buckets, place);
    struct bucket *bucket = &buckets->directory.items[place.bucket];
    bucket->count--;
    memmove(bucket->pairs + place.offset, bucket->pairs + place.offset + 1,
            (bucket->count - place.offset) * sizeof *bucket->pairs);
    count_change(buckets, place.bucket, -1);
    if (buckets->size == 0) {
        buckets_free(buckets);
    } else if (bucket->count == 0) {
        drop_bucket(buckets, place.bucket);
    } else {
        bucket->last = bucket->pairs[bucket->count - 1];
        if (bucket->count <= bucket->capacity / 3) {
            bucket_resize(bucket, bucket->count + bucket->count / 2U);
        }
        if (bucket->count < SPARSE_PAIRS && !merge(buckets, place.bucket) && place.bucket > 0) {
            merge(buckets, place.bucket - 1);
        }
    }
    return buckets_select(buckets, rank);
}

bool buckets_remove(struct buckets *buckets, enum order order, struct pair key)
{
    struct place place = buckets_seek(buckets, order, key);
    if (!holds(buckets, place, order, key)) {
        return false;
    }
    buckets_remove_at(buckets, place);
    return true;
}

void buckets_set_value(struct buckets *buckets, struct place place, int64_t value)
{
    struct bucket *bucket = &buckets->directory.items[place.bucket];
    bucket->pairs[place.offset].value = value;
    bucket->last = bucket->pairs[bucket->count - 1];
}

size_t buckets_bytes(const struct buckets *buckets)
{
    return VECTOR_BYTES(&buckets->directory) + buckets->size * sizeof(struct pair) * 9 / 8;
}

void buckets_free(struct buckets *buckets)
{
    for (uint32_t i = 0; i < buckets->directory.count; i++) {
        g_free(buckets->directory.items[i].pairs);
    }
    VECTOR_FREE(&buckets->directory);
    buckets->size = 0;
}
