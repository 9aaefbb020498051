#include "store/payload.h"

void payload_encode(belfry_buffer *head, belfry_buffer *tail, const struct payload *payload)
{
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++) {
        buffer_append(head, payload->pieces[piece]);
        put_varint(tail, payload->pieces[piece].size);
    }
    buffer_append(tail, payload->key);
}

belfry_status payload_decode(struct txn *txn, const struct record *record, struct payload *payload)
{
    struct decoder text = {record->head};
    struct decoder sizes = {0};
    TRY(txn_tail(txn, record, &sizes.rest));
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++) {
        payload->pieces[piece] = take_exactly(&text, take_varint(&sizes));
    }
    payload->key = take_rest(&sizes);
    text.failed |= sizes.failed || payload->key.size > LIMIT_NAME_BYTES;
    return record_decoded(txn, record, &text);
}

belfry_status payload_load(struct txn *txn, uint64_t id, struct payload *payload)
{
    struct key key;
    struct record record;
    TRY(txn_find(txn, TABLE_PAYLOADS, key_number(&key, id), &record));
    return record.found ? payload_decode(txn, &record, payload)
                        : DAMAGED(txn, TABLE_PAYLOADS, key_number(&key, id), "is missing");
}
