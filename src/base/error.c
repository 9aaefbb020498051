#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

const char *belfry_status_code(belfry_status status)
{
#define STATUS_CODE(name, code) code,
    static const char *const codes[] = {BELFRY_STATUSES(STATUS_CODE)};
    return (size_t)status < G_N_ELEMENTS(codes) ? codes[status] : "unknown";
}

static void make_printable(char *message)
{
    const char *broken = NULL;
    while (!g_utf8_validate(message, -1, &broken)) {
        message[broken - message] = '?';
    }
    for (char *at = message; *at != '\0'; at = g_utf8_next_char(at)) {
        if (g_unichar_iscntrl(g_utf8_get_char(at))) {
            memset(at, '?', (size_t)(g_utf8_next_char(at) - at));
        }
    }
}

void error_set(belfry_error *error, belfry_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    make_printable(error->message);
    error->status = status;
}

belfry_status error_prefix(belfry_error *error, const char *format, ...)
{
    belfry_error inner = *error;
    char prefix[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    return FAIL(error, inner.status, "%s%s", prefix, inner.message);
}

void assert_failed(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "belfry: %s:%d: assertion failed: %s\n", file, line, condition);
    abort();
}
