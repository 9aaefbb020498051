#include "cli/remote.h"

#include "cli/terminal.h"
#include "http/server.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_URL "http://" SERVER_DEFAULT_LISTEN

struct remote *remote_parse(const struct command *command, char **argv,
                            const struct option *options, size_t fewest_operands,
                            size_t most_operands, const char *const **operands)
{
    static struct remote remote = {.url = DEFAULT_URL};
    const struct option all[] = {
        {NULL, OPTION_TABLE, (void *)options},
        {"tenant", OPTION_TEXT, &remote.tenant, "NAME", "Work in this tenant", SOURCE_ENVIRONMENT},
        {"json", OPTION_SWITCH, &remote.json, NULL, "Print JSON"},
        {"url", OPTION_TEXT, &remote.url, "URL", "The server (" DEFAULT_URL ")",
         SOURCE_ENVIRONMENT},
        {"admin-key-file", OPTION_TEXT, &remote.admin_key_file, "FILE",
         "Holds the admin key, in place of BELFRY_ADMIN_KEY", SOURCE_ENVIRONMENT},
        {"ca-file", OPTION_TEXT, &remote.ca_file, "FILE", "Trust these certificates for HTTPS",
         SOURCE_ENVIRONMENT},
        {0}};
    *operands = options_parse(command, argv, all, fewest_operands, most_operands);
    if (options_has_flag("ca-file") && g_ascii_strncasecmp(remote.url, "https:", 6) != 0) {
        exit(command_misused(command, "--ca-file requires an https:// URL"));
    }
    return &remote;
}

belfry_status remote_connect(struct remote *remote, belfry_error *error)
{
    if (remote->client != NULL) {
        return BELFRY_OK;
    }
    const char *key = options_variable("BELFRY_ADMIN_KEY");
    g_autofree char *stored = NULL;
    g_autoptr(GError) failure = NULL;
    if (remote->admin_key_file != NULL) {
        if (!g_file_get_contents(remote->admin_key_file, &stored, NULL, &failure)) {
            return FAIL(error, BELFRY_IO, "%s", failure->message);
        }
        key = g_strstrip(stored);
    }
    if (key == NULL) {
        return FAIL(error, BELFRY_INVALID,
                    "set BELFRY_ADMIN_KEY, or pass --admin-key-file DIR/" CREDENTIAL_ADMIN_KEY_FILE
                    ", where DIR is the server's --data folder");
    }
    remote->client = client_new(remote->url, key, remote->ca_file);
    return BELFRY_OK;
}

enum outcome remote_show(struct remote *remote, const char *method, GString *route,
                         struct slice body, answer_printer print)
{
    belfry_error error;
    const struct json *answer = NULL;
    belfry_status status = remote_connect(remote, &error);
    if (status == BELFRY_OK) {
        status = client_call(remote->client, method, route, body, &answer, &error);
    }
    if (status == BELFRY_OK) {
        (remote->json ? terminal_print_json : print)(answer);
    }
    g_string_free(route, TRUE);
    return command_finish(status, &error);
}

void remote_print_counts(const struct json *answer)
{
    const struct json *member = json_member(answer, "counts");
    const struct json *counts = member != NULL ? member : answer;
    printf("%" PRIu64 " total, %" PRIu64 " unread, %" PRIu64 " unseen\n",
           answer_number(counts, "total"), answer_number(counts, "unread"),
           answer_number(counts, "unseen"));
}
