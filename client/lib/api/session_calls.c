/* The public calls on a session. A blocking call that has a number is a send and a receive. */
#include "api/arrays.h"
#include "api/strides.h"
#include "codec/codec.h"
#include "common/forks.h"
#include "common/handles.h"

enum {
    KEPT_ARGUMENT_BYTES = 64 << 20
};

static bool is_inherited(const axdsp_session *session)
{
    return session->generation != ax_fork_generation();
}

static ax_status require_own(const axdsp_session *session, ax_error *error)
{
    if (!session)
        return ax_require(session, "session", error);
    if (is_inherited(session))
        return ax_error_set(
            error, AX_FAILED_PRECONDITION, "forked",
            "the session belongs to the process that this one was forked from; open another here");
    return AX_OK;
}

static ax_status require_idle(const axdsp_session *session, ax_error *error)
{
    AX_TRY(require_own(session, error));
    size_t pending = session->calls->pending(session);
    if (pending)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "requests_pending",
                            "%zu requests are pending; call axdsp_receive for each first", pending);
    return AX_OK;
}

static ax_status require_room(const axdsp_session *session, ax_error *error)
{
    AX_TRY(require_own(session, error));
    size_t pending = session->calls->pending(session);
    if (pending >= session->info.options->window)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "window_full",
                            "the session's window of %zu requests is full; call axdsp_receive first",
                            pending);
    return AX_OK;
}

/* ---- Numbered requests ---- */

/* The arguments of any of them, as the caller gave them. */
typedef struct {
    ax_call call;
    const char *input, *stage, *key;
    const axdsp_chunk *chunk;
    const void *options; /* the call's own kind */
    const axdsp_stage_update *updates;
    size_t update_count;
    const axdsp_labelled_state *state;
    axdsp_bytes calibration;
} change_arguments;

/* The library has laid the chunk out by its own guess, and the session will make another. */
static ax_status check_guess(const axdsp_session *session, const ax_layout *layout, ax_error *error)
{
    if (layout->chunk_dim != AX_NO_DIM && !layout->chunk_dim_guessed)
        return AX_OK;
    axdsp_names names = session->info.options->streaming_dims;
    int guess = AX_NO_DIM;
    for (size_t i = 0; i < names.count && guess == AX_NO_DIM; i++)
        guess = ax_layout_find(layout, names.items[i]);
    if (guess == layout->chunk_dim)
        return AX_OK;
    return ax_error_set(
        error, AX_INVALID_ARGUMENT, "bad_layout",
        "the session's streaming_dims would give %s another chunk dimension; name it in chunk_dim",
        ax_layout_summarise(layout).text);
}

static ax_status import_process(const axdsp_session *session, ax_importer *importer,
                                const change_arguments *given, ax_process_request *process)
{
    axdsp_process_options options;
    AX_IMPORT_SIZED(importer, axdsp_process_options, given->options, &options);
    process->input = ax_import_text(given->input);
    process->chunk = ax_import_chunk(importer, given->chunk);
    process->update = (ax_update_request){options.update_count,
                                          ax_import_updates(importer, options.updates, options.update_count)};
    AX_TRY(importer->status);
    AX_TRY(check_guess(session, process->chunk.layout, importer->error));
    if (!options.strides || process->chunk.trigger)
        return AX_OK;
    return ax_chunk_gather(&process->chunk, options.strides, (size_t)session->info.max_message_bytes,
                           importer->arena, importer->error);
}

static ax_status import_change(const axdsp_session *session, ax_importer *importer,
                               const change_arguments *given, ax_request *request)
{
    if (given->call == AX_CALL_PROCESS)
        return import_process(session, importer, given, &request->process);
    if (given->call == AX_CALL_UPDATE) {
        request->update = (ax_update_request){
            given->update_count, ax_import_updates(importer, given->updates, given->update_count)};
        return importer->status;
    }
    axdsp_reset_options options;
    AX_IMPORT_SIZED(importer, axdsp_reset_options, given->options, &options);
    request->stage = (ax_stage_request){.stage = given->stage,
                                        .key = given->key,
                                        .keep_calibration = options.keep_calibration,
                                        .calibration = {given->calibration.bytes, given->calibration.size}};
    if (given->call == AX_CALL_LOAD_STATE)
        request->stage.state = ax_import_state(importer, given->state);
    return importer->status;
}

