/*
 * Disk space that is held back for a full disk. LMDB copies a page before it changes it, so even
 * a deletion needs free space. The space is an unlinked file, which is freed when the process
 * exits. The write-ahead log is used only while the reserve is complete.
 */
#ifndef STORE_RESERVE_H
#define STORE_RESERVE_H

#include <stddef.h>

/* Start from {-1}. */
struct reserve {
    int descriptor;
    bool writes_data; /* because fallocate is unsupported, or allocates no blocks, as on ZFS */
    size_t target_bytes;
    size_t held_bytes;
};

/* Creates the file in `directory` and fills it. A failure leaves the reserve incomplete. */
void reserve_open(struct reserve *reserve, int directory);
void reserve_close(struct reserve *reserve);

/* Allocates as much of what is missing as the disk has. Returns whether the reserve is complete. */
bool reserve_refill(struct reserve *reserve);

void reserve_release(struct reserve *reserve);

#endif
