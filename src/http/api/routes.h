/* The API as a table. openapi.json describes the same routes. */
#ifndef HTTP_API_ROUTES_H
#define HTTP_API_ROUTES_H

#include "http/route.h"

/* A path belongs to the first pattern that it matches. The routes of a pattern are adjacent. */
extern const struct route routes[];
extern const size_t route_count;

#endif
