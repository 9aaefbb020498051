/* Notifications as their sender sees them. These read the store, and lock the index only briefly.
 */
#ifndef QUERY_NOTIFICATIONS_H
#define QUERY_NOTIFICATIONS_H

#include "query/replica.h"
#include "wire/command.h"

/* Finds a notification by its key or, if that is empty, by its id. Else BELFRY_NOT_FOUND. */
belfry_status notification_find(struct txn *txn, uint64_t tenant, uint64_t id, struct slice key,
                                struct header *header, struct record *record);

/* One of `count` equal shares of a notification's named recipients. */
struct portion {
    uint32_t index;
    uint32_t count;
};

/*
 * Appends `,"to":{...}` for a header read as `record`: as it was sent or, with a portion, so that
 * it can be sent again, a frozen audience as the list that it came to. The index must not be
 * locked.
 */
belfry_status notification_append_to(belfry_reader *reader, const struct header *header,
                                     const struct record *record, const struct portion *portion,
                                     struct deferred_users *deferred, belfry_buffer *answer);

/* How many portions it takes for each to fit in a request. */
belfry_status notification_count_portions(belfry_reader *reader, const struct header *header,
                                          const struct record *record, uint32_t *count);

/* Opens the snapshot and finds a tenant in it. An absent tenant is 0, under which is nothing. */
belfry_status reader_open_tenant(belfry_reader *reader, struct slice name, uint64_t *tenant);

/*
 * Appends the notification whose header was read as `record`. If `deferred` is not NULL, the names
 * of a long `to.users` are left for notification_complete_json. The index must not be locked.
 */
belfry_status notification_append_json(belfry_reader *reader, const struct header *header,
                                       const struct record *record, struct deferred_users *deferred,
                                       belfry_buffer *response);

/* Appends `json` with its deferred names, omitting the users who have been erased since. */
belfry_status notification_complete_json(belfry_reader *reader, struct slice json,
                                         const struct deferred_users *deferred,
                                         belfry_buffer *response, belfry_error *error);

/*
 * Fails as notification_find does for `id` or `key` if the reader hides `id` because it is overdue.
 * Requires the index's read lock.
 */
belfry_status notification_check_not_overdue(belfry_reader *reader, uint64_t id, struct slice key);

#endif
