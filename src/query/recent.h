/*
 * The payloads that one reader sent last. Most first pages are made of the same few new
 * notifications, and finding and verifying one in the store costs several times its copy.
 * It belongs to one thread, so it needs no lock. Start from {0}.
 */
#ifndef QUERY_RECENT_H
#define QUERY_RECENT_H

#include "base/slice.h"

#include <stdint.h>

#define RECENT_SLOTS 4096
#define RECENT_BYTES ((size_t)2 << 20)
#define RECENT_PAYLOAD_BYTES 1024 /* larger ones are not kept */

struct recent_slot {
    uint64_t id;
    uint64_t round;
    uint32_t offset;
    uint32_t size;
};

/* Copies lie end to end. A new round drops them all, when they fill the room or may be outdated. */
struct recent {
    struct recent_slot *slots; /* a payload's is its id's remainder */
    char *bytes;
    size_t used;
    uint64_t round;
    uint64_t edition;
};

/* Empty unless the payload was kept under this edition of the index. */
static inline struct slice recent_find(const struct recent *recent, uint64_t id, uint64_t edition)
{
    if (recent->slots == NULL || recent->edition != edition) {
        return SLICE("");
    }
    const struct recent_slot *slot = &recent->slots[id % RECENT_SLOTS];
    return slot->id == id && slot->round == recent->round
               ? (struct slice){recent->bytes + slot->offset, slot->size}
               : SLICE("");
}

void recent_keep(struct recent *recent, uint64_t id, uint64_t edition, struct slice payload);
void recent_free(struct recent *recent);

#endif
