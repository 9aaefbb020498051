/* Query strings. Nothing is passed over: a misspelt filter must not widen an answer. */
#ifndef HTTP_PARSE_QUERY_H
#define HTTP_PARSE_QUERY_H

#include "base/vector.h"
#include "belfry.h"

#define QUERY_PARAMETERS(X)                                                                        \
    X(TENANT, "tenant")                                                                            \
    X(CURSOR, "cursor")                                                                            \
    X(LIMIT, "limit")                                                                              \
    X(WAIT, "wait")                                                                                \
    X(TOKEN, "token")                                                                              \
    X(PAGE, "page")                                                                                \
    X(AFTER, "after")                                                                              \
    X(STATUS, "status")                                                                            \
    X(ARCHIVED, "archived")                                                                        \
    X(TAG, "tag")                                                                                  \
    X(FROM, "from")                                                                                \
    X(UNTIL, "until")                                                                              \
    X(ORDER, "order")

#define PARAMETER_ENUM(name, text) PARAMETER_##name,
enum parameter { QUERY_PARAMETERS(PARAMETER_ENUM) PARAMETER_COUNT };
#undef PARAMETER_ENUM

/* Sets of parameters are unions of these. */
#define TAKES(name) (1U << PARAMETER_##name)

/* Start from {0}. */
struct query {
    const char *values[PARAMETER_COUNT]; /* NULL where absent */
    VECTOR(const char *) tags;           /* the one parameter that may be repeated */
};

/*
 * Decodes the text after the '?' in place; `query` points into it. On failure `error` tells of the
 * first fault and `query` holds the sound parameters, so that a credential can be judged first.
 */
belfry_status query_parse(char *text, unsigned allowed, struct query *query, belfry_error *error);
void query_free(struct query *query);

/* Leaves `number` alone when the parameter is absent. */
belfry_status query_number(const struct query *query, enum parameter parameter, uint64_t least,
                           uint64_t most, uint64_t *number, belfry_error *error);

/* A page query and the times that it points to. */
struct page_request {
    belfry_page_query query;
    int64_t from_ms;
    int64_t until_ms;
};

/* `page` points into `query` and into itself. */
belfry_status query_page(const struct query *query, struct page_request *page, belfry_error *error);

#endif
