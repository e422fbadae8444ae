/* Turns arriving messages into requests, and keeps their replies in order. */
#include "net/conversation.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_SPARE = 16,
    REFUSAL_PEEK = 512, /* enough of a refused body to hold its Header */
    /* A message's room grows to this many times what has arrived, so that a few bytes that announce a
     * large message cannot hold its memory. */
    GROWTH = 32,
};

ax_status ax_conversation_open(ax_conversation *conversation, ax_link *link, ax_metric counter,
                               ax_error *error)
{
    *conversation = (ax_conversation){.link = link, .counter = counter};
    conversation->caller = ax_caller_new(link->service, link, error);
    return conversation->caller ? AX_OK : error->code;
}

bool ax_conversation_is_full(const ax_conversation *conversation)
{
    const ax_config *config = conversation->link->config;
    return conversation->awaits_memory || conversation->count >= config->max_pending_requests ||
           conversation->pending_bytes >= config->max_pending_bytes;
}

/* Requests are then taken one at a time, so that those sent ahead cannot take the room of the one that runs.
 */
static bool is_memory_short(const ax_budget *server)
{
    return server->used > server->limit - server->limit / 16;
}

bool ax_conversation_is_receptive(ax_conversation *conversation, ax_byte_queue *input)
{
    if (conversation->to_discard > 0) {
        size_t size = conversation->to_discard < input->size ? (size_t)conversation->to_discard : input->size;
        ax_byte_queue_consume(input, size);
        conversation->to_discard -= size;
        if (conversation->to_discard == 0)
            conversation->partial_since = 0;
    }
    conversation->awaits_memory |= conversation->count > 0 && is_memory_short(conversation->link->budget);
    if (ax_conversation_is_full(conversation) || (input->size == 0 && conversation->to_discard == 0)) {
        conversation->partial_since = 0;
        return false;
    }
    if (conversation->partial_since == 0)
        conversation->partial_since = ax_clock_now();
    return input->size > 0;
}

bool ax_conversation_is_overdue(const ax_conversation *conversation, uint64_t now)
{
    return ax_has_elapsed(conversation->partial_since, conversation->link->config->read_timeout, now);
}

static void weigh(ax_pending_request *pending, size_t weight)
{
    pending->conversation->pending_bytes += weight - pending->weight;
    pending->weight = weight;
}

static void mark_finished(ax_pending_request *pending)
{
    pending->is_finished = true;
    weigh(pending, pending->request.reply_size);
}

static void request_finished(ax_pending_request *pending)
{
    pending->conversation->unfinished--;
    pending->conversation->link->unfinished_requests--;
    ax_byte_queue_free(&pending->owned);
    mark_finished(pending);
}

static void on_request_done(ax_server_request *request)
{
    ax_pending_request *pending = request->context;
    ax_link *link = pending->conversation->link;
    pthread_mutex_lock(&link->mutex);
    request_finished(pending);
    link->transport->resume(link);
}

static ax_pending_request *add_request(ax_conversation *conversation, ax_error *error)
{
    ax_pending_request *pending = conversation->spare;
    if (pending) {
        conversation->spare = pending->newer;
        conversation->spare_count--;
    } else if (!(pending = ax_budget_alloc(conversation->link->budget, 1, sizeof *pending, error))) {
        return NULL;
    }
    pending->conversation = conversation;
    pending->older = conversation->newest;
    pending->newer = NULL;
    pending->owned = (ax_byte_queue){.budget = conversation->link->budget};
    pending->weight = 0;
    pending->is_finished = false;
    *(conversation->newest ? &conversation->newest->newer : &conversation->oldest) = pending;
    conversation->newest = pending;
    conversation->count++;
    atomic_init(&pending->request.cancelled, false);
    return pending;
}

static void answer_locally(ax_pending_request *pending, ax_link_part body, const ax_error *refusal)
{
    ax_server_request *request = &pending->request;
    if (refusal)
        request->error = *refusal;
    request->status = refusal ? refusal->code
                              : pending->conversation->local_service(pending->conversation, body,
                                                                     &pending->owned, &request->error);
    request->reply = pending->owned.bytes;
    request->reply_size = request->status == AX_OK ? pending->owned.size : 0;
    mark_finished(pending);
}

static void dispatch(ax_pending_request *pending, ax_link_part body, const ax_error *refusal)
{
    ax_conversation *conversation = pending->conversation;
    if (conversation->local_service) {
        answer_locally(pending, body, refusal);
        return;
    }
    ax_server_request *request = &pending->request;
    request->caller = conversation->caller;
    request->unary = conversation->unary;
    request->message = body.bytes;
    request->message_size = body.size;
    request->message_is_lent = !pending->owned.memory;
    request->has_own_thread = conversation->link->has_own_thread;
    request->needs_worker = ax_clock_now() - conversation->link->advanced_at > AX_LINK_SLICE_NANOS;
    request->deadline = conversation->deadline;
    request->done = on_request_done;
    request->context = pending;
    weigh(pending, ax_size_max(body.size, pending->owned.capacity));
    conversation->unfinished++;
    conversation->link->unfinished_requests++;
    ax_metrics_add(conversation->counter, 1);
    /* This request may take long, and the replies before it must not wait for that. */
    if (request->has_own_thread)
        ax_link_flush(conversation->link);
    if (refusal ? ax_dispatch_refusal(request, refusal) : ax_dispatch(request))
        request_finished(pending);
}

