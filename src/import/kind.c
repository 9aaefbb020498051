#include "import/kind.h"

#include "base/error.h"
#include "base/name.h"
#include "import/value.h"

belfry_status kind_validate(belfry_action action, const char *user, struct slice body,
                            belfry_error *error)
{
    belfry_request request = {
        .action = action, .user = user, .body = body.data, .body_size = body.size};
    belfry_command *command = NULL;
    TRY(belfry_command_parse(&request, &command, error));
    belfry_command_free(command);
    return BELFRY_OK;
}

belfry_status kind_copy_name(const struct value *value, const char *field, char *copy,
                             belfry_error *error)
{
    struct slice name;
    if (!value_is_given(value)) {
        return FAIL(error, BELFRY_INVALID, "%s is required", field);
    }
    TRY(value_read_name(value, &name, error));
    TRY(name_check(name, field, error));
    *(char *)mempcpy(copy, name.data, name.size) = '\0';
    return BELFRY_OK;
}

bool kind_take_index(belfry_error *error, const char *list, size_t *index)
{
    if (!g_str_has_prefix(error->message, list) || error->message[strlen(list)] != '[') {
        return false;
    }
    char *rest = NULL;
    *index = g_ascii_strtoull(error->message + strlen(list) + 1, &rest, 10);
    rest += strspn(rest, "].: ");
    memmove(error->message, rest, strlen(rest) + 1);
    return true;
}

struct slice batch_part(const struct batch *batch, size_t first, size_t end, belfry_buffer *room)
{
    ASSERT(first < end && end <= batch->items.count);
    if (end - first == batch->items.count) {
        return buffer_slice(&batch->body);
    }
    const char *text = batch->body.data;
    size_t opening = (size_t)((const char *)memchr(text, '[', batch->body.size) - text) + 1;
    size_t start = first > 0 ? batch->items.items[first - 1].end + strlen(",") : opening;
    buffer_append(room, (struct slice){text, opening});
    buffer_append(room, (struct slice){text + start, batch->items.items[end - 1].end - start});
    buffer_append_text(room, "]}");
    return buffer_slice(room);
}

belfry_status batch_parse(const struct batch *batch, struct json_document *document,
                          const struct json **items, belfry_error *error)
{
    const struct json *root = json_parse(document, buffer_slice(&batch->body), error);
    if (root == NULL) {
        return error->status;
    }
    *items = root + 2;
    return BELFRY_OK;
}

const char *batch_tenant(const struct batch *batch)
{
    return batch->tenant[0] != '\0' ? batch->tenant : NULL;
}

belfry_status batch_post(const struct batch *batch, struct client *client, const char *path,
                         struct slice body, const struct json **answer, belfry_error *error)
{
    g_autoptr(GString) route = ROUTE_NEW(batch_tenant(batch), path);
    return client_call_patiently(client, "POST", route, body, answer, error);
}
