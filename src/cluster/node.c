/* Starting and stopping a node. */
#include "cluster/node.h"

#include "cluster/schema.h"
#include "store/migration.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

void node_report(const struct node *node, const char *doing, const belfry_error *error,
                 belfry_error *last)
{
    if (last->status == BELFRY_OK || strcmp(last->message, error->message) != 0) {
        belfry_error told = *last = *error;
        engine_report(node->engine, doing, &told);
    }
}

static bool stops_within(const struct node *node, int wait_ms)
{
    return poll(&(struct pollfd){node->stop, POLLIN}, 1, wait_ms) > 0;
}

/* Chores rest while the follower is in trouble, as that reports the cause. */
static void *run_chore(void *context)
{
    struct helper *helper = context;
    struct node *node = helper->node;
    belfry_error error;
    belfry_error reported = {0};
    for (bool more = false; !stops_within(node, more ? 0 : helper->chore->interval_ms);) {
        more = false;
        if (node->engine->replica.suspended) {
            link_close(&helper->link);
        } else if (schema_connect(&helper->link, node->cluster_id, &error) == BELFRY_OK &&
                   helper->chore->run(node, &helper->link, &more, &error) == BELFRY_OK) {
            reported.status = BELFRY_OK;
        } else if (!stops_within(node, 0)) {
            node_report(node, helper->chore->doing, &error, &reported);
        }
    }
    return NULL;
}

/* The appender is not interrupted, so that the last writes learn their outcome. */
static belfry_status start_helper(struct node *node, struct helper *helper,
                                  const struct chore *chore, belfry_error *error)
{
    *helper = (struct helper){node, {node->options.url, QUERY_TIMEOUT_MS, -1}, .chore = chore};
    if (chore != NULL) {
        helper->link.timeout_ms = chore->timeout_ms;
        helper->link.interrupt = node->stop;
    }
    TRY(engine_start_thread(&helper->thread, chore ? run_chore : appender_run, helper, error));
    helper->running = true;
    return BELFRY_OK;
}

static void join_helper(struct helper *helper)
{
    if (helper->running) {
        pthread_join(helper->thread, NULL);
    }
    link_close(&helper->link);
}

/* A rebuild replaces the store, so it must hold nothing that the cluster does not. */
static belfry_status check_store(struct node *node, struct txn *txn)
{
    struct ledger ledger;
    TRY(txn_begin_read(txn));
    TRY(ledger_load(txn, &ledger));
    TRY(place_load(txn, &node->place));
    if (node->place.cluster_id == 0 && ledger.head > 0) {
        return FAIL(txn->error, BELFRY_CONFLICT,
                    "%s holds a single node's store: move it in with 'belfry to-cluster', and "
                    "give each node an empty folder",
                    node->directory);
    }
    return BELFRY_OK;
}

static belfry_status find_cluster(struct node *node, belfry_error *error)
{
    struct link *link = &node->link;
    TRY(link_open(link, error));
    TRY(schema_identify(link, &node->cluster_id, error));
    if (node->place.cluster_id != 0 && node->place.cluster_id != node->cluster_id) {
        return FAIL(error, BELFRY_CONFLICT,
                    "%s belongs to a cluster that is not in this database: check --postgres, or "
                    "give the node an empty folder",
                    node->directory);
    }
    if (node->cluster_id != 0) {
        return BELFRY_OK;
    }
    if (node->guest) {
        return FAIL(error, BELFRY_NOT_FOUND, "the database holds no cluster");
    }
    belfry_status status = schema_create(link, error);
    TRY(status == BELFRY_OK ? link_script(link, "COMMIT", error)
                            : (status == BELFRY_CONFLICT ? BELFRY_OK : status));
    return schema_identify(link, &node->cluster_id, error);
}

static belfry_status catch_up(struct node *node, belfry_error *error)
{
    belfry_status status = BELFRY_RESYNC;
    for (int i = 0; i <= LIMIT_REBUILDS_AT_START && status == BELFRY_RESYNC; i++) {
        status = follower_catch_up(node, error);
    }
    return status;
}

/*
 * Appends empty batches until a new cluster has a stamp for its cursors, the cluster has recorded
 * the retention settings, and what expired while no node ran is gone.
 */
