/* Publishing: first every draft is judged, and only then is any stored. */
#include "apply/actions.h"
#include "apply/admission.h"

struct publishing {
    struct writer *writer;
    belfry_command *command; /* its ids are filled while judging */
    unsigned action;
    uint64_t latest;      /* the last id given out, the judged drafts included */
    GHashTable *keys;     /* of struct new_key: those that this command is the first to use */
    name_vector *tags;    /* of the drafts to store */
    uint64_t replaced_id; /* or 0 */
    struct admission admission;
};

struct new_key {
    struct slice name;
    struct known_key known;
};

/* Sets `known->id` if the draft repeats an earlier one. */
static belfry_status judge_key(struct publishing *publishing, const struct draft *draft,
                               struct known_key *known)
{
    struct slice name = draft->sections[DRAFT_KEY];
    const struct new_key *earlier =
        publishing->keys != NULL ? g_hash_table_lookup(publishing->keys, &name) : NULL;
    bool exists = false;
    if (earlier != NULL) {
        *known = earlier->known;
    } else {
        TRY(key_look_up(publishing->writer, name, known, &exists));
    }
    if (publishing->action == BELFRY_REPLACE) {
        publishing->replaced_id = exists ? known->id : 0;
        known->id = 0;
    } else if (known->id != 0 && known->fingerprint != draft->fingerprint) {
        return REFUSAL(publishing->writer, BELFRY_CONFLICT,
                       "key \"%.*s\" was already used for other content", SLICE_ARGS(name));
    } else if (publishing->action == BELFRY_PUBLISH) {
        publishing->command->repeated = known->id != 0;
        publishing->command->gone = known->id != 0 && !exists;
    } else if (known->id == 0) {
        struct new_key first = {name, {publishing->latest + 1, draft->fingerprint}};
        g_hash_table_add(publishing->keys, g_memdup2(&first, sizeof first));
    }
    return BELFRY_OK;
}

static belfry_status judge_draft(struct publishing *publishing, const struct draft *draft)
{
    struct known_key known = {0};
    if (draft->sections[DRAFT_KEY].size > 0) {
        TRY(judge_key(publishing, draft, &known));
    }
    if (known.id == 0) {
        known.id = ++publishing->latest;
        if (!writer_has_expired(publishing->writer, draft->expires_ms)) {
            names_split(draft->sections[DRAFT_TAGS], publishing->tags);
            TRY(admission_add_draft(publishing->writer, &publishing->admission, draft));
        }
    }
    VECTOR_PUSH(&publishing->command->ids, known.id);
    return BELFRY_OK;
}

static belfry_status judge_drafts(struct publishing *publishing, struct decoder entries)
{
    struct writer *writer = publishing->writer;
    struct header replaced = {0};
    struct record record;
    for (struct draft draft; entries.rest.size > 0;) {
        draft_take(&entries, &draft);
        belfry_status status = judge_draft(publishing, &draft);
        if ((status == BELFRY_CONFLICT || status == BELFRY_INVALID) &&
            publishing->action == BELFRY_PUBLISH_BATCH) {
            error_prefix(writer->txn.error, "notifications[%u].", publishing->command->ids.count);
        }
        TRY(status);
    }
    if (publishing->replaced_id != 0) {
        TRY(header_load(&writer->txn, writer->tenant, publishing->replaced_id, &replaced, &record));
    }
    names_sort(publishing->tags);
    TRY(tags_check_room(writer, publishing->tags, replaced.tags));
    return admission_charge_publish(writer, &publishing->admission);
}

static belfry_status store_key(struct writer *writer, const struct draft *draft, uint64_t id)
{
    struct key key;
    struct slice name = draft->sections[DRAFT_KEY];
    TRY(key_forget(writer, writer->tenant, name));
    writer->head.size = 0;
    known_key_encode(&writer->head, &(struct known_key){id, draft->fingerprint, writer->now_ms});
    TRY(txn_put(&writer->txn, TABLE_KEYS, key_named(&key, writer->tenant, name),
                buffer_slice(&writer->head), SLICE("")));
    return writer_has_expired(writer, draft->expires_ms)
               ? key_release(writer, writer->tenant, name, id)
               : BELFRY_OK;
}

