/*
 * One node. Each of its four threads has a connection of its own, so none waits for another's
 * commit:
 *
 *   appender   takes groups of commands from the engine's queue, and appends each as one row
 *   follower   is the engine's writer thread: applies rows, whoever sent them, and ends waits
 *   outbox     appends what applications have published in SQL
 *   snapshots  copies the store to PostgreSQL when that is due, which trims the log
 *
 * A round of the follower takes all who wait, asks for the head, applies the log up to there and
 * lets them go. So one query serves them all, and none is served by a query older than its wait.
 * A write waits the same way once it is appended, and applying its row sets its outcome. If that
 * row is the very next one, the follower takes it from the appender and asks PostgreSQL nothing.
 */
#ifndef CLUSTER_NODE_H
#define CLUSTER_NODE_H

#include "cluster/batch.h"
#include "cluster/cluster.h"
#include "cluster/limits.h"
#include "cluster/link.h"
#include "cluster/place.h"
#include "engine/engine.h"

struct node;

/* A thread beside the follower. */
struct helper {
    struct node *node;
    struct link link;
    pthread_t thread;
    bool running;
    const struct chore *chore; /* NULL for the appender */
};

/* Work that a helper repeats until the node stops. */
struct chore {
    const char *doing;
    int interval_ms;
    int timeout_ms;
    /* Gets an open link. Sets `more` to be run again at once. */
    belfry_status (*run)(struct node *node, struct link *link, bool *more, belfry_error *error);
};

/* A group of this node's commands on its way through the log. Only the follower frees it. */
struct flight {
    struct node *node;
    uint64_t token;
    belfry_command *commands;
    struct receipt receipt; /* the appender's; if it has no stamp, `failure` says why */
    uint64_t applied_stamp; /* the follower's: of the row that gave the commands their outcomes */
    belfry_error failure;
    struct cluster_waiter waiter;
};

/* When the follower asks for retention to be applied. */
struct retention_schedule {
    int64_t due_ms;           /* on PostgreSQL's clock */
    bool is_stale;            /* `due_ms` must be computed again */
    bool settings_are_stored; /* the cluster has recorded this node's settings */
    int64_t first_request_ms; /* monotonic; 0 while nothing is due */
    int64_t next_request_ms;  /* monotonic */
    belfry_command *request;  /* changes nothing, but its batch ends with a retention command */
    atomic_bool request_is_pending;
};

struct node {
    struct log log;
    belfry *engine;
    struct cluster_options options;
    char *directory;
    bool guest; /* it only catches up once: no secrets, no appends and no threads */
    uint64_t cluster_id;
    int bell; /* an eventfd that wakes the follower */
    int stop; /* an eventfd that ends the chores */
    struct helper appender;
    struct helper outbox;
    struct helper snapshots;

    /* The follower's: */
    struct link link;
    struct place_in_log place;
    bool whole;               /* the store is the log up to `place`; if not, it is to be rebuilt */
    bool unsynced;            /* see store_forgo_sync */
    uint64_t registration_id; /* in belfry.nodes; 0 until the node has been accepted */
    int64_t round_not_before_us; /* this and the next two are monotonic */
    int64_t news_not_before_ms;
    int64_t poll_due_ms;
    int64_t now_ms; /* the last reading of PostgreSQL's clock */
    struct retention_schedule retention;
    belfry_error reported;

    atomic_uint_fast64_t position; /* the place's */
    atomic_int appender_backend;   /* whose NOTIFY is no news */

    /* For cluster_read_stats: */
    atomic_uint_fast64_t head_position; /* of the log, at the last query */
    atomic_int_fast64_t caught_up_us;   /* monotonic */
    atomic_uint_fast64_t outbox_rows;
    atomic_uint_fast64_t outbox_wait_us;
    atomic_uint_fast64_t rejected_rows;

    /* The outbox thread's: */
    int64_t outbox_sample_due_ms;    /* monotonic */
    uint64_t outbox_last_position;   /* of its last batch in the log */
    uint64_t outbox_unapplied_bytes; /* charged by its batches that the follower has yet to apply */

    pthread_mutex_t mutex; /* guards the rest */
    struct batch_settings batch_settings;
    struct cluster_waiter *waiters;
    GHashTable *flights; /* by token */
    bool sleeping;       /* the follower needs the bell */
    bool drained;        /* the queue is closed, and the appender has emptied it */
};

static inline struct node *node_of(const belfry *engine)
{
    return (struct node *)engine->log;
}

static inline int64_t monotonic_ms(void)
{
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

/* node.c */

/* cluster_open, for a guest too. */
belfry_status node_open(const belfry_options *engine_options, const struct cluster_options *options,
                        bool guest, belfry **engine, belfry_error *error);

/* Reports a failure, unless it is the same as `last`, which it then becomes. */
void node_report(const struct node *node, const char *doing, const belfry_error *error,
                 belfry_error *last);

/* registration.c */

/*
 * Registers the follower's session as a running node, first upgrading the schema if necessary.
 * Returns BELFRY_CONFLICT if its settings differ from those of other nodes. With `dry_run` it only
 * checks. A failure closes the link.
 */
belfry_status node_register(struct node *node, bool dry_run, belfry_error *error);

/* Removes the node's registration if the link is open, so that the settings may change. */
void node_unregister(struct node *node);

/* retention.c; for the follower, unless stated otherwise */

/* Returns the settings for a new batch. Any thread may call it. */
struct batch_settings node_get_batch_settings(struct node *node);

/* Records when retention is due after a commit that left `ledger`, and updates the batch settings.
 */
void node_update_from_ledger(struct node *node, const struct ledger *ledger, int64_t due_ms);

/* Processes the clock reading `now_ms` once the store has caught up, before reads are released. */
belfry_status node_observe_clock(struct node *node, belfry_error *error);

/* Submits a batch if retention is due and none is pending. */
void node_request_retention(struct node *node);

/* follower.c */

/* Applies the log up to its head. BELFRY_RESYNC means that the next call rebuilds the store. */
belfry_status follower_catch_up(struct node *node, belfry_error *error);
bool follower_turn(belfry *engine, int64_t wait_ms);

/* From any thread. */
void follower_await(struct node *node, struct cluster_waiter *waiter);
void follower_dismiss(struct node *node);

/* replay.c */

/* Applies rows that follow the place. */
belfry_status replay_rows(struct node *node, const struct row *rows, size_t count,
                          belfry_error *error);

/* Fetches some and applies them. BELFRY_RESYNC if the log has none that follows the place. */
belfry_status replay_fetch(struct node *node, belfry_error *error);

/* appender.c */

/* The body of its thread, whose context is the helper. */
void *appender_run(void *context);
struct flight *appender_find(struct node *node, uint64_t token);

/* For the follower: applies the row of a waiter that is a flight, if it is the very next row. */
bool appender_settle(struct node *node, struct cluster_waiter *waiter);

/* outbox.c */
extern const struct chore outbox_chore;

/*
 * Adds a refusal to `verdicts`, which outbox_reject then records, if there are any, and empties.
 * `log_position` is 0 for a row that is still in the outbox.
 */
void outbox_note(belfry_buffer *verdicts, uint64_t outbox_id, uint64_t log_position,
                 const belfry_error *refusal);
belfry_status outbox_reject(struct link *link, belfry_buffer *verdicts, belfry_error *error);

/* snapshot.c */
extern const struct chore snapshot_chore;

/* Replaces the store with the complete snapshot. BELFRY_RESYNC if that is replaced meanwhile. */
belfry_status snapshot_restore(struct node *node, belfry_error *error);

#endif
