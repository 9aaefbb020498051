#include "store/overlay.h"

#include "base/codec.h"
#include "base/hash.h"
#include "base/limits.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CHAINS 16384
#define VARINTS_BYTES 30 /* the most that those of one revision take */

/* Revisions are numbered from 1 here, and 0 ends a chain. */
struct overlay {
    atomic_uint holders;
    uint32_t published;
    uint32_t staged; /* with those that are published */
    _Atomic uint32_t newest[CHAINS];

    /* From here on, not zeroed. */
    uint32_t older[LIMIT_OVERLAY_REVISIONS + 1];
    uint32_t ends[LIMIT_OVERLAY_REVISIONS + 1];
    char bytes[LIMIT_OVERLAY_BYTES];
};

/* Little of one is touched as a rule. In the heap, each would leave other pages resident. */
static struct overlay *map_overlay(void)
{
    void *pages = mmap(NULL, sizeof(struct overlay), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        g_error("failed to allocate %zu bytes", sizeof(struct overlay));
    }
    return pages;
}

struct overlay *overlay_renew(struct overlay *overlay)
{
    if (overlay == NULL || --overlay->holders > 0) {
        overlay = map_overlay();
    }
    memset(overlay, 0, offsetof(struct overlay, older));
    overlay->holders = 1;
    overlay->ends[0] = 0;
    return overlay;
}

struct overlay *overlay_acquire(struct overlay *overlay)
{
    overlay->holders++;
    return overlay;
}

void overlay_release(struct overlay *overlay)
{
    if (--overlay->holders == 0) {
        munmap(overlay, sizeof *overlay);
    }
}

bool overlay_stage(struct overlay *overlay, struct revision revision)
{
    belfry_buffer room = {overlay->bytes, overlay->ends[overlay->staged], sizeof overlay->bytes};
    if (overlay->staged == LIMIT_OVERLAY_REVISIONS ||
        VARINTS_BYTES + revision.key.size + revision.value.size >= room.capacity - room.size) {
        return false;
    }
    put_varint(&room, revision.table);
    put_bytes(&room, revision.key);
    put_bytes(&room, revision.value);
    overlay->ends[++overlay->staged] = (uint32_t)room.size;
    return true;
}

void overlay_unstage(struct overlay *overlay)
{
    overlay->staged = overlay->published;
}

static struct slice bytes_between(const struct overlay *overlay, uint32_t after, uint32_t last)
{
    return (struct slice){overlay->bytes + overlay->ends[after],
                          overlay->ends[last] - overlay->ends[after]};
}

struct slice overlay_staged(const struct overlay *overlay)
{
    return bytes_between(overlay, overlay->published, overlay->staged);
}

static struct revision take_revision(struct decoder *in)
{
    uint64_t table = take_varint(in);
    struct slice key = take_bytes(in);
    struct slice value = take_bytes(in);
    in->failed |= table >= TABLE_COUNT;
    return (struct revision){(enum table)table, key, value};
}

bool overlay_restage(struct overlay *overlay, struct slice encoded)
{
    for (struct decoder in = {encoded}; in.rest.size > 0;) {
        struct revision revision = take_revision(&in);
        if (in.failed || !overlay_stage(overlay, revision)) {
            return false;
        }
    }
    return true;
}

static struct revision numbered(const struct overlay *overlay, uint32_t number)
{
    return take_revision(&(struct decoder){bytes_between(overlay, number - 1, number)});
}

static _Atomic uint32_t *chain_of(struct overlay *overlay, enum table table, struct slice key)
{
    return &overlay->newest[(hash_stable(key) + table) % CHAINS];
}

uint32_t overlay_publish(struct overlay *overlay)
{
    while (overlay->published < overlay->staged) {
        uint32_t number = ++overlay->published;
        struct revision revision = numbered(overlay, number);
        _Atomic uint32_t *newest = chain_of(overlay, revision.table, revision.key);
        overlay->older[number] = *newest;
        atomic_store_explicit(newest, number, memory_order_release);
    }
    return overlay->published;
}

struct revision overlay_at(struct overlay_view view, uint32_t index)
{
    return numbered(view.overlay, index + 1);
}

bool overlay_find(struct overlay_view view, enum table table, struct slice key,
                  struct revision *revision)
{
    uint32_t number = view.count > 0 ? *chain_of(view.overlay, table, key) : 0;
    for (; number != 0; number = view.overlay->older[number]) {
        if (number <= view.count) {
            *revision = numbered(view.overlay, number);
            if (revision->table == table && slice_equal(revision->key, key)) {
                return true;
            }
        }
    }
    return false;
}

static int compare_keys(const void *a, const void *b)
{
    return slice_compare(((const struct revision *)a)->key, ((const struct revision *)b)->key);
}

void overlay_list(struct overlay_view view, enum table table, revision_vector *revisions)
{
    for (uint32_t i = 0; i < view.count; i++) {
        struct revision revision = overlay_at(view, i);
        struct revision last;
        if (revision.table == table && overlay_find(view, table, revision.key, &last) &&
            last.key.data == revision.key.data) {
            VECTOR_PUSH(revisions, revision);
        }
    }
    if (revisions->count > 1) {
        qsort(revisions->items, revisions->count, sizeof *revisions->items, compare_keys);
    }
}
