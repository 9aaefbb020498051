#include "http/shard.h"

#include "http/dispatch.h"
#include "http/exchange.h"
#include "http/limits.h"
#include "http/net/linger.h"
#include "http/net/thread.h"

#include <unistd.h>

struct arrival {
    struct task task;
    struct shard *shard;
    bool crowded;
    int socket;
    socklen_t peer_size;
    struct sockaddr_storage peer;
};

/* Otherwise anyone could lock everyone out, with connections that never ask for anything. */
static bool evict_idle(struct shard *shard)
{
    for (GList *link = shard->timed.head; link != NULL; link = link->next) {
        struct connection *connection = link->data;
        if (connection->exchange == NULL ||
            !(connection->exchange->by_user || connection->exchange->by_admin)) {
            connection_cut(connection);
            connection_set_timeout(connection, NEVER);
            return true;
        }
    }
    return false;
}

static void on_arrival(struct task *task)
{
    struct arrival *arrival = OWNER_OF(task, struct arrival, task);
    struct shard *shard = arrival->shard;
    if (!arrival->crowded || evict_idle(shard)) {
        lanes_adopt(&shard->loop.lanes, pool_select_size(shard->service, arrival->socket),
                    arrival->socket, (struct sockaddr *)&arrival->peer, arrival->peer_size);
    } else {
        shard->service->refused_connections++;
        close(arrival->socket);
    }
    shard->load--;
    g_free(arrival);
}

void shard_adopt(struct shard *shard, int socket, const struct sockaddr_storage *peer,
                 socklen_t peer_size, bool crowded)
{
    struct arrival *arrival = g_new(struct arrival, 1);
    *arrival = (struct arrival){{on_arrival}, shard, crowded, socket, peer_size, *peer};
    shard->load++;
    loop_post(&shard->loop, &arrival->task);
}

static void ask_to_finish(struct connection *connection)
{
    struct exchange *exchange = connection->exchange;
    if (exchange == NULL) {
        connection_cut(connection);
    } else if (exchange->extension != NULL) {
        exchange->extension->interrupt(exchange->extension);
    }
}

static void on_stop(struct task *task)
{
    struct shard *shard = OWNER_OF(task, struct shard, stop);
    shard->stopping = true;
    shard->loop.finished = shard->load == 0;
    linger_stop_all(&shard->lingering);
    connections_each(shard, ask_to_finish);
    loop_set_timer(&shard->loop, &shard->stop_deadline, shard->loop.now_ms + STOP_GRACE_MS);
}

static void on_stop_deadline(struct timer *timer)
{
    connections_each(OWNER_OF(timer, struct shard, stop_deadline), connection_cut);
}

static belfry_status start_first_lane(struct shard *shard, belfry_error *error)
{
    const struct server_options *options = &shard->service->options;
    if (lanes_vacant(&shard->loop.lanes, options->header_memory_bytes) != NULL) {
        return BELFRY_OK;
    }
    if (options->tls_cert != NULL) {
        return FAIL(error, BELFRY_INVALID,
                    "cannot start TLS: %s must be a PEM certificate chain, and %s its PEM key, "
                    "without a password",
                    options->tls_cert, options->tls_key);
    }
    return FAIL(error, BELFRY_IO, "cannot start libmicrohttpd");
}

belfry_status shard_new(struct service *service, struct shard **shard, belfry_error *error)
{
    struct shard *made = g_new0(struct shard, 1);
    made->service = service;
    made->loop.lanes = (struct lanes){dispatch_start_daemon, made};
    made->tallies = g_new0(struct tally, service->route_count + 1);
    made->stop.run = on_stop;
    made->stop_deadline.run = on_stop_deadline;
    if (loop_init(&made->loop, error) != BELFRY_OK || start_first_lane(made, error) != BELFRY_OK) {
        shard_free(made);
        return error->status;
    }
    *shard = made;
    return BELFRY_OK;
}

static void *run(void *context)
{
    struct shard *shard = context;
    const struct service *service = shard->service;
    shard->reader = belfry_reader_new(service->engine, BELFRY_HASTY);
    shard->tokens = token_cache_new(&service->verifier);
    loop_run(&shard->loop);
    token_cache_free(shard->tokens);
    belfry_reader_free(shard->reader);
    return NULL;
}

void shard_start(struct shard *shard)
{
    shard->thread = thread_start("belfry-loop", run, shard);
}

void shard_stop(struct shard *shard)
{
    loop_post(&shard->loop, &shard->stop);
}

void shard_join(struct shard *shard)
{
    pthread_join(shard->thread, NULL);
}

void shard_free(struct shard *shard)
{
    loop_free(&shard->loop);
    belfry_buffer_free(&shard->spare);
    g_free(shard->tallies);
    g_free(shard);
}
