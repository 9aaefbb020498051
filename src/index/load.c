/* Start-up: the index from the store. No payload is read. */
#include "inbox/rule.h"
#include "index/foresee.h"
#include "index/members.h"

struct loader {
    struct index *index;
    struct txn *txn;
    struct ledger ledger;
    struct audience audience;
};

static belfry_status expect(struct loader *loader, const struct record *record, bool sound)
{
    return sound ? BELFRY_OK
                 : DAMAGED(loader->txn, record->table, record->key, "contradicts other records");
}

static belfry_status load_epoch(struct loader *loader, const struct record *record)
{
    uint64_t stamp = 0;
    TRY(number_decode(loader->txn, record, &stamp));
    VECTOR_PUSH(&loader->index->epochs, (struct pair){(int64_t)stamp, record_number(record)});
    return BELFRY_OK;
}

static belfry_status load_tenant(struct loader *loader, const struct record *record)
{
    uint64_t number = 0;
    struct slice name = record_name(record);
    TRY(number_decode(loader->txn, record, &number));
    TRY(expect(loader, record,
               number > 0 && number <= loader->ledger.last_tenant &&
                   name.size <= LIMIT_NAME_BYTES && index_tenant(loader->index, name) == NULL &&
                   id_map_get(&loader->index->tenants, number) == NULL));
    tenant_add(loader->index, number, name);
    return BELFRY_OK;
}

static belfry_status load_rule(struct loader *loader, const struct record *record)
{
    uint64_t number = 0;
    struct slice rule;
    struct tenant *tenant = id_map_get(&loader->index->tenants, record_number(record));
    TRY(rule_decode(loader->txn, record, &number, &rule));
    TRY(expect(loader, record,
               tenant != NULL && number <= loader->ledger.last_rule && rule_is_valid(rule) &&
                   index_rule(loader->index, number) == NULL));
    rule_add(loader->index, tenant, number, rule);
    return BELFRY_OK;
}

static belfry_status deliver(struct loader *loader, const struct record *record,
                             const struct change *change, enum delivery delivery)
{
    const struct header *header = &change->header;
    const struct rule *rule = index_rule(loader->index, header->rule);
    TRY(expect(loader, record,
               header->id <= loader->ledger.latest &&
                   (header->rule == 0 || (rule != NULL && rule->tenant == header->tenant))));
    TRY(audience_load(loader->txn, record, header, &loader->audience));
    index_deliver(loader->index, change, &loader->audience, delivery, (struct breather){0});
    return BELFRY_OK;
}

static belfry_status load_header(struct loader *loader, const struct record *record)
{
    struct change change = {.kind = CHANGE_ADD};
    TRY(header_decode(loader->txn, record, &change.header));
    TRY(expect(loader, record, id_map_get(&loader->index->tenants, change.header.tenant) != NULL));
    return deliver(loader, record, &change, DELIVER_ENTRY);
}

/* The log still holds changes of tenants that were erased. */
static belfry_status load_change(struct loader *loader, const struct record *record)
{
    struct change change;
    TRY(change_decode(loader->txn, record, &change));
    TRY(expect(loader, record,
               change.number > loader->ledger.floor && change.number <= loader->ledger.head));
    if (!change_has_header(&change)) {
        index_remember(loader->index, &change);
    } else if (id_map_get(&loader->index->tenants, change.tenant) != NULL) {
        TRY(deliver(loader, record, &change, DELIVER_FEED));
    }
    return BELFRY_OK;
}

static belfry_status load_table(struct loader *loader, enum table table,
                                belfry_status (*load)(struct loader *, const struct record *))
{
    struct record record;
    uint64_t left = 0;
    TRY(txn_count(loader->txn, table, &left));
    TRY(txn_seek(loader->txn, table, SLICE(""), &record));
    while (record.found && left > 0) {
        struct record group[FORESEEN_RECORDS];
        size_t count = 0;
        for (; record.found && left > 0 && count < FORESEEN_RECORDS; left--) {
            group[count++] = record;
            TRY(txn_next(loader->txn, &record));
        }
        if (table == TABLE_HEADERS || table == TABLE_LOG) {
            TRY(index_foresee(loader->index, loader->txn, group, count, &loader->audience));
        }
        for (size_t i = 0; i < count; i++) {
            TRY(load(loader, &group[i]));
        }
    }
    return !record.found && left == 0
               ? BELFRY_OK
               : FAIL(loader->txn->error, BELFRY_DAMAGED,
                      "the table \"%s\" does not have the records it counts", table_name(table));
}

static belfry_status load_tables(struct loader *loader)
{
    TRY(ledger_load(loader->txn, &loader->ledger));
    TRY(load_table(loader, TABLE_EPOCHS, load_epoch));
    TRY(load_table(loader, TABLE_TENANTS, load_tenant));
    TRY(load_table(loader, TABLE_RULES, load_rule));
    TRY(load_table(loader, TABLE_HEADERS, load_header));
    return load_table(loader, TABLE_LOG, load_change);
}

belfry_status index_load(struct index *index, struct txn *txn)
{
    struct loader loader = {index, txn};
    belfry_status status = load_tables(&loader);
    audience_free(&loader.audience);
    index->version = txn_version(txn);
    index->head = (struct position){loader.ledger.head, loader.ledger.latest};
    index->floor = loader.ledger.floor;
    return status;
}
