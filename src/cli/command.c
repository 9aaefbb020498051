#include "cli/command.h"

#include "cli/progress.h"
#include "cli/terminal.h"

#include <stdio.h>

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = terminal_text(slice_of(message));
    progress_clear();
    (void)fprintf(stderr, "belfry: %s\n", safe);
}

enum outcome command_finish(belfry_status status, const belfry_error *error)
{
    if (status == BELFRY_OK) {
        return OUTCOME_OK;
    }
    command_say("%s", error->message);
    bool passing = status == BELFRY_UNAVAILABLE || status == BELFRY_OVERLOADED;
    return passing ? OUTCOME_UNAVAILABLE : OUTCOME_FAILED;
}

enum outcome command_misused(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    command_say("%s", message);
    (void)fprintf(stderr, "Try 'belfry %s --help'.\n", command->name);
    return OUTCOME_USAGE;
}
