/* A socket and poll, which cost no more than a blocking socket. */
#include "connection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "deadline.h"

enum {
    READ_BYTES = 64 << 10,
    ID_MASK = 0x7fffffff,
};

static size_t waiting(const ax_byte_queue *queue)
{
    return queue->end - queue->start;
}

static void take(ax_byte_queue *queue, size_t size)
{
    queue->start += size;
    if (queue->start == queue->end)
        queue->start = queue->end = 0;
}

/* Makes room for `size` bytes after those that wait. A move always frees as much as it copies, so the cost of
 * a long backlog stays in step with it. */
static ax_status reserve(ax_byte_queue *queue, size_t size, ax_error *error)
{
    if (size <= queue->capacity - queue->end)
        return AX_OK;
    size_t kept = waiting(queue);
    size_t needed = ax_size_add(2 * kept, size);
    if (needed <= queue->capacity) {
        memmove(queue->bytes, queue->bytes + queue->start, kept);
    } else {
        uint8_t *grown = ax_budget_alloc(NULL, needed, 1, error);
        if (!grown)
            return error->code;
        if (kept)
            memcpy(grown, queue->bytes + queue->start, kept);
        ax_budget_free(queue->bytes);
        queue->bytes = grown;
        queue->capacity = needed;
    }
    queue->start = 0;
    queue->end = kept;
    return AX_OK;
}

static ax_status keep_output(void *owner, const uint8_t *bytes, size_t size, ax_error *error)
{
    ax_byte_queue *output = &((ax_connection *)owner)->output;
    if (!size)
        return AX_OK;
    AX_TRY(reserve(output, size, error));
    memcpy(output->bytes + output->end, bytes, size);
    output->end += size;
    return AX_OK;
}

/* The server then answers what it has, and closes. Its last reply may say what was wrong. */
static void stop_sending(ax_connection *connection)
{
    connection->cannot_send = true;
    take(&connection->output, waiting(&connection->output));
    shutdown(connection->descriptor, SHUT_WR);
}

/* Returns how many bytes the socket took. */
static size_t send_parts(ax_connection *connection, struct iovec *parts, size_t count)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    ssize_t sent = sendmsg(connection->descriptor, &message, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR)
        stop_sending(connection);
    return sent < 0 ? 0 : (size_t)sent;
}

static void flush(ax_connection *connection)
{
    ax_byte_queue *output = &connection->output;
    if (waiting(output))
        take(output,
             send_parts(connection, &(struct iovec){output->bytes + output->start, waiting(output)}, 1));
}

static void transmit(ax_connection *connection, struct iovec *parts, size_t count)
{
    bool goes_directly = !connection->tls && !waiting(&connection->output) && !connection->cannot_send;
    size_t sent = goes_directly ? send_parts(connection, parts, count) : 0;
    for (size_t i = 0; i < count && !connection->cannot_send; i++) {
        size_t done = ax_size_min(sent, parts[i].iov_len);
        sent -= done;
        if (done == parts[i].iov_len)
            continue;
        const uint8_t *rest = (uint8_t *)parts[i].iov_base + done;
        size_t size = parts[i].iov_len - done;
        ax_error ignored;
        if ((connection->tls ? ax_tls_write(connection->tls, rest, size, &ignored)
                             : keep_output(connection, rest, size, &ignored)) != AX_OK)
            stop_sending(connection);
    }
    if (!goes_directly)
        flush(connection);
}

uint32_t ax_connection_send(ax_connection *connection, ax_bytes head, ax_bytes rest)
{
    connection->last_id = (connection->last_id + 1) & ID_MASK;
    ax_frame_route route = ax_frame_route_of_id(connection->last_id);
    /* Under TLS each part is a record, so a usual head goes with the frame's header. */
    uint8_t start[AX_FRAME_MAX_HEADER + 128];
    size_t size = ax_frame_write_header(start, connection->address->is_ipc, &route, head.size + rest.size);
    size_t joined = ax_size_min(head.size, sizeof start - size);
    memcpy(start + size, head.data, joined);
    struct iovec parts[] = {
        {start, size + joined},
        {(char *)head.data + joined, head.size - joined},
        {(void *)rest.data, rest.size},
    };
    transmit(connection, parts, AX_COUNT(parts));
    return connection->last_id;
}

static ax_status lost(const ax_connection *connection, const char *cause, ax_error *error)
{
    return ax_error_set(error, AX_UNAVAILABLE, "connection_lost", "the connection to %s was lost: %s",
                        connection->address->url, cause);
}

