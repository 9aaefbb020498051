/*
 * The write-ahead log: the commits since the last checkpoint, one entry each.
 *
 *     size (4 bytes) | its complement (4) | checksum (8) | revisions (overlay.h)     big-endian
 *
 * An entry is cut into pieces of 504 bytes, each followed by the salt to fill a sector, and is then
 * padded to 4 KiB. A crash leaves some sector without the salt, which tells it from damage.
 *
 * The file is filled with zeros first, so a commit changes no metadata and costs one write. It is
 * reused from its start after each checkpoint.
 *
 * The salt, which is in every checksum too, is a random number that the checkpoint stored, plus its
 * commit number in LMDB, which a backup resets. So older entries count for nothing, nor does a log
 * that a restored file finds beside it.
 */
#ifndef STORE_WAL_H
#define STORE_WAL_H

#include "base/error.h"
#include "store/overlay.h"

#define WAL_FILE "data.wal"

/* Start from {-1}. */
struct wal {
    int descriptor;
    bool usable; /* this process stored the salt, and no write has failed since */
    uint64_t salt;
    size_t end;
    char *entry; /* room for one */
};

/* Stages the entries that have this salt. A missing file has none. */
belfry_status wal_recover(int directory, uint64_t salt, struct overlay *overlay,
                          belfry_error *error);

/* Keeps what the file holds. If the disk has no room for it, the log never becomes usable. */
belfry_status wal_open(struct wal *wal, int directory, belfry_error *error);

/* Removes the file too, unless it is `needed`. */
void wal_close(struct wal *wal, int directory, bool needed);

/* After a checkpoint. */
void wal_restart(struct wal *wal, uint64_t salt);

enum wal_outcome { WAL_DURABLE, WAL_NO_ROOM, WAL_UNKNOWN };

enum wal_outcome wal_append(struct wal *wal, struct slice revisions);

#endif
