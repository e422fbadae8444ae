/* Turns arriving messages into the dispatcher's jobs, and keeps their replies in order. */
#include "net/exchange.h"

#include <inttypes.h>

enum {
    MAX_SPARE = 16,
    REFUSAL_PEEK = 512, /* enough of a refused body to hold its Header */
    /* A message's room grows to this many times what has arrived, so that a few bytes that announce a
     * large message cannot hold its memory. */
    GROWTH = 32,
};

ax_status ax_exchange_open(ax_exchange *exchange, ax_link *link, ax_metric counter, ax_error *error)
{
    *exchange = (ax_exchange){.link = link, .counter = counter, .method = AX_JOB_STREAM};
    exchange->caller = ax_caller_new(link->dispatcher, link, error);
    return exchange->caller ? AX_OK : error->code;
}

bool ax_exchange_is_full(const ax_exchange *exchange)
{
    const ax_config *config = exchange->link->config;
    return exchange->count >= config->max_pending_requests ||
           exchange->pending_bytes >= config->max_pending_bytes;
}

bool ax_exchange_is_receptive(ax_exchange *exchange, ax_buffer *input)
{
    if (exchange->to_discard > 0) {
        size_t size = exchange->to_discard < input->size ? (size_t)exchange->to_discard : input->size;
        ax_buffer_consume(input, size);
        exchange->to_discard -= size;
        if (exchange->to_discard == 0)
            exchange->partial_since = 0;
    }
    if (ax_exchange_is_full(exchange) || (input->size == 0 && exchange->to_discard == 0)) {
        exchange->partial_since = 0;
        return false;
    }
    if (exchange->partial_since == 0)
        exchange->partial_since = ax_metrics_now();
    return input->size > 0;
}

bool ax_exchange_is_overdue(const ax_exchange *exchange, uint64_t now)
{
    return ax_has_elapsed(exchange->partial_since, exchange->link->config->read_timeout, now);
}

static void weigh(ax_request *request, size_t weight)
{
    request->exchange->pending_bytes += weight - request->weight;
    request->weight = weight;
}

static void mark_finished(ax_request *request)
{
    request->is_finished = true;
    weigh(request, request->job.reply_size);
}

static void job_finished(ax_request *request)
{
    request->exchange->unfinished--;
    request->exchange->link->unfinished_jobs--;
    ax_buffer_free(&request->owned);
    mark_finished(request);
}

static void on_job_done(ax_job *job)
{
    ax_request *request = job->context;
    ax_link *link = request->exchange->link;
    pthread_mutex_lock(&link->mutex);
    job_finished(request);
    link->transport->resume(link);
}

static ax_request *add_request(ax_exchange *exchange, ax_error *error)
{
    ax_request *request = exchange->spare;
    if (request) {
        exchange->spare = request->newer;
        exchange->spare_count--;
    } else if (!(request = ax_budget_alloc(exchange->link->budget, 1, sizeof *request, error))) {
        return NULL;
    }
    request->exchange = exchange;
    request->older = exchange->newest;
    request->newer = NULL;
    request->owned = (ax_buffer){.budget = exchange->link->budget};
    request->weight = 0;
    request->is_finished = false;
    *(exchange->newest ? &exchange->newest->newer : &exchange->oldest) = request;
    exchange->newest = request;
    exchange->count++;
    atomic_init(&request->job.cancelled, false);
    return request;
}

static void answer_locally(ax_request *request, ax_link_part body, const ax_error *refusal)
{
    ax_job *job = &request->job;
    if (refusal)
        job->error = *refusal;
    job->status =
        refusal ? refusal->code
                : request->exchange->local_service(request->exchange, body, &request->owned, &job->error);
    job->reply = request->owned.bytes;
    job->reply_size = job->status == AX_OK ? request->owned.size : 0;
    mark_finished(request);
}

