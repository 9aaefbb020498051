/*
 * Holds live streams open, and times a publish until each of them has it.
 *
 *     bench-streams SCRIPT PUBLISH_PORT STREAM_PORT
 *
 * The script's first record is the publish, and each of the others opens a stream. A sample is one
 * publish. Its text holds a '~', and nothing else that the streams carry may.
 */
#include "connection.h"
#include "sample.h"

#include <unistd.h>

struct streams {
    struct script script;
    int poller;
    uint32_t publish_port;
    struct connection *connections;
    uint32_t count;
};

static enum frame frame_delivery(struct slice received)
{
    return memchr(received.data, '~', received.size) != NULL ? FRAME_WHOLE : FRAME_PARTIAL;
}

/* Returns how many streams got the publish that was sent at `sent_ns`. */
static uint32_t streams_collect(struct streams *streams, struct sample *sample, uint64_t sent_ns)
{
    struct epoll_event events[CONNECTION_EVENTS];
    int count = connections_wait(streams->poller, events);
    uint32_t reached = 0;
    for (int i = 0; i < count; i++) {
        struct connection *stream = events[i].data.ptr;
        stream->partial.size = 0;
        if (connection_receive(stream, frame_delivery)) {
            sample_record(sample, clock_now_ns() - sent_ns, stream->answer_bytes);
            reached++;
        }
    }
    return reached;
}

static void streams_take(struct sample *sample, void *context)
{
    struct streams *streams = context;
    struct connection publisher;
    connection_open(&publisher, streams->publish_port);
    connection_send(&publisher, streams->script.records.items[0]);
    for (uint32_t reached = 0; reached < streams->count;) {
        reached += streams_collect(streams, sample, publisher.sent_ns);
    }
    connection_await(&publisher, frame_http_head);
    belfry_buffer_free(&publisher.partial);
    close(publisher.socket);
}

int main(int count, char **arguments)
{
    static struct streams streams;
    if (count != 4) {
        die("usage: bench-streams SCRIPT PUBLISH_PORT STREAM_PORT");
    }
    script_load(&streams.script, arguments[1], 1);
    streams.publish_port = argument_number(arguments[2]);
    streams.poller = epoll_create1(0);
    streams.count = streams.script.records.count - 1;
    streams.connections = g_new(struct connection, streams.count);
    for (uint32_t i = 0; i < streams.count; i++) {
        connection_open(&streams.connections[i], argument_number(arguments[3]));
        connection_send(&streams.connections[i], script_next(&streams.script));
        connection_await(&streams.connections[i], frame_http_head);
        connection_watch(&streams.connections[i], streams.poller);
    }
    samples_serve(&streams.script, streams_take, &streams);
    return 0;
}
