#include "http/api/follower.h"
#include "http/api/sync.h"
#include "http/limits.h"
#include "http/reply.h"

struct poll {
    struct follower follower;
    int64_t until_ms;
};

static belfry_status read_once(struct exchange *exchange, belfry_reader *reader)
{
    belfry_changes_query query;
    TRY(changes_query_parse(exchange, &query));
    return belfry_read_changes(reader, exchange->user, &query, &exchange->answer, NULL,
                               &exchange->error);
}

static void poll_read(struct exchange *exchange);

static void poll_decide(struct exchange *exchange)
{
    struct follower *follower = follower_of(exchange);
    int64_t until_ms = OWNER_OF(follower, struct poll, follower)->until_ms;
    if (exchange->status != BELFRY_OK || follower->summary.count > 0 || follower->summary.more ||
        follower->dismissed || exchange->shard->loop.now_ms >= until_ms) {
        reply_outcome(exchange);
    } else {
        follower_rest(follower, until_ms, poll_read);
    }
}

/* The last read is a real one too, so that even an empty answer has the newest cursor. */
static void poll_read(struct exchange *exchange)
{
    follower_read(follower_of(exchange), poll_decide);
}

static belfry_status poll_start(struct exchange *exchange, uint64_t wait_s)
{
    belfry_changes_query query;
    TRY(changes_query_parse(exchange, &query));
    TRY(follower_start(exchange, query, sizeof(struct poll)));
    struct follower *follower = follower_of(exchange);
    int64_t until_ms =
        exchange->start_us / G_TIME_SPAN_MILLISECOND + (int64_t)wait_s * SECOND_MS + 1;
    OWNER_OF(follower, struct poll, follower)->until_ms = MIN(until_ms, follower->expiry_ms);
    return BELFRY_OK;
}

void answer_changes(struct exchange *exchange)
{
    uint64_t wait_s = 0;
    belfry_status status =
        query_number(&exchange->query, PARAMETER_WAIT, 0, LIMIT_WAIT_S, &wait_s, &exchange->error);
    /* A client without a cursor asks where to begin, and needs to know before it waits. */
    if (status == BELFRY_OK && (wait_s == 0 || exchange->query.values[PARAMETER_CURSOR] == NULL)) {
        exchange_run(exchange, read_once, reply_outcome);
    } else if (status == BELFRY_OK && poll_start(exchange, wait_s) == BELFRY_OK) {
        poll_read(exchange);
    } else {
        reply_error(exchange);
    }
}
