/*
 * Threads with patient readers, for what an event loop must not wait for. Jobs of one owner run
 * one at a time, and each goes to the back of the queue when its turn comes, so an owner can
 * occupy only one worker. The queue is bounded by the slots of quota.h, which its jobs hold.
 */
#ifndef HTTP_WORKERS_H
#define HTTP_WORKERS_H

#include "belfry.h"

struct job {
    void (*run)(struct job *job, belfry_reader *reader); /* may end the job's life */
    const void *owner;                                   /* NULL: no limit */
};

struct workers;

struct workers *workers_start(belfry *engine, size_t count);

/* From any thread. */
void workers_submit(struct workers *workers, struct job *job);

/* Finishes the jobs that were submitted, and frees the workers. */
void workers_stop(struct workers *workers);

#endif
