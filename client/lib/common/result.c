/* Keeps a response's memory, and gives each kind of response its public form. */
#include "common/result.h"

#include "common/exporter.h"

enum {
    KEPT_RESULT_BYTES = 64 << 20
};

void ax_result_clear(ax_result *result)
{
    ax_transaction_commit(&result->transaction);
    const ax_budget *budget = result->arena.budget;
    /* Under a limit, what is kept must leave room for a request of another size. */
    ax_arena_rewind(&result->arena,
                    budget ? ax_size_min(KEPT_RESULT_BYTES, budget->limit / 8) : KEPT_RESULT_BYTES);
    result->response.call = AX_CALL_NONE;
    result->exported = NULL;
}

void ax_result_free(ax_result *result)
{
    ax_transaction_commit(&result->transaction);
    ax_arena_free(&result->arena);
}

void ax_result_begin(ax_result *result, ax_error *error)
{
    ax_result_clear(result);
    result->transaction = (ax_transaction){.arena = &result->arena, .error = error};
}

static const axdsp_notice *export_notices(ax_exporter *exporter, const ax_notice *notices, size_t count)
{
    axdsp_notice *list = ax_export_list(exporter, count, sizeof *list);
    for (size_t i = 0; list && i < count; i++)
        list[i] = (axdsp_notice){ax_export_text(exporter, notices[i].kind),
                                 ax_export_text(exporter, notices[i].stage),
                                 ax_export_text(exporter, notices[i].message)};
    return list;
}

static const axdsp_map *export_notice_values(ax_exporter *exporter, const ax_notice *notices, size_t count)
{
    axdsp_map *list = ax_export_list(exporter, count, sizeof *list);
    for (size_t i = 0; list && i < count; i++)
        list[i] = ax_export_map(exporter, notices[i].values);
    return list;
}

/* ---- Replies ---- */

static const axdsp_output *export_outputs(ax_exporter *exporter, const ax_report *report)
{
    axdsp_output *list = ax_export_list(exporter, report->output_count, sizeof *list);
    for (size_t i = 0; list && i < report->output_count; i++) {
        const ax_output *output = &report->outputs[i];
        axdsp_chunk *chunks = ax_export_list(exporter, output->chunk_count, sizeof *chunks);
        for (size_t j = 0; chunks && j < output->chunk_count; j++)
            chunks[j] = ax_export_chunk(exporter, i, &output->chunks[j]);
        list[i] = (axdsp_output){ax_export_text(exporter, output->name), output->chunk_count, chunks};
    }
    return list;
}

static const axdsp_stage_reset *export_resets(ax_exporter *exporter, const ax_report *report)
{
    axdsp_stage_reset *list = ax_export_list(exporter, report->reset_count, sizeof *list);
    for (size_t i = 0; list && i < report->reset_count; i++) {
        const ax_stage_reset *reset = &report->resets[i];
        list[i] = (axdsp_stage_reset){
            ax_export_text(exporter, reset->stage), (axdsp_reset_reason)reset->reason,
            ax_export_text(exporter, reset->detail), ax_export_text(exporter, reset->key)};
    }
    return list;
}

static const axdsp_stage_remap *export_remaps(ax_exporter *exporter, const ax_report *report)
{
    axdsp_stage_remap *list = ax_export_list(exporter, report->remap_count, sizeof *list);
    for (size_t i = 0; list && i < report->remap_count; i++) {
        const ax_stage_remap *remap = &report->remaps[i];
        list[i] = (axdsp_stage_remap){
            ax_export_text(exporter, remap->stage), ax_export_text(exporter, remap->key),
            ax_export_names(exporter, remap->kept), ax_export_names(exporter, remap->added),
            ax_export_names(exporter, remap->removed)};
    }
    return list;
}

static const axdsp_uncalibrated *export_uncalibrated(ax_exporter *exporter, const ax_report *report)
{
    axdsp_uncalibrated *list = ax_export_list(exporter, report->uncalibrated_count, sizeof *list);
    for (size_t i = 0; list && i < report->uncalibrated_count; i++) {
        const ax_uncalibrated *lacking = &report->uncalibrated[i];
        list[i] = (axdsp_uncalibrated){ax_export_text(exporter, lacking->stage),
                                       ax_export_text(exporter, lacking->key),
                                       ax_export_names(exporter, lacking->channels)};
    }
    return list;
}

