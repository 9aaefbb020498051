/*
 * One request and its answer.
 *
 * An exchange is a chain of steps. Each runs on the loop, inside a libmicrohttpd callback, and
 * ends in one of: a reply, exchange_run, a wait, or calling another step. An exchange that waits
 * is never freed, so another thread may use it until exchange_wake.
 */
#ifndef HTTP_EXCHANGE_H
#define HTTP_EXCHANGE_H

#include "base/error.h"
#include "cluster/cluster.h"
#include "http/connection.h"
#include "http/parse/path.h"
#include "http/parse/query.h"

/* More state, for routes that outlast a plain answer. It lives inside its owner. */
struct extension {
    void (*interrupt)(struct extension *extension); /* the server stops: finish soon */
    void (*free)(struct extension *extension);
};

/* Gives the next bytes of a streamed answer, as a reader of libmicrohttpd's does. It may step. */
typedef ssize_t (*exchange_fill)(struct exchange *exchange, char *room, size_t room_size);

struct exchange {
    struct connection *connection;
    struct shard *shard;
    struct service *service;
    int64_t start_us; /* monotonic */

    /* The request. */
    const char *method;
    const struct route *resource;   /* the first route of its path, or NULL */
    const struct route *route;      /* the one with its method, or NULL */
    const struct server_page *page; /* in place of a route */
    struct path path;
    struct query query;
    belfry_user user;         /* whom it is about; `id` may be NULL */
    bool by_admin;            /* it came with the admin key */
    bool by_user;             /* it came with that user's token */
    int64_t token_expires_ms; /* since 1970 */
    char *token_tenant;       /* what `user.tenant` points to if only the token names it */
    size_t body_received;
    bool has_pending_trailers; /* the body is chunked, and its trailers are not yet validated */
    belfry_buffer body;

    /* The outcome. */
    belfry_status status; /* of the last work */
    unsigned refusal;     /* an HTTP status, where `error.status` does not imply it */
    belfry_buffer answer;
    belfry_command *command;

    /* The way there. */
    exchange_step next;
    exchange_work work;
    exchange_fill fill;
    struct job job;
    struct task wake;
    struct cluster_waiter waiter;
    struct holding holding;
    struct extension *extension;
    int64_t hover_until_ms;
    bool hovering;
    bool suspended;
    bool waited;     /* on purpose, so its duration says nothing of speed */
    bool must_close; /* the request's framing is unreliable: no keep-alive */
    bool broken;     /* no answer could be made: close the connection */

    belfry_error error; /* from here on, not zeroed */
    char target[];      /* the path and query, which `path` and `query` point into */
};

/* Like FAIL, for a refusal that only HTTP knows. */
#define REFUSE(exchange, http_status, ...)                                                         \
    ((exchange)->refusal = (http_status), FAIL(&(exchange)->error, BELFRY_INVALID, __VA_ARGS__))

struct exchange *exchange_new(struct connection *connection, const char *target);

/* Its connection is done with it. It is freed now or, if it hovers, when it is woken. */
void exchange_end(struct exchange *exchange);

/* Empties `answer` and gives up its memory. */
void exchange_drop_answer(struct exchange *exchange);

/* NULL if it is missing. */
const char *exchange_header(const struct exchange *exchange, const char *name);

/* As quota_hold, but a refusal fills the exchange's error. */
belfry_status exchange_hold(struct exchange *exchange, enum resource resource, uint64_t amount);

/* Holds the memory of an answer until the next call, unless it is small. */
belfry_status exchange_hold_answer(struct exchange *exchange, const belfry_buffer *answer);

/* Does the work here if it is quick and on a worker if not, sets `status`, and goes on to `then`.
 */
void exchange_run(struct exchange *exchange, exchange_work work, exchange_step then);

/* Waits for exchange_wake or exchange_resume, and goes on to `next`. */
void exchange_suspend(struct exchange *exchange, exchange_step next);

/*
 * The same for a wait that is usually short, and that is not in a streamed answer. Suspending costs
 * three system calls, so at first libmicrohttpd is just given no answer, and asks again.
 */
void exchange_hover(struct exchange *exchange, exchange_step next);

/* From any thread, once for each wait. It may come just before the step calls exchange_suspend. */
void exchange_wake(void *exchange);

/* The same from the loop's own thread, outside libmicrohttpd's callbacks. */
void exchange_resume(struct exchange *exchange);

/* Runs the step that is next. For libmicrohttpd's callbacks. */
void exchange_proceed(struct exchange *exchange);

#endif
