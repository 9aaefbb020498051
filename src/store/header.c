#include "store/header.h"

#include "base/id_map.h"
#include "inbox/runs.h"

/* The time is stored as its distance from the arrival, which is mostly zero. */
void header_encode(belfry_buffer *buffer, const struct header *header)
{
    put_varint(buffer, header->id);
    put_varint(buffer, header->tenant);
    put_varint(buffer, header->rule);
    put_varint(buffer, header->form);
    put_time(buffer, header->arrived_ms);
    put_time(buffer, header->time_ms - header->arrived_ms);
    put_time(buffer, header->expires_ms);
    put_bytes(buffer, header->tags);
}

struct header header_take(struct decoder *in)
{
    struct header header;
    header.id = take_varint(in);
    header.tenant = take_varint(in);
    header.rule = take_varint(in);
    header.form = (unsigned)take_varint(in);
    header.arrived_ms = take_time(in);
    bool overflow = __builtin_add_overflow(header.arrived_ms, take_time(in), &header.time_ms);
    header.expires_ms = take_time(in);
    header.tags = take_bytes(in);
    in->failed |= overflow || header.id == 0 || header.id >= ID_END ||
                  (header.rule == 0 && !header_is_direct(&header));
    return header;
}

belfry_status header_decode(struct txn *txn, const struct record *record, struct header *header)
{
    struct decoder in = {record->head};
    *header = header_take(&in);
    in.failed |= header->id != record_number(record);
    return record_decoded(txn, record, &in);
}

belfry_status header_load(struct txn *txn, uint64_t tenant, uint64_t id, struct header *header,
                          struct record *record)
{
    struct key key;
    *header = (struct header){0};
    TRY(txn_find(txn, TABLE_HEADERS, key_number(&key, id), record));
    if (record->found) {
        TRY(header_decode(txn, record, header));
    }
    if (header->tenant != tenant) {
        *header = (struct header){0};
    }
    return BELFRY_OK;
}

static void put_users(belfry_buffer *buffer, const number_vector *users)
{
    put_varint(buffer, users->count);
    for (uint32_t i = 0; i < users->count; i++) {
        put_varint(buffer, users->items[i]);
    }
}

void audience_encode(belfry_buffer *buffer, const struct audience *audience)
{
    if (audience->users.count + audience->except.count + audience->frozen.count > 0) {
        put_users(buffer, &audience->users);
        put_users(buffer, &audience->except);
        put_users(buffer, &audience->frozen);
    }
}

static void take_users(struct decoder *in, number_vector *users)
{
    for (uint64_t left = take_varint(in); left > 0 && !in->failed; left--) {
        uint64_t user = take_varint(in);
        in->failed |= user == 0 || user >= ID_MAP_END;
        VECTOR_PUSH(users, user);
    }
}

bool audience_decode(struct slice bytes, const struct header *header, struct audience *audience)
{
    struct decoder in = {bytes};
    audience->users.count = audience->except.count = audience->frozen.count = 0;
    audience->recipients.count = audience->excepted.count = 0;
    if (bytes.size == 0) {
        return true;
    }
    take_users(&in, &audience->users);
    take_users(&in, &audience->except);
    take_users(&in, &audience->frozen);
    for (uint32_t i = 0; i < audience->except.count; i++) {
        VECTOR_PUSH(&audience->excepted, audience->except.items[i]);
    }
    numbers_sort(&audience->excepted);
    const number_vector *listed =
        (header->form & FORM_FREEZE) != 0 ? &audience->frozen : &audience->users;
    for (uint32_t i = 0; i < listed->count; i++) {
        if (!numbers_have(&audience->excepted, listed->items[i])) {
            VECTOR_PUSH(&audience->recipients, listed->items[i]);
        }
    }
    return decoder_done(&in);
}

belfry_status audience_load(struct txn *txn, const struct record *record,
                            const struct header *header, struct audience *audience)
{
    struct slice tail;
    TRY(txn_tail(txn, record, &tail));
    return audience_decode(tail, header, audience)
               ? BELFRY_OK
               : DAMAGED(txn, record->table, record->key, "has a malformed audience");
}

void audience_free(struct audience *audience)
{
    VECTOR_FREE(&audience->users);
    VECTOR_FREE(&audience->except);
    VECTOR_FREE(&audience->frozen);
    VECTOR_FREE(&audience->recipients);
    VECTOR_FREE(&audience->excepted);
}
