/* LMDB's calls that can write to the data file, with workarounds and accurate errors. */
#ifndef STORE_LMDB_WRITE_H
#define STORE_LMDB_WRITE_H

#include "store/store.h"

#include <lmdb.h>

/*
 * Inserts or replaces the record of `key`, with the mdb_cursor_put `flags`. `value` gives the size,
 * and receives the address at which the caller must write the bytes.
 */
belfry_status lmdb_reserve_record(struct txn *txn, enum table table, struct slice key,
                                  MDB_val *value, unsigned flags);

/* Deletes the record of `key`, if there is one. */
belfry_status lmdb_delete_record(struct txn *txn, enum table table, struct slice key);

/* Deletes every record of `table`. */
belfry_status lmdb_clear_table(struct txn *txn, enum table table);

/* Commits and frees `handle`. Halts the store if it is unknown whether the commit is stored. */
belfry_status lmdb_commit_txn(struct store *store, MDB_txn *handle, belfry_error *error);

#endif
