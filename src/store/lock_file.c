#include "store/lock_file.h"

#include "base/limits.h"
#include "belfry.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LOCK_FILE "lock.mdb"
#define LOCK_FILE_BYTES (4096 + 64 * LIMIT_READERS) /* a header, and a cache line per reader */
#define MEMORY_DIRECTORY "/dev/shm"

/* Best effort: only btrfs supports the flag, and only on an empty file. */
static void disable_copy_on_write(int file)
{
    int flags = 0;
    if (ioctl(file, FS_IOC_GETFLAGS, &flags) == 0) {
        flags |= FS_NOCOW_FL;
        (void)ioctl(file, FS_IOC_SETFLAGS, &flags);
    }
}

/* LMDB would leave the file sparse, and a write to a hole can raise SIGBUS. Returns an errno. */
static int allocate_lock_file(int directory)
{
    struct stat status;
    int file = openat(directory, LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) {
        return errno;
    }
    disable_copy_on_write(file);
    /* A full XFS rejects fallocate even for a range that is already allocated. */
    bool allocated = fstat(file, &status) == 0 && status.st_size >= LOCK_FILE_BYTES &&
                     status.st_blocks * S_BLKSIZE >= LOCK_FILE_BYTES;
    int code = allocated ? 0 : posix_fallocate(file, 0, LOCK_FILE_BYTES);
    close(file);
    return code;
}

static bool link_data_file(const char *directory_path, int link_directory)
{
    char absolute_path[PATH_MAX];
    char target[PATH_MAX + sizeof "/" BELFRY_DATA_FILE];
    return realpath(directory_path, absolute_path) != nullptr &&
           snprintf(target, sizeof target, "%s/" BELFRY_DATA_FILE, absolute_path) > 0 &&
           symlinkat(target, link_directory, BELFRY_DATA_FILE) == 0;
}

/* Returns false if the temporary directory cannot be set up. Otherwise sets `code`. */
static bool open_in_memory(MDB_env *environment, const char *directory_path, unsigned flags,
                           int *code)
{
    char path[] = MEMORY_DIRECTORY "/belfry-XXXXXX";
    struct statfs file_system;
    if (statfs(MEMORY_DIRECTORY, &file_system) != 0 || file_system.f_type != TMPFS_MAGIC ||
        mkdtemp(path) == nullptr) {
        return false;
    }
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool prepared = directory >= 0 && allocate_lock_file(directory) == 0 &&
                    link_data_file(directory_path, directory);
    if (prepared) {
        *code = mdb_env_open(environment, path, flags, 0600);
    }
    if (directory >= 0) {
        unlinkat(directory, LOCK_FILE, 0);
        unlinkat(directory, BELFRY_DATA_FILE, 0);
        close(directory);
    }
    rmdir(path);
    return prepared;
}

int lock_file_open_environment(MDB_env *environment, const char *directory_path, int directory,
                               unsigned flags)
{
    int code = 0;
    if (open_in_memory(environment, directory_path, flags, &code)) {
        unlinkat(directory, LOCK_FILE, 0); /* left by the fallback, or by release 0.1 */
        return code;
    }
    code = allocate_lock_file(directory);
    return code != 0 ? code : mdb_env_open(environment, directory_path, flags, 0600);
}
