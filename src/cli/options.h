/*
 * The option parser. An option is read from the command line only, unless its `source` also allows
 * an environment variable: BELFRY_MAX_AGE for --max-age. The flag takes precedence, and an empty
 * variable counts as unset.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"

enum option_type {
    OPTION_SWITCH,   /* bool */
    OPTION_TEXT,     /* const char *, as its bytes */
    OPTION_LIST,     /* const char *const *, ending in NULL; the flag is repeatable */
    OPTION_COUNT,    /* uint64_t, at least 1 */
    OPTION_DURATION, /* int64_t milliseconds, from 90d, 12h, 30m, 45s or 500ms */
    OPTION_BYTES,    /* uint64_t, from 512M, 2G or 64K */
    OPTION_TABLE     /* `value` is a further table of options */
};

/* Only server and connection settings may use the environment, never a request's arguments. */
enum option_source {
    SOURCE_FLAG,        /* the default */
    SOURCE_ENVIRONMENT, /* the flag, or BELFRY_NAME */
    SOURCE_SECRET       /* the flag, BELFRY_NAME, or the file that BELFRY_NAME_FILE names */
};

/* A table ends with {0}. An option that is given nowhere leaves its value as it was. */
struct option {
    const char *name;
    enum option_type type;
    void *value;
    const char *placeholder;
    const char *help;
    enum option_source source;
};

/*
 * Fills the options' values and returns the operands, ending in NULL. All of it lasts as long as
 * the process. After --help, or a message about a wrong command line, the process exits.
 */
const char *const *options_parse(const struct command *command, char **argv,
                                 const struct option *options, size_t fewest_operands,
                                 size_t most_operands);

/* After options_parse: whether the flag `name`, without dashes, was on the command line. */
bool options_has_flag(const char *name);

/* The length of a list that ends in NULL, or is NULL. */
size_t options_list_size(const char *const *list);

/* The value of an environment variable, or NULL if it is unset or empty. */
const char *options_variable(const char *name);

#endif
