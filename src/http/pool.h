/*
 * The memory pool in which libmicrohttpd holds one connection's request and response headers.
 *
 *     | request line, headers | read or write buffer | ... | cookie copy | field records |
 *
 * Its size is fixed when the connection is added, and libmicrohttpd clears all of it after each
 * request, which makes every page resident. A pool over 32 KiB also costs an mmap and a munmap.
 * Three measures keep a pool that fits 32 KiB of headers inexpensive:
 *
 * - Cookies are masked, so that they are stored once instead of twice.
 * - A connection that carries one small request, as from nginx by default, gets a small pool.
 * - The zero-filled pages of an idle connection's pool are returned to the kernel.
 *
 * This depends on the layout above, which is that of libmicrohttpd 0.9.75 and 1.0.1.
 */
#ifndef HTTP_POOL_H
#define HTTP_POOL_H

#include "http/service.h"

struct connection;

/* The known part of a connection's pool. Start from {0}. */
struct pool_range {
    char *start; /* page-aligned; nullptr if the pool is small, not located yet, or destroyed */
    size_t page_count;
    int64_t scheduled_ms; /* monotonic time of the last pool_schedule_trim */
    int64_t due_ms;
    GList link; /* in the shard's `trim_queue` while its `data` is set */
};

/* Returns the pool size for an accepted socket, based on the bytes that have arrived so far. */
size_t pool_select_size(const struct service *service, int socket);

/* Returns the maximum number of header and trailer fields for a pool of `pool_bytes`. */
size_t pool_get_max_fields(size_t pool_bytes);

/* Returns the maximum size of a request line and fields that leaves space for any response. */
size_t pool_get_max_head_bytes(const struct connection *connection, const char *method,
                               size_t field_count);

/* Stops libmicrohttpd from parsing the request's cookies. Call it before headers are parsed. */
void pool_mask_cookies(struct MHD_Connection *handle);

/* Records the pool's address range. `method` is the pointer passed to the request callback. */
void pool_locate(struct connection *connection, const char *method);

/* Releases the pool's zero-filled pages after `delay_ms`, which is 0 or POOL_TRIM_DELAY_MS. */
void pool_schedule_trim(struct connection *connection, int64_t delay_ms);

/* Cancels any trim and clears the range. Call it before libmicrohttpd destroys the pool. */
void pool_invalidate(struct connection *connection);

#endif
