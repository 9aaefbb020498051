/* Counts how often each text has come up in a file, in hash tables of fingerprints. */
#ifndef IMPORT_COPIES_H
#define IMPORT_COPIES_H

#include "base/slice.h"
#include "base/vector.h"

#include <stdint.h>

#define COPY_HASH_BYTES 18 /* a whole number of base64 groups */

/* The number of distinct texts that the first table holds. Each further table holds twice as many.
 */
constexpr size_t COPIES_FIRST_TABLE_CAPACITY = 1'500'000;

/* Start from {0}. */
struct copies {
    bool is_bounded; /* count only the texts that fit in the first table */
    VECTOR(uint64_t *) tables;
    size_t free_count; /* of the last table */
    uint64_t added;
};

struct copy {
    unsigned char hash[COPY_HASH_BYTES]; /* of the tenant and the text; the same in every release */
    uint32_t number;                     /* from 1, or 0 if there was no room to count it */
};

struct copy copies_add(struct copies *copies, const char *tenant, struct slice text);

void copies_clear(struct copies *copies);

#endif
