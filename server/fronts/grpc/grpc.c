/* One HTTP/2 connection: runs nghttp2 on a link, hands each stream to a call, and guards against floods. */
#include "fronts/grpc/grpc.h"

#include "fronts/grpc/flood.h"
#include "fronts/grpc/grpc_call.h"

enum {
    STREAM_WINDOW = 2 << 20, /* what a call may hold unread, beyond the message that it is gathering */
    CONNECTION_WINDOW = 32 << 20,
    SESSION_MEMORY = 48 * 1024, /* about what nghttp2 holds for a connection */
    FEED_BYTES = 16 * 1024,     /* given to nghttp2 between checks for a flood */
    MAX_QUEUED_FRAMES = 1024,   /* unsent; reading stops beyond */
};

typedef struct {
    ax_link *link;
    nghttp2_session *session;
    ax_grpc_call *calls; /* also those whose stream has closed while a request is unfinished */
    size_t call_count;
    bool has_sent_data;  /* since the calls last advanced */
    bool is_owed_answer; /* it opened while the server drains, and has had no response yet */
    bool is_sent_away;

    ax_flood_meter meter;
    const char *flood; /* what the peer sent too much of, or NULL */
} grpc;

static ax_grpc_call *call_of(nghttp2_session *session, int32_t stream_id)
{
    return nghttp2_session_get_stream_user_data(session, stream_id);
}

/* ---- What nghttp2 has read ---- */

static bool opens_call(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *state)
{
    grpc *self = state;
    if (!opens_call(frame))
        return 0;
    /* nghttp2 limits the open streams; this limits the cancelled calls whose requests linger. */
    bool has_room = !self->flood && self->call_count < 2 * self->link->config->max_calls;
    ax_grpc_call *call = has_room ? ax_grpc_call_new(self->link, session, frame->hd.stream_id) : NULL;
    if (!call)
        return nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
    call->next = self->calls;
    self->calls = call;
    self->call_count++;
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, call);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags, void *state)
{
    (void)name_size, (void)flags;
    grpc *self = state;
    ax_grpc_call *call = call_of(session, frame->hd.stream_id);
    if (!call)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    ax_grpc_call_add_header(call, (const char *)name, (const char *)value, value_size);
    if (call->header_bytes / 4 <= self->link->config->max_header_bytes)
        return 0;
    self->flood = "metadata than four times --max-header-bytes";
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

/* Only a call's own window ever closes, so that one stalled call cannot stall the others. */
static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream_id, const uint8_t *bytes,
                   size_t size, void *state)
{
    (void)flags, (void)state;
    ax_grpc_call *call = call_of(session, stream_id);
    if (call)
        ax_grpc_call_receive(call, bytes, size);
    return nghttp2_session_consume_connection(session, size);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *state)
{
    ((grpc *)state)->link->is_greeted = true;
    ax_grpc_call *call = frame->hd.type <= NGHTTP2_HEADERS ? call_of(session, frame->hd.stream_id) : NULL;
    if (call && opens_call(frame))
        ax_grpc_call_start(call);
    if (call && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        call->is_half_closed = true;
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t stream_id, uint32_t code, void *state)
{
    (void)code, (void)state;
    ax_grpc_call *call = call_of(session, stream_id);
    if (call) {
        ax_grpc_call_close(call);
        nghttp2_session_set_stream_user_data(session, stream_id, NULL);
    }
    return 0;
}

/* ---- What nghttp2 writes ---- */

static ssize_t send_frame(nghttp2_session *session, const uint8_t *bytes, size_t size, int flags, void *state)
{
    (void)session, (void)flags;
    ax_link *link = ((grpc *)state)->link;
    if (!ax_link_can_send(link))
        return NGHTTP2_ERR_WOULDBLOCK;
    ax_link_send(link, (ax_link_part){bytes, size}, (ax_link_part){0});
    return (ssize_t)size;
}

/* nghttp2 shortens this to what the windows and the peer allow. */
static ssize_t choose_data_size(nghttp2_session *session, uint8_t type, int32_t stream_id,
                                int32_t connection_window, int32_t stream_window, uint32_t max_frame_size,
                                void *state)
{
    (void)session, (void)type, (void)stream_id, (void)connection_window, (void)stream_window, (void)state;
    return (ssize_t)ax_size_min(max_frame_size, AX_LINK_BATCH);
}

static int send_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *frame_header, size_t size,
                     nghttp2_data_source *source, void *state)
{
    (void)source;
    grpc *self = state;
    ax_grpc_call *call = call_of(session, frame->hd.stream_id);
    if (!call)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if (!ax_link_can_send(self->link))
        return NGHTTP2_ERR_WOULDBLOCK;
    ax_grpc_call_send_data(call, frame_header, size);
    self->has_sent_data = true;
    return 0;
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *state)
{
    grpc *self = state;
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR && !self->flood)
        ax_link_report(self->link, AX_METRIC_DROPPED_FOR_PROTOCOL, "HTTP/2 %s: %.*s",
                       nghttp2_http2_strerror(frame->goaway.error_code), (int)frame->goaway.opaque_data_len,
                       frame->goaway.opaque_data ? (const char *)frame->goaway.opaque_data : "");
    if (frame->hd.type > NGHTTP2_HEADERS)
        return 0;
    self->is_owed_answer = false;
    ax_flood_meter_reward(&self->meter);
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
        nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) == 0)
        return nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    return 0;
}

