/* Telling the processor what will be read soon. */
#ifndef BASE_PREFETCH_H
#define BASE_PREFETCH_H

#include <stddef.h>

#define CACHE_LINE_BYTES 64

/* Without the empty statement, GCC drops the calls of a function that only prefetches. */
static inline void prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* Every line that holds some of these bytes. */
static inline void prefetch_bytes(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE_BYTES) {
        prefetch((const char *)start + at);
    }
    if (size > 0) {
        prefetch((const char *)start + size - 1);
    }
}

#endif
