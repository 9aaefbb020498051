/* A mark is only logged. Readers replay it, and upkeep folds it into the user's record. */
#include "apply/actions.h"

/* Keeps the ids of this tenant's notifications, in `writer->text`. */
static belfry_status keep_existing(struct writer *writer, struct mark *mark)
{
    struct decoder ids = {mark->ids};
    uint64_t last_kept = 0;
    writer->text.size = 0;
    for (uint64_t id = 0; mark_next_id(&ids, &id) && id <= writer->ledger.latest;) {
        struct header header;
        struct record record;
        TRY(header_load(&writer->txn, writer->tenant, id, &header, &record));
        if (header.id != 0) {
            put_varint(&writer->text, id - last_kept);
            last_kept = id;
        }
    }
    mark->ids = buffer_slice(&writer->text);
    return BELFRY_OK;
}

static belfry_status apply_mark(struct writer *writer, struct user_mark entry)
{
    struct change change = {CHANGE_MARK, .tenant = writer->tenant, .mark = entry.mark};
    struct mark *mark = &change.mark;
    if (mark->listed) {
        TRY(keep_existing(writer, mark));
    } else {
        mark->first = MAX(mark->first, 1);
        mark->last = MIN(mark->last, writer->ledger.latest);
    }
    if (mark->listed ? mark->ids.size == 0 : mark->first > mark->last) {
        return BELFRY_OK;
    }
    TRY(user_intern(writer, entry.user, &change.subject));
    return writer_log(writer, &change);
}

belfry_status apply_marks(struct writer *writer, const struct envelope *envelope)
{
    for (struct decoder in = {envelope->entries}; writer->tenant != 0 && in.rest.size > 0;) {
        TRY(apply_mark(writer, user_mark_take(&in)));
    }
    return BELFRY_OK;
}
