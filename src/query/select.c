#include "query/select.h"

/* A merge is tried for pages that begin this near an end, and passes over this many entries. */
#define MERGE_SKIP 200
#define MERGE_MISSES 2048
#define MERGE_MISSES_PER_ITEM 4

static struct place seek(const struct buckets *entries, struct pair key)
{
    return key.value == TIMESTAMP_NONE ? (struct place){0} : buckets_seek(entries, BY_VALUE, key);
}

static uint32_t count_within(const struct buckets *entries, struct window window)
{
    return pair_before(BY_VALUE, window.low, window.high)
               ? buckets_distance(entries, seek(entries, window.low), seek(entries, window.high))
               : 0;
}

/* The heap puts the least first, so a descending merge keeps its keys inverted. */
static struct pair orient(struct pair pair, bool ascending)
{
    return ascending ? pair : (struct pair){~pair.value, ~pair.id};
}

/*
 * A source enters the heap as one item, under the nearest key that it could hold, and is opened
 * into its lanes only if the merge gets that far. So most of a user's sources cost one comparison.
 */
#define UNOPENED UINT32_MAX
#define OPENED_TOGETHER 8

static void start_merge(const struct scope *scope, bool ascending, heap_vector *heap)
{
    heap->count = 0;
    VECTOR_RESERVE(heap, scope_source_count(scope));
    for (uint32_t i = 0; i < scope_source_count(scope); i++) {
        const struct source *source = scope_source(scope, i);
        if (source->lanes.count > 0) {
            struct pair nearest = ascending ? source->least : source->greatest;
            heap->items[heap->count++] =
                (struct heap_item){orient(nearest, ascending), i, {UNOPENED}};
        }
    }
    heap_build(heap);
}

static bool is_unopened(const heap_vector *heap)
{
    return heap->count > 0 && heap->items[0].place.bucket == UNOPENED;
}

/* Several at a time, step by step, so that their misses of the processor's cache overlap. */
static void open_sources(const struct visit *visit, const struct selection *selection,
                         struct window window)
{
    const struct scope *scope = &visit->inbox->scope;
    heap_vector *heap = &visit->reader->heap;
    strand_vector *strands = &visit->reader->strands;
    bool ascending = selection->ascending;
    uint32_t first = strands->count;
    uint32_t sources[OPENED_TOGETHER];
    size_t count = 0;
    for (; count < OPENED_TOGETHER && is_unopened(heap); heap_pop(heap)) {
        prefetch(scope_source(scope, heap->items[0].sequence)->lanes.items);
        sources[count++] = heap->items[0].sequence;
    }
    for (size_t i = 0; i < count; i++) {
        scope_add_strands(scope, sources[i], &selection->filter.tags, strands);
    }
    for (uint32_t i = first; i < strands->count; i++) {
        buckets_prefetch_end(&strands->items[i].lane->by_time, ascending);
    }
    for (uint32_t i = first; i < strands->count; i++) {
        const struct buckets *entries = &strands->items[i].lane->by_time;
        struct place place = seek(entries, ascending ? window.low : window.high);
        if (ascending ? !buckets_at_end(entries, place) : buckets_previous(entries, &place)) {
            heap_push(heap,
                      (struct heap_item){orient(buckets_at(entries, place), ascending), i, place});
        }
    }
}

static void step_merge(heap_vector *heap, const struct buckets *entries, bool ascending)
{
    struct heap_item *top = &heap->items[0];
    if (ascending) {
        buckets_next(entries, &top->place);
    }
    if (ascending ? buckets_at_end(entries, top->place) : !buckets_previous(entries, &top->place)) {
        heap_pop(heap);
    } else {
        top->key = orient(buckets_at(entries, top->place), ascending);
        heap_settle(heap);
    }
}

/* Puts up to `wanted` entries of the window in `reader->pairs`. False if it missed too many. */
static bool merge(const struct visit *visit, const struct selection *selection,
                  struct window window, uint64_t wanted)
{
    belfry_reader *reader = visit->reader;
    const struct inbox *inbox = visit->inbox;
    uint64_t misses_left = MERGE_MISSES + MERGE_MISSES_PER_ITEM * wanted;
    reader->pairs.count = reader->strands.count = 0;
    start_merge(&inbox->scope, selection->ascending, &reader->heap);
    while (reader->heap.count > 0 && reader->pairs.count < wanted) {
        if (is_unopened(&reader->heap)) {
            open_sources(visit, selection, window);
            continue;
        }
        struct pair entry = orient(reader->heap.items[0].key, selection->ascending);
        struct strand strand = reader->strands.items[reader->heap.items[0].sequence];
        if (pair_before(BY_VALUE, entry, window.low) ||
            !pair_before(BY_VALUE, entry, window.high)) {
            break;
        }
        if (filter_takes_flags(&selection->filter, runs_at(&inbox->flags.shown, entry.id)) &&
            !scope_excludes(&inbox->scope, strand.rule, entry.id)) {
            VECTOR_PUSH(&reader->pairs, entry);
        } else if (--misses_left == 0) {
            return false;
        }
        step_merge(&reader->heap, &strand.lane->by_time, selection->ascending);
    }
    return true;
}

