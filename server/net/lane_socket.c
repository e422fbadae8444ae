/* Binds and accepts as nng's listeners do, so that a URL means the same for both kinds. */
#include "net/lane_socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"

enum {
    IPC_SEND_BUFFER = 1 << 20 /* unlike TCP's, it does not grow */
};

typedef union {
    struct sockaddr any;
    struct sockaddr_in version4;
    struct sockaddr_in6 version6;
    struct sockaddr_un path;
} socket_name;

static ax_status cannot_listen(const char *cause, ax_error *error)
{
    return ax_error_set(error, AX_UNAVAILABLE, "cannot_listen", "%s", cause);
}

static void set_option(int descriptor, int level, int option, int value)
{
    setsockopt(descriptor, level, option, &value, sizeof value);
}

static ax_status bind_and_listen(const struct sockaddr *name, socklen_t size, int *listening, ax_error *error)
{
    int fresh = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fresh < 0)
        return cannot_listen(strerror(errno), error);
    set_option(fresh, SOL_SOCKET, SO_REUSEADDR, 1);
    /* A socket's file takes its mode from the socket. */
    if ((name->sa_family == AF_UNIX && fchmod(fresh, S_IRUSR | S_IWUSR) != 0) ||
        bind(fresh, name, size) != 0 || listen(fresh, SOMAXCONN) != 0) {
        cannot_listen(strerror(errno), error);
        close(fresh);
        return error->code;
    }
    *listening = fresh;
    return AX_OK;
}

/* A socket's file outlasts a server that was killed, and then refuses connections. */
static void remove_if_stale(const socket_name *name)
{
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return;
    if (connect(probe, &name->any, sizeof name->path) != 0 && errno == ECONNREFUSED)
        unlink(name->path.sun_path);
    close(probe);
}

static ax_status listen_on_port(ax_url *url, int *listening, ax_error *error)
{
    char port[8];
    ax_text_format(port, sizeof port, "%u", url->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE | AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(strcmp(url->host, "*") == 0 ? NULL : url->host, port, &hints, &found);
    if (failure)
        return cannot_listen(gai_strerror(failure), error);
    ax_status status = bind_and_listen(found->ai_addr, found->ai_addrlen, listening, error);
    freeaddrinfo(found);
    socket_name bound = {0};
    if (status == AX_OK && getsockname(*listening, &bound.any, &(socklen_t){sizeof bound}) == 0)
        url->port =
            ntohs(bound.any.sa_family == AF_INET6 ? bound.version6.sin6_port : bound.version4.sin_port);
    return status;
}

ax_status ax_lane_socket_listen(ax_url *url, int *listening, ax_error *error)
{
    if (!url->is_ipc)
        return listen_on_port(url, listening, error);
    socket_name name = {.path.sun_family = AF_UNIX};
    memcpy(name.path.sun_path, url->host, strlen(url->host) + 1);
    remove_if_stale(&name);
    return bind_and_listen(&name.any, sizeof name.path, listening, error);
}

static void prepare(int descriptor, const socket_name *name, socklen_t size, char *peer, size_t peer_size)
{
    if (name->any.sa_family == AF_UNIX) {
        set_option(descriptor, SOL_SOCKET, SO_SNDBUF, IPC_SEND_BUFFER);
        ax_text_format(peer, peer_size, "ipc peer");
        return;
    }
    set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(&name->any, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    ax_text_format(peer, peer_size, name->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int ax_lane_socket_accept(int listening, ax_lane_socket *accepted, char *peer, size_t peer_size)
{
    /* First, so that a lack of descriptors delays a connection rather than ending it. */
    if ((accepted->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return errno;
    socket_name name = {0};
    socklen_t size = sizeof name;
    if ((accepted->descriptor = accept4(listening, &name.any, &size, SOCK_CLOEXEC)) < 0) {
        int failure = errno;
        close(accepted->alarm);
        return failure;
    }
    prepare(accepted->descriptor, &name, size, peer, peer_size);
    return 0;
}

void ax_lane_socket_stop(const ax_url *url, int listening)
{
    shutdown(listening, SHUT_RDWR);
    if (url->is_ipc)
        unlink(url->host);
}
