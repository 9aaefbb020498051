#include "http/connection.h"

#include "http/limits.h"
#include "http/net/linger.h"

/* Deadlines move several times a request and are rarely met, so they are swept, not sorted. */
#define SWEEP_MS 500

static GQueue *queue_of(const struct connection *connection)
{
    struct shard *shard = connection->shard;
    return connection->deadline_ms == NEVER ? &shard->untimed : &shard->timed;
}

static void sweep(struct timer *timer)
{
    struct shard *shard = OWNER_OF(timer, struct shard, sweep);
    for (GList *link = shard->timed.head, *next = NULL; link != NULL; link = next) {
        struct connection *connection = link->data;
        next = link->next;
        if (connection->deadline_ms <= shard->loop.now_ms) {
            shard->timeouts += connection->exchange != NULL;
            connection_cut(connection);
            connection_set_timeout(connection, NEVER);
        }
    }
    if (shard->timed.length > 0) {
        loop_set_timer(&shard->loop, timer, shard->loop.now_ms + SWEEP_MS);
    }
}

struct connection *connection_new(struct lane *lane, struct MHD_Connection *handle)
{
    struct shard *shard = lane->context;
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .handle = handle,
        .lane = lane,
        .shard = shard,
        .socket = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .deadline_ms = NEVER,
        .link.data = connection};
    g_queue_push_tail_link(queue_of(connection), &connection->link);
    lane->connections++;
    shard->load++;
    connection_set_timeout(connection, shard->service->options.request_timeout_ms);
    return connection;
}

void connection_free(struct connection *connection)
{
    struct shard *shard = connection->shard;
    if (connection->linger && !shard->stopping) {
        linger_start(&shard->loop, &shard->lingering, connection->socket);
    }
    pool_invalidate(connection);
    g_queue_unlink(queue_of(connection), &connection->link);
    connection->lane->connections--;
    shard_lighten(shard);
    g_free(connection);
}

void connection_set_timeout(struct connection *connection, int64_t timeout_ms)
{
    struct shard *shard = connection->shard;
    GQueue *before = queue_of(connection);
    connection->deadline_ms = timeout_ms == NEVER ? NEVER : shard->loop.now_ms + timeout_ms;
    if (queue_of(connection) != before) {
        g_queue_unlink(before, &connection->link);
        g_queue_push_tail_link(queue_of(connection), &connection->link);
    }
    if (timeout_ms != NEVER && shard->sweep.place == NULL) {
        shard->sweep.run = sweep;
        loop_set_timer(&shard->loop, &shard->sweep, shard->loop.now_ms + SWEEP_MS);
    }
}

void connection_allow(struct connection *connection, size_t bytes, int64_t most_ms)
{
    if (connection->deadline_ms != NEVER) {
        int64_t left_ms = connection->deadline_ms - connection->shard->loop.now_ms;
        int64_t more_ms = (int64_t)(bytes * SECOND_MS / LEAST_BYTES_PER_SECOND);
        connection_set_timeout(connection, MIN(left_ms + more_ms, most_ms));
    }
}

void connection_cut(struct connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
}

void connections_each(struct shard *shard, void (*visit)(struct connection *connection))
{
    for (GList *link = shard->timed.head; link != NULL; link = link->next) {
        visit(link->data);
    }
    for (GList *link = shard->untimed.head; link != NULL; link = link->next) {
        visit(link->data);
    }
}
