#include "cli/remote.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>

struct view {
    uint64_t page;
    uint64_t limit;
    bool unread;
    const char *status;
    const char *archived;
    const char *const *tags;
    const char *from;
    const char *until;
    bool oldest_first;
    bool counts;
    const char *explain;
};

/* The answer does not repeat the page's number. */
static uint64_t page_asked;

static const char *state_of(const struct json *item)
{
    if (answer_flag(item, "archived")) {
        return "archived";
    }
    return answer_flag(item, "read") ? "read" : "unread";
}

static void print_page(const struct json *answer)
{
    const struct json *items = answer_array(answer, "items");
    if (items->size > 0) {
        struct table table = table_new("ID\tTIME\tSTATE\tTITLE\tTAGS");
        JSON_EACH_ITEM (item, items) {
            table_add_json(&table, json_member(item, "id"));
            table_add_json(&table, json_member(item, "time"));
            table_add(&table, slice_of(state_of(item)));
            table_add_json(&table, json_member(item, "title"));
            table_add_json(&table, json_member(item, "tags"));
        }
        table_print(&table);
    }
    uint64_t total = answer_number(answer, "total");
    if (total == 0) {
        puts("No notifications.");
        return;
    }
    printf("Page %" PRIu64 " of %" PRIu64 ", %" PRIu64 " in all.\n", page_asked,
           answer_number(answer, "pages"), total);
}

static void print_counts(const struct json *answer)
{
    const struct json *tags = json_member(answer, "tags");
    remote_print_counts(answer);
    if (tags == NULL || tags->type != JSON_OBJECT || tags->size == 0) {
        return;
    }
    struct table table = table_new("TAG\tTOTAL\tUNREAD\tUNSEEN");
    JSON_EACH_KEY (tag, tags) {
        table_add_json(&table, tag);
        table_add_json(&table, json_member(tag + 1, "total"));
        table_add_json(&table, json_member(tag + 1, "unread"));
        table_add_json(&table, json_member(tag + 1, "unseen"));
    }
    table_print(&table);
}

static void print_reason(const struct json *answer)
{
    g_autofree char *message = terminal_text(answer_text(answer, "message"));
    printf("%s: %s\n", answer_flag(answer, "visible") ? "Visible" : "Not visible", message);
}

static GString *page_route(const char *tenant, const char *user, const struct view *view)
{
    GString *route = ROUTE_NEW(tenant, "/v1/users/{}/inbox", user);
    route_add_number(route, "page", view->page);
    route_add_number(route, "limit", view->limit);
    route_add(route, "status", view->unread ? "unread" : view->status);
    route_add(route, "archived", view->archived);
    route_add(route, "from", view->from);
    route_add(route, "until", view->until);
    route_add(route, "order", view->oldest_first ? "asc" : NULL);
    for (size_t i = 0; i < options_list_size(view->tags); i++) {
        route_add(route, "tag", view->tags[i]);
    }
    return route;
}

/* Returns the name of a given flag that applies only to a page of items, or nullptr. */
static const char *find_page_flag(void)
{
    static const char *const names[] = {"page", "limit", "unread", "status",      "archived",
                                        "tag",  "from",  "until",  "oldest-first"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (options_has_flag(names[i])) {
            return names[i];
        }
    }
    return nullptr;
}

static enum outcome run(const struct command *command, char **argv)
{
    struct view view = {.page = 1};
    const struct option options[] = {
        {"page", OPTION_COUNT, &view.page, "N", "Which page (1)"},
        {"limit", OPTION_COUNT, &view.limit, "N", "Items on a page (50)"},
        {"unread", OPTION_SWITCH, &view.unread, NULL, "Short for --status unread"},
        {"status", OPTION_TEXT, &view.status, "STATUS", "all, unread, read or unseen (all)"},
        {"archived", OPTION_TEXT, &view.archived, "WHICH", "false, true or any (false)"},
        {"tag", OPTION_LIST, &view.tags, "TAG", "Only items with this tag; repeatable"},
        {"from", OPTION_TEXT, &view.from, "TIME", "Only items of this time or later"},
        {"until", OPTION_TEXT, &view.until, "TIME", "Only items before this time"},
        {"oldest-first", OPTION_SWITCH, &view.oldest_first, NULL, "Reverse the order"},
        {"counts", OPTION_SWITCH, &view.counts, NULL, "Print the whole inbox's counts instead"},
        {"explain", OPTION_TEXT, &view.explain, "ID", "Say why the user does or does not see it"},
        {0}};
    const char *const *operands = NULL;
    struct remote *remote = remote_parse(command, argv, options, 1, 1, &operands);
    const char *user = operands[0];
    if (view.unread && view.status != NULL) {
        return command_misused(command, "give --unread or --status, not both");
    }
    if (view.counts && view.explain != nullptr) {
        return command_misused(command, "give --counts or --explain, not both");
    }
    if ((view.counts || view.explain != nullptr) && find_page_flag() != nullptr) {
        return command_misused(command, "--%s cannot be combined with %s", find_page_flag(),
                               view.counts ? "--counts" : "--explain");
    }
    if (view.explain != NULL) {
        GString *route = ROUTE_NEW(remote->tenant, "/v1/users/{}/explain/{}", user, view.explain);
        return remote_show(remote, "GET", route, SLICE(""), print_reason);
    }
    if (view.counts) {
        GString *route = ROUTE_NEW(remote->tenant, "/v1/users/{}/counts", user);
        return remote_show(remote, "GET", route, SLICE(""), print_counts);
    }
    page_asked = view.page;
    return remote_show(remote, "GET", page_route(remote->tenant, user, &view), SLICE(""),
                       print_page);
}

const struct command inbox_command = {
    .name = "inbox",
    .operands = "USER",
    .summary = "Print a page of a user's inbox",
    .examples = "  belfry inbox ann --unread --page 2\n"
                "  belfry inbox ann --counts",
    .run = run,
};
