#include "engine/queue.h"

#include "apply/writer.h"
#include "base/deadline.h"

void queue_init(struct queue *queue)
{
    pthread_condattr_t attributes;
    *queue = (struct queue){.end = &queue->first};
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->filled, &attributes);
    pthread_condattr_destroy(&attributes);
}

void queue_free(struct queue *queue)
{
    pthread_cond_destroy(&queue->filled);
    pthread_mutex_destroy(&queue->mutex);
}

belfry_status queue_push(struct queue *queue, belfry_command *command, belfry_error *error)
{
    pthread_mutex_lock(&queue->mutex);
    bool room = queue->count < LIMIT_QUEUE_COMMANDS &&
                queue->bytes + command->bytes.size <= LIMIT_QUEUE_BYTES;
    if (room) {
        command->next = NULL;
        *queue->end = command;
        queue->end = &command->next;
        queue->count++;
        queue->bytes += command->bytes.size;
        pthread_cond_signal(&queue->filled);
    }
    pthread_mutex_unlock(&queue->mutex);
    return room ? BELFRY_OK : FAIL(error, BELFRY_OVERLOADED, "too many writes are waiting");
}

static belfry_command *take_group(struct queue *queue)
{
    belfry_command *first = queue->first;
    belfry_command *last = NULL;
    size_t bytes = 0;
    while (queue->first != NULL && bytes < LIMIT_GROUP_BYTES &&
           (last == NULL || !command_needs_fresh_index(queue->first))) {
        last = queue->first;
        bytes += last->bytes.size;
        queue->first = last->next;
        queue->count--;
    }
    queue->bytes -= bytes;
    if (last != NULL) {
        last->next = NULL;
    }
    if (queue->first == NULL) {
        queue->end = &queue->first;
    }
    return first;
}

bool queue_take(struct queue *queue, int64_t wait_ms, belfry_command **commands)
{
    pthread_mutex_lock(&queue->mutex);
    if (queue->first == NULL && !queue->closed && wait_ms > 0) {
        struct timespec deadline = deadline_after(CLOCK_MONOTONIC, wait_ms);
        pthread_cond_timedwait(&queue->filled, &queue->mutex, &deadline);
    }
    *commands = take_group(queue);
    bool open = *commands != NULL || !queue->closed;
    pthread_mutex_unlock(&queue->mutex);
    return open;
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    queue->closed = true;
    pthread_cond_signal(&queue->filled);
    pthread_mutex_unlock(&queue->mutex);
}

size_t queue_length(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    size_t count = queue->count;
    pthread_mutex_unlock(&queue->mutex);
    return count;
}
