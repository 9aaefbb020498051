#include "cli/remote.h"
#include "cli/terminal.h"

static void print_figures(const struct json *figures)
{
    struct table table = table_new("FIGURE\tVALUE");
    JSON_EACH_KEY (name, figures) {
        table_add_json(&table, name);
        table_add_json(&table, name + 1);
    }
    table_print(&table);
}

static enum outcome run(const struct command *command, char **argv)
{
    const char *const *operands = NULL;
    struct remote *remote = remote_parse(command, argv, (struct option[]){{0}}, 0, 0, &operands);
    return remote_show(remote, "GET", ROUTE_NEW(remote->tenant, "/v1/stats"), SLICE(""),
                       print_figures);
}

const struct command stats_command = {
    .name = "stats",
    .operands = "",
    .summary = "Print the server's figures, or the size of one tenant",
    .examples = "  belfry stats\n"
                "  belfry stats --tenant acme --json",
    .run = run,
};
