/*
 * Server-Sent Events. libmicrohttpd pulls bytes when the socket has room, and the next event is
 * read only once the last has gone. So a stalled reader holds one event, and none of the store.
 */
#include "base/buffer.h"
#include "http/api/follower.h"
#include "http/api/sync.h"
#include "http/limits.h"
#include "http/log.h"
#include "http/reply.h"

#define BLOCK_BYTES KIB           /* each stream keeps one, though only HTTP/1.0 uses it */
#define MAX_CHUNK_BYTES (6 * KIB) /* bounds the pool pages that a large event leaves resident */

struct stream {
    struct follower follower;
    int64_t heartbeat_ms; /* when the next event is due, even an empty one */
    size_t sent;          /* of the exchange's `answer`, once that is an event */
    bool has_event;
    bool promised_more; /* the last event had `more`, so the client waits for one without */
    bool ended;
};

static struct stream *stream_of(const struct exchange *exchange)
{
    return OWNER_OF(follower_of(exchange), struct stream, follower);
}

/* Turns the JSON in `answer` into an event. */
static void wrap_event(struct exchange *exchange, const char *name, const char *id)
{
    char head[64 + BELFRY_CURSOR_SIZE];
    char *end = g_stpcpy(g_stpcpy(head, "event: "), name);
    if (id != NULL) {
        end = g_stpcpy(g_stpcpy(end, "\nid: "), id);
    }
    size_t size = (size_t)(g_stpcpy(end, "\ndata: ") - head);
    belfry_buffer *answer = &exchange->answer;
    buffer_reserve(answer, size + 2);
    memmove(answer->data + size, answer->data, answer->size);
    memcpy(answer->data, head, size);
    answer->size += size;
    buffer_append_text(answer, "\n\n");
    stream_of(exchange)->has_event = true;
    stream_of(exchange)->sent = 0;
}

static void end_with_event(struct exchange *exchange, const char *name, const char *code,
                           const char *message)
{
    answer_set_error(exchange, code, message);
    wrap_event(exchange, name, NULL);
    stream_of(exchange)->ended = true;
}

/* Rounded down, so that the heartbeats of many streams share one round of the loop. */
static int64_t next_heartbeat_ms(const struct exchange *exchange)
{
    int64_t interval_ms = exchange->service->options.heartbeat_ms;
    int64_t due_ms = exchange->shard->loop.now_ms + interval_ms;
    return due_ms - due_ms % MAX(interval_ms / 48, 1);
}

static void stream_read(struct exchange *exchange);

static void stream_rest(struct exchange *exchange)
{
    follower_rest(follower_of(exchange), stream_of(exchange)->heartbeat_ms, stream_read);
}

/* After a failure the stream just ends, and the client resumes from the last id that it got. */
static void take_changes(struct exchange *exchange)
{
    struct stream *stream = stream_of(exchange);
    const belfry_changes_summary *summary = &stream->follower.summary;
    if (exchange->status == BELFRY_RESYNC) {
        end_with_event(exchange, "resync", "resync", exchange->error.message);
    } else if (exchange->status != BELFRY_OK) {
        log_error(&exchange->error);
        stream->ended = true;
    } else if (exchange_hold_answer(exchange, &exchange->answer) != BELFRY_OK) {
        stream->ended = true;
    } else if (summary->count > 0 || summary->more || stream->promised_more ||
               exchange->shard->loop.now_ms >= stream->heartbeat_ms) {
        wrap_event(exchange, "changes", summary->cursor);
        stream->heartbeat_ms = next_heartbeat_ms(exchange);
        stream->promised_more = summary->more;
    }
    exchange->next = summary->more ? stream_read : stream_rest;
}

static void stream_read(struct exchange *exchange)
{
    struct stream *stream = stream_of(exchange);
    if (stream->follower.dismissed) {
        stream->ended = true;
    } else if (exchange->shard->loop.now_ms >= stream->follower.expiry_ms) {
        end_with_event(exchange, "expired", "unauthorized", "the token has expired");
    } else {
        follower_read(&stream->follower, take_changes);
    }
}

static ssize_t on_room(struct exchange *exchange, char *room, size_t room_size)
{
    struct stream *stream = stream_of(exchange);
    while (!stream->has_event && !stream->ended && !exchange->suspended) {
        exchange_proceed(exchange);
    }
    if (!stream->has_event) {
        return stream->ended ? MHD_CONTENT_READER_END_OF_STREAM : 0;
    }
    size_t size = MIN(MIN(room_size, MAX_CHUNK_BYTES), exchange->answer.size - stream->sent);
    memcpy(room, exchange->answer.data + stream->sent, size);
    stream->sent += size;
    if (stream->sent == exchange->answer.size) {
        stream->has_event = false;
        exchange_drop_answer(exchange);
        exchange_hold(exchange, RESOURCE_BYTES, 0);
    }
    return (ssize_t)size;
}

/* The first read comes before the head, so that a bad cursor can still be a 400. */
static void stream_open(struct exchange *exchange)
{
    if (exchange->status != BELFRY_RESYNC &&
        (exchange->status != BELFRY_OK ||
         exchange_hold_answer(exchange, &exchange->answer) != BELFRY_OK)) {
        reply_error(exchange);
        return;
    }
    take_changes(exchange);
    reply_stream(exchange, "text/event-stream", BLOCK_BYTES, on_room);
}

static belfry_status stream_start(struct exchange *exchange)
{
    belfry_changes_query query;
    TRY(changes_query_parse(exchange, &query));
    const char *last_id = exchange_header(exchange, "Last-Event-ID");
    if (last_id != NULL && *last_id != '\0') {
        query.cursor = last_id;
    }
    return follower_start(exchange, query, sizeof(struct stream));
}

void answer_events(struct exchange *exchange)
{
    if (stream_start(exchange) == BELFRY_OK) {
        follower_read(follower_of(exchange), stream_open);
    } else {
        reply_error(exchange);
    }
}
