/*
 * The state machine: commands in, records and a journal out. It knows no clock and no thread.
 *
 * A command either is refused before it writes anything, or fails the whole transaction. Ids,
 * change numbers and refusals depend only on the commands and their times, never on how they
 * are grouped into transactions or on what upkeep has done in between.
 */
#ifndef APPLY_WRITER_H
#define APPLY_WRITER_H

#include "apply/retention_scan.h"
#include "query/reader.h"
#include "wire/command.h"

/* Start from {{store}, index, reader}. */
struct writer {
    struct txn txn;
    const struct index *index; /* as of the start of the transaction */
    belfry_reader *reader; /* blocking, and shows overdue notifications; see writer_get_reader */
    struct ledger stored_ledger; /* as of the start of the transaction */
    struct ledger ledger;
    belfry_buffer journal;
    int64_t now_ms;
    struct batch_rules rules; /* set by the caller, or by an ACTION_BATCH_RULES command */
    struct future_prefix future_prefix;

    /* The tenant of the command under way; its number is 0 until it exists. */
    struct slice tenant_name;
    uint64_t tenant;

    /* Scratch: */
    belfry_buffer head;
    belfry_buffer tail;
    belfry_buffer text;
    name_vector names;
    name_vector tags;
    struct audience audience;
    number_vector frozen_users; /* see admission_add_draft */
    uint32_t frozen_offset;     /* of the next frozen broadcast's users in it */
};

belfry_status writer_begin(struct writer *writer, belfry_error *error);

/*
 * Applies a command and sets its outcome. A failure means that the transaction must be given up;
 * a refusal is no failure.
 */
belfry_status writer_apply(struct writer *writer, belfry_command *command, int64_t now_ms);

/* Returns the writer's reader, set up to read the open write transaction. */
static inline belfry_reader *writer_get_reader(struct writer *writer)
{
    writer->reader->txn = &writer->txn;
    writer->reader->error = writer->txn.error;
    return writer->reader;
}

/* On success, `journal` is for the index. */
belfry_status writer_commit(struct writer *writer);

/* Ends the transaction, committed or not. */
void writer_end(struct writer *writer);
void writer_free(struct writer *writer);

/* Whether a command reads the index, and so must be the first in its transaction to change it. */
bool command_needs_fresh_index(const belfry_command *command);

#endif
