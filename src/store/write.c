/* Writing records: into LMDB's transaction, and as revisions for the log and the overlay. */
#include "store/cursor.h"
#include "store/lmdb_write.h"
#include "store/seal.h"

/*
 * About the most that a revision adds to the next checkpoint. Pages may end up half full. Unless
 * it is appended or already revised, its leaf is copied too, and that may split or copy a branch.
 */
static size_t checkpoint_bytes(const struct store *store, struct revision revision, bool appended)
{
    struct revision earlier;
    bool copies_pages =
        !appended && !overlay_find(store_view(store), revision.table, revision.key, &earlier);
    return 2 * (revision.key.size + revision.value.size + (copies_pages ? store->page_bytes : 0));
}

static void stage(struct txn *txn, struct revision revision, bool appended)
{
    struct store *store = txn->store;
    txn->wrote = true;
    if (txn->staged_all) {
        store->owed_bytes += checkpoint_bytes(store, revision, appended);
        size_t commit_bytes = overlay_staged(store->overlay).size + revision.value.size;
        txn->staged_all = store->owed_bytes <= store->reserve.held_bytes / 2 &&
                          commit_bytes <= LIMIT_LOGGED_COMMIT_BYTES &&
                          overlay_stage(store->overlay, revision);
    }
}

static belfry_status put(struct txn *txn, enum table table, struct slice key, struct slice head,
                         struct slice tail, unsigned flags)
{
    MDB_val value = {sealed_bytes(head, tail)};
    TRY(lmdb_reserve_record(txn, table, key, &value, flags));
    record_seal(value.mv_data, table, key, head, tail);
    stage(txn, (struct revision){table, key, {value.mv_data, value.mv_size}}, flags == MDB_APPEND);
    return BELFRY_OK;
}

belfry_status txn_put(struct txn *txn, enum table table, struct slice key, struct slice head,
                      struct slice tail)
{
    return put(txn, table, key, head, tail, 0);
}

belfry_status txn_append(struct txn *txn, enum table table, struct slice key, struct slice head,
                         struct slice tail)
{
    return put(txn, table, key, head, tail, MDB_APPEND);
}

/* It is staged first, as the key may lie in the page that it leaves. */
belfry_status txn_delete(struct txn *txn, enum table table, struct slice key)
{
    stage(txn, (struct revision){table, key}, false);
    return lmdb_delete_record(txn, table, key);
}

belfry_status txn_clear(struct txn *txn, enum table table)
{
    txn->wrote = true;
    txn->staged_all = false;
    return lmdb_clear_table(txn, table);
}
