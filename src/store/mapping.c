#include "store/mapping.h"

#include "base/limits.h"
#include "store/status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static uint64_t get_address_space_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return limit.rlim_cur;
}

/* Returns the size of this process's mappings, or 0 without /proc. */
static uint64_t get_mapped_bytes(void)
{
    g_autofree char *statm = nullptr;
    return g_file_get_contents("/proc/self/statm", &statm, nullptr, nullptr)
               ? strtoull(statm, nullptr, 10) * (uint64_t)getpagesize()
               : 0;
}

static uint64_t get_max_growth(uint64_t data_bytes)
{
    uint64_t limit = MIN(get_address_space_limit(), SIZE_MAX);
    uint64_t used_bytes = get_mapped_bytes() + data_bytes;
    return MIN(LARGEST_MAP_BYTES - data_bytes, (limit - MIN(limit, used_bytes)) / 2);
}

/* Maps the file as LMDB will, and unmaps it. Returns an errno. */
static int probe_mapping(int file, size_t bytes)
{
    void *map = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0);
    if (map == MAP_FAILED) {
        return errno;
    }
    munmap(map, bytes);
    return 0;
}

/* Valgrind reports EINVAL where the kernel reports ENOMEM. */
static bool is_address_space_error(int code)
{
    return code == ENOMEM || code == EINVAL;
}

static belfry_status report_address_space(belfry_error *error, const char *problem, uint64_t bytes)
{
    uint64_t limit = get_address_space_limit();
    uint64_t mebibytes = (bytes + MIB - 1) / MIB;
    return limit == RLIM_INFINITY
               ? FAIL(error, BELFRY_IO,
                      "%s (%" PRIu64 " MiB): the process has too little address space", problem,
                      mebibytes)
               : FAIL(error, BELFRY_IO,
                      "%s (%" PRIu64 " MiB): the address space is limited to %" PRIu64
                      " MiB; raise RLIMIT_AS (ulimit -v, or LimitAS= in systemd) and restart",
                      problem, mebibytes, limit / MIB);
}

belfry_status mapping_choose_size(int file, uint64_t data_bytes, uint64_t growth_bytes,
                                  size_t *map_bytes, belfry_error *error)
{
    growth_bytes = MIN(growth_bytes, get_max_growth(data_bytes));
    int code = data_bytes <= SIZE_MAX ? probe_mapping(file, data_bytes + growth_bytes) : ENOMEM;
    while (is_address_space_error(code) && growth_bytes > 0) {
        growth_bytes = growth_bytes / 2 / MIB * MIB;
        code = probe_mapping(file, data_bytes + growth_bytes);
    }
    *map_bytes = data_bytes + growth_bytes;
    return is_address_space_error(code)
               ? report_address_space(error, "cannot map " BELFRY_DATA_FILE, data_bytes)
               : store_status(code, "map " BELFRY_DATA_FILE, error);
}

belfry_status mapping_report_full(size_t map_bytes, belfry_error *error)
{
    return map_bytes < LARGEST_MAP_BYTES
               ? report_address_space(error, BELFRY_DATA_FILE " has filled its memory map",
                                      map_bytes)
               : FAIL(error, BELFRY_FULL, BELFRY_DATA_FILE " has reached its maximum size, 1 TiB");
}
