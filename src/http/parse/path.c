#include "http/parse/path.h"

#include "base/error.h"
#include "base/name.h"
#include "http/parse/percent.h"

bool path_matches(const char *pattern, const char *text)
{
    while (*pattern != '\0') {
        if (*pattern == '{') {
            pattern = strchrnul(pattern, '/');
            text = strchrnul(text, '/');
        } else if (*pattern++ != *text++) {
            return false;
        }
    }
    return *text == '\0';
}

static belfry_status take_name(char *segment, const char *field, const char **name,
                               belfry_error *error)
{
    TRY(percent_decode(segment, field, error));
    TRY(name_check(slice_of(segment), field, error));
    *name = segment;
    return BELFRY_OK;
}

static belfry_status take_segment(const char *placeholder, char *segment, struct path *path,
                                  belfry_error *error)
{
    if (g_str_has_prefix(placeholder, "{user}")) {
        return take_name(segment, "user", &path->user, error);
    }
    if (g_str_has_prefix(placeholder, "{tenant}")) {
        return take_name(segment, "tenant", &path->tenant, error);
    }
    if (g_str_has_prefix(placeholder, "{key}")) {
        return take_name(segment, "key", &path->key, error);
    }
    TRY(percent_decode(segment, "id", error));
    if (!decimal_parse(segment, &path->id)) {
        return FAIL(error, BELFRY_INVALID, "id must be a whole number, not \"%.40s\"", segment);
    }
    return BELFRY_OK;
}

belfry_status path_parse(const char *pattern, char *text, struct path *path, belfry_error *error)
{
    *path = (struct path){0};
    for (const char *placeholder; (placeholder = strchr(pattern, '{')) != NULL;) {
        char *segment = text + (placeholder - pattern);
        pattern = strchrnul(placeholder, '/');
        text = strchrnul(segment, '/');
        *text = '\0';
        TRY(take_segment(placeholder, segment, path, error));
    }
    return BELFRY_OK;
}

/* Only RFC 3986's unreserved characters are allowed, so no client or proxy re-encodes the path. */
belfry_status path_parse_base(const char *text, char **base_path, belfry_error *error)
{
    if (!g_regex_match_simple("^(?=/)(/(?!\\.\\.?(/|$))[A-Za-z0-9._~-]+)*/?$", text,
                              G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0)) {
        return FAIL(
            error, BELFRY_INVALID,
            "invalid --base-path \"%.64s\": expected a path such as /belfry, whose segments "
            "contain only letters, digits and -._~ and are not . or ..",
            text);
    }
    *base_path = g_strndup(text, strlen(text) - g_str_has_suffix(text, "/"));
    return BELFRY_OK;
}

char *path_strip_base(const char *base_path, char *text)
{
    size_t length = strlen(base_path);
    bool is_under_base =
        length == 0 || (strncmp(text, base_path, length) == 0 && text[length] == '/');
    return is_under_base ? text + length : nullptr;
}
