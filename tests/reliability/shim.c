/*
 * LMDB writes pages by pwrite or writev, calls fdatasync, then writes a meta through O_DSYNC.
 * The write-ahead log is written through O_DSYNC alone.
 */
#undef _FORTIFY_SOURCE
#include "reliability/shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define MOST_UNSYNCED 4096
#define RECLAIMED_BYTES (8 << 20)

/* Sets `next` to the function that this one hides. */
#define FIND_NEXT(name)                                                                            \
    static __typeof__(name) *next;                                                                 \
    if (next == NULL) {                                                                            \
        *(void **)&next = dlsym(RTLD_NEXT, #name);                                                 \
    }

/* In a trace, each is four 32-bit numbers (itself, a file, an offset, a size) and that many bytes.
 */
enum event { EVENT_WRITE, EVENT_SYNC, EVENT_SYNC_LAST_WRITE, EVENT_SYNC_FOLDER };
enum file { FILE_OTHER, FILE_DATA, FILE_LOG };

EXPORTED struct plan shim_plan;

/* One thread at a time writes to a store, so none of this is locked. */
static int trace = -1;
static const char *omitted = "";
static const char *disk_file;
static int late_error = EIO;
static int refused_flags;
static int reserve = -1;
static off_t data_bytes;
static off_t reclaimed_bytes;
static struct {
    off_t offset;
    size_t size;
} unsynced[MOST_UNSYNCED];
static size_t unsynced_count;

static void plan_from(const char *variable, enum fault fault)
{
    const char *value = getenv(variable);
    if (value != NULL) {
        shim_plan.calls_left = strtol(value, NULL, 10);
        shim_plan.fault = fault;
    }
}

__attribute__((constructor)) static void set_up(void)
{
    const char *trace_file = getenv("SHIM_TRACE");
    const char *omit = getenv("SHIM_OMIT");
    trace = trace_file != NULL ? open(trace_file, O_WRONLY | O_CREAT | O_TRUNC, 0600) : -1;
    omitted = omit != NULL ? omit : "";
    disk_file = getenv("SHIM_DISK");
    late_error = getenv("SHIM_NO_ROOM") != NULL ? ENOSPC : EIO;
    refused_flags = getenv("SHIM_NO_DIRECT") != NULL ? O_DIRECT : 0;
    plan_from("SHIM_CUT_AT", FAULT_CUT);
    plan_from("SHIM_FAIL_AT", FAULT_COMMIT);
}

static bool variable_equals(const char *name, const char *expected)
{
    const char *value = getenv(name);
    return value != NULL && strcmp(value, expected) == 0;
}

/* Whether the file that SHIM_FAULT names contains `expected`. */
static bool is_fault_active(const char *expected)
{
    char name[32] = "";
    const char *path = getenv("SHIM_FAULT");
    int file = path != NULL ? open(path, O_RDONLY) : -1;
    if (file < 0) {
        return false;
    }
    bool active = read(file, name, sizeof name - 1) > 0 && strcmp(name, expected) == 0;
    close(file);
    return active;
}

static enum file file_of(int file)
{
    char link[32];
    char path[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) <= 0) {
        return FILE_OTHER;
    }
    return strstr(path, "/data.mdb")   ? FILE_DATA
           : strstr(path, "/data.wal") ? FILE_LOG
                                       : FILE_OTHER;
}

static void record(enum event event, enum file file, off_t offset, const void *bytes, size_t size)
{
    uint32_t numbers[] = {event, file, (uint32_t)offset, (uint32_t)size};
    struct iovec parts[] = {{numbers, sizeof numbers}, {(void *)bytes, size}};
    if (trace >= 0 && syscall(SYS_writev, trace, parts, 2) < 0) {
        abort();
    }
}

/* Counts a storage call, and says how it is to fail. */
static enum fault storage_fault(bool commits)
{
    enum fault fault = shim_plan.fault;
    if (fault == FAULT_NONE || fault == FAULT_ALLOCATION || (fault == FAULT_COMMIT && !commits) ||
        --shim_plan.calls_left != 0) {
        return FAULT_NONE;
    }
    if (fault == FAULT_CUT) {
        (void)raise(SIGKILL);
    }
    return fault == FAULT_COMMIT ? FAULT_LATE : fault;
}

static int fail(enum fault fault)
{
    errno = fault == FAULT_SHORT ? ENOSPC : fault == FAULT_LATE ? late_error : EIO;
    return -1;
}

static bool storage_fails(void)
{
    enum fault fault = storage_fault(false);
    return fault != FAULT_NONE && fail(fault) != 0;
}

