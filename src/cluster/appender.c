/* The thread that takes this node's writes to the log. Clients are told no details of PostgreSQL.
 */
#include "cluster/node.h"
#include "cluster/schema.h"

#define IDLE_WAIT_MS 60000

#define NOT_WRITTEN "the cluster's log is out of reach, and nothing was written: try again"
#define UNKNOWN                                                                                    \
    "this node lost touch with the cluster's log, so the write may or may not have happened: "     \
    "try again, with the same key if it is a notification"

struct flight *appender_find(struct node *node, uint64_t token)
{
    pthread_mutex_lock(&node->mutex);
    struct flight *flight = g_hash_table_lookup(node->flights, &token);
    pthread_mutex_unlock(&node->mutex);
    return flight;
}

static void fail_all(belfry_command *commands, const belfry_error *failure)
{
    for (belfry_command *command = commands; command != NULL; command = command->next) {
        command->outcome = *failure;
    }
}

/* The stamps differ if the row came in a snapshot, or was applied in a history that was lost. */
static bool has_outcomes(const struct flight *flight)
{
    return flight->applied_stamp != 0 && flight->applied_stamp == flight->receipt.row.stamp;
}

static void on_landed(void *context)
{
    struct flight *flight = context;
    struct node *node = flight->node;
    pthread_mutex_lock(&node->mutex);
    g_hash_table_remove(node->flights, &flight->token);
    pthread_mutex_unlock(&node->mutex);
    if (!flight->waiter.caught_up || !has_outcomes(flight)) {
        fail_all(flight->commands, &flight->failure);
    }
    engine_answer(node->engine, flight->commands);
    belfry_buffer_free(&flight->receipt.bytes);
    g_free(flight);
}

/* A failure to apply is left for the round that then follows to meet and report. */
bool appender_settle(struct node *node, struct cluster_waiter *waiter)
{
    if (waiter->done != on_landed || !node->whole) {
        return false;
    }
    const struct flight *flight = waiter->context;
    belfry_error error;
    return flight->receipt.previous_stamp == node->place.stamp &&
           replay_rows(node, &flight->receipt.row, 1, &error) == BELFRY_OK;
}

static belfry_status send_once(struct helper *helper, const struct batch *batch,
                               struct flight *flight, belfry_error *error)
{
    struct node *node = helper->node;
    TRY(schema_connect(&helper->link, node->cluster_id, error));
    node->appender_backend = PQbackendPID(helper->link.connection);
    error_set(&flight->failure, BELFRY_UNAVAILABLE, UNKNOWN);
    return batch_append(&helper->link, batch, &flight->receipt, error);
}

/* After a lost connection, sending the same token again both finds out and makes up for it. */
static belfry_status send_flight(struct helper *helper, struct flight *flight, belfry_error *error)
{
    struct node *node = helper->node;
    struct batch batch = {flight->token, node->position, node_get_batch_settings(node),
                          flight->commands};
    belfry_status status = send_once(helper, &batch, flight, error);
    if (status == BELFRY_FULL) {
        error_set(&flight->failure, status, "the disk of the cluster's database is full");
    }
    int64_t deadline_ms = monotonic_ms() + APPEND_RETRY_MS;
    for (int tries = 0; status == BELFRY_UNAVAILABLE && monotonic_ms() < deadline_ms; tries++) {
        g_usleep(tries > 0 ? RECONNECT_MS * G_TIME_SPAN_MILLISECOND : 0);
        status = send_once(helper, &batch, flight, error);
    }
    return status;
}

static void fly(struct helper *helper, belfry_command *commands, belfry_error *reported)
{
    struct node *node = helper->node;
    belfry_error error;
    struct flight *flight = g_new(struct flight, 1);
    *flight = (struct flight){node, hash_random(), commands, .waiter = {on_landed, flight},
                              .failure = {BELFRY_UNAVAILABLE, NOT_WRITTEN}};
    pthread_mutex_lock(&node->mutex);
    g_hash_table_insert(node->flights, &flight->token, flight);
    pthread_mutex_unlock(&node->mutex);
    if (send_flight(helper, flight, &error) == BELFRY_OK) {
        reported->status = BELFRY_OK;
    } else {
        node_report(node, "appending to the cluster's log", &error, reported);
    }
    follower_await(node, &flight->waiter);
}

void *appender_run(void *context)
{
    struct helper *helper = context;
    belfry *engine = helper->node->engine;
    belfry_error reported = {0};
    for (belfry_command *commands = NULL; queue_take(&engine->queue, IDLE_WAIT_MS, &commands);) {
        if (engine->replica.suspended) {
            link_close(&helper->link);
            fail_all(commands, &(belfry_error){BELFRY_UNAVAILABLE, NOT_WRITTEN});
            engine_answer(engine, commands);
        } else if (commands != NULL) {
            fly(helper, commands, &reported);
        }
    }
    follower_dismiss(helper->node);
    return NULL;
}
