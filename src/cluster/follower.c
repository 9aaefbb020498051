/* The writer thread of a node: it follows the log, and lets go of those who wait for that. */
#include "cluster/node.h"
#include "cluster/schema.h"

#include <poll.h>
#include <sys/eventfd.h>

static void unlock_and_ring(struct node *node)
{
    bool ring = node->sleeping;
    node->sleeping = false;
    pthread_mutex_unlock(&node->mutex);
    if (ring) {
        eventfd_write(node->bell, 1);
    }
}

void follower_await(struct node *node, struct cluster_waiter *waiter)
{
    pthread_mutex_lock(&node->mutex);
    waiter->next = node->waiters;
    node->waiters = waiter;
    unlock_and_ring(node);
}

void follower_dismiss(struct node *node)
{
    pthread_mutex_lock(&node->mutex);
    node->drained = true;
    unlock_and_ring(node);
}

void cluster_catch_up(belfry *engine, struct cluster_waiter *waiter)
{
    if (engine->replica.suspended) {
        waiter->caught_up = false;
        waiter->done(waiter->context);
    } else {
        follower_await(node_of(engine), waiter);
    }
}

struct cluster_stats cluster_read_stats(belfry *engine)
{
    const struct node *node = node_of(engine);
    uint64_t head_position = node->head_position;
    uint64_t position = node->position;
    int64_t caught_up_us = node->caught_up_us;
    return (struct cluster_stats){.lag_rows = head_position - MIN(head_position, position),
                                  .lag_us = (uint64_t)(g_get_monotonic_time() - caught_up_us),
                                  .outbox_rows = node->outbox_rows,
                                  .outbox_wait_us = node->outbox_wait_us,
                                  .rejected_rows = node->rejected_rows};
}

/* In the order in which they came. */
static struct cluster_waiter *take_waiters(struct node *node, bool *drained)
{
    pthread_mutex_lock(&node->mutex);
    struct cluster_waiter *newest = g_steal_pointer(&node->waiters);
    node->sleeping = false;
    *drained = node->drained;
    pthread_mutex_unlock(&node->mutex);
    struct cluster_waiter *oldest = NULL;
    while (newest != NULL) {
        struct cluster_waiter *waiter = newest;
        newest = waiter->next;
        waiter->next = oldest;
        oldest = waiter;
    }
    return oldest;
}

static void release(struct cluster_waiter *waiters, bool caught_up)
{
    while (waiters != NULL) {
        struct cluster_waiter *waiter = waiters;
        waiters = waiter->next;
        waiter->caught_up = caught_up;
        waiter->done(waiter->context);
    }
}

static belfry_status apply_to_head(struct node *node, belfry_error *error)
{
    struct link *link = &node->link;
    TRY(link_run(link,
                 "SELECT position, stamp, belfry.now_ms() FROM belfry.log"
                 " ORDER BY position DESC LIMIT 1",
                 NULL, 0, error));
    uint64_t head = node->head_position = result_number(link->result, 0, 0);
    node->now_ms = (int64_t)result_number(link->result, 0, 2);
    if (head == node->place.position && result_number(link->result, 0, 1) == node->place.stamp) {
        return BELFRY_OK;
    }
    do {
        TRY(replay_fetch(node, error));
        engine_upkeep(node->engine);
    } while (node->place.position < head);
    return BELFRY_OK;
}

/* Before its first registration, a node only reads the log. */
static belfry_status follow(struct node *node, belfry_error *error)
{
    bool is_registered = node->registration_id != 0;
    int64_t started_us = g_get_monotonic_time();
    if (!link_is_open(&node->link)) {
        TRY(schema_connect(&node->link, node->cluster_id, error));
        TRY(is_registered ? node_register(node, false, error) : BELFRY_OK);
    }
    if (!node->whole) {
        TRY(snapshot_restore(node, error));
    }
    TRY(apply_to_head(node, error));
    TRY(is_registered ? node_observe_clock(node, error) : BELFRY_OK);
    node->caught_up_us = started_us;
    replica_resume(&node->engine->replica);
    return BELFRY_OK;
}

