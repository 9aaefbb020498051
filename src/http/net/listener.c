#include "http/net/listener.h"

#include "base/error.h"
#include "http/net/thread.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define BACKLOG 65535 /* the kernel lowers it to net.core.somaxconn */
#define RETRY_US 50000

struct listener {
    int socket;
    char *address;
    listener_accept accept;
    void *context;
    pthread_t thread;
    atomic_bool closing;
};

static belfry_status resolve(const char *address, struct addrinfo **found, belfry_error *error)
{
    const char *colon = strrchr(address, ':');
    if (colon == NULL || colon == address ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, NULL, NULL)) {
        return FAIL(error, BELFRY_INVALID,
                    "the address to listen on must be HOST:PORT, such as 127.0.0.1:7474, not "
                    "\"%s\"",
                    address);
    }
    size_t bracket = address[0] == '[' && colon[-1] == ']';
    g_autofree char *host = g_strndup(address + bracket, (size_t)(colon - address) - 2 * bracket);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(host, colon + 1, &hints, found);
    if (failure != 0) {
        return FAIL(error, BELFRY_INVALID, "cannot listen on %s: %s", address,
                    gai_strerror(failure));
    }
    return BELFRY_OK;
}

static bool set_reuse_address(int descriptor, int enabled)
{
    return setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled) == 0;
}

/*
 * Sockets with SO_REUSEADDR can share a port until one listens, so another process could take the
 * port while the store opens. The option is therefore set only to bind past TIME_WAIT sockets.
 * The first attempt must be without it: Linux caches the option of a port's first socket.
 */
static bool bind_exclusively(int descriptor, const struct addrinfo *address)
{
    return bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 ||
           (errno == EADDRINUSE && set_reuse_address(descriptor, true) &&
            bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 &&
            set_reuse_address(descriptor, false));
}

/* Accepted sockets inherit TCP_NODELAY. Returns -1 with errno set if it fails. */
static int create_bound_socket(const struct addrinfo *address)
{
    int on = 1;
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor >= 0 && (setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
                            !bind_exclusively(descriptor, address))) {
        int cause = errno;
        close(descriptor);
        errno = cause;
        return -1;
    }
    return descriptor;
}

static char *bound_address(int descriptor)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(descriptor, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

belfry_status listener_bind(const char *address, struct listener **listener, belfry_error *error)
{
    struct addrinfo *found = NULL;
    TRY(resolve(address, &found, error));
    int descriptor = create_bound_socket(found);
    int cause = errno;
    freeaddrinfo(found);
    if (descriptor < 0) {
        return FAIL(error, BELFRY_IO, "cannot listen on %s: %s", address, g_strerror(cause));
    }
    *listener = g_new0(struct listener, 1);
    (*listener)->socket = descriptor;
    (*listener)->address = bound_address(descriptor);
    return BELFRY_OK;
}

/* listen repeats bind's conflict check, and accepted sockets inherit SO_REUSEADDR for a restart. */
belfry_status listener_listen(struct listener *listener, belfry_error *error)
{
    if (!set_reuse_address(listener->socket, true) || listen(listener->socket, BACKLOG) != 0) {
        return FAIL(error, BELFRY_IO, "cannot listen on %s: %s", listener->address,
                    g_strerror(errno));
    }
    return BELFRY_OK;
}

const char *listener_address(const struct listener *listener)
{
    return listener->address;
}

static void *accept_all(void *context)
{
    struct listener *listener = context;
    while (!listener->closing) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        int accepted = accept4(listener->socket, (struct sockaddr *)&peer, &size,
                               SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted >= 0) {
            listener->accept(listener->context, accepted, &peer, size);
        } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            g_usleep(RETRY_US);
        }
    }
    return NULL;
}

void listener_start(struct listener *listener, listener_accept accept, void *context)
{
    listener->accept = accept;
    listener->context = context;
    listener->thread = thread_start("belfry-listen", accept_all, listener);
}

void listener_close(struct listener *listener)
{
    listener->closing = true;
    shutdown(listener->socket, SHUT_RDWR); /* ends a waiting accept */
    if (listener->accept != NULL) {
        pthread_join(listener->thread, NULL);
    }
    close(listener->socket);
    g_free(listener->address);
    g_free(listener);
}
