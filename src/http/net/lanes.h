/*
 * One loop's connections, spread over several libmicrohttpd daemons.
 *
 * Whenever a daemon resumes a connection it scans all its suspended ones, and every write and
 * every idle stream is suspended. In one daemon, 15,000 streams would add their scan to each
 * commit. So a daemon, a lane, takes only LIMIT_LANE_CONNECTIONS, and runs only when it has work.
 *
 * The daemons have no threads and no listening sockets. Only the loop's thread touches them, so
 * resuming needs no system call and cannot race with suspending.
 */
#ifndef HTTP_NET_LANES_H
#define HTTP_NET_LANES_H

#include "base/vector.h"
#include "belfry.h"

#include <microhttpd.h>
#include <poll.h>

#define NEVER INT64_MAX

struct lane {
    struct MHD_Daemon *daemon;
    void *context;
    size_t pool_bytes;    /* libmicrohttpd's memory limit for each connection */
    unsigned connections; /* the daemon's callbacks keep this count */
    unsigned hovering;    /* and this, of requests that wait without being suspended */
    bool moved;           /* and set this when a request has moved, and so may move on */
    int descriptor;       /* the daemon's epoll */
    int64_t due_ms;       /* when it must run though no socket is ready; 0 for at once */
};

/* Start from {0}, with the first two fields set. */
struct lanes {
    struct MHD_Daemon *(*start)(struct lane *lane); /* NULL if it fails */
    void *context;                                  /* given to each lane */
    VECTOR(struct lane *) all;
};

typedef VECTOR(struct pollfd) poll_vector;

/* Finds or starts a lane of `pool_bytes` with capacity for a connection. NULL on failure. */
struct lane *lanes_vacant(struct lanes *lanes, size_t pool_bytes);

/* Takes over a connected socket, and closes it if that fails. */
void lanes_adopt(struct lanes *lanes, size_t pool_bytes, int socket, const struct sockaddr *peer,
                 socklen_t peer_size);

/* Adds one entry for each lane, and returns when the first is due. */
int64_t lanes_prepare(const struct lanes *lanes, poll_vector *polled);

/* Runs the lanes that are ready or due. `polled` is what lanes_prepare added, after poll. */
void lanes_run(struct lanes *lanes, const struct pollfd *polled, size_t count, int64_t now_ms);

/* No connection may be suspended. */
void lanes_free(struct lanes *lanes);

#endif
