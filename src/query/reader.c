#include "query/reader.h"

#define KEPT_SCRATCH_BYTES (1 * MIB)

/* Payloads whose ids are this close mostly share a page. */
#define NEARBY_IDS 4

belfry_status limit_choose(uint64_t *limit, int usual, int most, belfry_error *error)
{
    *limit = *limit != 0 ? *limit : (uint64_t)usual;
    return *limit <= (uint64_t)most
               ? BELFRY_OK
               : FAIL(error, BELFRY_INVALID, "limit must be from 1 to %d", most);
}

belfry_status reader_open(belfry_reader *reader)
{
    reader->txn->error = reader->error;
    return reader->txn->open ? BELFRY_OK : txn_begin_read(reader->txn);
}

belfry_status reader_spend(belfry_reader *reader, uint64_t steps)
{
    reader->steps_left -= reader->hasty ? (int64_t)steps : 0;
    if (reader->hasty && reader->steps_left < 0) {
        return FAIL(reader->error, BELFRY_SLOW, "this needs a patient reader");
    }
    return BELFRY_OK;
}

belfry_status reader_stale(belfry_reader *reader)
{
    reader->stale = true;
    return FAIL(reader->error, BELFRY_SLOW, "this must wait for a write to finish");
}

bool reader_is_ahead(const belfry_reader *reader)
{
    return !reader->txn->writing && txn_version(reader->txn) > reader->index->version;
}

belfry_status reader_fetch(belfry_reader *reader, enum table table, uint64_t number,
                           struct record *record)
{
    struct key key;
    TRY(reader_open(reader));
    TRY(txn_find(reader->txn, table, key_number(&key, number), record));
    if (record->found) {
        return BELFRY_OK;
    }
    return reader_is_ahead(reader)
               ? reader_stale(reader)
               : DAMAGED(reader->txn, table, key_number(&key, number), "is missing");
}

static bool is_at_hand(const belfry_reader *reader, uint64_t id)
{
    return recent_find(&reader->recent, id, reader->index->edition).size > 0;
}

belfry_status reader_expect_payloads(belfry_reader *reader, const struct pair *entries,
                                     size_t count)
{
    uint64_t ids[PREFETCH_RECORDS];
    size_t scattered = 0;
    /* If both ends are at hand, so as a rule is all between. */
    if (is_at_hand(reader, entries[0].id) && is_at_hand(reader, entries[count - 1].id)) {
        return BELFRY_OK;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t id = entries[i].id;
        if ((i == 0 || MAX(id, entries[i - 1].id) - MIN(id, entries[i - 1].id) > NEARBY_IDS) &&
            !is_at_hand(reader, id)) {
            ids[scattered++] = id;
        }
    }
    if (scattered > 1) {
        TRY(reader_open(reader));
        txn_prefetch(reader->txn, TABLE_PAYLOADS, ids, scattered);
    }
    return BELFRY_OK;
}

belfry_status reader_payload(belfry_reader *reader, uint64_t id, struct slice *payload)
{
    *payload = recent_find(&reader->recent, id, reader->index->edition);
    if (payload->size == 0) {
        struct record record;
        TRY(reader_fetch(reader, TABLE_PAYLOADS, id, &record));
        recent_keep(&reader->recent, id, reader->index->edition, record.head);
        *payload = record.head;
    }
    return BELFRY_OK;
}

belfry_status reader_change(belfry_reader *reader, uint64_t number, struct change *change,
                            struct record *record)
{
    TRY(reader_fetch(reader, TABLE_LOG, number, record));
    return change_decode(reader->txn, record, change);
}

belfry_status reader_judge(belfry_reader *reader, const struct scope *scope, uint64_t id,
                           struct header *header, enum verdict *verdict)
{
    struct record record;
    *header = (struct header){0};
    *verdict = VERDICT_GONE;
    if (tenant_has(scope->tenant, id) && !reader_hides_overdue(reader, id)) {
        TRY(reader_fetch(reader, TABLE_HEADERS, id, &record));
        TRY(header_decode(reader->txn, &record, header));
        *verdict = scope_judge(scope, header);
    }
    return BELFRY_OK;
}

/* A direct change is in the feeds of its recipients alone, so only a rule's needs its `except`. */
belfry_status reader_concerns(belfry_reader *reader, const struct scope *scope,
                              const struct change *change, const struct record *record,
                              bool *concerns)
{
    *concerns = scope_judge_profile(scope, &change->header) == VERDICT_VISIBLE;
    if (*concerns && !header_is_direct(&change->header)) {
        TRY(audience_load(reader->txn, record, &change->header, &reader->audience));
        *concerns = !numbers_have(&reader->audience.excepted, scope->user);
    }
    return BELFRY_OK;
}

void reader_tidy(belfry_reader *reader, bool all)
{
    size_t bytes = VECTOR_BYTES(&reader->strands) + VECTOR_BYTES(&reader->heap) +
                   VECTOR_BYTES(&reader->pairs) + VECTOR_BYTES(&reader->changes) +
                   VECTOR_BYTES(&reader->names) + VECTOR_BYTES(&reader->audience.users) +
                   VECTOR_BYTES(&reader->audience.frozen);
    if (all || bytes > KEPT_SCRATCH_BYTES) {
        VECTOR_FREE(&reader->strands);
        VECTOR_FREE(&reader->heap);
        VECTOR_FREE(&reader->pairs);
        VECTOR_FREE(&reader->changes);
        VECTOR_FREE(&reader->names);
        audience_free(&reader->audience);
    }
}
