/* Beginning and ending transactions. */
#include "base/hash.h"
#include "store/cursor.h"
#include "store/lmdb_write.h"
#include "store/records.h"

static void drop_view(struct txn *txn)
{
    for (size_t i = 0; txn->merges != NULL && i < TABLE_COUNT; i++) {
        VECTOR_FREE(&txn->merges[i].revisions);
    }
    g_clear_pointer(&txn->merges, g_free);
    g_clear_pointer(&txn->view.overlay, overlay_release);
    txn->view.count = 0;
}

static int begin_snapshot(struct txn *txn)
{
    return txn->handle != NULL
               ? mdb_txn_renew(txn->handle)
               : mdb_txn_begin(txn->store->environment, NULL, MDB_RDONLY, &txn->handle);
}

/* The overlay is taken first, so the snapshot is either the one under it or one that has it all. */
belfry_status txn_begin_read(struct txn *txn)
{
    struct store *store = txn->store;
    ASSERT(!txn->open);
    TRY(store_health(store, txn->error));
    uint64_t version = store->version;
    if (version_revisions(version) > 0) {
        pthread_mutex_lock(&store->mutex);
        version = store->version;
        txn->view =
            (struct overlay_view){overlay_acquire(store->overlay), version_revisions(version)};
        pthread_mutex_unlock(&store->mutex);
    }
    int code = begin_snapshot(txn);
    if (code == MDB_PANIC) { /* lmdb_commit_txn may be about to clear it */
        pthread_mutex_lock(&store->commit_mutex);
        code = begin_snapshot(txn);
        pthread_mutex_unlock(&store->commit_mutex);
    }
    if (code != 0 || version_of(mdb_txn_id(txn->handle), txn->view.count) != version) {
        drop_view(txn);
    }
    txn->open = code == 0;
    return reading(txn, code);
}

static belfry_status replay_revision(struct txn *txn, struct revision revision)
{
    if (revision.value.size == 0) {
        return lmdb_delete_record(txn, revision.table, revision.key);
    }
    MDB_val value = {revision.value.size};
    TRY(lmdb_reserve_record(txn, revision.table, revision.key, &value, 0));
    slice_copy(value.mv_data, revision.value);
    return BELFRY_OK;
}

/* Brings a new LMDB transaction level with the overlay, after a failure or a crash. */
static belfry_status replay(struct txn *txn)
{
    const struct store *store = txn->store;
    struct overlay_view view = store_view(store);
    for (uint32_t i = 0; i < view.count; i++) {
        TRY(replay_revision(txn, overlay_at(view, i)));
    }
    return BELFRY_OK;
}

belfry_status txn_begin_write(struct txn *txn)
{
    struct store *store = txn->store;
    ASSERT(!txn->open);
    txn_free(txn);
    TRY(store_health(store, txn->error));
    bool resumed = (txn->handle = g_steal_pointer(&store->unfinished)) != NULL;
    int code = resumed ? 0 : mdb_txn_begin(store->environment, NULL, 0, &txn->handle);
    TRY(store_status(code, "write to the store", txn->error));
    txn->open = txn->writing = true;
    txn->staged_all = store->wal.usable;
    overlay_unstage(store->overlay);
    return resumed ? BELFRY_OK : replay(txn);
}

/* Closes the cursors and gives up the handle, which the caller then commits, keeps or aborts. */
static MDB_txn *release_handle(struct txn *txn)
{
    MDB_txn *handle = txn->handle;
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        cursors_close(txn, table);
    }
    drop_view(txn);
    *txn = (struct txn){txn->store, txn->error};
    return handle;
}

static void show_checkpoint(struct store *store, uint64_t commit)
{
    pthread_mutex_lock(&store->mutex);
    if (store_owes_checkpoint(store)) {
        store->overlay = overlay_renew(store->overlay);
    }
    store->version = version_of(commit, 0);
    pthread_mutex_unlock(&store->mutex);
}

/*
 * LMDB syncs the new pages, and only then the page that points to them. If the first step fails,
 * the old state stands and later commits are safe. If the second does, the store halts, unless the
 * write was rejected for lack of space.
 *
 * The reserve guarantees space to checkpoint the WAL. If the commit or reserve_refill fails, the
 * WAL stays disabled until a later checkpoint.
 */
static belfry_status checkpoint(struct txn *txn)
{
    struct store *store = txn->store;
    struct key key;
    uint64_t salt = hash_random();
    uint64_t commit = mdb_txn_id(txn->handle);
    store->wal.usable = false;
    TRY(number_store(txn, TABLE_META, key_number(&key, SALT_KEY), salt));
    belfry_status status = lmdb_commit_txn(store, release_handle(txn), txn->error);
    bool reserve_complete = reserve_refill(&store->reserve);
    TRY(status);
    show_checkpoint(store, commit);
    store->owed_bytes = 0;
    if (reserve_complete) {
        wal_restart(&store->wal, salt + commit);
    }
    return BELFRY_OK;
}

static belfry_status commit(struct txn *txn)
{
    struct store *store = txn->store;
    if (txn->wrote) {
        enum wal_outcome outcome =
            txn->staged_all ? wal_append(&store->wal, overlay_staged(store->overlay)) : WAL_NO_ROOM;
        if (outcome == WAL_NO_ROOM) {
            return checkpoint(txn);
        }
        store->halted = outcome == WAL_UNKNOWN;
        TRY(store_health(store, txn->error));
        store->version = version_of(mdb_txn_id(txn->handle) - 1, overlay_publish(store->overlay));
    }
    if (store->wal.usable && store_owes_checkpoint(store)) {
        store->unfinished = release_handle(txn);
    }
    return BELFRY_OK;
}

void txn_ask_checkpoint(struct txn *txn)
{
    txn->wrote |= store_owes_checkpoint(txn->store);
    txn->staged_all = false;
}

belfry_status txn_commit(struct txn *txn)
{
    belfry_status status = commit(txn);
    txn_free(txn);
    return status;
}

belfry_status txn_keep_tables(struct txn *txn)
{
    return reading(txn, mdb_txn_commit(release_handle(txn)));
}

void txn_free(struct txn *txn)
{
    if (txn->handle != NULL) {
        mdb_txn_abort(release_handle(txn));
    }
}

void txn_end(struct txn *txn)
{
    if (txn->open && txn->writing) {
        txn_free(txn);
    } else if (txn->open) {
        mdb_txn_reset(txn->handle);
        drop_view(txn);
        txn->open = false;
        txn->live_cursors = 0;
    }
}

uint64_t txn_version(const struct txn *txn)
{
    return version_of(mdb_txn_id(txn->handle), txn->view.count);
}