/* ---- The front ---- */

static int new_session(grpc *self, nghttp2_session_callbacks *callbacks, nghttp2_option *options)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_callbacks_set_send_callback(callbacks, send_frame);
    nghttp2_session_callbacks_set_data_source_read_length_callback(callbacks, choose_data_size);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, send_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_option_set_no_auto_window_update(options, 1);
    /* nghttp2's own guards would end the connection before ours, and without saying why. */
    nghttp2_option_set_max_outbound_ack(options, MAX_QUEUED_FRAMES + FEED_BYTES);
#ifdef AX_HAVE_RESET_RATE_LIMIT
    nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
#endif
    return nghttp2_session_server_new2(&self->session, callbacks, self, options);
}

static bool start_session(grpc *self)
{
    const ax_config *config = self->link->config;
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, (uint32_t)ax_size_min(config->max_calls, INT32_MAX)},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, (uint32_t)ax_size_min(config->max_header_bytes, INT32_MAX)},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
    };
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    bool is_started = nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0 &&
                      new_session(self, callbacks, options) == 0 &&
                      nghttp2_submit_settings(self->session, 0, settings, AX_COUNT(settings)) == 0 &&
                      nghttp2_session_set_local_window_size(self->session, 0, 0, CONNECTION_WINDOW) == 0;
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
    return is_started;
}

static void free_grpc(void *state)
{
    grpc *self = state;
    nghttp2_session_del(self->session);
    while (self->calls) {
        ax_grpc_call *call = self->calls;
        self->calls = call->next;
        ax_grpc_call_free(call);
    }
    ax_budget_refund(self->link->budget, SESSION_MEMORY);
    ax_budget_free(self);
}

static void *open_grpc(ax_link *link, ax_error *error)
{
    grpc *self = ax_budget_alloc(link->budget, 1, sizeof *self, error);
    if (!self || ax_budget_charge(link->budget, SESSION_MEMORY, error) != AX_OK) {
        ax_budget_free(self);
        return NULL;
    }
    double rate = (double)link->config->max_control_rate;
    *self = (grpc){.link = link,
                   .is_owed_answer = !ax_service_is_ready(link->service),
                   .meter =
                       ax_flood_meter_start(rate, rate + 2 * (double)link->config->max_calls, link->read_at)};
    if (start_session(self))
        return self;
    free_grpc(self);
    ax_error_no_memory(error);
    return NULL;
}

/* nghttp2 must not be used after a failure. */
static void check_result(grpc *self, ssize_t result)
{
    if (result >= 0)
        return;
    ax_link_report(self->link,
                   result == NGHTTP2_ERR_NOMEM ? AX_METRIC_DROPPED_AT_LIMIT : AX_METRIC_DROPPED_FOR_PROTOCOL,
                   "HTTP/2: %s", nghttp2_strerror((int)result));
    ax_link_close(self->link);
}

static bool wants_input(const grpc *self)
{
    return self->link->phase < AX_LINK_LINGERING &&
           nghttp2_session_get_outbound_queue_size(self->session) <= MAX_QUEUED_FRAMES;
}