/* What SHIM_DISK leaves beside the data file and the reserve. */
static off_t free_bytes(void)
{
    char digits[32] = "";
    struct stat held = {0};
    int file = disk_file != NULL ? open(disk_file, O_RDONLY) : -1;
    if (file < 0) {
        return INT_MAX;
    }
    if (read(file, digits, sizeof digits - 1) <= 0 || close(file) != 0) {
        abort();
    }
    fstat(reserve, &held);
    off_t left = strtol(digits, NULL, 10) - data_bytes - held.st_blocks * 512;
    return left > 0 ? left : 0;
}

/* How much of a write fits on the disk. The log has its room from the start. */
static size_t fitting(int file, size_t size, off_t offset)
{
    struct stat status;
    if (file_of(file) != FILE_DATA) {
        return size;
    }
    fstat(file, &status);
    data_bytes = status.st_size;
    off_t room = data_bytes + free_bytes() + reclaimed_bytes - offset;
    if (size > 0 && room < (off_t)size && getenv("SHIM_RECLAIM") != NULL) {
        reclaimed_bytes = RECLAIMED_BYTES;
    }
    return room <= 0 ? 0 : (size_t)room < size ? (size_t)room : size;
}

/* Returns how SHIM_FAULT makes a write to the data file fail. `syncs` is true for a meta page. */
static enum fault get_requested_fault(bool syncs)
{
    const char *path = getenv("SHIM_FAULT");
    if (path != NULL && is_fault_active("partial") && !syncs) {
        unlink(path);
        return FAULT_SHORT;
    }
    if (is_fault_active("meta-enospc") && syncs) {
        return FAULT_SHORT;
    }
    return is_fault_active("eio") ? FAULT_IO : FAULT_NONE;
}

static ssize_t write_data(int file, const void *bytes, size_t size, off_t offset)
{
    int flags = fcntl(file, F_GETFL);
    if ((flags & refused_flags) != 0) {
        errno = EINVAL;
        return -1;
    }
    bool syncs = (flags & O_DSYNC) != 0;
    enum fault fault = storage_fault(syncs);
    if (fault == FAULT_NONE && file_of(file) == FILE_DATA) {
        fault = get_requested_fault(syncs);
    }
    size = fitting(file, fault == FAULT_SHORT && !syncs ? size / 2 : size, offset);
    if (size == 0 || fault == FAULT_IO || (fault == FAULT_SHORT && syncs)) {
        return fail(size == 0 ? FAULT_SHORT : fault);
    }
    record(EVENT_WRITE, file_of(file), offset, bytes, size);
    ssize_t written = syscall(SYS_pwrite64, file, bytes, size, offset);
    fitting(file, 0, 0);
    if (!syncs && unsynced_count < MOST_UNSYNCED) {
        unsynced[unsynced_count].offset = offset;
        unsynced[unsynced_count++].size = size;
    }
    /* Power can fail between the two halves of such a write. */
    if (syncs && (shim_plan.fault != FAULT_CUT || !storage_fails()) &&
        strcmp(omitted, file_of(file) == FILE_LOG ? "log" : "meta") != 0) {
        record(EVENT_SYNC_LAST_WRITE, file_of(file), 0, "", 0);
    }
    return fault == FAULT_LATE ? fail(fault) : written;
}

EXPORTED ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    if (fd == reserve && file_of(fd) == FILE_OTHER && free_bytes() < (off_t)n) {
        return fail(FAULT_SHORT);
    }
    return file_of(fd) != FILE_OTHER ? write_data(fd, buf, n, offset)
                                     : syscall(SYS_pwrite64, fd, buf, n, offset);
}

EXPORTED ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    if (file_of(fd) != FILE_DATA) {
        return syscall(SYS_writev, fd, iovec, count);
    }
    off_t start = lseek(fd, 0, SEEK_CUR);
    ssize_t total = 0;
    for (int i = 0; i < count; i++) {
        ssize_t written = write_data(fd, iovec[i].iov_base, iovec[i].iov_len, start + total);
        if (written != (ssize_t)iovec[i].iov_len) {
            return written < 0 && total == 0 ? -1 : total + (written > 0 ? written : 0);
        }
        total += written;
    }
    return total;
}

