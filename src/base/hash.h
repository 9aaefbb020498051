/* Hashes of bytes. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/slice.h"

#include <glib.h>
#include <stdint.h>

/* XXH3: the same in every process and release, so it may be stored. */
uint64_t hash_stable(struct slice bytes);

/* 128 bits of XXH3, big-endian. */
void hash_stable_wide(struct slice bytes, char digest[16]);

/* SipHash under a key of this process, so that no caller can choose names that collide. */
uint64_t hash_keyed(struct slice bytes);

/* Unpredictable. */
uint64_t hash_random(void);

/* A table whose keys are `struct slice *`. It frees its values with `free_value`, if given. */
GHashTable *slice_table_new(GDestroyNotify free_value);

#endif
