#include "http/parse/percent.h"

#include "base/error.h"

belfry_status percent_decode(char *text, const char *field, belfry_error *error)
{
    char *out = text;
    for (const char *in = text; *in != '\0'; in++) {
        if (*in != '%') {
            *out++ = *in;
            continue;
        }
        if (!g_ascii_isxdigit(in[1]) || !g_ascii_isxdigit(in[2])) {
            return FAIL(error, BELFRY_INVALID, "%s has a %% without two hex digits after it",
                        field);
        }
        int byte = g_ascii_xdigit_value(in[1]) * 16 + g_ascii_xdigit_value(in[2]);
        if (byte == 0) {
            return FAIL(error, BELFRY_INVALID, "%s must not hold control characters", field);
        }
        *out++ = (char)byte;
        in += 2;
    }
    *out = '\0';
    if (!g_utf8_validate_len(text, (size_t)(out - text), NULL)) {
        return FAIL(error, BELFRY_INVALID, "%s must be valid UTF-8", field);
    }
    return BELFRY_OK;
}

bool decimal_parse(const char *text, uint64_t *number)
{
    return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, number, NULL);
}
