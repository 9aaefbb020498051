/*
 * LMDB's lock file, which holds its reader table and mutexes.
 *
 * Every read transaction writes to that file through a shared mapping. On a full copy-on-write file
 * system such a write raises SIGBUS, even if the file was preallocated. The data directory is
 * locked to one process, so the lock file can be private to it, and in memory.
 *
 * LMDB opens both of its files in one directory, so it is given a temporary one:
 *
 *     /dev/shm/belfry-XXXXXX/lock.mdb
 *     /dev/shm/belfry-XXXXXX/data.mdb -> DATA_DIRECTORY/data.mdb
 */
#ifndef STORE_LOCK_FILE_H
#define STORE_LOCK_FILE_H

#include <lmdb.h>

/*
 * Opens `environment` for writing, on the data file in the directory that `directory_path` and the
 * descriptor `directory` both refer to. The caller must hold that directory's lock. Leaves nothing
 * in /dev/shm. If /dev/shm is not a writable tmpfs, the lock file is in the data directory instead.
 * Returns an LMDB result code.
 */
int lock_file_open_environment(MDB_env *environment, const char *directory_path, int directory,
                               unsigned flags);

#endif
