/*
 * The load generator for Belfry and every peer alike: one thread, one request in flight on each
 * connection, and one send and one receive for most requests.
 *
 *     bench-replay SCRIPT OPENING PORT PROTOCOL CONNECTIONS PAUSE_US
 *
 * Each connection first goes through the OPENING records, which log in and prepare statements.
 * With a pause, it asks in rounds, once on each connection, and rests in between.
 */
#include "connection.h"
#include "sample.h"

struct replay {
    struct script script;
    framing frame;
    int poller;
    struct connection *connections;
    uint32_t connection_count;
    uint32_t pause_us;
};

static bool replay_issue(struct replay *replay, struct sample *sample,
                         struct connection *connection, uint64_t now_ns)
{
    if (!sample_issue(sample, now_ns)) {
        return false;
    }
    connection_send(connection, script_next(&replay->script));
    return true;
}

/* Records the answers that are in, and returns how many connections that leaves idle. */
static uint32_t replay_collect(struct replay *replay, struct sample *sample)
{
    struct epoll_event events[CONNECTION_EVENTS];
    int count = connections_wait(replay->poller, events);
    uint32_t idle = 0;
    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;
        if (connection_receive(connection, replay->frame)) {
            uint64_t now_ns = clock_now_ns();
            sample_record(sample, now_ns - connection->sent_ns, connection->answer_bytes);
            idle += replay->pause_us > 0 || !replay_issue(replay, sample, connection, now_ns);
        }
    }
    return idle;
}

static void replay_take(struct sample *sample, void *context)
{
    struct replay *replay = context;
    for (;;) {
        uint32_t busy = 0;
        while (busy < replay->connection_count &&
               replay_issue(replay, sample, &replay->connections[busy], clock_now_ns())) {
            busy++;
        }
        if (busy == 0) {
            return;
        }
        while (busy > 0) {
            busy -= replay_collect(replay, sample);
        }
        if (replay->pause_us > 0) {
            g_usleep(replay->pause_us);
        }
    }
}

static void replay_connect(struct replay *replay, struct connection *connection, uint32_t port)
{
    connection_open(connection, port);
    for (uint32_t i = 0; i < replay->script.opening; i++) {
        connection_send(connection, replay->script.records.items[i]);
        connection_await(connection, replay->frame);
    }
    connection_watch(connection, replay->poller);
}

int main(int count, char **arguments)
{
    static struct replay replay;
    if (count != 7 || framing_find(arguments[4]) == NULL) {
        die("usage: bench-replay SCRIPT OPENING PORT PROTOCOL CONNECTIONS PAUSE_US");
    }
    script_load(&replay.script, arguments[1], argument_number(arguments[2]));
    replay.frame = framing_find(arguments[4]);
    replay.connection_count = argument_number(arguments[5]);
    replay.pause_us = argument_number(arguments[6]);
    replay.poller = epoll_create1(0);
    replay.connections = g_new(struct connection, replay.connection_count);
    for (uint32_t i = 0; i < replay.connection_count; i++) {
        replay_connect(&replay, &replay.connections[i], argument_number(arguments[3]));
    }
    samples_serve(&replay.script, replay_take, &replay);
    return 0;
}
