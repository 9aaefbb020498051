#include "index/foresee.h"

/* Longer lists are not worth decoding twice for their first names. */
#define SHORT_LIST_BYTES 64

/* This many sources stay in the caches anyway. */
#define FEW_SOURCES 2048

/* What one delivery will visit. Whatever is absent, or not known yet, is 0 or NULL. */
struct errand {
    uint64_t recipient;
    uint64_t excepted;
    const struct tagset *tags; /* of an entry; a change goes to the feed instead */
    const struct source *source;
    const struct buckets *entries;
    const struct buckets *exclusions;
};

static uint64_t first_of(const number_vector *users)
{
    return users->count > 0 ? users->items[0] : 0;
}

static belfry_status errand_start(const struct index *index, struct txn *txn,
                                  const struct record *record, struct audience *audience,
                                  struct errand *errand)
{
    struct change change = {CHANGE_ADD};
    *errand = (struct errand){0};
    if (record->table == TABLE_LOG) {
        TRY(change_decode(txn, record, &change));
    } else {
        TRY(header_decode(txn, record, &change.header));
        errand->tags = g_hash_table_lookup(index->pool.tagsets, &change.header.tags);
    }
    if (!change_has_header(&change) || record->sealed_tail.size > SHORT_LIST_BYTES) {
        return BELFRY_OK;
    }
    const struct rule *rule = index_rule(index, change.header.rule);
    TRY(audience_load(txn, record, &change.header, audience));
    errand->source = rule != NULL ? &rule->source : NULL;
    errand->recipient = first_of(&audience->recipients);
    errand->excepted = first_of(&audience->except);
    return BELFRY_OK;
}

static void fetch_members(const struct index *index, struct errand *errand)
{
    const struct person *recipient = index_person(index, errand->recipient);
    const struct person *excepted = index_person(index, errand->excepted);
    if (recipient != NULL) {
        errand->source = &recipient->source;
    }
    if (errand->source != NULL) {
        prefetch_bytes(errand->source, MIN(sizeof(struct person), sizeof(struct rule)));
    }
    if (excepted != NULL) {
        errand->exclusions = &excepted->exclusions;
        prefetch_bytes(excepted, sizeof *excepted);
    }
}

static void fetch_lanes_or_feed(const struct errand *errand)
{
    const struct source *source = errand->source;
    if (source != NULL && errand->tags != NULL && source->addresses == NULL) {
        prefetch_bytes(source->lanes.items, source->lanes.count * sizeof(struct lane));
    } else if (source != NULL && source->feed.count > 0) {
        prefetch(source->feed.items + source->feed.count - 1);
    }
}

static void fetch_directories(struct errand *errand)
{
    if (errand->tags == NULL) {
        return;
    }
    const struct lane *lane =
        errand->source != NULL ? source_lane(errand->source, NULL, errand->tags) : NULL;
    if (lane != NULL) {
        errand->entries = &lane->by_time;
        prefetch(errand->entries->directory.items + errand->entries->directory.count - 1);
    }
    if (errand->exclusions != NULL) {
        prefetch(errand->exclusions->directory.items);
    }
}

/* An entry mostly goes last, but an exclusion anywhere. */
static void fetch_pairs(const struct errand *errand)
{
    const struct buckets *exclusions = errand->tags != NULL ? errand->exclusions : NULL;
    if (errand->entries != NULL) {
        buckets_prefetch_end(errand->entries, false);
    }
    if (exclusions != NULL && exclusions->directory.count == 1) {
        prefetch_bytes(exclusions->directory.items->pairs, exclusions->size * sizeof(struct pair));
    }
}

belfry_status index_foresee(const struct index *index, struct txn *txn,
                            const struct record *records, size_t count, struct audience *scratch)
{
    struct errand errands[FORESEEN_RECORDS];
    if (index->persons.count + index->rules.count <= FEW_SOURCES) {
        return BELFRY_OK;
    }
    for (size_t i = 0; i < count; i++) {
        TRY(errand_start(index, txn, &records[i], scratch, &errands[i]));
    }
    for (size_t i = 0; i < count; i++) {
        fetch_members(index, &errands[i]);
    }
    for (size_t i = 0; i < count; i++) {
        fetch_lanes_or_feed(&errands[i]);
    }
    for (size_t i = 0; i < count; i++) {
        fetch_directories(&errands[i]);
    }
    for (size_t i = 0; i < count; i++) {
        fetch_pairs(&errands[i]);
    }
    return BELFRY_OK;
}
