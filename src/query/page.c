/* belfry_read_page: from a query to a selection, and from its entries to JSON. */
#include "base/json.h"
#include "base/name.h"
#include "query/answers.h"
#include "query/bookmark.h"
#include "query/select.h"

/* Room for a typical item, reserved so that the answer is not moved as it grows. */
#define ITEM_BYTES 512

struct page {
    const belfry_page_query *query;
    struct selection selection; /* less its windows, which depend on the user */
    struct pair after;
};

static unsigned states_of(const belfry_page_query *query)
{
    unsigned states = 0;
    for (unsigned flags = 0; flags < FLAG_STATES; flags++) {
        const bool shown[] = {[BELFRY_SHOW_ALL] = true,
                              [BELFRY_SHOW_UNREAD] = (flags & FLAG_READ) == 0,
                              [BELFRY_SHOW_READ] = (flags & FLAG_READ) != 0,
                              [BELFRY_SHOW_UNSEEN] = (flags & FLAG_SEEN) == 0};
        bool archived = (flags & FLAG_ARCHIVED) != 0;
        if (shown[query->status] && (query->archived == BELFRY_ARCHIVED_ANY ||
                                     archived == (query->archived == BELFRY_ARCHIVED_TRUE))) {
            states |= 1U << flags;
        }
    }
    return states;
}

static belfry_status check_query(const belfry_page_query *query, belfry_error *error)
{
    if (query->status > BELFRY_SHOW_UNSEEN || query->archived > BELFRY_ARCHIVED_ANY) {
        return FAIL(error, BELFRY_INVALID, "status or archived has an unknown value");
    }
    if (query->page != 0 && query->after != NULL) {
        return FAIL(error, BELFRY_INVALID, "page and after cannot be used together");
    }
    if (query->tag_count > LIMIT_TENANT_TAGS) {
        return FAIL(error, BELFRY_INVALID, "tag may be given at most %d times", LIMIT_TENANT_TAGS);
    }
    for (size_t i = 0; i < query->tag_count; i++) {
        TRY(name_check(slice_of(query->tags[i]), "tag", error));
    }
    return BELFRY_OK;
}

static void set_windows(struct selection *selection, const struct page *page, int64_t since_ms)
{
    const belfry_page_query *query = page->query;
    struct window window = {{query->from_ms != NULL ? MAX(*query->from_ms, since_ms) : since_ms, 0},
                            {query->until_ms != NULL ? *query->until_ms : INT64_MAX, 0}};
    struct pair next = {page->after.value, page->after.id + 1};
    selection->dates = selection->rest = window;
    if (query->after != NULL && query->ascending && pair_before(BY_VALUE, window.low, next)) {
        selection->rest.low = next;
    }
    if (query->after != NULL && !query->ascending &&
        pair_before(BY_VALUE, page->after, window.high)) {
        selection->rest.high = page->after;
    }
}

static belfry_status append_items(const struct visit *visit, const pair_vector *entries)
{
    size_t start = visit->answer->size;
    buffer_reserve(visit->answer, ((size_t)entries->count + 1) * ITEM_BYTES);
    buffer_append_text(visit->answer, "{\"items\":[");
    for (uint32_t i = 0; i < entries->count; i++) {
        if (i % PREFETCH_RECORDS == 0) {
            TRY(reader_expect_payloads(visit->reader, entries->items + i,
                                       MIN(entries->count - i, PREFETCH_RECORDS)));
        }
        json_separate(visit->answer);
        TRY(visit_append_item(visit, entries->items[i].id));
        if (visit->answer->size - start > LIMIT_PAGE_BYTES) {
            return FAIL(visit->reader->error, BELFRY_INVALID,
                        "this page is larger than the limit of %zu MiB: lower limit",
                        LIMIT_PAGE_BYTES / MIB);
        }
    }
    return BELFRY_OK;
}

static belfry_status answer_page(const struct visit *visit, void *context)
{
    const struct page *page = context;
    const pair_vector *entries = &visit->reader->pairs;
    belfry_buffer *answer = visit->answer;
    struct selection selection = page->selection;
    char bookmark[BELFRY_CURSOR_SIZE];
    set_windows(&selection, page, visit->inbox->scope.viewer.profile.since_ms);
    TRY(select_entries(visit, &selection));
    TRY(append_items(visit, entries));
    buffer_append_text(answer, "],\"total\":");
    buffer_append_number(answer, selection.total);
    buffer_append_text(answer, ",\"pages\":");
    buffer_append_number(answer, (selection.total + selection.limit - 1) / selection.limit);
    buffer_append_text(answer, ",\"next\":");
    if (selection.more) {
        bookmark_format(BOOKMARK_PAGE, entries->items[entries->count - 1], bookmark);
        json_append_string(answer, slice_of(bookmark));
    } else {
        buffer_append_text(answer, "null");
    }
    buffer_append_text(answer, ",\"latest\":");
    buffer_append_number(answer, visit->inbox->position.latest);
    buffer_append_text(answer, ",\"cursor\":");
    visit_cursor(visit, visit->inbox->position.change, bookmark);
    json_append_string(answer, slice_of(bookmark));
    buffer_append_byte(answer, '}');
    return BELFRY_OK;
}

belfry_status belfry_read_page(belfry_reader *reader, belfry_user user,
                               const belfry_page_query *query, belfry_buffer *answer,
                               belfry_error *error)
{
    TRY(check_query(query, error));
    uint64_t limit = query->limit;
    TRY(limit_choose(&limit, DEFAULT_PAGE_ITEMS, LIMIT_PAGE_ITEMS, error));
    uint64_t pages_before = query->page != 0 ? MIN(query->page - 1, UINT32_MAX) : 0;
    struct page page = {query,
                        {.filter = {states_of(query)},
                         .ascending = query->ascending,
                         .skip = pages_before * limit,
                         .limit = limit}};
    if (query->after != NULL && !bookmark_parse(BOOKMARK_PAGE, query->after, &page.after)) {
        return FAIL(error, BELFRY_INVALID, "after must be the next of an earlier page");
    }
    name_vector *tags = &page.selection.filter.tags;
    for (size_t i = 0; i < query->tag_count; i++) {
        VECTOR_PUSH(tags, slice_of(query->tags[i]));
    }
    names_make_set(tags);
    belfry_status status = reader_visit_user(reader, user, answer_page, &page, answer, error);
    VECTOR_FREE(tags);
    return status;
}
