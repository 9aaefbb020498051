#include "wire/command.h"

belfry_command *command_new(const struct envelope *envelope)
{
    return command_sized_new(envelope, 0);
}

belfry_command *command_sized_new(const struct envelope *envelope, size_t expected_bytes)
{
    belfry_command *command = g_new(belfry_command, 1);
    memset(command, 0, offsetof(belfry_command, outcome.message) + 1);
    buffer_reserve(&command->bytes, expected_bytes);
    put_varint(&command->bytes, envelope->action);
    put_bytes(&command->bytes, envelope->tenant);
    put_bytes(&command->bytes, envelope->user);
    put_bytes(&command->bytes, envelope->key);
    put_varint(&command->bytes, envelope->id);
    return command;
}

struct envelope command_open(const belfry_command *command)
{
    struct decoder in = {buffer_slice(&command->bytes)};
    struct envelope envelope;
    envelope.action = (unsigned)take_varint(&in);
    envelope.tenant = take_bytes(&in);
    envelope.user = take_bytes(&in);
    envelope.key = take_bytes(&in);
    envelope.id = take_varint(&in);
    envelope.entries = take_rest(&in);
    return envelope;
}

bool belfry_command_repeated(const belfry_command *command)
{
    return command->repeated;
}

void belfry_command_free(belfry_command *command)
{
    if (command != NULL) {
        belfry_buffer_free(&command->bytes);
        belfry_buffer_free(&command->result);
        VECTOR_FREE(&command->deferred_users.users);
        VECTOR_FREE(&command->ids);
        g_free(command);
    }
}

void draft_finish(belfry_buffer *entries, const struct draft *draft)
{
    put_varint(entries, draft->form);
    put_varint(entries, draft->has_rule);
    put_time(entries, draft->time_ms);
    put_time(entries, draft->expires_ms);
    put_varint(entries, draft->fingerprint);
}

void draft_take(struct decoder *entries, struct draft *draft)
{
    for (size_t i = 0; i < G_N_ELEMENTS(draft->sections); i++) {
        draft->sections[i] = take_section(entries);
    }
    draft->form = (unsigned)take_varint(entries);
    draft->has_rule = take_varint(entries) != 0;
    draft->time_ms = take_time(entries);
    draft->expires_ms = take_time(entries);
    draft->fingerprint = take_varint(entries);
}

void user_edit_encode(belfry_buffer *entries, const struct user_edit *edit)
{
    put_bytes(entries, edit->user);
    put_varint(entries, edit->fields);
    put_time(entries, edit->since_ms);
    put_bytes(entries, edit->labels);
    put_bytes(entries, edit->removed_labels);
    put_bytes(entries, edit->muted);
}

struct user_edit user_edit_take(struct decoder *entries)
{
    struct user_edit edit;
    edit.user = take_bytes(entries);
    edit.fields = (unsigned)take_varint(entries);
    edit.since_ms = take_time(entries);
    edit.labels = take_bytes(entries);
    edit.removed_labels = take_bytes(entries);
    edit.muted = take_bytes(entries);
    return edit;
}

void user_mark_encode(belfry_buffer *entries, const struct user_mark *mark)
{
    put_bytes(entries, mark->user);
    mark_encode(entries, &mark->mark);
}

struct user_mark user_mark_take(struct decoder *entries)
{
    struct user_mark mark;
    mark.user = take_bytes(entries);
    mark.mark = mark_take(entries);
    return mark;
}

belfry_command *retention_command_new(struct retention retention)
{
    belfry_command *command = command_new(&(struct envelope){.action = ACTION_RETENTION});
    put_varint(&command->bytes, retention.max_age_ms);
    put_varint(&command->bytes, retention.max_count);
    put_time(&command->bytes, retention.postponed_through_ms);
    put_time(&command->bytes, retention.valid_until_ms);
    return command;
}

struct retention retention_take(struct decoder *entries)
{
    struct retention retention = {.valid_until_ms = INT64_MAX};
    retention.max_age_ms = take_varint(entries);
    retention.max_count = take_varint(entries);
    if (entries->rest.size > 0) { /* absent from format 1 */
        retention.postponed_through_ms = take_time(entries);
        retention.valid_until_ms = take_time(entries);
    }
    return retention;
}

belfry_command *batch_rules_command_new(struct batch_rules rules)
{
    belfry_command *command = command_new(&(struct envelope){.action = ACTION_BATCH_RULES});
    put_varint(&command->bytes, rules.format);
    put_varint(&command->bytes, rules.max_charged_bytes);
    return command;
}

struct batch_rules batch_rules_take(struct decoder *entries)
{
    struct batch_rules rules;
    rules.format = take_varint(entries);
    rules.max_charged_bytes = take_varint(entries);
    return rules;
}
