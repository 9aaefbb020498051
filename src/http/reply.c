#include "http/reply.h"

#include "base/json.h"
#include "http/log.h"

#include <xxhash.h>

#define PREFLIGHT_MAX_AGE_S "86400"

struct MHD_Response *response_new(struct slice bytes, const char *type, const char *cache_control)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(bytes.size, (void *)bytes.data, MHD_RESPMEM_PERSISTENT);
    if (bytes.size > 0) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    }
    if (cache_control != NULL) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, cache_control);
    }
    return response;
}

/* The target is left out, because it may hold a token. */
static void log_request(const struct exchange *exchange, unsigned status, int64_t duration_us)
{
    belfry_buffer line = log_begin("info", "request");
    log_add_text(&line, "method", exchange->method);
    log_add_text(&line, "route", exchange->resource != NULL ? exchange->resource->pattern : NULL);
    log_add_text(&line, "tenant", exchange->user.tenant);
    log_add_text(&line, "user", exchange->user.id);
    log_add_number(&line, "status", status);
    log_add_number(&line, "duration_us", (uint64_t)duration_us);
    log_end(&line);
}

static void record(const struct exchange *exchange, unsigned status)
{
    const struct service *service = exchange->service;
    size_t index = exchange->route != NULL ? (size_t)(exchange->route - service->routes)
                                           : service->route_count;
    int64_t duration_us = g_get_monotonic_time() - exchange->start_us;
    tally_status(&exchange->shard->tallies[index], status);
    if (!exchange->waited) {
        tally_duration(&exchange->shard->tallies[index], duration_us);
    }
    if (service->options.log_requests) {
        log_request(exchange, status, duration_us);
    }
}

/*
 * Headers are half of libmicrohttpd's work on a small answer, so a user route sends these only to
 * a page that asks. That needs no Vary, as no cache may reuse such an answer without asking again.
 */
static bool needs_cors(const struct exchange *exchange)
{
    enum access access = exchange->resource != NULL ? exchange->resource->access : ACCESS_ADMIN;
    return access == ACCESS_ANYONE ||
           (access == ACCESS_USER && exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN) != NULL);
}

void reply_send(struct exchange *exchange, unsigned status, struct MHD_Response *response)
{
    struct connection *connection = exchange->connection;
    if (needs_cors(exchange)) {
        MHD_add_response_header(response, "Access-Control-Allow-Origin", "*");
        MHD_add_response_header(response, "Access-Control-Expose-Headers", "ETag, Retry-After");
    }
    if (exchange->must_close) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
    record(exchange, status);
    connection_set_timeout(connection, exchange->service->options.idle_timeout_ms);
    connection_allow(connection, exchange->answer.size, NEVER);
    exchange->broken = MHD_queue_response(connection->handle, status, response) != MHD_YES;
    MHD_destroy_response(response);
    connection->lane->moved = true;
}

/* No cache keeps the answer to a write unless it is asked to. */
void reply_json(struct exchange *exchange, unsigned status)
{
    const char *cache_control = exchange->command != NULL ? NULL : "no-store";
    reply_send(exchange, status,
               response_new(buffer_slice(&exchange->answer), TYPE_JSON, cache_control));
}

void answer_set_error(struct exchange *exchange, const char *code, const char *message)
{
    belfry_buffer *answer = &exchange->answer;
    belfry_buffer_free(answer);
    buffer_printf(answer, "{\"error\":{\"code\":\"%s\",\"message\":", code);
    json_append_string(answer, slice_of(message));
    buffer_append_text(answer, "}}");
}

