#include "import/value.h"

#include "base/error.h"
#include "base/timestamp.h"
#include "client/body.h"

#define OBJECT_ID_LEAD "ObjectId("

static const struct json *unwrapped(const struct json *json)
{
    while (json->type == JSON_OBJECT && json->size == 1 &&
           TEXT_IS(json_text(json + 1), "$oid", "$date", "$numberInt", "$numberLong",
                   "$numberDouble", "$numberDecimal")) {
        json += 2;
    }
    return json;
}

bool value_read_epoch(const struct json *json, int64_t *time_ms)
{
    const struct json *date = json->type == JSON_OBJECT ? json_member(json, "$date") : NULL;
    if (date == NULL || unwrapped(date)->type >= JSON_ARRAY ||
        unwrapped(date)->type < JSON_NUMBER) {
        return false;
    }
    g_autofree char *digits = g_strndup(unwrapped(date)->text, unwrapped(date)->size);
    return g_ascii_string_to_signed(digits, 10, TIMESTAMP_EARLIEST_MS, TIMESTAMP_LATEST_MS, time_ms,
                                    NULL);
}

belfry_status value_read_text(const struct value *value, struct slice *text, belfry_error *error)
{
    const struct json *json = unwrapped(value->json);
    if (json->type != JSON_STRING && json->type != JSON_NUMBER) {
        return FAIL(error, BELFRY_INVALID, "%s must be text", value->field);
    }
    *text = json_text(json);
    return BELFRY_OK;
}

/* Excel shows a long id as 1.23457E+15, and saves it so. */
static bool is_rounded(struct slice name)
{
    return name.size >= 5 && g_ascii_isdigit(name.data[0]) && strchr(".,E", name.data[1]) != NULL &&
           memcmp(name.data + name.size - 4, "E+", 2) == 0;
}

/* pandas writes the id 7 as 7.0 in a column that has gaps. A key or a tag may really be 7.0. */
static bool is_padded_id(const struct value *value, struct slice name)
{
    size_t digits = text_span(name, DIGITS);
    return digits > 0 &&
           slice_equal((struct slice){name.data + digits, name.size - digits}, SLICE(".0")) &&
           TEXT_IS(slice_of(value->field), "id", "user", "users", "except", "last");
}

belfry_status value_read_name(const struct value *value, struct slice *name, belfry_error *error)
{
    TRY(value_read_text(value, name, error));
    if (!value->untyped) {
        return BELFRY_OK;
    }
    *name = text_trimmed(*name);
    size_t lead = strlen(OBJECT_ID_LEAD);
    if (name->size > lead && memcmp(name->data, OBJECT_ID_LEAD, lead) == 0 &&
        name->data[name->size - 1] == ')') {
        *name = (struct slice){name->data + lead, name->size - lead - 1};
    }
    name->size -= is_padded_id(value, *name) ? strlen(".0") : 0;
    if (is_rounded(*name)) {
        return FAIL(error, BELFRY_INVALID,
                    "%s is %.*s, a number that a spreadsheet has rounded: save the column as text",
                    value->field, SLICE_ARGS(*name));
    }
    return BELFRY_OK;
}

/* As 0, or as the 0.000000 of an unset epoch. */
static bool is_zero(struct slice text)
{
    return text.size > 0 && text.data[0] == '0' && text_span(text, "0.") == text.size;
}

belfry_status value_read_flag(const struct value *value, bool *flag, belfry_error *error)
{
    struct slice text = value->json->type == JSON_TRUE ? SLICE("true") : SLICE("false");
    if (value->json->type != JSON_TRUE && value->json->type != JSON_FALSE) {
        TRY(value_read_text(value, &text, error));
    }
    text = text_trimmed(text);
    /* MySQL prints a BIT(1) as its byte. */
    *flag = TEXT_IS(text, "true", "t", "yes", "y", "1", "1.0", "\1");
    if (*flag || TEXT_IS(text, "false", "f", "no", "n") || is_zero(text) ||
        slice_equal(text, SLICE("\0"))) {
        return BELFRY_OK;
    }
    return FAIL(error, BELFRY_INVALID, "%s must be true or false, not '%.*s'", value->field,
                SLICE_ARGS(text));
}

belfry_status value_read_object(const struct value *value, struct json_document *document,
                                const struct json **object, belfry_error *error)
{
    *object = value->json;
    if (value->json->type == JSON_STRING) {
        struct slice text = text_trimmed(json_text(value->json));
        bool spelt = text.size > 0 && text.data[0] == '{';
        *object = spelt ? json_parse(document, text, error) : value->json;
    }
    if (*object == NULL) {
        return error_prefix(error, "%s is ", value->field);
    }
    return (*object)->type == JSON_OBJECT
               ? BELFRY_OK
               : FAIL(error, BELFRY_INVALID, "%s must be a JSON object", value->field);
}

struct visit {
    const char *field;
    item_sink sink;
    void *context;
};

static belfry_status visit_array(struct visit visit, const struct json *array, belfry_error *error)
{
    JSON_EACH_ITEM (item, array) {
        TRY(visit.sink(visit.context, &(struct value){visit.field, item}, error));
    }
    return BELFRY_OK;
}

