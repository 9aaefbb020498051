/* libmicrohttpd's callbacks, which carry a request from its first line to its route. */
#ifndef HTTP_DISPATCH_H
#define HTTP_DISPATCH_H

#include "http/net/lanes.h"

/* The `start` of a shard's lanes, whose context is the shard. */
struct MHD_Daemon *dispatch_start_daemon(struct lane *lane);

#endif
