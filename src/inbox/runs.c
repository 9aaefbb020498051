#include "inbox/runs.h"

#include "base/codec.h"
#include "inbox/pairs.h"

static struct place seek_id(const struct buckets *runs, uint64_t id)
{
    return buckets_seek(runs, BY_ID, (struct pair){.id = id});
}

unsigned runs_at(const struct buckets *runs, uint64_t id)
{
    return runs_before(runs, seek_id(runs, id + 1));
}

static void start_run_at(struct buckets *runs, uint64_t id)
{
    buckets_insert(runs, BY_ID, (struct pair){runs_at(runs, id), id});
}

void runs_paint(struct buckets *runs, uint64_t first, uint64_t last, struct flag_change change)
{
    if (first == last) {
        unsigned flags = runs_at(runs, first);
        if (flags_apply(flags, change) == flags) {
            return;
        }
    }
    start_run_at(runs, first);
    start_run_at(runs, last + 1);
    struct place place = seek_id(runs, first);
    unsigned previous = runs_before(runs, place);
    for (bool inside = true; inside;) {
        struct pair run = buckets_at(runs, place);
        inside = run.id <= last;
        unsigned flags = inside ? flags_apply((unsigned)run.value, change) : (unsigned)run.value;
        if (flags == previous) {
            place = buckets_remove_at(runs, place);
        } else {
            buckets_set_value(runs, place, flags);
            buckets_next(runs, &place);
        }
        previous = flags;
    }
}

/* Adds a run after all others. One that begins where the last does replaces it. */
static void build_run(pair_vector *built, uint64_t first, int64_t flags)
{
    if (built->count > 0 && built->items[built->count - 1].id == first) {
        built->count--;
    }
    if (flags != (built->count > 0 ? built->items[built->count - 1].value : 0)) {
        VECTOR_PUSH(built, (struct pair){flags, first});
    }
}

static void replace_with(struct buckets *runs, pair_vector *built)
{
    buckets_free(runs);
    buckets_append(runs, built->items, built->count);
    VECTOR_FREE(built);
}

void runs_overlay(struct buckets *runs, pair_vector *spots)
{
    pair_vector built = {0};
    struct place next = {0};
    int64_t beneath = 0;
    if (spots->count == 0) {
        return;
    }
    pairs_sort(spots);
    for (uint32_t i = 0; i <= spots->count; i++) {
        uint64_t id = i < spots->count ? (uint64_t)spots->items[i].value : ID_END;
        for (; !buckets_at_end(runs, next) && buckets_at(runs, next).id <= id;
             buckets_next(runs, &next)) {
            beneath = buckets_at(runs, next).value;
            build_run(&built, buckets_at(runs, next).id, beneath);
        }
        if (i < spots->count) {
            build_run(&built, id, (int64_t)spots->items[i].id);
            build_run(&built, id + 1, beneath);
        }
    }
    replace_with(runs, &built);
}

void runs_sample(const struct buckets *runs, pair_vector *spots)
{
    struct place next = {0};
    pairs_sort(spots);
    for (uint32_t i = 0; i < spots->count; i++) {
        uint64_t id = (uint64_t)spots->items[i].value;
        next = buckets_advance(runs, next, id + 1);
        spots->items[i] = runs_spot(id, runs_before(runs, next));
    }
}

void runs_prune(struct buckets *runs, const bool *used)
{
    pair_vector built = {0};
    uint32_t end = 1;
    for (struct place place = {0}; !buckets_at_end(runs, place); buckets_next(runs, &place)) {
        if (end == runs->size || used[end]) {
            build_run(&built, buckets_at(runs, place).id, buckets_at(runs, place).value);
        }
        end++;
    }
    replace_with(runs, &built);
}

void runs_encode(belfry_buffer *buffer, const struct buckets *runs)
{
    uint64_t previous = 0;
    for (struct place place = {0}; !buckets_at_end(runs, place); buckets_next(runs, &place)) {
        struct pair run = buckets_at(runs, place);
        put_varint(buffer, (run.id - previous) << 4 | (uint64_t)run.value);
        previous = run.id;
    }
}

bool runs_decode(struct slice bytes, struct buckets *runs)
{
    struct decoder in = {bytes};
    struct pair chunk[BUCKET_PAIRS];
    struct pair run = {0};
    for (size_t count = 0; in.rest.size > 0;) {
        uint64_t word = take_varint(&in);
        struct pair next = {(int64_t)(word & 0xF), run.id + (word >> 4)};
        if (next.id == run.id || next.id > ID_END || next.value == run.value ||
            next.value > FLAG_DELETED) {
            return false;
        }
        chunk[count++] = run = next;
        if (count == BUCKET_PAIRS || in.rest.size == 0) {
            buckets_append(runs, chunk, count);
            count = 0;
        }
    }
    return run.value == 0;
}
