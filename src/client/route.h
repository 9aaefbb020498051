/* The path and query of a request, with every value percent-encoded. */
#ifndef CLIENT_ROUTE_H
#define CLIENT_ROUTE_H

#include "belfry.h"

#include <glib.h>
#include <stdint.h>

/* Each {} in the pattern takes one string: ROUTE_NEW(tenant, "/v1/users/{}/inbox", user). */
#define ROUTE_NEW(tenant, ...) route_new((tenant), (const char *const[]){__VA_ARGS__})
GString *route_new(const char *tenant, const char *const *pattern_and_values);

/* Adds a query parameter, unless the value is NULL. */
void route_add(GString *route, const char *name, const char *value);

/* Adds a query parameter, unless the value is 0. */
void route_add_number(GString *route, const char *name, uint64_t value);

/*
 * Returns BELFRY_INVALID if a name in the route's path has a dot segment: "." or "..", alone or
 * delimited by slashes or backslashes. Percent-encoding does not protect such a name, because a
 * proxy may decode the path before it normalizes it. Query parameters are not restricted.
 */
belfry_status route_validate(const GString *route, belfry_error *error);

#endif
