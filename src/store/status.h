/* From LMDB's and the system's error numbers to statuses. */
#ifndef STORE_STATUS_H
#define STORE_STATUS_H

#include "base/error.h"
#include "base/slice.h"

bool is_lack_of_room(int code);

/* Writes `bytes` at `offset` with one pwrite. Returns an errno, ENOSPC for a short write. */
int write_whole(int descriptor, struct slice bytes, size_t offset);

/* `doing` completes "cannot ...". */
belfry_status store_status(int code, const char *doing, belfry_error *error);

#endif
