/* A request's path and query string decode as GLib decodes them, and nothing is passed over. */
#include "http/parse/query.h"
#include "base/limits.h"
#include "fuzz/fuzz.h"
#include "http/parse/path.h"

#define PATTERN "/v1/users/{user}/inbox/{id}"

static void expect_decoded(const char *encoded, const char *decoded)
{
    g_autofree char *expected = g_uri_unescape_string(encoded, NULL);
    ASSERT(decoded != NULL && g_strcmp0(expected, decoded) == 0);
    ASSERT(g_utf8_validate(decoded, -1, NULL));
}

static void try_path(struct slice input)
{
    g_autofree char *text = input_string(input);
    g_auto(GStrv) segments = g_strsplit(text, "/", -1);
    struct path path;
    belfry_error error;
    if (!path_matches(PATTERN, text)) {
        return;
    }
    ASSERT(g_strv_length(segments) == 6);
    if (path_parse(PATTERN, text, &path, &error) != BELFRY_OK) {
        expect_refusal(&error);
        return;
    }
    g_autofree char *id = g_uri_unescape_string(segments[5], NULL);
    expect_decoded(segments[3], path.user);
    ASSERT(path.id == g_ascii_strtoull(id, NULL, 10));
}

static enum parameter parameter_named(const char *encoded)
{
#define PARAMETER_NAME(name, text) text,
    static const char *const names[] = {QUERY_PARAMETERS(PARAMETER_NAME)};
    g_autofree char *name = g_uri_unescape_string(encoded, NULL);
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        if (g_strcmp0(names[parameter], name) == 0) {
            return parameter;
        }
    }
    g_error("the unknown parameter %s was accepted", encoded);
}

static void expect_every_parameter(struct slice input, const struct query *query)
{
    g_autofree char *text = g_strdelimit(input_string(input), "+", ' ');
    uint32_t tags = 0;
    for (char *rest = text, *value; (value = strsep(&rest, "&")) != NULL;) {
        if (*value != '\0') {
            enum parameter parameter = parameter_named(strsep(&value, "="));
            expect_decoded(value != NULL ? value : "", parameter == PARAMETER_TAG
                                                           ? query->tags.items[tags++]
                                                           : query->values[parameter]);
        }
    }
    ASSERT(tags == query->tags.count);
}

static void try_query(struct slice input)
{
    g_autofree char *text = input_string(input);
    struct query query = {0};
    struct page_request page;
    belfry_error error;
    belfry_status status = query_parse(text, ~0U, &query, &error);
    if (status == BELFRY_OK) {
        expect_every_parameter(input, &query);
        status = query_page(&query, &page, &error);
    }
    if (status == BELFRY_OK) {
        ASSERT(page.query.limit <= LIMIT_PAGE_ITEMS && page.query.tag_count == query.tags.count);
    } else {
        expect_refusal(&error);
    }
    query_free(&query);
}

static void run(struct slice input)
{
    try_path(input_take(&input, '?'));
    try_query(input);
}

static const char *const seeds[] = {
    "/v1/users/a%2Fb+%C3%A9/inbox/18446744073709551615?status=unread&archived=any&order=asc",
    "/v1/users/ann/inbox/7?tag=a+b&t%61g=c%26d&&limit=1000&page=3&tenant=acme",
    "?from=1970-01-01T01:00:00%2B01:00&until=1970-01-01+00:00:01Z&after=x&cursor=y&wait=5&token=z",
    NULL};

const struct target query_target = {"query", run, seeds, 10000};
