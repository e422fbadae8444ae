/* A socket and poll, which cost no more than a blocking socket. */
#include "remote/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "remote/deadline.h"

enum {
    READ_BYTES = 64 << 10,
    TLS_SLICE_BYTES = 64 << 10,
    ID_MASK = 0x7fffffff,
};

/* How often a wait looks whether a watched host has fallen silent. */
static const double watch_seconds = 0.1;

/* Makes room for `size` more bytes. A move frees as much as it copies, so a long backlog costs no more than
 * its size. */
static ax_status reserve(ax_byte_queue *queue, size_t size, ax_error *error)
{
    return size <= ax_byte_queue_room(queue)
               ? AX_OK
               : ax_byte_queue_reserve(queue, ax_size_add(2 * queue->size, size), error);
}

static ax_status keep_output(void *owner, const uint8_t *bytes, size_t size, ax_error *error)
{
    return ax_byte_queue_append(&((ax_connection *)owner)->output, bytes, size, error);
}

/* The server then answers what it has, and closes. Its last reply may say what was wrong. */
static void stop_sending(ax_connection *connection)
{
    connection->cannot_send = true;
    ax_byte_queue_consume(&connection->output, connection->output.size);
    shutdown(connection->socket.number, SHUT_WR);
}

/* Returns how many bytes the socket took. */
static size_t send_parts(ax_connection *connection, struct iovec *parts, size_t count)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    ssize_t sent = sendmsg(connection->socket.number, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR)
        stop_sending(connection);
    return sent < 0 ? 0 : (size_t)sent;
}

static void flush(ax_connection *connection)
{
    ax_byte_queue *output = &connection->output;
    if (output->size)
        ax_byte_queue_consume(output,
                              send_parts(connection, &(struct iovec){output->bytes, output->size}, 1));
}

/* Slice by slice, so that the server decrypts the first while the rest is encrypted. */
static ax_status write_records(ax_connection *connection, const uint8_t *bytes, size_t size, ax_error *error)
{
    for (; size > TLS_SLICE_BYTES; bytes += TLS_SLICE_BYTES, size -= TLS_SLICE_BYTES) {
        AX_TRY(ax_tls_write(connection->tls, bytes, TLS_SLICE_BYTES, error));
        flush(connection);
    }
    return ax_tls_write(connection->tls, bytes, size, error);
}

static void transmit(ax_connection *connection, struct iovec *parts, size_t count)
{
    bool goes_directly = !connection->tls && !connection->output.size && !connection->cannot_send;
    size_t sent = goes_directly ? send_parts(connection, parts, count) : 0;
    for (size_t i = 0; i < count && !connection->cannot_send; i++) {
        size_t done = ax_size_min(sent, parts[i].iov_len);
        sent -= done;
        if (done == parts[i].iov_len)
            continue;
        const uint8_t *rest = (uint8_t *)parts[i].iov_base + done;
        size_t size = parts[i].iov_len - done;
        ax_error ignored;
        if ((connection->tls ? write_records(connection, rest, size, &ignored)
                             : keep_output(connection, rest, size, &ignored)) != AX_OK)
            stop_sending(connection);
    }
    if (!goes_directly)
        flush(connection);
}

uint32_t ax_connection_send(ax_connection *connection, const ax_bytes pieces[AX_FRAME_PIECES])
{
    connection->last_id = (connection->last_id + 1) & ID_MASK;
    ax_frame_route route = ax_frame_route_of_id(connection->last_id);
    size_t body_size = 0;
    for (size_t i = 0; i < AX_FRAME_PIECES; i++)
        body_size += pieces[i].size;
    /* Under TLS each part is a record, so the first bytes of the body go with the frame's header. */
    uint8_t start[AX_FRAME_MAX_HEADER + 256];
    struct iovec parts[1 + AX_FRAME_PIECES] = {
        {start, ax_frame_write_header(start, connection->address->url.is_ipc, &route, body_size)}};
    for (size_t i = 0; i < AX_FRAME_PIECES && body_size; body_size -= pieces[i++].size) {
        size_t joined = ax_size_min(pieces[i].size, sizeof start - parts[0].iov_len);
        memcpy(start + parts[0].iov_len, pieces[i].data, joined);
        parts[0].iov_len += joined;
        parts[1 + i] = (struct iovec){(char *)pieces[i].data + joined, pieces[i].size - joined};
    }
    transmit(connection, parts, AX_COUNT(parts));
    return connection->last_id;
}

