/*
 * What has been committed since the last checkpoint, for readers, whose LMDB snapshot lacks it.
 *
 * An overlay only grows, and never moves. So a reader needs no lock: it notes how many revisions
 * were published when it began, and passes over later ones. One thread writes.
 */
#ifndef STORE_OVERLAY_H
#define STORE_OVERLAY_H

#include "base/slice.h"
#include "base/vector.h"
#include "store/table.h"

/* A record's new value, sealed as LMDB holds it. An empty value deletes the record. */
struct revision {
    enum table table;
    struct slice key;
    struct slice value;
};

typedef VECTOR(struct revision) revision_vector;

struct overlay;

/* Exchanges the caller's hold on an overlay, or NULL, for one on an empty overlay. */
struct overlay *overlay_renew(struct overlay *overlay);

/* It is freed by the last release. */
struct overlay *overlay_acquire(struct overlay *overlay);
void overlay_release(struct overlay *overlay);

/* For the writer. A staged revision is shown to nobody. Staging gives false if there is no room. */
bool overlay_stage(struct overlay *overlay, struct revision revision);
void overlay_unstage(struct overlay *overlay);

/* The staged revisions, encoded: table, key and value of each, as a varint and two strings. */
struct slice overlay_staged(const struct overlay *overlay);

/* Stages what overlay_staged once gave. False if it is malformed. */
bool overlay_restage(struct overlay *overlay, struct slice encoded);

/* Returns how many revisions are now published. */
uint32_t overlay_publish(struct overlay *overlay);

/* The first `count` revisions. With a count of 0 it needs no overlay. */
struct overlay_view {
    struct overlay *overlay;
    uint32_t count;
};

struct revision overlay_at(struct overlay_view view, uint32_t index);

/* The last revision of a record, if it has one. */
bool overlay_find(struct overlay_view view, enum table table, struct slice key,
                  struct revision *revision);

/* Appends the last revision of each record of a table, in the order of their keys. */
void overlay_list(struct overlay_view view, enum table table, revision_vector *revisions);

#endif
