/*
 * Admission control for writes that grow the in-memory index. The index is updated after the commit
 * and rebuilt at each start, so a committed write that exhausts memory would make the store
 * impossible to open. Such a write is rejected before it stores anything.
 *
 * Each write is charged an upper estimate of its growth, which is added to ledger.charged_bytes and
 * must keep that total within batch_rules.max_charged_bytes. The node that accepts a batch sets the
 * maximum to the current total plus its free index memory. A charge depends only on replicated
 * state, never on the index, so all nodes of a cluster reject the same writes.
 */
#ifndef APPLY_ADMISSION_H
#define APPLY_ADMISSION_H

#include "apply/writer.h"

/* The totals of one publish command. Initialize with admission_begin. */
struct admission {
    uint64_t recipient_count; /* counted against LIMIT_REQUEST_RECIPIENTS */
    uint64_t charge_bytes;    /* of everything but the users in writer->frozen_users */
    uint64_t frozen_tag_sets; /* an upper bound on the distinct tag sets of frozen broadcasts */
    struct slice last_frozen_tags;
};

/* Returns empty totals, and empties writer->frozen_users. */
struct admission admission_begin(struct writer *writer);

/*
 * Adds a draft that the command will store. For a frozen broadcast, appends its recipients and then
 * a 0 to writer->frozen_users. Fails with BELFRY_INVALID past LIMIT_REQUEST_RECIPIENTS.
 */
belfry_status admission_add_draft(struct writer *writer, struct admission *admission,
                                  const struct draft *draft);

/* Charges the added drafts, or fails with BELFRY_MEMORY_FULL and changes nothing. */
belfry_status admission_charge_publish(struct writer *writer, const struct admission *admission);

/* The same for an edit of the notification whose header was read as `record`. */
belfry_status admission_charge_edit(struct writer *writer, const struct header *header,
                                    const struct record *record);

/* Returns the most that a BELFRY_PUBLISH is charged in a store of up to `max_user_count` users. */
uint64_t admission_estimate_publish(const belfry_command *command, uint64_t max_user_count);

/* Returns whether a draft's recipients are found by testing all registered users. */
static inline bool draft_is_frozen_broadcast(const struct draft *draft)
{
    return (draft->form & (FORM_FREEZE | FORM_USERS)) == FORM_FREEZE;
}

#endif
