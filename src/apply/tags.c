/* How many notifications have each tag, kept to limit the tags in use in a tenant. */
#include "apply/actions.h"

/* The empty name counts the tags in use. */
static belfry_status load_count(struct writer *writer, uint64_t tenant, struct slice tag,
                                uint64_t *count)
{
    struct key key;
    return number_load(&writer->txn, TABLE_TAGS, key_named(&key, tenant, tag), count);
}

static belfry_status change_count(struct writer *writer, uint64_t tenant, struct slice tag,
                                  int64_t change)
{
    struct key key;
    uint64_t before = 0;
    TRY(load_count(writer, tenant, tag, &before));
    if (change < 0 && before == 0) {
        return DAMAGED(&writer->txn, TABLE_TAGS, key_named(&key, tenant, tag), "is missing");
    }
    uint64_t after = before + (uint64_t)change;
    TRY(after > 0 ? number_store(&writer->txn, TABLE_TAGS, key_named(&key, tenant, tag), after)
                  : txn_delete(&writer->txn, TABLE_TAGS, key_named(&key, tenant, tag)));
    return tag.size > 0 && (before == 0 || after == 0)
               ? change_count(writer, tenant, SLICE(""), after > 0 ? 1 : -1)
               : BELFRY_OK;
}

/* How many times the name at `first` stands there. */
static uint32_t repeats(const name_vector *names, uint32_t first)
{
    uint32_t end = first + 1;
    while (end < names->count && slice_equal(names->items[end], names->items[first])) {
        end++;
    }
    return end - first;
}

belfry_status tags_check_room(struct writer *writer, const name_vector *added, struct slice freed)
{
    uint64_t in_use = 0;
    uint64_t count = 0;
    if (added->count > 0) {
        TRY(load_count(writer, writer->tenant, SLICE(""), &in_use));
    }
    if (in_use + added->count <= LIMIT_TENANT_TAGS) {
        return BELFRY_OK;
    }
    for (uint32_t i = 0; i < added->count; i += repeats(added, i)) {
        TRY(load_count(writer, writer->tenant, added->items[i], &count));
        in_use += count == 0;
    }
    for (struct slice tag; names_next(&freed, &tag);) {
        TRY(load_count(writer, writer->tenant, tag, &count));
        in_use -= count == 1 && !names_have(added, tag);
    }
    return in_use <= LIMIT_TENANT_TAGS
               ? BELFRY_OK
               : REFUSAL(writer, BELFRY_INVALID,
                         "tags would take the tenant over the limit of %d different tags in use",
                         LIMIT_TENANT_TAGS);
}

belfry_status tags_add(struct writer *writer, const name_vector *added)
{
    for (uint32_t i = 0, count = 0; i < added->count; i += count) {
        count = repeats(added, i);
        TRY(change_count(writer, writer->tenant, added->items[i], count));
    }
    return BELFRY_OK;
}

belfry_status tags_release(struct writer *writer, uint64_t tenant, struct slice tags)
{
    for (struct slice tag; names_next(&tags, &tag);) {
        TRY(change_count(writer, tenant, tag, -1));
    }
    return BELFRY_OK;
}
