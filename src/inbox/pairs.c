#include "inbox/pairs.h"

#define FEW_PAIRS 48

static void insertion_sort(struct pair *pairs, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct pair moving = pairs[i];
        size_t at = i;
        for (; at > 0 && pair_before(BY_VALUE, moving, pairs[at - 1]); at--) {
            pairs[at] = pairs[at - 1];
        }
        pairs[at] = moving;
    }
}

/* Eight bits of a pair: the highest in which the pairs being sorted differ. */
struct digit {
    bool of_value;
    uint64_t least;
    unsigned shift;
};

static uint64_t field_of(struct pair pair, bool value)
{
    return value ? (uint64_t)pair.value ^ ((uint64_t)1 << 63) : pair.id;
}

static size_t digit_of(struct pair pair, struct digit digit)
{
    return (field_of(pair, digit.of_value) - digit.least) >> digit.shift;
}

/* False if the pairs do not differ in this field. */
static bool choose_digit(const struct pair *pairs, size_t count, bool value, struct digit *digit)
{
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, field_of(pairs[i], value));
        most = MAX(most, field_of(pairs[i], value));
    }
    if (least == most) {
        return false;
    }
    int bits = 64 - __builtin_clzll(most - least);
    *digit = (struct digit){value, least, (unsigned)MAX(bits - 8, 0)};
    return true;
}

/* Most significant digit first. qsort takes five times as long over a million pairs. */
static void radix_sort(struct pair *pairs, struct pair *spare, size_t count)
{
    struct digit digit;
    if (count <= FEW_PAIRS ||
        !(choose_digit(pairs, count, true, &digit) || choose_digit(pairs, count, false, &digit))) {
        insertion_sort(pairs, count);
        return;
    }
    uint32_t ends[257] = {0};
    for (size_t i = 0; i < count; i++) {
        ends[digit_of(pairs[i], digit) + 1]++;
    }
    for (size_t i = 1; i < G_N_ELEMENTS(ends); i++) {
        ends[i] += ends[i - 1];
    }
    for (size_t i = 0; i < count; i++) {
        spare[ends[digit_of(pairs[i], digit)]++] = pairs[i];
    }
    memcpy(pairs, spare, count * sizeof *pairs);
    for (size_t i = 0, first = 0; first < count; first = ends[i++]) {
        radix_sort(pairs + first, spare, ends[i] - first);
    }
}

void pairs_sort(pair_vector *pairs)
{
    uint32_t sorted = 1;
    while (sorted < pairs->count &&
           pair_before(BY_VALUE, pairs->items[sorted - 1], pairs->items[sorted])) {
        sorted++;
    }
    if (sorted < pairs->count) {
        struct pair *spare = g_new(struct pair, pairs->count);
        radix_sort(pairs->items, spare, pairs->count);
        g_free(spare);
    }
}

static void sift_down(heap_vector *heap, uint32_t at)
{
    struct heap_item *items = heap->items;
    struct heap_item moving = items[at];
    for (uint32_t child = 2 * at + 1; child < heap->count; child = 2 * at + 1) {
        if (child + 1 < heap->count) {
            child += pair_before(BY_VALUE, items[child + 1].key, items[child].key);
        }
        if (!pair_before(BY_VALUE, items[child].key, moving.key)) {
            break;
        }
        items[at] = items[child];
        at = child;
    }
    items[at] = moving;
}

void heap_build(heap_vector *heap)
{
    for (uint32_t i = heap->count / 2; i > 0; i--) {
        sift_down(heap, i - 1);
    }
}

void heap_settle(heap_vector *heap)
{
    sift_down(heap, 0);
}

void heap_push(heap_vector *heap, struct heap_item item)
{
    uint32_t at = heap->count;
    VECTOR_PUSH(heap, item);
    for (; at > 0 && pair_before(BY_VALUE, item.key, heap->items[(at - 1) / 2].key);
         at = (at - 1) / 2) {
        heap->items[at] = heap->items[(at - 1) / 2];
    }
    heap->items[at] = item;
}

void heap_pop(heap_vector *heap)
{
    heap->items[0] = heap->items[--heap->count];
    sift_down(heap, 0);
}
