/*
 * Closing a socket while its peer still sends resets the connection, and the peer may then never
 * read why its upload was refused. So such a socket lingers: what arrives is thrown away, unread,
 * until the peer closes or LINGER_MS have passed.
 */
#ifndef HTTP_NET_LINGER_H
#define HTTP_NET_LINGER_H

#include "http/net/loop.h"

/* Lingers on a copy of the socket, kept in `lingering`. When that is full its oldest goes. */
void linger_start(struct loop *loop, GQueue *lingering, int socket);

void linger_stop_all(GQueue *lingering);

#endif
