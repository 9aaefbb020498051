/* The amount of memory that this process may use. */
#ifndef BASE_MEMORY_LIMIT_H
#define BASE_MEMORY_LIMIT_H

#include <stdint.h>

/*
 * Returns the minimum of the physical memory, the cgroup's limit, RLIMIT_DATA, and half of
 * RLIMIT_AS, whose other half is for the store's memory map.
 */
uint64_t memory_get_limit_bytes(void);

/*
 * Returns the lowest memory limit of a cgroup and its ancestors, or UINT64_MAX if there is none.
 * `membership` is the text of /proc/self/cgroup, and `mount_path` is normally /sys/fs/cgroup.
 */
uint64_t memory_get_cgroup_limit_bytes(const char *membership, const char *mount_path);

#endif
