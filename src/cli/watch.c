#include "cli/remote.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>

#define POLL_WAIT_S 50
#define RECONNECT_PAUSE_US 500000

struct watch {
    struct remote *remote;
    const char *user;
    char *cursor;   /* NULL: start from the present */
    uint64_t left;  /* changes still to print */
    bool connected; /* the last request was answered */
    bool started;   /* some request was answered */
};

static void describe_mark(belfry_buffer *text, const struct json *change)
{
    JSON_EACH_KEY (key, change) {
        if (!slice_equal(json_text(key), SLICE("type"))) {
            buffer_printf(text, "  %.*s ", SLICE_ARGS(json_text(key)));
            json_append(text, key + 1);
        }
    }
}

static void print_change(const struct json *change)
{
    g_auto(belfry_buffer) text = {0};
    const struct json *item = json_member(change, "item");
    buffer_printf(&text, "%-6.*s", SLICE_ARGS(answer_text(change, "type")));
    if (item != NULL) {
        buffer_printf(&text, "  %" PRIu64 "  %.*s  ", answer_number(item, "id"),
                      SLICE_ARGS(answer_text(item, "time")));
        buffer_append(&text, answer_text(item, "title"));
    } else if (json_member(change, "id") != NULL) {
        buffer_printf(&text, "  %" PRIu64, answer_number(change, "id"));
    } else if (change->type == JSON_OBJECT) {
        describe_mark(&text, change);
    }
    g_autofree char *line = terminal_text(buffer_slice(&text));
    puts(line);
}

static void take_answer(struct watch *watch, const struct json *answer)
{
    struct slice cursor = answer_text(answer, "cursor");
    g_free(watch->cursor);
    watch->cursor = g_strndup(cursor.data, cursor.size);
    if (!watch->connected) {
        command_say("watching %s", watch->user);
    }
    watch->connected = watch->started = true;
    const struct json *changes = answer_array(answer, "changes");
    JSON_EACH_ITEM (change, changes) {
        if (watch->left > 0) {
            (watch->remote->json ? terminal_print_json : print_change)(change);
            watch->left--;
        }
    }
}

/* Once the server has answered, a restart of it is waited out. */
static belfry_status poll_once(struct watch *watch, belfry_error *error)
{
    const struct json *answer = NULL;
    g_autoptr(GString) route =
        ROUTE_NEW(watch->remote->tenant, "/v1/users/{}/changes", watch->user);
    route_add(route, "cursor", watch->cursor);
    route_add_number(route, "wait", watch->connected ? POLL_WAIT_S : 0);
    belfry_status status =
        client_call(watch->remote->client, "GET", route, SLICE(""), &answer, error);
    if (status == BELFRY_OK) {
        take_answer(watch, answer);
    } else if (status == BELFRY_RESYNC) {
        puts(watch->remote->json ? "{\"type\":\"resync\"}" : "resync  reload the inbox");
        g_clear_pointer(&watch->cursor, g_free);
        watch->connected = false;
        watch->left--;
    } else if (watch->started && (status == BELFRY_UNAVAILABLE || status == BELFRY_OVERLOADED)) {
        if (watch->connected) {
            command_say("%s; trying again", error->message);
        }
        watch->connected = false;
        g_usleep(RECONNECT_PAUSE_US);
    } else {
        return status;
    }
    return BELFRY_OK;
}

static enum outcome run(const struct command *command, char **argv)
{
    struct watch watch = {.left = UINT64_MAX};
    const char *cursor = NULL;
    const struct option options[] = {
        {"cursor", OPTION_TEXT, &cursor, "CURSOR", "Start from this position (the present)"},
        {"count", OPTION_COUNT, &watch.left, "N", "Stop after this many lines"},
        {0}};
    const char *const *operands = NULL;
    watch.remote = remote_parse(command, argv, options, 1, 1, &operands);
    watch.user = operands[0];
    watch.cursor = g_strdup(cursor);

    belfry_error error;
    belfry_status status = remote_connect(watch.remote, &error);
    while (status == BELFRY_OK && watch.left > 0 && fflush(stdout) == 0) {
        status = poll_once(&watch, &error);
    }
    g_free(watch.cursor);
    return command_finish(status, &error);
}

const struct command watch_command = {
    .name = "watch",
    .operands = "USER",
    .summary = "Print the changes to a user's inbox as they come",
    .examples = "  belfry watch ann\n"
                "  belfry watch ann --json --count 1",
    .run = run,
};
