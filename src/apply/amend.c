/* Editing and removing a notification. */
#include "apply/actions.h"
#include "apply/admission.h"
#include "apply/result.h"
#include "query/notifications.h"

/* Logs a change whose header and audience are those of a record. */
static belfry_status log_with_header(struct writer *writer, enum change_kind kind,
                                     const struct record *record)
{
    struct change change = {kind};
    struct slice audience;
    TRY(header_decode(&writer->txn, record, &change.header));
    TRY(txn_tail(&writer->txn, record, &audience));
    writer->tail.size = 0;
    buffer_append(&writer->tail, audience);
    change.audience = buffer_slice(&writer->tail);
    return writer_log(writer, &change);
}

/* Encodes the edited payload into writer->head and writer->tail. */
static belfry_status edit_payload(struct writer *writer, struct decoder edit, uint64_t id)
{
    struct payload payload;
    size_t bytes = 1;
    TRY(payload_load(&writer->txn, id, &payload));
    for (enum piece piece = PIECE_TITLE; piece <= PIECE_DATA; piece++) {
        if (take_varint(&edit) != 0) {
            payload.pieces[piece] = take_section(&edit);
        }
        bytes += payload.pieces[piece].size;
    }
    if (bytes > LIMIT_NOTIFICATION_BYTES) {
        return REFUSAL(writer, BELFRY_TOO_LARGE,
                       "the edit takes the notification over the limit of %zu MiB",
                       LIMIT_NOTIFICATION_BYTES / MIB);
    }
    writer->head.size = writer->tail.size = 0;
    payload_encode(&writer->head, &writer->tail, &payload);
    return BELFRY_OK;
}

belfry_status apply_edit(struct writer *writer, belfry_command *command,
                         const struct envelope *envelope)
{
    struct key key;
    struct header header;
    struct record record;
    TRY(notification_find(&writer->txn, writer->tenant, envelope->id, envelope->key, &header,
                          &record));
    uint64_t id = header.id;
    /* It may be overdue. A batch of format 1 must give its original result when replayed. */
    if (writer_has_expired(writer, header.expires_ms) && writer->rules.format > 1) {
        return FAIL(writer->txn.error, BELFRY_NOT_FOUND, "the notification has expired");
    }
    TRY(edit_payload(writer, (struct decoder){envelope->entries}, id));
    TRY(admission_charge_edit(writer, &header, &record));
    TRY(txn_put(&writer->txn, TABLE_PAYLOADS, key_number(&key, id), buffer_slice(&writer->head),
                buffer_slice(&writer->tail)));
    TRY(header_load(&writer->txn, writer->tenant, id, &header, &record));
    TRY(result_record_notification(writer, command, &header, &record));
    return log_with_header(writer, CHANGE_UPDATE, &record);
}

belfry_status notification_delete(struct writer *writer, const struct header *header)
{
    struct key key;
    if (header->expires_ms != TIMESTAMP_NONE) {
        TRY(txn_delete(&writer->txn, TABLE_TIMERS,
                       timer_key(&key, header->expires_ms, header->id)));
    }
    writer->ledger.notifications--;
    TRY(txn_delete(&writer->txn, TABLE_HEADERS, key_number(&key, header->id)));
    return txn_delete(&writer->txn, TABLE_PAYLOADS, key_number(&key, header->id));
}

/* A damaged payload must not make a notification impossible to remove. Only its key is lost. */
static belfry_status copy_key(struct writer *writer, uint64_t id)
{
    struct payload payload;
    belfry_status status = payload_load(&writer->txn, id, &payload);
    if (status == BELFRY_OK) {
        buffer_append(&writer->text, payload.key);
    }
    return status == BELFRY_DAMAGED ? BELFRY_OK : status;
}

belfry_status notification_remove(struct writer *writer, const struct record *record)
{
    struct header header;
    TRY(header_decode(&writer->txn, record, &header));
    /* The tags and the key are copied, as they must outlast the writes below. */
    writer->text.size = 0;
    buffer_append(&writer->text, header.tags);
    TRY(copy_key(writer, header.id));
    struct slice tags = {writer->text.data, header.tags.size};
    struct slice key = buffer_since(&writer->text, tags.size);

    TRY(log_with_header(writer, CHANGE_REMOVE, record));
    TRY(notification_delete(writer, &header));
    TRY(tags_release(writer, header.tenant, tags));
    return key.size > 0 ? key_release(writer, header.tenant, key, header.id) : BELFRY_OK;
}

belfry_status apply_retract(struct writer *writer, const struct envelope *envelope)
{
    struct header header;
    struct record record;
    TRY(notification_find(&writer->txn, writer->tenant, envelope->id, envelope->key, &header,
                          &record));
    return notification_remove(writer, &record);
}
