/* What the files that call LMDB share. Nothing outside this folder sees LMDB. */
#ifndef STORE_ENVIRONMENT_H
#define STORE_ENVIRONMENT_H

#include "store/reserve.h"
#include "store/status.h"
#include "store/store.h"
#include "store/wal.h"

#include <lmdb.h>
#include <pthread.h>
#include <stdatomic.h>

struct store {
    MDB_env *environment;
    MDB_dbi catalogue; /* LMDB's table of tables */
    MDB_dbi tables[TABLE_COUNT];
    int directory; /* holds the lock */
    size_t page_bytes;
    size_t map_bytes;
    const char *map;    /* where LMDB has the file, or NULL if that is not known */
    atomic_bool halted; /* see store_health */

    /* Held over an LMDB commit and any recovery from it. A reader takes it after MDB_PANIC. */
    pthread_mutex_t commit_mutex;

    pthread_mutex_t mutex; /* held to replace the overlay, and to acquire it */
    struct overlay *overlay;
    _Atomic uint64_t version;

    /* The writer's: */
    struct reserve reserve;
    struct wal wal;
    size_t owed_bytes; /* that the next checkpoint may need; half of the reserve must cover them */
    MDB_txn *unfinished; /* has all that the overlay has; NULL while in use, or after a failure */
};

/* A version is an LMDB commit, and how many revisions lie on top of it. */
static inline uint64_t version_of(uint64_t commit, uint32_t revisions)
{
    return commit * (LIMIT_OVERLAY_REVISIONS + 1) + revisions;
}

static inline uint32_t version_revisions(uint64_t version)
{
    return (uint32_t)(version % (LIMIT_OVERLAY_REVISIONS + 1));
}

/* For the writer: all that is published. */
static inline struct overlay_view store_view(const struct store *store)
{
    return (struct overlay_view){store->overlay, version_revisions(store->version)};
}

/* A snapshot's scan of one table, through LMDB's records and the overlay's. */
struct merge {
    bool listed;
    revision_vector revisions;
    uint32_t next;
    struct record stored; /* where LMDB's cursor is */
    bool spent;           /* that record has been given, or replaced */
};

static inline belfry_status reading(struct txn *txn, int code)
{
    return store_status(code, "read the store", txn->error);
}

/* Returns LMDB's descriptor of the data file. */
int store_get_descriptor(const struct store *store);

/* For `map`, from a snapshot whose pages have just been verified. */
const char *txn_map_start(const struct txn *txn);

/* Ends a snapshot so that the tables that it opened stay open. */
belfry_status txn_keep_tables(struct txn *txn);

#endif
