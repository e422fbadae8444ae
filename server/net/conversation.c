/* Turns arriving messages into the dispatcher's jobs, and keeps their replies in order. */
#include "net/conversation.h"

#include <inttypes.h>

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
    *conversation = (ax_conversation){.link = link, .counter = counter, .method = AX_JOB_STREAM};
    conversation->caller = ax_caller_new(link->dispatcher, link, error);
    return conversation->caller ? AX_OK : error->code;
}

bool ax_conversation_is_full(const ax_conversation *conversation)
{
    const ax_config *config = conversation->link->config;
    return conversation->count >= config->max_pending_requests ||
           conversation->pending_bytes >= config->max_pending_bytes;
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

static void weigh(ax_turn *request, size_t weight)
{
    request->conversation->pending_bytes += weight - request->weight;
    request->weight = weight;
}

static void mark_finished(ax_turn *request)
{
    request->is_finished = true;
    weigh(request, request->job.reply_size);
}

static void job_finished(ax_turn *request)
{
    request->conversation->unfinished--;
    request->conversation->link->unfinished_jobs--;
    ax_byte_queue_free(&request->owned);
    mark_finished(request);
}

static void on_job_done(ax_job *job)
{
    ax_turn *request = job->context;
    ax_link *link = request->conversation->link;
    pthread_mutex_lock(&link->mutex);
    job_finished(request);
    link->transport->resume(link);
}

static ax_turn *add_request(ax_conversation *conversation, ax_error *error)
{
    ax_turn *request = conversation->spare;
    if (request) {
        conversation->spare = request->newer;
        conversation->spare_count--;
    } else if (!(request = ax_budget_alloc(conversation->link->budget, 1, sizeof *request, error))) {
        return NULL;
    }
    request->conversation = conversation;
    request->older = conversation->newest;
    request->newer = NULL;
    request->owned = (ax_byte_queue){.budget = conversation->link->budget};
    request->weight = 0;
    request->is_finished = false;
    *(conversation->newest ? &conversation->newest->newer : &conversation->oldest) = request;
    conversation->newest = request;
    conversation->count++;
    atomic_init(&request->job.cancelled, false);
    return request;
}

static void answer_locally(ax_turn *request, ax_link_part body, const ax_error *refusal)
{
    ax_job *job = &request->job;
    if (refusal)
        job->error = *refusal;
    job->status = refusal ? refusal->code
                          : request->conversation->local_service(request->conversation, body, &request->owned,
                                                                 &job->error);
    job->reply = request->owned.bytes;
    job->reply_size = job->status == AX_OK ? request->owned.size : 0;
    mark_finished(request);
}

static void dispatch(ax_turn *request, ax_link_part body, const ax_error *refusal)
{
    ax_conversation *conversation = request->conversation;
    if (conversation->local_service) {
        answer_locally(request, body, refusal);
        return;
    }
    ax_job *job = &request->job;
    job->caller = conversation->caller;
    job->method = conversation->method;
    job->request = body.bytes;
    job->request_size = body.size;
    job->request_is_lent = !request->owned.memory;
    job->needs_worker = ax_clock_now() - conversation->link->advanced_at > AX_LINK_TURN_NANOS;
    job->deadline = conversation->deadline;
    job->done = on_job_done;
    job->context = request;
    weigh(request, ax_size_max(body.size, request->owned.capacity));
    conversation->unfinished++;
    conversation->link->unfinished_jobs++;
    ax_metrics_add(conversation->counter, 1);
    if (refusal ? ax_dispatch_refusal(job, refusal) : ax_dispatch(job))
        job_finished(request);
}

/* Gives a large request the block that it lies in, which spares a copy and leaves the input small. */
static void hand_over(ax_byte_queue *input, ax_turn *request)
{
    if (input->capacity <= AX_LINK_READ_AHEAD || input->size > AX_LINK_BATCH ||
        request->conversation->local_service)
        return;
    ax_byte_queue fresh = {.budget = input->budget};
    ax_error ignored;
    if (ax_byte_queue_reserve(&fresh, AX_LINK_BATCH, &ignored) != AX_OK ||
        ax_byte_queue_append(&fresh, input->bytes, input->size, &ignored) != AX_OK)
        return;
    request->owned = *input;
    *input = fresh;
    /* The next message is likely to be large too, and what is read ahead of it must be copied. */
    request->conversation->link->last_read_was_full = false;
}

/* Checks a message's size, and makes room for more of it if it is incomplete. */
static ax_status admit(const ax_conversation *conversation, ax_byte_queue *input,
                       const ax_frame_header *header, ax_error *error)
{
    size_t limit = conversation->link->config->max_message_bytes;
    if (header->body_size > limit)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "message_too_large",
                            "the request has %" PRIu64 " bytes, and --max-message-bytes allows %zu",
                            header->body_size, limit);
    size_t whole = header->size + (size_t)header->body_size;
    if (input->size >= whole)
        return AX_OK;
    size_t earned = ax_size_max(ax_size_multiply(input->size, GROWTH), AX_LINK_BATCH);
    if (earned < whole && input->size < input->capacity)
        earned = 0;
    return ax_byte_queue_reserve(input, ax_size_min(whole, earned), error);
}

