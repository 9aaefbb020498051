#include "http/parse/query.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/name.h"
#include "base/timestamp.h"
#include "http/parse/percent.h"

#include <inttypes.h>

#define PARAMETER_NAME(name, text) text,
static const char *const names[] = {QUERY_PARAMETERS(PARAMETER_NAME)};

static belfry_status find_parameter(char *name, unsigned allowed, enum parameter *found,
                                    belfry_error *error)
{
    TRY(percent_decode(name, "the name of a query parameter", error));
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        if ((allowed >> parameter & 1) != 0 && strcmp(name, names[parameter]) == 0) {
            *found = parameter;
            return BELFRY_OK;
        }
    }
    return FAIL(error, BELFRY_INVALID, "unknown query parameter \"%.64s\"", name);
}

static belfry_status take_pair(char *pair, unsigned allowed, struct query *query,
                               belfry_error *error)
{
    char *value = strchrnul(pair, '=');
    if (*value == '=') {
        *value++ = '\0';
    }
    enum parameter parameter = 0;
    TRY(find_parameter(pair, allowed, &parameter, error));
    TRY(percent_decode(value, names[parameter], error));
    if (parameter == PARAMETER_TAG || parameter == PARAMETER_TENANT) {
        TRY(name_check(slice_of(value), names[parameter], error));
    }
    if (parameter == PARAMETER_TAG) {
        VECTOR_PUSH(&query->tags, value);
    } else if (query->values[parameter] != NULL) {
        return FAIL(error, BELFRY_INVALID, "%s must not be repeated", names[parameter]);
    }
    query->values[parameter] = value;
    return BELFRY_OK;
}

belfry_status query_parse(char *text, unsigned allowed, struct query *query, belfry_error *error)
{
    for (char *plus = text; (plus = strchr(plus, '+')) != NULL;) {
        *plus = ' ';
    }
    belfry_status status = BELFRY_OK;
    belfry_error later;
    for (char *pair; (pair = strsep(&text, "&")) != NULL;) {
        if (*pair != '\0' &&
            take_pair(pair, allowed, query, status == BELFRY_OK ? error : &later) != BELFRY_OK) {
            status = BELFRY_INVALID;
        }
    }
    return status;
}

void query_free(struct query *query)
{
    VECTOR_FREE(&query->tags);
}

belfry_status query_number(const struct query *query, enum parameter parameter, uint64_t least,
                           uint64_t most, uint64_t *number, belfry_error *error)
{
    const char *text = query->values[parameter];
    if (text == NULL || (decimal_parse(text, number) && *number >= least && *number <= most)) {
        return BELFRY_OK;
    }
    if (most == UINT64_MAX) {
        return FAIL(error, BELFRY_INVALID, "%s must be a whole number from %" PRIu64,
                    names[parameter], least);
    }
    return FAIL(error, BELFRY_INVALID, "%s must be a whole number from %" PRIu64 " to %" PRIu64,
                names[parameter], least, most);
}

/* `words` ends in NULL, and its first is the default. */
static belfry_status query_choice(const struct query *query, enum parameter parameter,
                                  const char *const *words, unsigned *choice, belfry_error *error)
{
    const char *text = query->values[parameter];
    for (*choice = 0; words[*choice] != NULL; ++*choice) {
        if (text == NULL || strcmp(text, words[*choice]) == 0) {
            return BELFRY_OK;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)words);
    return FAIL(error, BELFRY_INVALID, "%s must be one of %s", names[parameter], list);
}

static belfry_status query_time(const struct query *query, enum parameter parameter,
                                int64_t *time_ms, const int64_t **bound, belfry_error *error)
{
    const char *text = query->values[parameter];
    if (text == NULL) {
        return BELFRY_OK;
    }
    if (!timestamp_parse(slice_of(text), time_ms)) {
        return FAIL(error, BELFRY_INVALID, "%s must be " TIMESTAMP_EXPECTED "%s", names[parameter],
                    strchr(text, ' ') != NULL ? " (in a query, write + as %2B)" : "");
    }
    *bound = time_ms;
    return BELFRY_OK;
}

static belfry_status take_choices(const struct query *query, belfry_page_query *page,
                                  belfry_error *error)
{
    static const char *const statuses[] = {[BELFRY_SHOW_ALL] = "all",
                                           [BELFRY_SHOW_UNREAD] = "unread",
                                           [BELFRY_SHOW_READ] = "read",
                                           [BELFRY_SHOW_UNSEEN] = "unseen",
                                           NULL};
    static const char *const archives[] = {[BELFRY_ARCHIVED_FALSE] = "false",
                                           [BELFRY_ARCHIVED_TRUE] = "true",
                                           [BELFRY_ARCHIVED_ANY] = "any",
                                           NULL};
    static const char *const orders[] = {"desc", "asc", NULL};
    unsigned choice = 0;
    TRY(query_choice(query, PARAMETER_STATUS, statuses, &choice, error));
    page->status = choice;
    TRY(query_choice(query, PARAMETER_ARCHIVED, archives, &choice, error));
    page->archived = choice;
    TRY(query_choice(query, PARAMETER_ORDER, orders, &choice, error));
    page->ascending = choice == 1;
    return BELFRY_OK;
}

belfry_status query_page(const struct query *query, struct page_request *page, belfry_error *error)
{
    page->query = (belfry_page_query){.tags = query->tags.items,
                                      .tag_count = query->tags.count,
                                      .after = query->values[PARAMETER_AFTER]};
    if (page->query.after != NULL && query->values[PARAMETER_PAGE] != NULL) {
        return FAIL(error, BELFRY_INVALID, "page and after must not be given together");
    }
    TRY(take_choices(query, &page->query, error));
    TRY(query_time(query, PARAMETER_FROM, &page->from_ms, &page->query.from_ms, error));
    TRY(query_time(query, PARAMETER_UNTIL, &page->until_ms, &page->query.until_ms, error));
    TRY(query_number(query, PARAMETER_LIMIT, 1, LIMIT_PAGE_ITEMS, &page->query.limit, error));
    return query_number(query, PARAMETER_PAGE, 1, UINT64_MAX, &page->query.page, error);
}
