/* A job's way: read its envelope, identify its caller, find its queue, and run it here or on a worker. */
#include "dispatch.h"

#include <pb_decode.h>
#include <pb_encode.h>
#include <string.h>

#include "access/caller.h"
#include "axdsp/v1/service.pb.h"
#include "calls/calls.h"
#include "observe/log.h"
#include "observe/metrics.h"

/* ---- Replies ---- */

static bool write_number(pb_ostream_t *output, uint32_t field, uint64_t number)
{
    return !number || (pb_encode_tag(output, PB_WT_VARINT, field) && pb_encode_varint(output, number));
}

static bool write_bytes(pb_ostream_t *output, uint32_t field, const void *bytes, size_t size)
{
    return pb_encode_tag(output, PB_WT_STRING, field) && pb_encode_string(output, bytes, size);
}

/* The codec allocates, and a lack of memory must be reported too. An ax_error always fits the job. */
static void write_refusal(ax_job *job, uint64_t next_sequence)
{
    const ax_error *error = &job->error;
    uint8_t bare[AX_MAX_ERROR_BYTES];
    bool is_streamed = job->method == AX_JOB_STREAM;
    pb_ostream_t output = pb_ostream_from_buffer(is_streamed ? bare : job->own.refusal, sizeof bare);
    write_number(&output, axdsp_v1_Error_code_tag, error->code);
    write_bytes(&output, axdsp_v1_Error_reason_tag, error->reason, strlen(error->reason));
    write_bytes(&output, axdsp_v1_Error_message_tag, error->message, strlen(error->message));
    write_number(&output, axdsp_v1_Error_next_sequence_tag, next_sequence);
    write_number(&output, axdsp_v1_Error_sequence_tag, job->own.sequence);
    if (is_streamed) {
        size_t size = output.bytes_written;
        output = pb_ostream_from_buffer(job->own.refusal, sizeof job->own.refusal);
        write_bytes(&output, AX_CALL_ERROR, bare, size);
    }
    job->reply = job->own.refusal;
    job->reply_size = output.bytes_written;
}

/* With the session's queue held, if the job has a session. */
static void refuse(ax_job *job)
{
    const ax_session *session = job->own.session;
    job->status = job->error.code;
    write_refusal(job, session && !session->is_closed ? session->replies.next_sequence : 0);
    ax_metrics_count_error(job->status);
    ax_log(job->status == AX_INTERNAL ? AX_LOG_ERROR : AX_LOG_DEBUG, "request_refused", "%s: %s",
           ax_status_name(job->status), job->error.reason);
}

static void answer(ax_job *job, ax_reply *reply)
{
    ax_bytes bytes = {reply->bytes, reply->size};
    ax_call call;
    job->own.reply = reply;
    job->status = job->method == AX_JOB_STREAM ? AX_OK : ax_message_unwrap(bytes, &call, &bytes, &job->error);
    job->reply = (uint8_t *)bytes.data;
    job->reply_size = bytes.size;
    if (job->status != AX_OK)
        refuse(job);
}

void ax_job_release(ax_job *job)
{
    ax_reply_release(job->own.reply);
    job->own.reply = NULL;
}

/* ---- Running ---- */

/* Every begin has its end, whatever the result. */
static ax_status begin(ax_exchange *exchange, ax_job *job, uint64_t now)
{
    *exchange = (ax_exchange){
        .dispatcher = job->caller->dispatcher,
        .transaction = {.arena = &exchange->arena, .error = &job->error},
        .error = &job->error,
        .arrived = job->own.arrived,
        .started = now,
    };
    AX_TRY(ax_arenas_take(&exchange->dispatcher->arenas, &exchange->arena, &job->error));
    return ax_envelope_decode((ax_bytes){job->request, job->request_size}, (ax_call)job->method,
                              &exchange->arena, &exchange->envelope, &job->error);
}

static void end(ax_exchange *exchange)
{
    ax_arenas_give_back(&exchange->dispatcher->arenas, &exchange->arena);
}

static ax_status check_still_wanted(ax_job *job, uint64_t now)
{
    if (job->cancelled)
        return ax_error_set(&job->error, AX_CANCELLED, "cancelled", "the call was cancelled before it ran");
    if (job->deadline && now >= job->deadline)
        return ax_error_set(&job->error, AX_DEADLINE_EXCEEDED, "deadline_exceeded",
                            "the call's deadline passed before it ran");
    return AX_OK;
}

/* With the job's queue held. Returns false, having changed nothing, if the job must go to a worker. */
static bool run(ax_exchange *exchange, ax_job *job)
{
    exchange->subject = job->own.subject;
    exchange->session = job->own.session;
    if (check_still_wanted(job, exchange->started) == AX_OK && ax_exchange_run(exchange) == AX_OK)
        answer(job, exchange->reply);
    else if (!exchange->needs_worker)
        refuse(job);
    return !exchange->needs_worker;
}

static void let_go(ax_job *job)
{
    ax_budget_free(job->own.copy);
    ax_session_release(job->own.session);
    ax_metrics_observe(AX_TIMING_REQUEST, ax_clock_now() - job->own.arrived);
}

