/*
 * The size of LMDB's memory map. The map takes address space, not memory or disk, and the data file
 * cannot grow beyond it while the store is open.
 */
#ifndef STORE_MAPPING_H
#define STORE_MAPPING_H

#include "base/error.h"

/* The maximum size of a store. */
#define LARGEST_MAP_BYTES ((uint64_t)1 << 40)

/*
 * Sets `map_bytes` to a size that this process can map: `data_bytes`, plus up to `growth_bytes`.
 * Under RLIMIT_AS, growth takes at most half of the address space that the data leaves free.
 * Fails if `data_bytes` alone cannot be mapped. `file` is a descriptor of the data file.
 */
belfry_status mapping_choose_size(int file, uint64_t data_bytes, uint64_t growth_bytes,
                                  size_t *map_bytes, belfry_error *error);

/* Reports MDB_MAP_FULL for a map of `map_bytes`. */
belfry_status mapping_report_full(size_t map_bytes, belfry_error *error);

#endif
