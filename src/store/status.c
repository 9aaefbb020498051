#include "store/status.h"

#include <errno.h>
#include <lmdb.h>
#include <unistd.h>

bool is_lack_of_room(int code)
{
    return code == ENOSPC || code == EDQUOT || code == EFBIG;
}

int write_whole(int descriptor, struct slice bytes, size_t offset)
{
    ssize_t written = pwrite(descriptor, bytes.data, bytes.size, (off_t)offset);
    return written < 0 ? errno : (size_t)written < bytes.size ? ENOSPC : 0;
}

static belfry_status status_of(int code)
{
    if (is_lack_of_room(code)) {
        return BELFRY_FULL;
    }
    if (code == MDB_READERS_FULL) {
        return BELFRY_OVERLOADED;
    }
    bool is_lmdb_limit = code == MDB_TXN_FULL || code == MDB_PAGE_FULL || code == MDB_MAP_FULL;
    return code < 0 && !is_lmdb_limit ? BELFRY_DAMAGED : BELFRY_IO;
}

belfry_status store_status(int code, const char *doing, belfry_error *error)
{
    if (code == 0) {
        return BELFRY_OK;
    }
    if (code == MDB_PANIC) {
        return FAIL(error, BELFRY_IO,
                    "the disk failed in the last step of a write, which may or may not have been "
                    "stored: restart Belfry");
    }
    belfry_status status = status_of(code);
    return FAIL(error, status, "cannot %s: %s", doing, mdb_strerror(code));
}
