/*
 * An exchange that reads a user's changes again and again, and rests in between: a held poll or a
 * stream. It keeps a cursor and no queue, so a slow client costs no more than a quick one.
 *
 * libmicrohttpd neither times a suspended connection nor sees its peer leave, so a follower has a
 * timer and a sensor of its own.
 */
#ifndef HTTP_API_FOLLOWER_H
#define HTTP_API_FOLLOWER_H

#include "http/exchange.h"

struct follower {
    struct extension extension;
    struct exchange *exchange;
    belfry_changes_query query;
    belfry_changes_summary summary; /* of the last read */
    int64_t expiry_ms;              /* of the token, on the loop's clock */
    bool dismissed;                 /* the peer has left or the server stops: finish now */

    struct task news;
    struct timer timer;
    struct sensor hangup;
    bool resting;
    bool stirred; /* since the last read began */
};

/* Fills a query from the request's `cursor` and `limit`. */
belfry_status changes_query_parse(struct exchange *exchange, belfry_changes_query *query);

/*
 * Takes a stream's slot, and makes the exchange's extension: `size` zeroed bytes that begin with a
 * follower, and are freed with the exchange.
 */
belfry_status follower_start(struct exchange *exchange, belfry_changes_query query, size_t size);

static inline struct follower *follower_of(const struct exchange *exchange)
{
    return OWNER_OF(exchange->extension, struct follower, extension);
}

/* As exchange_run: replaces `answer` with the changes since the last read. */
void follower_read(struct follower *follower, exchange_step then);

/* Suspends until there may be news, it is dismissed, the token expires, or `until_ms`. */
void follower_rest(struct follower *follower, int64_t until_ms, exchange_step next);

#endif
