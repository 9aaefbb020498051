/* Writing a node's store to PostgreSQL, and rebuilding it from there. */
#include "cluster/dump.h"
#include "cluster/node.h"
#include "store/migration.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/*
 * A snapshot passes through a nameless file. While a transaction is open the store reuses no page,
 * and so grows with every write: it must not stay open for as long as an upload takes.
 */
struct spool {
    FILE *file;
    number_vector sizes; /* of its chunks */
    struct place_in_log place;
};

static belfry_status spool_failed(belfry_error *error)
{
    return FAIL(error, BELFRY_IO, "cannot use a temporary file: %s", g_strerror(errno));
}

static belfry_status spool_open(struct spool *spool, const char *directory, belfry_error *error)
{
    g_autofree char *path = g_build_filename(directory, "snapshot", NULL);
    spool->file = fopen(path, "w+e");
    return spool->file != NULL && unlink(path) == 0 ? BELFRY_OK : spool_failed(error);
}

static belfry_status spool_chunk(void *context, struct slice chunk, belfry_error *error)
{
    struct spool *spool = context;
    VECTOR_PUSH(&spool->sizes, chunk.size);
    return fwrite(chunk.data, chunk.size, 1, spool->file) == 1 ? BELFRY_OK : spool_failed(error);
}

/* The gate is passed only to begin, as the transaction then sees nothing of a rebuild. */
static belfry_status spool_fill(struct spool *spool, struct replica *replica, struct txn *txn)
{
    TRY(replica_enter(replica, txn->error));
    belfry_status status = txn_begin_read(txn);
    replica_leave(replica);
    TRY(status);
    TRY(place_load(txn, &spool->place));
    TRY(dump_write(txn, spool_chunk, spool));
    return fseek(spool->file, 0, SEEK_SET) == 0 ? BELFRY_OK : spool_failed(txn->error);
}

static belfry_status spool_upload(struct spool *spool, struct link *link, uint64_t id,
                                  belfry_error *error)
{
    for (uint32_t i = 0; i < spool->sizes.count; i++) {
        size_t size = spool->sizes.items[i];
        g_autofree char *chunk = g_malloc(size);
        if (fread(chunk, size, 1, spool->file) != 1) {
            return spool_failed(error);
        }
        TRY(LINK_RUN(link, error, "SELECT belfry.snapshot_add($1, $2)", BIGINT(id),
                     (struct slice){chunk, size}));
    }
    return LINK_RUN(link, error, "SELECT belfry.snapshot_finish($1, $2, $3)", BIGINT(id),
                    BIGINT(spool->place.position), BIGINT(spool->place.stamp));
}

static belfry_status write_if_due(struct node *node, struct link *link, bool *more,
                                  belfry_error *error)
{
    (void)more;
    uint64_t least_bytes =
        node->options.snapshot_bytes ? node->options.snapshot_bytes : DEFAULT_SNAPSHOT_BYTES;
    TRY(LINK_RUN(link, error, "SELECT belfry.snapshot_begin($1, $2)", BIGINT(node->position),
                 BIGINT(MIN(least_bytes, INT64_MAX))));
    uint64_t id = result_number(link->result, 0, 0);
    if (id == 0) {
        return BELFRY_OK;
    }
    struct spool spool = {0};
    TRY(spool_open(&spool, node->directory, error));
    struct txn txn = {node->engine->replica.store, error};
    belfry_status status = spool_fill(&spool, &node->engine->replica, &txn);
    txn_free(&txn);
    if (status == BELFRY_OK) {
        status = spool_upload(&spool, link, id, error);
    }
    (void)fclose(spool.file);
    VECTOR_FREE(&spool.sizes);
    return status;
}

const struct chore snapshot_chore = {"writing a snapshot", SNAPSHOT_POLL_MS, CHORE_TIMEOUT_MS,
                                     write_if_due};

static belfry_status load_chunk(struct link *link, struct txn *txn, uint64_t id, uint64_t number)
{
    TRY(LINK_RUN(link, txn->error,
                 "SELECT records FROM belfry.chunks WHERE snapshot = $1 AND number = $2",
                 BIGINT(id), BIGINT(number)));
    if (PQntuples(link->result) == 0) {
        return FAIL(txn->error, BELFRY_RESYNC, "the snapshot went while this node was loading it");
    }
    TRY(txn_begin_write(txn));
    TRY(dump_load(txn, result_bytes(link->result, 0, 0), number));
    return txn_commit(txn);
}

static belfry_status load_snapshot(struct node *node, struct txn *txn)
{
    struct link *link = &node->link;
    TRY(link_run(link,
                 "SELECT id, chunks, position, stamp FROM belfry.snapshots"
                 " WHERE position IS NOT NULL",
                 NULL, 0, txn->error));
    uint64_t id = result_number(link->result, 0, 0);
    uint64_t chunks = result_number(link->result, 0, 1);
    node->place = (struct place_in_log){node->cluster_id, result_number(link->result, 0, 2),
                                        result_number(link->result, 0, 3)};
    TRY(txn_begin_write(txn));
    TRY(dump_clear(txn));
    TRY(txn_commit(txn));
    for (uint64_t number = 0; number < chunks; number++) {
        TRY(load_chunk(link, txn, id, number));
    }
    TRY(txn_begin_write(txn));
    TRY(store_migrate(txn));
    TRY(place_store(txn, node->place));
    return txn_commit(txn);
}

belfry_status snapshot_restore(struct node *node, belfry_error *error)
{
    belfry *engine = node->engine;
    struct txn txn = {engine->replica.store, error};
    replica_suspend(&engine->replica);
    replica_clear(&engine->replica);
    engine->schedule = (struct schedule){};
    engine->writer.future_prefix = (struct future_prefix){};
    retention_guard_reset(&engine->retention_guard);
    belfry_status status = load_snapshot(node, &txn);
    txn_free(&txn);
    TRY(status);
    TRY(replica_reload(&engine->replica, error));
    node->position = node->place.position;
    node->whole = true;
    return BELFRY_OK;
}
