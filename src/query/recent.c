#include "query/recent.h"

#include <glib.h>

void recent_keep(struct recent *recent, uint64_t id, uint64_t edition, struct slice payload)
{
    if (payload.size == 0 || payload.size > RECENT_PAYLOAD_BYTES) {
        return;
    }
    if (recent->slots == NULL) {
        recent->slots = g_new0(struct recent_slot, RECENT_SLOTS);
        recent->bytes = g_malloc(RECENT_BYTES);
    }
    struct recent_slot *slot = &recent->slots[id % RECENT_SLOTS];
    /* Copying what is asked for once would only slow it down, so the first time is just noted. */
    if (slot->id != id) {
        slot->id = id;
        slot->size = 0;
        return;
    }
    if (recent->edition != edition || recent->used + payload.size > RECENT_BYTES) {
        recent->edition = edition;
        recent->round++;
        recent->used = 0;
    }
    *slot = (struct recent_slot){id, recent->round, (uint32_t)recent->used, (uint32_t)payload.size};
    slice_copy(recent->bytes + recent->used, payload);
    recent->used += payload.size;
}

void recent_free(struct recent *recent)
{
    g_free(recent->slots);
    g_free(recent->bytes);
    *recent = (struct recent){0};
}
