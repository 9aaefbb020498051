/* belfry_read_changes: a merge of the feeds of the user's sources. */
#include "base/json.h"
#include "query/answers.h"
#include "query/bookmark.h"

/* An answer also stops after passing over this many changes and marked ids as not for the user. */
#define MOST_PASSED_OVER 20000

struct sync {
    const belfry_changes_query *query;
    uint64_t limit;
    struct pair cursor;
    belfry_changes_summary summary;
};

/* What became of one change. */
struct telling {
    bool told;
    size_t ids_passed_over;
};

static belfry_status resync(const struct visit *visit, const char *reason)
{
    visit->reader->replica->resyncs++;
    return FAIL(visit->reader->error, BELFRY_RESYNC, "reload the inbox: %s", reason);
}

/* Finds the change to go on after, or says why the cursor cannot go on. */
static belfry_status judge_cursor(const struct visit *visit, const struct sync *sync,
                                  uint64_t *after)
{
    const struct index *index = visit->reader->index;
    const struct inbox *inbox = visit->inbox;
    uint64_t given = *after = sync->cursor.id;
    if (given > inbox->position.change && given <= index->pending.change) {
        return reader_stale(visit->reader);
    }
    /* A watch's cursor was judged when it was left there, and its stamp may since be forgotten. */
    bool watched = sync->query->watch != NULL && watch_resume(sync->query->watch, after);
    if (!watched && (given > inbox->position.change ||
                     (given >= index->floor &&
                      visit_get_cursor_stamp(visit, given) != (uint64_t)sync->cursor.value))) {
        return resync(visit, "the cursor belongs to another history");
    }
    if (*after < index->floor ||
        (!watched && inbox->position.change - given > 2 * visit->reader->replica->change_log)) {
        return resync(visit, "the change log no longer reaches back to the cursor");
    }
    if (inbox->reset_at > given) {
        return resync(visit, "the user was registered, or their labels, mutes or since changed");
    }
    if (index_erased_at(index, visit->user_key) > given ||
        index_erased_at(index, visit->tenant) > given) {
        return resync(visit, "the user was erased");
    }
    return BELFRY_OK;
}

/* An id that has gone since stays in: only its header could tell whose it was. */
static belfry_status append_marked_ids(const struct visit *visit, const struct mark *mark,
                                       struct telling *telling)
{
    struct decoder ids = {mark->ids};
    TRY(reader_spend(visit->reader, mark->ids.size * STEPS_PER_RECORD));
    buffer_append_text(visit->answer, ",\"ids\":[");
    telling->told = false;
    for (uint64_t id = 0; mark_next_id(&ids, &id);) {
        struct header header;
        enum verdict verdict = VERDICT_GONE;
        TRY(reader_judge(visit->reader, &visit->inbox->scope, id, &header, &verdict));
        if (verdict == VERDICT_VISIBLE || verdict == VERDICT_GONE) {
            json_separate(visit->answer);
            buffer_append_number(visit->answer, id);
            telling->told = true;
        } else {
            telling->ids_passed_over++;
        }
    }
    return BELFRY_OK;
}

static belfry_status append_mark(const struct visit *visit, const struct mark *mark,
                                 struct telling *telling)
{
    belfry_buffer *answer = visit->answer;
    buffer_append_text(answer, "{\"type\":\"mark\",");
    mark_append_set(answer, mark->change);
    telling->told = true;
    if (mark->listed) {
        TRY(append_marked_ids(visit, mark, telling));
    } else {
        buffer_append_text(answer, ",\"range\":[");
        buffer_append_number(answer, mark->first);
        buffer_append_byte(answer, ',');
        buffer_append_number(answer, mark->last);
    }
    buffer_append_byte(answer, ']');
    if (mark->tags.size > 0) {
        buffer_append_text(answer, ",\"tags\":");
        names_append_json(answer, mark->tags);
    }
    return BELFRY_OK;
}

/* Appends a change, less its closing brace. What it appended is void unless `told`. */
static belfry_status append_change(const struct visit *visit, uint64_t number,
                                   struct telling *telling)
{
    const struct inbox *inbox = visit->inbox;
    struct change change;
    struct record record;
    TRY(reader_spend(visit->reader, STEPS_PER_RECORD));
    TRY(reader_change(visit->reader, number, &change, &record));
    if (!change_has_header(&change)) {
        return append_mark(visit, &change.mark, telling);
    }
    uint64_t id = change.header.id;
    TRY(reader_concerns(visit->reader, &inbox->scope, &change, &record, &telling->told));
    if (change.kind == CHANGE_REMOVE) {
        buffer_append_text(visit->answer, "{\"type\":\"remove\",\"id\":");
        buffer_append_number(visit->answer, id);
        return BELFRY_OK;
    }
    telling->told = telling->told && tenant_has(inbox->scope.tenant, id) &&
                    runs_at(&inbox->flags.shown, id) != FLAG_DELETED;
    buffer_append_text(visit->answer, change.kind == CHANGE_ADD ? "{\"type\":\"add\",\"item\":"
                                                                : "{\"type\":\"update\",\"item\":");
    return telling->told ? visit_append_item(visit, id) : BELFRY_OK;
}

