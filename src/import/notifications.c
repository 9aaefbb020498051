#include "base/error.h"
#include "base/timestamp.h"
#include "client/body.h"
#include "import/kind.h"
#include "import/value.h"

#include <inttypes.h>
#include <sodium.h>

#define YEAR_2_MS (-62104060800000LL)

enum {
    KEY = FIELD_TENANT + 1,
    TO,
    EVERYONE,
    USER,
    USERS,
    MATCH,
    EXCEPT,
    FREEZE,
    TITLE,
    BODY,
    URL,
    DATA,
    TAGS,
    TIME,
    EXPIRES_AT,
    FIELD_COUNT
};

static const struct field fields[FIELD_COUNT + 1] = {
    [FIELD_TENANT] = {"tenant", NULL, FIELD_AUDIENCE},
    [KEY] = {"key", " id notificationid "},
    [TO] = {"to", NULL, FIELD_AUDIENCE | FIELD_JSON},
    [EVERYONE] = {"everyone", " toeveryone "},
    [USER] = {"user", " userid recipient recipientid ", FIELD_AUDIENCE},
    [USERS] = {"users", " tousers ", FIELD_AUDIENCE | FIELD_LIST},
    [MATCH] = {"match", " tomatch ", FIELD_AUDIENCE | FIELD_JSON},
    [EXCEPT] = {"except", " toexcept ", FIELD_AUDIENCE | FIELD_LIST},
    [FREEZE] = {"freeze", " tofreeze "},
    [TITLE] = {"title"},
    [BODY] = {"body"},
    [URL] = {"url"},
    [DATA] = {"data", NULL, FIELD_JSON},
    [TAGS] = {"tags", " tag ", FIELD_LIST},
    [TIME] = {"time", " createdat date timestamp "},
    [EXPIRES_AT] = {"expires_at"},
};

/* Copies the members of a value that is an object into an open one. */
static belfry_status add_members(struct encoder *encoder, belfry_buffer *item,
                                 const struct value *value, belfry_error *error)
{
    const struct json *object = NULL;
    if (!value_is_given(value)) {
        return BELFRY_OK;
    }
    TRY(value_read_object(value, &encoder->document, &object, error));
    JSON_EACH_KEY (key, object) {
        json_separate(item);
        json_append(item, key);
        buffer_append_byte(item, ':');
        json_append(item, key + 1);
    }
    return BELFRY_OK;
}

static belfry_status add_flag(belfry_buffer *item, const struct value *value, belfry_error *error)
{
    bool on = false;
    if (value_is_given(value)) {
        TRY(value_read_flag(value, &on, error));
        body_add_flag(item, value->field, on);
    }
    return BELFRY_OK;
}

static belfry_status add_text(belfry_buffer *item, const struct value *value, belfry_error *error)
{
    struct slice text;
    if (value_is_given(value)) {
        TRY(value_read_text(value, &text, error));
        body_add_name(item, value->field);
        json_append_string(item, text);
    }
    return BELFRY_OK;
}

/* `user` is one id whatever it holds, where `users` is a list. */
static belfry_status add_users(belfry_buffer *item, const struct row *row, belfry_error *error)
{
    struct slice user;
    if (!value_is_given(row->values[USER])) {
        return value_add_names(item, row->values[USERS], error);
    }
    TRY(value_read_name(row->values[USER], &user, error));
    body_add_name(item, "users");
    buffer_append_byte(item, '[');
    json_append_string(item, user);
    TRY(value_append_names(item, row->values[USERS], error));
    buffer_append_byte(item, ']');
    return BELFRY_OK;
}

static belfry_status add_match(struct encoder *encoder, belfry_buffer *item,
                               const struct value *value, belfry_error *error)
{
    struct slice label = SLICE("{");
    if (!value_is_given(value)) {
        return BELFRY_OK;
    }
    if (value->json->type != JSON_OBJECT) {
        TRY(value_read_name(value, &label, error));
    }
    bool spelt = value->untyped && label.size > 0 && label.data[0] == '{';
    if (value->json->type == JSON_OBJECT || spelt) {
        const struct json *rule = NULL;
        TRY(value_read_object(value, &encoder->document, &rule, error));
        body_add_json(item, "match", rule);
    } else {
        body_add_name(item, "match");
        json_append_string(item, label);
    }
    return BELFRY_OK;
}

