/* Opens, runs, saves and restores a session. */
#include "host/host_session.h"

#include <string.h>

#include "base/clock.h"
#include "host/calibration_file.h"
#include "host/seal.h"
#include "host/snapshot_content.h"

void ax_host_session_init(ax_host_session *session, const ax_host *host, ax_budget *budget)
{
    *session = (ax_host_session){.host = host,
                                 .allowed = host->engine,
                                 .request_layouts.budget = budget,
                                 .reply_layouts.budget = budget};
    session->allowed.budget = budget;
    session->allowed.max_working_bytes = budget->limit;
    budget->overdraft = budget->limit;
}

void ax_host_session_close(ax_host_session *session)
{
    ax_engine_free(session->engine);
    session->engine = NULL;
    ax_layout_table_clear(&session->request_layouts);
    ax_layout_table_clear(&session->reply_layouts);
}

/* ---- Opening ---- */

ax_status ax_host_session_describe(const ax_host_session *session, ax_transaction *transaction,
                                   ax_open_response *response)
{
    const ax_pipeline *pipeline = ax_engine_pipeline(session->engine);
    const char **names = ax_arena_alloc(transaction->arena, pipeline->stage_count + pipeline->output_count,
                                        sizeof *names, transaction->error);
    if (!names)
        return transaction->error->code;
    response->options = *ax_engine_options(session->engine);
    response->numerics_id = session->host->numerics_id;
    response->max_layout_id = AX_MAX_LAYOUT_ID;
    response->inputs = pipeline->inputs;
    response->stages = (ax_names){pipeline->stage_count, names};
    for (size_t index = 0; index < pipeline->stage_count; index++)
        *names++ = pipeline->stages[index].name;
    response->outputs = (ax_names){pipeline->output_count, names};
    for (size_t index = 0; index < pipeline->output_count; index++)
        *names++ = pipeline->outputs[index].name;
    return ax_layout_table_list(&session->reply_layouts, transaction->arena, &response->output_layouts,
                                &response->output_layout_count, transaction->error);
}

static ax_status start(ax_host_session *session, const ax_open_request *request, ax_transaction *transaction)
{
    ax_session_options options = request->options;
    AX_TRY(ax_host_settle_options(session->host, &options, transaction->error));
    return ax_engine_new(&session->allowed, &request->pipeline, &options, transaction, &session->engine);
}

static ax_status bind_ids(ax_layout_table *table, ax_transaction *transaction, ax_saved_layout_ids ids)
{
    for (size_t index = 0; index < ids.count; index++)
        AX_TRY(ax_layout_table_bind(table, transaction, &ids.entries[index]));
    return AX_OK;
}

static ax_status adopt(ax_host_session *session, ax_snapshot_content *content, ax_transaction *transaction)
{
    AX_TRY(ax_host_settle_options(session->host, &content->engine.options, transaction->error));
    AX_TRY(bind_ids(&session->request_layouts, transaction, content->request_layouts));
    AX_TRY(bind_ids(&session->reply_layouts, transaction, content->reply_layouts));
    return ax_engine_restore(&session->allowed, &content->engine, transaction, &session->engine);
}

/* `plugin_change` is a sentence, or NULL. */
static ax_status note_changes(const char *theirs, const char *ours, const char *plugin_change,
                              ax_transaction *transaction, ax_open_response *response)
{
    ax_notice notices[2];
    size_t count = 0;
    if (strcmp(theirs, ours) != 0) {
        const char *message =
            ax_arena_format(transaction->arena, transaction->error,
                            "the snapshot was taken under numerics_id %s and this server's is %s, "
                            "so outputs may differ from an unbroken run's in their last bits",
                            theirs, ours);
        if (!message)
            return transaction->error->code;
        notices[count++] = (ax_notice){.kind = "numerics_changed", .message = message};
    }
    if (plugin_change)
        notices[count++] = (ax_notice){.kind = "plugin_changed", .message = plugin_change};
    response->notices =
        ax_arena_copy(transaction->arena, notices, count, sizeof *notices, transaction->error);
    response->notice_count = count;
    return response->notices ? AX_OK : transaction->error->code;
}

static ax_status restore(ax_host_session *session, ax_bytes snapshot, ax_snapshot_owner owner,
                         ax_transaction *transaction, ax_open_response *response)
{
    static const ax_key_list no_keys;
    ax_bytes encoded;
    ax_snapshot_content content;
    AX_TRY(ax_snapshot_unseal(owner.keys ? owner.keys : &no_keys, owner.subject, snapshot, transaction->arena,
                              &encoded, transaction->error));
    AX_TRY(ax_snapshot_decode(encoded, session->allowed.budget, transaction, &content));
    const ax_host *host = session->host;
    const char *plugin_change;
    AX_TRY(ax_plugins_check_uses(&host->plugins, host->engine.catalog, &content.engine.pipeline,
                                 content.plugins, transaction->arena, &plugin_change, transaction->error));
    if (adopt(session, &content, transaction) != AX_OK)
        return ax_snapshot_blame_content(transaction->error);
    response->next_sequence = content.next_sequence;
    return note_changes(content.numerics_id, host->numerics_id, plugin_change, transaction, response);
}

