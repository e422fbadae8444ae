/* A request's way: read its envelope, identify its caller, find its queue, and run it here or on a worker. */
#include "service/dispatch.h"

#include <pb_decode.h>
#include <pb_encode.h>
#include <string.h>

#include "axdsp/v1/service.pb.h"
#include "platform/event_log.h"
#include "platform/metrics.h"
#include "service/calls.h"

/* ---- Replies ---- */

static bool write_number(pb_ostream_t *output, uint32_t field, uint64_t number)
{
    return !number || (pb_encode_tag(output, PB_WT_VARINT, field) && pb_encode_varint(output, number));
}

static bool write_bytes(pb_ostream_t *output, uint32_t field, const void *bytes, size_t size)
{
    return pb_encode_tag(output, PB_WT_STRING, field) && pb_encode_string(output, bytes, size);
}

/* The codec allocates, and a lack of memory must be reported too. An ax_error always fits the request. */
static void write_refusal(ax_server_request *request, uint64_t next_sequence)
{
    const ax_error *error = &request->error;
    uint8_t bare[AX_MAX_ERROR_BYTES];
    bool is_streamed = request->unary == AX_CALL_NONE;
    pb_ostream_t output = pb_ostream_from_buffer(is_streamed ? bare : request->refusal, sizeof bare);
    write_number(&output, axdsp_v1_Error_code_tag, error->code);
    write_bytes(&output, axdsp_v1_Error_reason_tag, error->reason, strlen(error->reason));
    write_bytes(&output, axdsp_v1_Error_message_tag, error->message, strlen(error->message));
    write_number(&output, axdsp_v1_Error_next_sequence_tag, next_sequence);
    write_number(&output, axdsp_v1_Error_sequence_tag, request->sequence);
    if (is_streamed) {
        size_t size = output.bytes_written;
        output = pb_ostream_from_buffer(request->refusal, sizeof request->refusal);
        write_bytes(&output, AX_CALL_ERROR, bare, size);
    }
    request->reply = request->refusal;
    request->reply_size = output.bytes_written;
}

/* A request that was turned away unread still shows that the session's holder lives. A client whose sessions
 * fill every lane can keep them in no other way. */
static void renew_session(const ax_server_request *request)
{
    uint64_t epoch = request->envelope.header.epoch;
    if (request->is_refused && request->session && (epoch ? epoch : 1) == request->session->epoch)
        request->session->last_active = ax_clock_now();
}

/* With the session's queue held, if the request has a session. */
static void refuse(ax_server_request *request)
{
    const ax_served_session *session = request->session;
    renew_session(request);
    request->status = request->error.code;
    write_refusal(request, session && !session->is_closed ? session->replies.next_sequence : 0);
    ax_metrics_count_error(request->status);
    ax_log(request->status == AX_INTERNAL ? AX_LOG_ERROR : AX_LOG_DEBUG, "request_refused", "%s: %s",
           ax_status_name(request->status), request->error.reason);
}

static void answer(ax_server_request *request)
{
    ax_bytes bytes = {request->encoded->bytes, request->encoded->size};
    ax_call call;
    request->status =
        request->unary == AX_CALL_NONE ? AX_OK : ax_message_unwrap(bytes, &call, &bytes, &request->error);
    request->reply = bytes.data;
    request->reply_size = bytes.size;
    if (request->status != AX_OK)
        refuse(request);
}

void ax_dispatch_release(ax_server_request *request)
{
    ax_reply_release(request->encoded);
    request->encoded = NULL;
}

/* ---- Running ---- */

/* Every begin has its end, whatever the result. */
static ax_status begin(ax_server_request *request, uint64_t now)
{
    request->envelope = (ax_envelope){0};
    request->transaction = (ax_transaction){.arena = &request->arena, .error = &request->error};
    request->started = now;
    request->is_inline = false;
    AX_TRY(ax_arenas_take(&request->service->arenas, &request->arena, &request->error));
    return ax_envelope_decode((ax_bytes){request->message, request->message_size}, request->unary,
                              &request->arena, &request->envelope, &request->error);
}

