#include "base/timestamp.h"
#include "support/fixture.h"

static void times_come_back_in_one_form(void **state)
{
    static const char *const cases[][2] = {
        {"2021-06-25T11:01:38.451Z", "2021-06-25T11:01:38.451Z"},
        {"2021-06-25 13:01:38.4519999+02:00", "2021-06-25T11:01:38.451Z"},
        {"2021-06-25t00:00:00.5-09:30", "2021-06-25T09:30:00.500Z"},
        {"1969-12-31T23:59:59.9999z", "1969-12-31T23:59:59.999Z"},
        {"2016-12-31T23:59:60Z", "2017-01-01T00:00:00.000Z"},
        {"2000-02-29T00:00:00Z", "2000-02-29T00:00:00.000Z"},
        {"0000-01-01T00:00:00Z", "0000-01-01T00:00:00.000Z"},
        {"9999-12-31T23:59:59.999Z", "9999-12-31T23:59:59.999Z"},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        belfry_buffer text = {0};
        int64_t time_ms = 0;
        assert_true(timestamp_parse(slice_of(cases[i][0]), &time_ms));
        timestamp_append(&text, time_ms);
        buffer_append_byte(&text, '\0');
        assert_string_equal(text.data, cases[i][1]);
        belfry_buffer_free(&text);
    }
}

static void times_agree_with_glib(void **state)
{
    GRand *random = g_rand_new_with_seed(test_seed(1));
    (void)state;
    for (int i = 0; i < 20000; i++) {
        int64_t seconds = (int64_t)g_rand_double_range(random, -3e10, 25e10);
        GDateTime *time = g_date_time_new_from_unix_utc(seconds);
        char *expected = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S.000Z");
        belfry_buffer text = {0};
        int64_t time_ms = 0;
        timestamp_append(&text, seconds * 1000);
        assert_true(slice_equal(buffer_slice(&text), slice_of(expected)));
        assert_true(timestamp_parse(slice_of(expected), &time_ms));
        assert_int_equal(time_ms, seconds * 1000);
        belfry_buffer_free(&text);
        g_free(expected);
        g_date_time_unref(time);
    }
    g_rand_free(random);
}

static void other_forms_are_refused(void **state)
{
    static const char *const cases[] = {"",
                                        "2021-06-25",
                                        "2021-06-25T11:01:38",
                                        "2021-06-25T11:01Z",
                                        "2021-06-25T11:01:38.Z",
                                        "2021-06-25T11:01:38+0200",
                                        "2021-06-25T24:00:00Z",
                                        "2021-06-25T11:01:38Z ",
                                        "1900-02-29T00:00:00Z",
                                        "2021-00-10T00:00:00Z",
                                        "0000-01-01T00:00:00+00:01",
                                        "9999-12-31T23:59:59-00:01"};
    int64_t time_ms = 0;
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_false(timestamp_parse(slice_of(cases[i]), &time_ms));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_come_back_in_one_form),
        cmocka_unit_test(times_agree_with_glib),
        cmocka_unit_test(other_forms_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
