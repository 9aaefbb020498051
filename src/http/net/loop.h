/*
 * An event loop: one thread's lanes, timers, descriptors and mailbox.
 *
 *     listener --socket--> loop --command--> the engine's writer
 *                          ^  \----job-----> workers
 *                          \------task--------/
 *
 * A connection stays on one loop for life, so its state needs no lock. A loop never blocks: what
 * takes long goes to the writer or a worker while the connection is suspended, and comes back as
 * a task in the mailbox. A whole commit's tasks cost one wake-up at most, and none if the loop is
 * busy anyway.
 *
 * It waits with poll, on a handful of epoll descriptors. An outer epoll would make every
 * epoll_ctl of the inner ones take a lock that the whole machine shares.
 *
 * Only the loop's own thread may call these functions, unless they say otherwise.
 */
#ifndef HTTP_NET_LOOP_H
#define HTTP_NET_LOOP_H

#include "http/net/lanes.h"

#include <pthread.h>

/* The structure of the given type whose `member` is at `pointer`. */
#define OWNER_OF(pointer, type, member)                                                            \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

/* Each of these three lives inside its owner. Start from {0}, with `run` set. */
struct task {
    void (*run)(struct task *task);
    GList link; /* in the mailbox while its `data` is set */
};

struct timer {
    void (*run)(struct timer *timer);
    int64_t due_ms;
    GSequenceIter *place;
};

struct sensor {
    void (*run)(struct sensor *sensor); /* may stop and free this sensor, but no other */
    int descriptor;
    bool active;
};

struct loop {
    int64_t now_ms; /* monotonic; read once a round */
    bool finished;  /* set it to make loop_run return */
    struct lanes lanes;
    GSequence *timers;
    poll_vector polled;
    int sensors; /* an epoll */
    int bell;    /* an eventfd */

    pthread_mutex_t mutex; /* guards the rest */
    GQueue mailbox;
    bool sleeping;
};

/* Starts from {0} with `lanes` set. Free it after a failure too. */
belfry_status loop_init(struct loop *loop, belfry_error *error);

/* First runs the tasks that are left. No other thread may still use the loop. */
void loop_free(struct loop *loop);

void loop_run(struct loop *loop);

/* From any thread. A task that is waiting already runs only once. */
void loop_post(struct loop *loop, struct task *task);
void loop_withdraw(struct loop *loop, struct task *task);

/* Runs once. Setting it again moves it. */
void loop_set_timer(struct loop *loop, struct timer *timer, int64_t due_ms);
void loop_clear_timer(struct timer *timer);

/* Runs in every round in which the descriptor has one of the epoll events, or has failed. */
bool loop_start_sensor(struct loop *loop, struct sensor *sensor, int descriptor, uint32_t events);
void loop_stop_sensor(struct loop *loop, struct sensor *sensor);

#endif
