#include "http/dispatch.h"

#include "base/buffer.h"
#include "http/admit.h"
#include "http/headers.h"
#include "http/limits.h"
#include "http/parse/percent.h"
#include "http/reply.h"

#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

static void answer_caught_up(struct exchange *exchange)
{
    if (exchange->waiter.caught_up) {
        exchange->route->answer(exchange);
    } else {
        error_set(&exchange->error, BELFRY_UNAVAILABLE, CLUSTER_BEHIND);
        reply_error(exchange);
    }
}

/* Every admitted request passes here once it has fully arrived. */
static void answer_route(struct exchange *exchange)
{
    if (exchange->service->options.postgres == NULL || exchange->route->skips_catch_up) {
        exchange->route->answer(exchange);
        return;
    }
    exchange->waiter = (struct cluster_waiter){exchange_wake, exchange};
    exchange_hover(exchange, answer_caught_up);
    cluster_catch_up(exchange->service->engine, &exchange->waiter);
}

static bool keeps_body(const struct exchange *exchange)
{
    return exchange->route != NULL && strcmp(exchange->route->method, "GET") != 0;
}

/* Makes sure that the request may have a body of this size, and holds the memory for it. */
static belfry_status allow_body(struct exchange *exchange, uint64_t size)
{
    bool admin = exchange->route != NULL && exchange->route->access == ACCESS_ADMIN;
    if (size > (admin ? LIMIT_BODY_BYTES : LIMIT_USER_BODY_BYTES)) {
        return FAIL(&exchange->error, BELFRY_TOO_LARGE, "the body is over the limit of %zu %s",
                    admin ? LIMIT_BODY_BYTES / MIB : LIMIT_USER_BODY_BYTES / KIB,
                    admin ? "MiB" : "KiB");
    }
    if (size > 0 && exchange->route != nullptr && !keeps_body(exchange)) {
        return FAIL(&exchange->error, BELFRY_INVALID,
                    "%s %s takes no request body; pass parameters in the query string",
                    exchange->method, exchange->route->pattern);
    }
    if (!keeps_body(exchange) || size <= exchange->holding.held.of[RESOURCE_BYTES]) {
        return BELFRY_OK;
    }
    return exchange_hold(exchange, RESOURCE_BYTES, size);
}

static belfry_status validate_headers(struct exchange *exchange,
                                      const struct header_summary *headers)
{
    belfry_status status = headers_validate(exchange, headers);
    if (status != BELFRY_OK) {
        exchange->must_close = exchange->connection->linger = true;
    }
    return status;
}

static belfry_status judge_head(struct exchange *exchange, const struct header_summary *headers,
                                uint64_t body_size)
{
    /* admit comes first, because the route determines the CORS headers of any rejection. */
    belfry_status admission = admit(exchange);
    TRY(validate_headers(exchange, headers));
    TRY(admission);
    if (headers->precondition != nullptr && keeps_body(exchange)) {
        return FAIL(&exchange->error, BELFRY_INVALID,
                    "unsupported header %s: a %s request cannot be conditional",
                    headers->precondition, exchange->method);
    }
    if (exchange->route != NULL) {
        exchange->next = answer_route;
    }
    TRY(allow_body(exchange, body_size));
    if (keeps_body(exchange)) {
        TRY(exchange_hold(exchange, RESOURCE_REQUESTS, 1));
        buffer_reserve(&exchange->body, body_size);
    }
    return BELFRY_OK;
}

static void take_head(struct exchange *exchange)
{
    struct header_summary headers = headers_summarize(exchange->connection->handle);
    uint64_t body_size = 0;
    if (headers.content_length != NULL && !decimal_parse(headers.content_length, &body_size)) {
        body_size = UINT64_MAX;
    }
    exchange->has_pending_trailers = headers.transfer_encoding != nullptr;
    if (judge_head(exchange, &headers, body_size) == BELFRY_OK) {
        return;
    }
    /* An answer at this point closes the connection, which is worth it only to spare a body. */
    if (body_size > 0 || headers.transfer_encoding != nullptr) {
        exchange->connection->linger = true;
        reply_error(exchange);
    } else {
        exchange->next = reply_error;
    }
}

/*
 * A chunked body can pass a limit midway, when libmicrohttpd takes no answer. The rest is thrown
 * away and earns no more time, so the refusal is sent if the body ends within the timeout.
 */
static void take_body(struct exchange *exchange, struct slice bytes)
{
    if (exchange->next == reply_error) {
        return;
    }
    exchange->body_received += bytes.size;
    if (allow_body(exchange, exchange->body_received) != BELFRY_OK) {
        exchange->next = reply_error;
        belfry_buffer_free(&exchange->body);
        exchange_hold(exchange, RESOURCE_BYTES, 0);
        return;
    }
    if (keeps_body(exchange)) {
        buffer_append(&exchange->body, bytes);
    }
    connection_allow(exchange->connection, bytes.size,
                     exchange->service->options.request_timeout_ms);
}

/* Trailers use the same pool as headers, so the size is validated again before any write. */
static void validate_trailers(struct exchange *exchange)
{
    struct header_summary headers = headers_summarize(exchange->connection->handle);
    if (!exchange->must_close && validate_headers(exchange, &headers) != BELFRY_OK) {
        exchange->next = reply_error;
    }
}

