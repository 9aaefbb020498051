/*
 * Checking the fields of a request's body. Every message begins with the field's name, so that a
 * caller can put the path of the enclosing value before it.
 */
#ifndef WIRE_FIELDS_H
#define WIRE_FIELDS_H

#include "base/error.h"
#include "base/json.h"
#include "inbox/names.h"

/* The state of one parse. Start from {out, error}. */
struct parse {
    belfry_buffer *out;
    belfry_error *error;
    struct json_document document;
    name_vector names;     /* scratch */
    belfry_buffer scratch; /* scratch */
};

void parse_free(struct parse *parse);

/* Parses a body, which must be an object. */
belfry_status parse_body(struct parse *parse, const char *body, size_t size,
                         const struct json **root);

#define REFUSE(parse, ...) FAIL((parse)->error, BELFRY_INVALID, __VA_ARGS__)

/* Whether a field is there and not null. */
static inline bool field_given(const struct json *value)
{
    return value != NULL && value->type != JSON_NULL;
}

/*
 * Sets values[i] to the member called names[i], or to NULL. `names` ends with NULL. Refuses a
 * member that is unknown or repeated.
 */
belfry_status fields_take(struct parse *parse, const struct json *object, const char *const *names,
                          const struct json **values);

/* Refuses a value that is absent or of another type. */
belfry_status field_expect(struct parse *parse, const struct json *value, const char *field,
                           enum json_type type);

/* An array of at most `limit` items. */
belfry_status field_array(struct parse *parse, const struct json *value, const char *field,
                          size_t limit);

belfry_status field_name(struct parse *parse, const struct json *value, const char *field);

/* The rest take an absent value as false, TIMESTAMP_NONE or empty. */

belfry_status field_boolean(struct parse *parse, const struct json *value, const char *field,
                            bool *result);
belfry_status field_time(struct parse *parse, const struct json *value, const char *field,
                         int64_t *time_ms);

/* Appends an array of at most `limit` names as a list, in the order sent. */
belfry_status field_name_list(struct parse *parse, const struct json *value, const char *field,
                              size_t limit, belfry_buffer *list);

/* Appends an array of at most `limit` different names as a set, left in `parse->names` too. */
belfry_status field_name_set(struct parse *parse, const struct json *value, const char *field,
                             size_t limit, belfry_buffer *set);

/* Calls `parse_item` for each object of the body's one field, an array of a batch's size. */
belfry_status parse_batch(struct parse *parse, const struct json *root, const char *field,
                          belfry_status (*parse_item)(struct parse *, const struct json *));

#endif
