/* A store with all that is kept in memory to read it, and the two ways into it for a reader. */
#ifndef QUERY_REPLICA_H
#define QUERY_REPLICA_H

#include "query/cache.h"
#include "query/watch.h"

#include <stdatomic.h>

struct replica {
    struct store *store;
    struct index index;
    struct cache cache;
    struct watches watches;
    uint64_t change_log;

    pthread_mutex_t mutex;
    pthread_cond_t advanced;
    uint64_t version; /* the index's, for readers that wait without its lock */

    pthread_rwlock_t gate; /* shared by all who use the index; held alone to replace it */
    atomic_bool suspended;

    atomic_uint_fast64_t views_built;
    atomic_uint_fast64_t resyncs;
};

/* Opens the store and builds the index. On failure there is nothing to close. */
belfry_status replica_open(struct replica *replica, const belfry_options *options,
                           enum store_mode mode, belfry_error *error);
void replica_close(struct replica *replica);

/* Shows readers a transaction that has just committed. For the writer thread. */
void replica_advance(struct replica *replica, struct slice journal);

/*
 * Replaces the overdue set (query/overdue.h) with the sorted `ids`, which it takes over and leaves
 * empty, and wakes all watches if the set changed. For the writer thread.
 */
void replica_set_overdue(struct replica *replica, number_vector *ids);

/*
 * For the writer thread of a replica that is out of date. From replica_suspend to replica_resume,
 * reads give BELFRY_UNAVAILABLE, and watches wake to find that out. In between, the store may be
 * refilled: replica_clear waits for the last reads and empties the index; replica_reload fills it.
 */
void replica_suspend(struct replica *replica);
void replica_clear(struct replica *replica);
belfry_status replica_reload(struct replica *replica, belfry_error *error);
void replica_resume(struct replica *replica);

/* These surround any read of the store. Entering never waits, and fails while it is suspended. */
belfry_status replica_enter(struct replica *replica, belfry_error *error);
void replica_leave(struct replica *replica);

belfry_reader *replica_reader(struct replica *replica, belfry_pace pace);

/* Locks the index for reading. Not twice on one thread. */
void reader_lock(belfry_reader *reader);
void reader_unlock(belfry_reader *reader);

/*
 * Runs `read`, again whenever it finds itself stale, and each time ends its snapshot. What a
 * failed attempt appended is taken back.
 */
belfry_status reader_run(belfry_reader *reader,
                         belfry_status (*read)(belfry_reader *reader, void *context,
                                               belfry_buffer *answer),
                         void *context, belfry_buffer *answer, belfry_error *error);

/* A call for one user: the index is locked, and their inbox is fresh and this thread's alone. */
struct visit {
    belfry_reader *reader;
    struct slice tenant;
    struct slice user;
    struct slice user_key;
    struct inbox *inbox;
    belfry_buffer *answer;
};

typedef belfry_status (*visitor)(const struct visit *visit, void *context);

/* reader_run for one user. */
belfry_status reader_visit(belfry_reader *reader, struct slice tenant, struct slice user,
                           visitor read, void *context, belfry_buffer *answer, belfry_error *error);

/* The same for a caller's names, which it checks first. */
belfry_status reader_visit_user(belfry_reader *reader, belfry_user user, visitor read,
                                void *context, belfry_buffer *answer, belfry_error *error);

#endif
