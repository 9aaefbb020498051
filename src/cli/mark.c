#include "cli/remote.h"

static const struct {
    const char *word;
    const char *set;
} states[] = {
    {"read", "\"read\":true"},         {"unread", "\"read\":false"},
    {"seen", "\"seen\":true"},         {"unseen", "\"seen\":false"},
    {"archived", "\"archived\":true"}, {"unarchived", "\"archived\":false"},
    {"deleted", "\"deleted\":true"},
};

static const char *set_for(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        if (strcmp(word, states[i].word) == 0) {
            return states[i].set;
        }
    }
    return NULL;
}

/* Returns the first text that is no id, or NULL. */
static const char *add_ids(belfry_buffer *body, const char *name, const char *const *ids)
{
    body_add_name(body, name);
    buffer_append_byte(body, '[');
    for (; *ids != NULL; ids++) {
        guint64 id = 0;
        if (!g_ascii_string_to_unsigned(*ids, 10, 1, UINT64_MAX, &id, NULL)) {
            return *ids;
        }
        json_separate(body);
        buffer_append_number(body, id);
    }
    buffer_append_byte(body, ']');
    return NULL;
}

static enum outcome run(const struct command *command, char **argv)
{
    bool all = false;
    uint64_t through = 0;
    const char *range = NULL;
    const char *const *tags = NULL;
    const struct option options[] = {
        {"all", OPTION_SWITCH, &all, NULL, "Mark the whole inbox"},
        {"through", OPTION_COUNT, &through, "ID", "With --all: only up to this id"},
        {"range", OPTION_TEXT, &range, "ID-ID", "Mark these ids and those between"},
        {"tag", OPTION_LIST, &tags, "TAG", "Only items with this tag; repeatable"},
        {0}};
    const char *const *operands = NULL;
    struct remote *remote = remote_parse(command, argv, options, 2, SIZE_MAX, &operands);
    const char *set = set_for(operands[1]);
    if (set == NULL) {
        return command_misused(command, "'%s' is no state. %s", operands[1], command->details);
    }
    if (all + (range != NULL) + (operands[2] != NULL) != 1) {
        return command_misused(command, "give exactly one of: ids, --range and --all");
    }

    g_auto(belfry_buffer) body = {0};
    g_auto(GStrv) ends = g_strsplit(range != NULL ? range : "", "-", 2);
    buffer_printf(&body, "{\"set\":{%s}", set);
    const char *wrong = range != NULL ? add_ids(&body, "range", (const char *const *)ends)
                        : all         ? NULL
                                      : add_ids(&body, "ids", operands + 2);
    if (wrong != NULL) {
        return command_misused(command, "'%s' is no id", wrong);
    }
    body_add_flag(&body, "all", all);
    body_add_number(&body, "through", through);
    body_add_list(&body, "tags", tags);
    buffer_append_byte(&body, '}');
    GString *route = ROUTE_NEW(remote->tenant, "/v1/users/{}/marks", operands[0]);
    return remote_show(remote, "POST", route, buffer_slice(&body), remote_print_counts);
}

const struct command mark_command = {
    .name = "mark",
    .operands = "USER STATE [ID...]",
    .summary = "Mark a user's notifications and print their counts",
    .details = "STATE is read, unread, seen, unseen, archived, unarchived or deleted.",
    .examples = "  belfry mark ann read 5 8 9\n"
                "  belfry mark ann archived --all --tag review",
    .run = run,
};
