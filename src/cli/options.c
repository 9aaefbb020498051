#include "cli/options.h"

#include "base/limits.h"
#include "http/credentials.h"

#include <stdlib.h>
#include <string.h>

#define OPTIONS_MAX 48

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "OPTION_BYTES also fills a size_t");

/* What GOption found for one option, before it is converted. */
struct given {
    const struct option *option; /* valid only during options_parse */
    gboolean on;
    char **values;
    char *variable; /* nullptr for SOURCE_FLAG */
    char *description;
    bool is_on_command_line;
};

/* Static, as the values that the commands borrow live here. */
static struct {
    struct given given[OPTIONS_MAX];
    GOptionEntry entries[OPTIONS_MAX + 2];
    size_t count;
    char **operands;
} parsed;

struct unit {
    const char *suffix;
    uint64_t factor;
};

static const struct unit no_units[] = {{"", 1}};
static const struct unit time_units[] = {{"ms", 1},      {"s", 1000},     {"m", 60000},
                                         {"h", 3600000}, {"d", 86400000}, {"w", 604800000}};
static const struct unit byte_units[] = {{"", 1},           {"K", KIB},   {"KiB", KIB},
                                         {"M", MIB},        {"MiB", MIB}, {"G", KIB * MIB},
                                         {"GiB", KIB * MIB}};

size_t options_list_size(const char *const *list)
{
    return list != NULL ? g_strv_length((char **)list) : 0;
}

