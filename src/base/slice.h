/* Borrowed bytes with a length. */
#ifndef BASE_SLICE_H
#define BASE_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct slice {
    const char *data;
    size_t size;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})

/* The arguments for a "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, (slice).size > 0 ? (slice).data : ""

/* NULL gives the empty slice. */
static inline struct slice slice_of(const char *string)
{
    return (struct slice){string, string != NULL ? strlen(string) : 0};
}

/* Returns the end of the copy. Unlike memcpy, it takes an empty slice that points nowhere. */
static inline char *slice_copy(char *to, struct slice bytes)
{
    return bytes.size > 0 ? (char *)memcpy(to, bytes.data, bytes.size) + bytes.size : to;
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Byte order, with a prefix before what extends it. */
static inline int slice_compare(struct slice a, struct slice b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

#endif
