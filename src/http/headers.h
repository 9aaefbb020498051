/* Validation of a request's header fields: size, message framing and preconditions. */
#ifndef HTTP_HEADERS_H
#define HTTP_HEADERS_H

#include "http/exchange.h"

/* What one pass over a request's header and trailer fields found. */
struct header_summary {
    size_t field_count;
    size_t size_bytes;             /* of the request line, the headers and the trailers */
    const char *content_length;    /* nullptr if absent */
    const char *transfer_encoding; /* nullptr if absent */
    const char *precondition;      /* the name of a conditional header, or nullptr */
    const char *syntax_error;      /* the message for invalid syntax or framing, or nullptr */
};

/* The result points into the request. */
struct header_summary headers_summarize(struct MHD_Connection *handle);

/*
 * Rejects a request with invalid framing (400), or whose fields might leave no memory for the
 * response headers (431). After a failure, the response must close the connection.
 */
belfry_status headers_validate(struct exchange *exchange, const struct header_summary *summary);

/* Logs a 414 or 431 response, at most once a second for each shard. */
void headers_log_rejection(struct shard *shard, unsigned status);

#endif
