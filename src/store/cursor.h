/* Reading the records that LMDB holds, without the overlay. Otherwise as their txn_ namesakes. */
#ifndef STORE_CURSOR_H
#define STORE_CURSOR_H

#include "store/environment.h"

/* A table has one cursor for look-ups and writes, and one for its scan. */
belfry_status cursor_of(struct txn *txn, enum table table, bool scan, MDB_cursor **cursor);
void cursors_close(struct txn *txn, enum table table);

belfry_status cursor_find(struct txn *txn, enum table table, struct slice key,
                          struct record *record);
belfry_status cursor_seek(struct txn *txn, enum table table, struct slice key,
                          struct record *record);
belfry_status cursor_next(struct txn *txn, struct record *record);

#endif
