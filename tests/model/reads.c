/* The engine's answers against the model's. */
#include "base/timestamp.h"
#include "model/model.h"

#include <stdlib.h>

typedef VECTOR(const struct note *) note_list;

static void compare_counts(struct model *model, struct who who)
{
    struct fixture *fixture = model->fixture;
    const struct json *counts =
        fixture_expect(fixture, belfry_read_counts(fixture->reader, user_of(who),
                                                   fixture_fresh(fixture), &fixture->error));
    for (int tag = -1; tag < TAGS; tag++) {
        uint64_t total = 0;
        uint64_t unread = 0;
        uint64_t unseen = 0;
        for (uint32_t i = 0; i < model->notes.count; i++) {
            const struct note *note = &model->notes.items[i];
            unsigned flags = note->flags[who.user];
            if ((tag < 0 || (note->tags >> tag & 1) != 0) && model_sees(model, note, who) &&
                (flags & ARCHIVED) == 0) {
                total++;
                unread += (flags & READ) == 0;
                unseen += (flags & SEEN) == 0;
            }
        }
        const struct json *line =
            tag < 0 ? counts : json_member(json_member(counts, "tags"), tag_name(tag));
        assert_int_equal(line != NULL, tag < 0 || total > 0);
        if (line != NULL) {
            assert_int_equal(member_number(line, "total"), total);
            assert_int_equal(member_number(line, "unread"), unread);
            assert_int_equal(member_number(line, "unseen"), unseen);
        }
    }
}

static void compare_item(const struct json *item, const struct note *note, struct who who)
{
    int64_t time_ms = 0;
    assert_int_equal(member_number(item, "id"), note->id);
    assert_true(timestamp_parse(member_text(item, "time"), &time_ms));
    assert_int_equal(time_ms, note->time_ms);
    assert_int_equal(item_title(item), note->title);
    assert_int_equal(item_flags(item), note->flags[who.user]);
    assert_int_equal(name_bits(json_member(item, "tags")), note->tags);
}

static void compare_one(struct model *model, struct who who)
{
    struct fixture *fixture = model->fixture;
    const struct note *note = &model->notes.items[pick(model, (int)model->notes.count)];
    belfry_status status = belfry_read_item(fixture->reader, user_of(who), note->id,
                                            fixture_fresh(fixture), &fixture->error);
    if (model_sees(model, note, who)) {
        compare_item(fixture_expect(fixture, status), note, who);
    } else {
        assert_int_equal(status, BELFRY_NOT_FOUND);
    }
}

static bool passes(const belfry_page_query *query, unsigned tags, const struct note *note,
                   unsigned flags)
{
    const bool statuses[] = {true, (flags & READ) == 0, (flags & READ) != 0, (flags & SEEN) == 0};
    const bool archived[] = {(flags & ARCHIVED) == 0, (flags & ARCHIVED) != 0, true};
    return statuses[query->status] && archived[query->archived] &&
           (tags == 0 || (tags & note->tags) != 0) &&
           (query->from_ms == NULL || note->time_ms >= *query->from_ms) &&
           (query->until_ms == NULL || note->time_ms < *query->until_ms);
}

static int compare_notes(const void *left, const void *right)
{
    const struct note *a = *(const struct note *const *)left;
    const struct note *b = *(const struct note *const *)right;
    return a->time_ms != b->time_ms ? (a->time_ms > b->time_ms) * 2 - 1 : (a->id > b->id) * 2 - 1;
}

/* Checks the page that begins at `first`, and returns its `next`, which the caller frees. */
static char *compare_page(struct model *model, struct who who, const belfry_page_query *query,
                          const note_list *list, uint64_t first)
{
    struct fixture *fixture = model->fixture;
    const struct json *page =
        fixture_expect(fixture, belfry_read_page(fixture->reader, user_of(who), query,
                                                 fixture_fresh(fixture), &fixture->error));
    const struct json *items = json_member(page, "items");
    const struct json *next = json_member(page, "next");
    assert_int_equal(member_number(page, "total"), list->count);
    assert_int_equal(member_number(page, "pages"), (list->count + query->limit - 1) / query->limit);
    assert_int_equal(member_number(page, "latest"), model->notes.count);
    assert_int_equal(items->size, MIN(query->limit, list->count - MIN(first, list->count)));
    assert_int_equal(next != NULL, first + query->limit < list->count);
    for (const struct json *item = items + 1; item < json_next(items) && first < list->count;
         item = json_next(item), first++) {
        compare_item(item, list->items[query->ascending ? first : list->count - 1 - first], who);
    }
    return next != NULL ? g_strndup(next->text, next->size) : NULL;
}

static void compare_pages(struct model *model, struct who who, belfry_page_query query,
                          const note_list *list)
{
    int pages = (int)(list->count / query.limit) + 2;
    query.page = 1 + (uint64_t)pick(model, one_in(model, 2) ? 2 : pages);
    uint64_t first = (query.page - 1) * query.limit;
    char *next = compare_page(model, who, &query, list, first);
    for (int left = 2; next != NULL && left > 0; left--) {
        char *after = next;
        query.page = 0;
        query.after = after;
        next = compare_page(model, who, &query, list, first += query.limit);
        g_free(after);
    }
    g_free(next);
}

void compare_inbox(struct model *model, struct who who)
{
    const char *names[TAGS];
    const int64_t times_ms[] = {pick_time(model), pick_time(model)};
    bool usual = one_in(model, 2); /* few filters, so that their views last and are kept up */
    unsigned tags = !usual && one_in(model, 2) ? pick_bits(model, TAGS) : 0;
    belfry_page_query query = {.status = (belfry_show)pick(model, usual ? 2 : 4),
                               .archived = (belfry_archived)pick(model, usual ? 1 : 3),
                               .tags = names,
                               .from_ms = one_in(model, 4) ? &times_ms[0] : NULL,
                               .until_ms = one_in(model, 4) ? &times_ms[1] : NULL,
                               .ascending = one_in(model, 2),
                               .limit = 1 + (uint64_t)pick(model, 25)};
    for (int tag = 0; tag < TAGS; tag++) {
        if ((tags >> tag & 1) != 0) {
            names[query.tag_count++] = tag_name(tag);
        }
    }
    note_list list = {0};
    for (uint32_t i = 0; i < model->notes.count; i++) {
        const struct note *note = &model->notes.items[i];
        if (model_sees(model, note, who) && passes(&query, tags, note, note->flags[who.user])) {
            VECTOR_PUSH(&list, note);
        }
    }
    if (list.count > 0) {
        qsort(list.items, list.count, sizeof *list.items, compare_notes);
    }
    compare_pages(model, who, query, &list);
    compare_counts(model, who);
    if (model->notes.count > 0) {
        compare_one(model, who);
    }
    VECTOR_FREE(&list);
}
