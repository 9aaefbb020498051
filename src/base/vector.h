/*
 * Typed growing arrays. Start from {0}. Growth moves the items, and the macros may evaluate
 * an argument twice. GArray would cost a call per item and an allocation per array.
 */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count;                                                                            \
        uint32_t capacity;                                                                         \
    }

typedef VECTOR(uint64_t) number_vector;

void *vector_grow(void *items, uint32_t *capacity, size_t needed, size_t item_bytes);

#define VECTOR_ITEM_BYTES(vector) sizeof(__typeof__(*(vector)->items))

#define VECTOR_RESERVE(vector, extra)                                                              \
    ((size_t)(vector)->count + (extra) > (vector)->capacity                                        \
         ? (void)((vector)->items =                                                                \
                      vector_grow((vector)->items, &(vector)->capacity,                            \
                                  (size_t)(vector)->count + (extra), VECTOR_ITEM_BYTES(vector)))   \
         : (void)0)

#define VECTOR_PUSH(vector, ...)                                                                   \
    (VECTOR_RESERVE(vector, 1), (vector)->items[(vector)->count] = (__VA_ARGS__),                  \
     (void)(vector)->count++)

#define VECTOR_INSERT(vector, index, ...)                                                          \
    (VECTOR_RESERVE(vector, 1),                                                                    \
     memmove((vector)->items + (index) + 1, (vector)->items + (index),                             \
             ((vector)->count++ - (index)) * VECTOR_ITEM_BYTES(vector)),                           \
     (void)((vector)->items[index] = (__VA_ARGS__)))

/* A function, so that its arguments are worked out before the count changes. */
static inline void vector_remove(void *items, uint32_t *count, size_t index, size_t how_many,
                                 size_t item_bytes)
{
    char *gap = (char *)items + index * item_bytes;
    *count -= (uint32_t)how_many;
    memmove(gap, gap + how_many * item_bytes, (*count - index) * item_bytes);
}

#define VECTOR_REMOVE(vector, index, how_many)                                                     \
    vector_remove((vector)->items, &(vector)->count, index, how_many, VECTOR_ITEM_BYTES(vector))

#define VECTOR_BYTES(vector) ((vector)->capacity * VECTOR_ITEM_BYTES(vector))

#define VECTOR_FREE(vector)                                                                        \
    (g_free((vector)->items), (vector)->items = NULL,                                              \
     (void)((vector)->count = (vector)->capacity = 0))

/* Sorts the numbers and drops repeats. */
void numbers_sort(number_vector *numbers);

/* The index of the first of the sorted numbers that is at least `number`. */
uint32_t numbers_seek(const number_vector *numbers, uint64_t number);

static inline gboolean numbers_have(const number_vector *numbers, uint64_t number)
{
    uint32_t index = numbers_seek(numbers, number);
    return index < numbers->count && numbers->items[index] == number;
}

#endif
