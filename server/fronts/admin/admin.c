/* Answers the admin port's requests. */
#include "fronts/admin/admin.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include <nng/nng.h>
#include <nng/supplemental/http/http.h>

#include "array/simd.h"
#include "base/text.h"
#include "fronts/admin/status_page.h"
#include "link/url.h"
#include "platform/metrics.h"
#include "platform/process_metrics.h"

struct ax_admin {
    const ax_config *config;
    ax_service *service;
    nng_http_server *server;
    uint64_t started;
    ax_url_text url;
};

/* nng may still call a handler after its server has stopped, so handlers reach the port through this. */
static pthread_rwlock_t running_lock = PTHREAD_RWLOCK_INITIALIZER;
static ax_admin *running;

static uint16_t write_health(ax_admin *admin, ax_page *page)
{
    (void)admin;
    ax_page_print(page, "ok\n");
    return NNG_HTTP_STATUS_OK;
}

static uint16_t write_readiness(ax_admin *admin, ax_page *page)
{
    bool is_ready = ax_service_is_ready(admin->service);
    ax_page_print(page, is_ready ? "ready\n" : "draining\n");
    return is_ready ? NNG_HTTP_STATUS_OK : NNG_HTTP_STATUS_SERVICE_UNAVAILABLE;
}

static uint16_t write_metrics(ax_admin *admin, ax_page *page)
{
    const ax_config *config = admin->config;
    const ax_budget *budget = &admin->service->budget;
    char build[128];
    ax_text_format(build, sizeof build, "{version=\"%s\",simd=\"%s\"}", AX_VERSION,
                   ax_simd_name(config->simd));
    ax_metrics_write_gauge(page, "build_info", build, "The release and the instruction set in use.", 1);
    ax_metrics_write_gauge(page, "ready", "", "1, or 0 while the server drains.",
                           ax_service_is_ready(admin->service));
    ax_metrics_write_gauge(page, "workers", "", "Worker threads.", (double)config->workers);
    ax_metrics_write_gauge(page, "memory_bytes", "", "Memory charged to the budget.", (double)budget->used);
    ax_metrics_write_gauge(page, "max_memory_bytes", "", "The memory budget.", (double)budget->limit);
    ax_metrics_write_gauge(page, "max_sessions", "", "The limit of sessions.", (double)config->max_sessions);
    ax_metrics_write_gauge(page, "max_connections", "", "The limit of connections.",
                           (double)config->max_connections);
    ax_metrics_write(page);
    ax_process_write_metrics(page);
    return NNG_HTTP_STATUS_OK;
}

static uint16_t write_status(ax_admin *admin, ax_page *page)
{
    const ax_budget *budget = &admin->service->budget;
    ax_server_summary server = {
        .is_ready = ax_service_is_ready(admin->service),
        .simd = ax_simd_name(admin->config->simd),
        .workers = admin->config->workers,
        .age = (double)(ax_clock_now() - admin->started) / 1e9,
        .memory_bytes = budget->used,
        .max_memory_bytes = budget->limit,
    };
    ax_status_page status = ax_status_page_begin(page, &server);
    ax_session_table_visit(admin->service->sessions, ax_status_page_add_session, &status);
    ax_status_page_end(&status);
    return NNG_HTTP_STATUS_OK;
}

typedef struct {
    const char *path, *content_type;
    uint16_t (*write)(ax_admin *admin, ax_page *page); /* returns the HTTP status */
} route;

static const route routes[] = {
    {"/", "text/html; charset=utf-8", write_status},
    {"/healthz", "text/plain; charset=utf-8", write_health},
    {"/readyz", "text/plain; charset=utf-8", write_readiness},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics},
};

static int fill_response(nng_http_res *response, const route *asked)
{
    ax_page page = {0};
    pthread_rwlock_rdlock(&running_lock);
    uint16_t status = running ? asked->write(running, &page) : NNG_HTTP_STATUS_SERVICE_UNAVAILABLE;
    pthread_rwlock_unlock(&running_lock);

    const char *const headers[][2] = {
        {"Content-Type", asked->content_type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy",
         "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"},
    };
    int failure = page.failed ? NNG_ENOMEM : nng_http_res_set_status(response, status);
    if (!failure && page.size > 0)
        failure = nng_http_res_copy_data(response, page.text, page.size);
    for (size_t i = 0; i < AX_COUNT(headers) && !failure; i++)
        failure = nng_http_res_set_header(response, headers[i][0], headers[i][1]);
    ax_page_free(&page);
    return failure;
}

static void on_request(nng_aio *operation)
{
    nng_http_res *response = NULL;
    int failure = nng_http_res_alloc(&response);
    if (!failure)
        failure = fill_response(response, nng_http_handler_get_data(nng_aio_get_input(operation, 1)));
    if (!failure)
        nng_aio_set_output(operation, 0, response);
    else if (response)
        nng_http_res_free(response);
    nng_aio_finish(operation, failure);
}

static int add_route(nng_http_server *server, const route *added)
{
    nng_http_handler *handler;
    int failure = nng_http_handler_alloc(&handler, added->path, on_request);
    if (failure)
        return failure;
    if ((failure = nng_http_handler_set_data(handler, (void *)added, NULL)) ||
        (failure = nng_http_handler_collect_body(handler, true, 0)) ||
        (failure = nng_http_server_add_handler(server, handler)))
        nng_http_handler_free(handler);
    return failure;
}

static void set_running(ax_admin *admin)
{
    pthread_rwlock_wrlock(&running_lock);
    running = admin;
    pthread_rwlock_unlock(&running_lock);
}

static ax_status listen_for_http(ax_admin *admin, const char *address, ax_error *error)
{
    ax_url own;
    AX_TRY(ax_url_parse_host_and_port(address, AX_URL_TO_LISTEN, &own, error));
    nng_url *url = NULL;
    int failure = nng_url_parse(&url, ax_url_format(&own, "http").text);
    if (!failure) {
        failure = nng_http_server_hold(&admin->server, url);
        nng_url_free(url);
    }
    for (size_t i = 0; i < AX_COUNT(routes) && !failure; i++)
        failure = add_route(admin->server, &routes[i]);
    nng_sockaddr bound;
    if (failure || (failure = nng_http_server_start(admin->server)) ||
        (failure = nng_http_server_get_addr(admin->server, &bound)))
        return ax_error_set(error, AX_UNAVAILABLE, "cannot_listen", "%s", nng_strerror(failure));
    own.port = ntohs(bound.s_family == NNG_AF_INET6 ? bound.s_in6.sa_port : bound.s_in.sa_port);
    admin->url = ax_url_format(&own, "http");
    return AX_OK;
}

ax_admin *ax_admin_start(const ax_config *config, ax_service *service, ax_error *error)
{
    ax_admin *admin = malloc(sizeof *admin);
    if (!admin) {
        ax_error_no_memory(error);
        return NULL;
    }
    *admin = (ax_admin){.config = config, .service = service, .started = ax_clock_now()};
    set_running(admin);
    if (listen_for_http(admin, config->admin, error) == AX_OK)
        return admin;
    ax_error_prefix(error, "cannot open the admin port on %s: ", config->admin);
    ax_admin_stop(admin);
    return NULL;
}

const char *ax_admin_url(const ax_admin *admin)
{
    return admin->url.text;
}

void ax_admin_stop(ax_admin *admin)
{
    if (!admin)
        return;
    set_running(NULL);
    if (admin->server)
        nng_http_server_release(admin->server);
    free(admin);
}