const char *options_variable(const char *name)
{
    const char *value = g_getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

bool options_has_flag(const char *name)
{
    for (size_t i = 0; i < parsed.count; i++) {
        if (strcmp(parsed.entries[i].long_name, name) == 0) {
            return parsed.given[i].is_on_command_line;
        }
    }
    return false;
}

static void init_given(struct given *given, const struct option *option)
{
    given->option = option;
    if (option->source == SOURCE_FLAG) {
        given->description = g_strdup(option->help);
        return;
    }
    g_autofree char *upper = g_strdelimit(g_ascii_strup(option->name, -1), "-", '_');
    given->variable = g_strconcat("BELFRY_", upper, nullptr);
    given->description = g_strdup_printf("%s [%s]", option->help, given->variable);
}

/* Values are read as file names, which GOption leaves as they are whatever the locale. */
static void add_entries(const struct option *options)
{
    for (const struct option *option = options; option->value != NULL; option++) {
        if (option->type == OPTION_TABLE) {
            add_entries(option->value);
            continue;
        }
        ASSERT(parsed.count < OPTIONS_MAX);
        struct given *given = &parsed.given[parsed.count];
        bool is_switch = option->type == OPTION_SWITCH;
        init_given(given, option);
        parsed.entries[parsed.count++] = (GOptionEntry){
            .long_name = option->name,
            .arg = is_switch ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
            .arg_data = is_switch ? (void *)&given->on : (void *)&given->values,
            .description = given->description,
            .arg_description = option->placeholder,
        };
    }
}

static bool parse_quantity(const char *text, const struct unit *units, size_t unit_count,
                           uint64_t *quantity)
{
    char *suffix = NULL;
    uint64_t number = g_ascii_isdigit(text[0]) ? g_ascii_strtoull(text, &suffix, 10) : 0;
    for (const struct unit *unit = units; number > 0 && unit < units + unit_count; unit++) {
        if (strcmp(suffix, unit->suffix) == 0 && number <= INT64_MAX / 2 / unit->factor) {
            *quantity = number * unit->factor;
            return true;
        }
    }
    return false;
}

/* Returns NULL, or what the text should have been. */
static const char *store_value(const struct option *option, const char *text)
{
    switch (option->type) {
    case OPTION_SWITCH:
        *(bool *)option->value = strcmp(text, "1") == 0 || g_ascii_strcasecmp(text, "true") == 0;
        bool off = strcmp(text, "0") == 0 || g_ascii_strcasecmp(text, "false") == 0;
        return *(bool *)option->value || off ? NULL : "true, false, 1 or 0";
    case OPTION_COUNT:
        return parse_quantity(text, no_units, G_N_ELEMENTS(no_units), option->value)
                   ? NULL
                   : "a whole number from 1";
    case OPTION_DURATION:
        return parse_quantity(text, time_units, G_N_ELEMENTS(time_units), option->value)
                   ? NULL
                   : "a duration such as 90d, 12h, 30m or 45s";
    case OPTION_BYTES:
        return parse_quantity(text, byte_units, G_N_ELEMENTS(byte_units), option->value)
                   ? NULL
                   : "a size such as 512M or 2G";
    default:
        *(const char **)option->value = text;
        return NULL;
    }
}

/* Returns the option's value from the environment, or nullptr. The caller g_frees it. */
static char *read_environment(const struct given *given)
{
    if (given->option->source != SOURCE_SECRET) {
        return given->variable != nullptr ? g_strdup(options_variable(given->variable)) : nullptr;
    }
    char *secret = nullptr;
    belfry_error error;
    if (secret_read_environment(given->variable, &secret, &error) != BELFRY_OK) {
        exit(command_finish(error.status, &error));
    }
    if (secret == nullptr || secret[0] != '\0') {
        return secret;
    }
    g_free(secret);
    const char *path = secret_get_path(given->variable);
    if (path != nullptr) {
        command_say("%s_FILE: %s is empty", given->variable, path);
        exit(OUTCOME_FAILED);
    }
    return nullptr;
}

static void store(const struct command *command, struct given *given)
{
    const struct option *option = given->option;
    given->is_on_command_line = given->values != nullptr || given->on;
    g_autofree char *flag = g_strconcat("--", option->name, NULL);
    const char *source = given->is_on_command_line ? flag : given->variable;
    if (given->values == NULL) {
        g_autofree char *value = given->on ? g_strdup("true") : read_environment(given);
        if (value == NULL) {
            return;
        }
        given->values = g_strdupv((char *[]){value, NULL});
    }
    if (option->type == OPTION_LIST) {
        *(const char *const **)option->value = (const char *const *)given->values;
        return;
    }
    if (given->values[1] != NULL) {
        exit(command_misused(command, "%s is given more than once", source));
    }
    const char *expected = store_value(option, given->values[0]);
    if (expected != NULL) {
        exit(command_misused(command, "%s must be %s, not '%s'", source, expected,
                             given->values[0]));
    }
}

static void parse_arguments(const struct command *command, char **argv)
{
    g_autofree char *name = g_strconcat("belfry ", command->name, NULL);
    g_autofree char *summary = g_strjoin("\n\n", command->summary, command->details, NULL);
    g_autofree char *footer = g_strconcat("Examples:\n", command->examples, NULL);
    g_set_prgname(name);

    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, footer);
    g_option_context_add_main_entries(context, parsed.entries, NULL);

    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &failure)) {
        exit(command_misused(command, "%s", failure->message));
    }
}

const char *const *options_parse(const struct command *command, char **argv,
                                 const struct option *options, size_t fewest_operands,
                                 size_t most_operands)
{
    static const char *const none[] = {NULL};
    add_entries(options);
    parsed.entries[parsed.count] = (GOptionEntry){.long_name = G_OPTION_REMAINING,
                                                  .arg = G_OPTION_ARG_FILENAME_ARRAY,
                                                  .arg_data = &parsed.operands};
    parse_arguments(command, argv);
    for (size_t i = 0; i < parsed.count; i++) {
        store(command, &parsed.given[i]);
    }

    const char *const *operands = parsed.operands ? (const char *const *)parsed.operands : none;
    size_t count = options_list_size(operands);
    if (count < fewest_operands) {
        exit(command_misused(command, "usage: belfry %s %s", command->name, command->operands));
    }
    if (count > most_operands) {
        exit(command_misused(command, "unexpected argument '%s'", operands[most_operands]));
    }
    return operands;
}
