/* Moves bytes between a connection's transport and its front, through TLS if there is any. */
#include "net/link.h"

#include <string.h>

#include "base/text.h"
#include "platform/event_log.h"

enum {
    FIRST_CAPACITY = 4096,
    DIRECT_WRITE = 20 * 1024, /* a body this large is written from where it lies */
    TLS_RECORD = 16 * 1024,
    TLS_MEMORY = 64 * 1024, /* about what OpenSSL holds for a connection */
    TLS_HANDSHAKE_BYTE = 0x16,
};

/* Lingering ends when the peer has been quiet for the first, or after the second. */
static const double linger_quiet_seconds = 0.05, linger_seconds = 1;

/* How long a stopping server lets a link finish. */
static const double grace_seconds = 2;

static void add_to_metric(const ax_link *link, ax_metric metric, size_t count)
{
    if (link->port == AX_PORT_DATA)
        ax_metrics_add(metric, (int64_t)count);
}

static void enter(ax_link *link, ax_link_phase phase)
{
    link->phase = phase;
    link->phase_since = ax_clock_now();
}

void ax_link_report(const ax_link *link, ax_metric cause, const char *format, ...)
{
    if (link->phase >= AX_LINK_LINGERING)
        return;
    char why[sizeof(ax_error)];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(why, sizeof why, format, arguments);
    va_end(arguments);
    add_to_metric(link, cause, 1);
    ax_log(link->port == AX_PORT_DATA ? AX_LOG_WARNING : AX_LOG_DEBUG, "connection_dropped", "%s: %s",
           link->peer, why);
}

void ax_link_close(ax_link *link)
{
    if (link->phase == AX_LINK_CLOSED)
        return;
    enter(link, AX_LINK_CLOSED);
    link->transport->close(link);
    if (link->state && link->front->cancel)
        link->front->cancel(link->state);
}

void ax_link_finish(ax_link *link)
{
    if (link->phase != AX_LINK_OPEN)
        return;
    enter(link, AX_LINK_FINISHING);
    if (link->state && link->front->finish)
        link->front->finish(link->state);
}

static ax_status gather_encrypted(void *owner, const uint8_t *bytes, size_t size, ax_error *error)
{
    return ax_byte_queue_append(&((ax_link *)owner)->output, bytes, size, error);
}

ax_status ax_link_open(ax_link *link, ax_tls_context *tls, ax_error *error)
{
    pthread_mutex_init(&link->mutex, NULL);
    link->encrypted = link->input = link->output = link->sending = (ax_byte_queue){.budget = link->budget};
    enter(link, AX_LINK_OPEN);
    link->read_at = link->wrote_at = link->phase_since;
    AX_TRY(ax_byte_queue_reserve(&link->input, FIRST_CAPACITY, error));
    AX_TRY(ax_byte_queue_reserve(&link->output, FIRST_CAPACITY, error));
    if (!tls)
        return AX_OK;
    AX_TRY(ax_byte_queue_reserve(&link->encrypted, FIRST_CAPACITY, error));
    AX_TRY(ax_budget_charge(link->budget, TLS_MEMORY, error));
    link->tls = ax_tls_new(tls, NULL, gather_encrypted, link, error);
    if (link->tls)
        return AX_OK;
    ax_budget_refund(link->budget, TLS_MEMORY);
    return error->code;
}

void ax_link_free(ax_link *link)
{
    if (link->state)
        link->front->free(link->state);
    if (link->tls)
        ax_budget_refund(link->budget, TLS_MEMORY);
    ax_tls_free(link->tls);
    ax_byte_queue_free(&link->encrypted);
    ax_byte_queue_free(&link->input);
    ax_byte_queue_free(&link->output);
    ax_byte_queue_free(&link->sending);
    pthread_mutex_destroy(&link->mutex);
}

/* ---- Output ---- */

static bool is_writing(const ax_link *link)
{
    return link->sending.size > 0;
}