static belfry_status catch_up_with_time(struct node *node, belfry_error *error)
{
    int64_t start_ms = node->now_ms;
    while (node->engine->replica.index.epochs.count == 0 || !node->retention.settings_are_stored ||
           node->retention.due_ms <= MIN(start_ms, node->now_ms)) {
        struct batch batch = {hash_random(), INT64_MAX, node_get_batch_settings(node)};
        struct receipt receipt = {0};
        belfry_status status = batch_append(&node->link, &batch, &receipt, error);
        belfry_buffer_free(&receipt.bytes);
        TRY(status);
        TRY(catch_up(node, error));
    }
    return BELFRY_OK;
}

static belfry_status migrate_store(struct store *store, belfry_error *error)
{
    [[gnu::cleanup(txn_free)]] struct txn txn = {.store = store, .error = error};
    TRY(txn_begin_write(&txn));
    TRY(store_migrate(&txn));
    return txn_commit(&txn);
}

/* Takes a node whose store has caught up. Nothing is appended until its settings are accepted. */
static belfry_status join_cluster(struct node *node, belfry_error *error)
{
    TRY(retention_guard_check_settings(&node->engine->retention_guard, node->now_ms, error));
    TRY(node_register(node, false, error));
    TRY(catch_up(node, error));
    return catch_up_with_time(node, error);
}

static belfry_status open_log(belfry *engine, belfry_error *error)
{
    struct node *node = node_of(engine);
    struct txn txn = {engine->replica.store, error};
    node->engine = engine;
    node->retention.request = command_new(&(struct envelope){.action = ACTION_CHECKPOINT});
    node->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    node->stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (node->bell < 0 || node->stop < 0) {
        return FAIL(error, BELFRY_IO, "cannot start a node: %s", g_strerror(errno));
    }
    belfry_status status = check_store(node, &txn);
    txn_free(&txn);
    TRY(status);
    node->whole = node->place.cluster_id != 0;
    node->position = node->place.position;

    TRY(find_cluster(node, error));
    TRY(node->guest ? BELFRY_OK : node_register(node, true, error));
    TRY(store_forgo_sync(engine->replica.store, error));
    node->unsynced = true;
    TRY(migrate_store(engine->replica.store, error));
    TRY(catch_up(node, error));
    if (node->guest) {
        follower_dismiss(node);
        return BELFRY_OK;
    }
    TRY(join_cluster(node, error));
    TRY(start_helper(node, &node->outbox, &outbox_chore, error));
    TRY(start_helper(node, &node->snapshots, &snapshot_chore, error));
    return start_helper(node, &node->appender, NULL, error);
}

static void close_descriptor(int descriptor)
{
    if (descriptor >= 0) {
        close(descriptor);
    }
}

/* A store that is not whole stays marked as unsynced, so the next start discards it. */
static void close_log(struct log *log)
{
    struct node *node = (struct node *)log;
    belfry_error error;
    if (node->stop >= 0) {
        queue_close(&node->engine->queue);
        eventfd_write(node->stop, 1);
    }
    join_helper(&node->appender);
    join_helper(&node->outbox);
    join_helper(&node->snapshots);
    node_unregister(node);
    link_close(&node->link);
    if (node->unsynced && node->whole &&
        store_resume_sync(node->engine->replica.store, &error) != BELFRY_OK) {
        engine_report(node->engine, "closing", &error);
    }
    close_descriptor(node->bell);
    close_descriptor(node->stop);
    belfry_command_free(node->retention.request);
    g_hash_table_destroy(node->flights);
    pthread_mutex_destroy(&node->mutex);
    g_free(node->directory);
    g_free(node);
}

belfry_status node_open(const belfry_options *engine_options, const struct cluster_options *options,
                        bool guest, belfry **engine, belfry_error *error)
{
    struct node *node = g_new(struct node, 1);
    *node = (struct node){.log = {STORE_CACHE, open_log, follower_turn, close_log},
                          .options = *options,
                          .directory = g_strdup(engine_options->directory),
                          .guest = guest,
                          .bell = -1,
                          .stop = -1,
                          .link = {options->url, QUERY_TIMEOUT_MS, -1},
                          .flights = g_hash_table_new(g_int64_hash, g_int64_equal)};
    pthread_mutex_init(&node->mutex, NULL);
    return engine_open(engine_options, &node->log, engine, error);
}

belfry_status cluster_open(const belfry_options *engine_options,
                           const struct cluster_options *options, belfry **engine,
                           belfry_error *error)
{
    if (options->admin_key.current == NULL || options->token_secret.current == NULL) {
        return FAIL(error, BELFRY_INVALID,
                    "with --postgres, set BELFRY_ADMIN_KEY and BELFRY_TOKEN_SECRET, the same on "
                    "every node ('openssl rand -hex 32' makes one)");
    }
    return node_open(engine_options, options, false, engine, error);
}
