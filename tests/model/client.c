/* A client that loads an inbox page by page and then follows its changes, while writes go on. */
#include "model/model.h"

struct held {
    bool present;
    unsigned title;
    unsigned flags;
    unsigned tags;
};

struct client {
    struct model *model;
    struct who who;
    VECTOR(struct held) copy; /* by id */
    char *cursor;             /* NULL before the first page */
    char *next;               /* the page to load next, or NULL */

    unsigned resets;        /* the user's, when the cursor was first taken */
    uint64_t changes_known; /* the cursor is at this change or, unless `level`, later */
    bool level;             /* the last answer said that there was no more */

    bool watching;
    belfry_watch *watch;
    bool armed;
    atomic_bool woken;

    unsigned agreements;
    unsigned resyncs;
};

struct client *client_new(struct model *model, struct who who, bool watching)
{
    struct client *client = g_new(struct client, 1);
    *client = (struct client){model, who, .watching = watching};
    return client;
}

void client_disconnect(struct client *client)
{
    g_clear_pointer(&client->watch, belfry_watch_free);
    client->armed = false;
}

static void forget(struct client *client)
{
    client_disconnect(client);
    g_clear_pointer(&client->cursor, g_free);
    g_clear_pointer(&client->next, g_free);
    VECTOR_FREE(&client->copy);
    client->level = false;
}

void client_free(struct client *client, unsigned *agreements, unsigned *resyncs)
{
    *agreements += client->agreements;
    *resyncs += client->resyncs;
    forget(client);
    g_free(client);
}

static struct held *held_of(struct client *client, uint64_t id)
{
    while (client->copy.count <= id) {
        VECTOR_PUSH(&client->copy, (struct held){0});
    }
    return &client->copy.items[id];
}

static void store(struct client *client, const struct json *item)
{
    uint64_t id = member_number(item, "id");
    assert_true(model_sees(client->model, &client->model->notes.items[id - 1], client->who));
    *held_of(client, id) = (struct held){true, item_title(item), item_flags(item),
                                         name_bits(json_member(item, "tags"))};
}

static void replace_text(char **text, const struct json *value)
{
    g_free(*text);
    *text = value != NULL ? g_strndup(value->text, value->size) : NULL;
}

static uint64_t changes_so_far(const struct client *client)
{
    belfry_stats stats;
    belfry_read_stats(client->model->fixture->engine, &stats);
    return stats.changes;
}

static unsigned resets_so_far(const struct client *client)
{
    return client->model->members[client->who.tenant][client->who.user].resets;
}

static void load_page(struct client *client)
{
    struct fixture *fixture = client->model->fixture;
    belfry_page_query query = {.archived = BELFRY_ARCHIVED_ANY,
                               .limit = 1 + (uint64_t)pick(client->model, 1000),
                               .after = client->next};
    const struct json *page =
        fixture_expect(fixture, belfry_read_page(fixture->reader, user_of(client->who), &query,
                                                 fixture_fresh(fixture), &fixture->error));
    JSON_EACH_ITEM (item, json_member(page, "items")) {
        assert_false(held_of(client, member_number(item, "id"))->present);
        store(client, item);
    }
    replace_text(&client->next, json_member(page, "next"));
    if (client->cursor == NULL) {
        replace_text(&client->cursor, json_member(page, "cursor"));
        client->resets = resets_so_far(client);
        client->changes_known = changes_so_far(client);
    }
}

static void mark_held(struct client *client, const struct json *change, uint64_t id)
{
    static const char *const names[] = {"read", "seen", "archived", "deleted"};
    const struct json *tags = json_member(change, "tags");
    struct held *held = held_of(client, id);
    assert_in_range(id, 1, client->model->notes.count);
    if (!held->present || (tags != NULL && (name_bits(tags) & held->tags) == 0)) {
        return;
    }
    for (unsigned bit = 0; bit < G_N_ELEMENTS(names); bit++) {
        const struct json *value = json_member(json_member(change, "set"), names[bit]);
        if (value != NULL) {
            held->flags = (held->flags & ~(1U << bit)) | (unsigned)(value->type == JSON_TRUE)
                                                             << bit;
        }
    }
    held->present = (held->flags & DELETED) == 0;
}

