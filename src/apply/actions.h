/* The actions of the state machine, and the steps that they share. For this folder only. */
#ifndef APPLY_ACTIONS_H
#define APPLY_ACTIONS_H

#include "apply/writer.h"

#define REFUSAL(writer, status, ...) FAIL((writer)->txn.error, status, __VA_ARGS__)

/* Returns whether `expires_ms`, which may be TIMESTAMP_NONE, has passed at the command's time. */
static inline bool writer_has_expired(const struct writer *writer, int64_t expires_ms)
{
    return expires_ms != TIMESTAMP_NONE && expires_ms <= writer->now_ms;
}

/* Gives a change the next number, and puts it in the log and the journal. */
belfry_status writer_log(struct writer *writer, struct change *change);

/* Puts a change in the journal alone. */
void writer_note(struct writer *writer, struct change change);

/* Creates the command's tenant if it does not exist. */
belfry_status tenant_ensure(struct writer *writer);

/* Tells the index that a user's account is about to change. */
void account_touch(struct writer *writer, struct slice name);

/* Stores an account, first giving it a user number if it has none. */
belfry_status account_store(struct writer *writer, struct slice name, struct account *account);
belfry_status account_delete(struct writer *writer, uint64_t tenant, uint64_t user,
                             struct slice name);

/* The number of a user, who gets a blank account if they have none. */
belfry_status user_intern(struct writer *writer, struct slice name, uint64_t *user);

/* Fills `header->rule` and `writer->audience` from the next draft that admission control added. */
belfry_status audience_intern(struct writer *writer, const struct draft *draft,
                              struct header *header);

/*
 * Counts of tags. `added` is sorted and has a name once for each notification; `freed` is the set
 * of tags of a notification that goes at the same time.
 */
belfry_status tags_check_room(struct writer *writer, const name_vector *added, struct slice freed);
belfry_status tags_add(struct writer *writer, const name_vector *added);
belfry_status tags_release(struct writer *writer, uint64_t tenant, struct slice tags);

/* Looks up a key in the command's tenant. `known->id` is 0 unless it is still known. */
belfry_status key_look_up(struct writer *writer, struct slice name, struct known_key *known,
                          bool *exists);

/* Deletes a key's record and its timer. */
belfry_status key_forget(struct writer *writer, uint64_t tenant, struct slice name);

/* Lets the key of a notification that has gone be forgotten, now or when its day is over. */
belfry_status key_release(struct writer *writer, uint64_t tenant, struct slice name, uint64_t id);

/* Removes a notification, whose header was just read as `record`. */
belfry_status notification_remove(struct writer *writer, const struct record *record);

/* Deletes a notification's header, payload and timer, and nothing else. */
belfry_status notification_delete(struct writer *writer, const struct header *header);

belfry_status apply_publish(struct writer *writer, belfry_command *command,
                            const struct envelope *envelope);
belfry_status apply_edit(struct writer *writer, belfry_command *command,
                         const struct envelope *envelope);
belfry_status apply_retract(struct writer *writer, const struct envelope *envelope);
belfry_status apply_user_edits(struct writer *writer, belfry_command *command,
                               const struct envelope *envelope);
belfry_status apply_marks(struct writer *writer, const struct envelope *envelope);
belfry_status apply_erase_user(struct writer *writer, const struct envelope *envelope);
belfry_status apply_erase_tenant(struct writer *writer);
belfry_status apply_retention(struct writer *writer, const struct envelope *envelope);

#endif