/* Each item of the heap is a source, with its place in that source's feed as the `offset`. */
static void start_merge(const struct scope *scope, uint64_t after, heap_vector *heap)
{
    heap->count = 0;
    for (uint32_t i = 0; i < scope_source_count(scope); i++) {
        const struct source *source = scope_source(scope, i);
        uint32_t first = source_feed_after(source, after);
        if (first < source->feed.count) {
            VECTOR_PUSH(heap, (struct heap_item){{.id = source->feed.items[first]}, i, {0, first}});
        }
    }
    heap_build(heap);
}

static uint64_t take_next(const struct scope *scope, heap_vector *heap)
{
    struct heap_item *top = &heap->items[0];
    const number_vector *feed = &scope_source(scope, top->sequence)->feed;
    uint64_t number = feed_number(top->key.id);
    if (++top->place.offset == feed->count) {
        heap_pop(heap);
    } else {
        top->key.id = feed->items[top->place.offset];
        heap_settle(heap);
    }
    return number;
}

/* Moves `*after` to the last change that the answer covers. */
static belfry_status append_changes(const struct visit *visit, struct sync *sync, uint64_t *after)
{
    const struct scope *scope = &visit->inbox->scope;
    heap_vector *heap = &visit->reader->heap;
    belfry_buffer *answer = visit->answer;
    size_t start = answer->size;
    start_merge(scope, *after, heap);
    size_t passed_over = 0;
    while (heap->count > 0 && sync->summary.count < sync->limit && passed_over < MOST_PASSED_OVER &&
           answer->size - start <= LIMIT_CHANGES_BYTES) {
        size_t before = answer->size;
        struct telling telling = {0};
        *after = take_next(scope, heap);
        json_separate(answer);
        TRY(append_change(visit, *after, &telling));
        buffer_append_byte(answer, '}');
        answer->size = telling.told ? answer->size : before;
        sync->summary.count += telling.told;
        passed_over += !telling.told + telling.ids_passed_over;
    }
    sync->summary.more = heap->count > 0;
    return BELFRY_OK;
}

static belfry_status answer_changes(const struct visit *visit, void *context)
{
    struct sync *sync = context;
    uint64_t position = visit->inbox->position.change;
    uint64_t after = position;
    sync->summary = (belfry_changes_summary){0};
    if (sync->query->cursor != NULL) {
        TRY(judge_cursor(visit, sync, &after));
    }
    buffer_append_text(visit->answer, "{\"changes\":[");
    if (after < position) {
        TRY(append_changes(visit, sync, &after));
    }
    after = sync->summary.more ? after : position;
    visit_cursor(visit, after, sync->summary.cursor);
    buffer_append_text(visit->answer, "],\"cursor\":\"");
    buffer_append_text(visit->answer, sync->summary.cursor);
    buffer_append_text(visit->answer, sync->summary.more ? "\",\"more\":true,\"counts\":"
                                                         : "\",\"more\":false,\"counts\":");
    TRY(visit_append_counts(visit, NULL));
    buffer_append_byte(visit->answer, '}');
    if (sync->query->watch != NULL) {
        watch_leave_at(sync->query->watch, visit->inbox, visit->tenant, visit->user_key, after);
    }
    return BELFRY_OK;
}

belfry_status belfry_read_changes(belfry_reader *reader, belfry_user user,
                                  const belfry_changes_query *query, belfry_buffer *answer,
                                  belfry_changes_summary *summary, belfry_error *error)
{
    struct sync sync = {query, query->limit};
    TRY(limit_choose(&sync.limit, DEFAULT_CHANGES, LIMIT_CHANGES, error));
    if (query->cursor != NULL && !bookmark_parse(BOOKMARK_CURSOR, query->cursor, &sync.cursor)) {
        return FAIL(error, BELFRY_INVALID, "cursor is not one that Belfry gave out");
    }
    TRY(reader_visit_user(reader, user, answer_changes, &sync, answer, error));
    if (summary != NULL) {
        *summary = sync.summary;
    }
    return BELFRY_OK;
}
