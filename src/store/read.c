/* Reading records: LMDB's snapshot, with the overlay on top. A writer's LMDB has it all. */
#include "store/cursor.h"
#include "store/seal.h"

belfry_status txn_find(struct txn *txn, enum table table, struct slice key, struct record *record)
{
    struct revision revision;
    if (!overlay_find(txn->view, table, key, &revision)) {
        return cursor_find(txn, table, key, record);
    }
    *record = (struct record){.table = table};
    return revision.value.size > 0 ? record_unseal(txn, revision, record) : BELFRY_OK;
}

static struct merge *merge_of(struct txn *txn, enum table table)
{
    if (txn->merges == NULL) {
        txn->merges = g_new0(struct merge, TABLE_COUNT);
    }
    struct merge *merge = &txn->merges[table];
    if (!merge->listed) {
        overlay_list(txn->view, table, &merge->revisions);
        merge->listed = true;
    }
    return merge;
}

/* A damaged record of LMDB's is given in its turn or sooner, with its error. */
static belfry_status merge_next(struct txn *txn, struct merge *merge, struct record *record)
{
    for (struct record *stored = &merge->stored;;) {
        if (merge->spent && stored->found) {
            belfry_status status = cursor_next(txn, stored);
            if (status != BELFRY_OK) {
                *record = *stored;
                return status;
            }
        }
        const struct revision *revision =
            merge->next < merge->revisions.count ? &merge->revisions.items[merge->next] : NULL;
        int order = revision == NULL ? -1
                    : stored->found  ? slice_compare(stored->key, revision->key)
                                     : 1;
        merge->spent = order <= 0;
        if (order < 0) {
            *record = *stored;
            return BELFRY_OK;
        }
        merge->next++;
        if (revision->value.size > 0) {
            return record_unseal(txn, *revision, record);
        }
    }
}

belfry_status txn_seek(struct txn *txn, enum table table, struct slice key, struct record *record)
{
    belfry_status status = cursor_seek(txn, table, key, record);
    if (txn->view.count == 0) {
        return status;
    }
    struct merge *merge = merge_of(txn, table);
    merge->stored = *record;
    merge->spent = status != BELFRY_OK;
    merge->next = 0;
    while (merge->next < merge->revisions.count &&
           slice_compare(merge->revisions.items[merge->next].key, key) < 0) {
        merge->next++;
    }
    return status == BELFRY_OK ? merge_next(txn, merge, record) : status;
}

belfry_status txn_next(struct txn *txn, struct record *record)
{
    return txn->view.count == 0 ? cursor_next(txn, record)
                                : merge_next(txn, merge_of(txn, record->table), record);
}

belfry_status txn_count(struct txn *txn, enum table table, uint64_t *count)
{
    MDB_stat statistics = {0};
    TRY(reading(txn, mdb_stat(txn->handle, txn->store->tables[table], &statistics)));
    *count = statistics.ms_entries;
    const revision_vector *revisions =
        txn->view.count > 0 ? &merge_of(txn, table)->revisions : NULL;
    for (uint32_t i = 0; revisions != NULL && i < revisions->count; i++) {
        struct record stored;
        TRY(cursor_find(txn, table, revisions->items[i].key, &stored));
        *count = *count - stored.found + (revisions->items[i].value.size > 0);
    }
    return BELFRY_OK;
}
