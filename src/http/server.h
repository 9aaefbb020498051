/* The HTTP server: an engine behind every route of the API. net/loop.h explains its threads. */
#ifndef HTTP_SERVER_H
#define HTTP_SERVER_H

#include "belfry.h"
#include "http/credentials.h"

#define SERVER_DEFAULT_LISTEN "127.0.0.1:7474"

/* A fixed answer to GET, for anyone. */
struct server_page {
    const char *path; /* such as "/" or "/demo.js"; any query is passed over */
    const char *content_type;
    const void *data;
    size_t size;
};

/* Start from {0}: a zero selects the default. What it points to must outlive the server. */
struct server_options {
    belfry_options engine;          /* without a `report`, background failures are logged */
    struct credentials credentials; /* a missing key or secret is kept in the engine's folder */
    const char *listen;             /* HOST:PORT or [IPv6]:PORT; port 0 picks a free one */
    const char *base_path;          /* prefix of every route, such as "/belfry"; default none */
    const char *jwt_audience;       /* accepted in a token's `aud`, besides "belfry" */
    const char *tls_cert;           /* path of a PEM chain; with `tls_key`, turns on HTTPS */
    const char *tls_key;            /* path of a PEM key */

    const char *postgres;    /* a URL makes this a node of a cluster, which needs `credentials` */
    uint64_t snapshot_bytes; /* as in cluster_options */

    uint64_t threads;              /* event loops; default one for each core, up to 16 */
    uint64_t max_connections;      /* default 100,000, or what the limit on open files allows */
    uint64_t max_user_streams;     /* streams and held polls of one user's tokens; default 64 */
    uint64_t max_user_requests;    /* their writes and slow reads in flight; default 128 */
    uint64_t request_memory_bytes; /* bodies and answers in flight; default 512 MiB */
    uint64_t header_memory_bytes;  /* each connection's pool for headers; default 40 KiB */
    int64_t request_timeout_ms;    /* for a head to arrive, or a body to stall; default 20 s */
    int64_t idle_timeout_ms;       /* for a connection on which nothing moves; default 75 s */
    int64_t heartbeat_ms;          /* between events of a quiet stream; default and most 24 s */
    bool log_requests;             /* one line for each request */

    const struct server_page *pages; /* served beside the API */
    size_t page_count;
};

struct server;

/*
 * Opens the engine and serves from threads of its own, which inherit the caller's signal mask.
 * For the whole process, it ignores SIGPIPE, raises the limit on open files and disables
 * transparent huge pages.
 */
belfry_status server_start(const struct server_options *options, struct server **server,
                           belfry_error *error);

/* Returns the URL, with the bound port and any base path. It is valid until server_stop. */
const char *server_url(const struct server *server);

/* The ones in use, generated or given. They last until the server stops. */
const struct credentials *server_credentials(const struct server *server);

/* Any thread may use it until the server stops. */
belfry *server_engine(const struct server *server);

/* Ends streams, gives requests in flight a few seconds, closes the engine and frees the server. */
void server_stop(struct server *server);

#endif