static ax_status lost(const ax_connection *connection, const char *cause, ax_error *error)
{
    return ax_error_set(error, AX_UNAVAILABLE, "connection_lost", "the connection to %s was lost: %s",
                        connection->address->text, cause);
}

static ax_status host_lost(const ax_connection *connection, ax_error *error)
{
    return ax_error_set(error, AX_UNAVAILABLE, "host_lost", "the host of %s has stopped answering",
                        connection->address->text);
}

/* Adds what the socket has, if anything, to a queue that has room. */
static ax_status read_socket(ax_connection *connection, ax_byte_queue *queue, int flags, ax_error *error)
{
    ssize_t size =
        recv(connection->socket.number, queue->bytes + queue->size, ax_byte_queue_room(queue), flags);
    if (size > 0)
        queue->size += (size_t)size;
    else if (size == 0)
        return lost(connection, "the server closed it", error);
    else if (errno != EAGAIN && errno != EINTR)
        return lost(connection, strerror(errno), error);
    return AX_OK;
}

/* Decrypts what has arrived, as far as the input has room. */
static ax_status decrypt(ax_connection *connection, ax_error *error)
{
    ax_byte_queue *from = &connection->encrypted_input, *to = &connection->input;
    ax_tls_input source = {from->bytes, from->size};
    size_t size = 0;
    ax_status status =
        ax_tls_read(connection->tls, &source, to->bytes + to->size, ax_byte_queue_room(to), &size, error);
    ax_byte_queue_consume(from, from->size - source.size);
    to->size += size;
    flush(connection);
    if (status != AX_OK)
        return ax_error_prefix(error, "%s: ", connection->address->text);
    return !size && ax_tls_peer_has_closed(connection->tls) ? lost(connection, "the server closed it", error)
                                                            : AX_OK;
}

static ax_status await_events(ax_connection *connection, short wanted, double deadline, int *events,
                              ax_error *error)
{
    int descriptor = connection->socket.number;
    while (!*events) {
        double until =
            connection->watches_host ? fmin(deadline, ax_clock_seconds() + watch_seconds) : deadline;
        if ((*events = ax_wait_until(descriptor, wanted, until)))
            break;
        if (connection->watches_host && ax_socket_host_is_silent(descriptor))
            return host_lost(connection, error);
        if (until == deadline)
            return ax_error_set(error, AX_DEADLINE_EXCEEDED, "timeout", "%s did not answer in time",
                                connection->address->text);
    }
    return AX_OK;
}

/* Waits once, and then sends what it can, and receives into `queue`. */
static ax_status move_bytes(ax_connection *connection, ax_byte_queue *queue, double deadline, ax_error *error)
{
    short wanted = POLLIN | (connection->output.size ? POLLOUT : 0);
    int events = ax_spin(&connection->spinner, connection->socket.number, wanted, deadline);
    /* A prompt reply is awaited in recv itself, which saves a system call and a precise timer. */
    if (!events && wanted == POLLIN && deadline - ax_clock_seconds() > 2 * AX_RECEIVE_SECONDS) {
        size_t before = queue->size;
        AX_TRY(read_socket(connection, queue, 0, error));
        if (queue->size > before)
            return AX_OK;
    }
    AX_TRY(await_events(connection, wanted, deadline, &events, error));
    flush(connection);
    return events == POLLOUT ? AX_OK : read_socket(connection, queue, MSG_DONTWAIT, error);
}

/* Gets on with the input, which is to hold `wanted` bytes in all. */
static ax_status advance(ax_connection *connection, size_t wanted, double deadline, ax_error *error)
{
    ax_byte_queue *input = &connection->input;
    size_t before = input->size;
    AX_TRY(reserve(input, before ? wanted - before : READ_BYTES, error));
    if (connection->tls) {
        /* OpenSSL may hold the rest of a record, for which the socket will give no event. */
        bool was_established = ax_tls_is_established(connection->tls);
        AX_TRY(reserve(&connection->encrypted_input, READ_BYTES, error));
        AX_TRY(decrypt(connection, error));
        if (input->size > before || ax_tls_is_established(connection->tls) != was_established)
            return AX_OK;
    }
    return move_bytes(connection, connection->tls ? &connection->encrypted_input : input, deadline, error);
}