static uint64_t count_strands_within(const strand_vector *strands, struct window window)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < strands->count; i++) {
        count += count_within(&strands->items[i].lane->by_time, window);
    }
    return count;
}

/* Narrows `total` from all dates to those asked for, if that is possible without a view. */
static bool count_dates(const struct visit *visit, struct selection *selection)
{
    strand_vector *strands = &visit->reader->strands;
    struct window all = {{visit->inbox->scope.viewer.profile.since_ms, 0}, {INT64_MAX, 0}};
    struct window dates = selection->dates;
    if (dates.low.value == all.low.value && dates.high.value == all.high.value) {
        return true;
    }
    scope_strands(&visit->inbox->scope, &selection->filter.tags, 0, strands);
    uint64_t candidates = count_strands_within(strands, dates);
    if (count_strands_within(strands, all) == selection->total) {
        selection->total = candidates; /* the filter takes every entry */
        return true;
    }
    if (candidates > MERGE_MISSES || !merge(visit, selection, dates, candidates)) {
        return false;
    }
    selection->total = visit->reader->pairs.count;
    return true;
}

static bool select_by_merge(const struct visit *visit, struct selection *selection)
{
    pair_vector *pairs = &visit->reader->pairs;
    if (!count_dates(visit, selection)) {
        return false;
    }
    if (selection->skip >= selection->total) {
        pairs->count = 0;
        return true;
    }
    /* Without `after`, the total says whether more follow. With it, only finding one does. */
    bool resumed = memcmp(&selection->rest, &selection->dates, sizeof selection->rest) != 0;
    uint64_t end = selection->skip + selection->limit;
    if (selection->skip > MERGE_SKIP ||
        !merge(visit, selection, selection->rest, MIN(end + resumed, selection->total))) {
        return false;
    }
    selection->more = resumed ? pairs->count > end : selection->total > end;
    pairs->count = (uint32_t)MIN(pairs->count, end);
    if (selection->skip > 0) {
        VECTOR_REMOVE(pairs, 0, (uint32_t)selection->skip);
    }
    return true;
}

static void select_from_view(const struct buckets *view, struct selection *selection,
                             pair_vector *pairs)
{
    uint64_t available = count_within(view, selection->rest);
    uint64_t skip = MIN(selection->skip, available);
    uint32_t count = (uint32_t)MIN(selection->limit, available - skip);
    uint64_t before = selection->ascending ? skip : available - skip - count;
    struct place place =
        buckets_select(view, buckets_rank(view, seek(view, selection->rest.low)) + before);
    selection->total = count_within(view, selection->dates);
    selection->more = skip + count < available;
    pairs->count = 0;
    VECTOR_RESERVE(pairs, count);
    for (; pairs->count < count; pairs->count++, buckets_next(view, &place)) {
        pairs->items[selection->ascending ? pairs->count : count - 1 - pairs->count] =
            buckets_at(view, place);
    }
}

belfry_status select_entries(const struct visit *visit, struct selection *selection)
{
    belfry_reader *reader = visit->reader;
    struct inbox *inbox = visit->inbox;
    const struct filter *filter = &selection->filter;
    TRY(inbox_count(reader, inbox));
    const struct buckets *view = views_find(&inbox->derived.views, filter);
    if (view == NULL) {
        uint64_t matches = selection->total = tallies_total(&inbox->derived.tallies, filter);
        TRY(reader_spend(reader, scope_source_count(&inbox->scope)));
        if (select_by_merge(visit, selection)) {
            return BELFRY_OK;
        }
        scope_strands(&inbox->scope, &filter->tags, 0, &reader->strands);
        struct walk walk = {&inbox->scope, &inbox->flags.shown, 1, ID_END - 1};
        TRY(reader_spend(reader, walk_cost(&walk, &reader->strands) + 2 * matches));
        view = views_build(&inbox->derived.views, filter, &inbox->scope, &inbox->flags.shown,
                           &reader->strands);
        reader->replica->views_built++;
    }
    select_from_view(view, selection, &reader->pairs);
    return BELFRY_OK;
}