static void dispatch(ax_request *request, ax_link_part body, const ax_error *refusal)
{
    ax_exchange *exchange = request->exchange;
    if (exchange->local_service) {
        answer_locally(request, body, refusal);
        return;
    }
    ax_job *job = &request->job;
    job->caller = exchange->caller;
    job->method = exchange->method;
    job->request = body.bytes;
    job->request_size = body.size;
    job->request_is_lent = !request->owned.memory;
    job->deadline = exchange->deadline;
    job->done = on_job_done;
    job->context = request;
    weigh(request, ax_size_max(body.size, request->owned.capacity));
    exchange->unfinished++;
    exchange->link->unfinished_jobs++;
    ax_metrics_add(exchange->counter, 1);
    if (refusal ? ax_dispatch_refusal(job, refusal) : ax_dispatch(job))
        job_finished(request);
}

/* Gives a large request the block that it lies in, which spares a copy and leaves the input small. */
static void hand_over(ax_buffer *input, ax_request *request)
{
    if (input->capacity <= AX_LINK_READ_AHEAD || input->size > AX_LINK_BATCH ||
        request->exchange->local_service)
        return;
    ax_buffer fresh = {.budget = input->budget};
    ax_error ignored;
    if (ax_buffer_reserve(&fresh, AX_LINK_BATCH, &ignored) != AX_OK ||
        ax_buffer_append(&fresh, input->bytes, input->size, &ignored) != AX_OK)
        return;
    request->owned = *input;
    *input = fresh;
}

/* Checks a message's size, and makes room for more of it if it is incomplete. */
static ax_status admit(const ax_exchange *exchange, ax_buffer *input, const ax_frame_header *header,
                       ax_error *error)
{
    size_t limit = exchange->link->config->max_message_bytes;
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
    return ax_buffer_reserve(input, ax_size_min(whole, earned), error);
}

ax_status ax_exchange_take(ax_exchange *exchange, ax_buffer *input, const ax_frame_header *header,
                           bool *is_taken, ax_error *error)
{
    ax_error refusal;
    bool is_refused = admit(exchange, input, header, &refusal) != AX_OK;
    uint64_t needed = is_refused && header->body_size > REFUSAL_PEEK ? REFUSAL_PEEK : header->body_size;
    *is_taken = input->size - header->size >= needed;
    if (!*is_taken)
        return AX_OK;

    ax_request *request = add_request(exchange, error);
    if (!request)
        return error->code;
    request->route = header->route;
    ax_link_part body = {input->bytes + header->size, (size_t)needed};
    ax_buffer_consume(input, header->size + body.size);
    exchange->to_discard = header->body_size - needed;
    exchange->partial_since = 0;
    hand_over(input, request);
    dispatch(request, body, is_refused ? &refusal : NULL);
    return AX_OK;
}

ax_status ax_exchange_repeat(ax_exchange *exchange, ax_error *error)
{
    ax_request *request = add_request(exchange, error);
    if (!request)
        return error->code;
    answer_locally(request, (ax_link_part){0}, NULL);
    return AX_OK;
}

ax_request *ax_exchange_next_reply(const ax_exchange *exchange)
{
    return exchange->oldest && exchange->oldest->is_finished ? exchange->oldest : NULL;
}

void ax_exchange_pop(ax_exchange *exchange)
{
    ax_request *request = exchange->oldest;
    exchange->oldest = request->newer;
    *(request->newer ? &request->newer->older : &exchange->newest) = NULL;
    exchange->count--;
    weigh(request, 0);
    if (!exchange->local_service)
        ax_job_release(&request->job);
    ax_buffer_free(&request->owned);
    if (exchange->spare_count == MAX_SPARE) {
        ax_budget_free(request);
        return;
    }
    request->newer = exchange->spare;
    exchange->spare = request;
    exchange->spare_count++;
}

void ax_exchange_cancel(ax_exchange *exchange)
{
    /* Newest first, so that a worker can never skip one chunk and then run the next. */
    for (ax_request *request = exchange->newest; request; request = request->older)
        atomic_store(&request->job.cancelled, true);
}

void ax_exchange_free(ax_exchange *exchange)
{
    while (exchange->oldest)
        ax_exchange_pop(exchange);
    while (exchange->spare) {
        ax_request *request = exchange->spare;
        exchange->spare = request->newer;
        ax_budget_free(request);
    }
    ax_caller_free(exchange->caller);
}
