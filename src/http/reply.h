/* The ways in which an exchange ends. Each counts the answer, and logs it if asked to. */
#ifndef HTTP_REPLY_H
#define HTTP_REPLY_H

#include "base/slice.h"
#include "http/exchange.h"

#define TYPE_JSON "application/json"

/* A response for reply_send. The bytes must outlive the exchange. Without bytes it has no type,
 * and `cache_control` may be NULL. */
struct MHD_Response *response_new(struct slice bytes, const char *type, const char *cache_control);

/* Takes over the response, and adds CORS headers if the route is open to browsers. */
void reply_send(struct exchange *exchange, unsigned status, struct MHD_Response *response);

/* Sends `answer` as JSON that must not be cached. */
void reply_json(struct exchange *exchange, unsigned status);

/* Sends bytes as response_new takes them with their hash as the ETag, or 304 if it is known. */
void reply_tagged(struct exchange *exchange, struct slice bytes, const char *type,
                  const char *cache_control);

/* Sends what `fill` gives, for as long as the peer reads. */
void reply_stream(struct exchange *exchange, const char *type, size_t block_bytes,
                  exchange_fill fill);

/* Sends `error`. */
void reply_error(struct exchange *exchange);

/* After exchange_run: 200 with `answer` if the work succeeded and there is memory for it. */
void reply_outcome(struct exchange *exchange);

/* Answers a CORS preflight. */
void reply_preflight(struct exchange *exchange);

/* Replaces `answer` with {"error": {"code", "message"}}. */
void answer_set_error(struct exchange *exchange, const char *code, const char *message);

#endif
