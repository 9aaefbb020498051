/*
 * Checksummed records in LMDB tables. records.h says what each table holds.
 *
 * A record's value has a head and an optional tail, each with a checksum that also covers the
 * table and the key. So a small head can be read without paying for a large tail:
 *
 *     varint size of head | head | checksum | tail | checksum        (4 bytes each, big-endian)
 *
 * An LMDB commit, here a checkpoint, copies a page or more of each table and syncs twice. So a
 * small commit only goes to the write-ahead log (wal.h), and to the overlay (overlay.h) for
 * readers, while LMDB's transaction stays open for the next. Opening a store reads the log into the
 * overlay.
 *
 * Slices that a transaction returns last until it ends or, if it writes, until it next writes.
 */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "base/codec.h"
#include "base/error.h"
#include "base/limits.h"
#include "store/overlay.h"

/* Raise this, and add a step to migration.c, whenever old releases could not use what is stored. */
#define STORE_FORMAT 2

/* An open folder. Any thread may use it. */
struct store;

enum store_mode {
    STORE_READ_ONLY,
    STORE_READ_WRITE,
    STORE_CACHE /* the same, but a store that was left unsynced is emptied, not refused */
};

/*
 * Takes the folder for this process alone. To write, it creates what is missing. It verifies LMDB's
 * pages (pages.h): all of them if it only reads, and otherwise all but a large store's payloads.
 */
belfry_status store_open(const char *directory, enum store_mode mode, struct store **store,
                         belfry_error *error);
void store_close(struct store *store);

/*
 * For a store that can be rebuilt: commits no longer wait for the disk. The folder is marked as
 * unsynced until store_resume_sync, so that nobody trusts what a power cut leaves of it.
 */
belfry_status store_forgo_sync(struct store *store, belfry_error *error);
belfry_status store_resume_sync(struct store *store, belfry_error *error);

/*
 * Fails once a commit has failed in its last step. Only opening the store again shows whether that
 * commit reached the disk, so until then every transaction is refused.
 */
belfry_status store_health(const struct store *store, belfry_error *error);

/* For the writer: lets the next commit have the disk space that is held back (reserve.h). */
void store_release_reserve(struct store *store);

/* Whether any commit is in the write-ahead log alone. */
bool store_owes_checkpoint(const struct store *store);

/* Rises with each commit that wrote something. */
uint64_t store_version(const struct store *store);
uint64_t store_file_bytes(const struct store *store);

/* Writes a compacted copy of the last checkpoint. */
belfry_status store_copy(struct store *store, int descriptor, belfry_error *error);

/* One transaction after another. Start from {store}; `error` receives every failure. */
struct txn {
    struct store *store;
    belfry_error *error;
    bool open;
    bool writing;
    struct MDB_txn *handle;
    struct MDB_cursor *cursors[2 * TABLE_COUNT]; /* for look-ups, then for scans */
    uint32_t live_cursors;                       /* a bit for each that belongs to `handle` */

    /* A snapshot's: */
    struct overlay_view view;
    struct merge *merges; /* one for each table, once it scans */

    /* A writer's: */
    bool wrote;
    bool staged_all; /* so the log can take its commit */
};

/* Takes a snapshot. While it is open, no freed page is reused: end it before waiting. */
belfry_status txn_begin_read(struct txn *txn);

/* Before another thread writes or closes the store, this one must ask for a checkpoint. */
belfry_status txn_begin_write(struct txn *txn);

/* Makes the commit a checkpoint. */
void txn_ask_checkpoint(struct txn *txn);

/* Returns once the writes are on disk. Ends the transaction either way. */
belfry_status txn_commit(struct txn *txn);

/* Ends the transaction, if one is open, and discards its writes. */
void txn_end(struct txn *txn);
void txn_free(struct txn *txn);

/* The store_version that a snapshot shows. */
uint64_t txn_version(const struct txn *txn);

struct record {
    bool found;
    enum table table;
    struct slice key;
    struct slice head;        /* verified */
    struct slice sealed_tail; /* for txn_tail */
};

/* Looks up a key. Absence is no error, and is reported only if the neighbours are sound. */
belfry_status txn_find(struct txn *txn, enum table table, struct slice key, struct record *record);

#define PREFETCH_RECORDS 32

/*
 * A hint that a snapshot will look up these numbers next, in a table whose keys are numbers.
 * Returns how many of them it came upon, which vouches for nothing.
 */
size_t txn_prefetch(const struct txn *txn, enum table table, const uint64_t *numbers, size_t count);

/* Verifies a record's tail. */
belfry_status txn_tail(struct txn *txn, const struct record *record, struct slice *tail);

/*
 * A scan: the first record at or after `key`, then the next. A table has one scan at a time, which
 * look-ups leave alone; after writing to that table, seek again. A damaged record gives an error,
 * with `found` set if the scan can go on.
 */
belfry_status txn_seek(struct txn *txn, enum table table, struct slice key, struct record *record);
belfry_status txn_next(struct txn *txn, struct record *record);

belfry_status txn_put(struct txn *txn, enum table table, struct slice key, struct slice head,
                      struct slice tail);

/* The same for a key above all others. It fills pages to the brim. */
belfry_status txn_append(struct txn *txn, enum table table, struct slice key, struct slice head,
                         struct slice tail);

/* Absence is no error. */
belfry_status txn_delete(struct txn *txn, enum table table, struct slice key);

/* Deletes every record of a table. The transaction must not have read that table. */
belfry_status txn_clear(struct txn *txn, enum table table);

/* How many records LMDB believes a table to hold. */
belfry_status txn_count(struct txn *txn, enum table table, uint64_t *count);

/* Reports a record as BELFRY_DAMAGED. `fault` completes "the record ...". */
void txn_report(struct txn *txn, enum table table, struct slice key, const char *fault);

#define DAMAGED(txn, table, key, fault) (txn_report(txn, table, key, fault), BELFRY_DAMAGED)

/* A key: big-endian numbers, then perhaps a name. */
struct key {
    size_t size;
    char bytes[8 + LIMIT_NAME_BYTES];
};

static inline struct slice key_number(struct key *key, uint64_t number)
{
    write_be64(key->bytes, number);
    key->size = 8;
    return (struct slice){key->bytes, key->size};
}

static inline struct slice key_numbers(struct key *key, uint64_t first, uint64_t second)
{
    write_be64(key->bytes, first);
    write_be64(key->bytes + 8, second);
    key->size = 16;
    return (struct slice){key->bytes, key->size};
}

static inline struct slice key_named(struct key *key, uint64_t number, struct slice name)
{
    ASSERT(name.size <= LIMIT_NAME_BYTES);
    write_be64(key->bytes, number);
    slice_copy(key->bytes + 8, name);
    key->size = 8 + name.size;
    return (struct slice){key->bytes, key->size};
}

/* Every record's key begins with a number. */
static inline uint64_t record_number(const struct record *record)
{
    return read_be64(record->key.data);
}

/* What follows that number. */
static inline struct slice record_name(const struct record *record)
{
    return (struct slice){record->key.data + 8, record->key.size - 8};
}

/* Whether a scan is still among the keys that begin with `number`. */
static inline bool record_under(const struct record *record, uint64_t number)
{
    return record->found && record_number(record) == number;
}

#endif
