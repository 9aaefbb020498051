/* One row of a table or one JSON object: named values, before they have any meaning. */
#ifndef IMPORT_RECORD_H
#define IMPORT_RECORD_H

#include "base/json.h"

#define LIMIT_COLUMNS 1024

struct cell {
    struct slice name;
    const struct json *value; /* of a table: a string, or null where it is empty */
};

/* What a record points to lasts until the next is read. */
struct record {
    uint64_t line; /* where it begins; 0 after the last record */
    bool tabular;
    bool faulty; /* it could not be read, but the next one may be */
    VECTOR(struct cell) cells;

    /* For an element of an unwound array: */
    uint32_t inherited; /* this many cells, the first ones, belong to the document around it */
    uint32_t element;   /* its place, from 1 */
};

static inline struct slice text_trimmed(struct slice text)
{
    while (text.size > 0 && g_ascii_isspace(text.data[0])) {
        text = (struct slice){text.data + 1, text.size - 1};
    }
    while (text.size > 0 && g_ascii_isspace(text.data[text.size - 1])) {
        text.size--;
    }
    return text;
}

#define DIGITS "0123456789"

/* Like strspn: how many of the first bytes are in `set`. */
static inline size_t text_span(struct slice text, const char *set)
{
    size_t size = 0;
    while (size < text.size && text.data[size] != '\0' && strchr(set, text.data[size]) != NULL) {
        size++;
    }
    return size;
}

/* Whether the text is one of the words in a list that ends in NULL, in any letter case. */
static inline bool text_is_any(struct slice text, const char *const *words)
{
    for (; *words != NULL; words++) {
        if (strlen(*words) == text.size && g_ascii_strncasecmp(text.data, *words, text.size) == 0) {
            return true;
        }
    }
    return false;
}

#define TEXT_IS(text, ...) text_is_any((text), (const char *const[]){__VA_ARGS__, NULL})

#endif
