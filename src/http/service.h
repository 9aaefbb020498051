/* The state of a running server: what all threads share, and what each loop has to itself. */
#ifndef HTTP_SERVICE_H
#define HTTP_SERVICE_H

#include "http/net/loop.h"
#include "http/quota.h"
#include "http/route.h"
#include "http/server.h"
#include "http/tally.h"
#include "http/token_cache.h"
#include "http/workers.h"

/* Fixed once the loops run, but for the atomic fields. */
struct service {
    struct server_options options; /* with defaults and credentials filled in */
    char *base_path;               /* `options.base_path` without a trailing slash, or "" */
    belfry *engine;
    struct token_verifier verifier;
    char *tls_cert; /* PEM text, or NULL */
    char *tls_key;
    const struct route *routes;
    size_t route_count;
    struct quota *quota;
    struct workers *workers;
    struct shard **shards; /* one for each of `options.threads`, then NULL */
    atomic_uint backups;   /* running now */
    _Atomic uint64_t refused_connections;
};

/* One loop and its belongings. Other threads only post to it and read the atomic fields. */
struct shard {
    struct service *service;
    struct loop loop;
    pthread_t thread;
    belfry_reader *reader; /* hasty */
    struct token_cache *tokens;
    belfry_buffer spare;   /* the last answer's memory, for the next */
    struct tally *tallies; /* one for each route, then one for all else */

    GQueue timed;   /* connections with a deadline, from the one that has had one longest */
    GQueue untimed; /* all others */
    GQueue lingering;
    struct timer sweep;
    GQueue trim_queue; /* connections whose pool is to be trimmed, in order of due time */
    struct timer trim_timer;
    int64_t next_header_log_ms; /* rate limit of headers_log_rejection */
    atomic_uint load; /* its connections, with those in its mailbox, and exchanges without one */
    _Atomic uint64_t timeouts;

    struct task stop;
    struct timer stop_deadline;
    bool stopping;
};

/* Takes one off the load. The last of a stopping shard ends its loop. */
static inline void shard_lighten(struct shard *shard)
{
    shard->loop.finished = --shard->load == 0 && shard->stopping;
}

#endif
