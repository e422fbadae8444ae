/* Runs links on nng streams.
 *
 * A connection always awaits a read, a write or a job, and whichever of those ends last after it has
 * closed frees it. The list's mutex is taken before a link's, never after. */
#include "net/connection.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "net/link.h"
#include "observe/log.h"

static const uint64_t sweep_nanos = 25000000;
static const double grace_seconds = 2;

typedef struct connection {
    ax_link link; /* first, so that a link's address is its connection's */
    ax_connections *all;
    struct connection *previous, *next;
    nng_stream *stream;
    nng_aio *read, *write, *quick_read, *quick_write;
    bool is_in_read_loop; /* start_read then only notes `next_read` */
    nng_iov next_read;
} connection;

struct ax_connections {
    const ax_config *config;
    ax_dispatcher *dispatcher;
    pthread_t sweeper;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    connection *first;
    size_t count;            /* of those not yet freed, which may have left the list */
    uint64_t stopping_since; /* or 0 */
};

/* An operation's callback wakes another thread even when the socket was ready. One without a callback that
 * is cancelled at once moves what it can, and neither waits nor wakes. Returns the bytes moved. */
static size_t cut_short(nng_aio *operation)
{
    nng_aio_cancel(operation);
    nng_aio_wait(operation);
    return nng_aio_count(operation);
}

static size_t try_write(ax_link *link, const ax_link_part *parts, size_t count)
{
    connection *self = (connection *)link;
    nng_iov vectors[3];
    unsigned used = 0;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].size > 0)
            vectors[used++] = (nng_iov){(void *)parts[i].bytes, parts[i].size};
    }
    nng_aio_set_iov(self->quick_write, used, vectors);
    nng_stream_send(self->stream, self->quick_write);
    return cut_short(self->quick_write);
}

static void start_write(ax_link *link, const uint8_t *bytes, size_t size)
{
    connection *self = (connection *)link;
    nng_aio_set_iov(self->write, 1, &(nng_iov){(void *)bytes, size});
    nng_stream_send(self->stream, self->write);
}

static void start_read(ax_link *link, uint8_t *bytes, size_t capacity)
{
    connection *self = (connection *)link;
    self->next_read = (nng_iov){bytes, capacity};
    if (self->is_in_read_loop)
        return;
    nng_aio_set_iov(self->read, 1, &self->next_read);
    nng_stream_recv(self->stream, self->read);
}

static void close_stream(ax_link *link)
{
    nng_stream_close(((connection *)link)->stream);
}

static void release_place(ax_connections *all)
{
    pthread_mutex_lock(&all->mutex);
    ax_metrics_add(AX_METRIC_CONNECTIONS, -1);
    if (--all->count == 0 && all->stopping_since)
        pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->mutex);
}

/* Operations are reaped, since freeing one from within its own callback would wait for ever. */
static void free_connection(connection *self)
{
    nng_aio *const operations[] = {self->read, self->write, self->quick_read, self->quick_write};
    for (size_t i = 0; i < AX_COUNT(operations); i++) {
        if (operations[i])
            nng_aio_reap(operations[i]);
    }
    nng_stream_free(self->stream);
    ax_link_free(&self->link);
    ax_connections *all = self->all;
    ax_budget_free(self);
    release_place(all);
}

/* Releases the link's mutex, and frees the connection if it has ended. */
static void let_go(ax_link *link)
{
    bool has_ended = ax_link_has_ended(link);
    pthread_mutex_unlock(&link->mutex);
    if (!has_ended)
        return;
    connection *self = (connection *)link;
    pthread_mutex_lock(&self->all->mutex);
    *(self->previous ? &self->previous->next : &self->all->first) = self->next;
    if (self->next)
        self->next->previous = self->previous;
    pthread_mutex_unlock(&self->all->mutex);
    ax_log(AX_LOG_DEBUG, "connection_closed", "%s", link->peer);
    free_connection(self);
}

static void resume(ax_link *link)
{
    ax_link_advance(link);
    let_go(link);
}