static belfry_status add_audience(struct encoder *encoder, const struct row *row,
                                  belfry_buffer *item, belfry_error *error)
{
    const struct value *const *values = row->values;
    buffer_append_text(item, "\"to\":{");
    if (add_members(encoder, item, values[TO], error) != BELFRY_OK) {
        belfry_error cause = *error;
        return FAIL(error, cause.status, "%s; ids go in the field users, and a label in match",
                    cause.message);
    }
    TRY(add_flag(item, values[EVERYONE], error));
    TRY(add_users(item, row, error));
    TRY(add_match(encoder, item, values[MATCH], error));
    if (item->data[item->size - 1] == '{') {
        return FAIL(error, BELFRY_INVALID,
                    "the row has no audience: it needs to, user, users, match or everyone");
    }
    TRY(value_add_names(item, values[EXCEPT], error));
    TRY(add_flag(item, values[FREEZE], error));
    buffer_append_byte(item, '}');
    return BELFRY_OK;
}

static belfry_status add_data(struct encoder *encoder, const struct row *row, belfry_buffer *item,
                              belfry_error *error)
{
    if (!value_is_given(row->values[DATA]) && row->rest.count == 0) {
        return BELFRY_OK;
    }
    buffer_append_text(item, ",\"data\":{");
    TRY(add_members(encoder, item, row->values[DATA], error));
    for (size_t i = 0; i < row->rest.count; i++) {
        json_separate(item);
        json_append_string(item, row->rest.items[i].name);
        buffer_append_byte(item, ':');
        value_append_unwrapped(item, row->rest.items[i].value);
    }
    buffer_append_byte(item, '}');
    return BELFRY_OK;
}

/*
 * A hash of the content, and which of its copies in the file this is. So a rerun adds nothing, even
 * with rows added, dropped or reordered, and two equal rows stay two notifications. A copy that
 * could not be counted is told apart by its place instead, which holds for the same file.
 */
static void append_made_key(struct encoder *encoder, int64_t time_ms, struct slice content,
                            belfry_buffer *key)
{
    char text[sodium_base64_ENCODED_LEN(COPY_HASH_BYTES, sodium_base64_VARIANT_URLSAFE)];
    struct copy copy = copies_add(&encoder->copies, encoder->tenant, content);
    buffer_append_text(key, "import:");
    /* Files are mostly in order of time, and the store takes neighbouring keys much faster. */
    if (time_ms != TIMESTAMP_NONE) {
        timestamp_append(key, time_ms);
    }
    buffer_append_text(key, sodium_bin2base64(text, sizeof text, copy.hash, sizeof copy.hash,
                                              sodium_base64_VARIANT_URLSAFE));
    buffer_append_byte(key, copy.number > 0 ? '.' : '@');
    buffer_append_number(key, copy.number > 0 ? copy.number : encoder->copies.added);
}

/* The server cannot tell such a row from one that was edited since an earlier import. */
static belfry_status refuse_reused_key(struct encoder *encoder, struct slice key, struct slice item,
                                       belfry_error *error)
{
    uint32_t uses = copies_add(&encoder->given_keys, encoder->tenant, key).number;
    uint32_t alike = copies_add(&encoder->given_keys, encoder->tenant, item).number;
    if (alike > 0 && uses > alike) {
        return FAIL(error, BELFRY_INVALID,
                    "key \"%.*s\" is also in an earlier row, with other content. If each recipient "
                    "has a row, make keys of two columns: --set key='{id}:{user}'",
                    SLICE_ARGS(key));
    }
    return BELFRY_OK;
}

/* The elements of one document share its id, so each adds its place. */
static belfry_status add_key(struct encoder *encoder, const struct row *row, int64_t time_ms,
                             belfry_buffer *item, belfry_error *error)
{
    const struct value *value = row->values[KEY];
    belfry_buffer *key = &encoder->text;
    key->size = 0;
    buffer_append_text(key, encoder->key_prefix);
    if (value_is_given(value)) {
        struct slice name;
        TRY(value_read_name(value, &name, error));
        buffer_append(key, name);
        if (value->inherited) {
            buffer_printf(key, "/%" PRIu32, row->record->element);
        }
    } else {
        append_made_key(encoder, time_ms, buffer_slice(item), key);
    }
    body_add_name(item, "key");
    json_append_string(item, buffer_slice(key));
    return value_is_given(value) && encoder->checks_keys
               ? refuse_reused_key(encoder, buffer_slice(key), buffer_slice(item), error)
               : BELFRY_OK;
}

/* JSON may be in the API's own shape, where 1970 does mean that the notification has gone. */
static belfry_status read_expiry(struct encoder *encoder, const struct row *row, int64_t *time_ms,
                                 belfry_error *error)
{
    TRY(dates_read(&encoder->dates, row->values[EXPIRES_AT], time_ms, error));
    if (*time_ms < (row->record->tabular ? DATES_UNSET_BEFORE_MS : YEAR_2_MS)) {
        *time_ms = TIMESTAMP_NONE;
    } else {
        encoder->expired += *time_ms <= g_get_real_time() / G_TIME_SPAN_MILLISECOND;
    }
    return BELFRY_OK;
}

