/* The bounded queue of commands that wait for the writer. */
#ifndef ENGINE_QUEUE_H
#define ENGINE_QUEUE_H

#include "wire/command.h"

#include <pthread.h>

struct queue {
    pthread_mutex_t mutex;
    pthread_cond_t filled;
    belfry_command *first;
    belfry_command **end;
    size_t count;
    size_t bytes;
    bool closed;
};

void queue_init(struct queue *queue);
void queue_free(struct queue *queue);

/* BELFRY_OVERLOADED if it is full. */
belfry_status queue_push(struct queue *queue, belfry_command *command, belfry_error *error);

/*
 * Waits up to `wait_ms` for a command, then takes as many as one transaction may hold, as a list
 * that may be empty. False once the queue is closed and drained.
 */
bool queue_take(struct queue *queue, int64_t wait_ms, belfry_command **commands);

void queue_close(struct queue *queue);
size_t queue_length(struct queue *queue);

#endif
