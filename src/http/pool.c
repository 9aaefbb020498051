#include "http/pool.h"

#include "http/connection.h"
#include "http/limits.h"

#include <sys/mman.h>
#include <unistd.h>

#define MAX_MALLOC_POOL_BYTES (32 * KIB) /* libmicrohttpd uses mmap for a larger pool */
#define SMALL_POOL_BYTES (12 * KIB)
#define MAX_SMALL_HEAD_BYTES (4 * KIB)
#define FIELD_RECORD_BYTES 64
#define RESPONSE_RESERVE_BYTES (2 * KIB) /* pipelined input can take half of it */
#define MAX_TRIMS_PER_ROUND 128
#define MIN_PAGE_BYTES (4 * KIB)
#define MARKER_COOKIE "marker"
#define MARKER_OVERHEAD_BYTES 128 /* its header record and copy, which the reserve covers */

/* Whether `text` begins with a complete head that fits a small pool and disables keep-alive. */
static bool is_single_small_request(char *text)
{
    char *end = strstr(text, "\r\n\r\n");
    if (end == nullptr) {
        return false;
    }
    end[2] = '\0';
    size_t line_count = 0;
    for (const char *line = text; (line = strchr(line, '\n')) != nullptr; line++) {
        line_count++;
    }
    return line_count <= pool_get_max_fields(SMALL_POOL_BYTES) &&
           strcasestr(text, "\r\nConnection: close\r\n") != nullptr;
}

size_t pool_select_size(const struct service *service, int socket)
{
    size_t pool_bytes = service->options.header_memory_bytes;
    if (pool_bytes <= MAX_MALLOC_POOL_BYTES || service->tls_cert != nullptr) {
        return pool_bytes;
    }
    char text[MAX_SMALL_HEAD_BYTES + 1];
    ssize_t size = recv(socket, text, MAX_SMALL_HEAD_BYTES, MSG_PEEK | MSG_DONTWAIT);
    text[MAX(size, 0)] = '\0';
    return is_single_small_request(text) ? SMALL_POOL_BYTES : pool_bytes;
}

/*
 * Pipelined input can fill the read buffer, which grows until 7 KiB or half of the pool is left.
 * The field records and the response headers must fit in that remainder.
 */
size_t pool_get_max_fields(size_t pool_bytes)
{
    return MIN(LIMIT_HEADER_FIELDS, (pool_bytes / 2 - KIB) / FIELD_RECORD_BYTES);
}

/* Returns the distance from `method` to the marker cookie's copy, or 0 if that is unknown. */
static size_t get_span_bytes(const struct connection *connection, const char *method)
{
    const char *marker =
        MHD_lookup_connection_value(connection->handle, MHD_COOKIE_KIND, MARKER_COOKIE);
    size_t span_bytes = (uintptr_t)marker - (uintptr_t)method;
    return marker != nullptr && span_bytes < connection->lane->pool_bytes ? span_bytes : 0;
}

size_t pool_get_max_head_bytes(const struct connection *connection, const char *method,
                               size_t field_count)
{
    size_t pool_bytes = connection->lane->pool_bytes;
    size_t capacity_bytes = pool_bytes - MIN(field_count * FIELD_RECORD_BYTES, pool_bytes);
    /* Empty lines before the request line also occupy the pool, and only the span shows them. */
    size_t span_bytes = get_span_bytes(connection, method);
    if (span_bytes > 0) {
        capacity_bytes = MIN(capacity_bytes, span_bytes + MARKER_OVERHEAD_BYTES);
    }
    return capacity_bytes - MIN(RESPONSE_RESERVE_BYTES, capacity_bytes);
}

/* libmicrohttpd copies and parses only the first Cookie header, which is now this one. */
void pool_mask_cookies(struct MHD_Connection *handle)
{
    MHD_set_connection_value(handle, MHD_HEADER_KIND, MHD_HTTP_HEADER_COOKIE, MARKER_COOKIE "=1");
}

