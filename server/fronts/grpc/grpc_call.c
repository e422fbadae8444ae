/* Follows gRPC's rules for a call: its metadata, its length-prefixed messages and its status. */
#include "fronts/grpc/grpc_call.h"

#include <string.h>
#include <strings.h>

#include "fronts/grpc/flood.h"
#include "fronts/grpc/grpc_health.h"
#include "fronts/grpc/metadata.h"

enum {
    PREFIX_SIZE = 5,      /* a flag for compression, and a big-endian length */
    HEADER_OVERHEAD = 32, /* what HTTP/2 counts for each header, besides its text */
};

ax_grpc_call *ax_grpc_call_new(ax_link *link, nghttp2_session *session, int32_t stream_id)
{
    ax_error error;
    ax_grpc_call *call = ax_budget_alloc(link->budget, 1, sizeof *call, &error);
    if (!call)
        return NULL;
    *call = (ax_grpc_call){.session = session,
                           .stream_id = stream_id,
                           .opened_at = link->read_at,
                           .input = {.budget = link->budget}};
    if (ax_conversation_open(&call->conversation, link, AX_METRIC_GRPC_REQUESTS, &error) == AX_OK)
        return call;
    ax_budget_free(call);
    return NULL;
}

void ax_grpc_call_free(ax_grpc_call *call)
{
    ax_conversation_free(&call->conversation);
    ax_byte_queue_free(&call->input);
    ax_budget_free(call);
}

/* The first cause stands. */
AX_PRINTF(3, 4) static void fail(ax_grpc_call *call, ax_status code, const char *format, ...)
{
    if (call->is_ending)
        return;
    call->is_ending = true;
    va_list arguments;
    va_start(arguments, format);
    ax_error_vset(&call->outcome, code, "call_failed", format, arguments);
    va_end(arguments);
}

static void abandon(ax_grpc_call *call)
{
    call->is_abandoned = true;
    ax_conversation_cancel(&call->conversation);
}

void ax_grpc_call_close(ax_grpc_call *call)
{
    call->is_ending = call->has_ended = call->is_closed = true;
    abandon(call);
}

void ax_grpc_call_wind_down(ax_grpc_call *call)
{
    fail(call, AX_UNAVAILABLE, "the server is closing the connection");
}

/* ---- The request ---- */

void ax_grpc_call_add_header(ax_grpc_call *call, const char *name, const char *value, size_t value_size)
{
    static const char bearer[] = "Bearer ";
    size_t limit = call->conversation.link->config->max_header_bytes;
    call->header_bytes += strlen(name) + value_size + HEADER_OVERHEAD;
    if (call->is_started)
        return;
    if (strcmp(name, ":method") == 0) {
        call->is_post = strcmp(value, "POST") == 0;
        call->is_head = strcmp(value, "HEAD") == 0;
    } else if (strcmp(name, "content-type") == 0) {
        call->is_grpc = ax_metadata_is_grpc_type(value);
    } else if (call->header_bytes > limit) {
        fail(call, AX_RESOURCE_EXHAUSTED, "the call's metadata is past --max-header-bytes, %zu", limit);
    } else if (strcmp(name, ":path") == 0) {
        if (!(call->method = ax_method_find(value)))
            fail(call, AX_UNIMPLEMENTED, "there is no method %.200s", value);
    } else if (strcmp(name, "grpc-encoding") == 0) {
        call->names_compression = strcmp(value, "identity") != 0;
    } else if (strcmp(name, "grpc-timeout") == 0) {
        if (!ax_metadata_read_deadline(value, call->opened_at, &call->conversation.deadline))
            fail(call, AX_INTERNAL, "grpc-timeout must be up to 8 digits and a unit, not \"%.40s\"", value);
    } else if (strcmp(name, "authorization") == 0 && !call->has_token &&
               strncasecmp(value, bearer, sizeof bearer - 1) == 0) {
        call->has_token = true;
        ax_caller_set_token(call->conversation.caller, value + sizeof bearer - 1,
                            value_size - (sizeof bearer - 1));
    }
}

static ax_status explain_port(ax_conversation *conversation, ax_link_part request, ax_byte_queue *reply,
                              ax_error *error)
{
    (void)conversation, (void)request;
    return ax_byte_queue_append(reply, AX_LINK_HINT, sizeof AX_LINK_HINT - 1, error);
}

static bool is_plain_http(const ax_grpc_call *call)
{
    return !call->is_post || !call->is_grpc;
}

void ax_grpc_call_start(ax_grpc_call *call)
{
    call->is_started = true;
    if (is_plain_http(call)) {
        call->is_ending = false;
        call->conversation.local_service = explain_port;
    } else if (call->method) {
        call->conversation.unary = call->method->unary;
        call->conversation.local_service = call->method->local_service;
    } else {
        fail(call, AX_UNIMPLEMENTED, "the call names no method");
    }
}

