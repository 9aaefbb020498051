/* A server with the sample data and a page on which to try it. */
#ifndef DEMO_DEMO_H
#define DEMO_DEMO_H

#include "http/server.h"

/* Hears of the server once it is loaded, and returns when the demo should end. */
typedef void (*demo_host)(const struct server *server);

/*
 * Runs the demo on a new store in `folder`. The page hands the admin key to whoever asks, so the
 * key is always a new one, and `listen` must be a loopback address or NULL.
 */
belfry_status demo_run(const char *folder, const char *listen, demo_host host, belfry_error *error);

#endif
