#include "cli/options.h"
#include "cli/terminal.h"
#include "client/body.h"

#include <stdio.h>

struct report {
    bool json;
    size_t faults;
};

/* Faults are printed as they are found: a damaged store can have millions. */
static bool print_fault(void *context, const char *line, size_t size)
{
    struct report *report = context;
    g_autofree char *fault = terminal_text((struct slice){line, size});
    if (report->json) {
        g_auto(belfry_buffer) quoted = {0};
        json_append_string(&quoted, slice_of(fault));
        printf("%s%.*s", report->faults > 0 ? "," : "", SLICE_ARGS(buffer_slice(&quoted)));
    } else {
        puts(fault);
    }
    report->faults++;
    return true;
}

static enum outcome run(const struct command *command, char **argv)
{
    const char *directory = NULL;
    const char *tenant = NULL;
    struct report report = {0};
    const struct option options[] = {
        {"data", OPTION_TEXT, &directory, "DIR", "The store's folder", SOURCE_ENVIRONMENT},
        {"tenant", OPTION_TEXT, &tenant, "NAME", "Changes nothing: all tenants are checked"},
        {"json", OPTION_SWITCH, &report.json, NULL, "Print JSON"},
        {0}};
    options_parse(command, argv, options, 0, 0);
    if (directory == NULL) {
        return command_misused(command, "name the store's folder with --data DIR");
    }
    if (tenant != nullptr) {
        command_say("--tenant has no effect: all tenants are checked");
    }

    belfry_error error;
    if (report.json) {
        printf("{\"faults\":[");
    }
    belfry_status status = belfry_check(directory, print_fault, &report, &error);
    if (report.json) {
        printf("],\"status\":\"%s\"}\n", belfry_status_code(status));
    } else if (status == BELFRY_OK) {
        puts("The store is sound.");
    }
    return command_finish(status, &error);
}

const struct command check_command = {
    .name = "check",
    .operands = "--data DIR",
    .summary = "Verify a stopped store or a backup, and name any damage",
    .examples = "  belfry check --data /var/backups/belfry-monday",
    .run = run,
};