static bool read_prefix(ax_grpc_call *call, ax_frame_header *header)
{
    const uint8_t *bytes = call->input.bytes;
    if (call->input.size < PREFIX_SIZE)
        return false;
    if (bytes[0] == 1 && call->names_compression)
        fail(call, AX_UNIMPLEMENTED, "compression is not supported: send with the encoding identity");
    else if (bytes[0] != 0)
        fail(call, AX_INTERNAL,
             "a message has the compression flag %u, which its grpc-encoding does not allow", bytes[0]);
    *header = (ax_frame_header){
        .size = PREFIX_SIZE,
        .body_size = (uint32_t)bytes[1] << 24 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 8 | bytes[4],
    };
    return !call->is_ending;
}

/* A lone request waits for the end of its stream, so that a call with two changes nothing. */
static bool may_take(ax_grpc_call *call, const ax_frame_header *header)
{
    uint64_t whole = header->size + header->body_size;
    if (call->method->shape == AX_METHOD_STREAM || (call->input.size < whole && !call->has_request))
        return true;
    if (call->input.size > whole || call->has_request)
        fail(call, AX_UNIMPLEMENTED, "%s takes one request, and got more", call->method->path);
    return call->is_half_closed && !call->is_ending;
}

static void take_requests(ax_grpc_call *call)
{
    ax_frame_header header;
    ax_error error;
    bool is_taken = true;
    while (is_taken && !call->is_ending && ax_conversation_is_receptive(&call->conversation, &call->input) &&
           read_prefix(call, &header) && may_take(call, &header)) {
        if (ax_conversation_take(&call->conversation, &call->input, &header, &is_taken, &error) != AX_OK)
            fail(call, error.code, "%s", error.message);
        else
            call->has_request |= is_taken;
        if (call->has_request && call->method->shape == AX_METHOD_UNARY)
            call->is_ending = true;
    }
}

void ax_grpc_call_receive(ax_grpc_call *call, const uint8_t *bytes, size_t size)
{
    call->uncredited += size;
    while (size > 0 && !call->is_ending && !is_plain_http(call)) {
        /* No more than fits, since the room may have been made for exactly one message. */
        size_t room = ax_byte_queue_room(&call->input), piece = room > 0 ? ax_size_min(room, size) : size;
        ax_error error;
        if (ax_byte_queue_append(&call->input, bytes, piece, &error) != AX_OK)
            fail(call, error.code, "%s", error.message);
        bytes += piece;
        size -= piece;
        take_requests(call);
    }
}

static void take_end_of_requests(ax_grpc_call *call)
{
    if (call->input.size > 0 || call->conversation.to_discard > 0)
        fail(call, AX_INTERNAL, "the call ended within a message");
    else if (call->method->shape == AX_METHOD_STREAM)
        call->is_ending = true;
    else if (!call->has_request)
        fail(call, AX_UNIMPLEMENTED, "%s takes one request, and got none", call->method->path);
}

static void advance_request(ax_grpc_call *call)
{
    ax_error error;
    bool needs_reply;
    if (is_plain_http(call)) {
        needs_reply = call->is_ending = call->is_half_closed;
    } else {
        take_requests(call);
        if (call->is_ending || ax_conversation_is_full(&call->conversation))
            return;
        if (call->is_half_closed)
            take_end_of_requests(call);
        needs_reply = ax_health_has_changed(&call->conversation);
    }
    if (needs_reply && ax_conversation_repeat(&call->conversation, &error) != AX_OK)
        fail(call, error.code, "%s", error.message);
}

/* ---- The response ---- */

static size_t prefix_size(const ax_grpc_call *call)
{
    return is_plain_http(call) ? 0 : PREFIX_SIZE;
}

static ssize_t measure_data(nghttp2_session *session, int32_t stream_id, uint8_t *unused, size_t most,
                            uint32_t *flags, nghttp2_data_source *source, void *state)
{
    (void)session, (void)stream_id, (void)unused, (void)state;
    const ax_grpc_call *call = source->ptr;
    size_t left = prefix_size(call) + call->conversation.oldest->request.reply_size - call->reply_sent;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY | (left <= most ? NGHTTP2_DATA_FLAG_EOF : 0);
    return (ssize_t)ax_size_min(left, most);
}

void ax_grpc_call_send_data(ax_grpc_call *call, const uint8_t *frame_header, size_t size)
{
    const ax_server_request *request = &call->conversation.oldest->request;
    uint8_t head[AX_HTTP2_FRAME_HEADER + PREFIX_SIZE];
    memcpy(head, frame_header, AX_HTTP2_FRAME_HEADER);
    size_t of_prefix = 0;
    for (; call->reply_sent < prefix_size(call) && of_prefix < size; call->reply_sent++)
        head[AX_HTTP2_FRAME_HEADER + of_prefix++] =
            (uint8_t)((uint64_t)request->reply_size >> 8 * (PREFIX_SIZE - 1 - call->reply_sent));
    ax_link_part body = {NULL, size - of_prefix};
    if (body.size > 0)
        body.bytes = request->reply + (call->reply_sent - prefix_size(call));
    call->reply_sent +=
        ax_link_send(call->conversation.link, (ax_link_part){head, AX_HTTP2_FRAME_HEADER + of_prefix}, body);
    call->sent_at = ax_clock_now();
    if (call->reply_sent == prefix_size(call) + request->reply_size) {
        call->reply_sent = 0;
        call->is_sending = false;
        ax_conversation_pop(&call->conversation);
    }
}

