#include "import/dates.h"

#include "base/error.h"
#include "base/timestamp.h"
#include "import/value.h"

#include <time.h>

#define SPELLING_BYTES_MAX 100

/* A date of three parts in any order, then perhaps a clock, then perhaps a zone. */
static const char pattern[] =
    "^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\\s+)?"
    "(\\d{1,4}|[a-z]{3,9})([-/. ])\\s*(\\d{1,2}|[a-z]{3,9})[-/., ]\\s*(\\d{1,4})"
    "(?:(?:t|,?\\s+)(\\d{1,2}):(\\d\\d)(?::(\\d\\d)(?:[.,](\\d+))?)?\\s*([ap]m)?)?"
    "\\s*(z|utc|gmt)?(?:([-+])(\\d\\d)(?::?(\\d\\d)(?::(\\d\\d))?)?)?(?: utc)?$";

enum group {
    FIRST = 1,
    SEPARATOR,
    SECOND,
    THIRD,
    HOUR,
    MINUTE,
    SECONDS,
    FRACTION,
    HALF_DAY,
    UNIVERSAL,
    SIGN,
    ZONE_HOURS,
    ZONE_MINUTES,
    ZONE_SECONDS,
    GROUP_COUNT
};

belfry_status dates_init(struct dates *dates, const char *zone, const char *order,
                         belfry_error *error)
{
    dates->order = order;
    dates->pattern =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_OPTIMIZE | G_REGEX_RAW, 0, NULL);
    if (zone == NULL) {
        return BELFRY_OK;
    }
    /* GLib would read UTC+2 as POSIX does, which is two hours behind. */
    bool posix = g_regex_match_simple("^[A-Z]+[-+]\\d", zone, G_REGEX_CASELESS, 0);
    dates->zone = posix ? NULL : g_time_zone_new_identifier(zone);
    return dates->zone != NULL
               ? BELFRY_OK
               : FAIL(error, BELFRY_INVALID,
                      "--timezone %s is unknown: give UTC, a name such as Europe/Paris, or +02:00",
                      zone);
}

void dates_clear(struct dates *dates)
{
    g_clear_pointer(&dates->zone, g_time_zone_unref);
    g_clear_pointer(&dates->pattern, g_regex_unref);
}

static int number_of(struct slice digits)
{
    int number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        number = g_ascii_isdigit(digits.data[i]) ? number * 10 + digits.data[i] - '0' : 0;
    }
    return number;
}

static int milliseconds_of(struct slice fraction)
{
    char digits[] = "000";
    memcpy(digits, fraction.data, MIN(fraction.size, 3));
    return number_of(slice_of(digits));
}

static int month_of(struct slice text)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (int month = 0; month < 12 && text.size >= 3; month++) {
        if (g_ascii_strncasecmp(names[month], text.data, text.size) == 0) {
            return month + 1;
        }
    }
    return number_of(text);
}

/* The functions below return NULL, or what is wrong. */

/* For a date that begins with two numbers. With dots, the day usually comes first. */
static const char *choose_order(struct dates *dates, const struct slice *parts, bool *month_first)
{
    int first = number_of(parts[FIRST]);
    int second = number_of(parts[SECOND]);
    if (dates->order != NULL || parts[SEPARATOR].data[0] == '.') {
        *month_first = dates->order != NULL && dates->order[0] == 'm';
        bool fits_other_way = MIN(first, second) <= 12 && (*month_first ? first : second) > 12;
        return fits_other_way ? "whose day and month may be the other way round: see --date-order"
                              : NULL;
    }
    *month_first = second > 12;
    if (first == second) {
        return NULL;
    }
    if (MAX(first, second) <= 12) {
        return "which could be day or month first: pass --date-order dmy or mdy";
    }
    char order = *month_first ? 'm' : 'd';
    if (dates->seen_first == '\0') {
        dates->seen_first = order;
    }
    return dates->seen_first == order
               ? NULL
               : "whose day and month are the other way round than in an earlier date";
}

static const char *read_date(struct dates *dates, const struct slice *parts, struct tm *time)
{
    bool year_first = parts[FIRST].size == 4 && g_ascii_isdigit(parts[FIRST].data[0]);
    if (!year_first && parts[THIRD].size != 4) {
        return "which needs a year of four digits";
    }
    struct slice day = parts[year_first ? THIRD : FIRST];
    struct slice month = parts[SECOND];
    bool swap = g_ascii_isalpha(day.data[0]);
    const char *problem = !year_first && !swap && g_ascii_isdigit(month.data[0])
                              ? choose_order(dates, parts, &swap)
                              : NULL;
    int year = number_of(parts[year_first ? FIRST : THIRD]);
    time->tm_year = year - 1900;
    time->tm_mon = month_of(swap ? day : month) - 1;
    time->tm_mday = number_of(swap ? month : day);
    bool valid = time->tm_mday <= 31 &&
                 g_date_valid_dmy((GDateDay)time->tm_mday, time->tm_mon + 1, (GDateYear)year);
    return problem != NULL || valid ? problem : "which is no day of the calendar";
}

static const char *read_clock(const struct slice *parts, struct tm *time)
{
    time->tm_hour = number_of(parts[HOUR]);
    time->tm_min = number_of(parts[MINUTE]);
    time->tm_sec = number_of(parts[SECONDS]);
    bool halves = parts[HALF_DAY].size > 0;
    if (time->tm_hour > (halves ? 12 : 23) || time->tm_min > 59 || time->tm_sec > 60) {
        return "which is no time of day";
    }
    if (halves) {
        time->tm_hour = time->tm_hour % 12 + (TEXT_IS(parts[HALF_DAY], "pm") ? 12 : 0);
    }
    return NULL;
}

