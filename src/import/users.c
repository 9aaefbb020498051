#include "base/error.h"
#include "client/body.h"
#include "import/kind.h"
#include "import/value.h"

enum { ID = FIELD_TENANT + 1, LABELS, SINCE, MUTED, REGISTERED, FIELD_COUNT };

static const struct field fields[FIELD_COUNT + 1] = {
    [FIELD_TENANT] = {"tenant", NULL, FIELD_AUDIENCE},
    [ID] = {"id", " user userid "},
    [LABELS] = {"labels", NULL, FIELD_LIST},
    [SINCE] = {"since"},
    [MUTED] = {"muted", NULL, FIELD_LIST},
    [REGISTERED] = {"registered"},
};

/* A table with a row for each label would leave each user with only the last. */
static belfry_status refuse_repeat(struct encoder *encoder, const char *id, belfry_error *error)
{
    if (copies_add(&encoder->copies, encoder->tenant, slice_of(id)).number > 1) {
        return FAIL(error, BELFRY_INVALID,
                    "id '%s' is also in an earlier row, whose labels this row would replace: "
                    "give each user one row, with GROUP_CONCAT or string_agg",
                    id);
    }
    return BELFRY_OK;
}

static belfry_status encode(struct encoder *encoder, const struct row *row, belfry_buffer *item,
                            belfry_error *error)
{
    const struct value *const *values = row->values;
    char id[LIMIT_NAME_BYTES + 1];
    bool registered = true;
    int64_t since_ms = 0;
    TRY(kind_copy_name(values[ID], "id", id, error));
    if (row->record->tabular) {
        TRY(refuse_repeat(encoder, id, error));
    }
    if (value_is_given(values[REGISTERED])) {
        TRY(value_read_flag(values[REGISTERED], &registered, error));
    }
    buffer_append_byte(item, '{');
    body_add_text(item, "id", id);
    body_add_flag(item, "registered", registered);
    TRY(value_add_names(item, values[LABELS], error));
    TRY(value_add_names(item, values[MUTED], error));
    TRY(dates_read(&encoder->dates, values[SINCE], &since_ms, error));
    body_add_time(item, "since", since_ms);

    /* An empty cell takes away what the user had. */
    if (row->record->tabular && values[LABELS] != NULL && !value_is_given(values[LABELS])) {
        buffer_append_text(item, ",\"labels\":[]");
    }
    if (values[SINCE] != NULL && since_ms == TIMESTAMP_NONE) {
        buffer_append_text(item, ",\"since\":null");
    }
    buffer_append_byte(item, '}');
    return BELFRY_OK;
}

/* Appends the members of `user` that have one of the names, as an object. */
static void append_part(belfry_buffer *body, const struct json *user, const char *const *names)
{
    buffer_append_byte(body, '{');
    for (; *names != NULL; names++) {
        JSON_EACH_KEY (key, user) {
            body_add_json(body, *names,
                          slice_equal(json_text(key), slice_of(*names)) ? key + 1 : NULL);
        }
    }
    buffer_append_byte(body, '}');
}

static belfry_status validate_part(const struct json *user, belfry_action action,
                                   const char *const *names, belfry_error *error)
{
    g_auto(belfry_buffer) body = {0};
    append_part(&body, user, names);
    return kind_validate(action, "user", buffer_slice(&body), error);
}

static belfry_status validate(struct encoder *encoder, struct slice item, belfry_error *error)
{
    const struct json *user = json_parse(&encoder->document, item, error);
    if (user == NULL) {
        return error->status;
    }
    bool has_profile = answer_array(user, "labels")->size > 0 || json_member(user, "since");
    if (has_profile && !answer_flag(user, "registered")) {
        return FAIL(error, BELFRY_INVALID, "registered must be true for labels or since");
    }
    if (json_member(user, "muted") != NULL) {
        TRY(validate_part(user, BELFRY_PUT_MUTES, (const char *[]){"muted", NULL}, error));
    }
    return validate_part(user, BELFRY_PUT_USER, (const char *[]){"labels", "since", NULL}, error);
}

static belfry_status register_users(struct delivery *delivery, const struct batch *batch,
                                    const struct json *users, belfry_error *error)
{
    g_auto(belfry_buffer) body = {0};
    size_t count = 0;
    buffer_append_text(&body, "{\"users\":[");
    JSON_EACH_ITEM (user, users) {
        if (answer_flag(user, "registered")) {
            json_separate(&body);
            append_part(&body, user, (const char *[]){"id", "labels", "since", NULL});
            count++;
        }
    }
    buffer_append_text(&body, "]}");
    return count == 0
               ? BELFRY_OK
               : batch_post(batch, delivery->client, "/v1/users", buffer_slice(&body), NULL, error);
}

/* Mutes have no bulk route, so only those who have some get a request. */
static belfry_status put_mutes(struct delivery *delivery, const struct batch *batch,
                               const struct json *user, belfry_error *error)
{
    if (answer_array(user, "muted")->size == 0) {
        return BELFRY_OK;
    }
    struct slice name = answer_text(user, "id");
    g_autofree char *id = g_strndup(name.data, name.size);
    g_autoptr(GString) route = ROUTE_NEW(batch_tenant(batch), "/v1/users/{}/mutes", id);
    g_auto(belfry_buffer) body = {0};
    append_part(&body, user, (const char *[]){"muted", NULL});
    return client_call_patiently(delivery->client, "PUT", route, buffer_slice(&body), NULL, error);
}

static belfry_status send_batch(struct delivery *delivery, const struct batch *batch,
                                belfry_error *error)
{
    __attribute__((cleanup(json_document_free))) struct json_document document = {0};
    const struct json *users = NULL;
    TRY(batch_parse(batch, &document, &users, error));
    TRY(register_users(delivery, batch, users, error));
    JSON_EACH_ITEM (user, users) {
        TRY(put_mutes(delivery, batch, user, error));
        delivery->report->imported++;
    }
    return BELFRY_OK;
}

const struct kind user_kind = {"users", fields, encode, validate, false, send_batch};
