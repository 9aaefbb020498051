#include "http/workers.h"

#include "base/vector.h"
#include "http/net/thread.h"

struct workers {
    belfry *engine;
    VECTOR(pthread_t) threads;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    GQueue ready;
    GHashTable *owners; /* each owner with a job ready or running, to a GQueue of their others */
    bool stopping;
};

static void make_ready(struct workers *workers, struct job *job)
{
    g_queue_push_tail(&workers->ready, job);
    pthread_cond_signal(&workers->changed);
}

void workers_submit(struct workers *workers, struct job *job)
{
    pthread_mutex_lock(&workers->mutex);
    GQueue *waiting = g_hash_table_lookup(workers->owners, job->owner);
    if (waiting != NULL) {
        g_queue_push_tail(waiting, job);
    } else {
        if (job->owner != NULL) {
            g_hash_table_insert(workers->owners, (void *)job->owner, g_queue_new());
        }
        make_ready(workers, job);
    }
    pthread_mutex_unlock(&workers->mutex);
}

static void end_turn(struct workers *workers, const void *owner)
{
    struct job *next = g_queue_pop_head(g_hash_table_lookup(workers->owners, owner));
    if (next != NULL) {
        make_ready(workers, next);
    } else {
        g_hash_table_remove(workers->owners, owner);
    }
}

/* Ends the turn of the last job's owner. Returns NULL when the workers stop and no job is left. */
static struct job *next_job(struct workers *workers, const void *last_owner)
{
    pthread_mutex_lock(&workers->mutex);
    if (last_owner != NULL) {
        end_turn(workers, last_owner);
    }
    while (workers->ready.length == 0 && !workers->stopping) {
        pthread_cond_wait(&workers->changed, &workers->mutex);
    }
    struct job *job = g_queue_pop_head(&workers->ready);
    pthread_mutex_unlock(&workers->mutex);
    return job;
}

static void *work(void *context)
{
    struct workers *workers = context;
    belfry_reader *reader = belfry_reader_new(workers->engine, BELFRY_PATIENT);
    const void *owner = NULL;
    for (struct job *job; (job = next_job(workers, owner)) != NULL;) {
        owner = job->owner;
        job->run(job, reader);
    }
    belfry_reader_free(reader);
    return NULL;
}

struct workers *workers_start(belfry *engine, size_t count)
{
    struct workers *workers = g_new0(struct workers, 1);
    workers->engine = engine;
    workers->owners = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
    pthread_mutex_init(&workers->mutex, NULL);
    pthread_cond_init(&workers->changed, NULL);
    for (size_t i = 0; i < count; i++) {
        VECTOR_PUSH(&workers->threads, thread_start("belfry-worker", work, workers));
    }
    return workers;
}

void workers_stop(struct workers *workers)
{
    pthread_mutex_lock(&workers->mutex);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->changed);
    pthread_mutex_unlock(&workers->mutex);
    for (uint32_t i = 0; i < workers->threads.count; i++) {
        pthread_join(workers->threads.items[i], NULL);
    }
    VECTOR_FREE(&workers->threads);
    g_hash_table_destroy(workers->owners);
    pthread_cond_destroy(&workers->changed);
    pthread_mutex_destroy(&workers->mutex);
    g_free(workers);
}