/* Made keys hash these bytes: changing them would make a rerun after an upgrade add duplicates. */
static belfry_status encode(struct encoder *encoder, const struct row *row, belfry_buffer *item,
                            belfry_error *error)
{
    int64_t time_ms = 0;
    int64_t expires_ms = 0;
    buffer_append_byte(item, '{');
    TRY(add_audience(encoder, row, item, error));
    TRY(add_text(item, row->values[TITLE], error));
    TRY(add_text(item, row->values[BODY], error));
    TRY(add_text(item, row->values[URL], error));
    TRY(add_data(encoder, row, item, error));
    TRY(value_add_names(item, row->values[TAGS], error));
    TRY(dates_read(&encoder->dates, row->values[TIME], &time_ms, error));
    TRY(read_expiry(encoder, row, &expires_ms, error));
    body_add_time(item, "time", time_ms);
    body_add_time(item, "expires_at", expires_ms);
    TRY(add_key(encoder, row, time_ms, item, error));
    buffer_append_byte(item, '}');
    return BELFRY_OK;
}

static belfry_status validate(G_GNUC_UNUSED struct encoder *encoder, struct slice item,
                              belfry_error *error)
{
    return kind_validate(BELFRY_PUBLISH, NULL, item, error);
}

static void count_new(struct delivery *delivery, const struct json *ids)
{
    JSON_EACH_ITEM (item, ids) {
        uint64_t id = 0;
        bool fresh = json_unsigned(item, &id) && id > delivery->latest_id;
        delivery->latest_id = MAX(delivery->latest_id, id);
        delivery->report->imported += fresh;
        delivery->report->repeated += !fresh;
    }
}

static belfry_status learn_latest_id(struct delivery *delivery, belfry_error *error)
{
    const struct json *stats = NULL;
    g_autoptr(GString) route = ROUTE_NEW(NULL, "/v1/stats");
    TRY(client_call_patiently(delivery->client, "GET", route, SLICE(""), &stats, error));
    delivery->latest_id = answer_number(stats, "latest_id");
    return BELFRY_OK;
}

static belfry_status post_part(struct delivery *delivery, const struct batch *batch, size_t first,
                               size_t end, belfry_error *error)
{
    g_auto(belfry_buffer) room = {0};
    const struct json *answer = NULL;
    struct slice body = batch_part(batch, first, end, &room);
    TRY(batch_post(batch, delivery->client, "/v1/notifications/batch", body, &answer, error));
    count_new(delivery, answer_array(answer, "ids"));
    return BELFRY_OK;
}

/* A request is all or nothing, so the rows before a refused one go again. */
static belfry_status send_part(struct delivery *delivery, const struct batch *batch, size_t first,
                               size_t end, belfry_error *error)
{
    size_t index = 0;
    if (first == end || post_part(delivery, batch, first, end, error) == BELFRY_OK) {
        return BELFRY_OK;
    }
    if (!kind_take_index(error, "notifications", &index) || index >= end - first) {
        return error->status;
    }
    belfry_error refusal = *error;
    size_t refused = first + index;
    TRY(send_part(delivery, batch, first, refused, error));
    if (refusal.status == BELFRY_CONFLICT && delivery->keep_existing) {
        /* In halves, or a batch of conflicts would be sent once for each of its rows. */
        size_t middle = refused + 1 + (end - refused - 1) / 2;
        delivery->report->kept++;
        TRY(send_part(delivery, batch, refused + 1, middle, error));
        return send_part(delivery, batch, middle, end, error);
    }
    if (refusal.status == BELFRY_INVALID && index > 0) {
        /* The limit on recipients is per request, so the row may be valid as the first of one. */
        return send_part(delivery, batch, refused, end, error);
    }
    delivery->failed_line = batch->items.items[refused].line;
    return FAIL(error, refusal.status, "%s%s", refusal.message,
                refusal.status == BELFRY_CONFLICT
                    ? ": --keep-existing passes over rows that were edited since an earlier "
                      "import, and --key-prefix keeps the ids of two tables apart"
                    : "");
}

static belfry_status send_batch(struct delivery *delivery, const struct batch *batch,
                                belfry_error *error)
{
    if (delivery->latest_id == 0) {
        TRY(learn_latest_id(delivery, error));
    }
    return send_part(delivery, batch, 0, batch->items.count, error);
}

const struct kind notification_kind = {"notifications", fields, encode, validate, true, send_batch};
