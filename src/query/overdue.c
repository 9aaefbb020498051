#include "query/overdue.h"

#include "base/hash.h"

uint64_t overdue_count_remaining(const belfry_reader *reader, const struct tenant *tenant)
{
    const number_vector *ids = &reader->index->overdue_ids;
    uint64_t count = tenant != nullptr ? tenant->ids.size : 0;
    for (uint32_t i = 0; reader_get_overdue_generation(reader) != 0 && i < ids->count; i++) {
        count -= tenant_has(tenant, ids->items[i]);
    }
    return count;
}

static void collect_span(void *entries, const struct span *span)
{
    span_collect(span, entries);
}

belfry_status overdue_hide(belfry_reader *reader, const struct scope *scope, struct flags *flags,
                           uint64_t *hash)
{
    const number_vector *ids = &reader->index->overdue_ids;
    pair_vector *entries = &reader->pairs;
    *hash = 0;
    if (reader_get_overdue_generation(reader) == 0) {
        return BELFRY_OK;
    }
    TRY(reader_spend(reader, scope_strands(scope, nullptr, 0, &reader->strands) * STEPS_PER_PAINT));
    entries->count = 0;
    walk_strands(&(struct walk){.scope = scope,
                                .runs = &flags->shown,
                                .first_id = ids->items[0],
                                .last_id = ids->items[ids->count - 1],
                                .visit = collect_span,
                                .context = entries},
                 &reader->strands);

    uint32_t overdue_count = 0;
    for (uint32_t i = 0; i < entries->count; i++) {
        uint64_t id = entries->items[i].id;
        if (numbers_have(ids, id)) {
            struct key key;
            *hash += hash_stable(key_number(&key, id));
            entries->items[overdue_count++] = runs_spot(id, FLAG_DELETED);
        }
    }
    entries->count = overdue_count;
    runs_overlay(&flags->shown, entries);
    return BELFRY_OK;
}