static void end(ax_server_request *request)
{
    ax_arenas_give_back(&request->service->arenas, &request->arena);
}

static ax_status check_still_wanted(ax_server_request *request, uint64_t now)
{
    if (request->cancelled)
        return ax_error_set(&request->error, AX_CANCELLED, "cancelled",
                            "the call was cancelled before it ran");
    if (request->deadline && now >= request->deadline)
        return ax_error_set(&request->error, AX_DEADLINE_EXCEEDED, "deadline_exceeded",
                            "the call's deadline passed before it ran");
    return AX_OK;
}

/* With the request's queue held. Returns false, having changed nothing, if the request must go to a worker.
 */
static bool run(ax_server_request *request)
{
    request->needs_worker = false;
    bool is_served = check_still_wanted(request, request->started) == AX_OK && ax_calls_run(request) == AX_OK;
    if (is_served && !request->holder)
        answer(request);
    else if (!is_served && !request->needs_worker)
        refuse(request);
    return !request->needs_worker;
}

static void let_go(ax_server_request *request)
{
    ax_budget_free(request->message_copy);
    ax_session_release(request->session);
    if (!request->was_held)
        ax_metrics_observe(AX_TIMING_REQUEST, ax_clock_now() - request->arrived);
}

/* ---- On a worker ---- */

static ax_server_request *request_of(ax_queue_item *item)
{
    return (ax_server_request *)(void *)((char *)item - offsetof(ax_server_request, item));
}

static void run_item(ax_queue_item *item)
{
    ax_server_request *request = request_of(item);
    if (request->is_refused) {
        refuse(request);
        return;
    }
    if (begin(request, ax_clock_now()) == AX_OK)
        run(request);
    else
        refuse(request);
    end(request);
}

static ax_workers *workers_for(ax_service *service, ax_call call)
{
    ax_workers *own = call == AX_CALL_SUBSCRIBE ? service->directory.workers : NULL;
    return own ? own : service->workers;
}

/* The request may run again on another thread before this returns. */
static void hold(ax_server_request *request)
{
    ax_subscription *holder = request->holder;
    request->holder = NULL;
    request->was_held = true;
    ax_mailbox_hold(&holder->mailbox,
                    (ax_waiter){&request->caller->queue, workers_for(request->service, AX_CALL_SUBSCRIBE),
                                &request->item, &request->cancelled, &request->held_until});
    ax_subscription_release(holder);
}

static void finish_item(ax_queue_item *item)
{
    ax_server_request *request = request_of(item);
    if (request->holder) {
        hold(request);
        return;
    }
    let_go(request);
    if (!request->session)
        ax_subject_release(request->subject);
    request->done(request);
}

/* A request that cannot be kept still waits in its queue, so that its error states the right next number. */
static ax_queue_item *prepare_to_wait(ax_server_request *request)
{
    if (!request->session)
        ax_subject_retain(request->subject);
    if (request->message_is_lent && !request->is_refused) {
        ax_budget *payer = ax_subject_payer(request->subject, request->message_size,
                                            request->envelope.call == AX_CALL_PROCESS);
        request->message_copy = ax_budget_alloc(payer, request->message_size, 1, &request->error);
        if (request->message_copy && request->message_size)
            request->message = memcpy(request->message_copy, request->message, request->message_size);
        request->is_refused = !request->message_copy;
    }
    request->item = (ax_queue_item){.run = run_item, .finish = finish_item};
    return &request->item;
}

/* ---- On the front's thread ---- */

/* Identifies the caller and finds the session. A failure here concerns no session. */
static ax_status admit(ax_server_request *request)
{
    const ax_envelope *envelope = &request->envelope;
    const char *id = envelope->header.session_id;
    AX_TRY(ax_caller_identify(request->caller, envelope->header.token, &request->subject, &request->error));
    if (id && *id && ax_call_may_name_session(envelope->call))
        request->session = ax_session_table_find(request->service->sessions, id, request->subject);
    return AX_OK;
}