EXPORTED int fdatasync(int fildes)
{
    if (file_of(fildes) != FILE_DATA) {
        return (int)syscall(SYS_fdatasync, fildes);
    }
    enum fault fault = storage_fault(false);
    for (size_t i = 0; fault != FAULT_NONE && i < unsynced_count; i++) {
        syscall(SYS_fallocate, fildes, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                unsynced[i].offset, unsynced[i].size);
    }
    unsynced_count = 0;
    if (fault == FAULT_NONE && strcmp(omitted, "pages") != 0) {
        record(EVENT_SYNC, FILE_DATA, 0, "", 0);
    }
    return fault != FAULT_NONE ? fail(fault) : 0;
}

EXPORTED int fsync(int fd)
{
    if (storage_fails()) {
        return -1;
    }
    if (faccessat(fd, "data.mdb", F_OK, 0) == 0) {
        record(EVENT_SYNC_FOLDER, FILE_OTHER, 0, "", 0);
    }
    return 0;
}

EXPORTED int renameat(int oldfd, const char *old, int newfd, const char *new)
{
    FIND_NEXT(renameat)
    return storage_fails() ? -1 : next(oldfd, old, newfd, new);
}

EXPORTED ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    return file_of(fd) != FILE_OTHER && shim_plan.fault != FAULT_CUT && storage_fails()
               ? -1
               : syscall(SYS_pread64, fd, buf, nbytes, offset);
}

/* SHIM_CUT_AT skips this call, where SIGKILL would leave a directory in /dev/shm. */
EXPORTED int posix_fallocate(int fd, off_t offset, off_t len)
{
    FIND_NEXT(posix_fallocate)
    return shim_plan.fault != FAULT_CUT && storage_fails() ? errno : next(fd, offset, len);
}

/* Only the store's reserve calls this, and it carries on whatever the outcome. */
EXPORTED int fallocate(int fd, int mode, off_t offset, off_t len)
{
    FIND_NEXT(fallocate)
    reserve = fd;
    if (variable_equals("SHIM_FALLOCATE", "ignored")) {
        return 0;
    }
    if (variable_equals("SHIM_FALLOCATE", "unsupported")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return free_bytes() < len ? fail(FAULT_SHORT) : next(fd, mode, offset, len);
}

EXPORTED int openat(int fd, const char *file, int oflag, ...)
{
    FIND_NEXT(openat)
    bool temporary = (oflag & O_TMPFILE) == O_TMPFILE;
    if (temporary && variable_equals("SHIM_FALLOCATE", "unsupported")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    /* NOLINTBEGIN(clang-analyzer-security.VAList): it does not model the va_start of C23. */
    va_list arguments;
    va_start(arguments, oflag);
    mode_t mode = temporary || (oflag & O_CREAT) != 0 ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    /* NOLINTEND(clang-analyzer-security.VAList) */
    return next(fd, file, oflag, mode);
}

EXPORTED int ftruncate(int fd, off_t length)
{
    if (file_of(fd) == FILE_DATA) {
        data_bytes = length;
        reclaimed_bytes = 0;
    }
    return (int)syscall(SYS_ftruncate, fd, length);
}

EXPORTED int fstatvfs(int fildes, struct statvfs *buf)
{
    FIND_NEXT(fstatvfs)
    int result = next(fildes, buf);
    if (result == 0) {
        buf->f_bavail = (fsblkcnt_t)free_bytes() / buf->f_frsize;
    }
    return result;
}

EXPORTED int statfs(const char *file, struct statfs *buf)
{
    FIND_NEXT(statfs)
    if (getenv("SHIM_NO_TMPFS") != NULL) {
        errno = ENOENT;
        return -1;
    }
    return next(file, buf);
}

EXPORTED long sysconf(int name)
{
    FIND_NEXT(sysconf)
    const char *page_bytes = name == _SC_PAGESIZE ? getenv("SHIM_PAGE_BYTES") : NULL;
    return page_bytes != NULL ? strtol(page_bytes, NULL, 10) : next(name);
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    FIND_NEXT(mmap)
    const char *max_bytes = getenv("SHIM_MAX_MAP");
    if (max_bytes != NULL && len > strtoull(max_bytes, NULL, 10) && file_of(fd) == FILE_DATA) {
        errno = EINVAL;
        return MAP_FAILED;
    }
    return next(addr, len, prot, flags, fd, offset);
}

static bool allocation_fails(void)
{
    if (shim_plan.fault != FAULT_ALLOCATION || --shim_plan.calls_left != 0) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

EXPORTED void *malloc(size_t size)
{
    FIND_NEXT(malloc)
    return allocation_fails() ? NULL : next(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    FIND_NEXT(calloc)
    return allocation_fails() ? NULL : next(nmemb, size);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    FIND_NEXT(realloc)
    return allocation_fails() ? NULL : next(ptr, size);
}
