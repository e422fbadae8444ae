/* Runs links on nng streams.
 *
 * A connection always awaits a read, a write or a request, and whichever of those ends last after it has
 * closed frees it. */
#include "net/stream_link.h"

#include <arpa/inet.h>

#include "base/text.h"

typedef struct {
    ax_link link; /* first, so that a link's address is its connection's */
    ax_links *all;
    nng_stream *stream;
    nng_aio *read, *write, *quick_read, *quick_write;
    bool is_in_read_loop; /* start_read then only notes `next_read` */
    nng_iov next_read;
} stream_link;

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
    stream_link *self = (stream_link *)link;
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
    stream_link *self = (stream_link *)link;
    nng_aio_set_iov(self->write, 1, &(nng_iov){(void *)bytes, size});
    nng_stream_send(self->stream, self->write);
}

static void start_read(ax_link *link, uint8_t *bytes, size_t capacity)
{
    stream_link *self = (stream_link *)link;
    self->next_read = (nng_iov){bytes, capacity};
    if (self->is_in_read_loop)
        return;
    nng_aio_set_iov(self->read, 1, &self->next_read);
    nng_stream_recv(self->stream, self->read);
}

static void close_stream(ax_link *link)
{
    nng_stream_close(((stream_link *)link)->stream);
}

/* Operations are reaped, since freeing one from within its own callback would wait for ever. */
static void free_connection(stream_link *self)
{
    nng_aio *const operations[] = {self->read, self->write, self->quick_read, self->quick_write};
    for (size_t i = 0; i < AX_COUNT(operations); i++) {
        if (operations[i])
            nng_aio_reap(operations[i]);
    }
    nng_stream_free(self->stream);
    ax_link_free(&self->link);
    ax_links *all = self->all;
    ax_server_port port = self->link.port;
    ax_budget_free(self);
    ax_links_release_place(all, port);
}

/* Releases the link's mutex, and frees the connection if it has ended. */
static void let_go(ax_link *link)
{
    bool has_ended = ax_link_has_ended(link);
    pthread_mutex_unlock(&link->mutex);
    if (!has_ended)
        return;
    stream_link *self = (stream_link *)link;
    ax_links_remove(self->all, link);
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
static size_t try_read(stream_link *self)
{
    nng_aio_set_iov(self->quick_read, 1, &self->next_read);
    pthread_mutex_unlock(&self->link.mutex);
    nng_stream_recv(self->stream, self->quick_read);
    size_t size = cut_short(self->quick_read);
    pthread_mutex_lock(&self->link.mutex);
    return size;
}

/* Goes on reading while bytes are waiting, but for one slice of time only, since other connections need the
 * thread. */
static void on_read(void *argument)
{
    stream_link *self = argument;
    ax_link *link = &self->link;
    pthread_mutex_lock(&link->mutex);
    uint64_t slice_end = ax_clock_now() + AX_LINK_SLICE_NANOS;
    size_t size = bytes_moved(self->read);
    self->is_in_read_loop = true;
    do {
        ax_link_read(link, size);
        ax_link_advance(link);
    } while (link->is_reading && link->read_at < slice_end && (size = try_read(self)) > 0);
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
    stream_link *self = argument;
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

/* Frees the stream on failure. */
static stream_link *new_connection(ax_links *all, const ax_link *link, nng_stream *stream,
                                   ax_tls_context *tls, ax_error *error)
{
    stream_link *self = ax_links_new_link(all, link, sizeof *self, error);
    if (!self) {
        nng_stream_free(stream);
        return NULL;
    }
    *self = (stream_link){.link = *link, .all = all, .stream = stream};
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

void ax_stream_link_adopt(ax_links *all, ax_link link, nng_stream *stream, ax_tls_context *tls)
{
    link.transport = &stream_transport;
    name_peer(stream, link.peer, sizeof link.peer);
    ax_error error;
    stream_link *self = new_connection(all, &link, stream, tls, &error);
    if (!self) {
        ax_link_report(&link, AX_METRIC_DROPPED_AT_LIMIT, "%s", error.message);
        return;
    }
    ax_links_add(all, &self->link);
    resume(&self->link);
}
