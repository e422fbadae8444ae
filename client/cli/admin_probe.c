/* Makes one HTTP request, for /readyz, and reads the status line of its answer. */
#include "admin_probe.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/text.h"

static const char request[] = "GET /readyz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";

/* Returns 0 and the three digits of the status, or else an errno. */
static int ask(const struct addrinfo *peer, double timeout_seconds, char status[4])
{
    char line[sizeof "HTTP/1.1 200"] = "";
    struct timeval timeout = {.tv_sec = (time_t)timeout_seconds};
    timeout.tv_usec = (suseconds_t)(1e6 * (timeout_seconds - (double)timeout.tv_sec));
    int descriptor = socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return errno;
    errno = ECONNRESET;
    bool is_answered = setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
                       setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
                       connect(descriptor, peer->ai_addr, peer->ai_addrlen) == 0 &&
                       send(descriptor, request, strlen(request), MSG_NOSIGNAL) > 0 &&
                       recv(descriptor, line, sizeof line - 1, MSG_WAITALL) == sizeof line - 1;
    int failure = is_answered ? 0 : errno == EAGAIN || errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(descriptor);
    if (is_answered && strncmp(line, "HTTP/1.", strlen("HTTP/1.")) != 0)
        return EPROTO;
    memcpy(status, line + sizeof line - 4, 4);
    return failure;
}

ax_status ax_probe_admin(const char *address, double timeout_seconds, ax_error *error)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_address",
                            "--admin must be HOST:PORT, not \"%s\"", address);
    char host[NI_MAXHOST], status[4] = "";
    int brackets = address[0] == '[' && colon[-1] == ']';
    ax_text_format(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets, address + brackets);
    struct addrinfo *peers;
    int failure = getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &peers);
    if (failure)
        return ax_error_set(error, AX_UNAVAILABLE, "unreachable", "%s: %s", address, gai_strerror(failure));
    failure = ENOENT;
    for (const struct addrinfo *peer = peers; peer && failure; peer = peer->ai_next)
        failure = ask(peer, timeout_seconds, status);
    freeaddrinfo(peers);
    if (failure)
        return ax_error_set(error, AX_UNAVAILABLE, "unreachable", "%s: %s", address, strerror(failure));
    if (strcmp(status, "200") != 0)
        return ax_error_set(error, AX_UNAVAILABLE, "not_ready", "the server is not ready: /readyz gave %s",
                            status);
    return AX_OK;
}
