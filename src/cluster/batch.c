#include "cluster/batch.h"

#include "cluster/seal.h"

static void put_entry(belfry_buffer *bytes, uint64_t outbox_id, const belfry_command *command)
{
    put_varint(bytes, outbox_id);
    put_bytes(bytes, buffer_slice(&command->bytes));
}

static void put_own(belfry_buffer *bytes, belfry_command *command)
{
    put_entry(bytes, 0, command);
    belfry_command_free(command);
}

/* Also lists the ids in the outbox, with commas. */
static void encode(const struct batch *batch, bool begins_epoch, belfry_buffer *bytes,
                   belfry_buffer *ids)
{
    if (begins_epoch) {
        put_own(bytes, command_new(&(struct envelope){ACTION_EPOCH, .id = hash_random()}));
    }
    put_own(bytes, batch_rules_command_new(batch->settings.rules));
    const uint64_t *outbox_id = batch->outbox_ids;
    for (const belfry_command *command = batch->commands; command; command = command->next) {
        if (outbox_id != NULL) {
            buffer_append_text(ids, ids->size > 0 ? "," : "");
            buffer_append_number(ids, *outbox_id);
        }
        put_entry(bytes, outbox_id != NULL ? *outbox_id++ : 0, command);
    }
    put_own(bytes, retention_command_new(batch->settings.retention));
    seal_append(bytes, batch->token);
}

belfry_status batch_append(struct link *link, const struct batch *batch, struct receipt *receipt,
                           belfry_error *error)
{
    belfry_buffer *bytes = &receipt->bytes;
    belfry_buffer ids = {0};
    bytes->size = 0;
    encode(batch, !link->epoch_begun, bytes, &ids);
    belfry_status status = LINK_RUN(
        link, error,
        "SELECT new_position, new_stamp, new_time_ms, previous_stamp"
        " FROM belfry.append_batch($1, $2, $3, string_to_array($4, ',')::bigint[])",
        BIGINT(batch->token), buffer_slice(bytes), BIGINT(batch->sent_after), buffer_slice(&ids));
    belfry_buffer_free(&ids);
    TRY(status);
    receipt->row = (struct row){.position = result_number(link->result, 0, 0),
                                .stamp = result_number(link->result, 0, 1),
                                .token = batch->token,
                                .time_ms = (int64_t)result_number(link->result, 0, 2),
                                .commands = {bytes->data, bytes->size - SEAL_BYTES}};
    receipt->previous_stamp = result_number(link->result, 0, 3);
    link->epoch_begun |= receipt->previous_stamp != 0;
    return BELFRY_OK;
}

bool batch_take(struct decoder *in, struct batch_entry *entry)
{
    entry->outbox_id = take_varint(in);
    entry->command = take_bytes(in);
    return !in->failed;
}