static ax_status send_change(axdsp_session *session, const change_arguments *given, ax_error *error)
{
    ax_request request = {.call = given->call};
    ax_status status = import_change(session, &(ax_importer){&session->arguments, error}, given, &request);
    if (status == AX_OK)
        status = session->calls->send(session, &request, error);
    ax_arena_rewind(&session->arguments, KEPT_ARGUMENT_BYTES);
    return status;
}

static axdsp_status send_only(axdsp_session *session, const change_arguments *given, axdsp_error *error)
{
    ax_error cause;
    ax_status status = require_room(session, &cause);
    return ax_publish_status(status == AX_OK ? send_change(session, given, &cause) : status, &cause, error);
}

/* Receives, unless an earlier step has failed with `status`. */
static axdsp_status receive_after(ax_status status, axdsp_session *session, ax_error *cause,
                                  const axdsp_reply **reply, axdsp_error *error)
{
    const axdsp_reply *received = NULL;
    if (status == AX_OK)
        status = session->calls->receive(session, &received, cause);
    if (reply)
        *reply = received;
    return ax_publish_status(status, cause, error);
}

static ax_status send_recorded(axdsp_session *session, ax_bytes bytes, ax_transaction *transaction)
{
    ax_error *error = transaction->error;
    if (!session->replayed_layouts) {
        if (!(session->replayed_layouts = ax_budget_alloc(NULL, 1, sizeof(ax_layout_table), error)))
            return error->code;
        *session->replayed_layouts = (ax_layout_table){0};
    }
    ax_envelope envelope;
    AX_TRY(ax_envelope_decode(bytes, AX_CALL_NONE, transaction->arena, &envelope, error));
    if (!ax_call_is_numbered(envelope.call))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_message", "a recording holds no %s request",
                            ax_call_name(envelope.call));
    axdsp_names dims = session->info.options->streaming_dims;
    ax_decoder decoder = {transaction, NULL, session->replayed_layouts, {dims.count, dims.items}};
    ax_request request;
    AX_TRY(ax_request_decode(&decoder, &envelope, &request));
    request.header = (ax_header){0};
    return session->calls->send(session, &request, error);
}

axdsp_status axdsp_replay(axdsp_session *session, axdsp_bytes request, const axdsp_reply **reply,
                          uint64_t *digest, axdsp_error *error)
{
    ax_error cause;
    if (digest)
        *digest = 0;
    ax_status status = require_idle(session, &cause);
    if (status == AX_OK)
        status = ax_require(request.bytes, "the request", &cause);
    if (status == AX_OK) {
        ax_transaction transaction = {.arena = &session->arguments, .error = &cause};
        session->digest = digest;
        status = send_recorded(session, (ax_bytes){request.bytes, request.size}, &transaction);
        session->digest = NULL;
        (status == AX_OK ? ax_transaction_commit : ax_transaction_rollback)(&transaction);
        ax_arena_rewind(&session->arguments, KEPT_ARGUMENT_BYTES);
    }
    return receive_after(status, session, &cause, reply, error);
}

static axdsp_status send_and_receive(axdsp_session *session, const change_arguments *given,
                                     const axdsp_reply **reply, axdsp_error *error)
{
    ax_error cause;
    ax_status status = require_idle(session, &cause);
    return receive_after(status == AX_OK ? send_change(session, given, &cause) : status, session, &cause,
                         reply, error);
}

axdsp_status axdsp_receive(axdsp_session *session, const axdsp_reply **reply, axdsp_error *error)
{
    ax_error cause;
    ax_status status = require_own(session, &cause);
    if (status == AX_OK && !axdsp_pending(session))
        status = ax_error_set(&cause, AX_FAILED_PRECONDITION, "nothing_pending", "no request is pending");
    return receive_after(status, session, &cause, reply, error);
}

bool axdsp_wait(axdsp_session *session, double seconds)
{
    return axdsp_pending(session) && session->calls->wait(session, seconds > 0 ? seconds : 0);
}

size_t axdsp_pending(const axdsp_session *session)
{
    return session && !is_inherited(session) ? session->calls->pending(session) : 0;
}

