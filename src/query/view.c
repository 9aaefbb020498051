#include "query/view.h"

#include "inbox/pairs.h"

#define VIEWS_PER_USER 8
#define FREE_MOVES 1024
#define ENTRIES_PER_MOVE 128

static bool filters_equal(const struct filter *a, const struct filter *b)
{
    bool equal = a->states == b->states && a->tags.count == b->tags.count;
    for (uint32_t i = 0; equal && i < a->tags.count; i++) {
        equal = slice_equal(a->tags.items[i], b->tags.items[i]);
    }
    return equal;
}

const struct buckets *views_find(view_vector *views, const struct filter *filter)
{
    for (uint32_t i = 0; i < views->count; i++) {
        if (filters_equal(&views->items[i].filter, filter)) {
            struct view view = views->items[i];
            memmove(views->items + 1, views->items, i * sizeof view);
            views->items[0] = view;
            return &views->items[0].entries;
        }
    }
    return NULL;
}

static void drop_view(view_vector *views, uint32_t index)
{
    struct view *view = &views->items[index];
    VECTOR_FREE(&view->filter.tags);
    belfry_buffer_free(&view->tag_bytes);
    buckets_free(&view->entries);
    VECTOR_REMOVE(views, index, 1);
}

struct gathering {
    const struct filter *filter;
    pair_vector pairs;
};

static void gather(void *context, const struct span *span)
{
    struct gathering *gathering = context;
    if (filter_takes_flags(gathering->filter, span->flags)) {
        span_collect(span, &gathering->pairs);
    }
}

const struct buckets *views_build(view_vector *views, const struct filter *filter,
                                  const struct scope *scope, const struct buckets *runs,
                                  const strand_vector *strands)
{
    struct gathering gathering = {filter};
    walk_strands(&(struct walk){scope, runs, 1, ID_END - 1, gather, &gathering}, strands);
    pairs_sort(&gathering.pairs);

    struct view view = {{filter->states}};
    names_join(&view.tag_bytes, &filter->tags);
    names_split(buffer_slice(&view.tag_bytes), &view.filter.tags);
    buckets_append(&view.entries, gathering.pairs.items, gathering.pairs.count);
    VECTOR_FREE(&gathering.pairs);
    if (views->count == VIEWS_PER_USER) {
        drop_view(views, views->count - 1);
    }
    VECTOR_INSERT(views, 0, view);
    return &views->items[0].entries;
}

static bool is_affected(const struct view *view, struct slice tags, unsigned from, unsigned to)
{
    return filter_takes_flags(&view->filter, from) != filter_takes_flags(&view->filter, to) &&
           filter_takes_tags(&view->filter, tags);
}

static void move_entry(struct view *view, unsigned to, struct pair entry)
{
    if (filter_takes_flags(&view->filter, to)) {
        buckets_insert(&view->entries, BY_VALUE, entry);
    } else {
        buckets_remove(&view->entries, BY_VALUE, entry);
    }
}

void views_move(view_vector *views, struct slice tags, unsigned from, unsigned to,
                struct pair entry)
{
    for (uint32_t i = 0; i < views->count; i++) {
        if (is_affected(&views->items[i], tags, from, to)) {
            move_entry(&views->items[i], to, entry);
        }
    }
}

void views_move_span(view_vector *views, const struct span *span, unsigned from, unsigned to,
                     int64_t *allowance)
{
    const struct buckets *entries = lane_by_id(span->lane);
    for (uint32_t i = views->count; i > 0; i--) {
        struct view *view = &views->items[i - 1];
        if (!is_affected(view, span->lane->tags->names, from, to)) {
            continue;
        }
        if (span->count > *allowance) {
            drop_view(views, i - 1);
            continue;
        }
        *allowance -= span->count;
        struct place place = span->first;
        for (uint32_t j = 0; j < span->count; j++, buckets_next(entries, &place)) {
            move_entry(view, to, buckets_at(entries, place));
        }
    }
}

int64_t views_allowance(const view_vector *views)
{
    int64_t entries = 0;
    for (uint32_t i = 0; i < views->count; i++) {
        entries += views->items[i].entries.size;
    }
    return FREE_MOVES + entries / ENTRIES_PER_MOVE;
}

size_t views_bytes(const view_vector *views)
{
    size_t bytes = VECTOR_BYTES(views);
    for (uint32_t i = 0; i < views->count; i++) {
        const struct view *view = &views->items[i];
        bytes += buckets_bytes(&view->entries) + view->tag_bytes.capacity +
                 VECTOR_BYTES(&view->filter.tags);
    }
    return bytes;
}

void views_free(view_vector *views)
{
    while (views->count > 0) {
        drop_view(views, views->count - 1);
    }
    VECTOR_FREE(views);
}
