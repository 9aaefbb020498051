/* Erasing a user or a tenant. Both find their notifications through the index. */
#include "apply/actions.h"

static belfry_status log_erasure(struct writer *writer, enum change_kind kind, uint64_t user,
                                 struct slice name)
{
    struct change change = {kind, .tenant = writer->tenant, .subject = user,
                            .amount = hash_stable(name)};
    TRY(writer_log(writer, &change));
    writer->ledger.last_erasure = change.number;
    return BELFRY_OK;
}

/* Returns whether that left the list empty. */
static bool strike_out(number_vector *list, uint64_t user)
{
    uint32_t before = list->count;
    list->count = 0;
    for (uint32_t i = 0; i < before; i++) {
        if (list->items[i] != user) {
            list->items[list->count++] = list->items[i];
        }
    }
    return before > 0 && list->count == 0;
}

static belfry_status unlist(struct writer *writer, uint64_t id, uint64_t user)
{
    struct key key;
    struct header header;
    struct record record;
    struct audience *audience = &writer->audience;
    TRY(header_load(&writer->txn, writer->tenant, id, &header, &record));
    if (header.id == 0) {
        return DAMAGED(&writer->txn, TABLE_HEADERS, key_number(&key, id), "is missing");
    }
    TRY(audience_load(&writer->txn, &record, &header, audience));
    bool reached_only_them = strike_out(&audience->recipients, user);
    bool emptied = strike_out(&audience->users, user);
    strike_out(&audience->frozen, user);
    if (emptied || ((header.form & FORM_FREEZE) != 0 && reached_only_them)) {
        return notification_remove(writer, &record);
    }
    writer->head.size = writer->tail.size = 0;
    header_encode(&writer->head, &header);
    audience_encode(&writer->tail, audience);
    return txn_put(&writer->txn, TABLE_HEADERS, key_number(&key, id), buffer_slice(&writer->head),
                   buffer_slice(&writer->tail));
}

/* Lists the notifications whose lists may hold the person. Returns whether any excepts them. */
static bool find_lists(const struct person *person, number_vector *ids)
{
    bool excepted = false;
    for (uint32_t i = 0; i < person->source.lanes.count; i++) {
        const struct buckets *entries = &person->source.lanes.items[i].by_time;
        for (struct place at = {0}; !buckets_at_end(entries, at); buckets_next(entries, &at)) {
            VECTOR_PUSH(ids, buckets_at(entries, at).id);
        }
    }
    const struct buckets *exclusions = &person->exclusions;
    for (struct place at = {0}; !buckets_at_end(exclusions, at); buckets_next(exclusions, &at)) {
        struct pair exclusion = buckets_at(exclusions, at);
        excepted |= exclusion.value != MENTIONED_IN_FROZEN;
        if (exclusion.value == MENTIONED_IN_FROZEN || exclusion.value == EXCLUDED_FROM_LIST) {
            VECTOR_PUSH(ids, exclusion.id);
        }
    }
    numbers_sort(ids);
    return excepted;
}

/* An `except` still holds, so a user whom one names keeps a blank account. */
static belfry_status erase_account(struct writer *writer, struct slice name, uint64_t user)
{
    struct key key;
    const struct person *person = index_person(writer->index, user);
    number_vector ids = {0};
    bool excepted = person != NULL && find_lists(person, &ids);
    belfry_status status = BELFRY_OK;
    for (uint32_t i = 0; i < ids.count && status == BELFRY_OK; i++) {
        status = unlist(writer, ids.items[i], user);
    }
    VECTOR_FREE(&ids);
    TRY(status);
    TRY(txn_delete(&writer->txn, TABLE_FLAGS, key_numbers(&key, writer->tenant, user)));
    return excepted ? account_store(writer, name, &(struct account){user, 0, PROFILE_BLANK})
                    : account_delete(writer, writer->tenant, user, name);
}

belfry_status apply_erase_user(struct writer *writer, const struct envelope *envelope)
{
    struct user_key key;
    struct account account;
    TRY(account_load(&writer->txn, writer->tenant, envelope->user, &account));
    account_touch(writer, envelope->user);
    if (account.user != 0) {
        TRY(erase_account(writer, envelope->user, account.user));
    }
    return log_erasure(writer, CHANGE_ERASE_USER, account.user,
                       user_key_make(&key, envelope->tenant, envelope->user));
}

static belfry_status erase_rows(struct writer *writer, enum table table)
{
    for (;;) {
        struct key key;
        struct record record;
        TRY(txn_seek(&writer->txn, table, key_number(&key, writer->tenant), &record));
        if (!record_under(&record, writer->tenant)) {
            return BELFRY_OK;
        }
        struct slice name = record_name(&record);
        if (name.size > LIMIT_NAME_BYTES) {
            return DAMAGED(&writer->txn, table, record.key, "is malformed");
        }
        TRY(table == TABLE_KEYS
                ? key_forget(writer, writer->tenant, name)
                : txn_delete(&writer->txn, table, key_named(&key, writer->tenant, name)));
    }
}

static belfry_status erase_records(struct writer *writer, const struct tenant *tenant)
{
    static const enum table tables[] = {TABLE_KEYS,  TABLE_TAGS,  TABLE_RULES,
                                        TABLE_USERS, TABLE_NAMES, TABLE_FLAGS};
    struct key key;
    for (struct place at = {0}; !buckets_at_end(&tenant->ids, at);
         buckets_next(&tenant->ids, &at)) {
        struct header header;
        struct record record;
        uint64_t id = buckets_at(&tenant->ids, at).id;
        TRY(header_load(&writer->txn, tenant->number, id, &header, &record));
        TRY(header.id != 0
                ? notification_delete(writer, &header)
                : DAMAGED(&writer->txn, TABLE_HEADERS, key_number(&key, id), "is missing"));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        TRY(erase_rows(writer, tables[i]));
    }
    return txn_delete(&writer->txn, TABLE_TENANTS, key_named(&key, 0, tenant->name));
}

belfry_status apply_erase_tenant(struct writer *writer)
{
    const struct tenant *tenant = index_tenant(writer->index, writer->tenant_name);
    if (tenant != NULL) {
        TRY(erase_records(writer, tenant));
    }
    return log_erasure(writer, CHANGE_ERASE_TENANT, 0, writer->tenant_name);
}
