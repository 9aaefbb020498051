#include "http/api/writes.h"

#include "base/json.h"
#include "base/timestamp.h"
#include "http/limits.h"
#include "http/reply.h"

/* Reads a body that may be left out, and that has no field but `field`, if that is not NULL. */
static belfry_status parse_optional_body(struct exchange *exchange, struct json_document *document,
                                         const char *field, const struct json **object)
{
    if (exchange->body.size == 0) {
        return BELFRY_OK;
    }
    *object = json_parse(document, buffer_slice(&exchange->body), &exchange->error);
    if (*object == NULL) {
        return exchange->error.status;
    }
    if ((*object)->type != JSON_OBJECT) {
        return FAIL(&exchange->error, BELFRY_INVALID, "the body must be a JSON object");
    }
    JSON_EACH_KEY (key, *object) {
        if (field == NULL || !slice_equal(json_text(key), slice_of(field))) {
            return FAIL(&exchange->error, BELFRY_INVALID, "unknown field \"%.*s\"",
                        (int)MIN(key->size, 64), key->text);
        }
    }
    return (*object)->size > 1
               ? FAIL(&exchange->error, BELFRY_INVALID, "%s must not be repeated", field)
               : BELFRY_OK;
}

/* Passing over a DELETE's {"tenant": "acme"} would erase something in the wrong tenant. */
static belfry_status refuse_fields(struct exchange *exchange)
{
    struct json_document document = {0};
    const struct json *object = NULL;
    belfry_status status = parse_optional_body(exchange, &document, NULL, &object);
    json_document_free(&document);
    return status;
}

static bool is_deletion(const struct exchange *exchange)
{
    return strcmp(exchange->route->method, "DELETE") == 0;
}

static belfry_status parse_command(struct exchange *exchange, belfry_reader *reader)
{
    belfry_request request = {.action = exchange->route->action,
                              .tenant = exchange->user.tenant,
                              .user = exchange->user.id,
                              .key = exchange->path.key,
                              .id = exchange->path.id,
                              .body = exchange->body.data,
                              .body_size = exchange->body.size};
    if (is_deletion(exchange)) {
        TRY(refuse_fields(exchange));
    }
    if (exchange->by_user) {
        TRY(belfry_check_share(reader, &request, &exchange->error));
    }
    return belfry_command_parse(&request, &exchange->command, &exchange->error);
}

static belfry_status read_outcome(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_command_answer(reader, exchange->command, &exchange->answer, &exchange->error);
}

static unsigned success_status(const struct exchange *exchange)
{
    switch (exchange->route->action) {
    case BELFRY_PUBLISH:
        return belfry_command_repeated(exchange->command) ? MHD_HTTP_OK : MHD_HTTP_CREATED;
    case BELFRY_PUBLISH_BATCH:
    case BELFRY_REPLACE:
        return MHD_HTTP_CREATED;
    default:
        return is_deletion(exchange) ? MHD_HTTP_NO_CONTENT : MHD_HTTP_OK;
    }
}

static void reply_written(struct exchange *exchange)
{
    if (exchange->status != BELFRY_OK) {
        reply_error(exchange);
        return;
    }
    /* The write has happened, so it is answered even if there is no memory to spare. */
    (void)exchange_hold_answer(exchange, &exchange->answer);
    reply_json(exchange, success_status(exchange));
    g_clear_pointer(&exchange->command, belfry_command_free);
}

static void answer_done(struct exchange *exchange)
{
    exchange_run(exchange, read_outcome, reply_written);
}

/* The memory held for the body now stands for the command. */
static void submit(struct exchange *exchange)
{
    belfry_buffer_free(&exchange->body);
    if (exchange->status == BELFRY_OK &&
        belfry_submit(exchange->service->engine, exchange->command, exchange_wake, exchange,
                      &exchange->error) == BELFRY_OK) {
        exchange_hover(exchange, answer_done);
    } else {
        reply_error(exchange);
    }
}

void answer_write(struct exchange *exchange)
{
    exchange_run(exchange, parse_command, submit);
}

static belfry_status parse_ttl(struct exchange *exchange, uint64_t *ttl_s)
{
    struct json_document document = {0};
    const struct json *object = NULL;
    belfry_status status = parse_optional_body(exchange, &document, "ttl_seconds", &object);
    const struct json *ttl = json_member(object, "ttl_seconds");
    if (status == BELFRY_OK && ttl != NULL &&
        (!json_unsigned(ttl, ttl_s) || *ttl_s < 1 || *ttl_s > LIMIT_TOKEN_TTL_S)) {
        status = FAIL(&exchange->error, BELFRY_INVALID,
                      "ttl_seconds must be a whole number from 1 to %d", LIMIT_TOKEN_TTL_S);
    }
    json_document_free(&document);
    return status;
}

static belfry_status make_token(struct exchange *exchange, belfry_reader *unused)
{
    (void)unused;
    uint64_t ttl_s = DEFAULT_TOKEN_TTL_S;
    TRY(parse_ttl(exchange, &ttl_s));
    int64_t expires_s = g_get_real_time() / G_USEC_PER_SEC + (int64_t)ttl_s;
    belfry_buffer *answer = &exchange->answer;
    buffer_append_text(answer, "{\"token\":\"");
    token_sign(&exchange->service->verifier.keys[0], exchange->user, expires_s, answer);
    buffer_append_text(answer, "\",\"expires_at\":\"");
    timestamp_append(answer, expires_s * SECOND_MS);
    buffer_append_text(answer, "\"}");
    return BELFRY_OK;
}

static void reply_token(struct exchange *exchange)
{
    if (exchange->status == BELFRY_OK) {
        reply_json(exchange, MHD_HTTP_CREATED);
    } else {
        reply_error(exchange);
    }
}

void answer_token(struct exchange *exchange)
{
    exchange_run(exchange, make_token, reply_token);
}