/* `method` and the marker cookie's copy both lie in the pool, so all pages between them do too. */
void pool_locate(struct connection *connection, const char *method)
{
    size_t pool_bytes = connection->lane->pool_bytes;
    if (connection->pool.start != nullptr || pool_bytes <= MAX_MALLOC_POOL_BYTES) {
        return;
    }
    size_t page_bytes = (size_t)getpagesize();
    size_t offset = page_bytes - (uintptr_t)method % page_bytes;
    size_t span_bytes = get_span_bytes(connection, method);
    if (span_bytes >= offset + page_bytes) {
        connection->pool.start = (char *)method + offset;
        connection->pool.page_count = (span_bytes - offset) / page_bytes;
    }
}

static bool is_zero_filled(const char *page, size_t page_bytes)
{
    return page[0] == 0 && memcmp(page, page + 1, page_bytes - 1) == 0;
}

/* A released anonymous page reads as zeros, so this does not change the pool's contents. */
static void release_zero_pages(const struct pool_range *range)
{
    size_t page_bytes = (size_t)getpagesize();
    unsigned char residency[LIMIT_HEADER_MEMORY_BYTES / MIN_PAGE_BYTES];
    if (mincore(range->start, range->page_count * page_bytes, residency) != 0) {
        return;
    }
    size_t run_bytes = 0;
    for (size_t index = 0; index <= range->page_count; index++) {
        char *page = range->start + index * page_bytes;
        /* A page that is not resident may be in swap, with data. */
        if (index < range->page_count && (residency[index] & 1) != 0 &&
            is_zero_filled(page, page_bytes)) {
            run_bytes += page_bytes;
        } else if (run_bytes > 0) {
            madvise(page - run_bytes, run_bytes, MADV_DONTNEED);
            run_bytes = 0;
        }
    }
}

/*
 * During a request, libmicrohttpd reports a close before it destroys the pool. Between requests it
 * reports the close in the same run, except after its idle timeout, when it does so one run later.
 */
static bool is_pool_allocated(const struct connection *connection)
{
    int64_t idle_ms =
        g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND - connection->pool.scheduled_ms;
    return connection->exchange != nullptr ||
           idle_ms < connection->shard->service->options.idle_timeout_ms / 2;
}

static void cancel_trim(struct connection *connection)
{
    if (connection->pool.link.data != nullptr) {
        g_queue_unlink(&connection->shard->trim_queue, &connection->pool.link);
        connection->pool.link.data = nullptr;
    }
}

static void trim_due_pools(struct timer *timer)
{
    struct shard *shard = OWNER_OF(timer, struct shard, trim_timer);
    int64_t now_ms = shard->loop.now_ms;
    for (size_t trim_count = 0; shard->trim_queue.length > 0; trim_count++) {
        struct connection *connection = g_queue_peek_head(&shard->trim_queue);
        if (connection->pool.due_ms > now_ms || trim_count == MAX_TRIMS_PER_ROUND) {
            loop_set_timer(&shard->loop, timer, MAX(connection->pool.due_ms, now_ms + 1));
            return;
        }
        cancel_trim(connection);
        if (is_pool_allocated(connection)) {
            release_zero_pages(&connection->pool);
        }
    }
}

void pool_schedule_trim(struct connection *connection, int64_t delay_ms)
{
    struct shard *shard = connection->shard;
    struct pool_range *range = &connection->pool;
    if (range->start == nullptr) {
        return;
    }
    cancel_trim(connection);
    range->scheduled_ms = shard->loop.now_ms;
    range->due_ms = range->scheduled_ms + delay_ms;
    range->link.data = connection;
    (delay_ms == 0 ? g_queue_push_head_link : g_queue_push_tail_link)(&shard->trim_queue,
                                                                      &range->link);
    if (shard->trim_timer.place == nullptr || shard->trim_timer.due_ms > range->due_ms) {
        shard->trim_timer.run = trim_due_pools;
        loop_set_timer(&shard->loop, &shard->trim_timer, range->due_ms);
    }
}

void pool_invalidate(struct connection *connection)
{
    cancel_trim(connection);
    connection->pool.start = nullptr;
}
