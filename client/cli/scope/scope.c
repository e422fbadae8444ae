/* The scope's threads. Each takes one browser tab at a time, and answers its questions. */
#include "cli/scope/scope.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/scope/tab.h"
#include "cli/scope/website.h"
#include "formats/common/system.h"
#include "formats/common/table_view.h"

enum {
    SEATS = 8, /* a further tab waits for one of these to be closed */
    LONGEST_QUESTION = 256 << 10,
    STALL_SECONDS = 5,
};

typedef struct {
    ax_scope *scope;
    pthread_t thread;
    bool is_running;
    nng_aio *incoming, *outgoing; /* stopping these ends the thread */
    sem_t arrival;                /* posted when `incoming` is done */
    char question[LONGEST_QUESTION];
} seat;

struct ax_scope {
    ax_watched watched;
    ax_website website;
    seat seats[SEATS];
};

static bool has_succeeded(nng_aio *operation)
{
    nng_aio_wait(operation);
    return nng_aio_result(operation) == 0;
}

static void begin_reading(seat *self, nng_stream *socket, size_t from)
{
    while (sem_trywait(&self->arrival) == 0)
        continue;
    nng_aio_set_iov(self->incoming, 1, &(nng_iov){self->question + from, sizeof self->question - from});
    nng_stream_recv(socket, self->incoming);
}

static void announce_arrival(void *context)
{
    seat *self = context;
    sem_post(&self->arrival);
}

/* nng's own timeouts are unsafe in release 1.5. */
static bool has_stalled(seat *self)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += STALL_SECONDS;
    return sem_timedwait(&self->arrival, &deadline) != 0;
}

/* A question is a line. Returns its size, or 0 if the tab has gone or its line is too long. */
static size_t finish_reading(seat *self, nng_stream *socket, ax_tab *tab)
{
    size_t size = 0;
    if (has_stalled(self))
        ax_tab_rest(tab);
    while (has_succeeded(self->incoming)) {
        size += nng_aio_count(self->incoming);
        if (size > 0 && self->question[size - 1] == '\n')
            return size;
        if (size == sizeof self->question)
            break;
        begin_reading(self, socket, size);
    }
    return 0;
}

static void converse(seat *self, nng_stream *socket)
{
    ax_tab tab = {.watched = &self->scope->watched};
    axdsp_bytes answer;
    ax_error error;
    begin_reading(self, socket, 0);
    for (size_t size; (size = finish_reading(self, socket, &tab));) {
        if (ax_tab_answer(&tab, self->question, size, &answer, &error) != AX_OK)
            break;
        /* The read comes first because nng never ends one that begins after the tab has closed. */
        begin_reading(self, socket, 0);
        nng_aio_set_iov(self->outgoing, 1, &(nng_iov){(void *)answer.bytes, answer.size});
        nng_stream_send(socket, self->outgoing);
        if (!has_succeeded(self->outgoing))
            break;
    }
    nng_aio_cancel(self->incoming);
    nng_aio_wait(self->incoming);
    ax_tab_close(&tab);
}

static void *serve_tabs(void *context)
{
    seat *self = context;
    for (;;) {
        nng_stream_listener_accept(self->scope->website.sockets, self->incoming);
        if (!has_succeeded(self->incoming))
            return NULL;
        nng_stream *socket = nng_aio_get_output(self->incoming, 0);
        if (ax_website_admits(socket))
            converse(self, socket);
        nng_stream_free(socket);
    }
}

static ax_status start(ax_scope *scope, unsigned port, ax_error *error)
{
    /* A wrong token or an older server is better told here than on the page. */
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_list_sessions(scope->watched.client, scope->watched.name, NULL, &failure), &failure,
                    error));
    AX_TRY(ax_website_open(&scope->website, port, error));
    for (seat *each = scope->seats; each < scope->seats + SEATS; each++) {
        each->scope = scope;
        sem_init(&each->arrival, 0, 0);
        if (nng_aio_alloc(&each->incoming, announce_arrival, each) != 0 ||
            nng_aio_alloc(&each->outgoing, NULL, NULL) != 0)
            return ax_error_no_memory(error);
        each->is_running = pthread_create(&each->thread, NULL, serve_tabs, each) == 0;
        if (!each->is_running)
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "no_thread", "cannot start a thread");
    }
    if (puts(scope->website.address) < 0 || fflush(stdout) != 0)
        return ax_system_error(error, "standard output: cannot write");
    return AX_OK;
}

ax_status ax_scope_start(axdsp_client *client, const char *name, unsigned port, ax_scope **scope,
                         ax_error *error)
{
    if (!(*scope = calloc(1, sizeof **scope)))
        return ax_error_no_memory(error);
    (*scope)->watched = (ax_watched){client, name, PTHREAD_MUTEX_INITIALIZER};
    ax_status status = start(*scope, port, error);
    if (status != AX_OK) {
        ax_scope_stop(*scope);
        *scope = NULL;
    }
    return status;
}

void ax_scope_stop(ax_scope *scope)
{
    if (!scope)
        return;
    for (seat *each = scope->seats; each < scope->seats + SEATS; each++) {
        if (each->is_running) {
            nng_aio_stop(each->incoming);
            nng_aio_stop(each->outgoing);
            pthread_join(each->thread, NULL);
        }
        nng_aio_free(each->incoming);
        nng_aio_free(each->outgoing);
        if (each->scope)
            sem_destroy(&each->arrival);
    }
    ax_website_close(&scope->website);
    nng_fini();
    free(scope);
}
