/*
 * Reading a field's value, as JSON types it or as a table spells it. MongoDB's wrappers, such as
 * {"$oid": ...} and {"$date": ...}, stand for what they hold. Errors begin with the field.
 */
#ifndef IMPORT_VALUE_H
#define IMPORT_VALUE_H

#include "import/row.h"

/* Each of these needs a value that is given. */

/* A string or a number, as it is spelt. */
belfry_status value_read_text(const struct value *value, struct slice *text, belfry_error *error);

/* The same, less what tables add around a name. */
belfry_status value_read_name(const struct value *value, struct slice *name, belfry_error *error);

/* True or false in any usual spelling. */
belfry_status value_read_flag(const struct value *value, bool *flag, belfry_error *error);

/* An object, or text that spells one. The result lasts until `document` is used again. */
belfry_status value_read_object(const struct value *value, struct json_document *document,
                                const struct json **object, belfry_error *error);

/* Takes one item of a list. */
typedef belfry_status (*item_sink)(void *context, const struct value *item, belfry_error *error);

/*
 * Goes through a value, which may be NULL, and those after it. Each is one item or an array; a
 * table may spell that as a,b or a;b or ["a","b"] or PostgreSQL's {a,"b"}.
 */
belfry_status value_each_item(const struct value *value, item_sink sink, void *context,
                              belfry_error *error);

/* Appends the items of a list to an open JSON array. */
belfry_status value_append_names(belfry_buffer *array, const struct value *value,
                                 belfry_error *error);

/* Appends "field":[...] to an open JSON object, if the value is given. */
belfry_status value_add_names(belfry_buffer *object, const struct value *value,
                              belfry_error *error);

/* Appends any JSON, less MongoDB's wrappers. */
void value_append_unwrapped(belfry_buffer *buffer, const struct json *json);

/* The milliseconds of a {"$date": ...} that holds a number. */
bool value_read_epoch(const struct json *json, int64_t *time_ms);

#endif
