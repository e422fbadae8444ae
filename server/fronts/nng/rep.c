/* Reads REQ frames from a link and writes REP frames to it. */
#include "fronts/nng/rep.h"

#include <inttypes.h>

#include "net/conversation.h"

typedef struct {
    ax_conversation conversation;
    size_t reply_sent; /* of the oldest reply's body */
} rep;

static void *open_rep(ax_link *link, ax_error *error)
{
    rep *self = ax_budget_alloc(link->budget, 1, sizeof *self, error);
    if (!self || ax_conversation_open(&self->conversation, link, AX_METRIC_NNG_REQUESTS, error) != AX_OK) {
        ax_budget_free(self);
        return NULL;
    }
    self->reply_sent = 0;
    uint8_t greeting[AX_FRAME_GREETING_SIZE];
    ax_frame_write_greeting(greeting, AX_FRAME_REP);
    ax_link_send(link, (ax_link_part){greeting, sizeof greeting}, (ax_link_part){0});
    return self;
}

static void free_rep(void *state)
{
    ax_conversation_free(&((rep *)state)->conversation);
    ax_budget_free(state);
}

static void send_replies(rep *self)
{
    ax_link *link = self->conversation.link;
    const ax_pending_request *pending;
    while ((pending = ax_conversation_next_reply(&self->conversation)) && ax_link_can_send(link)) {
        const ax_server_request *request = &pending->request;
        uint8_t header[AX_FRAME_MAX_HEADER];
        ax_link_part head = {header, 0};
        if (self->reply_sent == 0)
            head.size = ax_frame_write_header(header, link->is_ipc, &pending->route, request->reply_size);
        self->reply_sent += ax_link_send(
            link, head,
            (ax_link_part){request->reply + self->reply_sent, request->reply_size - self->reply_sent});
        if (self->reply_sent == request->reply_size) {
            self->reply_sent = 0;
            ax_conversation_pop(&self->conversation);
        }
    }
}

static bool give_up(ax_link *link, ax_metric cause, const ax_error *error)
{
    ax_link_report(link, cause, "%s", error->message);
    ax_link_finish(link);
    return false;
}

static bool take_greeting(ax_link *link)
{
    ax_error error;
    if (link->input.size < AX_FRAME_GREETING_SIZE)
        return false;
    if (ax_frame_check_greeting(link->input.bytes, AX_FRAME_REQ, &error) != AX_OK)
        return give_up(link, AX_METRIC_DROPPED_FOR_PROTOCOL, &error);
    ax_byte_queue_consume(&link->input, AX_FRAME_GREETING_SIZE);
    link->is_greeted = true;
    return true;
}

/* Returns whether it took anything. */
static bool take_frame(ax_conversation *conversation)
{
    ax_link *link = conversation->link;
    if (link->is_reading || link->phase != AX_LINK_OPEN)
        return false;
    if (!link->is_greeted)
        return take_greeting(link);
    if (!ax_conversation_is_receptive(conversation, &link->input))
        return false;

    ax_frame_header header;
    ax_error error;
    bool is_taken = false;
    if (ax_frame_read_header(link->input.bytes, link->input.size, link->is_ipc, &header, &error) != AX_OK)
        return give_up(link, AX_METRIC_DROPPED_FOR_PROTOCOL, &error);
    if (header.size > 0 &&
        ax_conversation_take(conversation, &link->input, &header, &is_taken, &error) != AX_OK)
        return give_up(link, AX_METRIC_DROPPED_AT_LIMIT, &error);
    if (is_taken &&
        header.body_size > ax_size_max(link->config->max_discard_bytes, link->config->max_message_bytes)) {
        ax_link_report(link, AX_METRIC_DROPPED_AT_LIMIT,
                       "a request of %" PRIu64 " bytes is past --max-discard-bytes, %zu", header.body_size,
                       link->config->max_discard_bytes);
        ax_link_finish(link);
    }
    return is_taken;
}

static bool advance(void *state)
{
    rep *self = state;
    do
        send_replies(self);
    while (take_frame(&self->conversation));
    ax_link *link = self->conversation.link;
    if (link->phase != AX_LINK_OPEN) {
        if (!link->is_reading)
            ax_byte_queue_consume(&link->input, link->input.size);
        return true;
    }
    /* A refused body is read to its end even when full, as its sender may read nothing before that. */
    return !ax_conversation_is_full(&self->conversation) || self->conversation.to_discard > 0;
}

static bool is_busy(const void *state)
{
    return ((const rep *)state)->conversation.count > 0;
}

static void check_deadlines(void *state, uint64_t now)
{
    ax_conversation *conversation = &((rep *)state)->conversation;
    ax_link *link = conversation->link;
    if (link->phase == AX_LINK_OPEN && ax_conversation_is_overdue(conversation, now)) {
        ax_link_report(link, AX_METRIC_DROPPED_AT_DEADLINE,
                       "a request was still incomplete after --read-timeout, %g s",
                       link->config->read_timeout);
        ax_link_finish(link);
    }
}

const ax_front ax_rep_front = {
    .opening = "\0SP\0",
    .open = open_rep,
    .advance = advance,
    .is_busy = is_busy,
    .check_deadlines = check_deadlines,
    .free = free_rep,
};
