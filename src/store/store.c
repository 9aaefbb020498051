#include "store/environment.h"
#include "store/layout.h"
#include "store/lock_file.h"
#include "store/mapping.h"
#include "store/pages.h"
#include "store/records.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * The page size of a new store. LMDB would use the machine's, but it splits larger pages
 * incorrectly (see split_leaf_by_size), also in its free list, where no workaround reaches.
 */
#define NEW_PAGE_BYTES SMALLEST_PAGE_BYTES
#define NEW_MAP_BYTES MIB /* enough to create the tables */

/* Start-up reads the payloads' pages up to this size, so its time does not grow with theirs. */
#define START_PAYLOAD_BYTES (256 * MIB)

#define NEW_FILE BELFRY_DATA_FILE ".new"
#define UNSYNCED_FILE "unsynced"

const char *table_name(enum table table)
{
    static const char *const names[TABLE_COUNT] = {
        "meta",  "epochs", "tenants", "tags",     "rules",  "users", "names",
        "flags", "keys",   "headers", "payloads", "timers", "log"};
    return names[table];
}

int store_get_descriptor(const struct store *store)
{
    int descriptor = -1;
    mdb_env_get_fd(store->environment, &descriptor);
    return descriptor;
}

uint64_t store_file_bytes(const struct store *store)
{
    struct stat file;
    return fstat(store_get_descriptor(store), &file) == 0 ? (uint64_t)file.st_size : 0;
}

belfry_status store_health(const struct store *store, belfry_error *error)
{
    return store_status(store->halted ? MDB_PANIC : 0, "use the store", error);
}

void store_release_reserve(struct store *store)
{
    reserve_release(&store->reserve);
}

bool store_owes_checkpoint(const struct store *store)
{
    return version_revisions(store->version) > 0;
}

/* Snapshots show a checkpoint a moment before `version` does. */
uint64_t store_version(const struct store *store)
{
    MDB_envinfo info;
    mdb_env_info(store->environment, &info);
    uint64_t version = store->version;
    return MAX(version, version_of(info.me_last_txnid, 0));
}

belfry_status store_copy(struct store *store, int descriptor, belfry_error *error)
{
    return store_status(mdb_env_copyfd2(store->environment, descriptor, MDB_CP_COMPACT),
                        "copy the store", error);
}

static belfry_status lock_directory(struct store *store, const char *directory,
                                    enum store_mode mode, belfry_error *error)
{
    if (mode != STORE_READ_ONLY && g_mkdir_with_parents(directory, 0700) != 0) {
        return store_status(errno, "create the folder", error);
    }
    store->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->directory < 0) {
        return FAIL(error, BELFRY_IO, "cannot open the folder: %s", g_strerror(errno));
    }
    if (flock(store->directory, LOCK_EX | LOCK_NB) == 0) {
        return BELFRY_OK;
    }
    return errno == EWOULDBLOCK
               ? FAIL(error, BELFRY_LOCKED, "the folder is in use by another Belfry process")
               : store_status(errno, "lock the folder", error);
}

/* A new file is durable only once the folders that name it are. */
static belfry_status sync_directories(const struct store *store, belfry_error *error)
{
    int code = fsync(store->directory) == 0 ? 0 : errno;
    int parent = openat(store->directory, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0) {
        code = code == 0 && fsync(parent) != 0 ? errno : code;
        close(parent);
    }
    return store_status(code, "sync the folder", error);
}