ax_status ax_connection_peek(ax_connection *connection, double deadline, uint32_t *id, ax_bytes *body,
                             ax_error *error)
{
    for (const ax_byte_queue *input = &connection->input;;) {
        ax_frame_header header = {0};
        const uint8_t *bytes = input->bytes;
        if (input->size && ax_frame_read_header(bytes, input->size, connection->address->url.is_ipc, &header,
                                                error) != AX_OK)
            return lost(connection, "the server sent something that is not a frame", error);
        if (header.size && header.body_size > connection->max_body_size)
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "reply_too_large",
                                "a reply has %" PRIu64 " bytes, and max_reply_bytes is %zu", header.body_size,
                                connection->max_body_size);
        connection->frame_size = header.size ? header.size + (size_t)header.body_size : AX_FRAME_MAX_HEADER;
        if (header.size && input->size >= connection->frame_size) {
            *id = ax_frame_route_id(&header.route);
            *body = (ax_bytes){bytes + header.size, (size_t)header.body_size};
            return AX_OK;
        }
        AX_TRY(advance(connection, connection->frame_size, deadline, error));
    }
}

void ax_connection_consume(ax_connection *connection)
{
    ax_byte_queue_consume(&connection->input, connection->frame_size);
}

static ax_status greet(ax_connection *connection, double deadline, ax_error *error)
{
    while (connection->tls && !ax_tls_is_established(connection->tls))
        AX_TRY(advance(connection, READ_BYTES, deadline, error));
    uint8_t greeting[AX_FRAME_GREETING_SIZE];
    ax_frame_write_greeting(greeting, AX_FRAME_REQ);
    transmit(connection, &(struct iovec){greeting, sizeof greeting}, 1);
    while (connection->input.size < sizeof greeting)
        AX_TRY(advance(connection, sizeof greeting, deadline, error));
    if (ax_frame_check_greeting(connection->input.bytes, AX_FRAME_REP, error) != AX_OK)
        return ax_error_set(error, AX_UNAVAILABLE, "bad_greeting", "what listens on %s is no axdsp server%s",
                            connection->address->text, connection->tls ? "" : ", or needs tls+tcp://");
    ax_byte_queue_consume(&connection->input, sizeof greeting);
    return AX_OK;
}

ax_status ax_connection_open(ax_connection *connection, const ax_address *address,
                             const ax_connection_settings *settings, ax_patience patience, ax_error *error)
{
    ax_connection_close(connection);
    AX_TRY(ax_dial(address, patience.dial, &connection->socket, error));
    connection->address = address;
    connection->max_body_size = ax_size_min(settings->max_body_size, INT32_MAX);
    connection->watches_host = settings->watches_host && !address->url.is_ipc;
    if (connection->watches_host)
        ax_socket_watch_host(connection->socket.number);
    ax_status status = reserve(&connection->input, READ_BYTES, error);
    if (status == AX_OK && address->url.is_tls) {
        const char *name = settings->server_name ? settings->server_name : address->url.host;
        connection->tls = ax_tls_new(settings->tls, name, keep_output, connection, error);
        status = connection->tls ? AX_OK : error->code;
    }
    if (status == AX_OK)
        status = greet(connection, ax_clock_seconds() + patience.greeting, error);
    connection->spinner.seconds = settings->spin;
    if (status != AX_OK)
        ax_connection_close(connection);
    return status;
}

void ax_connection_close(ax_connection *connection)
{
    if (!connection->address)
        return;
    if (connection->tls) {
        ax_tls_close(connection->tls);
        flush(connection);
        ax_tls_free(connection->tls);
    }
    ax_descriptor_close(&connection->socket);
    ax_byte_queue_free(&connection->input);
    ax_byte_queue_free(&connection->output);
    ax_byte_queue_free(&connection->encrypted_input);
    *connection = (ax_connection){0};
}
