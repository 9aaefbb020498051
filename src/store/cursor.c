#include "store/cursor.h"

#include "store/layout.h"
#include "store/seal.h"

/* Cursors outlive snapshots, and one that is already on the right page skips the descent. */
belfry_status cursor_of(struct txn *txn, enum table table, bool scan, MDB_cursor **cursor)
{
    unsigned slot = table + (scan ? TABLE_COUNT : 0);
    if ((txn->live_cursors >> slot & 1) == 0) {
        TRY(reading(txn, txn->cursors[slot] != NULL
                             ? mdb_cursor_renew(txn->handle, txn->cursors[slot])
                             : mdb_cursor_open(txn->handle, txn->store->tables[table],
                                               &txn->cursors[slot])));
        txn->live_cursors |= 1U << slot;
    }
    *cursor = txn->cursors[slot];
    return BELFRY_OK;
}

void cursors_close(struct txn *txn, enum table table)
{
    for (unsigned slot = table; slot < G_N_ELEMENTS(txn->cursors); slot += TABLE_COUNT) {
        g_clear_pointer(&txn->cursors[slot], mdb_cursor_close);
        txn->live_cursors &= ~(1U << slot);
    }
}

static belfry_status move(struct txn *txn, MDB_cursor *cursor, MDB_cursor_op operation,
                          struct slice key, struct record *record)
{
    MDB_val found_key = {key.size, (void *)key.data};
    MDB_val value = {0};
    int code = mdb_cursor_get(cursor, &found_key, &value, operation);
    *record = (struct record){.found = code == 0, .table = record->table};
    if (code != 0) {
        return code == MDB_NOTFOUND ? BELFRY_OK : reading(txn, code);
    }
    struct revision sealed = {
        record->table, {found_key.mv_data, found_key.mv_size}, {value.mv_data, value.mv_size}};
    if (!txn->writing && !(page_holds(txn->store->page_bytes, sealed.key) &&
                           page_holds(txn->store->page_bytes, sealed.value))) {
        return DAMAGED(txn, record->table, key, "lies in a malformed page");
    }
    return record_unseal(txn, sealed, record);
}

/*
 * A search that a damaged key misleads ends next to that key. So a key is absent only if the
 * records on both sides are sound and in order.
 */
belfry_status cursor_find(struct txn *txn, enum table table, struct slice key,
                          struct record *record)
{
    MDB_cursor *cursor = NULL;
    *record = (struct record){.table = table};
    TRY(cursor_of(txn, table, false, &cursor));
    TRY(move(txn, cursor, MDB_SET_RANGE, key, record));
    if (record->found && slice_equal(record->key, key)) {
        return BELFRY_OK;
    }
    bool ordered = !record->found || slice_compare(record->key, key) > 0;
    TRY(move(txn, cursor, record->found ? MDB_PREV : MDB_LAST, key, record));
    if (!ordered || (record->found && slice_compare(record->key, key) >= 0)) {
        return DAMAGED(txn, table, key, "is out of order");
    }
    *record = (struct record){.table = table};
    return BELFRY_OK;
}

belfry_status cursor_seek(struct txn *txn, enum table table, struct slice key,
                          struct record *record)
{
    MDB_cursor *cursor = NULL;
    /* The look-up would notice a damaged key that leads the search astray. */
    TRY(key.size > 0 ? cursor_find(txn, table, key, record) : BELFRY_OK);
    *record = (struct record){.table = table};
    TRY(cursor_of(txn, table, true, &cursor));
    return move(txn, cursor, key.size > 0 ? MDB_SET_RANGE : MDB_FIRST, key, record);
}

belfry_status cursor_next(struct txn *txn, struct record *record)
{
    return move(txn, txn->cursors[TABLE_COUNT + record->table], MDB_NEXT, SLICE(""), record);
}