static const ax_transport stream_transport = {try_write, start_write, start_read, close_stream, resume};

static size_t bytes_moved(nng_aio *operation)
{
    return nng_aio_result(operation) == 0 ? nng_aio_count(operation) : 0;
}

/* The link counts as reading meanwhile, so the buffer stays put and the connection stays alive. */
static size_t try_read(connection *self)
{
    nng_aio_set_iov(self->quick_read, 1, &self->next_read);
    pthread_mutex_unlock(&self->link.mutex);
    nng_stream_recv(self->stream, self->quick_read);
    size_t size = cut_short(self->quick_read);
    pthread_mutex_lock(&self->link.mutex);
    return size;
}

/* Goes on reading while bytes are waiting, but for one turn only, since other connections need the thread. */
static void on_read(void *argument)
{
    connection *self = argument;
    ax_link *link = &self->link;
    pthread_mutex_lock(&link->mutex);
    uint64_t turn_end = ax_clock_now() + AX_LINK_TURN_NANOS;
    size_t size = bytes_moved(self->read);
    self->is_in_read_loop = true;
    do {
        ax_link_read(link, size);
        ax_link_advance(link);
    } while (link->is_reading && link->read_at < turn_end && (size = try_read(self)) > 0);
    self->is_in_read_loop = false;
    /* Another thread may have closed it during try_read, and nng never ends a read of a closed stream. */
    if (link->is_reading && link->phase == AX_LINK_CLOSED)
        ax_link_read(link, 0);
    if (link->is_reading)
        start_read(link, self->next_read.iov_buf, self->next_read.iov_len);
    let_go(link);
}

static void on_write(void *argument)
{
    connection *self = argument;
    pthread_mutex_lock(&self->link.mutex);
    ax_link_wrote(&self->link, bytes_moved(self->write));
    resume(&self->link);
}

static void name_peer(nng_stream *stream, char *name, size_t size)
{
    nng_sockaddr address = {0};
    char host[INET6_ADDRSTRLEN];
    int failure = nng_stream_get_addr(stream, NNG_OPT_REMADDR, &address);
    if (!failure && address.s_family == NNG_AF_INET &&
        inet_ntop(AF_INET, &address.s_in.sa_addr, host, sizeof host))
        ax_text_format(name, size, "%s:%u", host, ntohs(address.s_in.sa_port));
    else if (!failure && address.s_family == NNG_AF_INET6 &&
             inet_ntop(AF_INET6, address.s_in6.sa_addr, host, sizeof host))
        ax_text_format(name, size, "[%s]:%u", host, ntohs(address.s_in6.sa_port));
    else
        ax_text_format(name, size, "%s", address.s_family == NNG_AF_IPC ? "ipc peer" : "lost peer");
}

static ax_status take_place(ax_connections *all, ax_error *error)
{
    pthread_mutex_lock(&all->mutex);
    bool has_room = all->count < all->config->max_connections;
    if (has_room) {
        all->count++;
        ax_metrics_add(AX_METRIC_CONNECTIONS, 1);
    }
    pthread_mutex_unlock(&all->mutex);
    return has_room ? AX_OK
                    : ax_error_set(error, AX_RESOURCE_EXHAUSTED, "connection_limit",
                                   "the server has its --max-connections, %zu", all->config->max_connections);
}

/* Frees the stream on failure. */
static connection *new_connection(ax_connections *all, const ax_link *link, nng_stream *stream,
                                  ax_tls_context *tls, ax_error *error)
{
    connection *self = NULL;
    if (take_place(all, error) == AX_OK) {
        self = ax_budget_alloc(link->budget, 1, sizeof *self, error);
        if (!self)
            release_place(all);
    }
    if (!self) {
        nng_stream_free(stream);
        return NULL;
    }
    *self = (connection){.link = *link, .all = all, .stream = stream};
    if (ax_link_open(&self->link, tls, error) == AX_OK) {
        if (nng_aio_alloc(&self->read, on_read, self) == 0 &&
            nng_aio_alloc(&self->write, on_write, self) == 0 &&
            nng_aio_alloc(&self->quick_read, NULL, NULL) == 0 &&
            nng_aio_alloc(&self->quick_write, NULL, NULL) == 0)
            return self;
        ax_error_no_memory(error);
    }
    free_connection(self);
    return NULL;
}

