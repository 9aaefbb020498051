#include "inbox/mark.h"

#include "base/json.h"

enum { MARK_LISTED = 1, MARK_HIDDEN = 2 };

void mark_encode(belfry_buffer *buffer, const struct mark *mark)
{
    put_varint(buffer, (mark->listed ? MARK_LISTED : 0) | (mark->hidden ? MARK_HIDDEN : 0));
    put_varint(buffer, mark->change.mask);
    put_varint(buffer, mark->change.value);
    put_bytes(buffer, mark->tags);
    if (mark->listed) {
        put_bytes(buffer, mark->ids);
    } else {
        put_varint(buffer, mark->first);
        put_varint(buffer, mark->last);
    }
}

struct mark mark_take(struct decoder *in)
{
    uint64_t form = take_varint(in);
    struct mark mark = {.listed = (form & MARK_LISTED) != 0, .hidden = (form & MARK_HIDDEN) != 0};
    mark.change.mask = take_varint(in) & 0xF;
    mark.change.value = take_varint(in) & mark.change.mask;
    mark.tags = take_bytes(in);
    if (mark.listed) {
        mark.ids = take_bytes(in);
    } else {
        mark.first = take_varint(in);
        mark.last = take_varint(in);
        in->failed |= mark.first > mark.last || mark.last >= ID_END;
    }
    return mark;
}

void mark_append_set(belfry_buffer *buffer, struct flag_change change)
{
    static const char *const names[] = {"\"read\":", "\"seen\":", "\"archived\":", "\"deleted\":"};
    buffer_append_text(buffer, "\"set\":{");
    for (unsigned bit = 0; bit < G_N_ELEMENTS(names); bit++) {
        if ((change.mask >> bit & 1) != 0) {
            json_separate(buffer);
            buffer_append_text(buffer, names[bit]);
            buffer_append_text(buffer, (change.value >> bit & 1) != 0 ? "true" : "false");
        }
    }
    buffer_append_byte(buffer, '}');
}
