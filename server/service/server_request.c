/* Decodes a request, checks that it may run, and encodes its reply. */
#include "service/server_request.h"

#include <inttypes.h>

#include "host/checksum.h"

ax_status ax_server_request_check_epoch(ax_server_request *request)
{
    uint64_t epoch = request->envelope.header.epoch ? request->envelope.header.epoch : 1;
    uint64_t present = request->session->epoch;
    if (epoch == present)
        return AX_OK;
    return ax_error_set(&request->error, AX_ABORTED, epoch < present ? "stale_epoch" : "unknown_epoch",
                        "the request is of epoch %" PRIu64 ", but the session is in epoch %" PRIu64 "%s",
                        epoch, present, epoch < present ? ": a resume has taken it over" : "");
}

ax_status ax_server_request_decode(ax_server_request *request, ax_request *decoded)
{
    ax_decoder decoder = {.transaction = &request->transaction,
                          .budget = &request->budget,
                          .max_dense_bytes = request->service->config->max_message_bytes};
    if (request->envelope.call == AX_CALL_PROCESS) {
        decoder.budget = &request->session->budget;
        decoder.layouts = &request->session->hosted.request_layouts;
        decoder.streaming_dims = ax_engine_options(request->session->hosted.engine)->streaming_dims;
    }
    return ax_request_decode(&decoder, &request->envelope, decoded);
}

uint64_t ax_server_request_digest(const ax_server_request *request)
{
    return ax_envelope_digest(&request->envelope, ax_checksum);
}

ax_status ax_server_request_reply(ax_server_request *request, const ax_response *response)
{
    ax_encoder encoder = {.transaction = &request->transaction,
                          .max_bytes = request->service->config->max_message_bytes};
    bool has_outputs = response->call == AX_CALL_PROCESS || response->call == AX_CALL_FINISH;
    if (has_outputs && ax_engine_options(request->session->hosted.engine)->reply_layout_ids)
        encoder.layouts = &request->session->hosted.reply_layouts;
    ax_encoded encoded;
    AX_TRY(ax_response_encode(&encoder, response, AX_STREAMED, &encoded));
    /* A session answers for the replies that it may keep. */
    bool may_be_kept = ax_call_is_numbered(response->call) || response->call == AX_CALL_OPEN;
    ax_budget *payer =
        may_be_kept ? &request->service->budget
                    : ax_subject_payer(request->subject, encoded.size, response->call == AX_CALL_SNAPSHOT);
    request->encoded = ax_reply_new(payer, &encoded, &request->error);
    return request->encoded ? AX_OK : request->error.code;
}

void ax_server_request_allow_snapshot(ax_server_request *request)
{
    request->budget.name = "a snapshot's working memory (three times --max-session-memory)";
    request->budget.limit = 3 * request->service->config->max_session_memory;
}

void ax_server_request_commit(ax_server_request *request)
{
    ax_transaction_commit(&request->transaction);
    request->transaction = (ax_transaction){.arena = &request->arena, .error = &request->error};
}

void ax_server_request_rollback(ax_server_request *request)
{
    ax_transaction_rollback(&request->transaction);
    request->transaction = (ax_transaction){.arena = &request->arena, .error = &request->error};
}

ax_status ax_server_request_require_session(ax_server_request *request)
{
    if (request->session)
        return AX_OK;
    ax_session_table_explain(request->service->sessions, request->envelope.header.session_id,
                             request->subject, &request->error);
    return AX_NOT_FOUND;
}

ax_status ax_server_request_require_no_drain(ax_server_request *request)
{
    if (!request->service->is_draining)
        return AX_OK;
    return ax_error_set(&request->error, AX_UNAVAILABLE, "draining",
                        "the server is stopping; take a snapshot and restore it on another");
}
