#include "import/marks.h"

#include "base/error.h"
#include "base/name.h"
#include "client/body.h"
#include "import/old_ids.h"
#include "import/value.h"

enum {
    USER = FIELD_TENANT + 1,
    SET,
    READ,
    SEEN,
    ARCHIVED,
    DELETED,
    KEY,
    LAST,
    IDS,
    RANGE,
    ALL,
    THROUGH,
    TAGS,
    HIDDEN,
    FIELD_COUNT
};

static const struct field fields[FIELD_COUNT + 1] = {
    [FIELD_TENANT] = {"tenant", NULL, FIELD_AUDIENCE},
    [USER] = {"user", " userid recipient recipientid "},
    [SET] = {"set", NULL, FIELD_JSON},
    [READ] = {"read", " readat isread setread "},
    [SEEN] = {"seen", " seenat isseen setseen "},
    [ARCHIVED] = {"archived", " archivedat isarchived setarchived "},
    [DELETED] = {"deleted", " deletedat isdeleted setdeleted "},
    [KEY] = {"key", " notificationid id "},
    [LAST] = {"last"},
    [IDS] = {"ids", NULL, FIELD_LIST},
    [RANGE] = {"range"},
    [ALL] = {"all"},
    [THROUGH] = {"through"},
    [TAGS] = {"tags", NULL, FIELD_LIST},
    [HIDDEN] = {"hidden"},
};

struct target {
    struct encoder *encoder;
    belfry_buffer *item;
    bool tabular;
};

static belfry_status read_optional_flag(const struct value *value, bool *flag, belfry_error *error)
{
    *flag = false;
    return value_is_given(value) ? value_read_flag(value, flag, error) : BELFRY_OK;
}

/* A table's row is a state: it may say "not deleted", or "read, not seen", which no mark can. */
static belfry_status add_flags(const struct dates *dates, const struct row *row,
                               belfry_buffer *item, belfry_error *error)
{
    bool on[FIELD_COUNT] = {0};
    bool any_column = false;
    for (int field = READ; field <= DELETED; field++) {
        if (value_is_given(row->values[field])) {
            TRY(dates_read_flag(dates, row->values[field], &on[field], error));
        }
        any_column = any_column || row->values[field] != NULL;
        bool moot = !on[field] && (field == DELETED || (field == SEEN && on[READ]));
        if (value_is_given(row->values[field]) && !moot) {
            body_add_name(item, fields[field].name);
            buffer_append_text(item, on[field] ? "true" : "false");
        }
    }
    if (!any_column) {
        return FAIL(error, BELFRY_INVALID,
                    "the row names no flag: it needs set, read, seen, archived or deleted. If "
                    "each row means \"read\", pass --set read=true");
    }
    return BELFRY_OK;
}

/* Leaves `*any` false for a row whose flag columns are all empty. */
static belfry_status add_set(struct encoder *encoder, const struct row *row, belfry_buffer *item,
                             bool *any, belfry_error *error)
{
    if (!value_is_given(row->values[SET])) {
        buffer_append_text(item, ",\"set\":{");
        TRY(add_flags(&encoder->dates, row, item, error));
        *any = item->data[item->size - 1] != '{';
        buffer_append_byte(item, '}');
        return BELFRY_OK;
    }
    for (int field = READ; field <= DELETED; field++) {
        if (value_is_given(row->values[field])) {
            return FAIL(error, BELFRY_INVALID, "%s cannot go with set", fields[field].name);
        }
    }
    const struct json *set = NULL;
    TRY(value_read_object(row->values[SET], &encoder->document, &set, error));
    body_add_json(item, "set", set);
    *any = true;
    return BELFRY_OK;
}

static belfry_status append_key(void *context, const struct value *value, belfry_error *error)
{
    struct target *target = context;
    belfry_buffer *key = &target->encoder->text;
    struct slice name;
    TRY(value_read_name(value, &name, error));
    key->size = 0;
    buffer_append_text(key, target->encoder->key_prefix);
    buffer_append(key, name);
    TRY(name_check(buffer_slice(key), value->field, error));
    json_append_string(target->item, buffer_slice(key));
    return BELFRY_OK;
}

