/* The log of a single node. */
#include "engine/engine.h"
#include "store/migration.h"

/* The writer looks at the clock at least this often, as it may be set forward. */
#define LONGEST_WAIT_MS 1000

/* Retention that failed is tried again after this long. */
#define RETRY_MS 1000

/* The data file is level with the write-ahead log within about this long. */
#define CHECKPOINT_US G_USEC_PER_SEC

struct local {
    struct log log;
    int64_t now_ms; /* the clock reading for the current turn */
    int64_t retention_due_ms;
    bool retention_failed;     /* the last commit that included retention failed */
    int64_t checkpoint_due_us; /* monotonic */
    bool epoch_begun;
};

static struct local *local_of(const belfry *engine)
{
    return (struct local *)engine->log;
}

static belfry_status apply_own(belfry *engine, belfry_command *command, int64_t now_ms)
{
    belfry_status status = writer_apply(&engine->writer, command, now_ms);
    belfry_command_free(command);
    return status;
}

static belfry_status update_due(belfry *engine)
{
    return engine_find_retention_due(engine, &engine->writer.txn, &engine->writer.ledger,
                                     local_of(engine)->now_ms, &local_of(engine)->retention_due_ms);
}

/* Reads the clock for this turn. After a step, the next commit computes the due time again. */
static void read_clock(belfry *engine)
{
    struct local *local = local_of(engine);
    local->now_ms = engine_now_ms(engine);
    if (engine_observe_clock(engine, local->now_ms)) {
        local->retention_due_ms = local->now_ms;
    }
}

/* Hides expired notifications from reads while their removal fails or is behind. */
static void update_overdue(belfry *engine)
{
    const struct local *local = local_of(engine);
    struct retention_guard *guard = &engine->retention_guard;
    int64_t grace_ms = guard->is_hiding_late_removals ? 0 : OVERDUE_GRACE_MS;
    retention_guard_update_overdue(guard, local->retention_failed ||
                                              local->retention_due_ms <= local->now_ms - grace_ms);
}

/*
 * Each opening of a store begins an epoch with a random stamp, which cursors carry. So a store
 * that was restored from a copy, by any means, knows the cursors of the history that it lost.
 * A copy of a cluster's node leaves that cluster's history here, and so gives up its place in it.
 */
static belfry_status begin_epoch(belfry *engine, int64_t now_ms)
{
    struct key key;
    TRY(store_migrate(&engine->writer.txn));
    TRY(txn_delete(&engine->writer.txn, TABLE_META, key_number(&key, PLACE_KEY)));
    return apply_own(engine, command_new(&(struct envelope){ACTION_EPOCH, .id = hash_random()}),
                     now_ms);
}

static belfry_status apply_all(belfry *engine, belfry_command *commands, bool retain,
                               belfry_error *error)
{
    const struct local *local = local_of(engine);
    const struct retention retention = engine->retention_guard.retention;
    const struct ledger *ledger = &engine->writer.ledger;
    int64_t now_ms = local->now_ms;
    TRY(writer_begin(&engine->writer, error));
    engine->writer.rules = engine_get_batch_rules(engine, ledger);
    if (!local->epoch_begun) {
        TRY(begin_epoch(engine, now_ms));
    }
    for (belfry_command *command = commands; command != NULL; command = command->next) {
        TRY(writer_apply(&engine->writer, command, now_ms));
    }
    if (!retain) {
        return BELFRY_OK;
    }
    TRY(update_due(engine));
    if (local->retention_due_ms <= now_ms || !retention_is_stored(retention, ledger)) {
        TRY(apply_own(engine, retention_command_new(retention), now_ms));
        TRY(update_due(engine));
    }
    return BELFRY_OK;
}

static belfry_status commit(belfry *engine, belfry_command *commands, bool retain,
                            belfry_error *error)
{
    belfry_status status = engine_finish(engine, apply_all(engine, commands, retain, error));
    struct local *local = local_of(engine);
    if (retain) {
        local->retention_failed = status != BELFRY_OK;
        if (local->retention_failed) {
            local->retention_due_ms = local->now_ms + RETRY_MS;
        }
    }
    if (status == BELFRY_OK) {
        local->epoch_begun = true;
        return status;
    }
    for (belfry_command *command = commands; command != NULL; command = command->next) {
        command->outcome = *error;
    }
    return status;
}

