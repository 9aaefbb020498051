#include "base/name.h"
#include "wire/parse.h"

static belfry_status fill_envelope(const belfry_request *request, struct envelope *envelope,
                                   belfry_error *error)
{
    *envelope = (struct envelope){.action = request->action, .tenant = slice_of(request->tenant)};
    TRY(tenant_check(request->tenant, error));
    switch (request->action) {
    case BELFRY_PUBLISH:
    case BELFRY_PUBLISH_BATCH:
    case BELFRY_PUT_USERS:
    case BELFRY_MARK_BATCH:
    case BELFRY_ERASE_TENANT:
        return BELFRY_OK;
    case BELFRY_REPLACE:
    case BELFRY_EDIT:
    case BELFRY_RETRACT:
        envelope->id = request->id;
        envelope->key = slice_of(request->key);
        return request->key != NULL || request->action == BELFRY_REPLACE
                   ? name_check(envelope->key, "key", error)
                   : BELFRY_OK;
    case BELFRY_PUT_USER:
    case BELFRY_PATCH_USER:
    case BELFRY_PUT_MUTES:
    case BELFRY_MARK:
    case BELFRY_ERASE_USER:
        envelope->user = slice_of(request->user);
        return name_check(envelope->user, "user id", error);
    }
    return FAIL(error, BELFRY_INVALID, "action %d is unknown", (int)request->action);
}

static belfry_status parse_entries(struct parse *parse, const belfry_request *request,
                                   const struct envelope *envelope)
{
    const struct json *root = NULL;
    if (request->action == BELFRY_RETRACT || request->action == BELFRY_ERASE_USER ||
        request->action == BELFRY_ERASE_TENANT) {
        return BELFRY_OK;
    }
    TRY(parse_body(parse, request->body, request->body_size, &root));
    switch (request->action) {
    case BELFRY_PUBLISH_BATCH:
        return parse_notifications(parse, root);
    case BELFRY_EDIT:
        return parse_edit(parse, root);
    case BELFRY_PUT_USER:
        return parse_user(parse, root, envelope->user);
    case BELFRY_PATCH_USER:
        return parse_user_patch(parse, root, envelope->user);
    case BELFRY_PUT_USERS:
        return parse_users(parse, root);
    case BELFRY_PUT_MUTES:
        return parse_mutes(parse, root, envelope->user);
    case BELFRY_MARK:
        return parse_mark(parse, root, envelope->user);
    case BELFRY_MARK_BATCH:
        return parse_marks(parse, root);
    default:
        return parse_notification(parse, root, envelope->key);
    }
}

belfry_status belfry_command_parse(const belfry_request *request, belfry_command **command,
                                   belfry_error *error)
{
    struct envelope envelope;
    *command = NULL;
    TRY(fill_envelope(request, &envelope, error));
    size_t body_bytes = MIN(request->body_size, LIMIT_BODY_BYTES);
    belfry_command *made = command_sized_new(&envelope, body_bytes + body_bytes / 8 + 64);
    struct parse parse = {&made->bytes, error};
    belfry_status status = parse_entries(&parse, request, &envelope);
    parse_free(&parse);
    if (status != BELFRY_OK) {
        belfry_command_free(made);
        return status;
    }
    VECTOR_RESERVE(&made->ids, 1); /* here, and not on the writer's thread */
    *command = made;
    return BELFRY_OK;
}