/* Called for the head, for each piece of the body, at its end, and after each resume. */
static enum MHD_Result on_request(void *unused, struct MHD_Connection *handle, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **context)
{
    (void)unused, (void)handle, (void)path, (void)version;
    struct exchange *exchange = *context;
    exchange->connection->lane->moved |= exchange->method == NULL || *upload_size > 0;
    if (exchange->method == NULL) {
        exchange->method = method;
        pool_locate(exchange->connection, method);
        pool_schedule_trim(exchange->connection, POOL_TRIM_DELAY_MS);
        take_head(exchange);
    } else if (*upload_size > 0) {
        take_body(exchange, (struct slice){upload, *upload_size});
        *upload_size = 0;
    } else {
        if (exchange->has_pending_trailers) {
            exchange->has_pending_trailers = false;
            validate_trailers(exchange);
        }
        connection_set_timeout(exchange->connection, NEVER);
        exchange_proceed(exchange);
    }
    return exchange->broken ? MHD_NO : MHD_YES;
}

static struct connection *connection_of(struct MHD_Connection *handle)
{
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/*
 * libmicrohttpd is about to parse the query too, from this text in its own buffer. Its list would
 * go unused, and 200 tags would fill the buffer and close the connection without an answer.
 */
static void hide_query(const char *target)
{
    char *mark = strchr(target, '?');
    if (mark != NULL) {
        mark[1] = '\0';
    }
}

/* The only callback that sees the target as it was sent. */
static void *on_target(void *unused, const char *target, struct MHD_Connection *handle)
{
    (void)unused;
    struct connection *connection = connection_of(handle);
    connection_set_timeout(connection, connection->shard->service->options.request_timeout_ms);
    g_clear_pointer(&connection->exchange, exchange_end);
    target = target != NULL ? target : "";
    connection->exchange = exchange_new(connection, target);
    hide_query(target);
    pool_mask_cookies(handle);
    return connection->exchange;
}

static unsigned idle_timeout_s(const struct service *service)
{
    return (unsigned)((service->options.idle_timeout_ms + SECOND_MS - 1) / SECOND_MS);
}

/*
 * With epoll, libmicrohttpd 0.9.75 forgets a connection that it ends in the middle of a streamed
 * answer, and leaves the socket open. But each run visits those with a timeout of their own.
 */
static void ensure_closing(struct connection *connection)
{
    unsigned timeout_s = idle_timeout_s(connection->shard->service) + 1;
    MHD_set_connection_option(connection->handle, MHD_CONNECTION_OPTION_TIMEOUT, timeout_s);
    connection->lane->due_ms = 0;
}

static void on_completed(void *unused, struct MHD_Connection *handle, void **context,
                         enum MHD_RequestTerminationCode reason)
{
    (void)unused, (void)context;
    struct connection *connection = connection_of(handle);
    if (reason != MHD_REQUEST_TERMINATED_COMPLETED_OK || connection->streaming) {
        ensure_closing(connection);
        pool_invalidate(connection);
    }
    pool_schedule_trim(connection, POOL_TRIM_DELAY_MS);
    /* libmicrohttpd rejected the head itself. Closing with unread input would reset the socket. */
    if (reason == MHD_REQUEST_TERMINATED_WITH_ERROR && connection->exchange != nullptr &&
        connection->exchange->method == nullptr) {
        connection->linger = true;
    }
    g_clear_pointer(&connection->exchange, exchange_end);
    connection_set_timeout(connection, connection->shard->service->options.idle_timeout_ms);
    if (connection->shard->stopping) {
        connection_cut(connection);
    }
}

static void on_connection(void *lane, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = connection_new(lane, handle);
        return;
    }
    struct connection *connection = *context;
    g_clear_pointer(&connection->exchange, exchange_end);
    connection_free(connection);
}

static size_t leave_escaped(void *unused, struct MHD_Connection *handle, char *text)
{
    (void)unused, (void)handle;
    return strlen(text);
}

/* libmicrohttpd reports the 414 and 431 responses that it generates only to its error log. */
G_GNUC_PRINTF(2, 0)
static void on_library_log(void *context, const char *format, va_list arguments)
{
    static const char prefix[] = "Error processing request (HTTP response code is %u";
    if (!g_str_has_prefix(format, prefix)) {
        return;
    }
    struct shard *shard = context;
    unsigned status = va_arg(arguments, unsigned);
    if (status == MHD_HTTP_URI_TOO_LONG || status == MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE) {
        tally_status(&shard->tallies[shard->service->route_count], status);
        headers_log_rejection(shard, status);
    }
}

struct MHD_Daemon *dispatch_start_daemon(struct lane *lane)
{
    const struct service *service = ((struct shard *)lane->context)->service;
    bool tls = service->tls_cert != NULL;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, (intptr_t)lane->pool_bytes},
        {MHD_OPTION_CONNECTION_LIMIT, INT_MAX},
        {MHD_OPTION_CONNECTION_TIMEOUT, idle_timeout_s(service)},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1},
        {tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, service->tls_cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, service->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END}};
    /* Turbo saves system calls, among them the goodbye that TLS needs. */
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_ERROR_LOG | (tls ? MHD_USE_TLS : MHD_USE_TURBO);
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, NULL,
                            MHD_OPTION_EXTERNAL_LOGGER, on_library_log, lane->context,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, lane,
                            MHD_OPTION_URI_LOG_CALLBACK, on_target, NULL,
                            MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
                            MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
                            MHD_OPTION_ARRAY, options,
                            MHD_OPTION_END);
    /* clang-format on */
}