static size_t try_write(ax_link *link, const ax_link_part *parts, size_t count)
{
    size_t size = link->transport->try_write(link, parts, count);
    add_to_metric(link, AX_METRIC_SENT_BYTES, size);
    link->wrote_at = ax_clock_now();
    return size;
}

void ax_link_flush(ax_link *link)
{
    if (link->phase == AX_LINK_CLOSED || is_writing(link) || link->output.size == 0)
        return;
    ax_byte_queue_consume(&link->output,
                          try_write(link, &(ax_link_part){link->output.bytes, link->output.size}, 1));
    if (link->output.size == 0)
        return;
    ax_byte_queue empty = link->sending;
    link->sending = link->output;
    link->output = empty;
    link->transport->start_write(link, link->sending.bytes, link->sending.size);
}

void ax_link_wrote(ax_link *link, size_t size)
{
    add_to_metric(link, AX_METRIC_SENT_BYTES, size);
    link->wrote_at = ax_clock_now();
    if (size == 0)
        ax_link_close(link);
    ax_byte_queue_consume(&link->sending, link->phase == AX_LINK_CLOSED ? link->sending.size : size);
    if (is_writing(link))
        link->transport->start_write(link, link->sending.bytes, link->sending.size);
}

bool ax_link_can_send(const ax_link *link)
{
    return link->phase < AX_LINK_LINGERING && (!is_writing(link) || link->output.size < AX_LINK_BATCH);
}

/* Drops up to *size bytes from the front of a part, and takes them off *size. */
static void skip(ax_link_part *part, size_t *size)
{
    size_t skipped = ax_size_min(part->size, *size);
    if (skipped > 0)
        *part = (ax_link_part){part->bytes + skipped, part->size - skipped};
    *size -= skipped;
}

static void write_directly(ax_link *link, ax_link_part *head, ax_link_part *body)
{
    const ax_link_part parts[] = {{link->output.bytes, link->output.size}, *head, *body};
    size_t written = try_write(link, parts, AX_COUNT(parts));
    size_t of_output = ax_size_min(written, link->output.size);
    ax_byte_queue_consume(&link->output, of_output);
    written -= of_output;
    skip(head, &written);
    skip(body, &written);
}

static ax_status gather(ax_link *link, ax_link_part head, ax_link_part body, ax_error *error)
{
    if (!link->tls) {
        AX_TRY(ax_byte_queue_append(&link->output, head.bytes, head.size, error));
        return ax_byte_queue_append(&link->output, body.bytes, body.size, error);
    }
    /* A record costs far more than a copy, so the head shares one with the start of the body. */
    uint8_t record[TLS_RECORD];
    if (head.size > 0 && head.size < sizeof record && body.size > 0) {
        size_t shared = ax_size_min(body.size, sizeof record - head.size);
        memcpy(record, head.bytes, head.size);
        memcpy(record + head.size, body.bytes, shared);
        head = (ax_link_part){record, head.size + shared};
        skip(&body, &shared);
    }
    AX_TRY(ax_tls_write(link->tls, head.bytes, head.size, error));
    return ax_tls_write(link->tls, body.bytes, body.size, error);
}

size_t ax_link_send(ax_link *link, ax_link_part head, ax_link_part body)
{
    size_t offered = body.size;
    if (link->phase >= AX_LINK_LINGERING)
        return offered;
    /* While more requests wait, replies share a write, which saves more than copying them costs. */
    size_t least_direct = link->input.size > 0 ? AX_LINK_BATCH : DIRECT_WRITE;
    if (!link->tls && !is_writing(link) && body.size >= least_direct)
        write_directly(link, &head, &body);
    size_t left = body.size > AX_LINK_BATCH ? body.size - AX_LINK_BATCH : 0;
    body.size -= left;
    ax_error error;
    if (gather(link, head, body, &error) != AX_OK) {
        ax_link_report(link, AX_METRIC_DROPPED_AT_LIMIT, "cannot send: %s", error.message);
        ax_link_close(link);
    }
    if (link->output.size >= AX_LINK_BATCH)
        ax_link_flush(link);
    return offered - left;
}

/* ---- Input ---- */

