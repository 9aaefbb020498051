/*
 * A preloaded library that stands between a process and its store. These variables set it up:
 *
 *   SHIM_TRACE      a file that receives each write and sync, from which a test works out what a
 *                   power cut could have left; see enum event in shim.c
 *   SHIM_CUT_AT     the process is killed in place of this storage call, counting from 1
 *   SHIM_FAIL_AT    the last write of this commit, counting from 1, is done but reports EIO
 *   SHIM_NO_ROOM    if set, it reports ENOSPC instead
 *   SHIM_NO_DIRECT  if set, a write with O_DIRECT gives EINVAL
 *   SHIM_OMIT       a sync that is not traced: that of LMDB's "pages" or "meta", or of the "log"
 *   SHIM_DISK       a file that holds, in digits, how many bytes the store's disk has
 *   SHIM_RECLAIM    if set, that disk gains 8 MiB for the writes that follow a short one, until
 *                   the data file is truncated, as XFS reclaims its preallocated blocks
 *   SHIM_FAULT      a file that, while it exists, says how writes to the data file fail: "eio",
 *                   "partial" (the next page write is short, though the disk has free space), or
 *                   "meta-enospc" (meta pages are rejected, as by a full copy-on-write disk)
 *   SHIM_FALLOCATE  "ignored": fallocate allocates nothing, as on ZFS; "unsupported": it gives
 *                   EOPNOTSUPP, and so does O_TMPFILE
 *   SHIM_NO_TMPFS   if set, statfs fails, so /dev/shm appears to be missing
 *   SHIM_PAGE_BYTES the memory page size that sysconf reports
 *   SHIM_MAX_MAP    a larger mmap of the data file gives EINVAL, as under Valgrind
 *
 * A test in the same process finds the variable `shim_plan` by dlsym and fills it in.
 */
#ifndef RELIABILITY_SHIM_H
#define RELIABILITY_SHIM_H

#include <stdatomic.h>

enum fault {
    FAULT_NONE,
    FAULT_IO,     /* EIO; a sync that fails also loses the pages written since the last one */
    FAULT_SHORT,  /* a write stops halfway, and other calls give ENOSPC */
    FAULT_LATE,   /* a write is done, but reports EIO, as one with O_DSYNC can */
    FAULT_CUT,    /* SHIM_CUT_AT */
    FAULT_COMMIT, /* SHIM_FAIL_AT */
    FAULT_ALLOCATION
};

struct plan {
    _Atomic enum fault fault;
    atomic_long calls_left; /* the call that takes it to 0 fails */
};

#endif
