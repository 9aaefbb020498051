/* Blocking TCP connections to a port on loopback. Any failure ends the program. */
#ifndef BENCH_CONNECTION_H
#define BENCH_CONNECTION_H

#include "base/buffer.h"
#include "framing.h"

#include <sys/epoll.h>

struct connection {
    int socket;
    uint64_t sent_ns;
    belfry_buffer partial; /* an answer that is coming in pieces */
    size_t answer_bytes;
};

void connection_open(struct connection *connection, uint32_t port);

/* Forgets the last answer and sends a request. */
void connection_send(struct connection *connection, struct slice request);

/* Reads once. Returns whether the answer is now whole. */
bool connection_receive(struct connection *connection, framing frame);

void connection_await(struct connection *connection, framing frame);

/* Makes `connections_wait` report this connection, in `data.ptr`, when it can be read. */
void connection_watch(struct connection *connection, int poller);

#define CONNECTION_EVENTS 256

/* Returns how many events it filled. */
int connections_wait(int poller, struct epoll_event events[static CONNECTION_EVENTS]);

#endif
