/*
 * Clients that wait for changes.
 *
 * A watch is filed under its user's name and number, its tenant and its labels, so a change looks
 * only at watches that it could concern. It stays filed between waits.
 *
 * An armed watch that has not woken proves that nothing happened for its user, however far the
 * log has moved. That is what keeps waiting clients from falling off it.
 */
#ifndef QUERY_WATCH_H
#define QUERY_WATCH_H

#include "query/inbox.h"

struct watches {
    pthread_mutex_t mutex; /* taken after the index's lock, never before */
    GHashTable *topics;
    LIST_HEAD(, belfry_watch) awake; /* filed, but not armed */
    uint64_t checked;                /* every armed watch was checked against changes up to this */
    size_t count;
    size_t armed_count;
};

void watches_init(struct watches *watches, uint64_t head);
void watches_free(struct watches *watches);

belfry_watch *watch_new(struct watches *watches, void (*wake)(void *context), void *context);

/* Wakes the watches that a journal concerns. For the writer, once the index has applied it. */
void watches_notify(struct watches *watches, const struct index *index, struct slice journal);

/* Wakes every watch, and makes it forget its cursor, which is then judged afresh. */
void watches_reset(struct watches *watches, uint64_t head);

/* The lowest position, not below `at_least`, that an awake watch has yet to read on from. */
uint64_t watches_oldest_needed(struct watches *watches, uint64_t at_least);

/*
 * If `*cursor` is where the watch was left, moves it past all that is known not to concern the
 * user, and returns true.
 */
bool watch_resume(belfry_watch *watch, uint64_t *cursor);

/* Leaves a watch at `cursor`, and arms it if that is the inbox's position. Needs the lock. */
void watch_leave_at(belfry_watch *watch, const struct inbox *inbox, struct slice tenant,
                    struct slice user_key, uint64_t cursor);

#endif