/* Gives a large request the block that it lies in, which spares a copy and leaves the input small. */
static void hand_over(ax_byte_queue *input, ax_pending_request *pending)
{
    if (input->capacity <= AX_LINK_READ_AHEAD || input->size > AX_LINK_BATCH ||
        pending->conversation->local_service)
        return;
    ax_byte_queue fresh = {.budget = input->budget};
    ax_error ignored;
    if (ax_byte_queue_reserve(&fresh, AX_LINK_BATCH, &ignored) != AX_OK ||
        ax_byte_queue_append(&fresh, input->bytes, input->size, &ignored) != AX_OK)
        return;
    pending->owned = *input;
    *input = fresh;
    /* The next message is likely to be large too, and what is read ahead of it must be copied. */
    pending->conversation->link->last_read_was_full = false;
}

/* Room beyond the link's read-ahead is charged to the message's sender. */
static ax_status make_room(const ax_conversation *conversation, ax_byte_queue *input,
                           const ax_frame_header *header, size_t capacity, ax_error *error)
{
    ax_budget *own = input->budget;
    if (capacity > ax_size_max(input->capacity, AX_LINK_READ_AHEAD)) {
        ax_bytes start = {input->bytes + header->size, input->size - header->size};
        input->budget = ax_dispatch_payer(conversation->caller, conversation->unary, start, capacity);
    }
    ax_status status = ax_byte_queue_reserve(input, capacity, error);
    input->budget = own;
    return status;
}

/* Checks a message's size, and makes room for more of it if it is incomplete. */
static ax_status admit(const ax_conversation *conversation, ax_byte_queue *input,
                       const ax_frame_header *header, ax_error *error)
{
    if (conversation->link->refusal) {
        *error = *conversation->link->refusal;
        return error->code;
    }
    size_t limit = conversation->link->config->max_message_bytes;
    if (header->body_size > limit)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "message_too_large",
                            "the request has %" PRIu64 " bytes, and --max-message-bytes allows %zu",
                            header->body_size, limit);
    size_t whole = header->size + (size_t)header->body_size;
    if (input->size >= whole)
        return AX_OK;
    /* The step before the last stays small, since both blocks are held while the bytes move. */
    size_t earned = ax_size_max(ax_size_multiply(input->size, GROWTH), AX_LINK_BATCH);
    if (earned < whole)
        earned =
            input->size < input->capacity ? 0 : ax_size_min(earned, whole / (GROWTH / 2) + AX_LINK_BATCH);
    return make_room(conversation, input, header, ax_size_min(whole, earned), error);
}

ax_status ax_conversation_take(ax_conversation *conversation, ax_byte_queue *input,
                               const ax_frame_header *header, bool *is_taken, ax_error *error)
{
    ax_error refusal;
    bool is_refused = admit(conversation, input, header, &refusal) != AX_OK;
    /* The requests before it may hold the memory that it lacks. */
    conversation->awaits_memory =
        is_refused && conversation->count > 0 && strcmp(refusal.reason, "memory_limit") == 0;
    *is_taken = false;
    if (conversation->awaits_memory)
        return AX_OK;
    uint64_t needed = is_refused && header->body_size > REFUSAL_PEEK ? REFUSAL_PEEK : header->body_size;
    *is_taken = input->size - header->size >= needed;
    if (!*is_taken)
        return AX_OK;

    ax_pending_request *pending = add_request(conversation, error);
    if (!pending)
        return error->code;
    pending->route = header->route;
    ax_link_part body = {input->bytes + header->size, (size_t)needed};
    ax_byte_queue_consume(input, header->size + body.size);
    conversation->to_discard = header->body_size - needed;
    conversation->partial_since = 0;
    hand_over(input, pending);
    dispatch(pending, body, is_refused ? &refusal : NULL);
    if (conversation->link->refusal)
        ax_link_finish(conversation->link);
    return AX_OK;
}

ax_status ax_conversation_repeat(ax_conversation *conversation, ax_error *error)
{
    ax_pending_request *pending = add_request(conversation, error);
    if (!pending)
        return error->code;
    answer_locally(pending, (ax_link_part){0}, NULL);
    return AX_OK;
}

ax_pending_request *ax_conversation_next_reply(const ax_conversation *conversation)
{
    return conversation->oldest && conversation->oldest->is_finished ? conversation->oldest : NULL;
}

void ax_conversation_pop(ax_conversation *conversation)
{
    ax_pending_request *pending = conversation->oldest;
    conversation->oldest = pending->newer;
    *(pending->newer ? &pending->newer->older : &conversation->newest) = NULL;
    conversation->count--;
    conversation->awaits_memory = false;
    weigh(pending, 0);
    if (!conversation->local_service)
        ax_dispatch_release(&pending->request);
    ax_byte_queue_free(&pending->owned);
    if (conversation->spare_count == MAX_SPARE) {
        ax_budget_free(pending);
        return;
    }
    pending->newer = conversation->spare;
    conversation->spare = pending;
    conversation->spare_count++;
}

void ax_conversation_cancel(ax_conversation *conversation)
{
    /* Newest first, so that a worker can never skip one chunk and then run the next. */
    for (ax_pending_request *pending = conversation->newest; pending; pending = pending->older)
        atomic_store(&pending->request.cancelled, true);
}

void ax_conversation_free(ax_conversation *conversation)
{
    while (conversation->oldest)
        ax_conversation_pop(conversation);
    while (conversation->spare) {
        ax_pending_request *pending = conversation->spare;
        conversation->spare = pending->newer;
        ax_budget_free(pending);
    }
    ax_caller_free(conversation->caller);
}
