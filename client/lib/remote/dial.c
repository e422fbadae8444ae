/* Connects to TCP and Unix sockets. */
#include "remote/dial.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "remote/deadline.h"

enum {
    SILENT_MILLISECONDS = 2200
};

/* Returns 0 or an errno. */
static int finish_connecting(int descriptor, const struct sockaddr *target, socklen_t size, double deadline)
{
    while (connect(descriptor, target, size) != 0) {
        if (errno == EAGAIN && ax_clock_seconds() < deadline) {
            /* A Unix socket's backlog is full, and there is no event for when it has room. */
            ax_wait_until(-1, 0, ax_clock_seconds() + 1e-3);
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

static int connect_to(const struct sockaddr *target, socklen_t size, double deadline,
                      ax_descriptor *descriptor)
{
    ax_fork_lock();
    int fresh = socket(target->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int failure = errno;
    if (fresh >= 0)
        ax_descriptor_adopt(descriptor, fresh);
    ax_fork_unlock();
    if (fresh < 0)
        return failure;
    if (target->sa_family != AF_UNIX)
        setsockopt(fresh, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    else /* unlike TCP's, its buffer does not grow, and what it cannot take must be copied again */
        setsockopt(fresh, SOL_SOCKET, SO_SNDBUF, &(int){1 << 20}, sizeof(int));
    failure = finish_connecting(fresh, target, size, deadline);
    struct timeval patience = {.tv_usec = (long)(AX_RECEIVE_SECONDS * 1e6)};
    if (!failure && (setsockopt(fresh, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
                     fcntl(fresh, F_SETFL, 0) != 0))
        failure = errno;
    if (failure)
        ax_descriptor_close(descriptor);
    return failure;
}

static int connect_to_any(const struct addrinfo *found, double deadline, ax_descriptor *descriptor)
{
    int failure = EHOSTUNREACH;
    for (const struct addrinfo *each = found; each && failure; each = each->ai_next) {
        /* One that does not answer must leave time for the others. */
        double own_deadline = each->ai_next ? (ax_clock_seconds() + deadline) / 2 : deadline;
        failure = connect_to(each->ai_addr, each->ai_addrlen, own_deadline, descriptor);
    }
    return failure;
}

static ax_status cannot_connect(const ax_address *address, const char *cause, ax_error *error)
{
    return ax_error_set(error, AX_UNAVAILABLE, "cannot_connect", "cannot connect to %s: %s", address->text,
                        cause);
}

ax_status ax_dial(const ax_address *address, double seconds, ax_descriptor *descriptor, ax_error *error)
{
    const ax_url *url = &address->url;
    int failure;
    if (url->is_ipc) {
        struct sockaddr_un target = {.sun_family = AF_UNIX};
        memcpy(target.sun_path, url->host, strlen(url->host) + 1);
        failure =
            connect_to((struct sockaddr *)&target, sizeof target, ax_clock_seconds() + seconds, descriptor);
    } else {
        char port[8];
        snprintf(port, sizeof port, "%u", url->port);
        struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
        if ((failure = getaddrinfo(url->host, port, &hints, &found)))
            return cannot_connect(address, gai_strerror(failure), error);
        failure = connect_to_any(found, ax_clock_seconds() + seconds, descriptor);
        freeaddrinfo(found);
    }
    return failure ? cannot_connect(address, strerror(failure), error) : AX_OK;
}

void ax_socket_watch_host(int descriptor)
{
    setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, &(int){1}, sizeof(int));
    setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, &(int){1}, sizeof(int));
}

/* TCP_USER_TIMEOUT would be simpler, but it also ends a connection whose server is too busy to read. */
bool ax_socket_host_is_silent(int descriptor)
{
    struct tcp_info info;
    return getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
           info.tcpi_last_ack_recv >= SILENT_MILLISECONDS && (info.tcpi_unacked > 0 || info.tcpi_probes >= 2);
}
