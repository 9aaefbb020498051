/*
 * A tenant's notifications whose keys are old numeric ids. It turns a range of those, whose ends
 * need not exist, into ranges of Belfry's ids that hold exactly the same notifications.
 */
#ifndef IMPORT_OLD_IDS_H
#define IMPORT_OLD_IDS_H

#include "client/client.h"

struct old_ids;

/* Whether a key is `prefix` and then digits. */
bool old_id_parse(struct slice key, const char *prefix, uint64_t *number);

/* Lists the tenant's notifications once, and keeps 24 bytes for each. */
belfry_status old_ids_load(struct client *client, const char *tenant, const char *prefix,
                           struct old_ids **old_ids, belfry_error *error);
void old_ids_free(void *old_ids);

/*
 * Gives the next range of Belfry's ids for the old ids `*from` to `through`, and moves `*from` past
 * it. There is one range if they were imported in order. Returns false when there is no more.
 */
bool old_ids_next_range(const struct old_ids *old_ids, uint64_t *from, uint64_t through,
                        uint64_t range[2]);

#endif
