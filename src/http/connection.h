/*
 * A client's connection and its deadline. libmicrohttpd ends connections on which nothing moves,
 * but one byte now and then would satisfy it; a deadline ends those too.
 */
#ifndef HTTP_CONNECTION_H
#define HTTP_CONNECTION_H

#include "http/pool.h"

struct connection {
    struct MHD_Connection *handle;
    struct lane *lane;
    struct shard *shard;
    struct exchange *exchange; /* NULL between requests */
    int socket;
    bool streaming; /* its answer has no length, and is its last */
    bool linger;    /* the peer may still be sending when it closes */
    int64_t deadline_ms;
    struct pool_range pool;
    GList link; /* in one of the shard's two queues */
};

struct connection *connection_new(struct lane *lane, struct MHD_Connection *handle);

/* Call it before the socket is closed. Freeing the last one of a stopping shard ends its loop. */
void connection_free(struct connection *connection);

/* It is cut unless this is called again within about `timeout_ms`, which may be NEVER. */
void connection_set_timeout(struct connection *connection, int64_t timeout_ms);

/* Moves the deadline by the time that so many bytes may take, but not past `most_ms` from now. */
void connection_allow(struct connection *connection, size_t bytes, int64_t most_ms);

/* libmicrohttpd closes it when it next looks, which for a suspended one is after it resumes. */
void connection_cut(struct connection *connection);

/* `visit` must neither free a connection nor change a deadline. */
void connections_each(struct shard *shard, void (*visit)(struct connection *connection));

#endif
