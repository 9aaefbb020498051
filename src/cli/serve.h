/* Running a server in the foreground, for the commands that do. */
#ifndef CLI_SERVE_H
#define CLI_SERVE_H

#include "http/server.h"

/* Holds SIGTERM and SIGINT back for serve_await_signal. Call it before any thread starts. */
void serve_block_signals(void);

/* Prints the line that says where the server listens. */
void serve_announce(const struct server *server);

void serve_await_signal(void);

#endif
