#include "http/net/linger.h"

#include "http/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

struct lingerer {
    struct loop *loop;
    GQueue *queue;
    struct sensor input;
    struct timer timer;
};

static void linger_stop(struct lingerer *linger)
{
    g_queue_remove(linger->queue, linger);
    loop_clear_timer(&linger->timer);
    loop_stop_sensor(linger->loop, &linger->input);
    close(linger->input.descriptor);
    g_free(linger);
}

static void on_input(struct sensor *sensor)
{
    ssize_t size = recv(sensor->descriptor, NULL, MIB, MSG_TRUNC | MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        linger_stop(OWNER_OF(sensor, struct lingerer, input));
    }
}

static void on_timer(struct timer *timer)
{
    linger_stop(OWNER_OF(timer, struct lingerer, timer));
}

void linger_start(struct loop *loop, GQueue *lingering, int socket)
{
    if (lingering->length == LIMIT_LINGERING) {
        linger_stop(g_queue_peek_head(lingering));
    }
    int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) {
        return;
    }
    struct lingerer *linger = g_new(struct lingerer, 1);
    *linger = (struct lingerer){loop, lingering, .input.run = on_input, .timer.run = on_timer};
    g_queue_push_tail(lingering, linger);
    shutdown(copy, SHUT_WR);
    loop_start_sensor(loop, &linger->input, copy, EPOLLIN);
    loop_set_timer(loop, &linger->timer, loop->now_ms + LINGER_MS);
}

void linger_stop_all(GQueue *lingering)
{
    while (lingering->length > 0) {
        linger_stop(g_queue_peek_head(lingering));
    }
}
