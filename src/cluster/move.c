/* From a single node's store to a cluster, and back. Ids and cursors hold either way. */
#include "cluster/dump.h"
#include "cluster/node.h"
#include "cluster/schema.h"

#include <inttypes.h>

static belfry_status upload_chunk(void *link, struct slice chunk, belfry_error *error)
{
    return LINK_RUN(link, error, "SELECT belfry.snapshot_add(id, $1) FROM belfry.snapshots", chunk);
}

/* The store fills the empty snapshot that a new cluster has at position 0. */
static belfry_status upload(struct txn *txn, struct link *link)
{
    TRY(txn_begin_read(txn));
    TRY(link_open(link, txn->error));
    TRY(schema_create(link, txn->error));
    TRY(dump_write(txn, upload_chunk, link));
    return link_script(link, "COMMIT", txn->error);
}

belfry_status cluster_move_in(const char *directory, const char *url, belfry_error *error)
{
    struct link link = {url, CHORE_TIMEOUT_MS, -1};
    struct store *store = NULL;
    TRY(store_open(directory, STORE_READ_ONLY, &store, error));
    struct txn txn = {store, error};
    belfry_status status = upload(&txn, &link);
    link_close(&link);
    txn_free(&txn);
    store_close(store);
    return status;
}

static belfry_status require_empty_outbox(struct link *link, belfry_error *error)
{
    TRY(link_open(link, error));
    TRY(link_run(link, "SELECT count(*) FROM belfry.outbox", NULL, 0, error));
    uint64_t waiting = result_number(link->result, 0, 0);
    return waiting == 0 ? BELFRY_OK
                        : FAIL(error, BELFRY_INVALID,
                               "notifications still wait in belfry.outbox (%" PRIu64 "), and would "
                               "stay behind: run a node until it is empty",
                               waiting);
}

/* Opening the store once as a single node's ends its tie to the cluster. */
belfry_status cluster_move_out(const char *url, const char *directory, belfry_error *error)
{
    belfry *engine = NULL;
    const belfry_options options = {.directory = directory, .change_log = UINT64_MAX};
    TRY(node_open(&options, &(struct cluster_options){url}, true, &engine, error));
    belfry_close(engine);
    TRY(belfry_open(&options, &engine, error));
    belfry_close(engine);
    struct link link = {url, CHORE_TIMEOUT_MS, -1};
    belfry_status status = require_empty_outbox(&link, error);
    link_close(&link);
    return status;
}
