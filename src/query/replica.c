#include "query/replica.h"

#include "base/name.h"

/* A few milliseconds. */
#define HASTY_STEPS 200000

static belfry_status load_index(struct replica *replica, belfry_error *error)
{
    struct txn txn = {replica->store, error};
    belfry_status status = txn_begin_read(&txn);
    if (status == BELFRY_OK) {
        status = index_load(&replica->index, &txn);
    }
    txn_free(&txn);
    replica->version = replica->index.version;
    return status;
}

belfry_status replica_open(struct replica *replica, const belfry_options *options,
                           enum store_mode mode, belfry_error *error)
{
    *replica = (struct replica){0};
    TRY(store_open(options->directory, mode, &replica->store, error));
    index_init(&replica->index);
    belfry_status status = load_index(replica, error);
    replica->change_log =
        options->change_log ? MIN(options->change_log, ID_END) : DEFAULT_CHANGE_LOG;
    cache_init(&replica->cache,
               options->inbox_cache_bytes ? options->inbox_cache_bytes : DEFAULT_CACHE_BYTES,
               options->view_cache_bytes ? options->view_cache_bytes : DEFAULT_CACHE_BYTES);
    watches_init(&replica->watches, replica->index.head.change);
    pthread_mutex_init(&replica->mutex, NULL);
    pthread_cond_init(&replica->advanced, NULL);
    pthread_rwlock_init(&replica->gate, NULL);
    if (status != BELFRY_OK) {
        replica_close(replica);
        error_prefix(error, "%s: ", options->directory);
    }
    return status;
}

void replica_close(struct replica *replica)
{
    pthread_rwlock_destroy(&replica->gate);
    pthread_cond_destroy(&replica->advanced);
    pthread_mutex_destroy(&replica->mutex);
    watches_free(&replica->watches);
    cache_free(&replica->cache);
    index_free(&replica->index);
    store_close(replica->store);
}

static void forget_inbox(void *cache, struct slice user_key)
{
    cache_forget(cache, user_key);
}

void replica_advance(struct replica *replica, struct slice journal)
{
    index_apply(&replica->index, journal, store_version(replica->store),
                (struct index_listener){forget_inbox, &replica->cache});
    pthread_mutex_lock(&replica->mutex);
    replica->version = replica->index.version;
    pthread_cond_broadcast(&replica->advanced);
    pthread_mutex_unlock(&replica->mutex);
    watches_notify(&replica->watches, &replica->index, journal);
}

void replica_set_overdue(struct replica *replica, number_vector *ids)
{
    struct index *index = &replica->index;
    number_vector previous = index->overdue_ids;
    if (ids->count == previous.count &&
        (ids->count == 0 ||
         memcmp(ids->items, previous.items, ids->count * sizeof *ids->items) == 0)) {
        VECTOR_FREE(ids);
        return;
    }
    index_lock_for_writing(index);
    index->overdue_ids = *ids;
    index->overdue_generation = ids->count > 0 ? hash_random() | 1 : 0;
    /* Under the lock, so that no watch resumes with a cursor of the previous set. */
    watches_reset(&replica->watches, index->head.change);
    pthread_rwlock_unlock(&index->lock);
    *ids = (number_vector){};
    VECTOR_FREE(&previous);
}

void replica_suspend(struct replica *replica)
{
    replica->suspended = true;
    watches_reset(&replica->watches, replica->index.head.change);
}

void replica_clear(struct replica *replica)
{
    ASSERT(replica->suspended);
    pthread_rwlock_wrlock(&replica->gate);
    size_t inbox_budget = replica->cache.inbox_budget;
    size_t view_budget = replica->cache.view_budget;
    cache_free(&replica->cache);
    cache_init(&replica->cache, inbox_budget, view_budget);
    index_free(&replica->index);
    index_init(&replica->index);
    watches_reset(&replica->watches, 0);
    pthread_rwlock_unlock(&replica->gate);
}

belfry_status replica_reload(struct replica *replica, belfry_error *error)
{
    pthread_rwlock_wrlock(&replica->gate);
    belfry_status status = load_index(replica, error);
    watches_reset(&replica->watches, replica->index.head.change);
    pthread_rwlock_unlock(&replica->gate);
    if (status != BELFRY_OK) {
        replica_clear(replica);
    }
    return status;
}