static ax_byte_queue *socket_input(ax_link *link)
{
    return link->tls ? &link->encrypted : &link->input;
}

void ax_link_read(ax_link *link, size_t size)
{
    ax_byte_queue *buffer = socket_input(link);
    add_to_metric(link, AX_METRIC_RECEIVED_BYTES, size);
    link->read_at = ax_clock_now();
    link->is_reading = false;
    link->last_read_was_full = size == ax_byte_queue_room(buffer);
    link->peer_has_closed = size == 0;
    buffer->size += size;
}

/* An idle connection keeps small buffers; one whose reads fill them earns larger ones. */
static void make_room(ax_byte_queue *buffer, bool was_full)
{
    ax_error ignored;
    size_t larger = ax_size_min(4 * buffer->capacity, AX_LINK_READ_AHEAD);
    if (!was_full || ax_byte_queue_reserve(buffer, larger, &ignored) != AX_OK)
        ax_byte_queue_compact(buffer);
}

static void start_read(ax_link *link)
{
    ax_byte_queue *buffer = socket_input(link);
    if (link->phase == AX_LINK_LINGERING)
        ax_byte_queue_consume(buffer, buffer->size);
    make_room(buffer, link->last_read_was_full && link->phase == AX_LINK_OPEN);
    link->is_reading = true;
    link->transport->start_read(link, buffer->bytes + buffer->size, ax_byte_queue_room(buffer));
}

/* Returns whether there may be more to decrypt once the front has made room. */
static bool decrypt(ax_link *link)
{
    ax_byte_queue_compact(&link->input);
    ax_tls_input encrypted = {link->encrypted.bytes, link->encrypted.size};
    size_t room = ax_byte_queue_room(&link->input), size;
    ax_error error;
    if (ax_tls_read(link->tls, &encrypted, link->input.bytes + link->input.size, room, &size, &error) !=
        AX_OK) {
        ax_link_report(link, AX_METRIC_DROPPED_FOR_TLS, "%s", error.message);
        enter(link, AX_LINK_LINGERING);
        return false;
    }
    ax_byte_queue_consume(&link->encrypted, link->encrypted.size - encrypted.size);
    link->input.size += size;
    link->peer_has_closed |= ax_tls_peer_has_closed(link->tls);
    return size == room;
}

static void refuse_stranger(ax_link *link)
{
    static const char hint[] =
        "HTTP/1.1 505 HTTP Version Not Supported\r\nConnection: close\r\n\r\n" AX_LINK_HINT;
    const char *fault = "speaks neither nng's protocol nor gRPC";
    if (link->input.bytes[0] == TLS_HANDSHAKE_BYTE)
        fault = "speaks TLS to a listener that is not tls+tcp://";
    if (memcmp(link->input.bytes, "GET ", 4) == 0 || memcmp(link->input.bytes, "POST", 4) == 0)
        ax_link_send(link, (ax_link_part){(const uint8_t *)hint, sizeof hint - 1}, (ax_link_part){0});
    ax_link_report(link, AX_METRIC_DROPPED_FOR_PROTOCOL, "the peer %s", fault);
    ax_link_finish(link);
}

static void choose_front(ax_link *link)
{
    if (link->input.size < AX_LINK_OPENING_SIZE)
        return;
    const ax_front *const *front = link->fronts;
    while (*front && (*front)->opening &&
           memcmp(link->input.bytes, (*front)->opening, AX_LINK_OPENING_SIZE) != 0)
        front++;
    if (!(link->front = *front)) {
        refuse_stranger(link);
        return;
    }
    ax_error error;
    link->state = link->front->open(link, &error);
    if (!link->state) {
        ax_link_report(link, AX_METRIC_DROPPED_AT_LIMIT, "%s", error.message);
        ax_link_close(link);
    }
}

