#include "store/seal.h"

#include "base/hash.h"

#include <inttypes.h>

#define CHECKSUM_BYTES 4

void txn_report(struct txn *txn, enum table table, struct slice key, const char *fault)
{
    bool numbered = table == TABLE_HEADERS || table == TABLE_PAYLOADS || table == TABLE_LOG;
    if (numbered && key.size == 8) {
        error_set(txn->error, BELFRY_DAMAGED, "the record of %s %" PRIu64 " in \"%s\" %s",
                  table == TABLE_LOG ? "change" : "notification", read_be64(key.data),
                  table_name(table), fault);
        return;
    }
    char hex[2 * 32 + 1] = "";
    for (size_t i = 0; i < MIN(key.size, sizeof hex / 2); i++) {
        g_snprintf(hex + 2 * i, 3, "%02x", (unsigned char)key.data[i]);
    }
    error_set(txn->error, BELFRY_DAMAGED, "the record with key %s in \"%s\" %s", hex,
              table_name(table), fault);
}

static uint32_t checksum(enum table table, struct slice key, struct slice bytes)
{
    return (uint32_t)(hash_stable(bytes) + 3 * hash_stable(key) + table);
}

static belfry_status unseal(struct txn *txn, const struct record *record, struct decoder *in,
                            uint64_t size, struct slice *bytes)
{
    *bytes = take_exactly(in, size);
    struct slice sum = take_exactly(in, CHECKSUM_BYTES);
    if (in->failed || record->key.size < 8 ||
        read_be32(sum.data) != checksum(record->table, record->key, *bytes)) {
        return DAMAGED(txn, record->table, record->key, "fails its checksum");
    }
    return BELFRY_OK;
}

belfry_status record_unseal(struct txn *txn, struct revision sealed, struct record *record)
{
    struct decoder in = {sealed.value};
    *record = (struct record){true, sealed.table, sealed.key};
    TRY(unseal(txn, record, &in, take_varint(&in), &record->head));
    record->sealed_tail = in.rest;
    return BELFRY_OK;
}

belfry_status txn_tail(struct txn *txn, const struct record *record, struct slice *tail)
{
    struct decoder in = {record->sealed_tail};
    *tail = SLICE("");
    return in.rest.size > 0 ? unseal(txn, record, &in, in.rest.size - CHECKSUM_BYTES, tail)
                            : BELFRY_OK;
}

static char *seal(char *at, enum table table, struct slice key, struct slice bytes)
{
    at = slice_copy(at, bytes);
    write_be32(at, checksum(table, key, bytes));
    return at + CHECKSUM_BYTES;
}

size_t sealed_bytes(struct slice head, struct slice tail)
{
    return varint_bytes(head.size) + head.size + CHECKSUM_BYTES +
           (tail.size > 0 ? tail.size + CHECKSUM_BYTES : 0);
}

void record_seal(char *value, enum table table, struct slice key, struct slice head,
                 struct slice tail)
{
    char *at = seal(write_varint(value, head.size), table, key, head);
    if (tail.size > 0) {
        seal(at, table, key, tail);
    }
}
