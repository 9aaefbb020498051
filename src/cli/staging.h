/*
 * A folder that appears complete and synced, or not at all. It is filled under another name beside
 * its destination and then renamed, which the system refuses if anything is in the way.
 */
#ifndef CLI_STAGING_H
#define CLI_STAGING_H

#include "base/error.h"

#include <stdio.h>

/* Fills `folder`, and syncs each file that it leaves there. */
typedef belfry_status (*staging_filler)(void *context, const char *folder, belfry_error *error);

/* `destination` must be missing or an empty folder. Only its owner may read the result. */
belfry_status staging_build(const char *destination, staging_filler fill, void *context,
                            belfry_error *error);

/* Fails after SIGINT, SIGTERM or SIGHUP, which a filler must heed so that its folder is removed. */
belfry_status staging_check_signals(belfry_error *error);

/* Removes a folder with all that it holds. */
void staging_remove(const char *folder);

/* Reports `errno` as a failure to write `path`. */
belfry_status staging_fail(const char *path, belfry_error *error);

/* Syncs and closes a file whose writing ended with `status`. Returns the first failure. */
belfry_status staging_close(FILE *file, const char *path, belfry_status status,
                            belfry_error *error);

#endif