/* Returns whether the front wants more input. */
static bool serve(ax_link *link)
{
    bool wants_input, has_more;
    do {
        has_more = link->tls && !link->is_reading && link->phase < AX_LINK_LINGERING && decrypt(link);
        if (!link->state && link->phase == AX_LINK_OPEN)
            choose_front(link);
        wants_input = !link->state || link->phase >= AX_LINK_LINGERING || link->front->advance(link->state);
    } while (has_more && wants_input && (link->state || link->phase == AX_LINK_OPEN));
    return wants_input;
}

static bool is_busy(const ax_link *link)
{
    return link->state && link->front->is_busy(link->state);
}

/* ---- Deadlines ---- */

static void check_open(ax_link *link, uint64_t now)
{
    const ax_config *config = link->config;
    uint64_t active_at = link->read_at > link->wrote_at ? link->read_at : link->wrote_at;
    if ((!link->is_greeted || link->refusal) &&
        ax_has_elapsed(link->phase_since, config->handshake_timeout, now)) {
        ax_link_report(link, AX_METRIC_DROPPED_AT_DEADLINE, "no handshake within --handshake-timeout, %g s",
                       config->handshake_timeout);
        ax_link_close(link);
    } else if (ax_has_elapsed(active_at, config->connection_timeout, now) && !is_writing(link) &&
               !is_busy(link)) {
        ax_link_report(link, AX_METRIC_DROPPED_AT_DEADLINE, "idle for --connection-timeout, %g s",
                       config->connection_timeout);
        ax_link_finish(link);
    } else if (ax_has_elapsed(active_at, 1, now) && !is_writing(link)) {
        ax_byte_queue_free(&link->sending);
        if (link->output.size == 0 && link->output.capacity > FIRST_CAPACITY)
            ax_byte_queue_free(&link->output);
    }
}

void ax_link_check_deadlines(ax_link *link, uint64_t now)
{
    if (is_writing(link) && ax_has_elapsed(link->wrote_at, link->config->write_timeout, now)) {
        ax_link_report(link, AX_METRIC_DROPPED_AT_DEADLINE, "the peer read nothing for --write-timeout, %g s",
                       link->config->write_timeout);
        ax_link_close(link);
    }
    if (link->phase == AX_LINK_OPEN)
        check_open(link, now);
    if (link->state && link->phase < AX_LINK_LINGERING)
        link->front->check_deadlines(link->state, now);
    if (link->phase == AX_LINK_LINGERING && !is_writing(link) &&
        (ax_has_elapsed(link->read_at, linger_quiet_seconds, now) ||
         ax_has_elapsed(link->phase_since, linger_seconds, now)))
        ax_link_close(link);
}

/* ---- Advancing ---- */

static void check_if_due(ax_link *link, uint64_t now)
{
    if (!link->is_check_due)
        return;
    link->is_check_due = false;
    if (ax_has_elapsed(link->stopping_since, grace_seconds, now))
        ax_link_close(link);
    else if (link->stopping_since)
        ax_link_finish(link);
    if (link->phase != AX_LINK_CLOSED)
        ax_link_check_deadlines(link, now);
}

void ax_link_advance(ax_link *link)
{
    link->advanced_at = ax_clock_now();
    check_if_due(link, link->advanced_at);
    bool wants_input = serve(link);
    if (link->peer_has_closed && wants_input) {
        /* nng's framing can still answer a peer that has only stopped sending. */
        if (link->state && link->front->cancel)
            ax_link_close(link);
        ax_link_finish(link);
    }
    if (link->phase == AX_LINK_FINISHING && !is_busy(link)) {
        if (link->tls)
            ax_tls_close(link->tls);
        enter(link, AX_LINK_LINGERING);
    }
    ax_link_flush(link);
    if (link->phase == AX_LINK_LINGERING && link->peer_has_closed && !is_writing(link))
        ax_link_close(link);
    if (link->phase != AX_LINK_CLOSED && !link->is_reading && !link->peer_has_closed &&
        (wants_input || link->phase == AX_LINK_LINGERING))
        start_read(link);
}

bool ax_link_has_ended(const ax_link *link)
{
    return link->phase == AX_LINK_CLOSED && !link->is_reading && !is_writing(link) &&
           link->unfinished_requests == 0;
}