ax_status ax_conversation_take(ax_conversation *conversation, ax_byte_queue *input,
                               const ax_frame_header *header, bool *is_taken, ax_error *error)
{
    ax_error refusal;
    bool is_refused = admit(conversation, input, header, &refusal) != AX_OK;
    uint64_t needed = is_refused && header->body_size > REFUSAL_PEEK ? REFUSAL_PEEK : header->body_size;
    *is_taken = input->size - header->size >= needed;
    if (!*is_taken)
        return AX_OK;

    ax_turn *request = add_request(conversation, error);
    if (!request)
        return error->code;
    request->route = header->route;
    ax_link_part body = {input->bytes + header->size, (size_t)needed};
    ax_byte_queue_consume(input, header->size + body.size);
    conversation->to_discard = header->body_size - needed;
    conversation->partial_since = 0;
    hand_over(input, request);
    dispatch(request, body, is_refused ? &refusal : NULL);
    return AX_OK;
}

ax_status ax_conversation_repeat(ax_conversation *conversation, ax_error *error)
{
    ax_turn *request = add_request(conversation, error);
    if (!request)
        return error->code;
    answer_locally(request, (ax_link_part){0}, NULL);
    return AX_OK;
}

ax_turn *ax_conversation_next_reply(const ax_conversation *conversation)
{
    return conversation->oldest && conversation->oldest->is_finished ? conversation->oldest : NULL;
}

void ax_conversation_pop(ax_conversation *conversation)
{
    ax_turn *request = conversation->oldest;
    conversation->oldest = request->newer;
    *(request->newer ? &request->newer->older : &conversation->newest) = NULL;
    conversation->count--;
    weigh(request, 0);
    if (!conversation->local_service)
        ax_job_release(&request->job);
    ax_byte_queue_free(&request->owned);
    if (conversation->spare_count == MAX_SPARE) {
        ax_budget_free(request);
        return;
    }
    request->newer = conversation->spare;
    conversation->spare = request;
    conversation->spare_count++;
}

void ax_conversation_cancel(ax_conversation *conversation)
{
    /* Newest first, so that a worker can never skip one chunk and then run the next. */
    for (ax_turn *request = conversation->newest; request; request = request->older)
        atomic_store(&request->job.cancelled, true);
}

void ax_conversation_free(ax_conversation *conversation)
{
    while (conversation->oldest)
        ax_conversation_pop(conversation);
    while (conversation->spare) {
        ax_turn *request = conversation->spare;
        conversation->spare = request->newer;
        ax_budget_free(request);
    }
    ax_caller_free(conversation->caller);
}
