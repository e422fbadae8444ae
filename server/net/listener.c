/* Binds tcp://, tls+tcp:// and ipc:// addresses, and accepts their connections. */
#include "net/listener.h"

#include <sys/stat.h>

#include "platform/event_log.h"

enum {
    REST_MILLISECONDS = 50,
};

/* What every link from this listener starts with. */
static ax_link new_link(const ax_listener *listener)
{
    return (ax_link){.fronts = listener->fronts,
                     .config = listener->service->config,
                     .service = listener->service,
                     .budget = &listener->service->budget,
                     .is_ipc = listener->url.is_ipc};
}

static void on_accept(void *argument)
{
    ax_listener *listener = argument;
    pthread_mutex_lock(&listener->mutex);
    int failure = nng_aio_result(listener->accept);
    if (!failure && !listener->is_resting)
        ax_stream_link_adopt(listener->links, new_link(listener), nng_aio_get_output(listener->accept, 0),
                             listener->tls);
    /* Without descriptors or memory, accepting again at once would spin. */
    listener->is_resting = failure && failure != NNG_ECONNABORTED && failure != NNG_ECONNRESET;
    if (!listener->is_closed && listener->is_resting) {
        ax_log(AX_LOG_ERROR, "accept_failed", "%s: %s", ax_url_format(&listener->url, NULL).text,
               nng_strerror(failure));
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
    /* nng would take any file for a stale socket, and delete it. */
    struct stat status;
    if (lstat(listener->url.host, &status) == 0 && !S_ISSOCK(status.st_mode))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_address",
                            "a file that is no socket has that path");
    AX_TRY(check_nng(nng_stream_listener_alloc(&listener->socket, url), error));
    AX_TRY(check_nng(
        nng_stream_listener_set_int(listener->socket, NNG_OPT_IPC_PERMISSIONS, S_IRUSR | S_IWUSR), error));
    return check_nng(nng_stream_listener_listen(listener->socket), error);
}

static ax_status bind_tcp(ax_listener *listener, ax_error *error)
{
    int port;
    AX_TRY(check_nng(nng_stream_listener_alloc(&listener->socket, ax_url_format(&listener->url, "tcp").text),
                     error));
    AX_TRY(check_nng(nng_stream_listener_set_bool(listener->socket, NNG_OPT_TCP_NODELAY, true), error));
    AX_TRY(check_nng(nng_stream_listener_set_bool(listener->socket, NNG_OPT_TCP_KEEPALIVE, true), error));
    AX_TRY(check_nng(nng_stream_listener_listen(listener->socket), error));
    AX_TRY(check_nng(nng_stream_listener_get_int(listener->socket, NNG_OPT_TCP_BOUND_PORT, &port), error));
    listener->url.port = (uint16_t)port;
    return AX_OK;
}

static ax_status load_tls(ax_listener *listener, ax_error *error)
{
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

static ax_status bind_url(ax_listener *listener, const char *url, ax_error *error)
{
    AX_TRY(ax_url_parse(url, AX_URL_TO_LISTEN, &listener->url, error));
    if (listener->url.is_tls)
        AX_TRY(load_tls(listener, error));
    return listener->url.is_ipc ? bind_ipc(listener, url, error) : bind_tcp(listener, error);
}

ax_status ax_listener_open(ax_listener *listener, const char *url, ax_error *error)
{
    pthread_mutex_init(&listener->mutex, NULL);
    if (bind_url(listener, url, error) != AX_OK ||
        check_nng(nng_aio_alloc(&listener->accept, on_accept, listener), error) != AX_OK)
        return ax_error_prefix(error, "cannot listen on %s: ", url);
    pthread_mutex_lock(&listener->mutex);
    nng_stream_listener_accept(listener->socket, listener->accept);
    pthread_mutex_unlock(&listener->mutex);
    return AX_OK;
}

ax_status ax_listener_reload(ax_listener *listener, ax_error *error)
{
    return listener->tls ? load_tls(listener, error) : AX_OK;
}

void ax_listener_close(ax_listener *listener)
{
    pthread_mutex_lock(&listener->mutex);
    listener->is_closed = true;
    pthread_mutex_unlock(&listener->mutex);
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
