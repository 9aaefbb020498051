/*
 * Calls to a Belfry server over one kept connection. One thread at a time may use a client.
 *
 * A refusal gives the status that its code names, and the server's message. A server that is out
 * of reach gives BELFRY_UNAVAILABLE. A route that fails route_validate is not sent.
 */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include "base/json.h"
#include "client/route.h"

struct client;

/* `ca_file` may be NULL. The strings are copied. */
struct client *client_new(const char *url, const char *admin_key, const char *ca_file);
void client_free(struct client *client);

/* `answer` may be NULL. It lasts until the next call, and is an empty object after a 204. */
belfry_status client_call(struct client *client, const char *method, const GString *route,
                          struct slice body, const struct json **answer, belfry_error *error);

/* The same for a request that is safe to repeat: it is tried again while the server is busy. */
belfry_status client_call_patiently(struct client *client, const char *method, const GString *route,
                                    struct slice body, const struct json **answer,
                                    belfry_error *error);

/* Takes the next bytes of a download, or none while it waits. A failure ends the download. */
typedef belfry_status (*client_sink)(void *context, struct slice bytes, belfry_error *error);

belfry_status client_download(struct client *client, const GString *route, client_sink sink,
                              void *context, belfry_error *error);

/* A member of an answer, or an empty value if it is missing or of another type. */
const struct json *answer_array(const struct json *object, const char *name);
struct slice answer_text(const struct json *object, const char *name);
uint64_t answer_number(const struct json *object, const char *name);
bool answer_flag(const struct json *object, const char *name);

#endif
