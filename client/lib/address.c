/* Parses nng's URLs and connects to them. */
#include "address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "deadline.h"

enum {
    MAX_PORT = 65535
};

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static ax_status refuse(const char *url, const char *why, ax_error *error)
{
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_address", "the address \"%s\" %s", url, why);
}

static ax_status parse_host_and_port(const char *text, ax_arena *arena, ax_address *address, ax_error *error)
{
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text)
        return refuse(address->url, "needs HOST:PORT", error);
    address->port = colon + 1;
    long port = address->port[strspn(address->port, "0123456789")] ? 0 : strtol(address->port, NULL, 10);
    if (port < 1 || port > MAX_PORT)
        return refuse(address->url, "needs a port from 1 to 65535", error);
    size_t length = (size_t)(colon - text);
    size_t bracket = length > 2 && text[0] == '[' && colon[-1] == ']';
    address->host = ax_arena_substring(arena, text + bracket, length - 2 * bracket, error);
    return address->host ? AX_OK : error->code;
}

ax_status ax_address_parse(const char *url, ax_arena *arena, ax_address *address, ax_error *error)
{
    *address = (ax_address){.url = ax_arena_text(arena, url ? url : "", error)};
    if (!address->url)
        return error->code;
    if ((address->host = after(address->url, "ipc://"))) {
        address->is_ipc = true;
        bool fits = *address->host && strlen(address->host) < sizeof((struct sockaddr_un){0}.sun_path);
        return fits ? AX_OK : refuse(address->url, "needs a path of 1 to 107 bytes", error);
    }
    const char *rest = after(address->url, "tls+tcp://");
    address->is_tls = rest != NULL;
    if (!rest && !(rest = after(address->url, "tcp://")))
        return refuse(address->url, "must start with tcp://, tls+tcp:// or ipc://", error);
    return parse_host_and_port(rest, arena, address, error);
}

/* Returns 0 or an errno. */
static int finish_connecting(int descriptor, const struct sockaddr *target, socklen_t size, double deadline)
{
    while (connect(descriptor, target, size) != 0) {
        if (errno == EAGAIN && ax_now() < deadline) {
            /* A Unix socket's backlog is full, and there is no event for when it has room. */
            ax_wait_until(-1, 0, ax_now() + 1e-3);
            continue;
        }
        if (errno != EINPROGRESS && errno != EINTR)
            return errno;
        int failure = ETIMEDOUT;
        if (ax_wait_until(descriptor, POLLOUT, deadline))
            getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
        return failure;
    }
    return 0;
}

static int connect_to(const struct sockaddr *target, socklen_t size, double deadline, int *descriptor)
{
    int fresh = socket(target->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fresh < 0)
        return errno;
    if (target->sa_family != AF_UNIX)
        setsockopt(fresh, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    else /* unlike TCP's, its buffer does not grow, and what it cannot take must be copied again */
        setsockopt(fresh, SOL_SOCKET, SO_SNDBUF, &(int){1 << 20}, sizeof(int));
    int failure = finish_connecting(fresh, target, size, deadline);
    if (failure)
        close(fresh);
    else
        *descriptor = fresh;
    return failure;
}

/* Returns NULL, or the cause of the failure. */
static const char *dial_tcp(const ax_address *address, double deadline, int *descriptor)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(address->host, address->port, &hints, &found);
    if (failure)
        return gai_strerror(failure);
    failure = EHOSTUNREACH;
    for (const struct addrinfo *each = found; each && failure; each = each->ai_next) {
        /* One that does not answer must leave time for the others. */
        double own_deadline = each->ai_next ? (ax_now() + deadline) / 2 : deadline;
        failure = connect_to(each->ai_addr, each->ai_addrlen, own_deadline, descriptor);
    }
    freeaddrinfo(found);
    return failure ? strerror(failure) : NULL;
}

static const char *dial_ipc(const ax_address *address, double deadline, int *descriptor)
{
    struct sockaddr_un target = {.sun_family = AF_UNIX};
    memcpy(target.sun_path, address->host, strlen(address->host) + 1);
    int failure = connect_to((struct sockaddr *)&target, sizeof target, deadline, descriptor);
    return failure ? strerror(failure) : NULL;
}

ax_status ax_address_dial(const ax_address *address, double deadline, int *descriptor, ax_error *error)
{
    const char *cause = (address->is_ipc ? dial_ipc : dial_tcp)(address, deadline, descriptor);
    if (cause)
        return ax_error_set(error, AX_UNAVAILABLE, "cannot_connect", "cannot connect to %s: %s", address->url,
                            cause);
    return AX_OK;
}