static const char *apply_zone(struct dates *dates, const struct slice *parts, gint64 *seconds)
{
    if (parts[SIGN].size > 0 || parts[UNIVERSAL].size > 0) {
        int hours = number_of(parts[ZONE_HOURS]);
        int minutes = number_of(parts[ZONE_MINUTES]);
        int offset = hours * 3600 + minutes * 60 + number_of(parts[ZONE_SECONDS]);
        *seconds += TEXT_IS(parts[SIGN], "-") ? offset : -offset;
        return hours <= 23 && minutes <= 59 ? NULL : "whose zone does not exist";
    }
    if (dates->zone == NULL) {
        return "which has no zone: say where it was written, such as --timezone UTC";
    }
    int summer = g_time_zone_find_interval(dates->zone, G_TIME_TYPE_DAYLIGHT, *seconds);
    int winter = g_time_zone_find_interval(dates->zone, G_TIME_TYPE_STANDARD, *seconds);
    if (summer < 0 || winter < 0) {
        return "which the clocks skipped in that --timezone: is it the right one?";
    }
    dates->ambiguous += summer != winter;
    *seconds -= g_time_zone_get_offset(dates->zone, MIN(summer, winter));
    return NULL;
}

static const char *read_spelling(struct dates *dates, struct slice text, int64_t *time_ms)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (text.size > SPELLING_BYTES_MAX ||
        !g_regex_match_full(dates->pattern, text.data, (gssize)text.size, 0, 0, &match, NULL)) {
        return "which is no time: write it like 2021-06-25 11:01:38+02:00";
    }
    struct slice parts[GROUP_COUNT];
    for (int group = 0; group < GROUP_COUNT; group++) {
        int start = -1;
        int end = -1;
        bool found = g_match_info_fetch_pos(match, group, &start, &end) && start >= 0;
        parts[group] = found ? (struct slice){text.data + start, (size_t)(end - start)} : SLICE("");
    }
    struct tm time = {0};
    const char *problem = read_date(dates, parts, &time);
    problem = problem != NULL ? problem : read_clock(parts, &time);
    gint64 seconds = timegm(&time);
    problem = problem != NULL ? problem : apply_zone(dates, parts, &seconds);
    *time_ms = seconds * 1000 + milliseconds_of(parts[FRACTION]);
    bool in_range = *time_ms >= TIMESTAMP_EARLIEST_MS && *time_ms <= TIMESTAMP_LATEST_MS;
    return problem != NULL || in_range ? problem : "which is past the year 9999";
}

/* Seconds of 1973 to 2286 have 9 or 10 digits, and milliseconds 12 or 13. */
static const char *read_epoch(const char *number, int64_t *time_ms)
{
    char *rest = NULL;
    *time_ms = g_ascii_strtoll(number, &rest, 10);
    size_t digits = (size_t)(rest - number);
    if (digits == 9 || digits == 10) {
        *time_ms = *time_ms * 1000 + milliseconds_of(slice_of(rest + (*rest == '.')));
        return NULL;
    }
    return (digits == 12 || digits == 13) && *rest == '\0'
               ? NULL
               : "which is no count of seconds or milliseconds since 1970; in a spreadsheet, "
                 "format the column as a date";
}

static const char *read_time(struct dates *dates, struct slice text, int64_t *time_ms)
{
    if (timestamp_parse(text, time_ms)) {
        return NULL;
    }
    char copy[SPELLING_BYTES_MAX] = "";
    memcpy(copy, text.data, MIN(text.size, sizeof copy - 1));
    if (g_str_has_prefix(copy, "0000-00-00") || TEXT_IS(text, "infinity", "-infinity")) {
        *time_ms = TIMESTAMP_NONE;
        return NULL;
    }
    bool number =
        strspn(copy, "0123456789.") == text.size && strchr(copy, '.') == strrchr(copy, '.');
    return number ? read_epoch(copy, time_ms) : read_spelling(dates, text, time_ms);
}

belfry_status dates_read(struct dates *dates, const struct value *value, int64_t *time_ms,
                         belfry_error *error)
{
    struct slice text;
    *time_ms = TIMESTAMP_NONE;
    if (!value_is_given(value) || value_read_epoch(value->json, time_ms)) {
        return BELFRY_OK;
    }
    TRY(value_read_text(value, &text, error));
    const char *problem = read_time(dates, text_trimmed(text), time_ms);
    if (problem != NULL) {
        return FAIL(error, BELFRY_INVALID, "%s is '%.*s', %s", value->field,
                    (int)MIN(text.size, SPELLING_BYTES_MAX), text.data, problem);
    }
    return BELFRY_OK;
}

belfry_status dates_read_flag(const struct dates *dates, const struct value *value, bool *flag,
                              belfry_error *error)
{
    if (value_read_flag(value, flag, error) == BELFRY_OK) {
        return BELFRY_OK;
    }
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    struct dates day_first = {zone, "dmy", .pattern = dates->pattern};
    struct dates month_first = {zone, "mdy", .pattern = dates->pattern};
    int64_t time_ms = 0;
    if (dates_read(&day_first, value, &time_ms, error) != BELFRY_OK &&
        dates_read(&month_first, value, &time_ms, error) != BELFRY_OK) {
        belfry_error cause = *error;
        return FAIL(error, cause.status, "%s; true or false will do too", cause.message);
    }
    *flag = time_ms >= DATES_UNSET_BEFORE_MS;
    return BELFRY_OK;
}
