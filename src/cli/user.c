#include "cli/remote.h"
#include "cli/terminal.h"

#include <stdio.h>

#define USER_HEADINGS "USER\tSINCE\tMUTED\tLABELS"
#define LIST_PAGE_USERS 1000

struct user_request {
    struct remote *remote;
    const char *user;
    const char *const *names; /* the operands after the user */
    const char *const *labels;
    const char *since;
};

static void add_user(struct table *table, const struct json *user)
{
    table_add_json(table, json_member(user, "id"));
    table_add_json(table, json_member(user, "since"));
    table_add_json(table, json_member(user, "muted"));
    table_add_json(table, json_member(user, "labels"));
}

static void print_user(const struct json *user)
{
    struct table table = table_new(USER_HEADINGS);
    add_user(&table, user);
    table_print(&table);
    if (json_member(user, "registered") != NULL && !answer_flag(user, "registered")) {
        puts("Not registered: no rule matches this user until 'belfry user set'.");
    }
}

static void print_mutes(const struct json *answer)
{
    struct table table = table_new("MUTED");
    table_add_json(&table, json_member(answer, "muted"));
    table_print(&table);
}

static void print_erased(G_GNUC_UNUSED const struct json *answer)
{
    puts("Erased.");
}

static void print_users(const struct json *users, bool as_json)
{
    if (as_json) {
        JSON_EACH_ITEM (user, users) {
            terminal_print_json(user);
        }
        return;
    }
    struct table table = table_new(USER_HEADINGS);
    JSON_EACH_ITEM (user, users) {
        add_user(&table, user);
    }
    table_print(&table);
}

static belfry_status list_pages(struct remote *remote, belfry_error *error)
{
    g_autofree char *after = NULL;
    TRY(remote_connect(remote, error));
    do {
        const struct json *answer = NULL;
        g_autoptr(GString) route = ROUTE_NEW(remote->tenant, "/v1/users");
        route_add(route, "after", after);
        route_add_number(route, "limit", LIST_PAGE_USERS);
        TRY(client_call(remote->client, "GET", route, SLICE(""), &answer, error));
        print_users(answer_array(answer, "users"), remote->json);
        struct slice next = answer_text(answer, "next");
        g_free(after);
        after = g_strndup(next.data, next.size);
    } while (after[0] != '\0');
    return BELFRY_OK;
}

static enum outcome list(const struct user_request *request)
{
    belfry_error error;
    return command_finish(list_pages(request->remote, &error), &error);
}

static GString *user_route(const struct user_request *request, const char *pattern)
{
    return ROUTE_NEW(request->remote->tenant, pattern, request->user);
}

static enum outcome show(const struct user_request *request)
{
    GString *route = user_route(request, "/v1/users/{}");
    return remote_show(request->remote, "GET", route, SLICE(""), print_user);
}

static enum outcome erase(const struct user_request *request)
{
    GString *route = user_route(request, "/v1/users/{}");
    return remote_show(request->remote, "DELETE", route, SLICE(""), print_erased);
}

static enum outcome set(const struct user_request *request)
{
    g_auto(belfry_buffer) body = {0};
    buffer_append_byte(&body, '{');
    body_add_list(&body, "labels", request->labels);
    if (g_strcmp0(request->since, "none") == 0) {
        body_add_json(&body, "since", &(struct json){.type = JSON_NULL});
    } else {
        body_add_text(&body, "since", request->since);
    }
    buffer_append_byte(&body, '}');
    GString *route = user_route(request, "/v1/users/{}");
    return remote_show(request->remote, "PUT", route, buffer_slice(&body), print_user);
}

static enum outcome send_names(const struct user_request *request, const char *method,
                               const char *pattern, const char *member, answer_printer print)
{
    g_auto(belfry_buffer) body = {0};
    buffer_append_byte(&body, '{');
    body_add_list(&body, member, request->names);
    buffer_append_byte(&body, '}');
    GString *route = user_route(request, pattern);
    return remote_show(request->remote, method, route, buffer_slice(&body), print);
}

static enum outcome add_label(const struct user_request *request)
{
    return send_names(request, "PATCH", "/v1/users/{}", "add_labels", print_user);
}

static enum outcome remove_label(const struct user_request *request)
{
    return send_names(request, "PATCH", "/v1/users/{}", "remove_labels", print_user);
}

static enum outcome set_mutes(const struct user_request *request)
{
    return send_names(request, "PUT", "/v1/users/{}/mutes", "muted", print_mutes);
}

static const struct action {
    const char *name;
    size_t fewest_operands;
    size_t most_operands;
    enum outcome (*run)(const struct user_request *request);
} actions[] = {
    {"list", 0, 0, list},
    {"show", 1, 1, show},
    {"set", 1, 1, set},
    {"add-label", 2, SIZE_MAX, add_label},
    {"remove-label", 2, SIZE_MAX, remove_label},
    {"set-mutes", 1, SIZE_MAX, set_mutes},
    {"erase", 1, 1, erase},
};

static enum outcome run(const struct command *command, char **argv)
{
    struct user_request request = {0};
    const struct option options[] = {
        {"label", OPTION_LIST, &request.labels, "LABEL",
         "For set: replaces the labels; repeatable"},
        {"since", OPTION_TEXT, &request.since, "TIME", "For set: hides what is older; none clears"},
        {0}};
    const char *const *operands = NULL;
    request.remote = remote_parse(command, argv, options, 1, SIZE_MAX, &operands);
    size_t count = options_list_size(operands + 1);
    request.user = operands[1];
    request.names = operands + MIN(count + 1, 2);
    for (const struct action *action = actions; action < actions + G_N_ELEMENTS(actions);
         action++) {
        if (strcmp(operands[0], action->name) != 0) {
            continue;
        }
        bool stray_flags = action->run != set && (request.labels != NULL || request.since != NULL);
        if (stray_flags || count < action->fewest_operands || count > action->most_operands) {
            return command_misused(command, "wrong arguments for '%s'", action->name);
        }
        return action->run(&request);
    }
    return command_misused(command, "there is no action '%s'", operands[0]);
}

const struct command user_command = {
    .name = "user",
    .operands = "ACTION [USER] [NAME...]",
    .summary = "List, show, register, label, mute or erase users",
    .details = "Actions:\n"
               "  list                        Print the registered users\n"
               "  show USER                   Print one user\n"
               "  set USER                    Register them, with any --label and --since\n"
               "  add-label USER LABEL...     Add labels\n"
               "  remove-label USER LABEL...  Remove labels\n"
               "  set-mutes USER [TAG...]     Replace the muted tags\n"
               "  erase USER                  Erase all that is stored about them",
    .examples = "  belfry user set ann --label role:admin --label project:7\n"
                "  belfry user remove-label ann project:7",
    .run = run,
};