/* The disk's reserve is for work that frees room, and for checkpoints of what was promised. */
static belfry_status commit_with_reserve(belfry *engine, belfry_command *command, bool retain,
                                         belfry_error *error)
{
    belfry_status status = commit(engine, command, retain, error);
    if (status == BELFRY_FULL) {
        store_release_reserve(engine->replica.store);
        status = commit(engine, command, retain, error);
    }
    return status;
}

static bool may_have_reserve(const belfry_command *command)
{
    unsigned action = command_open(command).action;
    return action == BELFRY_RETRACT || action == BELFRY_ERASE_USER ||
           action == BELFRY_ERASE_TENANT || action == ACTION_CHECKPOINT;
}

/* Of a group that failed with `status`, tries again each command that may succeed alone. */
static void commit_each(belfry *engine, belfry_command *commands, belfry_status status)
{
    for (belfry_command *command = commands; command != NULL;) {
        belfry_command *next = g_steal_pointer(&command->next);
        belfry_error error;
        if (may_have_reserve(command)) {
            commit_with_reserve(engine, command, false, &error);
        } else if (status == BELFRY_DAMAGED) {
            commit(engine, command, false, &error);
        }
        command->next = next;
        command = next;
    }
}

/*
 * Applies a list of commands, which may be empty, and whatever retention is due. A damaged record
 * must fail only the command that needs it, and a full disk must not stop removals.
 */
static belfry_status commit_group(belfry *engine, belfry_command *commands, belfry_error *error)
{
    if (commands == NULL) {
        return commit_with_reserve(engine, NULL, true, error);
    }
    belfry_status status = commit(engine, commands, true, error);
    if (status == BELFRY_DAMAGED || status == BELFRY_FULL) {
        commit_each(engine, commands, status);
        commit_with_reserve(engine, NULL, true, error);
    }
    return status;
}

static void checkpoint(belfry *engine)
{
    belfry_error error;
    if (store_owes_checkpoint(engine->replica.store)) {
        belfry_command *command = command_new(&(struct envelope){ACTION_CHECKPOINT});
        if (commit_with_reserve(engine, command, false, &error) != BELFRY_OK) {
            engine_report(engine, "making a checkpoint", &error);
        }
        belfry_command_free(command);
    }
    local_of(engine)->checkpoint_due_us = g_get_monotonic_time() + CHECKPOINT_US;
}

static int64_t retention_wait_ms(const belfry *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    return CLAMP(local_of(engine)->retention_due_ms, now_ms, now_ms + LONGEST_WAIT_MS) - now_ms;
}

/*
 * Removes what expired while the store was closed, before anyone can read it. A store that cannot
 * be written to still opens, unless it is so new that it has no stamp for its cursors.
 */
static belfry_status local_open(belfry *engine, belfry_error *error)
{
    belfry_status status = BELFRY_OK;
    TRY(retention_guard_check_settings(&engine->retention_guard, engine_now_ms(engine), error));
    do {
        read_clock(engine);
        status = commit_group(engine, NULL, error);
    } while (status == BELFRY_OK && retention_wait_ms(engine) == 0);
    update_overdue(engine);
    checkpoint(engine);
    if (status != BELFRY_OK && engine->replica.index.epochs.count > 0) {
        engine_report(engine, "opening for writes", error);
        return BELFRY_OK;
    }
    return status;
}

static bool local_turn(belfry *engine, int64_t wait_ms)
{
    belfry_command *commands = NULL;
    belfry_error error;
    int64_t retention_ms = retention_wait_ms(engine);
    if (!queue_take(&engine->queue, MIN(wait_ms, retention_ms), &commands)) {
        checkpoint(engine);
        return false;
    }
    read_clock(engine);
    if ((commands != NULL || local_of(engine)->retention_due_ms <= local_of(engine)->now_ms) &&
        commit_group(engine, commands, &error) != BELFRY_OK && commands == NULL) {
        engine_report(engine, "removing what has expired", &error);
    }
    update_overdue(engine);
    engine_answer(engine, commands);
    if (g_get_monotonic_time() >= local_of(engine)->checkpoint_due_us) {
        checkpoint(engine);
    }
    return true;
}

static void local_close(struct log *log)
{
    g_free(log);
}

struct log *local_log_new(void)
{
    struct local *local = g_new(struct local, 1);
    *local = (struct local){{STORE_READ_WRITE, local_open, local_turn, local_close}};
    return &local->log;
}
