#include "import/old_ids.h"

#include "base/error.h"
#include "base/limits.h"

#include <stdlib.h>

struct entry {
    uint64_t old_id;
    uint64_t id;
    uint32_t place;   /* among all the tenant's notifications, by arrival */
    uint32_t run_end; /* the last entry up to which each arrived next to the one before */
};

struct old_ids {
    VECTOR(struct entry) entries; /* by old id */
    uint32_t listed;
};

/* With a leading zero, 007 and 7 would be two keys for one number. */
bool old_id_parse(struct slice key, const char *prefix, uint64_t *number)
{
    size_t skipped = strlen(prefix);
    if (key.size <= skipped || memcmp(key.data, prefix, skipped) != 0) {
        return false;
    }
    struct json digits = {
        .text = key.data + skipped, .size = key.size - skipped, .type = JSON_NUMBER};
    return (digits.text[0] != '0' || digits.size == 1) && json_unsigned(&digits, number) &&
           *number < UINT64_MAX;
}

static void add_page(struct old_ids *old_ids, const struct json *notifications, const char *prefix)
{
    JSON_EACH_ITEM (notification, notifications) {
        struct entry entry = {.id = answer_number(notification, "id"), .place = old_ids->listed++};
        if (old_id_parse(answer_text(notification, "key"), prefix, &entry.old_id)) {
            VECTOR_PUSH(&old_ids->entries, entry);
        }
    }
}

static belfry_status list_all(struct old_ids *old_ids, struct client *client, const char *tenant,
                              const char *prefix, belfry_error *error)
{
    uint64_t limit = LIMIT_PAGE_ITEMS;
    for (uint64_t after = 0;;) {
        const struct json *page = NULL;
        g_autoptr(GString) route = ROUTE_NEW(tenant, "/v1/notifications");
        route_add_number(route, "after", after);
        route_add_number(route, "limit", limit);
        belfry_status status = client_call_patiently(client, "GET", route, SLICE(""), &page, error);
        if (status == BELFRY_TOO_LARGE && limit > 1) {
            limit /= 2;
            continue;
        }
        TRY(status);
        add_page(old_ids, answer_array(page, "notifications"), prefix);
        after = answer_number(page, "next");
        if (after == 0) {
            return BELFRY_OK;
        }
    }
}

static int compare_entries(const void *left, const void *right)
{
    uint64_t a = ((const struct entry *)left)->old_id;
    uint64_t b = ((const struct entry *)right)->old_id;
    return (a > b) - (a < b);
}

static void find_runs(struct entry *entries, uint32_t count)
{
    qsort(entries, count, sizeof *entries, compare_entries);
    entries[count - 1].run_end = count - 1;
    for (uint32_t i = count - 1; i > 0; i--) {
        bool adjacent = llabs((int64_t)entries[i].place - entries[i - 1].place) == 1;
        entries[i - 1].run_end = adjacent ? entries[i].run_end : i - 1;
    }
}

belfry_status old_ids_load(struct client *client, const char *tenant, const char *prefix,
                           struct old_ids **old_ids, belfry_error *error)
{
    struct old_ids *loaded = g_new0(struct old_ids, 1);
    if (list_all(loaded, client, tenant, prefix, error) != BELFRY_OK) {
        old_ids_free(loaded);
        return error->status;
    }
    if (loaded->entries.count > 0) {
        find_runs(loaded->entries.items, loaded->entries.count);
    }
    *old_ids = loaded;
    return BELFRY_OK;
}

void old_ids_free(void *old_ids)
{
    VECTOR_FREE(&((struct old_ids *)old_ids)->entries);
    g_free(old_ids);
}

/* The index of the first entry whose old id is at least `old_id`. */
static uint32_t seek(const struct old_ids *old_ids, uint64_t old_id)
{
    uint32_t low = 0;
    for (uint32_t high = old_ids->entries.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (old_ids->entries.items[middle].old_id < old_id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool old_ids_next_range(const struct old_ids *old_ids, uint64_t *from, uint64_t through,
                        uint64_t range[2])
{
    const struct entry *entries = old_ids->entries.items;
    uint32_t first = seek(old_ids, *from);
    uint32_t end = seek(old_ids, through + 1);
    if (first >= end) {
        return false;
    }
    const struct entry *last = &entries[MIN(entries[first].run_end, end - 1)];
    range[0] = entries[first].id;
    range[1] = last->id;
    *from = last->old_id + 1;
    return true;
}
