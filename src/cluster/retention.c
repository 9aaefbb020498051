/*
 * When a node applies retention. Every batch ends with a retention command, so a node only has to
 * send a batch when one is due. A request that another node has already met does nothing.
 */
#include "cluster/node.h"

/* A removal is not late until the node has been requesting it for this long. */
constexpr int64_t REQUEST_GRACE_MS = 1000;

struct batch_settings node_get_batch_settings(struct node *node)
{
    pthread_mutex_lock(&node->mutex);
    struct batch_settings settings = node->batch_settings;
    pthread_mutex_unlock(&node->mutex);
    return settings;
}

void node_update_from_ledger(struct node *node, const struct ledger *ledger, int64_t due_ms)
{
    struct batch_rules rules = engine_get_batch_rules(node->engine, ledger);
    node->retention.due_ms = due_ms;
    node->retention.settings_are_stored =
        retention_is_stored(node->engine->retention_guard.retention, ledger);
    pthread_mutex_lock(&node->mutex);
    node->batch_settings.rules = rules;
    node->batch_settings.free_index_bytes = rules.max_charged_bytes - ledger->charged_bytes;
    node->batch_settings.max_user_count = ledger->last_user;
    pthread_mutex_unlock(&node->mutex);
}

static belfry_status refresh_due_time(struct node *node, belfry_error *error)
{
    [[gnu::cleanup(txn_free)]] struct txn txn = {.store = node->engine->replica.store,
                                                 .error = error};
    struct ledger ledger;
    int64_t due_ms = INT64_MAX;
    TRY(txn_begin_read(&txn));
    TRY(ledger_load(&txn, &ledger));
    TRY(engine_find_retention_due(node->engine, &txn, &ledger, node->now_ms, &due_ms));
    node_update_from_ledger(node, &ledger, due_ms);
    node->retention.is_stale = false;
    return BELFRY_OK;
}

/* Returns whether reads must hide expired notifications instead of waiting for their removal. */
static bool is_removal_late(const struct node *node)
{
    const struct retention_schedule *schedule = &node->retention;
    if (node->engine->retention_guard.is_hiding_late_removals) {
        return schedule->due_ms <= node->now_ms;
    }
    bool has_waited = schedule->first_request_ms != 0 &&
                      monotonic_ms() - schedule->first_request_ms >= REQUEST_GRACE_MS;
    return schedule->due_ms <= node->now_ms - OVERDUE_GRACE_MS &&
           (has_waited || node->engine->replica.suspended);
}

belfry_status node_observe_clock(struct node *node, belfry_error *error)
{
    struct retention_guard *guard = &node->engine->retention_guard;
    node->retention.is_stale |= engine_observe_clock(node->engine, node->now_ms);
    pthread_mutex_lock(&node->mutex);
    node->batch_settings.retention = guard->retention;
    pthread_mutex_unlock(&node->mutex);
    TRY(node->retention.is_stale ? refresh_due_time(node, error) : BELFRY_OK);
    retention_guard_update_overdue(guard, is_removal_late(node));
    return BELFRY_OK;
}

static void on_request_done(void *schedule)
{
    ((struct retention_schedule *)schedule)->request_is_pending = false;
}

void node_request_retention(struct node *node)
{
    struct retention_schedule *schedule = &node->retention;
    belfry_error error;
    if (schedule->due_ms > node->now_ms) {
        schedule->first_request_ms = 0;
        return;
    }
    if (schedule->first_request_ms == 0) {
        schedule->first_request_ms = monotonic_ms();
    }
    if (!schedule->request_is_pending && monotonic_ms() >= schedule->next_request_ms) {
        schedule->next_request_ms = monotonic_ms() + HEAD_POLL_MS / 2;
        schedule->request_is_pending = true;
        if (belfry_submit(node->engine, schedule->request, on_request_done, schedule, &error) !=
            BELFRY_OK) {
            schedule->request_is_pending = false;
        }
    }
}
