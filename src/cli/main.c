#include "cli/command.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct command *const commands[] = {
    &serve_command,  &demo_command,  &publish_command, &inbox_command,      &mark_command,
    &watch_command,  &user_command,  &token_command,   &import_command,     &export_command,
    &backup_command, &check_command, &stats_command,   &to_cluster_command, &from_cluster_command,
};

static void print_usage(FILE *stream)
{
    (void)fputs("Usage:\n  belfry COMMAND [OPTION...]\n\n"
                "A notification inbox server, and its client.\n\nCommands:\n",
                stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        (void)fprintf(stream, "  %-13s %s\n", commands[i]->name, commands[i]->summary);
    }
    (void)fputs(
        "\n'belfry COMMAND --help' lists a command's flags, with examples.\n"
        "Server and connection settings also have an environment variable, shown there in [].\n",
        stream);
}

static enum outcome dispatch(char **argv)
{
    const char *name = argv[0];
    if (strcmp(name, "help") == 0 && argv[1] != NULL) {
        return dispatch((char *[]){argv[1], "--help", NULL});
    }
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, name)) {
        print_usage(stdout);
        return OUTCOME_OK;
    }
    if (g_strv_contains((const char *[]){"version", "--version", NULL}, name)) {
        puts("belfry " BELFRY_VERSION);
        return OUTCOME_OK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0) {
            return commands[i]->run(commands[i], argv);
        }
    }
    command_say("there is no command '%s'; 'belfry --help' lists them", name);
    return OUTCOME_USAGE;
}

/* The store is read through a map, so this is how a read of it fails. */
static void on_bus_error(G_GNUC_UNUSED int number)
{
    static const char message[] = "belfry: cannot read " BELFRY_DATA_FILE ": the disk has failed "
                                  "or the file is damaged; run 'belfry check'\n";
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(OUTCOME_FAILED);
}

int main(int argc, char **argv)
{
    (void)signal(SIGBUS, on_bus_error);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* GOption converts its help to the locale's character set. All else that we print is UTF-8. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    if (argc < 2) {
        print_usage(stderr);
        return OUTCOME_USAGE;
    }
    enum outcome outcome = dispatch(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        command_say("cannot write to standard output: %s", g_strerror(errno));
        return OUTCOME_FAILED;
    }
    return outcome;
}
