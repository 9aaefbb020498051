/*
 * The response of a command, built on the caller's thread from what the state machine recorded.
 * Only a user's counts and `state_bytes`, and the names of a long list, are read afterwards.
 */
#include "base/json.h"
#include "engine/engine.h"
#include "query/answers.h"
#include "query/notifications.h"

static void answer_ids(const belfry_command *command, bool batch, belfry_buffer *answer)
{
    buffer_append_text(answer, batch ? "{\"ids\":[" : "{\"id\":");
    for (uint32_t i = 0; i < command->ids.count; i++) {
        buffer_append_text(answer, i > 0 ? "," : "");
        buffer_append_number(answer, command->ids.items[i]);
    }
    buffer_append_text(answer, batch ? "]}" : command->gone ? ",\"gone\":true}" : "}");
}

static void answer_user_count(struct decoder entries, belfry_buffer *answer)
{
    size_t count = 0;
    for (; entries.rest.size > 0; count++) {
        user_edit_take(&entries);
    }
    buffer_printf(answer, "{\"count\":%zu}", count);
}

static belfry_status answer_marked(const struct visit *visit, void *unused)
{
    buffer_append_text(visit->answer, "{\"counts\":");
    TRY(visit_append_counts(visit, unused));
    buffer_append_byte(visit->answer, '}');
    return BELFRY_OK;
}

static belfry_status append_response(belfry_reader *reader, const belfry_command *command,
                                     belfry_buffer *response, belfry_error *error)
{
    struct envelope envelope = command_open(command);
    struct decoder result = {.rest = buffer_slice(&command->result)};
    struct profile profile;
    switch (envelope.action) {
    case BELFRY_PUBLISH:
    case BELFRY_PUBLISH_BATCH:
    case BELFRY_REPLACE:
        answer_ids(command, envelope.action == BELFRY_PUBLISH_BATCH, response);
        return BELFRY_OK;
    case BELFRY_EDIT:
        return notification_complete_json(reader, result.rest, &command->deferred_users, response,
                                          error);
    case BELFRY_MARK_BATCH:
        buffer_append(response, result.rest);
        return BELFRY_OK;
    case BELFRY_PUT_USERS:
        answer_user_count((struct decoder){envelope.entries}, response);
        return BELFRY_OK;
    case BELFRY_PUT_USER:
    case BELFRY_PATCH_USER:
        profile = profile_take(&result);
        return reader_visit(reader, envelope.tenant, envelope.user, visit_append_user, &profile,
                            response, error);
    case BELFRY_PUT_MUTES:
        profile = profile_take(&result);
        profile_append_mutes_json(response, &profile);
        return BELFRY_OK;
    case BELFRY_MARK:
        return reader_visit(reader, envelope.tenant, envelope.user, answer_marked, nullptr,
                            response, error);
    default:
        return BELFRY_OK;
    }
}

belfry_status belfry_command_answer(belfry_reader *reader, const belfry_command *command,
                                    belfry_buffer *answer, belfry_error *error)
{
    if (command->outcome.status != BELFRY_OK) {
        *error = command->outcome;
        return error->status;
    }
    belfry_status status =
        answer != nullptr ? append_response(reader, command, answer, error) : BELFRY_OK;
    return status == BELFRY_OK || status == BELFRY_SLOW
               ? status
               : error_prefix(error, "the write was stored, but reading its response failed: ");
}

/* It has waited for the disk, so it answers patiently whatever the reader's pace. */
belfry_status belfry_write(belfry_reader *reader, const belfry_request *request,
                           belfry_buffer *answer, belfry_error *error)
{
    belfry_command *command = NULL;
    TRY(belfry_command_parse(request, &command, error));
    belfry_status status = engine_execute(reader->engine, command, error);
    if (status == BELFRY_OK) {
        bool hasty = reader->hasty;
        reader->hasty = false;
        status = belfry_command_answer(reader, command, answer, error);
        reader->hasty = hasty;
    }
    belfry_command_free(command);
    return status;
}