ax_status ax_host_session_open(ax_host_session *session, const ax_open_request *request,
                               ax_snapshot_owner owner, ax_transaction *transaction,
                               ax_open_response *response)
{
    *response = (ax_open_response){.next_sequence = 1};
    if (request->kind == AX_OPEN_RESTORE)
        AX_TRY(restore(session, request->restore.data, owner, transaction, response));
    else
        AX_TRY(start(session, request, transaction));
    AX_TRY(ax_host_note_unknown_options(&request->unknown_options, transaction, &response->notices,
                                        &response->notice_count));
    return ax_host_session_describe(session, transaction, response);
}

/* ---- Running ---- */

static ax_status read_calibration(const ax_engine *engine, const char *key, ax_transaction *transaction,
                                  ax_bytes *file)
{
    ax_calibration_set calibration;
    AX_TRY(ax_engine_read_calibration(engine, transaction, key, &calibration));
    return ax_calibration_file_write(&calibration, transaction, file);
}

static ax_status load_calibration(ax_engine *engine, const ax_stage_request *request,
                                  ax_transaction *transaction, ax_report *report)
{
    ax_calibration_set calibration;
    AX_TRY(ax_calibration_file_read(request->calibration, transaction, &calibration));
    return ax_engine_load_calibration(engine, transaction, request->key, &calibration, report);
}

static ax_status change(ax_engine *engine, const ax_request *request, ax_transaction *transaction,
                        ax_change_response *response)
{
    ax_report *report = &response->report;
    const ax_stage_request *stage = &request->stage;
    switch (request->call) {
    case AX_CALL_PROCESS:
        return ax_engine_process_updated(engine, transaction, request->process.input, &request->process.chunk,
                                         request->process.update.updates, request->process.update.count,
                                         report);
    case AX_CALL_UPDATE:
        return ax_engine_update(engine, transaction, request->update.updates, request->update.count, report);
    case AX_CALL_RESET:
        return ax_engine_reset(engine, transaction, stage->stage, stage->key, stage->keep_calibration,
                               report);
    case AX_CALL_FINISH:
        return ax_engine_finish(engine, transaction, stage->key, report);
    case AX_CALL_FIT:
        return ax_engine_fit(engine, transaction, stage->stage, stage->key, &response->fit, report);
    case AX_CALL_LOAD_CALIBRATION:
        return load_calibration(engine, stage, transaction, report);
    case AX_CALL_LOAD_STATE:
        return ax_engine_load_state(engine, transaction, stage->stage, stage->key, &stage->state, report);
    default:
        return ax_error_set(transaction->error, AX_INTERNAL, "wrong_call", "call %d is not a session's",
                            (int)request->call);
    }
}

ax_status ax_host_session_apply(ax_host_session *session, const ax_request *request,
                                ax_transaction *transaction, ax_response *response)
{
    *response = (ax_response){.call = request->call};
    if (request->call == AX_CALL_READ_STATE)
        return ax_engine_read_state(session->engine, transaction, request->stage.stage, request->stage.key,
                                    &response->state);
    if (request->call == AX_CALL_READ_CALIBRATION)
        return read_calibration(session->engine, request->stage.key, transaction, &response->calibration);
    uint64_t started = ax_clock_now();
    AX_TRY(change(session->engine, request, transaction, &response->change));
    response->change.compute_nanos = ax_clock_now() - started;
    response->change.sequence = request->header.sequence;
    return AX_OK;
}

/* ---- Saving ---- */

static ax_status list_ids(const ax_layout_table *table, ax_transaction *transaction, ax_saved_layout_ids *ids)
{
    return ax_layout_table_list(table, transaction->arena, &ids->entries, &ids->count, transaction->error);
}

ax_status ax_host_session_snapshot(const ax_host_session *session, uint64_t next_sequence,
                                   ax_snapshot_owner owner, ax_budget *budget, ax_transaction *transaction,
                                   uint8_t **bytes, size_t *size)
{
    ax_snapshot_content content = {.numerics_id = session->host->numerics_id, .next_sequence = next_sequence};
    AX_TRY(ax_engine_save(session->engine, transaction->arena, &content.engine, transaction->error));
    AX_TRY(ax_plugins_list_uses(&session->host->plugins, session->allowed.catalog, &content.engine.pipeline,
                                transaction->arena, &content.plugins, transaction->error));
    AX_TRY(list_ids(&session->request_layouts, transaction, &content.request_layouts));
    AX_TRY(list_ids(&session->reply_layouts, transaction, &content.reply_layouts));
    ax_encoded encoded;
    AX_TRY(ax_snapshot_encode(&content, transaction, &encoded));
    *size = ax_snapshot_sealed_size(encoded.size);
    if (!(*bytes = ax_budget_alloc(budget, *size, 1, transaction->error)))
        return transaction->error->code;
    bool has_key = owner.keys && owner.keys->count;
    ax_snapshot_seal(has_key ? owner.keys->keys : NULL, owner.subject, &encoded, *bytes);
    return AX_OK;
}
