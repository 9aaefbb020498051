#include "query/flags.h"

/* Sorting an id and laying it over the runs. */
#define STEPS_PER_SPOT 3

struct marking {
    const struct mark *mark;
    struct derived *derived;
    int64_t view_allowance;
    pair_vector *spots; /* or NULL, if the whole range will be painted */
};

static void mark_span(void *context, const struct span *span)
{
    struct marking *marking = context;
    struct derived *derived = marking->derived;
    unsigned to = flags_apply(span->flags, marking->mark->change);
    if (to == span->flags) {
        return;
    }
    if (derived != NULL) {
        tallies_move(&derived->tallies, span->lane->tags->names, span->flags, to, span->count);
        views_move_span(&derived->views, span, span->flags, to, &marking->view_allowance);
    }
    pair_vector *spots = marking->spots;
    if (spots != NULL) {
        span_collect(span, spots);
        for (uint32_t i = spots->count - span->count; i < spots->count; i++) {
            spots->items[i] = runs_spot(spots->items[i].id, to);
        }
    }
}

static const name_vector *mark_tags(belfry_reader *reader, const struct mark *mark)
{
    reader->names.count = 0;
    names_split(mark->tags, &reader->names);
    return &reader->names;
}

static void mark_range(belfry_reader *reader, const struct scope *scope, struct flags *flags,
                       const struct mark *mark, struct derived *derived)
{
    struct marking marking = {mark, derived, 0, mark->tags.size > 0 ? &reader->pairs : NULL};
    reader->pairs.count = 0;
    if (derived != NULL) {
        marking.view_allowance = views_allowance(&derived->views);
    }
    if (derived != NULL || marking.spots != NULL) {
        scope_strands(scope, mark_tags(reader, mark), 0, &reader->strands);
        walk_strands(
            &(struct walk){scope, &flags->shown, mark->first, mark->last, mark_span, &marking},
            &reader->strands);
    }
    if (marking.spots != NULL) {
        runs_overlay(&flags->shown, marking.spots);
    } else {
        runs_paint(&flags->shown, mark->first, mark->last, mark->change);
    }
}

static belfry_status mark_ids(belfry_reader *reader, const struct scope *scope, struct flags *flags,
                              const struct mark *mark, struct derived *derived)
{
    const struct filter narrowing = {.tags = *mark_tags(reader, mark)};
    struct decoder ids = {mark->ids};
    for (uint64_t id = 0; mark_next_id(&ids, &id);) {
        unsigned from = runs_at(&flags->shown, id);
        unsigned to = flags_apply(from, mark->change);
        struct header header = {0};
        enum verdict verdict = VERDICT_VISIBLE;
        if (mark->hidden) {
            runs_paint(&flags->parked, id, id, mark->change);
        }
        /* Painting an id that the user cannot see does no harm, and saves reading its header. */
        if (from != to && (derived != NULL || mark->tags.size > 0)) {
            TRY(reader_judge(reader, scope, id, &header, &verdict));
        }
        if (from == to || verdict != VERDICT_VISIBLE ||
            !filter_takes_tags(&narrowing, header.tags)) {
            continue;
        }
        runs_paint(&flags->shown, id, id, mark->change);
        if (derived != NULL) {
            tallies_move(&derived->tallies, header.tags, from, to, 1);
            views_move(&derived->views, header.tags, from, to, (struct pair){header.time_ms, id});
        }
    }
    return BELFRY_OK;
}

belfry_status flags_mark(belfry_reader *reader, const struct scope *scope, struct flags *flags,
                         const struct mark *mark, struct derived *derived)
{
    if (mark->listed) {
        return mark_ids(reader, scope, flags, mark, derived);
    }
    mark_range(reader, scope, flags, mark, derived);
    return BELFRY_OK;
}

uint64_t flags_mark_cost(belfry_reader *reader, const struct scope *scope,
                         const struct flags *flags, const struct mark *mark, bool derived)
{
    bool narrowed = mark->tags.size > 0;
    if (mark->listed) {
        return mark->ids.size * (STEPS_PER_PAINT + (derived || narrowed ? STEPS_PER_RECORD : 0));
    }
    uint64_t width = mark->last - mark->first + 1;
    uint64_t cost = MIN(width, flags->shown.size) * STEPS_PER_PAINT;
    if (derived || narrowed) {
        uint64_t entries = scope_strands(scope, mark_tags(reader, mark), 0, &reader->strands);
        cost += walk_cost(&(struct walk){scope, &flags->shown, mark->first, mark->last},
                          &reader->strands);
        cost += narrowed ? MIN(width, entries) * STEPS_PER_SPOT + flags->shown.size : 0;
    }
    return cost;
}

