#include "store/reserve.h"

#include "base/limits.h"
#include "store/status.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define STEP_BYTES (64 * KIB)

/* A small disk gives up no more than this share of itself. */
#define DISK_SHARE 16

#define RESERVE_FILE "reserve.tmp" /* briefly, where O_TMPFILE is unsupported */

static int open_unlinked_file(int directory)
{
    int file = openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0) {
        file = openat(directory, RESERVE_FILE, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0600);
        unlinkat(directory, RESERVE_FILE, 0);
    }
    return file;
}

void reserve_open(struct reserve *reserve, int directory)
{
    struct statvfs disk;
    reserve->descriptor = open_unlinked_file(directory);
    if (reserve->descriptor >= 0 && fstatvfs(directory, &disk) == 0) {
        reserve->target_bytes = MIN(RESERVE_BYTES, disk.f_blocks / DISK_SHARE * disk.f_frsize);
        reserve_refill(reserve);
    }
}

void reserve_close(struct reserve *reserve)
{
    if (reserve->descriptor >= 0) {
        close(reserve->descriptor);
    }
}

/*
 * Grows the reserve with fallocate, or sets `writes_data` if that is ineffective. The file's size
 * stays zero, so that RLIMIT_FSIZE does not apply.
 */
static void allocate_blocks(struct reserve *reserve)
{
    while (reserve->held_bytes < reserve->target_bytes) {
        struct stat status;
        if (fallocate(reserve->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)reserve->held_bytes,
                      STEP_BYTES) != 0) {
            reserve->writes_data = !is_lack_of_room(errno);
            return;
        }
        if (fstat(reserve->descriptor, &status) != 0 ||
            (uint64_t)status.st_blocks * S_BLKSIZE < reserve->held_bytes + STEP_BYTES) {
            reserve->writes_data = true;
            return;
        }
        reserve->held_bytes += STEP_BYTES;
    }
}

/*
 * Grows the reserve with random data, which neither compression nor deduplication can shrink. The
 * data counts only once it is synced, as a file system may allocate its blocks as late as that.
 */
static void write_blocks(struct reserve *reserve)
{
    struct rlimit file_limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &file_limit); /* a write beyond it would raise SIGXFSZ */
    char *block = g_malloc(STEP_BYTES);
    size_t end = reserve->held_bytes;
    for (; end < reserve->target_bytes && end + STEP_BYTES <= file_limit.rlim_cur;
         end += STEP_BYTES) {
        randombytes_buf(block, STEP_BYTES);
        if (write_whole(reserve->descriptor, (struct slice){block, STEP_BYTES}, end) != 0) {
            break;
        }
    }
    g_free(block);
    if (end > reserve->held_bytes && fdatasync(reserve->descriptor) == 0) {
        reserve->held_bytes = end;
    }
}

bool reserve_refill(struct reserve *reserve)
{
    if (!reserve->writes_data) {
        allocate_blocks(reserve);
    }
    if (reserve->writes_data && reserve->held_bytes < reserve->target_bytes) {
        write_blocks(reserve);
    }
    return reserve->target_bytes > 0 && reserve->held_bytes >= reserve->target_bytes;
}

void reserve_release(struct reserve *reserve)
{
    if (reserve->descriptor >= 0 && ftruncate(reserve->descriptor, 0) == 0) {
        reserve->held_bytes = 0;
    }
}