static unsigned http_status_of(belfry_status status)
{
    switch (status) {
    case BELFRY_INVALID:
        return MHD_HTTP_BAD_REQUEST;
    case BELFRY_TOO_LARGE:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case BELFRY_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case BELFRY_CONFLICT:
        return MHD_HTTP_CONFLICT;
    case BELFRY_RESYNC:
        return MHD_HTTP_GONE;
    case BELFRY_FULL:
    case BELFRY_MEMORY_FULL:
        return MHD_HTTP_INSUFFICIENT_STORAGE;
    case BELFRY_OVERLOADED:
    case BELFRY_UNAVAILABLE:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

static const char *code_of(const struct exchange *exchange)
{
    switch (exchange->refusal) {
    case MHD_HTTP_UNAUTHORIZED:
        return "unauthorized";
    case MHD_HTTP_FORBIDDEN:
        return "forbidden";
    case MHD_HTTP_METHOD_NOT_ALLOWED:
        return "method_not_allowed";
    case MHD_HTTP_TOO_MANY_REQUESTS:
        return "too_many_streams";
    default:
        return belfry_status_code(exchange->error.status);
    }
}

/* Lists the methods of the exchange's path. */
static void add_methods(const struct exchange *exchange, struct MHD_Response *response,
                        const char *header)
{
    const struct service *service = exchange->service;
    g_autoptr(GString) methods = g_string_new(NULL);
    for (size_t i = 0; i < service->route_count; i++) {
        if (strcmp(service->routes[i].pattern, exchange->resource->pattern) == 0) {
            g_string_append_printf(methods, "%s%s", methods->len > 0 ? ", " : "",
                                   service->routes[i].method);
        }
    }
    MHD_add_response_header(response, header, methods->str);
}

void reply_error(struct exchange *exchange)
{
    unsigned status =
        exchange->refusal != 0 ? exchange->refusal : http_status_of(exchange->error.status);
    answer_set_error(exchange, code_of(exchange), exchange->error.message);
    struct MHD_Response *response =
        response_new(buffer_slice(&exchange->answer), TYPE_JSON, "no-store");
    if (status == MHD_HTTP_UNAUTHORIZED) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    } else if (status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        add_methods(exchange, response, MHD_HTTP_HEADER_ALLOW);
    } else if (status == MHD_HTTP_SERVICE_UNAVAILABLE) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    } else if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_INSUFFICIENT_STORAGE) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "10");
    } else if (status == MHD_HTTP_INTERNAL_SERVER_ERROR) {
        log_error(&exchange->error);
    }
    reply_send(exchange, status, response);
}

void reply_outcome(struct exchange *exchange)
{
    if (exchange->status == BELFRY_OK &&
        exchange_hold_answer(exchange, &exchange->answer) == BELFRY_OK) {
        reply_json(exchange, MHD_HTTP_OK);
    } else {
        reply_error(exchange);
    }
}

void reply_preflight(struct exchange *exchange)
{
    struct MHD_Response *response = response_new(SLICE(""), NULL, "no-store");
    add_methods(exchange, response, "Access-Control-Allow-Methods");
    /* The star stands for any other, such as those that tracing libraries add. */
    MHD_add_response_header(response, "Access-Control-Allow-Headers",
                            "Authorization, Content-Type, If-None-Match, Last-Event-ID, *");
    MHD_add_response_header(response, "Access-Control-Max-Age", PREFLIGHT_MAX_AGE_S);
    reply_send(exchange, MHD_HTTP_NO_CONTENT, response);
}

void reply_tagged(struct exchange *exchange, struct slice bytes, const char *type,
                  const char *cache_control)
{
    XXH64_hash_t hash = XXH3_64bits(bytes.data, bytes.size);
    char tag[2 * sizeof hash + sizeof "\"\""] = "\"";
    sodium_bin2hex(tag + 1, sizeof tag - 1, (const unsigned char *)&hash, sizeof hash);
    tag[sizeof tag - 2] = '"';

    /* The header may be a list, and a proxy that compresses puts W/ before a tag. */
    const char *known = exchange_header(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH);
    bool same = known != NULL && (strstr(known, tag) != NULL || strcmp(known, "*") == 0);
    struct MHD_Response *response = response_new(same ? SLICE("") : bytes, type, cache_control);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ETAG, tag);
    reply_send(exchange, same ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK, response);
}

static ssize_t on_stream_room(void *context, uint64_t position, char *room, size_t room_size)
{
    (void)position;
    struct exchange *exchange = context;
    exchange->connection->lane->moved = true;
    return exchange->fill(exchange, room, room_size);
}

void reply_stream(struct exchange *exchange, const char *type, size_t block_bytes,
                  exchange_fill fill)
{
    exchange->fill = fill;
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, block_bytes, on_stream_room, exchange, NULL);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    MHD_add_response_header(response, "X-Accel-Buffering", "no"); /* or nginx holds it back */
    reply_send(exchange, MHD_HTTP_OK, response);
    connection_set_timeout(exchange->connection, NEVER);
    exchange->connection->streaming = true;
    pool_schedule_trim(exchange->connection, 0);
}