axdsp_status axdsp_process_with(axdsp_session *session, const char *input, const axdsp_chunk *chunk,
                                const axdsp_process_options *options, const axdsp_reply **reply,
                                axdsp_error *error)
{
    change_arguments given = {AX_CALL_PROCESS, .input = input, .chunk = chunk, .options = options};
    return send_and_receive(session, &given, reply, error);
}

axdsp_status axdsp_process(axdsp_session *session, const char *input, const axdsp_chunk *chunk,
                           const axdsp_reply **reply, axdsp_error *error)
{
    return axdsp_process_with(session, input, chunk, NULL, reply, error);
}

axdsp_status axdsp_send_with(axdsp_session *session, const char *input, const axdsp_chunk *chunk,
                             const axdsp_process_options *options, axdsp_error *error)
{
    change_arguments given = {AX_CALL_PROCESS, .input = input, .chunk = chunk, .options = options};
    return send_only(session, &given, error);
}

axdsp_status axdsp_send(axdsp_session *session, const char *input, const axdsp_chunk *chunk,
                        axdsp_error *error)
{
    return axdsp_send_with(session, input, chunk, NULL, error);
}

axdsp_status axdsp_update(axdsp_session *session, const axdsp_stage_update *updates, size_t count,
                          const axdsp_reply **reply, axdsp_error *error)
{
    change_arguments given = {AX_CALL_UPDATE, .updates = updates, .update_count = count};
    return send_and_receive(session, &given, reply, error);
}

axdsp_status axdsp_send_update(axdsp_session *session, const axdsp_stage_update *updates, size_t count,
                               axdsp_error *error)
{
    change_arguments given = {AX_CALL_UPDATE, .updates = updates, .update_count = count};
    return send_only(session, &given, error);
}

axdsp_status axdsp_reset_with(axdsp_session *session, const char *stage, const char *key,
                              const axdsp_reset_options *options, const axdsp_reply **reply,
                              axdsp_error *error)
{
    change_arguments given = {AX_CALL_RESET, .stage = stage, .key = key, .options = options};
    return send_and_receive(session, &given, reply, error);
}

axdsp_status axdsp_reset(axdsp_session *session, const char *stage, const char *key,
                         const axdsp_reply **reply, axdsp_error *error)
{
    return axdsp_reset_with(session, stage, key, NULL, reply, error);
}

axdsp_status axdsp_send_reset_with(axdsp_session *session, const char *stage, const char *key,
                                   const axdsp_reset_options *options, axdsp_error *error)
{
    change_arguments given = {AX_CALL_RESET, .stage = stage, .key = key, .options = options};
    return send_only(session, &given, error);
}

axdsp_status axdsp_send_reset(axdsp_session *session, const char *stage, const char *key, axdsp_error *error)
{
    return axdsp_send_reset_with(session, stage, key, NULL, error);
}

axdsp_status axdsp_finish(axdsp_session *session, const char *key, const axdsp_reply **reply,
                          axdsp_error *error)
{
    return send_and_receive(session, &(change_arguments){AX_CALL_FINISH, .key = key}, reply, error);
}

axdsp_status axdsp_send_finish(axdsp_session *session, const char *key, axdsp_error *error)
{
    return send_only(session, &(change_arguments){AX_CALL_FINISH, .key = key}, error);
}

axdsp_status axdsp_fit(axdsp_session *session, const char *stage, const char *key, const axdsp_reply **reply,
                       axdsp_error *error)
{
    return send_and_receive(session, &(change_arguments){AX_CALL_FIT, .stage = stage, .key = key}, reply,
                            error);
}

axdsp_status axdsp_send_fit(axdsp_session *session, const char *stage, const char *key, axdsp_error *error)
{
    return send_only(session, &(change_arguments){AX_CALL_FIT, .stage = stage, .key = key}, error);
}

axdsp_status axdsp_load_calibration(axdsp_session *session, const char *key, axdsp_bytes calibration,
                                    const axdsp_reply **reply, axdsp_error *error)
{
    change_arguments given = {AX_CALL_LOAD_CALIBRATION, .key = key, .calibration = calibration};
    return send_and_receive(session, &given, reply, error);
}

axdsp_status axdsp_load_labelled_state(axdsp_session *session, const char *stage, const char *key,
                                       const axdsp_labelled_state *state, const axdsp_reply **reply,
                                       axdsp_error *error)
{
    change_arguments given = {AX_CALL_LOAD_STATE, .stage = stage, .key = key, .state = state};
    return send_and_receive(session, &given, reply, error);
}

