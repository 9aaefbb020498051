#include "store/change.h"

#include "base/id_map.h"

static void put_change(belfry_buffer *buffer, const struct change *change)
{
    put_varint(buffer, change->kind);
    if (change_has_header(change)) {
        header_encode(buffer, &change->header);
        return;
    }
    put_varint(buffer, change->tenant);
    put_varint(buffer, change->subject);
    if (change->kind == CHANGE_MARK) {
        mark_encode(buffer, &change->mark);
    } else {
        put_varint(buffer, change->amount);
        buffer_append(buffer, change->text);
    }
}

static void take_change(struct decoder *in, uint64_t number, struct change *change)
{
    *change = (struct change){.kind = (enum change_kind)take_varint(in), .number = number};
    if (change_has_header(change)) {
        change->header = header_take(in);
        change->tenant = change->header.tenant;
        return;
    }
    change->tenant = take_varint(in);
    change->subject = take_varint(in);
    if (change->kind == CHANGE_MARK) {
        change->mark = mark_take(in);
    } else {
        change->amount = take_varint(in);
        change->text = take_rest(in);
    }
}

struct slice journal_append(belfry_buffer *journal, const struct change *change)
{
    put_varint(journal, change->number);
    put_bytes(journal, change->audience);
    size_t start = section_begin(journal);
    put_change(journal, change);
    section_end(journal, start);
    return buffer_since(journal, start);
}

bool journal_next(struct decoder *journal, struct change *change)
{
    if (journal->rest.size == 0) {
        return false;
    }
    uint64_t number = take_varint(journal);
    struct slice audience = take_bytes(journal);
    struct decoder head = {take_section(journal)};
    take_change(&head, number, change);
    change->audience = audience;
    ASSERT(!journal->failed && decoder_done(&head));
    return true;
}

belfry_status change_decode(struct txn *txn, const struct record *record, struct change *change)
{
    struct decoder in = {record->head};
    take_change(&in, record_number(record), change);
    in.failed |= change->kind > CHANGE_LAST_LOGGED || change->subject >= ID_MAP_END;
    if (change->kind == CHANGE_PROFILE) {
        struct decoder profile = {change->text};
        profile_take(&profile);
        in.failed |= !decoder_done(&profile);
    }
    return record_decoded(txn, record, &in);
}

struct slice user_key_make(struct user_key *key, struct slice tenant, struct slice user)
{
    ASSERT(tenant.size <= LIMIT_NAME_BYTES && user.size <= LIMIT_NAME_BYTES);
    char *at = slice_copy(key->bytes, tenant);
    *at++ = '\0';
    slice_copy(at, user);
    key->size = tenant.size + 1 + user.size;
    return (struct slice){key->bytes, key->size};
}