/* Only a JSON number is an id of Belfry's. A table cannot tell 7 from "7", so it names keys. */
static belfry_status append_id_or_key(void *context, const struct value *value, belfry_error *error)
{
    struct target *target = context;
    if (target->item->data[target->item->size - 1] != ':') {
        json_separate(target->item);
    }
    if (value->json->type != JSON_NUMBER || target->tabular) {
        return append_key(target, value, error);
    }
    json_append(target->item, value->json);
    return BELFRY_OK;
}

static belfry_status add_listed(struct target *target, const struct value *value,
                                belfry_error *error)
{
    if (value_is_given(value)) {
        body_add_name(target->item, value->field);
        buffer_append_byte(target->item, '[');
        TRY(value_each_item(value, append_id_or_key, target, error));
        buffer_append_byte(target->item, ']');
    }
    return BELFRY_OK;
}

static belfry_status add_api_targets(struct target *target, const struct row *row, bool all,
                                     belfry_error *error)
{
    TRY(add_listed(target, row->values[IDS], error));
    TRY(add_listed(target, row->values[RANGE], error));
    body_add_flag(target->item, "all", all);
    if (value_is_given(row->values[THROUGH])) {
        body_add_name(target->item, "through");
        TRY(append_id_or_key(target, row->values[THROUGH], error));
    }
    return BELFRY_OK;
}

static belfry_status pick_higher(const struct value *key, const struct value *last,
                                 const struct value **higher, belfry_error *error)
{
    struct slice names[2];
    uint64_t numbers[2];
    TRY(value_read_name(key, &names[0], error));
    TRY(value_read_name(last, &names[1], error));
    if (!old_id_parse(names[0], "", &numbers[0]) || !old_id_parse(names[1], "", &numbers[1])) {
        return FAIL(error, BELFRY_INVALID, "last can go with all only if both ids are numbers");
    }
    *higher = numbers[0] < numbers[1] ? last : key;
    return BELFRY_OK;
}

/* One old id; with `all`, each one up to it; with `last`, those between the two. */
static belfry_status add_old_targets(struct target *target, const struct row *row, bool all,
                                     belfry_error *error)
{
    const struct value *key = row->values[KEY];
    const struct value *last = row->values[LAST];
    belfry_buffer *item = target->item;
    if (all) {
        if (value_is_given(last)) {
            TRY(pick_higher(key, last, &key, error));
        }
        buffer_append_text(item, ",\"old\":true,\"all\":true,\"through\":");
        return append_key(target, key, error);
    }
    buffer_append_text(item, value_is_given(last) ? ",\"old\":true,\"range\":[" : ",\"ids\":[");
    TRY(append_key(target, key, error));
    if (value_is_given(last)) {
        buffer_append_byte(item, ',');
        TRY(append_key(target, last, error));
    }
    buffer_append_byte(item, ']');
    return BELFRY_OK;
}

static belfry_status add_targets(struct target *target, const struct row *row, belfry_error *error)
{
    const struct value *const *values = row->values;
    bool all = false;
    TRY(read_optional_flag(values[ALL], &all, error));
    bool by_api = value_is_given(values[IDS]) || value_is_given(values[RANGE]) ||
                  value_is_given(values[THROUGH]);
    if (value_is_given(values[KEY])) {
        return by_api ? FAIL(error, BELFRY_INVALID, "key cannot go with ids, range or through")
                      : add_old_targets(target, row, all, error);
    }
    if (value_is_given(values[LAST]) || (values[KEY] != NULL && !by_api)) {
        return FAIL(error, BELFRY_INVALID, "key is required");
    }
    return add_api_targets(target, row, all, error);
}

static belfry_status encode(struct encoder *encoder, const struct row *row, belfry_buffer *item,
                            belfry_error *error)
{
    char user[LIMIT_NAME_BYTES + 1];
    bool any_flag = false;
    bool hidden = false;
    TRY(kind_copy_name(row->values[USER], "user", user, error));
    buffer_append_byte(item, '{');
    body_add_text(item, "user", user);
    TRY(add_set(encoder, row, item, &any_flag, error));
    if (!any_flag) {
        item->size = 0;
        return BELFRY_OK;
    }
    TRY(add_targets(&(struct target){encoder, item, row->record->tabular}, row, error));
    TRY(value_add_names(item, row->values[TAGS], error));
    TRY(read_optional_flag(row->values[HIDDEN], &hidden, error));
    body_add_flag(item, "hidden", hidden);
    buffer_append_byte(item, '}');
    return BELFRY_OK;
}

const struct kind mark_kind = {"marks", fields, encode, marks_validate, false, marks_send};
