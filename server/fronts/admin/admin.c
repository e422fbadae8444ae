/* Answers one request on each connection, and closes it. nng's HTTP server is not used, since it has no
 * deadlines and no limit of connections, and a link has both. */
#include "fronts/admin/admin.h"

#include <string.h>

#include "base/text.h"
#include "fronts/admin/status_page.h"
#include "platform/process_metrics.h"

enum {
    MOST_REQUEST_BYTES = 32 * 1024
};

static const char http_ok[] = "200 OK", plain_text[] = "text/plain; charset=utf-8";

/* ---- The pages ---- */

static const char *write_health(ax_service *service, ax_page *page)
{
    (void)service;
    ax_page_print(page, "ok\n");
    return http_ok;
}

static const char *write_readiness(ax_service *service, ax_page *page)
{
    bool is_ready = ax_service_is_ready(service);
    ax_page_print(page, is_ready ? "ready\n" : "draining\n");
    return is_ready ? http_ok : "503 Service Unavailable";
}

static const char *write_metrics(ax_service *service, ax_page *page)
{
    const ax_config *config = service->config;
    const ax_budget *budget = &service->budget;
    char build[128];
    ax_text_format(build, sizeof build, "{version=\"%s\",simd=\"%s\"}", AX_VERSION,
                   ax_simd_name(config->simd));
    ax_metrics_write_gauge(page, "build_info", build, "The release and the instruction set in use.", 1);
    ax_metrics_write_gauge(page, "ready", "", "1, or 0 while the server drains.",
                           ax_service_is_ready(service));
    ax_metrics_write_gauge(page, "workers", "", "Worker threads.", (double)config->workers);
    ax_metrics_write_gauge(page, "memory_bytes", "", "Memory charged to the budget.", (double)budget->used);
    ax_metrics_write_gauge(page, "max_memory_bytes", "", "The memory budget.", (double)budget->limit);
    ax_metrics_write_gauge(page, "max_sessions", "", "The limit of sessions.", (double)config->max_sessions);
    ax_metrics_write_gauge(page, "max_connections", "", "The limit of connections.",
                           (double)config->max_connections);
    ax_metrics_write_gauge(page, "max_lanes", "", "The limit of lanes.", (double)config->max_lanes);
    ax_metrics_write(page);
    ax_process_write_metrics(page);
    return http_ok;
}

static const char *write_status(ax_service *service, ax_page *page)
{
    const ax_budget *budget = &service->budget;
    ax_server_summary server = {
        .is_ready = ax_service_is_ready(service),
        .simd = ax_simd_name(service->config->simd),
        .workers = service->config->workers,
        .age = (double)(ax_clock_now() - service->started) / 1e9,
        .memory_bytes = budget->used,
        .max_memory_bytes = budget->limit,
    };
    ax_status_page status = ax_status_page_begin(page, &server);
    ax_session_table_visit(service->sessions, ax_status_page_add_session, &status);
    ax_status_page_end(&status);
    return http_ok;
}

typedef struct {
    const char *path, *content_type;
    const char *(*write)(ax_service *service, ax_page *page); /* returns the HTTP status */
} route;

static const route routes[] = {
    {"/", "text/html; charset=utf-8", write_status},
    {"/healthz", plain_text, write_health},
    {"/readyz", plain_text, write_readiness},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics},
};

/* ---- The front ---- */

typedef struct {
    ax_link *link;
    ax_page page;
    size_t sent; /* of the page */
} admin;

static void *open_admin(ax_link *link, ax_error *error)
{
    admin *self = ax_budget_alloc(link->budget, 1, sizeof *self, error);
    if (self)
        *self = (admin){.link = link};
    return self;
}

static void free_admin(void *state)
{
    ax_page_free(&((admin *)state)->page);
    ax_budget_free(state);
}

/* A query, and a slash at the end, are ignored. */
static const route *find_route(const char *target)
{
    size_t length = strcspn(target, "? \r\n");
    length -= length > 1 && target[length - 1] == '/';
    for (size_t i = 0; i < AX_COUNT(routes); i++)
        if (strlen(routes[i].path) == length && memcmp(routes[i].path, target, length) == 0)
            return &routes[i];
    return NULL;
}

/* `line` is the start of the request, such as "GET /metrics HTTP/1.1". */
static void respond(admin *self, const char *line, bool is_whole)
{
    bool is_head = strncmp(line, "HEAD ", strlen("HEAD ")) == 0;
    const char *target = strchr(line, ' '), *status = NULL;
    const route *asked = target ? find_route(target + 1) : NULL;
    if (!is_whole)
        status = "431 Request Header Fields Too Large";
    else if (!asked)
        status = target ? "404 Not Found" : "400 Bad Request";
    else if (!is_head && strncmp(line, "GET ", strlen("GET ")) != 0)
        status = "405 Method Not Allowed";
    const char *type = status ? plain_text : asked->content_type;
    if (status)
        ax_page_print(&self->page, "%s\n", status);
    else
        status = asked->write(self->link->service, &self->page);
    if (self->page.failed) {
        ax_page_free(&self->page);
        status = "500 Internal Server Error";
    }
    char head[512];
    size_t size = ax_text_format(head, sizeof head,
                                 "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                                 "Connection: close\r\nAllow: GET, HEAD\r\nCache-Control: no-store\r\n"
                                 "X-Content-Type-Options: nosniff\r\n"
                                 "Content-Security-Policy: default-src 'none'; style-src 'unsafe-inline'; "
                                 "img-src data:; frame-ancestors 'none'\r\n\r\n",
                                 status, type, self->page.size);
    ax_link_send(self->link, (ax_link_part){(const uint8_t *)head, size}, (ax_link_part){0});
    self->sent = is_head ? self->page.size : 0;
}

static void take_request(admin *self)
{
    ax_link *link = self->link;
    ax_byte_queue *input = &link->input;
    bool is_whole =
        memmem(input->bytes, input->size, "\n\r\n", 3) || memmem(input->bytes, input->size, "\n\n", 2);
    ax_error ignored;
    if (!is_whole && input->size < MOST_REQUEST_BYTES &&
        ax_byte_queue_reserve(input, MOST_REQUEST_BYTES, &ignored) == AX_OK)
        return;
    char line[64] = "";
    memcpy(line, input->bytes, ax_size_min(input->size, sizeof line - 1));
    link->is_greeted = true;
    respond(self, line, is_whole);
    ax_link_finish(link);
}

static bool is_busy(const void *state)
{
    const admin *self = state;
    return self->sent < self->page.size;
}

static bool advance(void *state)
{
    admin *self = state;
    ax_link *link = self->link;
    if (!link->is_reading && link->phase == AX_LINK_OPEN)
        take_request(self);
    while (is_busy(self) && ax_link_can_send(link)) {
        ax_link_part rest = {(const uint8_t *)self->page.text + self->sent, self->page.size - self->sent};
        self->sent += ax_link_send(link, (ax_link_part){0}, rest);
    }
    return link->phase == AX_LINK_OPEN;
}

static void check_deadlines(void *state, uint64_t now)
{
    ax_link *link = ((admin *)state)->link;
    if (link->phase == AX_LINK_OPEN && ax_has_elapsed(link->phase_since, link->config->read_timeout, now))
        ax_link_close(link);
}

const ax_front ax_admin_front = {
    .open = open_admin,
    .advance = advance,
    .is_busy = is_busy,
    .check_deadlines = check_deadlines,
    .free = free_admin,
};