/* Lists as spots what `scope` shows and `other` does not, with its flags in `runs`. */
static belfry_status list_difference(belfry_reader *reader, const struct scope *scope,
                                     const struct scope *other, const struct buckets *runs)
{
    pair_vector *spots = &reader->pairs;
    spots->count = 0;
    scope_strands(scope, NULL, 0, &reader->strands);
    for (uint32_t i = 0; i < reader->strands.count; i++) {
        struct strand strand = reader->strands.items[i];
        const struct buckets *entries = &strand.lane->by_time;
        struct pair first = {scope->viewer.profile.since_ms, 0};
        struct pair end = {scope_admits(other, strand) ? other->viewer.profile.since_ms : INT64_MAX,
                           0};
        if (end.value <= first.value) {
            continue;
        }
        struct place place = buckets_seek(entries, BY_VALUE, first);
        uint32_t count = buckets_distance(entries, place, buckets_seek(entries, BY_VALUE, end));
        TRY(reader_spend(reader, (uint64_t)count * STEPS_PER_SPOT));
        for (; count > 0; count--, buckets_next(entries, &place)) {
            VECTOR_PUSH(spots, runs_spot(buckets_at(entries, place).id, 0));
        }
    }
    runs_sample(runs, spots);
    return BELFRY_OK;
}

belfry_status flags_rescope(belfry_reader *reader, const struct scope *before,
                            const struct scope *after, struct flags *flags)
{
    pair_vector *spots = &reader->pairs;
    if (flags_are_empty(flags)) {
        return BELFRY_OK;
    }
    TRY(reader_spend(reader, (uint64_t)flags->shown.size + flags->parked.size));
    TRY(list_difference(reader, before, after, &flags->shown));
    runs_overlay(&flags->parked, spots);
    TRY(list_difference(reader, after, before, &flags->parked));
    runs_overlay(&flags->shown, spots);
    for (uint32_t i = 0; i < spots->count; i++) {
        spots->items[i] = runs_spot((uint64_t)spots->items[i].value, 0);
    }
    runs_overlay(&flags->parked, spots);
    return BELFRY_OK;
}

struct usage {
    const struct buckets *runs;
    bool *used;
};

static void note_use(void *context, const struct span *span)
{
    const struct usage *usage = context;
    usage->used[buckets_rank(usage->runs, span->run_end)] = true;
}

/* A parked run is of use while any notification in it exists. */
static void prune_parked(const struct scope *scope, struct buckets *parked, bool *used)
{
    const struct buckets *ids = &scope->tenant->ids;
    struct place first = {0};
    uint32_t index = 0;
    for (struct place run = {0}; !buckets_at_end(parked, run); buckets_next(parked, &run)) {
        struct place end = buckets_advance(ids, first, buckets_at(parked, run).id);
        used[index++] = buckets_distance(ids, first, end) > 0;
        first = end;
    }
    runs_prune(parked, used);
}

belfry_status flags_prune(belfry_reader *reader, const struct scope *scope, struct flags *flags)
{
    if (flags_are_empty(flags)) {
        return BELFRY_OK;
    }
    struct usage usage = {&flags->shown};
    struct walk walk = {scope, &flags->shown, 1, ID_END - 1, note_use, &usage};
    scope_strands(scope, NULL, 0, &reader->strands);
    TRY(reader_spend(reader,
                     walk_cost(&walk, &reader->strands) + flags->shown.size + flags->parked.size));
    usage.used = g_new0(bool, (size_t)MAX(flags->shown.size, flags->parked.size) + 1);
    walk_strands(&walk, &reader->strands);
    runs_prune(&flags->shown, usage.used);
    prune_parked(scope, &flags->parked, usage.used);
    g_free(usage.used);
    flags->pruned_size = flags->shown.size;
    return BELFRY_OK;
}

void flags_free(struct flags *flags)
{
    buckets_free(&flags->shown);
    buckets_free(&flags->parked);
    flags->pruned_size = 0;
}
