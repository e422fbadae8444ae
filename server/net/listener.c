/* Binds tcp://, tls+tcp:// and ipc:// addresses, and accepts their connections. */
#include "net/listener.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/event_log.h"

enum {
    REST_MILLISECONDS = 50 /* without descriptors or memory, accepting again at once would spin */
};

/* What every link from this listener starts with. The admin port answers even when memory has run out. */
static ax_link new_link(const ax_listener *listener)
{
    return (ax_link){.port = listener->port,
                     .fronts = listener->fronts,
                     .config = listener->service->config,
                     .service = listener->service,
                     .budget = listener->port == AX_PORT_DATA ? &listener->service->budget : NULL,
                     .is_ipc = listener->url.is_ipc};
}

static ax_url_text name_of(const ax_listener *listener)
{
    return ax_url_format(&listener->url, listener->port == AX_PORT_ADMIN ? "http" : NULL);
}

static void log_failure(const ax_listener *listener, const char *cause)
{
    ax_log(AX_LOG_ERROR, "accept_failed", "%s: %s", name_of(listener).text, cause);
}

/* ---- On nng ---- */

static void on_accept(void *argument)
{
    ax_listener *listener = argument;
    pthread_mutex_lock(&listener->mutex);
    int failure = nng_aio_result(listener->accept);
    if (!failure && !listener->is_resting)
        ax_stream_link_adopt(listener->links, new_link(listener), nng_aio_get_output(listener->accept, 0),
                             listener->tls);
    listener->is_resting = failure && failure != NNG_ECONNABORTED && failure != NNG_ECONNRESET;
    if (!listener->is_closed && listener->is_resting) {
        log_failure(listener, failure == NNG_ENOFILES ? AX_LINK_NO_DESCRIPTORS : nng_strerror(failure));
        nng_sleep_aio(REST_MILLISECONDS, listener->accept);
    } else if (!listener->is_closed) {
        nng_stream_listener_accept(listener->socket, listener->accept);
    }
    pthread_mutex_unlock(&listener->mutex);
}

static ax_status check_nng(int failure, ax_error *error)
{
    return failure ? ax_error_set(error, AX_UNAVAILABLE, "cannot_listen", "%s", nng_strerror(failure))
                   : AX_OK;
}

static ax_status bind_ipc(ax_listener *listener, const char *url, ax_error *error)
{
    AX_TRY(check_nng(nng_stream_listener_alloc(&listener->socket, url), error));
    AX_TRY(check_nng(
        nng_stream_listener_set_int(listener->socket, NNG_OPT_IPC_PERMISSIONS, S_IRUSR | S_IWUSR), error));
    return check_nng(nng_stream_listener_listen(listener->socket), error);
}

static ax_status bind_tcp(ax_listener *listener, ax_error *error)
{
    int port;
    ax_url_text plain = ax_url_format(&listener->url, "tcp");
    AX_TRY(check_nng(nng_stream_listener_alloc(&listener->socket, plain.text), error));
    AX_TRY(check_nng(nng_stream_listener_set_bool(listener->socket, NNG_OPT_TCP_NODELAY, true), error));
    AX_TRY(check_nng(nng_stream_listener_set_bool(listener->socket, NNG_OPT_TCP_KEEPALIVE, true), error));
    AX_TRY(check_nng(nng_stream_listener_listen(listener->socket), error));
    AX_TRY(check_nng(nng_stream_listener_get_int(listener->socket, NNG_OPT_TCP_BOUND_PORT, &port), error));
    listener->url.port = (uint16_t)port;
    return AX_OK;
}

static ax_status listen_on_nng(ax_listener *listener, const char *url, ax_error *error)
{
    AX_TRY(listener->url.is_ipc ? bind_ipc(listener, url, error) : bind_tcp(listener, error));
    AX_TRY(check_nng(nng_aio_alloc(&listener->accept, on_accept, listener), error));
    pthread_mutex_lock(&listener->mutex);
    nng_stream_listener_accept(listener->socket, listener->accept);
    pthread_mutex_unlock(&listener->mutex);
    return AX_OK;
}

/* ---- For lanes ---- */