/* A connection may have broken while it was idle, with PostgreSQL none the worse. */
belfry_status follower_catch_up(struct node *node, belfry_error *error)
{
    bool was_open = link_is_open(&node->link);
    belfry_status status = follow(node, error);
    return status == BELFRY_UNAVAILABLE && was_open ? follow(node, error) : status;
}

/* Unpaced, a busy node would spend a core, and one of PostgreSQL's, on a few reads at a time. */
static int64_t pace_us(const struct cluster_waiter *waiters)
{
    int64_t total_us = 0;
    for (; waiters != NULL && total_us < LIMIT_WAITER_PACE_US; waiters = waiters->next) {
        total_us += WAITER_PACE_US;
    }
    return total_us;
}

static void do_round(struct node *node, struct cluster_waiter *waiters)
{
    belfry_error error;
    node->round_not_before_us = g_get_monotonic_time() + pace_us(waiters);
    if (follower_catch_up(node, &error) == BELFRY_OK) {
        release(waiters, true);
        node_request_retention(node);
        node->reported.status = BELFRY_OK;
        node->poll_due_ms = monotonic_ms() + HEAD_POLL_MS;
        node->news_not_before_ms = monotonic_ms() + NEWS_PACE_MS;
        return;
    }
    replica_suspend(&node->engine->replica);
    node_report(node, "following the cluster's log", &error, &node->reported);
    release(waiters, false);
    release(take_waiters(node, &(bool){false}), false);
    node->poll_due_ms = monotonic_ms() + (error.status == BELFRY_RESYNC ? 0 : RECONNECT_MS);
}

/* News brings the next poll forward. A suspended node takes none: it retries at its own pace. */
static void take_news(struct node *node, bool readable)
{
    if (link_take_news(&node->link, readable, node->appender_backend)) {
        node->poll_due_ms = MIN(node->poll_due_ms, node->news_not_before_ms);
    }
}

static void sleep_unless_wanted(struct node *node, int64_t wait_ms)
{
    bool listening = link_is_open(&node->link) && !node->engine->replica.suspended;
    if (listening) {
        take_news(node, false);
        listening = node->poll_due_ms > node->news_not_before_ms;
    }
    pthread_mutex_lock(&node->mutex);
    bool sleeping = node->sleeping = node->waiters == NULL && !node->drained;
    pthread_mutex_unlock(&node->mutex);
    if (!sleeping) {
        return;
    }
    struct pollfd polled[] = {{node->bell, POLLIN},
                              {listening ? PQsocket(node->link.connection) : -1, POLLIN}};
    int64_t until_poll_ms = node->poll_due_ms - monotonic_ms();
    poll(polled, G_N_ELEMENTS(polled), (int)MAX(MIN(wait_ms, until_poll_ms), 0));
    if (polled[0].revents != 0) {
        eventfd_read(node->bell, &(eventfd_t){0});
    }
    if (polled[1].revents != 0) {
        take_news(node, true);
    }
}

/* Lets go of the writes that need no query. */
static void release_settled(struct node *node, struct cluster_waiter **waiters)
{
    while (*waiters != NULL) {
        struct cluster_waiter *waiter = *waiters;
        if (appender_settle(node, waiter)) {
            *waiters = g_steal_pointer(&waiter->next);
            release(waiter, true);
        } else {
            waiters = &waiter->next;
        }
    }
}

bool follower_turn(belfry *engine, int64_t wait_ms)
{
    struct node *node = node_of(engine);
    bool drained = false;
    int64_t early_us = node->round_not_before_us - g_get_monotonic_time();
    if (early_us > 0) {
        g_usleep((gulong)early_us);
    }
    sleep_unless_wanted(node, wait_ms);
    struct cluster_waiter *waiters = take_waiters(node, &drained);
    if (engine->replica.suspended) {
        release(g_steal_pointer(&waiters), false);
    }
    release_settled(node, &waiters);
    if (waiters != NULL || (!drained && monotonic_ms() >= node->poll_due_ms)) {
        do_round(node, waiters);
    }
    return !drained;
}
