/* Binds tcp://, tls+tcp:// and ipc:// addresses, and accepts their connections. */
#include "net/listener.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/text.h"
#include "observe/log.h"

enum {
    REST_MILLISECONDS = 50,
    MAX_HOST = 255,
};

/* The rest of `url`, or NULL if it has another scheme. */
static const char *after_scheme(const char *url, const char *scheme)
{
    return strncmp(url, scheme, strlen(scheme)) == 0 ? url + strlen(scheme) : NULL;
}

static ax_status bad_address(ax_error *error, const char *fault)
{
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_address", "%s", fault);
}

ax_status ax_address_split(const char *address, int *host_length, ax_error *error)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || colon - address > MAX_HOST || strpbrk(address, "/?#@"))
        return bad_address(error, "the address must be HOST:PORT");
    size_t digits = strspn(colon + 1, "0123456789");
    if (digits == 0 || digits > 5 || colon[1 + digits] || strtol(colon + 1, NULL, 10) > UINT16_MAX)
        return bad_address(error, "the port must be a number from 0 to 65535");
    *host_length = (int)(colon - address);
    return AX_OK;
}

static void on_accept(void *argument)
{
    ax_listener *listener = argument;
    pthread_mutex_lock(&listener->mutex);
    int failure = nng_aio_result(listener->accept);
    if (!failure && !listener->is_resting)
        ax_connections_adopt(listener->connections, nng_aio_get_output(listener->accept, 0), listener->is_ipc,
                             listener->tls);
    /* Without descriptors or memory, accepting again at once would spin. */
    listener->is_resting = failure && failure != NNG_ECONNABORTED && failure != NNG_ECONNRESET;
    if (!listener->is_closed && listener->is_resting) {
        ax_log(AX_LOG_ERROR, "accept_failed", "%s: %s", listener->url, nng_strerror(failure));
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

static ax_status bind_ipc(ax_listener *listener, const char *url, const char *path, ax_error *error)
{
    if (!path[0] || strlen(path) >= sizeof((struct sockaddr_un){0}.sun_path))
        return bad_address(error, "a socket's path must have 1 to 107 bytes");
    /* nng would take any file for a stale socket, and delete it. */
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return bad_address(error, "a file that is no socket has that path");
    listener->is_ipc = true;
    ax_text_format(listener->url, sizeof listener->url, "%s", url);
    AX_TRY(check_nng(nng_stream_listener_alloc(&listener->socket, url), error));
    AX_TRY(check_nng(
        nng_stream_listener_set_int(listener->socket, NNG_OPT_IPC_PERMISSIONS, S_IRUSR | S_IWUSR), error));
    return check_nng(nng_stream_listener_listen(listener->socket), error);
}

static ax_status bind_tcp(ax_listener *listener, const char *address, ax_error *error)
{
    int host_length = 0, port;
    AX_TRY(ax_address_split(address, &host_length, error));
    char plain_url[AX_MAX_URL];
    ax_text_format(plain_url, sizeof plain_url, "tcp://%s", address);
    AX_TRY(check_nng(nng_stream_listener_alloc(&listener->socket, plain_url), error));
    AX_TRY(check_nng(nng_stream_listener_set_bool(listener->socket, NNG_OPT_TCP_NODELAY, true), error));
    AX_TRY(check_nng(nng_stream_listener_set_bool(listener->socket, NNG_OPT_TCP_KEEPALIVE, true), error));
    AX_TRY(check_nng(nng_stream_listener_listen(listener->socket), error));
    AX_TRY(check_nng(nng_stream_listener_get_int(listener->socket, NNG_OPT_TCP_BOUND_PORT, &port), error));
    ax_text_format(listener->url, sizeof listener->url, "%stcp://%.*s:%d", listener->tls ? "tls+" : "",
                   host_length, address, port);
    return AX_OK;
}

static ax_status load_tls(ax_listener *listener, const ax_config *config, ax_error *error)
{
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

static ax_status bind_url(ax_listener *listener, const char *url, const ax_config *config, ax_error *error)
{
    const char *address;
    if ((address = after_scheme(url, "ipc://")))
        return bind_ipc(listener, url, address, error);
    if ((address = after_scheme(url, "tls+tcp://")))
        AX_TRY(load_tls(listener, config, error));
    else if (!(address = after_scheme(url, "tcp://")))
        return bad_address(error, "a URL must start with tcp://, tls+tcp:// or ipc://");
    return bind_tcp(listener, address, error);
}

ax_status ax_listener_open(ax_listener *listener, const char *url, const ax_config *config,
                           ax_connections *connections, ax_error *error)
{
    pthread_mutex_init(&listener->mutex, NULL);
    listener->connections = connections;
    if (bind_url(listener, url, config, error) != AX_OK ||
        check_nng(nng_aio_alloc(&listener->accept, on_accept, listener), error) != AX_OK)
        return ax_error_prefix(error, "cannot listen on %s: ", url);
    pthread_mutex_lock(&listener->mutex);
    nng_stream_listener_accept(listener->socket, listener->accept);
    pthread_mutex_unlock(&listener->mutex);
    return AX_OK;
}

ax_status ax_listener_reload(ax_listener *listener, const ax_config *config, ax_error *error)
{
    return listener->tls ? load_tls(listener, config, error) : AX_OK;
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