static void *accept_lanes(void *argument)
{
    ax_listener *listener = argument;
    for (bool is_closed = false; !is_closed;) {
        ax_link link = new_link(listener);
        ax_lane_socket accepted;
        int failure = ax_lane_socket_accept(listener->descriptor, &accepted, link.peer, sizeof link.peer);
        pthread_mutex_lock(&listener->mutex);
        if (!failure)
            ax_lane_adopt(listener->links, listener->lanes, link, accepted, listener->tls);
        is_closed = listener->is_closed;
        pthread_mutex_unlock(&listener->mutex);
        if (!is_closed && failure && failure != ECONNABORTED && failure != EINTR) {
            log_failure(listener,
                        failure == EMFILE || failure == ENFILE ? AX_LINK_NO_DESCRIPTORS : strerror(failure));
            poll(NULL, 0, REST_MILLISECONDS);
        }
    }
    return NULL;
}

static ax_status listen_for_lanes(ax_listener *listener, ax_error *error)
{
    AX_TRY(ax_lane_socket_listen(&listener->url, &listener->descriptor, error));
    listener->has_thread = pthread_create(&listener->thread, NULL, accept_lanes, listener) == 0;
    return listener->has_thread ? AX_OK
                                : ax_error_set(error, AX_RESOURCE_EXHAUSTED, "no_thread",
                                               "cannot start the listener's thread");
}

/* ---- Both kinds ---- */

ax_status ax_listener_reload(ax_listener *listener, ax_error *error)
{
    if (!listener->url.is_tls)
        return AX_OK;
    const ax_config *config = listener->service->config;
    ax_tls_context *fresh = ax_tls_server_context(
        &(ax_tls_files){config->tls_cert, config->tls_key, config->tls_client_ca}, error);
    if (!fresh)
        return error->code;
    pthread_mutex_lock(&listener->mutex);
    ax_tls_context_free(listener->tls);
    listener->tls = fresh;
    pthread_mutex_unlock(&listener->mutex);
    return AX_OK;
}

static ax_status start(ax_listener *listener, const char *address, ax_error *error)
{
    if (listener->port == AX_PORT_ADMIN)
        AX_TRY(ax_url_parse_host_and_port(address, AX_URL_TO_LISTEN, &listener->url, error));
    else
        AX_TRY(ax_url_parse(address, AX_URL_TO_LISTEN, &listener->url, error));
    AX_TRY(ax_listener_reload(listener, error));
    /* Any other file would be taken for a stale socket, and deleted. */
    struct stat status;
    if (listener->url.is_ipc && lstat(listener->url.host, &status) == 0 && !S_ISSOCK(status.st_mode))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_address",
                            "a file that is no socket has that path");
    return listener->lanes ? listen_for_lanes(listener, error) : listen_on_nng(listener, address, error);
}

ax_status ax_listener_open(ax_listener *listener, const char *address, ax_error *error)
{
    pthread_mutex_init(&listener->mutex, NULL);
    listener->descriptor = -1;
    if (start(listener, address, error) == AX_OK)
        return AX_OK;
    return ax_error_prefix(error, "cannot %s on %s: ",
                           listener->port == AX_PORT_ADMIN ? "open the admin port" : "listen", address);
}

void ax_listener_close(ax_listener *listener)
{
    pthread_mutex_lock(&listener->mutex);
    listener->is_closed = true;
    pthread_mutex_unlock(&listener->mutex);
    if (listener->descriptor >= 0) {
        ax_lane_socket_stop(&listener->url, listener->descriptor);
        if (listener->has_thread)
            pthread_join(listener->thread, NULL);
        close(listener->descriptor);
    }
    if (listener->socket)
        nng_stream_listener_close(listener->socket);
    if (listener->accept) {
        nng_aio_stop(listener->accept);
        nng_aio_free(listener->accept);
    }
    if (listener->socket)
        nng_stream_listener_free(listener->socket);
    /* The lock orders this after the last callback for ThreadSanitizer, which cannot see into nng. */
    pthread_mutex_lock(&listener->mutex);
    ax_tls_context_free(listener->tls);
    pthread_mutex_unlock(&listener->mutex);
    pthread_mutex_destroy(&listener->mutex);
}
