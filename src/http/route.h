/* One method on one path of the API. api/routes.c lists them all. */
#ifndef HTTP_ROUTE_H
#define HTTP_ROUTE_H

#include "belfry.h"

struct exchange;

/* A part of answering a request. exchange.h says what it must end in. */
typedef void (*exchange_step)(struct exchange *exchange);

/* Fills the exchange's `answer` or `error`, on its loop or on a worker. May run twice. */
typedef belfry_status (*exchange_work)(struct exchange *exchange, belfry_reader *reader);

enum access { ACCESS_ADMIN, ACCESS_USER, ACCESS_ANYONE };

struct route {
    const char *method;
    const char *pattern; /* as parse/path.h takes it */
    enum access access;
    unsigned parameters;  /* as parse/query.h takes them */
    exchange_step answer; /* runs once the whole request has arrived and been admitted */
    exchange_work read;   /* what answer_read runs */
    belfry_action action; /* what answer_write submits */
    bool skips_catch_up;  /* in a cluster: it reads nothing, or only after a write of its own */
    bool ignores_query;   /* a static file, whose query string is only a cache key, as in ?ver=6 */
};

#endif
