/*
 * Lists of names: labels, tags, user ids. A list is its names one after another, each behind one
 * byte of length. A set is a list in byte order without repeats, so equal sets have equal bytes.
 */
#ifndef INBOX_NAMES_H
#define INBOX_NAMES_H

#include "base/buffer.h"
#include "base/vector.h"

/* A list taken apart. The slices borrow from wherever the names are. */
typedef VECTOR(struct slice) name_vector;

/* Takes the first name off a list. False at its end. */
static inline bool names_next(struct slice *list, struct slice *name)
{
    size_t size = list->size > 0 ? (unsigned char)list->data[0] : 0;
    if (size == 0 || size >= list->size) {
        return false;
    }
    *name = (struct slice){list->data + 1, size};
    *list = (struct slice){list->data + 1 + size, list->size - 1 - size};
    return true;
}

static inline void names_append(belfry_buffer *list, struct slice name)
{
    buffer_append_byte(list, (char)name.size);
    buffer_append(list, name);
}

/* Whether untrusted bytes are a set. */
bool names_are_set(struct slice list);

/* Adds the names of a list to `names`. */
void names_split(struct slice list, name_vector *names);

void names_join(belfry_buffer *list, const name_vector *names);

/* Keeps repeats. */
void names_sort(name_vector *names);

/* Sorts and drops repeats. */
void names_make_set(name_vector *names);

bool names_have(const name_vector *set, struct slice name);

/* Whether any name of `list` is in `set`. */
bool names_meet(const name_vector *set, struct slice list);

void names_append_json(belfry_buffer *buffer, struct slice list);

#endif
