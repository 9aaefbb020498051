#include "connection.h"

#include "sample.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#define PATIENCE_SECONDS 120
#define READ_BYTES ((size_t)64 * 1024)
#define QUOTED_BYTES 600

void connection_open(struct connection *connection, uint32_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int opened = socket(AF_INET, SOCK_STREAM, 0);
    if (opened < 0 || setsockopt(opened, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        setsockopt(opened, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        connect(opened, (struct sockaddr *)&address, sizeof address) != 0) {
        die("cannot connect to port %u: %s", port, g_strerror(errno));
    }
    *connection = (struct connection){.socket = opened};
}

void connection_send(struct connection *connection, struct slice request)
{
    connection->partial.size = 0;
    connection->sent_ns = clock_now_ns();
    for (size_t at = 0; at < request.size;) {
        ssize_t sent = send(connection->socket, request.data + at, request.size - at, MSG_NOSIGNAL);
        if (sent < 0) {
            die("cannot send: %s", g_strerror(errno));
        }
        at += (size_t)sent;
    }
}

static _Noreturn void refused(struct slice answer)
{
    size_t size = MIN(answer.size, QUOTED_BYTES);
    char quoted[QUOTED_BYTES];
    for (size_t i = 0; i < size; i++) {
        quoted[i] = g_ascii_isprint(answer.data[i]) ? answer.data[i] : (char)' ';
    }
    die("the server answered with an error: %.*s", (int)size, quoted);
}

bool connection_receive(struct connection *connection, framing frame)
{
    /* One buffer for all connections stays in the cache, and most answers come in one piece. */
    static char piece[READ_BYTES];
    ssize_t size = recv(connection->socket, piece, sizeof piece, 0);
    if (size < 0 && errno == EINTR) {
        return false;
    }
    if (size <= 0) {
        die("no answer: %s", size == 0 ? "the server closed the connection" : g_strerror(errno));
    }
    struct slice answer = {piece, (size_t)size};
    if (connection->partial.size > 0) {
        buffer_append(&connection->partial, answer);
        answer = buffer_slice(&connection->partial);
    }
    enum frame state = frame(answer);
    if (state == FRAME_FAILED) {
        refused(answer);
    }
    if (state == FRAME_PARTIAL && connection->partial.size == 0) {
        buffer_append(&connection->partial, answer);
    }
    connection->answer_bytes = answer.size;
    return state == FRAME_WHOLE;
}

void connection_await(struct connection *connection, framing frame)
{
    while (!connection_receive(connection, frame)) {
    }
}

void connection_watch(struct connection *connection, int poller)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = connection};
    if (epoll_ctl(poller, EPOLL_CTL_ADD, connection->socket, &event) != 0) {
        die("cannot watch a connection: %s", g_strerror(errno));
    }
}

int connections_wait(int poller, struct epoll_event events[static CONNECTION_EVENTS])
{
    int count = epoll_wait(poller, events, CONNECTION_EVENTS, PATIENCE_SECONDS * 1000);
    if (count == 0) {
        die("no answer within %d s", PATIENCE_SECONDS);
    }
    return MAX(count, 0);
}