static int submit_reply(ax_grpc_call *call)
{
    bool is_plain = is_plain_http(call);
    call->has_ended = is_plain;
    int failure = 0;
    if (is_plain)
        failure = ax_metadata_submit_http(call->session, call->stream_id, call->is_post, call->is_head);
    else if (!call->has_responded)
        failure = ax_metadata_submit_headers(call->session, call->stream_id);
    call->has_responded = true;
    if (failure || call->is_head)
        return failure;
    call->is_sending = true;
    call->sent_at = ax_clock_now();
    return nghttp2_submit_data(call->session, is_plain ? NGHTTP2_FLAG_END_STREAM : 0, call->stream_id,
                               &(nghttp2_data_provider){.source.ptr = call, .read_callback = measure_data});
}

/* `refused` is the request whose error ends the call, or NULL. */
static int submit_status(ax_grpc_call *call, const ax_server_request *refused)
{
    const ax_error *outcome = refused ? &refused->error : &call->outcome;
    /* The service counts its own. */
    if (outcome->code != AX_OK && (!refused || call->conversation.local_service))
        ax_metrics_count_error(outcome->code);
    call->is_ending = call->has_ended = true;
    ax_link_part detail = refused ? (ax_link_part){refused->reply, refused->reply_size} : (ax_link_part){0};
    return ax_metadata_submit_status(call->session, call->stream_id, call->has_responded, outcome, detail);
}

/* Some clients, such as Rust's tonic, hand over a stream only once they have the response's headers. */
static int greet(ax_grpc_call *call)
{
    if (call->has_responded || is_plain_http(call) || call->method->shape != AX_METHOD_STREAM)
        return 0;
    call->has_responded = true;
    return ax_metadata_submit_headers(call->session, call->stream_id);
}

static int advance_response(ax_grpc_call *call)
{
    if (call->is_abandoned && (call->is_sending || is_plain_http(call))) {
        /* Trailers cannot pass a message that is stuck. */
        call->is_abandoned = false;
        call->has_ended = true;
        return nghttp2_submit_rst_stream(call->session, 0, call->stream_id, NGHTTP2_CANCEL);
    }
    if (call->is_sending || call->has_ended)
        return 0;
    const ax_pending_request *pending = ax_conversation_next_reply(&call->conversation);
    if (call->is_abandoned || (call->is_ending && call->conversation.count == 0))
        return submit_status(call, NULL);
    if (!pending)
        return greet(call);
    bool carries_errors = !call->conversation.local_service && call->method->shape == AX_METHOD_STREAM;
    return pending->request.status == AX_OK || carries_errors ? submit_reply(call)
                                                              : submit_status(call, &pending->request);
}

static void check_timeout(ax_grpc_call *call, uint64_t now)
{
    if (call->has_ended || call->conversation.deadline == 0 || now < call->conversation.deadline)
        return;
    call->is_ending = false;
    fail(call, AX_DEADLINE_EXCEEDED, "the call's deadline has passed");
    abandon(call);
}

int ax_grpc_call_advance(ax_grpc_call *call)
{
    if (!call->is_started || call->is_closed)
        return 0;
    if (call->conversation.deadline != 0)
        check_timeout(call, ax_clock_now());
    if (!call->is_ending)
        advance_request(call);
    /* The window reopens only while requests can be taken, which bounds what a stalled caller sends. */
    if (call->uncredited > 0 && (call->is_ending || !ax_conversation_is_full(&call->conversation))) {
        int failure = nghttp2_session_consume_stream(call->session, call->stream_id, call->uncredited);
        call->uncredited = 0;
        if (failure)
            return failure;
    }
    return advance_response(call);
}

void ax_grpc_call_check_deadlines(ax_grpc_call *call, uint64_t now)
{
    const ax_config *config = call->conversation.link->config;
    bool awaits_request = !call->has_request &&
                          (is_plain_http(call) || !call->method || call->method->shape != AX_METHOD_STREAM);
    if (call->is_sending && ax_has_elapsed(call->sent_at, config->write_timeout, now)) {
        abandon(call);
    } else if (!call->is_ending &&
               (ax_conversation_is_overdue(&call->conversation, now) ||
                (awaits_request && ax_has_elapsed(call->opened_at, config->read_timeout, now)))) {
        fail(call, AX_DEADLINE_EXCEEDED, "a request was still incomplete after --read-timeout, %g s",
             config->read_timeout);
        call->is_abandoned = is_plain_http(call) && call->is_started;
    }
}
