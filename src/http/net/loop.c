#include "http/net/loop.h"

#include "base/error.h"
#include "http/limits.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { POLLED_BELL, POLLED_SENSORS, POLLED_LANES };

static int64_t monotonic_ms(void)
{
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

belfry_status loop_init(struct loop *loop, belfry_error *error)
{
    pthread_mutex_init(&loop->mutex, NULL);
    loop->now_ms = monotonic_ms();
    loop->timers = g_sequence_new(NULL);
    loop->sensors = epoll_create1(EPOLL_CLOEXEC);
    loop->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (loop->sensors < 0 || loop->bell < 0) {
        return FAIL(error, BELFRY_IO, "cannot make an event loop: %s", g_strerror(errno));
    }
    return BELFRY_OK;
}

void loop_post(struct loop *loop, struct task *task)
{
    pthread_mutex_lock(&loop->mutex);
    if (task->link.data == NULL) {
        task->link.data = task;
        g_queue_push_tail_link(&loop->mailbox, &task->link);
    }
    bool ring = loop->sleeping;
    loop->sleeping = false;
    pthread_mutex_unlock(&loop->mutex);
    if (ring) {
        eventfd_write(loop->bell, 1);
    }
}

void loop_withdraw(struct loop *loop, struct task *task)
{
    pthread_mutex_lock(&loop->mutex);
    if (task->link.data != NULL) {
        g_queue_unlink(&loop->mailbox, &task->link);
        task->link.data = NULL;
    }
    pthread_mutex_unlock(&loop->mutex);
}

/* Tasks leave the mailbox one by one, because running one may withdraw another. */
static bool run_task(struct loop *loop)
{
    pthread_mutex_lock(&loop->mutex);
    GList *link = g_queue_pop_head_link(&loop->mailbox);
    struct task *task = link != NULL ? g_steal_pointer(&link->data) : NULL;
    loop->sleeping = false;
    pthread_mutex_unlock(&loop->mutex);
    if (task != NULL) {
        task->run(task);
    }
    return task != NULL;
}

static int timer_compare(const void *a, const void *b, void *unused)
{
    (void)unused;
    const struct timer *first = a;
    const struct timer *second = b;
    return (first->due_ms > second->due_ms) - (first->due_ms < second->due_ms);
}

void loop_set_timer(struct loop *loop, struct timer *timer, int64_t due_ms)
{
    if (timer->place == NULL || timer->due_ms != due_ms) {
        loop_clear_timer(timer);
        timer->due_ms = due_ms;
        timer->place = g_sequence_insert_sorted(loop->timers, timer, timer_compare, NULL);
    }
}

void loop_clear_timer(struct timer *timer)
{
    g_clear_pointer(&timer->place, g_sequence_remove);
}

static struct timer *first_timer(const struct loop *loop)
{
    GSequenceIter *first = g_sequence_get_begin_iter(loop->timers);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static bool run_timer(struct loop *loop)
{
    struct timer *timer = first_timer(loop);
    if (timer == NULL || timer->due_ms > loop->now_ms) {
        return false;
    }
    loop_clear_timer(timer);
    timer->run(timer);
    return true;
}

bool loop_start_sensor(struct loop *loop, struct sensor *sensor, int descriptor, uint32_t events)
{
    if (!sensor->active) {
        struct epoll_event event = {.events = events, .data.ptr = sensor};
        sensor->descriptor = descriptor;
        sensor->active = epoll_ctl(loop->sensors, EPOLL_CTL_ADD, descriptor, &event) == 0;
    }
    return sensor->active;
}

void loop_stop_sensor(struct loop *loop, struct sensor *sensor)
{
    if (sensor->active) {
        epoll_ctl(loop->sensors, EPOLL_CTL_DEL, sensor->descriptor, NULL);
        sensor->active = false;
    }
}

static void run_sensors(struct loop *loop)
{
    struct epoll_event events[LIMIT_ROUND_TASKS];
    int count = epoll_wait(loop->sensors, events, G_N_ELEMENTS(events), 0);
    for (int i = 0; i < count; i++) {
        struct sensor *sensor = events[i].data.ptr;
        sensor->run(sensor);
    }
}

/* Whoever posts after this has returned true will ring the bell. */
static bool fall_asleep(struct loop *loop)
{
    pthread_mutex_lock(&loop->mutex);
    bool sleeping = loop->sleeping = loop->mailbox.length == 0;
    pthread_mutex_unlock(&loop->mutex);
    return sleeping;
}

static void wait_for_work(struct loop *loop)
{
    loop->polled.count = 0;
    VECTOR_PUSH(&loop->polled, (struct pollfd){.fd = loop->bell, .events = POLLIN});
    VECTOR_PUSH(&loop->polled, (struct pollfd){.fd = loop->sensors, .events = POLLIN});
    int64_t due_ms = lanes_prepare(&loop->lanes, &loop->polled);
    const struct timer *timer = first_timer(loop);
    if (timer != NULL) {
        due_ms = MIN(due_ms, timer->due_ms);
    }
    int64_t timeout_ms = due_ms - loop->now_ms;
    if (timeout_ms <= 0 || !fall_asleep(loop)) {
        timeout_ms = 0;
    }
    poll(loop->polled.items, loop->polled.count, (int)MIN(timeout_ms, INT_MAX));
    loop->now_ms = monotonic_ms();
}

static void run_some(struct loop *loop, bool (*run_one)(struct loop *))
{
    for (int i = 0; i < LIMIT_ROUND_TASKS && run_one(loop); i++) {
    }
}

void loop_run(struct loop *loop)
{
    while (!loop->finished) {
        wait_for_work(loop);
        const struct pollfd *polled = loop->polled.items;
        if (polled[POLLED_BELL].revents != 0) {
            eventfd_read(loop->bell, &(eventfd_t){0});
        }
        if (polled[POLLED_SENSORS].revents != 0) {
            run_sensors(loop);
        }
        run_some(loop, run_task);
        run_some(loop, run_timer);
        lanes_run(&loop->lanes, polled + POLLED_LANES, loop->polled.count - POLLED_LANES,
                  loop->now_ms);
    }
}

void loop_free(struct loop *loop)
{
    while (run_task(loop)) {
    }
    lanes_free(&loop->lanes);
    g_sequence_free(loop->timers);
    VECTOR_FREE(&loop->polled);
    close(loop->sensors);
    close(loop->bell);
    pthread_mutex_destroy(&loop->mutex);
}
