/* Opening and closing, and the calls that only pass through. */
#include "engine/engine.h"

#include "base/memory_limit.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>

int64_t engine_now_ms(const belfry *engine)
{
    const belfry_options *options = &engine->options;
    return options->clock != NULL ? options->clock(options->context) : g_get_real_time() / 1000;
}

void engine_report(const belfry *engine, const char *doing, belfry_error *error)
{
    error_prefix(error, "%s: ", doing);
    if (engine->options.report != NULL) {
        engine->options.report(engine->options.context, error);
    }
}

/* SIGXFSZ is blocked too, so that a limit on file size is only a failed write. */
belfry_status engine_start_thread(pthread_t *thread, void *(*run)(void *context), void *context,
                                  belfry_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int code = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code == 0 ? BELFRY_OK
                     : FAIL(error, BELFRY_IO, "cannot start a thread: %s", g_strerror(code));
}

static void engine_free(belfry *engine)
{
    engine->log->close(engine->log);
    writer_free(&engine->writer);
    belfry_reader_free(engine->writer.reader);
    queue_free(&engine->queue);
    replica_close(&engine->replica);
    g_free(engine);
}

static belfry_status open_replica(belfry *engine, const belfry_options *options,
                                  belfry_error *error)
{
    if (options->directory == NULL || options->max_age_ms < 0) {
        return FAIL(error, BELFRY_INVALID, "directory is required, and max_age_ms not negative");
    }
    return replica_open(&engine->replica, options, engine->log->store_mode, error);
}

/* The default leaves a fixed amount and a quarter of the rest to caches, requests and commits. */
static size_t choose_index_memory_bytes(const belfry_options *options)
{
    constexpr uint64_t FIXED_BYTES = 128 * MIB;
    if (options->index_memory_bytes > 0) {
        return MIN(options->index_memory_bytes, INT64_MAX);
    }
    uint64_t limit_bytes = memory_get_limit_bytes();
    return (limit_bytes - MIN(FIXED_BYTES, limit_bytes / 2)) / 4 * 3;
}

belfry_status engine_open(const belfry_options *options, struct log *log, belfry **engine,
                          belfry_error *error)
{
    belfry *made = g_new0(belfry, 1);
    *engine = NULL;
    made->log = log;
    belfry_status status = open_replica(made, options, error);
    if (status != BELFRY_OK) {
        log->close(log);
        g_free(made);
        return status;
    }
    made->options = *options;
    made->options.directory = NULL;
    made->options.index_memory_bytes = choose_index_memory_bytes(options);
    made->writer = (struct writer){.txn = {.store = made->replica.store},
                                   .index = &made->replica.index,
                                   .reader = replica_reader(&made->replica, BELFRY_PATIENT)};
    made->writer.reader->shows_overdue = true;
    retention_guard_init(&made->retention_guard, &made->replica, options);
    queue_init(&made->queue);
    status = log->open(made, error);
    if (status == BELFRY_OK) {
        status = engine_start_thread(&made->thread, engine_run, made, error);
    }
    if (status != BELFRY_OK) {
        engine_free(made);
        return status;
    }
    *engine = made;
    return BELFRY_OK;
}

belfry_status belfry_open(const belfry_options *options, belfry **engine, belfry_error *error)
{
    return engine_open(options, local_log_new(), engine, error);
}

void belfry_close(belfry *engine)
{
    if (engine != NULL) {
        queue_close(&engine->queue);
        pthread_join(engine->thread, NULL);
        engine_free(engine);
    }
}

belfry_reader *belfry_reader_new(belfry *engine, belfry_pace pace)
{
    belfry_reader *reader = replica_reader(&engine->replica, pace);
    reader->engine = engine;
    return reader;
}

belfry_watch *belfry_watch_new(belfry *engine, void (*wake)(void *context), void *context)
{
    return watch_new(&engine->replica.watches, wake, context);
}

belfry_status belfry_submit(belfry *engine, belfry_command *command, void (*done)(void *context),
                            void *context, belfry_error *error)
{
    command->done = done;
    command->context = context;
    return queue_push(&engine->queue, command, error);
}

static void signal_done(void *semaphore)
{
    sem_post(semaphore);
}

belfry_status engine_execute(belfry *engine, belfry_command *command, belfry_error *error)
{
    sem_t done;
    sem_init(&done, 0, 0);
    belfry_status status = belfry_submit(engine, command, signal_done, &done, error);
    while (status == BELFRY_OK && sem_wait(&done) != 0) {
        ASSERT(errno == EINTR);
    }
    sem_destroy(&done);
    if (status == BELFRY_OK && command->outcome.status != BELFRY_OK) {
        *error = command->outcome;
        return error->status;
    }
    return status;
}

belfry_status engine_checkpoint(belfry *engine, belfry_error *error)
{
    if (!store_owes_checkpoint(engine->replica.store)) {
        return BELFRY_OK;
    }
    belfry_command *command = command_new(&(struct envelope){ACTION_CHECKPOINT});
    belfry_status status = engine_execute(engine, command, error);
    belfry_command_free(command);
    return status;
}

belfry_status belfry_health(belfry *engine, belfry_error *error)
{
    return store_health(engine->replica.store, error);
}

belfry_status belfry_backup(belfry *engine, int descriptor, belfry_error *error)
{
    TRY(engine_checkpoint(engine, error));
    TRY(replica_enter(&engine->replica, error));
    belfry_status status = store_copy(engine->replica.store, descriptor, error);
    replica_leave(&engine->replica);
    return status;
}

void belfry_read_stats(belfry *engine, belfry_stats *stats)
{
    struct replica *replica = &engine->replica;
    const struct index *index = &replica->index;
    *stats = (belfry_stats){.file_bytes = store_file_bytes(replica->store),
                            .queued_commands = queue_length(&engine->queue),
                            .commands = engine->commands,
                            .commits = engine->commits,
                            .commit_failures = engine->commit_failures,
                            .commit_time_us = engine->commit_time_us,
                            .views_built = replica->views_built,
                            .resyncs = replica->resyncs,
                            .index_limit_bytes = engine->options.index_memory_bytes,
                            .postponed_removals = engine->retention_guard.postponed_count};

    pthread_rwlock_rdlock(&replica->gate);
    pthread_rwlock_rdlock(&replica->index.lock);
    stats->notifications = index->notifications;
    stats->latest_id = index->head.latest;
    stats->tenants = index->tenants.count;
    stats->rules = index->rules.count;
    stats->index_bytes = index_estimate_bytes(index);
    stats->overdue_notifications = index->overdue_ids.count;
    stats->changes = index->head.change;
    stats->changes_kept = index->head.change - index->floor;
    pthread_rwlock_unlock(&replica->index.lock);

    pthread_mutex_lock(&replica->cache.mutex);
    stats->inbox_cache_bytes = replica->cache.inbox_bytes;
    stats->view_cache_bytes = replica->cache.view_bytes;
    stats->inbox_cache_hits = replica->cache.hits;
    stats->inbox_cache_misses = replica->cache.misses;
    pthread_mutex_unlock(&replica->cache.mutex);
    pthread_rwlock_unlock(&replica->gate);

    pthread_mutex_lock(&replica->watches.mutex);
    stats->watches = replica->watches.count;
    pthread_mutex_unlock(&replica->watches.mutex);
}