/* Adds what the socket has, if anything, to a queue that has room. */
static ax_status read_socket(ax_connection *connection, ax_byte_queue *queue, ax_error *error)
{
    ssize_t size = recv(connection->descriptor, queue->bytes + queue->end, queue->capacity - queue->end, 0);
    if (size > 0)
        queue->end += (size_t)size;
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
    ax_tls_input source = {from->bytes + from->start, waiting(from)};
    size_t size = 0;
    ax_status status =
        ax_tls_read(connection->tls, &source, to->bytes + to->end, to->capacity - to->end, &size, error);
    take(from, waiting(from) - source.size);
    to->end += size;
    flush(connection);
    if (status != AX_OK)
        return ax_error_prefix(error, "%s: ", connection->address->url);
    return !size && ax_tls_peer_has_closed(connection->tls) ? lost(connection, "the server closed it", error)
                                                            : AX_OK;
}

/* Waits once, and then sends and receives what it can. The input is to hold `wanted` bytes in all. */
static ax_status advance(ax_connection *connection, size_t wanted, double deadline, ax_error *error)
{
    ax_byte_queue *input = &connection->input;
    size_t before = waiting(input);
    AX_TRY(reserve(input, before ? wanted - before : READ_BYTES, error));
    if (connection->tls) {
        /* OpenSSL may hold the rest of a record, for which the socket will give no event. */
        bool was_established = ax_tls_is_established(connection->tls);
        AX_TRY(reserve(&connection->encrypted_input, READ_BYTES, error));
        AX_TRY(decrypt(connection, error));
        if (waiting(input) > before || ax_tls_is_established(connection->tls) != was_established)
            return AX_OK;
    }
    int events = ax_wait_until(connection->descriptor, POLLIN | (waiting(&connection->output) ? POLLOUT : 0),
                               deadline);
    if (!events)
        return ax_error_set(error, AX_DEADLINE_EXCEEDED, "timeout", "%s did not answer in time",
                            connection->address->url);
    flush(connection);
    if (events == POLLOUT)
        return AX_OK;
    return read_socket(connection, connection->tls ? &connection->encrypted_input : input, error);
}

ax_status ax_connection_peek(ax_connection *connection, double deadline, uint32_t *id, ax_bytes *body,
                             ax_error *error)
{
    for (const ax_byte_queue *input = &connection->input;;) {
        ax_frame_header header = {0};
        const uint8_t *bytes = input->bytes + input->start;
        if (waiting(input) &&
            ax_frame_read_header(bytes, waiting(input), connection->address->is_ipc, &header, error) != AX_OK)
            return lost(connection, "the server sent something that is not a frame", error);
        if (header.size && header.body_size > connection->max_body_size)
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "reply_too_large",
                                "a reply has %" PRIu64 " bytes, and max_reply_bytes is %zu", header.body_size,
                                connection->max_body_size);
        connection->frame_size = header.size ? header.size + (size_t)header.body_size : AX_FRAME_MAX_HEADER;
        if (header.size && waiting(input) >= connection->frame_size) {
            *id = ax_frame_route_id(&header.route);
            *body = (ax_bytes){bytes + header.size, (size_t)header.body_size};
            return AX_OK;
        }
        AX_TRY(advance(connection, connection->frame_size, deadline, error));
    }
}

void ax_connection_consume(ax_connection *connection)
{
    take(&connection->input, connection->frame_size);
}

static ax_status greet(ax_connection *connection, double deadline, ax_error *error)
{
    while (connection->tls && !ax_tls_is_established(connection->tls))
        AX_TRY(advance(connection, READ_BYTES, deadline, error));
    uint8_t greeting[AX_FRAME_GREETING_SIZE];
    ax_frame_write_greeting(greeting, AX_FRAME_REQ);
    transmit(connection, &(struct iovec){greeting, sizeof greeting}, 1);
    while (waiting(&connection->input) < sizeof greeting)
        AX_TRY(advance(connection, sizeof greeting, deadline, error));
    if (ax_frame_check_greeting(connection->input.bytes + connection->input.start, AX_FRAME_REP, error) !=
        AX_OK)
        return ax_error_set(error, AX_UNAVAILABLE, "bad_greeting", "what listens on %s is no axdsp server%s",
                            connection->address->url, connection->tls ? "" : ", or needs tls+tcp://");
    take(&connection->input, sizeof greeting);
    return AX_OK;
}

ax_status ax_connection_open(ax_connection *connection, const ax_address *address, ax_tls_context *tls,
                             const char *server_name, size_t max_body_size, double deadline, ax_error *error)
{
    ax_connection_close(connection);
    AX_TRY(ax_address_dial(address, deadline, &connection->descriptor, error));
    connection->address = address;
    connection->max_body_size = ax_size_min(max_body_size, INT32_MAX);
    ax_status status = reserve(&connection->input, READ_BYTES, error);
    if (status == AX_OK && address->is_tls) {
        connection->tls =
            ax_tls_new(tls, server_name ? server_name : address->host, keep_output, connection, error);
        status = connection->tls ? AX_OK : error->code;
    }
    if (status == AX_OK)
        status = greet(connection, deadline, error);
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
    close(connection->descriptor);
    ax_budget_free(connection->input.bytes);
    ax_budget_free(connection->output.bytes);
    ax_budget_free(connection->encrypted_input.bytes);
    *connection = (ax_connection){0};
}
