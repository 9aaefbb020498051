/*
 * A cluster: engines that share one log in PostgreSQL. Each node applies that log to a store of
 * its own, which is then only a cache. node.h explains the threads, and sql/ the tables.
 */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "belfry.h"

/* Nodes that run at once must each accept the others' `current`. Only hashes leave the process. */
struct cluster_secret {
    const char *current;
    const char *old; /* or NULL */
};

/* What it points to must outlive the engine. */
struct cluster_options {
    const char *url;         /* as libpq takes it */
    uint64_t snapshot_bytes; /* the least log between two snapshots; 0 for 64 MiB */
    struct cluster_secret admin_key;
    struct cluster_secret token_secret;
};

/*
 * belfry_open for a node. It creates the cluster if the database has none, and returns once the
 * store has caught up. Writes may then fail with BELFRY_UNAVAILABLE and yet have happened.
 */
belfry_status cluster_open(const belfry_options *engine_options,
                           const struct cluster_options *options, belfry **engine,
                           belfry_error *error);

struct cluster_waiter {
    void (*done)(void *context); /* must be quick and must not call the library */
    void *context;
    bool caught_up; /* set before `done` */
    struct cluster_waiter *next;
};

/*
 * Has `done` called once, from any thread and perhaps before this returns. If the waiter is then
 * `caught_up`, reads show every write that any node had acknowledged before this call.
 */
void cluster_catch_up(belfry *engine, struct cluster_waiter *waiter);

/* What to tell the client of a waiter that is not `caught_up`. */
#define CLUSTER_BEHIND "this node is behind the cluster's log, or out of touch with it: try again"

struct cluster_stats {
    uint64_t lag_rows;       /* rows of the log that the node knows of but has not applied */
    uint64_t lag_us;         /* since the node last confirmed that it had applied the whole log */
    uint64_t outbox_rows;    /* this and the next two are sampled every OUTBOX_SAMPLE_MS */
    uint64_t outbox_wait_us; /* the age of the first row in belfry.outbox */
    uint64_t rejected_rows;  /* in belfry.rejects */
};

/* Returns the node's current metrics without a query. Any thread may call it. */
struct cluster_stats cluster_read_stats(belfry *engine);

/* Makes a new cluster of a stopped store, all at once or not at all. The store is only read. */
belfry_status cluster_move_in(const char *directory, const char *url, belfry_error *error);

/* Fills a new folder with a single node's store that has all of a cluster's writes so far. */
belfry_status cluster_move_out(const char *url, const char *directory, belfry_error *error);

#endif