void replica_resume(struct replica *replica)
{
    replica->suspended = false;
}

belfry_status replica_enter(struct replica *replica, belfry_error *error)
{
    if (!replica->suspended && pthread_rwlock_tryrdlock(&replica->gate) == 0) {
        if (!replica->suspended) {
            return BELFRY_OK;
        }
        replica_leave(replica);
    }
    return FAIL(error, BELFRY_UNAVAILABLE, "this node is behind the cluster's log: try again");
}

void replica_leave(struct replica *replica)
{
    pthread_rwlock_unlock(&replica->gate);
}

belfry_reader *replica_reader(struct replica *replica, belfry_pace pace)
{
    belfry_reader *reader = g_new(belfry_reader, 1);
    *reader = (belfry_reader){.replica = replica,
                              .index = &replica->index,
                              .hasty = pace == BELFRY_HASTY,
                              .txn = &reader->snapshot,
                              .snapshot = {replica->store}};
    return reader;
}

void belfry_reader_free(belfry_reader *reader)
{
    if (reader != NULL) {
        txn_free(&reader->snapshot);
        reader_tidy(reader, true);
        recent_free(&reader->recent);
        g_free(reader);
    }
}

void reader_lock(belfry_reader *reader)
{
    pthread_rwlock_rdlock(&reader->replica->index.lock);
}

void reader_unlock(belfry_reader *reader)
{
    pthread_rwlock_unlock(&reader->replica->index.lock);
}

static void wait_for_index(struct replica *replica)
{
    uint64_t version = store_version(replica->store);
    pthread_mutex_lock(&replica->mutex);
    while (replica->version < version) {
        pthread_cond_wait(&replica->advanced, &replica->mutex);
    }
    pthread_mutex_unlock(&replica->mutex);
}

belfry_status reader_run(belfry_reader *reader,
                         belfry_status (*read)(belfry_reader *reader, void *context,
                                               belfry_buffer *answer),
                         void *context, belfry_buffer *answer, belfry_error *error)
{
    size_t start = answer->size;
    reader->error = error;
    TRY(replica_enter(reader->replica, error));
    for (;;) {
        reader->stale = false;
        reader->steps_left = HASTY_STEPS;
        belfry_status status = read(reader, context, answer);
        txn_end(&reader->snapshot);
        reader_tidy(reader, false);
        if (status != BELFRY_OK) {
            answer->size = start;
        }
        if (!reader->stale || reader->hasty) {
            replica_leave(reader->replica);
            return status;
        }
        wait_for_index(reader->replica);
    }
}

struct call {
    struct visit visit;
    visitor read;
    void *context;
};

static belfry_status visit_entry(struct call *call, struct cache_entry *entry)
{
    struct visit *visit = &call->visit;
    visit->inbox = &entry->inbox;
    TRY(inbox_refresh(visit->reader, visit->inbox, visit->tenant, visit->user));
    return call->read(visit, call->context);
}

static belfry_status visit_once(belfry_reader *reader, void *context, belfry_buffer *answer)
{
    struct call *call = context;
    struct cache *cache = &reader->replica->cache;
    belfry_status status = BELFRY_SLOW;
    call->visit.answer = answer;
    reader_lock(reader);
    struct cache_entry *entry = cache_take(cache, call->visit.user_key, reader->hasty);
    if (entry != NULL) {
        status = visit_entry(call, entry);
        cache_give_back(cache, entry);
    } else {
        error_set(reader->error, status, "another read of this inbox is taking long");
    }
    reader_unlock(reader);
    return status;
}

belfry_status reader_visit(belfry_reader *reader, struct slice tenant, struct slice user,
                           visitor read, void *context, belfry_buffer *answer, belfry_error *error)
{
    struct user_key key;
    struct call call = {{reader, tenant, user, user_key_make(&key, tenant, user)}, read, context};
    return reader_run(reader, visit_once, &call, answer, error);
}

belfry_status reader_visit_user(belfry_reader *reader, belfry_user user, visitor read,
                                void *context, belfry_buffer *answer, belfry_error *error)
{
    TRY(tenant_check(user.tenant, error));
    TRY(name_check(slice_of(user.id), "user id", error));
    return reader_visit(reader, slice_of(user.tenant), slice_of(user.id), read, context, answer,
                        error);
}
