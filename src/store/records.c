#include "store/records.h"

#include "base/hash.h"
#include "base/id_map.h"
#include "inbox/rule.h"
#include "inbox/runs.h"

belfry_status record_decoded(struct txn *txn, const struct record *record, const struct decoder *in)
{
    return decoder_done(in) ? BELFRY_OK : DAMAGED(txn, record->table, record->key, "is malformed");
}

belfry_status ledger_load(struct txn *txn, struct ledger *ledger)
{
    struct key key;
    struct record record;
    *ledger = (struct ledger){0};
    TRY(txn_find(txn, TABLE_META, key_number(&key, LEDGER_KEY), &record));
    if (!record.found) {
        return BELFRY_OK;
    }
    struct decoder in = {record.head};
    ledger->head = take_varint(&in);
    ledger->floor = take_varint(&in);
    ledger->latest = take_varint(&in);
    ledger->notifications = take_varint(&in);
    ledger->last_tenant = take_varint(&in);
    ledger->last_user = take_varint(&in);
    ledger->last_rule = take_varint(&in);
    ledger->last_erasure = take_varint(&in);
    ledger->clock_ms = take_varint(&in);
    if (in.rest.size > 0) {
        ledger->max_age_ms = take_varint(&in);
        ledger->max_count = take_varint(&in);
        ledger->charged_bytes = take_varint(&in);
    }
    in.failed |= ledger->floor > ledger->head || (ledger->head | ledger->latest) >= ID_END ||
                 (ledger->last_tenant | ledger->last_user | ledger->last_rule) >= ID_MAP_END;
    return record_decoded(txn, &record, &in);
}

void ledger_encode(belfry_buffer *buffer, const struct ledger *ledger)
{
    put_varint(buffer, ledger->head);
    put_varint(buffer, ledger->floor);
    put_varint(buffer, ledger->latest);
    put_varint(buffer, ledger->notifications);
    put_varint(buffer, ledger->last_tenant);
    put_varint(buffer, ledger->last_user);
    put_varint(buffer, ledger->last_rule);
    put_varint(buffer, ledger->last_erasure);
    put_varint(buffer, ledger->clock_ms);
    put_varint(buffer, ledger->max_age_ms);
    put_varint(buffer, ledger->max_count);
    put_varint(buffer, ledger->charged_bytes);
}

belfry_status number_decode(struct txn *txn, const struct record *record, uint64_t *number)
{
    struct decoder in = {record->head};
    *number = take_varint(&in);
    return record_decoded(txn, record, &in);
}

belfry_status number_load(struct txn *txn, enum table table, struct slice key, uint64_t *number)
{
    struct record record;
    *number = 0;
    TRY(txn_find(txn, table, key, &record));
    return record.found ? number_decode(txn, &record, number) : BELFRY_OK;
}

belfry_status number_store(struct txn *txn, enum table table, struct slice key, uint64_t number)
{
    char room[16];
    belfry_buffer head = {room, 0, sizeof room};
    put_varint(&head, number);
    return txn_put(txn, table, key, buffer_slice(&head), SLICE(""));
}

belfry_status tenant_load(struct txn *txn, struct slice name, uint64_t *tenant)
{
    struct key key;
    return number_load(txn, TABLE_TENANTS, key_named(&key, 0, name), tenant);
}

belfry_status rule_decode(struct txn *txn, const struct record *record, uint64_t *number,
                          struct slice *rule)
{
    struct decoder in = {record->head};
    *number = take_varint(&in);
    *rule = take_rest(&in);
    in.failed |= *number == 0;
    return record_decoded(txn, record, &in);
}

struct slice rule_key(struct key *key, uint64_t tenant, struct slice rule)
{
    char digest[16];
    hash_stable_wide(rule, digest);
    return key_named(key, tenant, (struct slice){digest, sizeof digest});
}

belfry_status account_decode(struct txn *txn, const struct record *record, struct account *account)
{
    struct decoder in = {record->head};
    account->user = take_varint(&in);
    account->reset_at = take_varint(&in);
    account->profile = profile_take(&in);
    in.failed |= account->user == 0 || record_name(record).size > LIMIT_NAME_BYTES;
    return record_decoded(txn, record, &in);
}

belfry_status account_load(struct txn *txn, uint64_t tenant, struct slice name,
                           struct account *account)
{
    struct key key;
    struct record record;
    *account = (struct account){.profile = PROFILE_BLANK};
    TRY(txn_find(txn, TABLE_USERS, key_named(&key, tenant, name), &record));
    return record.found ? account_decode(txn, &record, account) : BELFRY_OK;
}

void account_encode(belfry_buffer *buffer, const struct account *account)
{
    put_varint(buffer, account->user);
    put_varint(buffer, account->reset_at);
    profile_encode(buffer, &account->profile);
}

belfry_status name_load(struct txn *txn, uint64_t tenant, uint64_t user, struct slice *name)
{
    struct key key;
    struct record record;
    TRY(txn_find(txn, TABLE_NAMES, key_numbers(&key, tenant, user), &record));
    *name = record.head;
    return name->size <= LIMIT_NAME_BYTES ? BELFRY_OK
                                          : DAMAGED(txn, TABLE_NAMES, record.key, "is malformed");
}

belfry_status folded_decode(struct txn *txn, const struct record *record, struct folded *folded)
{
    struct decoder in = {record->head};
    folded->through = take_varint(&in);
    folded->shown = take_bytes(&in);
    folded->parked = take_bytes(&in);
    return record_decoded(txn, record, &in);
}

belfry_status folded_load(struct txn *txn, uint64_t tenant, uint64_t user, struct folded *folded)
{
    struct key key;
    struct record record;
    *folded = (struct folded){0};
    TRY(txn_find(txn, TABLE_FLAGS, key_numbers(&key, tenant, user), &record));
    return record.found ? folded_decode(txn, &record, folded) : BELFRY_OK;
}

void folded_encode(belfry_buffer *buffer, const struct folded *folded)
{
    put_varint(buffer, folded->through);
    put_bytes(buffer, folded->shown);
    put_bytes(buffer, folded->parked);
}

belfry_status known_key_decode(struct txn *txn, const struct record *record,
                               struct known_key *known)
{
    struct decoder in = {record->head};
    known->id = take_varint(&in);
    known->fingerprint = take_varint(&in);
    known->published_ms = take_time(&in);
    in.failed |= known->id == 0 || known->published_ms > INT64_MAX - KEY_MEMORY_MS;
    return record_decoded(txn, record, &in);
}

belfry_status known_key_load(struct txn *txn, uint64_t tenant, struct slice name,
                             struct known_key *known)
{
    struct key key;
    struct record record;
    *known = (struct known_key){0};
    TRY(txn_find(txn, TABLE_KEYS, key_named(&key, tenant, name), &record));
    return record.found ? known_key_decode(txn, &record, known) : BELFRY_OK;
}

void known_key_encode(belfry_buffer *buffer, const struct known_key *known)
{
    put_varint(buffer, known->id);
    put_varint(buffer, known->fingerprint);
    put_time(buffer, known->published_ms);
}
