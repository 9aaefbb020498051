#include "base/vector.h"

#include "base/error.h"

#include <stdlib.h>

void *vector_grow(void *items, uint32_t *capacity, size_t needed, size_t item_bytes)
{
    size_t grown = MAX(needed, (size_t)*capacity + *capacity / 2 + 1);
    ASSERT(grown <= UINT32_MAX);
    *capacity = (uint32_t)grown;
    return g_realloc_n(items, grown, item_bytes);
}

static int compare_numbers(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void numbers_sort(number_vector *numbers)
{
    if (numbers->count < 2) {
        return;
    }
    qsort(numbers->items, numbers->count, sizeof *numbers->items, compare_numbers);
    uint32_t kept = 1;
    for (uint32_t i = 1; i < numbers->count; i++) {
        if (numbers->items[i] != numbers->items[kept - 1]) {
            numbers->items[kept++] = numbers->items[i];
        }
    }
    numbers->count = kept;
}

uint32_t numbers_seek(const number_vector *numbers, uint64_t number)
{
    uint32_t low = 0;
    uint32_t high = numbers->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (numbers->items[middle] < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