static const void *export_reply(ax_exporter *exporter, const ax_change_response *change, bool has_fit)
{
    const ax_report *report = &change->report;
    axdsp_reply reply = {
        .sequence = change->sequence,
        .output_count = report->output_count,
        .outputs = export_outputs(exporter, report),
        .layout_hash = report->layout_hash,
        .reset_count = report->reset_count,
        .resets = export_resets(exporter, report),
        .offset_jump = report->offset_jump,
        .non_finite_count = report->non_finite_count,
        .non_finite_channels =
            ax_export_elements(exporter, report->non_finite_channels, AX_U64, report->non_finite_count),
        .notice_count = report->notice_count,
        .notices = export_notices(exporter, report->notices, report->notice_count),
        .compute_nanos = change->compute_nanos,
        .notice_values = export_notice_values(exporter, report->notices, report->notice_count),
        .remap_count = report->remap_count,
        .remaps = export_remaps(exporter, report),
        .uncalibrated_count = report->uncalibrated_count,
        .uncalibrated = export_uncalibrated(exporter, report),
    };
    if (has_fit) {
        axdsp_fit_result fit = {change->fit.rows, change->fit.score,
                                ax_export_map(exporter, change->fit.facts)};
        reply.fit = ax_export_struct(exporter, &fit, sizeof fit);
    }
    return ax_export_struct(exporter, &reply, sizeof reply);
}

/* ---- Sessions ---- */

static const void *export_session_info(ax_exporter *exporter, const ax_open_response *open)
{
    const ax_session_options *given = &open->options;
    axdsp_session_options options = {
        AXDSP_INIT(axdsp_session_options),
        .reject_layout_change = given->reject_layout_change,
        .reject_gap = given->reject_gap,
        .has_gap_tolerance = given->has_gap_tolerance,
        .gap_tolerance = given->gap_tolerance,
        .rate_tolerance = given->rate_tolerance,
        .non_finite = (axdsp_non_finite)given->non_finite,
        .max_streams = given->max_streams,
        .streaming_dims = ax_export_names(exporter, given->streaming_dims),
        .idle_timeout = given->idle_timeout,
        .window = given->window ? given->window : 1,
        .remap_layout_change = given->remap_layout_change,
        .name = ax_export_text(exporter, given->name),
    };
    axdsp_session_info info = {
        .id = ax_export_text(exporter, open->session_id),
        .numerics_id = ax_export_text(exporter, open->numerics_id),
        .inputs = ax_export_names(exporter, open->inputs),
        .outputs = ax_export_names(exporter, open->outputs),
        .stages = ax_export_names(exporter, open->stages),
        .options = ax_export_struct(exporter, &options, sizeof options),
        .max_message_bytes = open->max_message_bytes,
        .notice_count = open->notice_count,
        .notices = export_notices(exporter, open->notices, open->notice_count),
        .notice_values = export_notice_values(exporter, open->notices, open->notice_count),
    };
    return ax_export_struct(exporter, &info, sizeof info);
}

static const void *export_state(ax_exporter *exporter, const ax_stage_state *state)
{
    axdsp_state_block *blocks = ax_export_list(exporter, state->block_count, sizeof *blocks);
    for (size_t i = 0; blocks && i < state->block_count; i++)
        blocks[i] = (axdsp_state_block){ax_export_text(exporter, state->blocks[i].name),
                                        ax_export_tensor(exporter, &state->blocks[i].value)};
    axdsp_labelled_state labelled = {
        AXDSP_INIT(axdsp_labelled_state),
        .state = {ax_export_text(exporter, state->processor), state->state_version, state->layout_hash,
                  state->block_count, blocks},
        .channels = ax_export_names(exporter, state->channels),
        .outputs = ax_export_names(exporter, state->outputs),
    };
    return ax_export_struct(exporter, &labelled, sizeof labelled);
}

static const void *export_bytes(ax_exporter *exporter, ax_bytes bytes)
{
    return ax_export_struct(exporter, &(axdsp_bytes){bytes.size, bytes.data}, sizeof(axdsp_bytes));
}

/* ---- Answers that need no session ---- */

static axdsp_stage_report export_stage_report(ax_exporter *exporter, const ax_stage_report *stage)
{
    const axdsp_layout **outputs = ax_export_list(exporter, stage->output_count, sizeof(axdsp_layout *));
    for (size_t i = 0; outputs && i < stage->output_count; i++)
        outputs[i] = ax_export_layout(exporter, i, stage->outputs[i]);
    return (axdsp_stage_report){
        .name = ax_export_text(exporter, stage->name),
        .processor = ax_export_text(exporter, stage->processor),
        .settings = ax_export_map(exporter, stage->settings),
        .output_count = stage->output_count,
        .outputs = outputs,
        .facts = ax_export_map(exporter, stage->facts),
        .delay = stage->delay,
        .chunk_sensitive = stage->chunk_sensitive,
    };
}

