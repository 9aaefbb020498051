/* One act of marking: which flags, on which ids. */
#ifndef INBOX_MARK_H
#define INBOX_MARK_H

#include "base/codec.h"
#include "inbox/runs.h"

struct mark {
    struct flag_change change;
    bool listed; /* `ids` says which; otherwise `first` to `last` do */
    bool hidden; /* listed ids are marked even if the user cannot see them now */
    uint64_t first;
    uint64_t last;
    struct slice ids;  /* rising, each a varint of its distance from the one before */
    struct slice tags; /* a set of names that narrows the mark, or empty */
};

/* Takes the next of a mark's ids. Start with `id` at 0. */
static inline bool mark_next_id(struct decoder *ids, uint64_t *id)
{
    uint64_t step = ids->rest.size > 0 ? take_varint(ids) : 0;
    *id += step;
    return step > 0 && step < ID_END && *id < ID_END;
}

void mark_encode(belfry_buffer *buffer, const struct mark *mark);
struct mark mark_take(struct decoder *in);

/* Appends `"set":{...}`. */
void mark_append_set(belfry_buffer *buffer, struct flag_change change);

#endif