static belfry_status visit_spelt_array(struct visit visit, struct slice text, belfry_error *error)
{
    struct json_document document = {0};
    const struct json *array = json_parse(&document, text, error);
    belfry_status status = array != NULL ? visit_array(visit, array, error)
                                         : error_prefix(error, "%s is ", visit.field);
    json_document_free(&document);
    return status;
}

/* Takes one item off the front. It may be in quotes, which have backslashes for escapes. */
static void take_item(struct slice *text, bool postgres, belfry_buffer *item)
{
    bool quoted = false;
    size_t i = 0;
    for (; i < text->size; i++) {
        char byte = text->data[i];
        if (!quoted && (byte == ',' || (byte == ';' && !postgres))) {
            i++;
            break;
        }
        if (byte == '"' && (quoted || text_trimmed(buffer_slice(item)).size == 0)) {
            quoted = !quoted;
        } else {
            i += quoted && byte == '\\' && i + 1 < text->size;
            buffer_append_byte(item, text->data[i]);
        }
    }
    *text = (struct slice){text->data + i, text->size - i};
}

/* As Python prints the items of a set or a tuple. */
static bool is_single_quoted(struct slice name)
{
    size_t first = name.size > 0 && name.data[0] == '(';
    size_t end = name.size - (name.size > 0 && name.data[name.size - 1] == ')');
    return end >= first + 2 && name.data[first] == '\'' && name.data[end - 1] == '\'';
}

static belfry_status visit_separated(struct visit visit, struct slice text, belfry_error *error)
{
    g_auto(belfry_buffer) item = {0};
    bool postgres = text.size >= 2 && text.data[0] == '{' && text.data[text.size - 1] == '}';
    if (postgres) {
        text = (struct slice){text.data + 1, text.size - 2};
    }
    while (text.size > 0) {
        item.size = 0;
        take_item(&text, postgres, &item);
        struct slice name = text_trimmed(buffer_slice(&item));
        struct json string = {.text = name.data, .size = name.size, .type = JSON_STRING};
        if (is_single_quoted(name)) {
            return FAIL(error, BELFRY_INVALID,
                        "%s has an item in single quotes: write the list as a,b or [\"a\",\"b\"]",
                        visit.field);
        }
        if (name.size > 0 && !(postgres && slice_equal(name, SLICE("NULL")))) {
            TRY(visit.sink(visit.context, &(struct value){visit.field, &string, true}, error));
        }
    }
    return BELFRY_OK;
}

belfry_status value_each_item(const struct value *value, item_sink sink, void *context,
                              belfry_error *error)
{
    for (; value != NULL; value = value->next) {
        struct visit visit = {value->field, sink, context};
        if (value->json == NULL) {
            continue;
        }
        if (value->untyped) {
            struct slice text = text_trimmed(json_text(value->json));
            bool array = text.size > 0 && text.data[0] == '[';
            TRY((array ? visit_spelt_array : visit_separated)(visit, text, error));
        } else if (value->json->type == JSON_ARRAY) {
            TRY(visit_array(visit, value->json, error));
        } else {
            TRY(sink(context, value, error));
        }
    }
    return BELFRY_OK;
}

static belfry_status append_name(void *array, const struct value *item, belfry_error *error)
{
    struct slice name;
    TRY(value_read_name(item, &name, error));
    json_separate(array);
    json_append_string(array, name);
    return BELFRY_OK;
}

belfry_status value_append_names(belfry_buffer *array, const struct value *value,
                                 belfry_error *error)
{
    return value_each_item(value, append_name, array, error);
}

belfry_status value_add_names(belfry_buffer *object, const struct value *value, belfry_error *error)
{
    if (value_is_given(value)) {
        body_add_name(object, value->field);
        buffer_append_byte(object, '[');
        TRY(value_append_names(object, value, error));
        buffer_append_byte(object, ']');
    }
    return BELFRY_OK;
}

/* NaN and Infinity, which JSON has no number for, stay strings. */
static bool is_wrapped_number(const struct json *json)
{
    const struct json *inner = unwrapped(json);
    if (inner == json || inner->type != JSON_STRING ||
        TEXT_IS(json_text(json + 1), "$oid", "$date")) {
        return false;
    }
    struct json_document document = {0};
    belfry_error ignored;
    const struct json *number = json_parse(&document, json_text(inner), &ignored);
    bool is_number = number != NULL && number->type == JSON_NUMBER;
    json_document_free(&document);
    return is_number;
}

void value_append_unwrapped(belfry_buffer *buffer, const struct json *json)
{
    int64_t time_ms = 0;
    const struct json *inner = unwrapped(json);
    if (value_read_epoch(json, &time_ms)) {
        buffer_append_byte(buffer, '"');
        timestamp_append(buffer, time_ms);
        buffer_append_byte(buffer, '"');
    } else if (is_wrapped_number(json)) {
        buffer_append(buffer, json_text(inner));
    } else if (inner->type < JSON_ARRAY) {
        json_append(buffer, inner);
    } else {
        bool object = inner->type == JSON_OBJECT;
        size_t index = 0;
        buffer_append_byte(buffer, object ? '{' : '[');
        JSON_EACH_ITEM (item, inner) {
            buffer_append_text(buffer, index == 0 ? "" : object && index % 2 == 1 ? ":" : ",");
            value_append_unwrapped(buffer, item);
            index++;
        }
        buffer_append_byte(buffer, object ? '}' : ']');
    }
}
