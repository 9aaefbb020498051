#include "cli/remote.h"
#include "cli/terminal.h"

#include <stdio.h>

static void print_token(const struct json *answer)
{
    g_autofree char *token = terminal_text(answer_text(answer, "token"));
    puts(token);
}

static enum outcome run(const struct command *command, char **argv)
{
    int64_t ttl_ms = 0;
    const struct option options[] = {
        {"ttl", OPTION_DURATION, &ttl_ms, "DURATION", "How long it is valid (1h)"}, {0}};
    const char *const *operands = NULL;
    struct remote *remote = remote_parse(command, argv, options, 1, 1, &operands);

    g_auto(belfry_buffer) body = {0};
    buffer_append_byte(&body, '{');
    body_add_number(&body, "ttl_seconds", (uint64_t)(ttl_ms + 999) / 1000);
    buffer_append_byte(&body, '}');
    GString *route = ROUTE_NEW(remote->tenant, "/v1/users/{}/tokens", operands[0]);
    return remote_show(remote, "POST", route, buffer_slice(&body), print_token);
}

const struct command token_command = {
    .name = "token",
    .operands = "USER",
    .summary = "Print a token that opens one user's inbox",
    .examples = "  belfry token ann --ttl 15m",
    .run = run,
};
