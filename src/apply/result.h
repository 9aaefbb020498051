/*
 * Records in `command->result` the part of a response that a later write could change, so that the
 * response describes this write. Nothing is recorded for a command that has no caller on this node.
 * None of these functions writes to the store.
 */
#ifndef APPLY_RESULT_H
#define APPLY_RESULT_H

#include "apply/writer.h"

/*
 * Records the JSON of the notification whose header was read as `record`. A long list of users is
 * deferred, so that the writer does not read their names.
 */
belfry_status result_record_notification(struct writer *writer, belfry_command *command,
                                         const struct header *header, const struct record *record);

/* Records a user's encoded profile. */
void result_record_profile(belfry_command *command, const struct profile *profile);

/*
 * Records the JSON response of a batch of marks, with the indexes of the marks that cover no
 * notification. Requires an index that is up to date with the transaction.
 */
belfry_status result_record_unmatched(struct writer *writer, belfry_command *command,
                                      struct slice entries);

#endif
