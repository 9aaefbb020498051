#include "wire/fields.h"

#include "base/limits.h"
#include "base/name.h"
#include "base/timestamp.h"

#define QUOTED_BYTES 64

void parse_free(struct parse *parse)
{
    json_document_free(&parse->document);
    VECTOR_FREE(&parse->names);
    belfry_buffer_free(&parse->scratch);
}

belfry_status parse_body(struct parse *parse, const char *body, size_t size,
                         const struct json **root)
{
    *root = json_parse(&parse->document, (struct slice){body, size}, parse->error);
    if (*root == NULL) {
        return parse->error->status == BELFRY_TOO_LARGE ? BELFRY_TOO_LARGE : BELFRY_INVALID;
    }
    return field_expect(parse, *root, "the body", JSON_OBJECT);
}

static belfry_status refuse_unknown(struct parse *parse, struct slice name,
                                    const char *const *names)
{
    char *known = g_strjoinv(", ", (char **)names);
    name.size = MIN(name.size, QUOTED_BYTES);
    error_set(parse->error, BELFRY_INVALID, "%.*s is an unknown field; the fields here are: %s",
              SLICE_ARGS(name), known);
    g_free(known);
    return BELFRY_INVALID;
}

belfry_status fields_take(struct parse *parse, const struct json *object, const char *const *names,
                          const struct json **values)
{
    for (size_t i = 0; names[i] != NULL; i++) {
        values[i] = NULL;
    }
    JSON_EACH_KEY (key, object) {
        size_t i = 0;
        while (names[i] != NULL && !(key->size > 0 && key->text[0] == names[i][0] &&
                                     slice_equal(json_text(key), slice_of(names[i])))) {
            i++;
        }
        if (names[i] == NULL) {
            return refuse_unknown(parse, json_text(key), names);
        }
        if (values[i] != NULL) {
            return REFUSE(parse, "%s is given twice", names[i]);
        }
        values[i] = key + 1;
    }
    return BELFRY_OK;
}

belfry_status field_expect(struct parse *parse, const struct json *value, const char *field,
                           enum json_type type)
{
    static const char *const types[] = {
        [JSON_STRING] = "a string", [JSON_ARRAY] = "an array", [JSON_OBJECT] = "an object"};
    if (value == NULL) {
        return REFUSE(parse, "%s is required", field);
    }
    return value->type == type ? BELFRY_OK : REFUSE(parse, "%s must be %s", field, types[type]);
}

static belfry_status refuse_count(struct parse *parse, const char *field, size_t count,
                                  size_t limit)
{
    return REFUSE(parse, "%s has %zu entries, over the limit of %zu", field, count, limit);
}

belfry_status field_array(struct parse *parse, const struct json *value, const char *field,
                          size_t limit)
{
    TRY(field_expect(parse, value, field, JSON_ARRAY));
    return value->size <= limit ? BELFRY_OK : refuse_count(parse, field, value->size, limit);
}

belfry_status field_name(struct parse *parse, const struct json *value, const char *field)
{
    TRY(field_expect(parse, value, field, JSON_STRING));
    return name_check(json_text(value), field, parse->error);
}

belfry_status field_boolean(struct parse *parse, const struct json *value, const char *field,
                            bool *result)
{
    *result = value != NULL && value->type == JSON_TRUE;
    return value == NULL || value->type <= JSON_TRUE
               ? BELFRY_OK
               : REFUSE(parse, "%s must be true or false", field);
}

belfry_status field_time(struct parse *parse, const struct json *value, const char *field,
                         int64_t *time_ms)
{
    *time_ms = TIMESTAMP_NONE;
    if (field_given(value) &&
        (value->type != JSON_STRING || !timestamp_parse(json_text(value), time_ms))) {
        return REFUSE(parse, "%s must be " TIMESTAMP_EXPECTED, field);
    }
    return BELFRY_OK;
}

static belfry_status collect_names(struct parse *parse, const struct json *array, const char *field,
                                   size_t limit)
{
    parse->names.count = 0;
    if (!field_given(array)) {
        return BELFRY_OK;
    }
    TRY(field_array(parse, array, field, limit));
    JSON_EACH_ITEM (item, array) {
        if (field_name(parse, item, "") != BELFRY_OK) {
            return error_prefix(parse->error, "%s[%u]", field, parse->names.count);
        }
        VECTOR_PUSH(&parse->names, json_text(item));
    }
    return BELFRY_OK;
}

belfry_status field_name_list(struct parse *parse, const struct json *value, const char *field,
                              size_t limit, belfry_buffer *list)
{
    TRY(collect_names(parse, value, field, limit));
    names_join(list, &parse->names);
    return BELFRY_OK;
}

belfry_status field_name_set(struct parse *parse, const struct json *value, const char *field,
                             size_t limit, belfry_buffer *set)
{
    /* Repeats do not count, but an array far past the limit is not worth sorting. */
    if (field_given(value) && value->type == JSON_ARRAY && value->size > 4 * limit) {
        return refuse_count(parse, field, value->size, limit);
    }
    TRY(collect_names(parse, value, field, SIZE_MAX));
    names_make_set(&parse->names);
    if (parse->names.count > limit) {
        return refuse_count(parse, field, parse->names.count, limit);
    }
    names_join(set, &parse->names);
    return BELFRY_OK;
}

belfry_status parse_batch(struct parse *parse, const struct json *root, const char *field,
                          belfry_status (*parse_item)(struct parse *, const struct json *))
{
    const struct json *array = NULL;
    TRY(fields_take(parse, root, (const char *const[]){field, NULL}, &array));
    TRY(field_array(parse, array, field, LIMIT_BATCH));
    size_t index = 0;
    JSON_EACH_ITEM (item, array) {
        if (item->type != JSON_OBJECT) {
            return REFUSE(parse, "%s[%zu] must be an object", field, index);
        }
        if (parse_item(parse, item) != BELFRY_OK) {
            return error_prefix(parse->error, "%s[%zu].", field, index);
        }
        index++;
    }
    return BELFRY_OK;
}
