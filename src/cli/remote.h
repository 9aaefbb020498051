/* What the commands that call a server share: their flags, the connection and the output. */
#ifndef CLI_REMOTE_H
#define CLI_REMOTE_H

#include "cli/options.h"
#include "client/body.h"
#include "client/client.h"

struct remote {
    const char *url;
    const char *tenant; /* NULL for the default tenant */
    const char *admin_key_file;
    const char *ca_file;
    bool json;
    struct client *client; /* NULL until connected */
};

/* As options_parse, with the shared flags added. The result lasts as long as the process. */
struct remote *remote_parse(const struct command *command, char **argv,
                            const struct option *options, size_t fewest_operands,
                            size_t most_operands, const char *const **operands);

/* Finds the admin key and makes `client`, unless that is done. */
belfry_status remote_connect(struct remote *remote, belfry_error *error);

typedef void (*answer_printer)(const struct json *answer);

/* Makes one call, frees the route, and prints the answer: as it is for --json, else by `print`. */
enum outcome remote_show(struct remote *remote, const char *method, GString *route,
                         struct slice body, answer_printer print);

/* Prints a user's counts, or the "counts" member of an answer that has one. */
void remote_print_counts(const struct json *answer);

#endif
