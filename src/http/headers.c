#include "http/headers.h"

#include "http/limits.h"
#include "http/log.h"

#define LOG_INTERVAL_MS SECOND_MS

static bool is_precondition(const char *name)
{
    static const char *const names[] = {
        MHD_HTTP_HEADER_IF_MATCH, MHD_HTTP_HEADER_IF_NONE_MATCH, MHD_HTTP_HEADER_IF_MODIFIED_SINCE,
        MHD_HTTP_HEADER_IF_UNMODIFIED_SINCE, MHD_HTTP_HEADER_IF_RANGE};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void add_header(struct header_summary *summary, const char *name, const char *value)
{
    if (strpbrk(name, " \t") != nullptr) {
        summary->syntax_error = "a header name must not contain whitespace";
    } else if (g_ascii_strcasecmp(name, MHD_HTTP_HEADER_CONTENT_LENGTH) == 0) {
        if (summary->content_length != nullptr && strcmp(summary->content_length, value) != 0) {
            summary->syntax_error = "the request has conflicting Content-Length headers";
        }
        summary->content_length = value;
    } else if (g_ascii_strcasecmp(name, MHD_HTTP_HEADER_TRANSFER_ENCODING) == 0) {
        if (summary->transfer_encoding != nullptr || g_ascii_strcasecmp(value, "chunked") != 0) {
            summary->syntax_error = "unsupported Transfer-Encoding: expected chunked, once";
        }
        summary->transfer_encoding = value;
    } else if (g_ascii_tolower(name[0]) == 'i' && is_precondition(name)) {
        summary->precondition = name;
    }
}

struct header_scan {
    struct header_summary summary;
    bool is_past_cookie_mask; /* the first field is pool_mask_cookies's, not the client's */
};

static enum MHD_Result add_field(void *context, enum MHD_ValueKind kind, const char *name,
                                 const char *value)
{
    struct header_scan *scan = context;
    struct header_summary *summary = &scan->summary;
    if (!scan->is_past_cookie_mask) {
        scan->is_past_cookie_mask = true;
        return MHD_YES;
    }
    summary->field_count++;
    /* libmicrohttpd 0.9.75 appends a continuation line to a copy of the name, after the value. */
    if ((uintptr_t)name > (uintptr_t)value) {
        summary->syntax_error = "a header value must not be folded over several lines";
    } else if (kind == MHD_HEADER_KIND) {
        add_header(summary, name, value);
    } else {
        summary->size_bytes += (size_t)(value - name) + strlen(value) + strlen("\r\n");
    }
    return MHD_YES;
}

struct header_summary headers_summarize(struct MHD_Connection *handle)
{
    struct header_scan scan = {
        .summary.size_bytes =
            MHD_get_connection_info(handle, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size};
    MHD_get_connection_values(handle, MHD_HEADER_KIND | MHD_FOOTER_KIND, add_field, &scan);
    if (scan.summary.content_length != nullptr && scan.summary.transfer_encoding != nullptr) {
        scan.summary.syntax_error = "Content-Length and Transfer-Encoding must not both be given";
    }
    return scan.summary;
}

static belfry_status validate_size(struct exchange *exchange, const struct header_summary *summary)
{
    size_t pool_bytes = exchange->connection->lane->pool_bytes;
    size_t max_fields = pool_get_max_fields(pool_bytes);
    size_t max_bytes =
        pool_get_max_head_bytes(exchange->connection, exchange->method, summary->field_count);
    if (summary->field_count > max_fields) {
        return FAIL(&exchange->error, BELFRY_TOO_LARGE,
                    "the request has %zu header fields, over the limit of %zu",
                    summary->field_count, max_fields);
    }
    if (summary->size_bytes > max_bytes) {
        return FAIL(&exchange->error, BELFRY_TOO_LARGE,
                    "the request line and headers have %zu bytes, over the limit of %zu that "
                    "--header-memory allows",
                    summary->size_bytes, max_bytes);
    }
    return BELFRY_OK;
}

belfry_status headers_validate(struct exchange *exchange, const struct header_summary *summary)
{
    if (validate_size(exchange, summary) != BELFRY_OK) {
        exchange->refusal = MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
        headers_log_rejection(exchange->shard, exchange->refusal);
        return exchange->error.status;
    }
    return summary->syntax_error != nullptr
               ? REFUSE(exchange, MHD_HTTP_BAD_REQUEST, "%s", summary->syntax_error)
               : BELFRY_OK;
}

void headers_log_rejection(struct shard *shard, unsigned status)
{
    if (shard->loop.now_ms < shard->next_header_log_ms) {
        return;
    }
    shard->next_header_log_ms = shard->loop.now_ms + LOG_INTERVAL_MS;
    belfry_buffer line = log_begin("warn", "request rejected: headers exceed --header-memory or "
                                           "the limit on header fields");
    log_add_number(&line, "status", status);
    log_add_number(&line, "header_memory_bytes", shard->service->options.header_memory_bytes);
    log_end(&line);
}