static belfry_status store_payload(struct writer *writer, const struct draft *draft,
                                   const struct header *header)
{
    struct key key;
    struct payload payload = {.key = draft->sections[DRAFT_KEY]};
    belfry_buffer *text = &writer->text;
    text->size = writer->head.size = writer->tail.size = 0;
    buffer_append_text(text, "{\"id\":");
    buffer_append_number(text, header->id);
    size_t id_bytes = text->size;
    buffer_append_text(text, ",\"time\":\"");
    timestamp_append(text, header->time_ms);
    buffer_append_byte(text, '"');
    payload.pieces[PIECE_ID] = (struct slice){text->data, id_bytes};
    payload.pieces[PIECE_TIME] = buffer_since(text, id_bytes);
    for (enum piece piece = PIECE_TITLE; piece < PIECE_COUNT; piece++) {
        payload.pieces[piece] = draft->sections[DRAFT_TITLE + piece - PIECE_TITLE];
    }
    payload_encode(&writer->head, &writer->tail, &payload);
    return txn_append(&writer->txn, TABLE_PAYLOADS, key_number(&key, header->id),
                      buffer_slice(&writer->head), buffer_slice(&writer->tail));
}

static belfry_status store_notification(struct writer *writer, const struct draft *draft,
                                        uint64_t id)
{
    struct key key;
    int64_t arrived_ms = (int64_t)writer->ledger.clock_ms;
    struct change change = {
        CHANGE_ADD,
        .header = {.id = id,
                   .tenant = writer->tenant,
                   .form = draft->form,
                   .time_ms = draft->time_ms != TIMESTAMP_NONE ? draft->time_ms : arrived_ms,
                   .arrived_ms = arrived_ms,
                   .expires_ms = draft->expires_ms,
                   .tags = draft->sections[DRAFT_TAGS]}};
    TRY(audience_intern(writer, draft, &change.header));
    TRY(store_payload(writer, draft, &change.header));
    if (draft->expires_ms != TIMESTAMP_NONE) {
        TRY(txn_put(&writer->txn, TABLE_TIMERS, timer_key(&key, draft->expires_ms, id), SLICE(""),
                    SLICE("")));
    }
    writer->head.size = writer->tail.size = 0;
    header_encode(&writer->head, &change.header);
    audience_encode(&writer->tail, &writer->audience);
    change.audience = buffer_slice(&writer->tail);
    TRY(txn_append(&writer->txn, TABLE_HEADERS, key_number(&key, id), buffer_slice(&writer->head),
                   change.audience));
    writer->ledger.notifications++;
    return writer_log(writer, &change);
}

/*
 * Returns the arrival time of the command's notifications. After a small backward clock step it is
 * the previous arrival time, which keeps arrivals in order. A larger step is taken as a correction.
 * Format 1 never followed one, and a batch that it accepted must give the same result when
 * replayed.
 */
static uint64_t get_arrival_ms(const struct writer *writer)
{
    uint64_t now_ms = (uint64_t)writer->now_ms;
    uint64_t previous_ms = writer->ledger.clock_ms;
    bool is_correction = previous_ms > now_ms + CLOCK_TOLERANCE_MS && writer->rules.format > 1;
    return is_correction ? now_ms : MAX(previous_ms, now_ms);
}

static belfry_status store_drafts(const struct publishing *publishing, struct decoder entries)
{
    struct writer *writer = publishing->writer;
    writer->ledger.clock_ms = get_arrival_ms(writer);
    TRY(tenant_ensure(writer));
    if (publishing->replaced_id != 0) {
        TRY(apply_retract(writer, &(struct envelope){.id = publishing->replaced_id}));
    }
    TRY(tags_add(writer, publishing->tags));
    for (uint32_t i = 0; entries.rest.size > 0; i++) {
        struct draft draft;
        uint64_t id = publishing->command->ids.items[i];
        draft_take(&entries, &draft);
        if (id <= writer->ledger.latest) {
            continue;
        }
        writer->ledger.latest = id;
        if (draft.sections[DRAFT_KEY].size > 0) {
            TRY(store_key(writer, &draft, id));
        }
        if (!writer_has_expired(writer, draft.expires_ms)) {
            TRY(store_notification(writer, &draft, id));
        }
    }
    return BELFRY_OK;
}

belfry_status apply_publish(struct writer *writer, belfry_command *command,
                            const struct envelope *envelope)
{
    struct publishing publishing = {writer,
                                    command,
                                    envelope->action,
                                    writer->ledger.latest,
                                    .tags = &writer->tags,
                                    .admission = admission_begin(writer)};
    writer->tags.count = 0;
    if (envelope->action == BELFRY_PUBLISH_BATCH) {
        publishing.keys = slice_table_new(g_free);
    }
    belfry_status status = judge_drafts(&publishing, (struct decoder){envelope->entries});
    if (status == BELFRY_OK && publishing.latest > writer->ledger.latest) {
        status = store_drafts(&publishing, (struct decoder){envelope->entries});
    }
    g_clear_pointer(&publishing.keys, g_hash_table_destroy);
    return status;
}