void ax_connections_adopt(ax_connections *all, nng_stream *stream, bool is_ipc, ax_tls_context *tls)
{
    ax_link link = {.transport = &stream_transport,
                    .config = all->config,
                    .dispatcher = all->dispatcher,
                    .budget = ax_dispatcher_budget(all->dispatcher),
                    .is_ipc = is_ipc};
    name_peer(stream, link.peer, sizeof link.peer);
    ax_error error;
    connection *self = new_connection(all, &link, stream, tls, &error);
    ax_metrics_add(AX_METRIC_CONNECTIONS_ACCEPTED, 1);
    if (!self) {
        ax_link_report(&link, AX_METRIC_DROPPED_AT_LIMIT, "%s", error.message);
        return;
    }
    ax_log(AX_LOG_DEBUG, "connection_opened", "%s", link.peer);

    pthread_mutex_lock(&all->mutex);
    self->next = all->first;
    if (self->next)
        self->next->previous = self;
    all->first = self;
    pthread_mutex_lock(&self->link.mutex);
    pthread_mutex_unlock(&all->mutex);
    resume(&self->link);
}

/* What a link awaits cannot end while its mutex is held, so this never has to free one. */
static void sweep(ax_connections *all)
{
    uint64_t now = ax_clock_now();
    for (connection *each = all->first; each; each = each->next) {
        ax_link *link = &each->link;
        pthread_mutex_lock(&link->mutex);
        if (ax_has_elapsed(all->stopping_since, grace_seconds, now))
            ax_link_close(link);
        else if (all->stopping_since)
            ax_link_finish(link);
        if (link->phase != AX_LINK_CLOSED) {
            ax_link_check_deadlines(link, now);
            ax_link_advance(link);
        }
        pthread_mutex_unlock(&link->mutex);
    }
}

static void *run_sweeper(void *argument)
{
    ax_connections *all = argument;
    pthread_mutex_lock(&all->mutex);
    while (!all->stopping_since || all->count > 0) {
        sweep(all);
        /* With many connections it sweeps less often, so that its cost stays level. */
        uint64_t next = ax_clock_now() + sweep_nanos * (1 + all->count / 256);
        struct timespec until = {(time_t)(next / 1000000000), (long)(next % 1000000000)};
        pthread_cond_timedwait(&all->changed, &all->mutex, &until);
    }
    pthread_mutex_unlock(&all->mutex);
    return NULL;
}

static void destroy(ax_connections *all)
{
    pthread_cond_destroy(&all->changed);
    pthread_mutex_destroy(&all->mutex);
    free(all);
}

ax_connections *ax_connections_new(const ax_config *config, ax_dispatcher *dispatcher, ax_error *error)
{
    ax_connections *all = calloc(1, sizeof *all);
    if (!all) {
        ax_error_no_memory(error);
        return NULL;
    }
    all->config = config;
    all->dispatcher = dispatcher;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&all->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&all->mutex, NULL);
    if (pthread_create(&all->sweeper, NULL, run_sweeper, all) == 0)
        return all;
    destroy(all);
    ax_error_set(error, AX_RESOURCE_EXHAUSTED, "no_thread", "cannot start the sweeper's thread");
    return NULL;
}

void ax_connections_sweep(ax_connections *all)
{
    pthread_cond_signal(&all->changed);
}

void ax_connections_free(ax_connections *all)
{
    if (!all)
        return;
    pthread_mutex_lock(&all->mutex);
    all->stopping_since = ax_clock_now();
    pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->mutex);
    pthread_join(all->sweeper, NULL);
    destroy(all);
}
