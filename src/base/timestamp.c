/*
 * GDateTime is no use here: it takes forms that RFC 3339 forbids, and it allocates. The C library's
 * calendar takes a lock that all threads share.
 */
#include "base/timestamp.h"

#define DAY_MS (24LL * 60 * 60 * 1000)

/* GDate has no year 0, so it is given the same date one 400-year cycle of the calendar later. */
#define CYCLE_YEARS 400
#define EARLIEST_DAY 145732 /* its number for 0000-01-01 */

static bool take_digits(struct slice *text, size_t count, int most, int *value)
{
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        if (i >= text->size || !g_ascii_isdigit(text->data[i])) {
            return false;
        }
        *value = *value * 10 + (text->data[i] - '0');
    }
    *text = (struct slice){text->data + count, text->size - count};
    return *value <= most;
}

static bool take_one_of(struct slice *text, const char *choices)
{
    if (text->size == 0 || text->data[0] == '\0' || strchr(choices, text->data[0]) == NULL) {
        return false;
    }
    *text = (struct slice){text->data + 1, text->size - 1};
    return true;
}

static bool take_date(struct slice *text, int64_t *time_ms)
{
    int year = 0;
    int month = 0;
    int day = 0;
    GDate date = {0};
    if (!take_digits(text, 4, 9999, &year) || !take_one_of(text, "-") ||
        !take_digits(text, 2, 12, &month) || !take_one_of(text, "-") ||
        !take_digits(text, 2, 31, &day) || !g_date_valid_dmy(day, month, year + CYCLE_YEARS)) {
        return false;
    }
    g_date_set_dmy(&date, day, month, year + CYCLE_YEARS);
    *time_ms = TIMESTAMP_EARLIEST_MS + (g_date_get_julian(&date) - EARLIEST_DAY) * DAY_MS;
    return true;
}

static bool take_clock(struct slice *text, int *seconds)
{
    int hours = 0;
    int minutes = 0;
    bool taken = take_digits(text, 2, 23, &hours) && take_one_of(text, ":") &&
                 take_digits(text, 2, 59, &minutes) && take_one_of(text, ":") &&
                 take_digits(text, 2, 60, seconds);
    *seconds += (hours * 60 + minutes) * 60;
    return taken;
}

static bool take_fraction(struct slice *text, int *milliseconds)
{
    if (!take_one_of(text, ".")) {
        return true;
    }
    int weight = 100;
    for (int digit = 0; take_digits(text, 1, 9, &digit); weight /= 10) {
        *milliseconds += digit * weight;
    }
    return weight < 100;
}

static bool take_zone(struct slice *text, int *offset_minutes)
{
    if (take_one_of(text, "Zz")) {
        return true;
    }
    bool behind = take_one_of(text, "-");
    int hours = 0;
    int minutes = 0;
    if (!(behind || take_one_of(text, "+")) || !take_digits(text, 2, 23, &hours) ||
        !take_one_of(text, ":") || !take_digits(text, 2, 59, &minutes)) {
        return false;
    }
    *offset_minutes = (behind ? -1 : 1) * (hours * 60 + minutes);
    return true;
}

bool timestamp_parse(struct slice text, int64_t *time_ms)
{
    int64_t day_ms = 0;
    int seconds = 0;
    int milliseconds = 0;
    int offset_minutes = 0;
    if (!take_date(&text, &day_ms) || !take_one_of(&text, "Tt ") || !take_clock(&text, &seconds) ||
        !take_fraction(&text, &milliseconds) || !take_zone(&text, &offset_minutes) ||
        text.size > 0) {
        return false;
    }
    *time_ms = day_ms + (seconds - offset_minutes * 60LL) * 1000 + milliseconds;
    return *time_ms >= TIMESTAMP_EARLIEST_MS && *time_ms <= TIMESTAMP_LATEST_MS;
}

static void append_digits(belfry_buffer *buffer, int value, size_t count, char then)
{
    char *at = buffer_reserve(buffer, count + 1);
    at[count] = then;
    for (size_t i = count; i > 0; i--, value /= 10) {
        at[i - 1] = (char)('0' + value % 10);
    }
    buffer->size += count + 1;
}

void timestamp_append(belfry_buffer *buffer, int64_t time_ms)
{
    int64_t since_earliest_ms =
        CLAMP(time_ms, TIMESTAMP_EARLIEST_MS, TIMESTAMP_LATEST_MS) - TIMESTAMP_EARLIEST_MS;
    int clock_ms = (int)(since_earliest_ms % DAY_MS);
    GDate date = {0};
    g_date_set_julian(&date, EARLIEST_DAY + (guint32)(since_earliest_ms / DAY_MS));
    append_digits(buffer, g_date_get_year(&date) - CYCLE_YEARS, 4, '-');
    append_digits(buffer, g_date_get_month(&date), 2, '-');
    append_digits(buffer, g_date_get_day(&date), 2, 'T');
    append_digits(buffer, clock_ms / 3600000, 2, ':');
    append_digits(buffer, clock_ms / 60000 % 60, 2, ':');
    append_digits(buffer, clock_ms / 1000 % 60, 2, '.');
    append_digits(buffer, clock_ms % 1000, 3, 'Z');
}
