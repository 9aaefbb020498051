#include "cluster/dump.h"

#include "cluster/limits.h"
#include "cluster/seal.h"
#include "store/records.h"

#include <inttypes.h>

struct dump {
    struct txn *txn;
    chunk_sink sink;
    void *context;
    belfry_buffer chunk;
    uint64_t number;
};

static belfry_status send_chunk(struct dump *dump)
{
    seal_append(&dump->chunk, dump->number++);
    TRY(dump->sink(dump->context, buffer_slice(&dump->chunk), dump->txn->error));
    dump->chunk.size = 0;
    return BELFRY_OK;
}

static belfry_status write_record(struct dump *dump, const struct record *record)
{
    struct slice tail;
    if (record->table == TABLE_META && record_number(record) > LEDGER_KEY) {
        return BELFRY_OK;
    }
    TRY(txn_tail(dump->txn, record, &tail));
    put_varint(&dump->chunk, record->table);
    put_bytes(&dump->chunk, record->key);
    put_bytes(&dump->chunk, record->head);
    put_bytes(&dump->chunk, tail);
    return dump->chunk.size >= LIMIT_CHUNK_BYTES ? send_chunk(dump) : BELFRY_OK;
}

/* The log is trimmed on the strength of a dump, so one that misses a record must fail. */
static belfry_status write_table(struct dump *dump, enum table table)
{
    struct record record;
    uint64_t left = 0;
    TRY(txn_count(dump->txn, table, &left));
    TRY(txn_seek(dump->txn, table, SLICE(""), &record));
    for (; record.found && left > 0; left--) {
        TRY(write_record(dump, &record));
        TRY(txn_next(dump->txn, &record));
    }
    if (record.found || left > 0) {
        return FAIL(dump->txn->error, BELFRY_DAMAGED, "the table \"%s\" miscounts its records",
                    table_name(table));
    }
    return BELFRY_OK;
}

belfry_status dump_write(struct txn *txn, chunk_sink sink, void *context)
{
    struct dump dump = {txn, sink, context};
    belfry_status status = BELFRY_OK;
    for (enum table table = 0; table < TABLE_COUNT && status == BELFRY_OK; table++) {
        status = write_table(&dump, table);
    }
    if (status == BELFRY_OK) {
        status = send_chunk(&dump);
    }
    belfry_buffer_free(&dump.chunk);
    return status;
}

/* The record of the format stays, as a new cluster's snapshot has no chunks. */
belfry_status dump_clear(struct txn *txn)
{
    struct key key;
    for (enum table table = TABLE_META + 1; table < TABLE_COUNT; table++) {
        TRY(txn_clear(txn, table));
    }
    TRY(txn_delete(txn, TABLE_META, key_number(&key, LEDGER_KEY)));
    return txn_delete(txn, TABLE_META, key_number(&key, PLACE_KEY));
}

belfry_status dump_load(struct txn *txn, struct slice chunk, uint64_t number)
{
    if (!seal_break(&chunk, number)) {
        return FAIL(txn->error, BELFRY_DAMAGED,
                    "chunk %" PRIu64 " of the snapshot fails its checksum", number);
    }
    for (struct decoder in = {chunk}; in.rest.size > 0;) {
        uint64_t table = take_varint(&in);
        struct slice key = take_bytes(&in);
        struct slice head = take_bytes(&in);
        struct slice tail = take_bytes(&in);
        if (in.failed || table >= TABLE_COUNT) {
            return FAIL(txn->error, BELFRY_DAMAGED,
                        "chunk %" PRIu64 " of the snapshot is malformed", number);
        }
        TRY((table == TABLE_META ? txn_put : txn_append)(txn, (enum table)table, key, head, tail));
    }
    return BELFRY_OK;
}
