/* What every command of the program has in common. main.c lists them. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "base/error.h"

/* Exit statuses. docs/cli.md lists them. */
enum outcome {
    OUTCOME_OK,
    OUTCOME_FAILED,      /* refused input, a damaged store, a file that cannot be written */
    OUTCOME_USAGE,       /* the command line is wrong */
    OUTCOME_UNAVAILABLE, /* the server is out of reach or busy: worth trying again */
};

struct command {
    const char *name;
    const char *operands; /* as in the usage line */
    const char *summary;  /* one line */
    const char *details;  /* follows the summary in --help; may be NULL */
    const char *examples; /* indented lines */

    /* `argv[0]` is the command's name. */
    enum outcome (*run)(const struct command *command, char **argv);
};

extern const struct command serve_command;
extern const struct command demo_command;
extern const struct command publish_command;
extern const struct command inbox_command;
extern const struct command mark_command;
extern const struct command watch_command;
extern const struct command user_command;
extern const struct command token_command;
extern const struct command import_command;
extern const struct command export_command;
extern const struct command backup_command;
extern const struct command check_command;
extern const struct command stats_command;
extern const struct command to_cluster_command;
extern const struct command from_cluster_command;

/* Reports the error, unless `status` is BELFRY_OK, and gives the exit status. */
enum outcome command_finish(belfry_status status, const belfry_error *error);

/* Reports a wrong command line and gives OUTCOME_USAGE. */
enum outcome command_misused(const struct command *command, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* Prints a line on standard error, safe for a terminal whatever it quotes. */
void command_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
