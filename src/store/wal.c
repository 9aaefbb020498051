#include "store/wal.h"

#include "base/buffer.h"
#include "base/codec.h"
#include "base/hash.h"
#include "base/limits.h"
#include "store/status.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define WAL_BYTES LIMIT_OVERLAY_BYTES
#define BLOCK_BYTES (4 * KIB) /* no write touches one that holds an earlier entry */
#define SECTOR_BYTES ((size_t)512)
#define STAMP_BYTES 8
#define PIECE_BYTES (SECTOR_BYTES - STAMP_BYTES)
#define HEAD_BYTES 16
#define ENTRY_BYTES (LIMIT_LOGGED_COMMIT_BYTES + 2 * BLOCK_BYTES) /* at most */

#define NEW_FILE WAL_FILE ".new"
#define OPEN_FLAGS (O_RDWR | O_DSYNC | O_CLOEXEC)

static uint64_t checksum(uint64_t salt, size_t offset, struct slice revisions)
{
    return hash_stable(revisions) + salt + offset;
}

static size_t entry_sectors(size_t revision_bytes)
{
    return (HEAD_BYTES + revision_bytes + PIECE_BYTES - 1) / PIECE_BYTES;
}

static size_t entry_bytes(struct slice revisions)
{
    size_t bytes = entry_sectors(revisions.size) * SECTOR_BYTES;
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static void entry_encode(const struct wal *wal, struct slice revisions)
{
    char *sector = wal->entry;
    memset(sector, 0, entry_bytes(revisions));
    write_be32(sector, (uint32_t)revisions.size);
    write_be32(sector + 4, ~(uint32_t)revisions.size);
    write_be64(sector + 8, checksum(wal->salt, wal->end, revisions));
    struct decoder in = {revisions};
    for (size_t used = HEAD_BYTES; in.rest.size > 0; used = 0, sector += SECTOR_BYTES) {
        slice_copy(sector + used, take_exactly(&in, MIN(in.rest.size, PIECE_BYTES - used)));
        write_be64(sector + PIECE_BYTES, wal->salt);
    }
}

enum entry_state { ENTRY_UNWRITTEN /* wholly or in part */, ENTRY_DAMAGED, ENTRY_SOUND };

/* `bytes` begin at `offset` in the file. `revisions` will point into `room`. */
static enum entry_state entry_decode(struct slice bytes, uint64_t salt, size_t offset,
                                     belfry_buffer *room, struct slice *revisions)
{
    struct decoder in = {bytes};
    room->size = 0;
    do {
        struct slice sector = take_exactly(&in, SECTOR_BYTES);
        if (in.failed || read_be64(sector.data + PIECE_BYTES) != salt) {
            return ENTRY_UNWRITTEN;
        }
        buffer_append(room, (struct slice){sector.data, PIECE_BYTES});
        if (read_be32(room->data) != ~read_be32(room->data + 4)) {
            return ENTRY_DAMAGED;
        }
    } while (room->size - HEAD_BYTES < read_be32(room->data));
    *revisions = (struct slice){room->data + HEAD_BYTES, read_be32(room->data)};
    return read_be64(room->data + 8) == checksum(salt, offset, *revisions) ? ENTRY_SOUND
                                                                           : ENTRY_DAMAGED;
}

/* An entry is written only once the one before is on disk, so a crash tears none but the last. */
static belfry_status stage_entries(struct slice file, uint64_t salt, struct overlay *overlay,
                                   belfry_error *error)
{
    g_auto(belfry_buffer) room = {0};
    size_t expected = 0;
    for (size_t offset = 0; offset < file.size;) {
        struct slice rest = {file.data + offset, file.size - offset};
        struct slice revisions;
        enum entry_state state = entry_decode(rest, salt, offset, &room, &revisions);
        if (state == ENTRY_UNWRITTEN || (state == ENTRY_DAMAGED && offset != expected)) {
            offset += BLOCK_BYTES;
        } else if (state == ENTRY_SOUND && offset == expected &&
                   overlay_restage(overlay, revisions)) {
            expected = offset += entry_bytes(revisions);
        } else {
            return FAIL(error, BELFRY_DAMAGED, "the entry at byte %zu of " WAL_FILE " is damaged",
                        expected);
        }
    }
    return BELFRY_OK;
}

belfry_status wal_recover(int directory, uint64_t salt, struct overlay *overlay,
                          belfry_error *error)
{
    int descriptor = openat(directory, WAL_FILE, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return store_status(errno == ENOENT ? 0 : errno, "open " WAL_FILE, error);
    }
    g_autofree char *bytes = g_malloc(WAL_BYTES);
    ssize_t size = pread(descriptor, bytes, WAL_BYTES, 0);
    int code = size < 0 ? errno : 0;
    close(descriptor);
    TRY(store_status(code, "read " WAL_FILE, error));
    return (size_t)size == WAL_BYTES
               ? stage_entries((struct slice){bytes, WAL_BYTES}, salt, overlay, error)
               : FAIL(error, BELFRY_DAMAGED, WAL_FILE " has been cut short");
}

/* The file gets its name once it is whole, so one that is cut short is always damage. */
static int create(int directory, int *descriptor)
{
    char *zeros = g_malloc0(WAL_BYTES);
    *descriptor = openat(directory, NEW_FILE, OPEN_FLAGS | O_CREAT, 0600);
    int code =
        *descriptor >= 0 ? write_whole(*descriptor, (struct slice){zeros, WAL_BYTES}, 0) : errno;
    g_free(zeros);
    if (code == 0 && renameat(directory, NEW_FILE, directory, WAL_FILE) != 0) {
        code = errno;
    }
    if (code != 0) {
        unlinkat(directory, NEW_FILE, 0);
    }
    return code;
}

belfry_status wal_open(struct wal *wal, int directory, belfry_error *error)
{
    wal->descriptor = openat(directory, WAL_FILE, OPEN_FLAGS);
    int code = wal->descriptor >= 0 ? 0 : errno;
    if (code == ENOENT) {
        code = create(directory, &wal->descriptor);
    }
    if (code != 0) {
        wal_close(wal, directory, true);
        return store_status(is_lack_of_room(code) ? 0 : code, "open " WAL_FILE, error);
    }
    (void)fcntl(wal->descriptor, F_SETFL, O_DIRECT); /* see write_entry */
    wal->entry = g_aligned_alloc(1, ENTRY_BYTES, BLOCK_BYTES);
    return BELFRY_OK;
}

void wal_close(struct wal *wal, int directory, bool needed)
{
    if (wal->descriptor >= 0) {
        close(wal->descriptor);
        if (!needed) {
            unlinkat(directory, WAL_FILE, 0);
        }
    }
    g_aligned_free(wal->entry);
    *wal = (struct wal){-1};
}

void wal_restart(struct wal *wal, uint64_t salt)
{
    wal->usable = wal->descriptor >= 0;
    wal->salt = salt;
    wal->end = 0;
}

/* Some file systems find that they have no room only when they sync what they have taken. */
static bool entry_is_absent(const struct wal *wal, struct slice revisions)
{
    g_auto(belfry_buffer) room = {0};
    ssize_t size = pread(wal->descriptor, wal->entry, entry_bytes(revisions), (off_t)wal->end);
    return size >= 0 && entry_decode((struct slice){wal->entry, (size_t)size}, wal->salt, wal->end,
                                     &room, &revisions) == ENTRY_UNWRITTEN;
}

/*
 * Only recovery reads the log, so it bypasses the page cache. A file system may refuse that when it
 * is asked, or only here, for the write's alignment; then nothing has been written.
 */
static int write_entry(const struct wal *wal, size_t size)
{
    struct slice entry = {wal->entry, size};
    int code = write_whole(wal->descriptor, entry, wal->end);
    return code == EINVAL && fcntl(wal->descriptor, F_SETFL, 0) == 0
               ? write_whole(wal->descriptor, entry, wal->end)
               : code;
}

enum wal_outcome wal_append(struct wal *wal, struct slice revisions)
{
    size_t size = entry_bytes(revisions);
    if (!wal->usable || size > MIN(ENTRY_BYTES, WAL_BYTES - wal->end)) {
        return WAL_NO_ROOM;
    }
    entry_encode(wal, revisions);
    int code = write_entry(wal, size);
    if (code != 0) {
        wal->usable = false;
        return is_lack_of_room(code) && entry_is_absent(wal, revisions) ? WAL_NO_ROOM : WAL_UNKNOWN;
    }
    wal->end += size;
    return WAL_DURABLE;
}