/* Runs a request that has begun, or queues it. Returns whether it has finished. */
static bool run_or_queue(ax_server_request *request)
{
    ax_workers *workers = workers_for(request->service, request->envelope.call);
    /* A subscriber's request may be held, which only a worker does. */
    request->has_own_thread &= request->envelope.call != AX_CALL_SUBSCRIBE;
    ax_served_session *session = request->session;
    ax_queue *queue = session ? &session->queue : &request->caller->queue;
    if (!ax_queue_try_enter(queue)) {
        end(request);
        ax_queue_push(queue, workers, prepare_to_wait(request));
        return false;
    }
    bool has_finished = request->is_refused;
    request->is_inline = !request->has_own_thread;
    if (request->is_refused)
        refuse(request);
    else if (request->has_own_thread ||
             (!request->needs_worker &&
              ax_call_may_run_inline(request->envelope.call, session, request->message_size)))
        has_finished = run(request);
    end(request);
    ax_queue_leave(queue, workers, has_finished ? NULL : prepare_to_wait(request));
    return has_finished;
}

/* Reads the call and the header from the start of a message that may be cut short, since encoders put them
 * first. What is not found stays as it is in `envelope`. */
static void salvage(ax_bytes start, ax_call unary, ax_arena *arena, ax_envelope *envelope)
{
    pb_istream_t input = pb_istream_from_buffer(start.data, start.size);
    uint64_t call_tag = 0, tag, size;
    if (unary == AX_CALL_NONE && !(pb_decode_varint(&input, &call_tag) && pb_decode_varint(&input, &size)))
        return;
    size_t offset = start.size - input.bytes_left;
    if (!pb_decode_varint(&input, &tag) || !pb_decode_varint(&input, &size) || size > input.bytes_left)
        return;
    ax_bytes field = {(const uint8_t *)start.data + offset, start.size - input.bytes_left + size - offset};
    ax_envelope found;
    ax_error ignored;
    if (ax_envelope_decode(field, AX_CALL_PING, arena, &found, &ignored) != AX_OK)
        return;
    /* Any call but a chunk's stays a ping, which finds the session that the header names. */
    if (unary == AX_CALL_PROCESS || call_tag >> 3 == AX_CALL_PROCESS)
        found.call = AX_CALL_PROCESS;
    *envelope = found;
}

ax_budget *ax_dispatch_payer(ax_caller *caller, ax_call unary, ax_bytes start, size_t bytes)
{
    ax_arena arena = {.budget = &caller->service->budget};
    ax_envelope envelope = {0};
    salvage(start, unary, &arena, &envelope);
    ax_subject *subject;
    ax_error ignored;
    ax_status status = ax_caller_identify(caller, envelope.header.token, &subject, &ignored);
    ax_arena_free(&arena);
    return status == AX_OK ? ax_subject_payer(subject, bytes, envelope.call == AX_CALL_PROCESS)
                           : &caller->service->subjects.strangers;
}

static bool dispatch(ax_server_request *request, const ax_error *refusal)
{
    request->service = request->caller->service;
    request->subject = NULL;
    request->session = NULL;
    request->encoded = NULL;
    request->message_copy = NULL;
    request->holder = NULL;
    request->was_held = false;
    request->arrived = ax_clock_now();
    ax_status status = begin(request, request->arrived);
    if (status != AX_OK)
        salvage((ax_bytes){request->message, request->message_size}, request->unary, &request->arena,
                &request->envelope);
    request->sequence = request->envelope.header.sequence;
    request->is_refused = refusal || status != AX_OK;
    ax_error first_failure;
    if (request->is_refused)
        first_failure = refusal ? *refusal : request->error;
    bool is_admitted = admit(request) == AX_OK;
    /* An envelope that could not be read whole may have held a token, so its own fault is the one to tell. */
    if (request->is_refused)
        request->error = first_failure;

    if (!is_admitted) {
        end(request);
        refuse(request);
    } else if (!run_or_queue(request)) {
        return false;
    }
    let_go(request);
    return true;
}

bool ax_dispatch(ax_server_request *request)
{
    return dispatch(request, NULL);
}

bool ax_dispatch_refusal(ax_server_request *request, const ax_error *error)
{
    ax_error copy = *error; /* it may be the request's own */
    return dispatch(request, &copy);
}
