/* Paths and query strings. */
#include "http/parse/path.h"
#include "http/parse/query.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define ANY_PARAMETER (~0U)

static void assert_names(const belfry_error *error, const char *word)
{
    assert_int_equal(error->status, BELFRY_INVALID);
    if (strstr(error->message, word) == NULL) {
        fail_msg("\"%s\" does not name \"%s\"", error->message, word);
    }
}

static void a_placeholder_is_one_segment(void **state)
{
    (void)state;
    const char *pattern = "/v1/users/{user}/inbox/{id}";
    assert_true(path_matches(pattern, "/v1/users/a%2Fb/inbox/7"));
    assert_true(path_matches(pattern, "/v1/users//inbox/"));
    assert_false(path_matches(pattern, "/v1/users/a/b/inbox/7"));
    assert_false(path_matches(pattern, "/v1/users/a/inbox/7/"));
    assert_false(path_matches(pattern, "/v1/users/a/inbox"));
    assert_false(path_matches(pattern, "/v1/users/a"));
    assert_false(path_matches(pattern, ""));
}

static void segments_are_decoded_once(void **state)
{
    (void)state;
    char text[] = "/t/%C3%A9/u/a%2fb+%2541/k/%3F/18446744073709551615";
    struct path path;
    belfry_error error;
    assert_int_equal(path_parse("/t/{tenant}/u/{user}/k/{key}/{id}", text, &path, &error),
                     BELFRY_OK);
    assert_string_equal(path.tenant, "\xC3\xA9");
    assert_string_equal(path.user, "a/b+%41");
    assert_string_equal(path.key, "?");
    assert_true(path.id == UINT64_MAX);
}

static void a_bad_segment_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"//1", "user"},      {"/a%00b/1", "user"},     {"/a%/1", "user"},
        {"/a%4/1", "user"},   {"/%zz/1", "user"},       {"/%FF/1", "user"},
        {"/a%0Ab/1", "user"}, {"/%ED%A0%80/1", "user"}, {"/a/", "id"},
        {"/a/-1", "id"},      {"/a/+1", "id"},          {"/a/%201", "id"},
        {"/a/1.0", "id"},     {"/a/0x1", "id"},         {"/a/18446744073709551616", "id"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup(cases[i][0]);
        struct path path;
        belfry_error error;
        assert_int_equal(path_parse("/{user}/{id}", text, &path, &error), BELFRY_INVALID);
        assert_names(&error, cases[i][1]);
    }
}

static void a_page_query_is_read_whole(void **state)
{
    (void)state;
    char text[] = "status=unread&archived=any&tag=a+b&t%61g=c%26d&&order=asc&limit=1000&page=3&"
                  "from=1970-01-01T01:00:00%2B01:00&until=1970-01-01+00:00:01Z&";
    struct query query = {0};
    struct page_request page;
    belfry_error error;
    assert_int_equal(query_parse(text, ANY_PARAMETER, &query, &error), BELFRY_OK);
    assert_int_equal(query_page(&query, &page, &error), BELFRY_OK);
    assert_int_equal(page.query.status, BELFRY_SHOW_UNREAD);
    assert_int_equal(page.query.archived, BELFRY_ARCHIVED_ANY);
    assert_int_equal(page.query.tag_count, 2);
    assert_string_equal(page.query.tags[0], "a b");
    assert_string_equal(page.query.tags[1], "c&d");
    assert_true(page.query.ascending);
    assert_int_equal(page.query.limit, 1000);
    assert_int_equal(page.query.page, 3);
    assert_int_equal(*page.query.from_ms, 0);
    assert_int_equal(*page.query.until_ms, 1000);
    query_free(&query);
}

static void a_bad_parameter_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"limt=5", "limt"},
                                           {"wait=1", "wait"},
                                           {"=1", "unknown"},
                                           {"limit=1&limit=1", "limit"},
                                           {"limit=0", "limit"},
                                           {"limit=1001", "1000"},
                                           {"limit", "limit"},
                                           {"limit=1e2", "limit"},
                                           {"page=0", "page"},
                                           {"page=1&after=x", "after"},
                                           {"status=", "status"},
                                           {"order=ASC", "order"},
                                           {"archived=1", "archived"},
                                           {"tag=", "tag"},
                                           {"tag=a%00", "tag"},
                                           {"after=%", "after"},
                                           {"after=%C3", "after"},
                                           {"tenant=", "tenant"},
                                           {"until=2020-01-01", "until"},
                                           {"from=2020-01-01T00:00:00+01:00", "%2B"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup(cases[i][0]);
        struct query query = {0};
        struct page_request page;
        belfry_error error;
        assert_false(query_parse(text, ~TAKES(WAIT), &query, &error) == BELFRY_OK &&
                     query_page(&query, &page, &error) == BELFRY_OK);
        assert_names(&error, cases[i][1]);
        query_free(&query);
    }
}

static void the_first_fault_is_told_and_the_rest_is_read(void **state)
{
    (void)state;
    char text[] = "first=1&second=2&token=abc";
    struct query query = {0};
    belfry_error error;
    assert_int_equal(query_parse(text, ANY_PARAMETER, &query, &error), BELFRY_INVALID);
    assert_names(&error, "first");
    assert_string_equal(query.values[PARAMETER_TOKEN], "abc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_placeholder_is_one_segment),
        cmocka_unit_test(segments_are_decoded_once),
        cmocka_unit_test(a_bad_segment_is_named),
        cmocka_unit_test(a_page_query_is_read_whole),
        cmocka_unit_test(a_bad_parameter_is_named),
        cmocka_unit_test(the_first_fault_is_told_and_the_rest_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
