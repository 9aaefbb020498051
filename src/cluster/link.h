/* One connection to PostgreSQL, for one thread at a time. No call waits without a limit. */
#ifndef CLUSTER_LINK_H
#define CLUSTER_LINK_H

#include "base/codec.h"
#include "base/error.h"

#include <endian.h>
#include <libpq-fe.h>

/* Start from {url, timeout_ms, interrupt}. Any failure closes it, and it may be opened again. */
struct link {
    const char *url;
    int timeout_ms; /* for PostgreSQL to stay silent */
    int interrupt;  /* a descriptor that ends every wait once it is readable, or -1 */

    PGconn *connection;
    GHashTable *prepared;
    PGresult *result;          /* of the last statement */
    bool epoch_begun;          /* by an append on this connection */
    bool replication_canceled; /* a commit's wait for a synchronous standby was canceled */
};

/*
 * Connects to whichever of the URL's hosts is the primary, and sets the session parameters that
 * durability and correctness depend on. search_path has only pg_catalog, so SQL must qualify other
 * names. Returns BELFRY_INVALID for a pooler in transaction or statement mode, before it sets
 * anything. An open link must not be moved in memory.
 */
belfry_status link_open(struct link *link, belfry_error *error);
void link_close(struct link *link);

static inline bool link_is_open(const struct link *link)
{
    return link->connection != NULL;
}

/* Runs statements that have no parameters, and whose results do not matter. */
belfry_status link_script(struct link *link, const char *sql, belfry_error *error);

/*
 * Runs one statement, prepared at its first use, so `sql` must be static. Each argument is a slice
 * for a text or a bytea, or a BIGINT. BELFRY_UNAVAILABLE leaves open whether it was committed.
 */
#define LINK_RUN(link, error, sql, ...)                                                            \
    link_run(link, sql, (const struct slice[]){__VA_ARGS__},                                       \
             sizeof(const struct slice[]){__VA_ARGS__} / sizeof(struct slice), error)

#define BIGINT(number) ((struct slice){(const char *)&(uint64_t){htobe64((uint64_t)(number))}, 8})

belfry_status link_run(struct link *link, const char *sql, const struct slice *arguments,
                       size_t count, belfry_error *error);

/* A value of a text or a bytea, which is followed by a NUL. NULL reads as empty. */
struct slice result_bytes(const PGresult *result, int row, int column);

/* A value of a bigint. NULL reads as 0. */
uint64_t result_number(const PGresult *result, int row, int column);

/*
 * Takes what has arrived unasked, from the socket too if it is `readable`. True for a hang-up, or
 * for a NOTIFY from any backend but `ignored`.
 */
bool link_take_news(struct link *link, bool readable, int ignored);

#endif
