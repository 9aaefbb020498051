#include "support/fixture.h"

static void values_come_back_compact_and_unchanged(void **state)
{
    static const char *const cases[][2] = {
        {" { \"a\" : [ 1 , { } , [ ] ] ,\n\"b\" : null } ", "{\"a\":[1,{},[]],\"b\":null}"},
        {"[19.90,-0,1e400,123456789012345678901234567890]", NULL},
        {"{\"\\u0000\":\"\\\"\\\\\\n\\u001f\",\"\":\"\"}", NULL},
        {"\"\\u00e9\\ud83d\\ude00\\/\"", "\"\xc3\xa9\xf0\x9f\x98\x80/\""},
        {"\"\\\\ud800\"", NULL},
        {"7", NULL},
        {"7 \r\n", "7"},
        {"true", NULL},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct json_document document = {0};
        belfry_buffer text = {0};
        belfry_error error;
        const struct json *root = json_parse(&document, slice_of(cases[i][0]), &error);
        assert_non_null(root);
        json_append(&text, root);
        buffer_append_byte(&text, '\0');
        assert_string_equal(text.data, cases[i][cases[i][1] != NULL]);
        belfry_buffer_free(&text);
        json_document_free(&document);
    }
}

static void what_is_not_strict_json_is_refused(void **state)
{
    static const char *const cases[] = {"",
                                        "{",
                                        "{} {}",
                                        "{} \"x",
                                        "{}\"}",
                                        "7\"",
                                        "7 7",
                                        " ",
                                        "tru",
                                        "\"x",
                                        "[1,]",
                                        "[01]",
                                        "[NaN]",
                                        "{'a':1}",
                                        "[1]//",
                                        "\"\n\"",
                                        "\"\xff\"",
                                        "\"\xed\xa0\x80\"",
                                        "\"\\ud800\"",
                                        "\"\\udc00\"",
                                        "\"\\ud800\\u0041\"",
                                        "\"\\ud800x\\udc00\""};
    struct json_document document = {0};
    belfry_error error;
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_null(json_parse(&document, slice_of(cases[i]), &error));
        assert_int_equal(error.status, BELFRY_INVALID);
    }
    json_document_free(&document);
}

static void broken_text_is_found_wherever_it_lies(void **state)
{
    struct json_document document = {0};
    belfry_error error;
    (void)state;
    for (size_t at = 1; at < 26; at++) {
        char text[] = "\"..........................\"";
        char expected[64];
        text[at] = '\xc3';
        text[at + 1] = '\xa9';
        assert_non_null(json_parse(&document, slice_of(text), &error));
        text[at + 1] = '.';
        assert_null(json_parse(&document, slice_of(text), &error));
        g_snprintf(expected, sizeof expected, "not valid JSON at byte %zu: not UTF-8 text", at);
        assert_string_equal(error.message, expected);
    }
    json_document_free(&document);
}

static void whole_numbers_do_not_wrap(void **state)
{
    struct json_document document = {0};
    belfry_error error;
    uint64_t number = 0;
    const struct json *array =
        json_parse(&document, SLICE("[18446744073709551615,18446744073709551616,-1,1.5]"), &error);
    (void)state;
    assert_true(json_unsigned(array + 1, &number));
    assert_true(number == UINT64_MAX);
    for (int i = 2; i <= 4; i++) {
        assert_false(json_unsigned(array + i, &number));
    }
    json_document_free(&document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_come_back_compact_and_unchanged),
        cmocka_unit_test(what_is_not_strict_json_is_refused),
        cmocka_unit_test(broken_text_is_found_wherever_it_lies),
        cmocka_unit_test(whole_numbers_do_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