static const void *export_check_report(ax_exporter *exporter, const ax_check_report *check)
{
    axdsp_stage_report *stages = ax_export_list(exporter, check->stage_count, sizeof *stages);
    for (size_t i = 0; stages && i < check->stage_count; i++)
        stages[i] = export_stage_report(exporter, &check->stages[i]);
    axdsp_named_layout *outputs = ax_export_list(exporter, check->output_count, sizeof *outputs);
    for (size_t i = 0; outputs && i < check->output_count; i++)
        outputs[i] = (axdsp_named_layout){ax_export_text(exporter, check->outputs[i].name),
                                          ax_export_layout(exporter, i, check->outputs[i].layout)};
    axdsp_check_report report = {
        .stage_count = check->stage_count,
        .stages = stages,
        .inputs = ax_export_names(exporter, check->inputs),
        .output_count = check->output_count,
        .outputs = outputs,
        .notice_count = check->notice_count,
        .notices = export_notices(exporter, check->notices, check->notice_count),
        .notice_values = export_notice_values(exporter, check->notices, check->notice_count),
    };
    return ax_export_struct(exporter, &report, sizeof report);
}

static axdsp_setting_info export_setting_info(ax_exporter *exporter, const ax_setting_info *setting)
{
    return (axdsp_setting_info){
        .name = ax_export_text(exporter, setting->name),
        .type = ax_export_text(exporter, setting->type),
        .default_value = ax_export_text(exporter, setting->default_value),
        .has_range = setting->has_range,
        .min = setting->min,
        .max = setting->max,
        .choices = ax_export_names(exporter, setting->choices),
        .unit = ax_export_text(exporter, setting->unit),
        .help = ax_export_text(exporter, setting->help),
        .live = setting->live,
        .nullable = setting->nullable,
    };
}

static axdsp_processor_info export_processor_info(ax_exporter *exporter, const ax_processor_info *info)
{
    axdsp_setting_info *settings = ax_export_list(exporter, info->setting_count, sizeof *settings);
    for (size_t i = 0; settings && i < info->setting_count; i++)
        settings[i] = export_setting_info(exporter, &info->settings[i]);
    return (axdsp_processor_info){
        .name = ax_export_text(exporter, info->name),
        .family = ax_export_text(exporter, info->family),
        .summary = ax_export_text(exporter, info->summary),
        .details = ax_export_text(exporter, info->details),
        .setting_count = info->setting_count,
        .settings = settings,
        .min_inputs = info->min_inputs,
        .max_inputs = info->max_inputs,
        .max_outputs = info->max_outputs,
        .chunking = ax_export_text(exporter, info->chunking),
        .examples = ax_export_names(exporter, info->examples),
        .stateless = info->stateless,
        .state_version = info->state_version,
    };
}

static const void *export_processor_list(ax_exporter *exporter, const ax_processor_list *list)
{
    axdsp_processor_info *items = ax_export_list(exporter, list->count, sizeof *items);
    for (size_t i = 0; items && i < list->count; i++)
        items[i] = export_processor_info(exporter, &list->items[i]);
    return ax_export_struct(exporter, &(axdsp_processor_list){list->count, items},
                            sizeof(axdsp_processor_list));
}

static const void *export_server_info(ax_exporter *exporter, const ax_server_info *given)
{
    axdsp_server_info info = {
        .version = ax_export_text(exporter, given->version),
        .numerics_id = ax_export_text(exporter, given->numerics_id),
        .simd = ax_export_text(exporter, given->simd),
        .workers = given->workers,
        .limits = ax_export_map(exporter, given->limits),
        .calls = ax_export_names(exporter, given->calls),
        .options = ax_export_names(exporter, given->options),
    };
    return ax_export_struct(exporter, &info, sizeof info);
}

static const void *export_response(ax_exporter *exporter, const ax_response *response)
{
    switch (response->call) {
    case AX_CALL_OPEN:
        return export_session_info(exporter, &response->open);
    case AX_CALL_READ_STATE:
        return export_state(exporter, &response->state);
    case AX_CALL_SNAPSHOT:
        return export_bytes(exporter, response->snapshot.part.data);
    case AX_CALL_READ_CALIBRATION:
        return export_bytes(exporter, response->calibration);
    case AX_CALL_PING:
        return &response->ping.draining;
    case AX_CALL_CHECK:
        return export_check_report(exporter, &response->check);
    case AX_CALL_LIST_PROCESSORS:
        return export_processor_list(exporter, &response->processors);
    case AX_CALL_GET_SERVER_INFO:
        return export_server_info(exporter, &response->server_info);
    default:
        return export_reply(exporter, &response->change, response->call == AX_CALL_FIT);
    }
}

ax_status ax_result_export(ax_result *result, ax_response_ownership ownership, ax_layout_cache *layouts,
                           ax_error *error)
{
    result->transaction.error = error;
    ax_exporter exporter = {&result->transaction, layouts, ownership == AX_RESPONSE_BORROWED};
    result->exported = export_response(&exporter, &result->response);
    if (exporter.status != AX_OK) {
        ax_transaction_rollback(&result->transaction);
        result->exported = NULL;
    }
    return exporter.status;
}
