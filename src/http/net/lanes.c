#include "http/net/lanes.h"

#include "http/limits.h"

#include <unistd.h>

struct lane *lanes_vacant(struct lanes *lanes, size_t pool_bytes)
{
    for (uint32_t i = 0; i < lanes->all.count; i++) {
        struct lane *lane = lanes->all.items[i];
        if (lane->connections < LIMIT_LANE_CONNECTIONS && lane->pool_bytes == pool_bytes) {
            return lane;
        }
    }
    struct lane *lane = g_new(struct lane, 1);
    *lane = (struct lane){.context = lanes->context, .pool_bytes = pool_bytes, .due_ms = NEVER};
    lane->daemon = lanes->start(lane);
    if (lane->daemon == NULL) {
        g_free(lane);
        return NULL;
    }
    lane->descriptor = MHD_get_daemon_info(lane->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    VECTOR_PUSH(&lanes->all, lane);
    return lane;
}

void lanes_adopt(struct lanes *lanes, size_t pool_bytes, int socket, const struct sockaddr *peer,
                 socklen_t peer_size)
{
    struct lane *lane = lanes_vacant(lanes, pool_bytes);
    if (lane == NULL) {
        close(socket);
        return;
    }
    MHD_add_connection(lane->daemon, socket, peer, peer_size);
    lane->due_ms = 0;
}

int64_t lanes_prepare(const struct lanes *lanes, poll_vector *polled)
{
    int64_t due_ms = NEVER;
    for (uint32_t i = 0; i < lanes->all.count; i++) {
        const struct lane *lane = lanes->all.items[i];
        int descriptor = lane->connections > 0 ? lane->descriptor : -1;
        VECTOR_PUSH(polled, (struct pollfd){.fd = descriptor, .events = POLLIN});
        due_ms = MIN(due_ms, lane->due_ms);
    }
    return due_ms;
}

/* A request takes several runs of its daemon, and a poll between each two would be wasted. */
static void run_while_moving(struct lane *lane)
{
    lane->moved = true;
    for (int i = 0; i < LIMIT_ROUND_RUNS && lane->moved; i++) {
        lane->moved = false;
        MHD_run(lane->daemon);
    }
}

/* A daemon takes a hovering request for work to do at once, which would make the loop spin. */
static void lane_run(struct lane *lane, int64_t now_ms)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
    lane->due_ms = NEVER;
    run_while_moving(lane);
    if (lane->hovering > 0 && !lane->moved) {
        lane->due_ms = MIN(lane->due_ms, now_ms + HOVER_MS);
    } else if (MHD_get_timeout(lane->daemon, &timeout_ms) == MHD_YES) {
        lane->due_ms = MIN(lane->due_ms, now_ms + (int64_t)timeout_ms);
    }
}

void lanes_run(struct lanes *lanes, const struct pollfd *polled, size_t count, int64_t now_ms)
{
    for (uint32_t i = 0; i < lanes->all.count; i++) {
        struct lane *lane = lanes->all.items[i];
        if (lane->due_ms <= now_ms || (i < count && polled[i].revents != 0)) {
            lane_run(lane, now_ms);
        }
    }
}

void lanes_free(struct lanes *lanes)
{
    for (uint32_t i = 0; i < lanes->all.count; i++) {
        MHD_stop_daemon(lanes->all.items[i]->daemon);
        g_free(lanes->all.items[i]);
    }
    VECTOR_FREE(&lanes->all);
}
