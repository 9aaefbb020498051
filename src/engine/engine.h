/*
 * The engine: one writer thread that takes whatever commands are waiting, applies them in one
 * transaction, shows them to readers, and only then answers them. Its log decides where commands
 * get their order and become durable: in the store itself, or in a cluster's database.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "apply/writer.h"
#include "engine/queue.h"
#include "engine/retention_guard.h"
#include "query/replica.h"

/* When the writer does which upkeep. Times are on the monotonic clock. */
struct schedule {
    int64_t trim_not_before_us;
    int64_t chores_not_before_us; /* folding ahead of need, and sweeping */
    bool sweeping;
    struct pair sweep_next;
    uint64_t removals_swept; /* the index's count when the last sweep began */
};

struct log {
    enum store_mode store_mode;

    /* Brings the store up to date, before the writer thread starts. */
    belfry_status (*open)(belfry *engine, belfry_error *error);

    /*
     * One round of the writer thread: waits up to `wait_ms` for commands, applies and answers
     * them. False once the queue is closed and all of it is answered.
     */
    bool (*turn)(belfry *engine, int64_t wait_ms);

    /* Frees the log after the last turn, or after any failure to open the engine. */
    void (*close)(struct log *log);
};

/* The log of a single node: the order is the queue's, and a commit syncs the store. */
struct log *local_log_new(void);

struct belfry {
    belfry_options options; /* less `directory`; `index_memory_bytes` is never 0 */
    struct log *log;
    struct replica replica;
    struct queue queue;
    pthread_t thread;

    /* The writer thread's: */
    struct writer writer;
    struct schedule schedule;
    struct retention_guard retention_guard;

    atomic_uint_fast64_t commands;
    atomic_uint_fast64_t commits;
    atomic_uint_fast64_t commit_failures;
    atomic_uint_fast64_t commit_time_us;
};

/* belfry_open with any log, which it takes over. */
belfry_status engine_open(const belfry_options *options, struct log *log, belfry **engine,
                          belfry_error *error);

/* Starts a thread that leaves signals to the application. */
belfry_status engine_start_thread(pthread_t *thread, void *(*run)(void *context), void *context,
                                  belfry_error *error);

/* Submits a command and waits for its outcome. Not for the writer thread. */
belfry_status engine_execute(belfry *engine, belfry_command *command, belfry_error *error);

/* Returns once the data file has every commit so far. Not for the writer thread. */
belfry_status engine_checkpoint(belfry *engine, belfry_error *error);

/* Tells the callers of a list of commands that they are done. */
void engine_answer(belfry *engine, belfry_command *commands);

int64_t engine_now_ms(const belfry *engine);

/* Tells the application of a failure that no caller will hear of. */
void engine_report(const belfry *engine, const char *doing, belfry_error *error);

/* The rest is for the writer thread, or for a log's `open` before it starts. */

/*
 * Ends the writer's transaction. If `status`, that of the work done in it, is BELFRY_OK, it is
 * committed and shown to readers.
 */
belfry_status engine_finish(belfry *engine, belfry_status status);

/* Returns the rules for a batch that is accepted now. `ledger` must be as current as the index. */
struct batch_rules engine_get_batch_rules(const belfry *engine, const struct ledger *ledger);

/*
 * Passes a clock reading to the retention guard, and reports a postponed removal. Returns whether
 * the time at which retention is due must be computed again. No transaction may be open.
 */
bool engine_observe_clock(belfry *engine, int64_t now_ms);

/* retention_find_due_time for the engine's retention parameters. */
belfry_status engine_find_retention_due(belfry *engine, struct txn *txn,
                                        const struct ledger *ledger, int64_t now_ms,
                                        int64_t *due_ms);

/* Does the upkeep that is due, in short transactions. Returns the milliseconds until more is. */
int64_t engine_upkeep(belfry *engine);

/* The body of the writer thread, whose context is the engine. */
void *engine_run(void *context);

#endif