static bool can_feed(const grpc *self)
{
    return !self->link->is_reading && self->link->input.size > 0 && wants_input(self);
}

static void feed(grpc *self)
{
    ax_link *link = self->link;
    if (self->flood) {
        ax_byte_queue_consume(&link->input, link->input.size);
        return;
    }
    while (can_feed(self) && !self->flood) {
        size_t size = ax_size_min(link->input.size, FEED_BYTES);
        if (ax_flood_meter_admit(&self->meter, link->input.bytes, size, link->read_at))
            check_result(self, nghttp2_session_mem_recv(self->session, link->input.bytes, size));
        else
            self->flood = "frames without a request than --max-control-rate allows";
        ax_byte_queue_consume(&link->input, size);
    }
    if (self->flood && link->phase != AX_LINK_CLOSED) {
        ax_link_report(link, AX_METRIC_DROPPED_FOR_FLOOD, "the peer sent more %s", self->flood);
        check_result(self, nghttp2_session_terminate_session(self->session, NGHTTP2_ENHANCE_YOUR_CALM));
    }
}

static void advance_calls(grpc *self)
{
    for (ax_grpc_call **place = &self->calls; *place && self->link->phase != AX_LINK_CLOSED;) {
        ax_grpc_call *call = *place;
        if (call->is_closed && call->conversation.unfinished == 0) {
            *place = call->next;
            self->call_count--;
            ax_grpc_call_free(call);
        } else {
            check_result(self, ax_grpc_call_advance(call));
            place = &call->next;
        }
    }
}

static void submit_goaway(grpc *self)
{
    int32_t last = nghttp2_session_get_last_proc_stream_id(self->session);
    check_result(self, nghttp2_submit_goaway(self->session, 0, last, NGHTTP2_NO_ERROR, NULL, 0));
    self->is_sent_away = true;
}

/* GOAWAY lets the open calls go on, and sends later ones to a new connection, which a balancer gives to
 * another replica. A connection that opens during the drain may have come for a snapshot, so it is heard
 * first. */
static void send_away_if_drained(grpc *self)
{
    ax_link *link = self->link;
    if (!ax_service_is_ready(link->service) && !self->is_sent_away && !self->is_owed_answer &&
        link->phase == AX_LINK_OPEN && !ax_session_table_needs(link->service->sessions, link))
        submit_goaway(self);
}

static bool advance(void *state)
{
    grpc *self = state;
    do {
        if (can_feed(self))
            feed(self);
        self->has_sent_data = false;
        send_away_if_drained(self);
        advance_calls(self);
        if (self->link->phase == AX_LINK_CLOSED)
            return false;
        check_result(self, nghttp2_session_send(self->session));
    } while (self->has_sent_data || can_feed(self));
    if (self->link->phase == AX_LINK_OPEN && !nghttp2_session_want_read(self->session))
        ax_link_finish(self->link);
    return wants_input(self);
}

static bool is_busy(const void *state)
{
    const grpc *self = state;
    if (nghttp2_session_want_write(self->session))
        return true;
    for (const ax_grpc_call *call = self->calls; call; call = call->next) {
        if (call->conversation.count > 0 && !call->is_closed)
            return nghttp2_session_want_read(self->session);
    }
    return false;
}

static void check_deadlines(void *state, uint64_t now)
{
    for (ax_grpc_call *call = ((grpc *)state)->calls; call; call = call->next)
        ax_grpc_call_check_deadlines(call, now);
}

static void finish(void *state)
{
    grpc *self = state;
    if (!nghttp2_session_want_read(self->session))
        return;
    submit_goaway(self);
    for (ax_grpc_call *call = self->calls; call; call = call->next)
        ax_grpc_call_wind_down(call);
}

static void cancel(void *state)
{
    for (ax_grpc_call *call = ((grpc *)state)->calls; call; call = call->next)
        ax_conversation_cancel(&call->conversation);
}

const ax_front ax_grpc_front = {
    .opening = "PRI ",
    .open = open_grpc,
    .advance = advance,
    .is_busy = is_busy,
    .check_deadlines = check_deadlines,
    .finish = finish,
    .cancel = cancel,
    .free = free_grpc,
};