/* ---- On a worker ---- */

static ax_job *job_of(ax_task *task)
{
    return (ax_job *)(void *)((char *)task - offsetof(ax_job, own.task));
}

static void run_task(ax_task *task)
{
    ax_job *job = job_of(task);
    if (job->own.is_refused) {
        refuse(job);
        return;
    }
    ax_exchange exchange;
    if (begin(&exchange, job, ax_clock_now()) == AX_OK)
        run(&exchange, job);
    else
        refuse(job);
    end(&exchange);
}

static void finish_task(ax_task *task)
{
    ax_job *job = job_of(task);
    let_go(job);
    if (!job->own.session)
        ax_subject_release(job->own.subject);
    job->done(job);
}

/* A job that cannot be kept still waits for its turn, so that its error states the right next number. */
static ax_task *prepare_to_wait(ax_job *job)
{
    if (!job->own.session)
        ax_subject_retain(job->own.subject);
    if (job->request_is_lent && !job->own.is_refused) {
        job->own.copy = ax_budget_alloc(&job->caller->dispatcher->budget, job->request_size, 1, &job->error);
        if (job->own.copy && job->request_size)
            job->request = memcpy(job->own.copy, job->request, job->request_size);
        job->own.is_refused = !job->own.copy;
    }
    job->own.task = (ax_task){.run = run_task, .finish = finish_task};
    return &job->own.task;
}

/* ---- On the front end's thread ---- */

/* Identifies the caller and finds the session. A failure here concerns no session. */
static ax_status admit(ax_job *job, const ax_envelope *envelope)
{
    const char *id = envelope->header.session_id;
    AX_TRY(ax_caller_identify(job->caller, envelope->header.token, &job->own.subject, &job->error));
    if (id && *id && ax_call_may_name_session(envelope->call))
        job->own.session = ax_session_table_find(job->caller->dispatcher->sessions, id, job->own.subject);
    return AX_OK;
}

/* Ends the exchange, and runs the job or queues it. Returns whether it has finished. */
static bool run_or_queue(ax_exchange *exchange, ax_job *job)
{
    ax_workers *workers = exchange->dispatcher->workers;
    ax_session *session = job->own.session;
    ax_queue *queue = session ? &session->queue : &job->caller->queue;
    if (!ax_queue_try_enter(queue)) {
        end(exchange);
        ax_queue_push(queue, workers, prepare_to_wait(job));
        return false;
    }
    bool has_finished = job->own.is_refused;
    exchange->is_inline = true;
    if (job->own.is_refused)
        refuse(job);
    else if (!job->needs_worker &&
             ax_call_may_run_inline(exchange->envelope.call, session, job->request_size))
        has_finished = run(exchange, job);
    end(exchange);
    ax_queue_leave(queue, workers, has_finished ? NULL : prepare_to_wait(job));
    return has_finished;
}

/* Reads the header from the start of a message that may be cut short. Encoders put it first. */
static void salvage_header(ax_exchange *exchange, const ax_job *job)
{
    pb_istream_t input = pb_istream_from_buffer(job->request, job->request_size);
    uint64_t tag, size;
    if (job->method == AX_JOB_STREAM && !(pb_decode_varint(&input, &tag) && pb_decode_varint(&input, &size)))
        return;
    size_t start = job->request_size - input.bytes_left;
    if (!pb_decode_varint(&input, &tag) || !pb_decode_varint(&input, &size) || size > input.bytes_left)
        return;
    ax_bytes field = {job->request + start, job->request_size - input.bytes_left + size - start};
    ax_envelope envelope;
    ax_error ignored;
    if (ax_envelope_decode(field, AX_CALL_PING, &exchange->arena, &envelope, &ignored) == AX_OK)
        exchange->envelope = envelope;
}

static bool dispatch(ax_job *job, const ax_error *refusal)
{
    memset(&job->own, 0, (size_t)((char *)job->own.refusal - (char *)&job->own));
    job->own.arrived = ax_clock_now();
    ax_exchange exchange;
    ax_status status = begin(&exchange, job, job->own.arrived);
    if (status != AX_OK)
        salvage_header(&exchange, job);
    job->own.sequence = exchange.envelope.header.sequence;
    job->own.is_refused = refusal || status != AX_OK;
    ax_error first_failure;
    if (job->own.is_refused)
        first_failure = refusal ? *refusal : job->error;
    bool is_admitted = admit(job, &exchange.envelope) == AX_OK;
    /* An envelope that could not be read whole may have held a token, so its own fault is the one to tell. */
    if (job->own.is_refused)
        job->error = first_failure;

    if (!is_admitted) {
        end(&exchange);
        refuse(job);
    } else if (!run_or_queue(&exchange, job)) {
        return false;
    }
    let_go(job);
    return true;
}

bool ax_dispatch(ax_job *job)
{
    return dispatch(job, NULL);
}

bool ax_dispatch_refusal(ax_job *job, const ax_error *error)
{
    ax_error copy = *error; /* it may be the job's own */
    return dispatch(job, &copy);
}
