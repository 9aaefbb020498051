#include "client/route.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

GString *route_new(const char *tenant, const char *const *pattern_and_values)
{
    GString *route = g_string_new("");
    const char *pattern = pattern_and_values[0];
    const char *const *values = pattern_and_values + 1;
    for (const char *slot; (slot = strstr(pattern, "{}")) != NULL; pattern = slot + 2) {
        g_string_append_len(route, pattern, slot - pattern);
        g_string_append_uri_escaped(route, *values++, nullptr, FALSE);
    }
    g_string_append(route, pattern);
    route_add(route, "tenant", tenant);
    return route;
}

void route_add(GString *route, const char *name, const char *value)
{
    if (value != NULL) {
        g_string_append_printf(route, "%c%s=", strchr(route->str, '?') != NULL ? '&' : '?', name);
        g_string_append_uri_escaped(route, value, NULL, FALSE);
    }
}

void route_add_number(GString *route, const char *name, uint64_t value)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, value);
    route_add(route, name, value > 0 ? text : NULL);
}

belfry_status route_validate(const GString *route, belfry_error *error)
{
    g_autofree char *path = g_strndup(route->str, strcspn(route->str, "?"));
    g_auto(GStrv) segments = g_strsplit(path, "/", 0);
    for (char **segment = segments; *segment != nullptr; segment++) {
        g_autofree char *name = g_uri_unescape_string(*segment, nullptr);
        g_auto(GStrv) parts = g_strsplit_set(name, "/\\", 0);
        if (g_strv_contains((const char *const *)parts, ".") ||
            g_strv_contains((const char *const *)parts, "..")) {
            return FAIL(error, BELFRY_INVALID,
                        "a name in a URL path must not contain a \".\" or \"..\" segment, which a "
                        "proxy could resolve to another route: \"%s\"",
                        name);
        }
    }
    return BELFRY_OK;
}
