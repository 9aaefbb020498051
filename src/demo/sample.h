/* What the demo starts with: the sample of Debian uploads, three users and a few greetings. */
#ifndef DEMO_SAMPLE_H
#define DEMO_SAMPLE_H

#include "http/server.h"

/* Imports it into a running server, by way of a file that it leaves in `folder`. */
belfry_status sample_load(const struct server *server, const char *folder, belfry_error *error);

#endif
