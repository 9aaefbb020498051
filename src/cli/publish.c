#include "cli/remote.h"

#include <inttypes.h>
#include <stdio.h>

struct publication {
    bool everyone;
    const char *const *users;
    const char *match;
    const char *const *except;
    bool freeze;
    const char *title;
    const char *body;
    const char *link;
    const char *payload;
    const char *const *tags;
    const char *time;
    const char *expires_at;
    const char *key;
    bool replace;
    bool dry_run;
};

/* Parsed here, so that the text cannot close its member and open another. */
static belfry_status add_json(belfry_buffer *body, const char *name, const char *flag,
                              const char *text, belfry_error *error)
{
    struct json_document document = {0};
    const struct json *value = json_parse(&document, slice_of(text), error);
    body_add_json(body, name, value);
    json_document_free(&document);
    return value != NULL ? BELFRY_OK : error_prefix(error, "%s is ", flag);
}

static belfry_status add_audience(belfry_buffer *body, const struct publication *publication,
                                  belfry_error *error)
{
    buffer_append_text(body, "\"to\":{");
    body_add_flag(body, "everyone", publication->everyone);
    body_add_list(body, "users", publication->users);
    if (publication->match != NULL && publication->match[0] == '{') {
        TRY(add_json(body, "match", "--match", publication->match, error));
    } else {
        body_add_text(body, "match", publication->match);
    }
    body_add_list(body, "except", publication->except);
    body_add_flag(body, "freeze", publication->freeze);
    buffer_append_byte(body, '}');
    return BELFRY_OK;
}

static belfry_status add_content(belfry_buffer *body, const struct publication *publication,
                                 belfry_error *error)
{
    body_add_text(body, "title", publication->title);
    body_add_text(body, "body", publication->body);
    body_add_text(body, "url", publication->link);
    body_add_list(body, "tags", publication->tags);
    body_add_text(body, "time", publication->time);
    body_add_text(body, "expires_at", publication->expires_at);
    body_add_text(body, "key", publication->key);
    const char *payload = publication->payload;
    return payload != NULL ? add_json(body, "data", "--payload", payload, error) : BELFRY_OK;
}

static belfry_status write_body(belfry_buffer *body, const struct publication *publication,
                                belfry_error *error)
{
    buffer_append_byte(body, '{');
    TRY(add_audience(body, publication, error));
    if (!publication->dry_run) {
        TRY(add_content(body, publication, error));
    }
    buffer_append_byte(body, '}');
    return BELFRY_OK;
}

static void print_id(const struct json *answer)
{
    printf("%" PRIu64 "\n", answer_number(answer, "id"));
    if (answer_flag(answer, "gone")) {
        command_say("this key was published before, and that notification no longer exists");
    }
}

static void print_reach(const struct json *answer)
{
    printf("It would reach %" PRIu64 " users.\n", answer_number(answer, "count"));
}

static enum outcome send(struct remote *remote, const struct publication *publication)
{
    g_auto(belfry_buffer) body = {0};
    belfry_error error;
    if (write_body(&body, publication, &error) != BELFRY_OK) {
        return command_finish(error.status, &error);
    }
    if (publication->dry_run) {
        GString *route = ROUTE_NEW(remote->tenant, "/v1/audience/count");
        return remote_show(remote, "POST", route, buffer_slice(&body), print_reach);
    }
    const char *path = publication->replace ? "/v1/notifications/by-key/{}" : "/v1/notifications";
    return remote_show(remote, publication->replace ? "PUT" : "POST",
                       ROUTE_NEW(remote->tenant, path, publication->key), buffer_slice(&body),
                       print_id);
}

static enum outcome run(const struct command *command, char **argv)
{
    struct publication given = {0};
    const struct option options[] = {
        {"everyone", OPTION_SWITCH, &given.everyone, NULL, "Send it to all users"},
        {"user", OPTION_LIST, &given.users, "USER", "Send it to this user; repeatable"},
        {"match", OPTION_TEXT, &given.match, "RULE", "Send it by a label, or a rule in JSON"},
        {"except", OPTION_LIST, &given.except, "USER", "Never to this user; repeatable"},
        {"freeze", OPTION_SWITCH, &given.freeze, NULL, "Work the audience out once, now"},
        {"body", OPTION_TEXT, &given.body, "TEXT", "The text below the title"},
        {"link", OPTION_TEXT, &given.link, "URL", "The notification's url"},
        {"payload", OPTION_TEXT, &given.payload, "JSON", "The notification's data, an object"},
        {"tag", OPTION_LIST, &given.tags, "TAG", "A tag; repeatable"},
        {"time", OPTION_TEXT, &given.time, "TIME", "The time to show, in RFC 3339 (now)"},
        {"expires-at", OPTION_TEXT, &given.expires_at, "TIME", "When it goes away"},
        {"key", OPTION_TEXT, &given.key, "KEY", "Its name, which makes a retry safe"},
        {"replace", OPTION_SWITCH, &given.replace, NULL, "Retract whatever holds the key"},
        {"dry-run", OPTION_SWITCH, &given.dry_run, NULL, "Only count whom it would reach"},
        {0}};
    const char *const *operands = NULL;
    struct remote *remote = remote_parse(command, argv, options, 1, 1, &operands);
    given.title = operands[0];
    if (!given.everyone && given.users == NULL && given.match == NULL) {
        return command_misused(command, "say who gets it: --everyone, --user or --match");
    }
    if (given.replace && given.key == NULL) {
        return command_misused(command, "--replace needs --key");
    }
    return send(remote, &given);
}

const struct command publish_command = {
    .name = "publish",
    .operands = "TITLE",
    .summary = "Publish a notification and print its id",
    .examples = "  belfry publish 'Maintenance tonight' --everyone\n"
                "  belfry publish 'Review requested' --match project:7 --except bob --tag review",
    .run = run,
};
