/* A time is the instant that the C library makes of the same fields, and survives writing. */
#include "base/timestamp.h"
#include "fuzz/fuzz.h"

#include <time.h>

static int digits_at(const char *text, size_t count)
{
    int number = 0;
    for (size_t i = 0; i < count; i++) {
        ASSERT(g_ascii_isdigit(text[i]));
        number = 10 * number + g_ascii_digit_value(text[i]);
    }
    return number;
}

static int64_t plain_time_ms(struct slice input)
{
    const char *text = input.data;
    const char *end = text + input.size;
    struct tm fields = {.tm_year = digits_at(text, 4) - 1900,
                        .tm_mon = digits_at(text + 5, 2) - 1,
                        .tm_mday = digits_at(text + 8, 2),
                        .tm_hour = digits_at(text + 11, 2),
                        .tm_min = digits_at(text + 14, 2)};
    struct tm given = fields;
    int64_t time_ms = ((int64_t)timegm(&fields) + digits_at(text + 17, 2)) * 1000;
    ASSERT(fields.tm_mon == given.tm_mon && fields.tm_mday == given.tm_mday &&
           fields.tm_hour == given.tm_hour);
    const char *digit = text + 20;
    for (int64_t worth = 100; text[19] == '.' && g_ascii_isdigit(*digit); worth /= 10) {
        time_ms += worth * g_ascii_digit_value(*digit++);
    }
    if (g_ascii_toupper(end[-1]) == 'Z') {
        return time_ms;
    }
    int64_t zone_ms = (digits_at(end - 5, 2) * 60LL + digits_at(end - 2, 2)) * 60000;
    return end[-6] == '-' ? time_ms + zone_ms : time_ms - zone_ms;
}

static void run(struct slice input)
{
    int64_t time_ms = 0;
    int64_t again_ms = 0;
    if (!timestamp_parse(input, &time_ms)) {
        return;
    }
    ASSERT(time_ms >= TIMESTAMP_EARLIEST_MS && time_ms <= TIMESTAMP_LATEST_MS);
    ASSERT(time_ms == plain_time_ms(input));
    belfry_buffer written = {0};
    timestamp_append(&written, time_ms);
    ASSERT(timestamp_parse(buffer_slice(&written), &again_ms) && again_ms == time_ms);
    belfry_buffer_free(&written);
}

static const char *const seeds[] = {"2021-06-25T11:01:38.451Z",    "0000-01-01 00:00:00-00:01",
                                    "9999-12-31t23:59:59.99999z",  "2000-02-29T00:00:00+23:59",
                                    "1969-12-31T23:59:60.1+01:00", NULL};

const struct target time_target = {"time", run, seeds, 50000};
