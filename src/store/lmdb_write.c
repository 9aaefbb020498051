#include "store/lmdb_write.h"

#include "store/cursor.h"
#include "store/layout.h"
#include "store/mapping.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* File systems allocate up to 2 MiB at a time, so they can reject a write with that much free. */
#define PROBE_BYTES (4 * MIB)

static bool is_disk_nearly_full(int file)
{
    struct statvfs disk;
    return fstatvfs(file, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize < PROBE_BYTES;
}

/* Appends PROBE_BYTES to `file`, and truncates them again. Returns an errno. */
static int probe_append(int file)
{
    static const char zeros[64 * KIB];
    struct stat status;
    if (fstat(file, &status) != 0) {
        return errno;
    }
    int code = 0;
    for (size_t total = 0; code == 0 && total < PROBE_BYTES;) {
        ssize_t written = pwrite(file, zeros, sizeof zeros, status.st_size + (off_t)total);
        code = written > 0 ? 0 : written < 0 ? errno : EIO;
        total += (size_t)written;
    }
    G_GNUC_UNUSED int ignored = ftruncate(file, status.st_size); /* trailing zeros are valid */
    return code;
}

/*
 * Returns the errno that a short write hid. The probe detects quotas, RLIMIT_FSIZE and a failed
 * disk. Free space is read first, because XFS reclaims preallocated blocks to satisfy the probe.
 */
static int diagnose_short_write(int file)
{
    bool nearly_full = is_disk_nearly_full(file);
    int code = probe_append(file);
    return code != 0 ? code : nearly_full ? ENOSPC : EIO;
}

/*
 * Converts the `code` of an LMDB call before which errno was cleared. LMDB returns EIO for a short
 * write too, which leaves errno unset. Puts and deletions write when they spill dirty pages.
 */
static belfry_status convert_result(const struct store *store, int code, belfry_error *error)
{
    if (code == MDB_MAP_FULL) {
        return mapping_report_full(store->map_bytes, error);
    }
    if (code == EIO && errno != EIO) {
        code = diagnose_short_write(store_get_descriptor(store));
    }
    return store_status(code, "write to the store", error);
}

/*
 * Works around ITS#9806, fixed in LMDB 0.9.30. To insert a node of at most a 16th of a page into a
 * full leaf of 32 nodes or more, LMDB splits the leaf by node count. If the other half takes fewer
 * bytes than the new node, that fails with MDB_PAGE_FULL. Sixteen of Belfry's smallest nodes take
 * 384 bytes, so it cannot happen with 4 KiB pages, nor for a value in overflow pages.
 *
 * For a larger node LMDB splits by size. So this stores a placeholder that is just large enough,
 * which the record then replaces without a split. Returns an LMDB result code.
 */
static int split_leaf_by_size(const struct store *store, MDB_cursor *cursor, MDB_val key,
                              size_t value_bytes)
{
    MDB_val placeholder = {store->page_bytes / 16};
    return store->page_bytes <= SMALLEST_PAGE_BYTES || value_bytes >= placeholder.mv_size
               ? 0
               : mdb_cursor_put(cursor, &key, &placeholder, MDB_RESERVE);
}

belfry_status lmdb_reserve_record(struct txn *txn, enum table table, struct slice key,
                                  MDB_val *value, unsigned flags)
{
    MDB_val stored_key = {key.size, (void *)key.data};
    MDB_cursor *cursor = nullptr;
    TRY(cursor_of(txn, table, false, &cursor));
    errno = 0;
    int code = flags == MDB_APPEND
                   ? 0
                   : split_leaf_by_size(txn->store, cursor, stored_key, value->mv_size);
    if (code == 0) {
        code = mdb_cursor_put(cursor, &stored_key, value, flags | MDB_RESERVE);
    }
    return convert_result(txn->store, code, txn->error);
}

belfry_status lmdb_delete_record(struct txn *txn, enum table table, struct slice key)
{
    MDB_val stored_key = {key.size, (void *)key.data};
    /* A deletion may merge the pages under a cursor, so none is kept across it. */
    cursors_close(txn, table);
    errno = 0;
    int code = mdb_del(txn->handle, txn->store->tables[table], &stored_key, nullptr);
    return convert_result(txn->store, code == MDB_NOTFOUND ? 0 : code, txn->error);
}

belfry_status lmdb_clear_table(struct txn *txn, enum table table)
{
    errno = 0;
    int code = mdb_drop(txn->handle, txn->store->tables[table], 0);
    return convert_result(txn->store, code, txn->error);
}

static bool has_panicked(const struct store *store)
{
    MDB_txn *probe = nullptr;
    int code = mdb_txn_begin(store->environment, nullptr, MDB_RDONLY, &probe);
    if (code == 0) {
        mdb_txn_abort(probe);
    }
    return code == MDB_PANIC;
}

/*
 * LMDB treats any failed write of a meta page as fatal, but a full copy-on-write file system
 * rejects even that overwrite. If `commit` did not reach the page cache, and a sync confirms that
 * the disk agrees, it is an ordinary failed commit: this clears LMDB's flag and returns true.
 *
 * LMDB has no call for that, and reopening the environment would invalidate the open snapshots. So
 * the flag is cleared directly, after checking that the structure has the expected layout.
 */
static bool clear_panic(struct store *store, size_t commit)
{
    struct environment_prefix *prefix = (struct environment_prefix *)store->environment;
    MDB_envinfo info;
    unsigned public_flags = 0;
    mdb_env_info(store->environment, &info);
    mdb_env_get_flags(store->environment, &public_flags);
    if (info.me_last_txnid >= commit || prefix->data_descriptor != store_get_descriptor(store) ||
        (prefix->flags & ~ENVIRONMENT_ACTIVE) != (public_flags | ENVIRONMENT_PANICKED) ||
        mdb_env_sync(store->environment, true) != 0) {
        return false;
    }
    prefix->flags &= ~ENVIRONMENT_PANICKED;
    return true;
}

belfry_status lmdb_commit_txn(struct store *store, MDB_txn *handle, belfry_error *error)
{
    size_t commit = mdb_txn_id(handle);
    pthread_mutex_lock(&store->commit_mutex);
    errno = 0;
    int code = mdb_txn_commit(handle);
    belfry_status status = convert_result(store, code, error);
    if (code != 0 && has_panicked(store) &&
        !(is_lack_of_room(code) && clear_panic(store, commit))) {
        store->halted = true;
        status = store_health(store, error);
    }
    pthread_mutex_unlock(&store->commit_mutex);
    return status;
}
