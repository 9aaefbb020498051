/* The listening socket, and the thread that accepts from it. */
#ifndef HTTP_NET_LISTENER_H
#define HTTP_NET_LISTENER_H

#include "belfry.h"

#include <sys/socket.h>

struct listener;

/* Takes over an accepted socket. Called from the listener's thread. */
typedef void (*listener_accept)(void *context, int socket, const struct sockaddr_storage *peer,
                                socklen_t peer_size);

/* Binds HOST:PORT or [IPv6]:PORT exclusively. Connections are refused until listener_listen. */
belfry_status listener_bind(const char *address, struct listener **listener, belfry_error *error);

/* Starts listening. Until listener_start, connections wait in the kernel's backlog. */
belfry_status listener_listen(struct listener *listener, belfry_error *error);

/* In the form that listener_bind takes, with the port that was bound. */
const char *listener_address(const struct listener *listener);

void listener_start(struct listener *listener, listener_accept accept, void *context);

/* Once this returns, `accept` is neither running nor called again. */
void listener_close(struct listener *listener);

#endif
