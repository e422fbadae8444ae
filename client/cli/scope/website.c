/* The scope's HTTP server, and its checks of who is asking. */
#include "cli/scope/website.h"

#include <sodium.h>
#include <string.h>

#include "base/text.h"
#include "cli/scope/page_files.h"

#define LOOPBACK "127.0.0.1"

enum {
    SECRET_BYTES = 16,
    LARGEST_FRAME = 1 << 20,
};

static const char *const page_headers[][2] = {
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
                                "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; "
                                "require-trusted-types-for 'script'"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
};

/* Any other host is a name that somebody has pointed at this machine. The port is free, as a tunnel changes
 * it. Browsers leave the origin out only of requests whose answers no other site can read. */
static bool is_from_page(const char *host, const char *origin)
{
    static const char scheme[] = "http://";
    if (!host || strncmp(host, LOOPBACK, strlen(LOOPBACK)) != 0)
        return false;
    const char *port = host + strlen(LOOPBACK);
    if (*port && (*port != ':' || port[1 + strspn(port + 1, "0123456789")]))
        return false;
    return !origin ||
           (strncmp(origin, scheme, strlen(scheme)) == 0 && strcmp(origin + strlen(scheme), host) == 0);
}

bool ax_website_admits(nng_stream *socket)
{
    char *host = NULL, *origin = NULL;
    bool admits = nng_stream_get_string(socket, NNG_OPT_WS_REQUEST_HEADER "Host", &host) == 0 &&
                  nng_stream_get_string(socket, NNG_OPT_WS_REQUEST_HEADER "Origin", &origin) == 0 &&
                  is_from_page(host, origin);
    nng_strfree(host);
    nng_strfree(origin);
    return admits;
}

/* This and the next ones return 0, or else nng's error. */
static int respond_with(const ax_page_file *file, nng_http_res **response)
{
    int failure = nng_http_res_alloc(response);
    for (size_t i = 0; !failure && i < AX_COUNT(page_headers); i++)
        failure = nng_http_res_set_header(*response, page_headers[i][0], page_headers[i][1]);
    if (!failure)
        failure = nng_http_res_set_header(*response, "Content-Type", file->content_type);
    return failure ? failure : nng_http_res_set_data(*response, file->bytes, file->size);
}

static void serve_file(nng_aio *operation)
{
    nng_http_req *request = nng_aio_get_input(operation, 0);
    const ax_page_file *file = nng_http_handler_get_data(nng_aio_get_input(operation, 1));
    nng_http_res *response = NULL;
    int failure =
        is_from_page(nng_http_req_get_header(request, "Host"), nng_http_req_get_header(request, "Origin"))
            ? respond_with(file, &response)
            : nng_http_res_alloc_error(&response, NNG_HTTP_STATUS_FORBIDDEN);
    if (!failure)
        nng_aio_set_output(operation, 0, response);
    else if (response)
        nng_http_res_free(response);
    nng_aio_finish(operation, failure);
}

static int add_file(nng_http_server *server, const char *secret, const ax_page_file *file)
{
    char path[100];
    nng_http_handler *handler;
    ax_text_format(path, sizeof path, "/%s/%s", secret, file->name);
    int failure = nng_http_handler_alloc(&handler, path, serve_file);
    if (failure)
        return failure;
    if ((failure = nng_http_handler_set_data(handler, (void *)file, NULL)) ||
        (failure = nng_http_server_add_handler(server, handler)))
        nng_http_handler_free(handler);
    return failure;
}

/* nng gives the WebSocket and the files one server because both name the same port before it listens. */
static int listen_at(ax_website *website, const char *secret, int *port)
{
    char text[100];
    nng_url *url;
    ax_text_format(text, sizeof text, "ws://" LOOPBACK ":%d/%s/live", *port, secret);
    int failure = nng_url_parse(&url, text);
    if (failure)
        return failure;
    if (!(failure = nng_http_server_hold(&website->server, url)))
        failure = nng_stream_listener_alloc_url(&website->sockets, url);
    nng_url_free(url);
    for (const ax_page_file *file = ax_page_files; !failure && file->name; file++)
        failure = add_file(website->server, secret, file);
    nng_stream_listener *sockets = website->sockets;
    /* With no limit on a frame, each send is one message to the browser. */
    if (failure || (failure = nng_stream_listener_set_size(sockets, NNG_OPT_WS_SENDMAXFRAME, 0)) ||
        (failure = nng_stream_listener_set_size(sockets, NNG_OPT_WS_RECVMAXFRAME, LARGEST_FRAME)) ||
        (failure = nng_stream_listener_set_bool(sockets, NNG_OPT_TCP_NODELAY, true)) ||
        (failure = nng_stream_listener_listen(sockets)))
        return failure;
    return nng_stream_listener_get_int(sockets, NNG_OPT_TCP_BOUND_PORT, port);
}

ax_status ax_website_open(ax_website *website, unsigned port, ax_error *error)
{
    unsigned char bytes[SECRET_BYTES];
    char secret[2 * SECRET_BYTES + 1];
    if (sodium_init() < 0)
        return ax_error_set(error, AX_INTERNAL, "no_randomness", "the system gives no random numbers");
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(secret, sizeof secret, bytes, sizeof bytes);
    int bound_port = (int)port;
    int failure = listen_at(website, secret, &bound_port);
    if (failure)
        return ax_error_set(error, AX_UNAVAILABLE, "cannot_listen",
                            "cannot serve the page on " LOOPBACK ":%u: %s", port, nng_strerror(failure));
    ax_text_format(website->address, sizeof website->address, "http://" LOOPBACK ":%d/%s/", bound_port,
                   secret);
    return AX_OK;
}

void ax_website_close(ax_website *website)
{
    if (website->sockets)
        nng_stream_listener_free(website->sockets);
    if (website->server)
        nng_http_server_release(website->server);
    *website = (ax_website){0};
}