belfry_status store_forgo_sync(struct store *store, belfry_error *error)
{
    int marker = openat(store->directory, UNSYNCED_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (marker < 0) {
        return store_status(errno, "mark the folder as unsynced", error);
    }
    close(marker);
    TRY(sync_directories(store, error));
    return store_status(mdb_env_set_flags(store->environment, MDB_NOSYNC, 1), "stop syncing",
                        error);
}

belfry_status store_resume_sync(struct store *store, belfry_error *error)
{
    TRY(store_status(mdb_env_set_flags(store->environment, MDB_NOSYNC, 0), "resume syncing",
                     error));
    TRY(store_status(mdb_env_sync(store->environment, 1), "sync the store", error));
    if (unlinkat(store->directory, UNSYNCED_FILE, 0) != 0) {
        return store_status(errno, "mark the folder as synced", error);
    }
    return sync_directories(store, error);
}

static belfry_status discard_unsynced(struct store *store, enum store_mode mode,
                                      belfry_error *error)
{
    if (faccessat(store->directory, UNSYNCED_FILE, F_OK, 0) != 0) {
        return BELFRY_OK;
    }
    if (mode != STORE_CACHE) {
        return FAIL(error, BELFRY_DAMAGED,
                    "the folder is the cache of a cluster's node that did not stop cleanly: "
                    "serve it with --postgres, which rebuilds it");
    }
    return unlinkat(store->directory, BELFRY_DATA_FILE, 0) == 0 || errno == ENOENT
               ? BELFRY_OK
               : store_status(errno, "discard " BELFRY_DATA_FILE, error);
}

/* `path` is the data directory, or with MDB_NOSUBDIR the data file. */
static belfry_status open_environment(struct store *store, const char *path, unsigned flags,
                                      belfry_error *error)
{
    TRY(store_status(mdb_env_create(&store->environment), "open " BELFRY_DATA_FILE, error));
    MDB_env *environment = store->environment;
    mdb_env_set_maxdbs(environment, TABLE_COUNT);
    mdb_env_set_maxreaders(environment, LIMIT_READERS);
    mdb_env_set_mapsize(environment, store->map_bytes);
    flags |= MDB_NOTLS;
    int code = (flags & MDB_NOLOCK) != 0
                   ? mdb_env_open(environment, path, flags, 0600)
                   : lock_file_open_environment(environment, path, store->directory, flags);
    return store_status(code, "open " BELFRY_DATA_FILE, error);
}

/* Orders keys as LMDB's own comparison does, but settles most in a word or two, without a call. */
static int compare_keys(const MDB_val *a, const MDB_val *b)
{
    struct slice left = {a->mv_data, a->mv_size};
    struct slice right = {b->mv_data, b->mv_size};
    while (left.size >= 8 && right.size >= 8) {
        if (read_be64(left.data) != read_be64(right.data)) {
            return read_be64(left.data) < read_be64(right.data) ? -1 : 1;
        }
        left = (struct slice){left.data + 8, left.size - 8};
        right = (struct slice){right.data + 8, right.size - 8};
    }
    return slice_compare(left, right);
}

static belfry_status open_table(struct txn *txn, enum table table, bool create)
{
    MDB_dbi *handle = &txn->store->tables[table];
    int code = mdb_dbi_open(txn->handle, table_name(table), create ? MDB_CREATE : 0, handle);
    if (code == MDB_NOTFOUND) {
        return FAIL(txn->error, BELFRY_DAMAGED, "the table \"%s\" is missing", table_name(table));
    }
    TRY(store_status(code, "open a table", txn->error));
    return store_status(mdb_set_compare(txn->handle, *handle, compare_keys), "open a table",
                        txn->error);
}

static belfry_status check_format(struct txn *txn)
{
    struct key key;
    struct record record;
    TRY(txn_find(txn, TABLE_META, key_number(&key, FORMAT_KEY), &record));
    uint64_t format = record.found ? take_varint(&(struct decoder){record.head}) : 0;
    if (format == 0) {
        return DAMAGED(txn, TABLE_META, key_number(&key, FORMAT_KEY), "names no format");
    }
    if (format > STORE_FORMAT) {
        return FAIL(txn->error, BELFRY_FORMAT,
                    "the store has format %" PRIu64 ", which is newer than this release's format "
                    "%d: upgrade Belfry",
                    format, STORE_FORMAT);
    }
    return BELFRY_OK;
}

static belfry_status open_tables(struct txn *txn, bool create)
{
    struct key key;
    const char format = STORE_FORMAT;
    TRY(create ? txn_begin_write(txn) : txn_begin_read(txn));
    TRY(reading(txn, mdb_dbi_open(txn->handle, NULL, 0, &txn->store->catalogue)));
    TRY(open_table(txn, TABLE_META, create));
    TRY(create ? txn_put(txn, TABLE_META, key_number(&key, FORMAT_KEY), (struct slice){&format, 1},
                         SLICE(""))
               : check_format(txn));
    for (enum table table = TABLE_META + 1; table < TABLE_COUNT; table++) {
        TRY(open_table(txn, table, create));
    }
    return create ? txn_commit(txn) : txn_keep_tables(txn);
}

static belfry_status open_file(struct store *store, const char *path, unsigned flags, bool create,
                               belfry_error *error)
{
    TRY(open_environment(store, path, flags, error));
    struct txn txn = {store, error};
    belfry_status status = open_tables(&txn, create);
    txn_free(&txn);
    return status;
}

/* Creates NEW_FILE with just its meta pages, which set the page size. Returns an errno. */
static int write_meta_pages(int directory)
{
    char pages[META_PAGES][NEW_PAGE_BYTES] = {};
    for (size_t i = 0; i < META_PAGES; i++) {
        struct meta meta = meta_make_initial(i, NEW_PAGE_BYTES);
        memcpy(pages[i], &meta, sizeof meta);
    }
    int file = openat(directory, NEW_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) {
        return errno;
    }
    int code = write_whole(file, (struct slice){(const char *)pages, sizeof pages}, 0);
    close(file);
    return code;
}

/* The file gets its name once it is whole, so one that is empty or cut short is always damage. */
static belfry_status create_if_missing(struct store *store, const char *directory,
                                       belfry_error *error)
{
    if (faccessat(store->directory, BELFRY_DATA_FILE, F_OK, 0) == 0 || errno != ENOENT) {
        return BELFRY_OK;
    }
    g_autofree char *path = g_build_filename(directory, NEW_FILE, NULL);
    unlinkat(store->directory, NEW_FILE, 0);
    TRY(store_status(write_meta_pages(store->directory), "create " BELFRY_DATA_FILE, error));
    store->map_bytes = NEW_MAP_BYTES;
    TRY(open_file(store, path, MDB_NOSUBDIR | MDB_NOLOCK, true, error));
    g_clear_pointer(&store->environment, mdb_env_close);
    int renamed = renameat(store->directory, NEW_FILE, store->directory, BELFRY_DATA_FILE);
    return store_status(renamed == 0 ? 0 : errno, "create " BELFRY_DATA_FILE, error);
}

/* Verifies the data file, and sets `page_bytes` and `map_bytes` in `store`. */
static belfry_status inspect_file(struct store *store, enum store_mode mode, belfry_error *error)
{
    int file = openat(store->directory, BELFRY_DATA_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return store_status(errno, "open " BELFRY_DATA_FILE, error);
    }
    bool read_only = mode == STORE_READ_ONLY;
    uint64_t data_bytes = 0;
    belfry_status status = pages_verify(file, read_only ? PAGES_ALL : START_PAYLOAD_BYTES,
                                        &store->page_bytes, &data_bytes, error);
    if (status == BELFRY_OK) {
        status = mapping_choose_size(file, data_bytes, read_only ? 0 : LARGEST_MAP_BYTES,
                                     &store->map_bytes, error);
    }
    close(file);
    return status;
}

static belfry_status recover(struct txn *txn)
{
    struct store *store = txn->store;
    struct key key;
    uint64_t salt = 0;
    TRY(txn_begin_read(txn));
    store->map = txn_map_start(txn);
    TRY(number_load(txn, TABLE_META, key_number(&key, SALT_KEY), &salt));
    uint64_t commit = mdb_txn_id(txn->handle);
    TRY(wal_recover(store->directory, salt + commit, store->overlay, txn->error));
    store->version = version_of(commit, overlay_publish(store->overlay));
    return BELFRY_OK;
}

static belfry_status open_existing(struct store *store, const char *directory, unsigned flags,
                                   belfry_error *error)
{
    TRY(open_file(store, directory, flags, false, error));
    struct txn txn = {store, error};
    belfry_status status = recover(&txn);
    txn_free(&txn);
    return status;
}

static belfry_status open_parts(struct store *store, const char *directory, enum store_mode mode,
                                belfry_error *error)
{
    TRY(lock_directory(store, directory, mode, error));
    TRY(discard_unsynced(store, mode, error));
    if (mode == STORE_READ_ONLY) {
        TRY(inspect_file(store, mode, error));
        return open_existing(store, directory, MDB_RDONLY | MDB_NOLOCK, error);
    }
    TRY(create_if_missing(store, directory, error));
    TRY(inspect_file(store, mode, error));
    TRY(open_existing(store, directory, 0, error));
    reserve_open(&store->reserve, store->directory);
    TRY(mode == STORE_CACHE ? BELFRY_OK : wal_open(&store->wal, store->directory, error));
    return sync_directories(store, error);
}

belfry_status store_open(const char *directory, enum store_mode mode, struct store **store,
                         belfry_error *error)
{
    *store = g_new0(struct store, 1);
    (*store)->directory = (*store)->reserve.descriptor = (*store)->wal.descriptor = -1;
    (*store)->overlay = overlay_renew(NULL);
    pthread_mutex_init(&(*store)->mutex, NULL);
    pthread_mutex_init(&(*store)->commit_mutex, NULL);
    if (open_parts(*store, directory, mode, error) != BELFRY_OK) {
        g_clear_pointer(store, store_close);
        return error_prefix(error, "%s: ", directory);
    }
    return BELFRY_OK;
}

void store_close(struct store *store)
{
    g_clear_pointer(&store->unfinished, mdb_txn_abort);
    g_clear_pointer(&store->environment, mdb_env_close);
    wal_close(&store->wal, store->directory, store->halted || store_owes_checkpoint(store));
    if (store->directory >= 0) {
        close(store->directory);
    }
    reserve_close(&store->reserve);
    overlay_release(store->overlay);
    pthread_mutex_destroy(&store->mutex);
    pthread_mutex_destroy(&store->commit_mutex);
    g_free(store);
}
