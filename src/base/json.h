/*
 * JSON in and out. YAJL does the parsing; its events are kept as one flat array of values, in
 * which a container is followed by its contents and an object's keys alternate with its values:
 *
 *     {"a": [1, 2], "b": null}      OBJECT  "a"  ARRAY  1  2  "b"  NULL
 *
 * So a document costs one allocation, and numbers keep their spelling.
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/buffer.h"
#include "base/vector.h"

enum json_type {
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
};

struct json {
    union {
        const char *text; /* a string, unescaped and not NUL-terminated, or a number as spelt */
        size_t extent;    /* a container: how many values it spans, itself included */
    };
    uint32_t size; /* bytes of text, items of an array, or members of an object */
    uint8_t type;
    bool plain; /* a string that needs no escapes */
};

struct json_document {
    VECTOR(struct json) values;
    GStringChunk *unescaped;
};

/*
 * Parses strict JSON in UTF-8 and returns its root, or NULL with `error` filled. Values point into
 * `text` and last until the document is freed or parses again. Start from {0}; free in either case.
 */
const struct json *json_parse(struct json_document *document, struct slice text,
                              belfry_error *error);
void json_document_free(struct json_document *document);

/* The value after this one and its contents. The first item or key of a container is at +1. */
static inline const struct json *json_next(const struct json *value)
{
    return value + (value->type >= JSON_ARRAY ? value->extent : 1);
}

#define JSON_EACH_ITEM(item, array)                                                                \
    for (const struct json *item = (array) + 1; item < json_next(array); item = json_next(item))

/* The member's value is at `key + 1`. */
#define JSON_EACH_KEY(key, object)                                                                 \
    for (const struct json *key = (object) + 1; key < json_next(object); key = json_next(key + 1))

static inline struct slice json_text(const struct json *value)
{
    return (struct slice){value->text, value->size};
}

/* NULL if `object` is NULL or no object, or if the member is missing or null. */
const struct json *json_member(const struct json *object, const char *name);

/* False unless `value` is a whole number from 0 to 2^64 - 1, written in digits alone. */
bool json_unsigned(const struct json *value, uint64_t *number);

/* Appends a value compactly, on one line. */
void json_append(belfry_buffer *buffer, const struct json *value);

/* Appends valid UTF-8 as a quoted string. */
void json_append_string(belfry_buffer *buffer, struct slice text);

/* Appends the comma that an item or member needs unless it is the first of its container. */
static inline void json_separate(belfry_buffer *buffer)
{
    char last = buffer->data[buffer->size - 1];
    if (last != '[' && last != '{') {
        buffer_append_byte(buffer, ',');
    }
}

#endif