axdsp_status axdsp_load_state(axdsp_session *session, const char *stage, const char *key,
                              const axdsp_stage_state *state, const axdsp_reply **reply, axdsp_error *error)
{
    return axdsp_load_labelled_state(
        session, stage, key,
        state ? &(axdsp_labelled_state){AXDSP_INIT(axdsp_labelled_state), .state = *state} : NULL, reply,
        error);
}

/* ---- Calls without a number ---- */

/* Gives the answer, or NULL after a failure, which goes to `cause`. */
static const void *call(axdsp_session *session, const ax_request *request, ax_error *cause)
{
    const void *answer;
    bool is_answered = require_idle(session, cause) == AX_OK &&
                       session->calls->call(session, request, &answer, cause) == AX_OK;
    return is_answered ? answer : NULL;
}

static axdsp_status call_for_bytes(axdsp_session *session, const ax_request *request, axdsp_bytes *bytes,
                                   axdsp_error *error)
{
    ax_error cause;
    const axdsp_bytes *answer = call(session, request, &cause);
    if (bytes)
        *bytes = answer ? *answer : (axdsp_bytes){0};
    return ax_publish_answer(answer, &cause, error);
}

axdsp_status axdsp_snapshot(axdsp_session *session, axdsp_bytes *snapshot, axdsp_error *error)
{
    return call_for_bytes(session, &(ax_request){AX_CALL_SNAPSHOT}, snapshot, error);
}

axdsp_status axdsp_read_calibration(axdsp_session *session, const char *key, axdsp_bytes *calibration,
                                    axdsp_error *error)
{
    return call_for_bytes(session, &(ax_request){AX_CALL_READ_CALIBRATION, .stage.key = key}, calibration,
                          error);
}

axdsp_status axdsp_read_labelled_state(axdsp_session *session, const char *stage, const char *key,
                                       const axdsp_labelled_state **state, axdsp_error *error)
{
    ax_error cause;
    const axdsp_labelled_state *answer =
        call(session, &(ax_request){AX_CALL_READ_STATE, .stage = {stage, key}}, &cause);
    if (state)
        *state = answer;
    return ax_publish_answer(answer, &cause, error);
}

axdsp_status axdsp_read_state(axdsp_session *session, const char *stage, const char *key,
                              const axdsp_stage_state **state, axdsp_error *error)
{
    const axdsp_labelled_state *labelled;
    axdsp_status status = axdsp_read_labelled_state(session, stage, key, &labelled, error);
    if (state)
        *state = labelled ? &labelled->state : NULL;
    return status;
}

axdsp_status axdsp_keep_alive(axdsp_session *session, axdsp_error *error)
{
    ax_error cause;
    return ax_publish_answer(call(session, &(ax_request){AX_CALL_PING}, &cause), &cause, error);
}

/* ---- The handle itself ---- */

const axdsp_session_info *axdsp_session_describe(const axdsp_session *session)
{
    return &session->info;
}

uint64_t axdsp_sequence(const axdsp_session *session)
{
    return session ? session->sequence : 0;
}

axdsp_status axdsp_set_threads(axdsp_session *session, uint64_t threads, axdsp_error *error)
{
    ax_error cause;
    ax_status status = require_own(session, &cause);
    if (status == AX_OK && session->calls->set_threads)
        status = session->calls->set_threads(session, threads, &cause);
    else if (status == AX_OK && threads > 1)
        status = ax_error_no_threads(&cause);
    return ax_publish_status(status, &cause, error);
}

void axdsp_detach(axdsp_session *session)
{
    if (!session)
        return;
    ax_arena_free(&session->arguments);
    if (session->replayed_layouts)
        ax_layout_table_clear(session->replayed_layouts);
    ax_budget_free(session->replayed_layouts);
    session->calls->detach(session);
}

axdsp_status axdsp_close(axdsp_session *session, axdsp_error *error)
{
    ax_error cause;
    ax_status status = session && !is_inherited(session) ? session->calls->close(session, &cause) : AX_OK;
    axdsp_detach(session);
    return ax_publish_status(status, &cause, error);
}