static void apply_change(struct client *client, const struct json *change)
{
    const struct json *range = json_member(change, "range");
    const struct json *ids = json_member(change, "ids");
    uint64_t id = 0;
    uint64_t last = 0;
    if (json_member(change, "item") != NULL) {
        store(client, json_member(change, "item"));
    } else if (range != NULL) {
        assert_true(json_unsigned(range + 1, &id) && json_unsigned(range + 2, &last));
        for (; id <= last; id++) {
            mark_held(client, change, id);
        }
    } else if (ids != NULL) {
        JSON_EACH_ITEM (listed, ids) {
            assert_true(json_unsigned(listed, &id));
            mark_held(client, change, id);
        }
    } else {
        id = member_number(change, "id");
        assert_true(client->model->notes.items[id - 1].seen_last_by >> client->who.user & 1);
        held_of(client, id)->present = false;
    }
}

static bool copy_is_inbox(struct client *client)
{
    const struct model *model = client->model;
    for (uint32_t i = 0; i < model->notes.count; i++) {
        const struct note *note = &model->notes.items[i];
        const struct held *held = held_of(client, note->id);
        if (held->present != model_sees(model, note, client->who) ||
            (held->present &&
             (held->title != note->title || held->flags != note->flags[client->who.user]))) {
            return false;
        }
    }
    return true;
}

static void wake(void *client)
{
    ((struct client *)client)->woken = true;
}

/* Checks that a resync came if it had to, and only if it was allowed to. */
static void judge_resync(struct client *client, bool resync, bool asleep)
{
    uint64_t behind = changes_so_far(client) - client->changes_known;
    uint64_t change_log = client->model->fixture->options.change_log;
    if (client->resets != resets_so_far(client) ||
        (client->level && client->watch == NULL && behind > 2 * change_log)) {
        assert_true(resync);
    } else if (asleep || behind <= change_log) {
        assert_false(resync);
    }
}

static void ask_changes(struct client *client)
{
    struct fixture *fixture = client->model->fixture;
    bool asleep = client->armed && !atomic_exchange(&client->woken, false);
    if (asleep) {
        assert_true(copy_is_inbox(client));
    }
    if (client->watching && client->watch == NULL) {
        client->watch = belfry_watch_new(fixture->engine, wake, client);
    }
    belfry_changes_summary summary;
    belfry_changes_query query = {client->cursor, one_in(client->model, 3) ? 3 : 500,
                                  client->watch};
    belfry_status status = belfry_read_changes(fixture->reader, user_of(client->who), &query,
                                               fixture_fresh(fixture), &summary, &fixture->error);
    judge_resync(client, status == BELFRY_RESYNC, asleep);
    if (status == BELFRY_RESYNC) {
        client->resyncs++;
        forget(client);
        return;
    }
    const struct json *answer = fixture_expect(fixture, status);
    JSON_EACH_ITEM (change, json_member(answer, "changes")) {
        assert_false(asleep);
        apply_change(client, change);
    }
    replace_text(&client->cursor, json_member(answer, "cursor"));
    assert_string_equal(client->cursor, summary.cursor);
    client->level = !member_flag(answer, "more");
    client->armed = client->level && client->watching;
    client->woken = false;
    if (client->level) {
        assert_true(copy_is_inbox(client));
        client->changes_known = changes_so_far(client);
        client->agreements++;
    }
}

void client_step(struct client *client)
{
    if (client->cursor == NULL || client->next != NULL) {
        load_page(client);
    } else {
        ask_changes(client);
    }
}

void client_settle(struct client *client)
{
    do {
        client_step(client);
    } while (!client->level);
}
