/* Bringing pairs into BY_VALUE order: all at once, or lazily from sorted sequences. */
#ifndef INBOX_PAIRS_H
#define INBOX_PAIRS_H

#include "inbox/buckets.h"

/* Linear in the number of pairs. */
void pairs_sort(pair_vector *pairs);

/* The next pair of each of several sequences. After heap_build, items[0] is the least. */
struct heap_item {
    struct pair key;
    uint32_t sequence;
    struct place place;
};

typedef VECTOR(struct heap_item) heap_vector;

void heap_build(heap_vector *heap);

/* Restores the order after items[0] has changed. */
void heap_settle(heap_vector *heap);

void heap_push(heap_vector *heap, struct heap_item item);
void heap_pop(heap_vector *heap);

#endif
