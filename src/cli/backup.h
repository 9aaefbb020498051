/* Copying a running server's store. */
#ifndef CLI_BACKUP_H
#define CLI_BACKUP_H

#include "cli/remote.h"

struct backup {
    struct remote *remote;
    bool unchecked;
    uint64_t size_bytes; /* received so far */
};

/* A staging_filler whose context is a `struct backup`. */
belfry_status backup_fill(void *context, const char *folder, belfry_error *error);

#endif
