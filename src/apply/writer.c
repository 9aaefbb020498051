#include "apply/actions.h"
#include "apply/result.h"

belfry_status writer_begin(struct writer *writer, belfry_error *error)
{
    writer->txn.error = error;
    TRY(txn_begin_write(&writer->txn));
    TRY(ledger_load(&writer->txn, &writer->stored_ledger));
    writer->ledger = writer->stored_ledger;
    return BELFRY_OK;
}

belfry_status writer_commit(struct writer *writer)
{
    struct key key;
    /* A transaction that wrote nothing needs no sync. */
    if (memcmp(&writer->stored_ledger, &writer->ledger, sizeof writer->ledger) != 0) {
        writer->head.size = 0;
        ledger_encode(&writer->head, &writer->ledger);
        TRY(txn_put(&writer->txn, TABLE_META, key_number(&key, LEDGER_KEY),
                    buffer_slice(&writer->head), SLICE("")));
    }
    return txn_commit(&writer->txn);
}

void writer_end(struct writer *writer)
{
    txn_end(&writer->txn);
    buffer_recycle(&writer->journal);
    buffer_recycle(&writer->head);
    buffer_recycle(&writer->tail);
    buffer_recycle(&writer->text);
    VECTOR_FREE(&writer->names);
    VECTOR_FREE(&writer->tags);
    VECTOR_FREE(&writer->frozen_users);
    audience_free(&writer->audience);
    reader_tidy(writer->reader, false);
}

void writer_free(struct writer *writer)
{
    writer_end(writer);
    txn_free(&writer->txn);
    belfry_buffer_free(&writer->journal);
    belfry_buffer_free(&writer->head);
    belfry_buffer_free(&writer->tail);
    belfry_buffer_free(&writer->text);
}

belfry_status writer_log(struct writer *writer, struct change *change)
{
    struct key key;
    change->number = ++writer->ledger.head;
    struct slice head = journal_append(&writer->journal, change);
    return txn_append(&writer->txn, TABLE_LOG, key_number(&key, change->number), head,
                      change->audience);
}

void writer_note(struct writer *writer, struct change change)
{
    change.number = writer->ledger.head + 1;
    journal_append(&writer->journal, &change);
}

belfry_status tenant_ensure(struct writer *writer)
{
    struct key key;
    if (writer->tenant != 0) {
        return BELFRY_OK;
    }
    writer->tenant = ++writer->ledger.last_tenant;
    writer_note(writer, (struct change){CHANGE_NEW_TENANT, .tenant = writer->tenant,
                                        .text = writer->tenant_name});
    return number_store(&writer->txn, TABLE_TENANTS, key_named(&key, 0, writer->tenant_name),
                        writer->tenant);
}

/* A store's first epoch also covers position 0, where a client of an empty store stands. */
static belfry_status apply_epoch(struct writer *writer, uint64_t stamp)
{
    struct key key;
    uint64_t epochs = 0;
    TRY(txn_count(&writer->txn, TABLE_EPOCHS, &epochs));
    uint64_t first = epochs > 0 ? writer->ledger.head + 1 : 0;
    writer_note(writer, (struct change){CHANGE_NEW_EPOCH, .subject = first, .amount = stamp});
    return number_store(&writer->txn, TABLE_EPOCHS, key_number(&key, first), stamp);
}

static belfry_status dispatch(struct writer *writer, belfry_command *command)
{
    struct envelope envelope = command_open(command);
    writer->tenant_name = envelope.tenant;
    TRY(tenant_load(&writer->txn, envelope.tenant, &writer->tenant));
    switch (envelope.action) {
    case BELFRY_PUBLISH:
    case BELFRY_PUBLISH_BATCH:
    case BELFRY_REPLACE:
        return apply_publish(writer, command, &envelope);
    case BELFRY_EDIT:
        return apply_edit(writer, command, &envelope);
    case BELFRY_RETRACT:
        return apply_retract(writer, &envelope);
    case BELFRY_PUT_USER:
    case BELFRY_PATCH_USER:
    case BELFRY_PUT_USERS:
    case BELFRY_PUT_MUTES:
        return apply_user_edits(writer, command, &envelope);
    case BELFRY_MARK_BATCH:
        TRY(result_record_unmatched(writer, command, envelope.entries));
        return apply_marks(writer, &envelope);
    case BELFRY_MARK:
        return apply_marks(writer, &envelope);
    case BELFRY_ERASE_USER:
        return apply_erase_user(writer, &envelope);
    case BELFRY_ERASE_TENANT:
        return apply_erase_tenant(writer);
    case ACTION_EPOCH:
        return apply_epoch(writer, envelope.id);
    case ACTION_RETENTION:
        return apply_retention(writer, &envelope);
    case ACTION_CHECKPOINT:
        txn_ask_checkpoint(&writer->txn);
        return BELFRY_OK;
    case ACTION_BATCH_RULES:
        writer->rules = batch_rules_take(&(struct decoder){.rest = envelope.entries});
        return BELFRY_OK;
    default:
        return FAIL(writer->txn.error, BELFRY_FORMAT, "this release knows no action %u",
                    envelope.action);
    }
}

static bool is_refusal(belfry_status status)
{
    return status == BELFRY_INVALID || status == BELFRY_TOO_LARGE || status == BELFRY_NOT_FOUND ||
           status == BELFRY_CONFLICT || status == BELFRY_MEMORY_FULL;
}

belfry_status writer_apply(struct writer *writer, belfry_command *command, int64_t now_ms)
{
    size_t journal_size = writer->journal.size;
    writer->now_ms = MAX(now_ms, 0);
    command->outcome.status = BELFRY_OK;
    command->ids.count = 0;
    command->result.size = command->deferred_users.users.count = 0;
    command->repeated = command->gone = false;
    belfry_status status = dispatch(writer, command);
    if (is_refusal(status)) {
        ASSERT(writer->journal.size == journal_size);
        command->outcome = *writer->txn.error;
        return BELFRY_OK;
    }
    writer_note(writer, (struct change){CHANGE_COMMAND_END, .subject = writer->ledger.head,
                                        .amount = writer->ledger.latest});
    return status;
}

bool command_needs_fresh_index(const belfry_command *command)
{
    unsigned action = command_open(command).action;
    return action == BELFRY_ERASE_USER || action == BELFRY_ERASE_TENANT ||
           action == BELFRY_MARK_BATCH;
}
