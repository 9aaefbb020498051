#include "wire/parse.h"

/* The set lasts until `parse->scratch` is next used. */
static belfry_status parse_set(struct parse *parse, const struct json *value, const char *field,
                               struct slice *set)
{
    parse->scratch.size = 0;
    TRY(field_name_set(parse, value, field, LIMIT_USER_LABELS, &parse->scratch));
    *set = buffer_slice(&parse->scratch);
    return BELFRY_OK;
}

static belfry_status parse_replacement(struct parse *parse, struct slice user,
                                       const struct json *labels, const struct json *since)
{
    struct user_edit edit = {.user = user,
                             .fields = EDIT_REGISTER | (field_given(labels) ? EDIT_LABELS : 0) |
                                       (since != NULL ? EDIT_SINCE : 0)};
    TRY(parse_set(parse, labels, "labels", &edit.labels));
    TRY(field_time(parse, since, "since", &edit.since_ms));
    user_edit_encode(parse->out, &edit);
    return BELFRY_OK;
}

belfry_status parse_user(struct parse *parse, const struct json *root, struct slice user)
{
    const struct json *fields[2];
    TRY(fields_take(parse, root, (const char *const[]){"labels", "since", NULL}, fields));
    return parse_replacement(parse, user, fields[0], fields[1]);
}

static belfry_status parse_batch_item(struct parse *parse, const struct json *object)
{
    const struct json *fields[3];
    TRY(fields_take(parse, object, (const char *const[]){"id", "labels", "since", NULL}, fields));
    TRY(field_name(parse, fields[0], "id"));
    return parse_replacement(parse, json_text(fields[0]), fields[1], fields[2]);
}

belfry_status parse_users(struct parse *parse, const struct json *root)
{
    return parse_batch(parse, root, "users", parse_batch_item);
}

belfry_status parse_user_patch(struct parse *parse, const struct json *root, struct slice user)
{
    static const char *const names[] = {"add_labels", "remove_labels", NULL};
    const struct json *fields[2];
    struct user_edit edit = {.user = user, .fields = EDIT_REGISTER};
    TRY(fields_take(parse, root, names, fields));
    TRY(parse_set(parse, fields[0], names[0], &edit.labels));
    TRY(field_name_set(parse, fields[1], names[1], LIMIT_USER_LABELS, &parse->scratch));
    edit.labels.data = buffer_slice(&parse->scratch).data; /* the second set may have moved it */
    edit.removed_labels = buffer_since(&parse->scratch, edit.labels.size);
    if (names_meet(&parse->names, edit.labels)) {
        return REFUSE(parse, "add_labels and remove_labels must not share a label");
    }
    user_edit_encode(parse->out, &edit);
    return BELFRY_OK;
}

belfry_status parse_mutes(struct parse *parse, const struct json *root, struct slice user)
{
    const struct json *muted = NULL;
    struct user_edit edit = {.user = user, .fields = EDIT_MUTED};
    TRY(fields_take(parse, root, (const char *const[]){"muted", NULL}, &muted));
    TRY(field_expect(parse, muted, "muted", JSON_ARRAY));
    TRY(parse_set(parse, muted, "muted", &edit.muted));
    user_edit_encode(parse->out, &edit);
    return BELFRY_OK;
}
