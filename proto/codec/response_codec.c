/* The responses of service.proto on the wire. */
#include "codec/response_codec.h"

#include "axdsp/v1/service.pb.h"
#include "codec/chunk_codec.h"
#include "codec/pipeline_codec.h"
#include "codec/request_codec.h"
#include "codec/value_codec.h"
#include "codec/watch_codec.h"

static void read_notice(ax_reader *reader, void *object)
{
    axdsp_v1_Notice fields = {0};
    ax_read_fields(reader, axdsp_v1_Notice_fields, &fields);
    *(ax_notice *)object = (ax_notice){
        .kind = ax_read_text(reader, AX_WIRE(kind)),
        .stage = ax_read_text(reader, AX_WIRE(stage)),
        .message = ax_read_text(reader, AX_WIRE(message)),
        .values = ax_read_map(reader, AX_WIRE(values)),
    };
}

static void write_notice(ax_writer *writer, const void *object)
{
    const ax_notice *notice = object;
    axdsp_v1_Notice fields = {
        .kind = ax_slot_text(notice->kind),
        .stage = ax_slot_text(notice->stage),
        .message = ax_slot_text(notice->message),
        .values = ax_slot_map(notice->values),
    };
    ax_write_fields(writer, axdsp_v1_Notice_fields, &fields);
}

static const ax_message_type notice_type = {sizeof(ax_notice), read_notice, write_notice};

static void read_stage_reset(ax_reader *reader, void *object)
{
    axdsp_v1_StageReset fields = {0};
    ax_read_fields(reader, axdsp_v1_StageReset_fields, &fields);
    *(ax_stage_reset *)object = (ax_stage_reset){
        .stage = ax_read_text(reader, AX_WIRE(stage)),
        /* A newer server may know more reasons; the reset must be reported all the same. */
        .reason =
            (unsigned)fields.reason < AX_RESET_REASON_COUNT ? (ax_reset_reason)fields.reason : AX_RESET_NONE,
        .detail = ax_read_text(reader, AX_WIRE(detail)),
        .key = ax_read_text(reader, AX_WIRE(key)),
    };
}

static void write_stage_reset(ax_writer *writer, const void *object)
{
    const ax_stage_reset *reset = object;
    axdsp_v1_StageReset fields = {
        .stage = ax_slot_text(reset->stage),
        .reason = (axdsp_v1_ResetReason)reset->reason,
        .detail = ax_slot_text(reset->detail),
        .key = ax_slot_text(reset->key),
    };
    ax_write_fields(writer, axdsp_v1_StageReset_fields, &fields);
}

static const ax_message_type stage_reset_type = {sizeof(ax_stage_reset), read_stage_reset, write_stage_reset};

static void read_remap(ax_reader *reader, void *object)
{
    axdsp_v1_StageRemap fields = {0};
    ax_read_fields(reader, axdsp_v1_StageRemap_fields, &fields);
    *(ax_stage_remap *)object = (ax_stage_remap){
        .stage = ax_read_text(reader, AX_WIRE(stage)),
        .key = ax_read_text(reader, AX_WIRE(key)),
        .kept = ax_read_names(reader, AX_WIRE(kept), SIZE_MAX),
        .added = ax_read_names(reader, AX_WIRE(added), SIZE_MAX),
        .removed = ax_read_names(reader, AX_WIRE(removed), SIZE_MAX),
    };
}

static void write_remap(ax_writer *writer, const void *object)
{
    const ax_stage_remap *remap = object;
    axdsp_v1_StageRemap fields = {
        .stage = ax_slot_text(remap->stage),
        .key = ax_slot_text(remap->key),
        .kept = ax_slot_names(remap->kept),
        .added = ax_slot_names(remap->added),
        .removed = ax_slot_names(remap->removed),
    };
    ax_write_fields(writer, axdsp_v1_StageRemap_fields, &fields);
}

static const ax_message_type remap_type = {sizeof(ax_stage_remap), read_remap, write_remap};

static void read_uncalibrated(ax_reader *reader, void *object)
{
    axdsp_v1_Uncalibrated fields = {0};
    ax_read_fields(reader, axdsp_v1_Uncalibrated_fields, &fields);
    *(ax_uncalibrated *)object = (ax_uncalibrated){
        .stage = ax_read_text(reader, AX_WIRE(stage)),
        .key = ax_read_text(reader, AX_WIRE(key)),
        .channels = ax_read_names(reader, AX_WIRE(channels), SIZE_MAX),
    };
}

static void write_uncalibrated(ax_writer *writer, const void *object)
{
    const ax_uncalibrated *lacking = object;
    axdsp_v1_Uncalibrated fields = {
        .stage = ax_slot_text(lacking->stage),
        .key = ax_slot_text(lacking->key),
        .channels = ax_slot_names(lacking->channels),
    };
    ax_write_fields(writer, axdsp_v1_Uncalibrated_fields, &fields);
}

static const ax_message_type uncalibrated_type = {sizeof(ax_uncalibrated), read_uncalibrated,
                                                  write_uncalibrated};

static void read_metadata(ax_reader *reader, void *object)
{
    ax_change_response *change = object;
    ax_report *report = &change->report;
    axdsp_v1_ReplyMetadata fields = {0};
    ax_read_fields(reader, axdsp_v1_ReplyMetadata_fields, &fields);
    change->sequence = fields.sequence;
    change->compute_nanos = fields.compute_nanos;
    report->layout_hash = fields.layout_hash;
    report->resets = ax_read_list(reader, AX_WIRE(resets), &stage_reset_type, SIZE_MAX, &report->reset_count);
    report->offset_jump = fields.offset_jump;
    report->non_finite_channels =
        ax_read_varints(reader, AX_WIRE(non_finite_channels), SIZE_MAX, &report->non_finite_count);
    report->notices = ax_read_list(reader, AX_WIRE(notices), &notice_type, SIZE_MAX, &report->notice_count);
    report->remaps = ax_read_list(reader, AX_WIRE(remaps), &remap_type, SIZE_MAX, &report->remap_count);
    report->uncalibrated = ax_read_list(reader, AX_WIRE(uncalibrated), &uncalibrated_type, SIZE_MAX,
                                        &report->uncalibrated_count);
}

static void write_metadata(ax_writer *writer, const void *object)
{
    const ax_change_response *change = object;
    const ax_report *report = &change->report;
    axdsp_v1_ReplyMetadata fields = {
        .sequence = change->sequence,
        .layout_hash = report->layout_hash,
        .resets = ax_slot_list(&stage_reset_type, report->resets, report->reset_count),
        .offset_jump = report->offset_jump,
        .non_finite_channels = ax_slot_numbers(report->non_finite_channels, report->non_finite_count),
        .notices = ax_slot_list(&notice_type, report->notices, report->notice_count),
        .compute_nanos = change->compute_nanos,
        .remaps = ax_slot_list(&remap_type, report->remaps, report->remap_count),
        .uncalibrated = ax_slot_list(&uncalibrated_type, report->uncalibrated, report->uncalibrated_count),
    };
    ax_write_fields(writer, axdsp_v1_ReplyMetadata_fields, &fields);
}

const ax_message_type ax_metadata_type = {sizeof(ax_change_response), read_metadata, write_metadata};

static void read_output(ax_reader *reader, void *object)
{
    ax_output *output = object;
    axdsp_v1_Output fields = {0};
    ax_read_fields(reader, axdsp_v1_Output_fields, &fields);
    output->name = ax_read_text(reader, AX_WIRE(name));
    output->chunks =
        ax_read_list(reader, AX_WIRE(chunks), &ax_reply_chunk_type, SIZE_MAX, &output->chunk_count);
}

static void write_output(ax_writer *writer, const void *object)
{
    const ax_output *output = object;
    axdsp_v1_Output fields = {
        .name = ax_slot_text(output->name),
        .chunks = ax_slot_list(&ax_reply_chunk_type, output->chunks, output->chunk_count),
    };
    writer->context = output->name;
    ax_write_fields(writer, axdsp_v1_Output_fields, &fields);
}

static const ax_message_type output_type = {sizeof(ax_output), read_output, write_output};

/* The responses to numbered requests other than fit are ProcessResponse, most without its outputs. */
static void read_change(ax_reader *reader, void *object)
{
    ax_change_response *change = &((ax_response *)object)->change;
    axdsp_v1_ProcessResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_ProcessResponse_fields, &fields);
    ax_read_message(reader, AX_WIRE(metadata), &ax_metadata_type, change);
    change->report.outputs =
        ax_read_list(reader, AX_WIRE(outputs), &output_type, AX_MAX_ITEMS, &change->report.output_count);
}

static void write_change(ax_writer *writer, const void *object)
{
    const ax_response *response = object;
    const ax_report *report = &response->change.report;
    axdsp_v1_ProcessResponse fields = {.metadata = ax_slot_message(&ax_metadata_type, &response->change)};
    if (response->call == AX_CALL_PROCESS || response->call == AX_CALL_FINISH)
        fields.outputs = ax_slot_list(&output_type, report->outputs, report->output_count);
    ax_write_fields(writer, axdsp_v1_ProcessResponse_fields, &fields);
}

static void read_fit(ax_reader *reader, void *object)
{
    ax_change_response *change = &((ax_response *)object)->change;
    axdsp_v1_FitResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_FitResponse_fields, &fields);
    ax_read_message(reader, AX_WIRE(metadata), &ax_metadata_type, change);
    change->fit = (ax_fit_result){fields.rows, fields.score, ax_read_map(reader, AX_WIRE(facts))};
}

static void write_fit(ax_writer *writer, const void *object)
{
    const ax_change_response *change = &((const ax_response *)object)->change;
    axdsp_v1_FitResponse fields = {
        .metadata = ax_slot_message(&ax_metadata_type, change),
        .rows = change->fit.rows,
        .score = change->fit.score,
        .facts = ax_slot_map(change->fit.facts),
    };
    ax_write_fields(writer, axdsp_v1_FitResponse_fields, &fields);
}

static void read_calibration(ax_reader *reader, void *object)
{
    axdsp_v1_ReadCalibrationResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_ReadCalibrationResponse_fields, &fields);
    ((ax_response *)object)->calibration = ax_read_blob(reader, AX_WIRE(calibration));
}

static void write_calibration(ax_writer *writer, const void *object)
{
    const ax_response *response = object;
    axdsp_v1_ReadCalibrationResponse fields = {.calibration = ax_slot_bytes(response->calibration)};
    ax_write_fields(writer, axdsp_v1_ReadCalibrationResponse_fields, &fields);
}

static void read_open(ax_reader *reader, void *object)
{
    ax_open_response *open = &((ax_response *)object)->open;
    axdsp_v1_OpenResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_OpenResponse_fields, &fields);
    *open = (ax_open_response){
        .session_id = ax_read_text(reader, AX_WIRE(session_id)),
        .epoch = fields.epoch,
        .next_sequence = fields.next_sequence,
        .inputs = ax_read_names(reader, AX_WIRE(inputs), AX_MAX_ITEMS),
        .outputs = ax_read_names(reader, AX_WIRE(outputs), AX_MAX_ITEMS),
        .stages = ax_read_names(reader, AX_WIRE(stages), AX_MAX_ITEMS),
        .numerics_id = ax_read_text(reader, AX_WIRE(numerics_id)),
        .max_message_bytes = fields.max_message_bytes,
        .max_layout_id = fields.max_layout_id,
    };
    ax_read_message(reader, AX_WIRE(options), &ax_options_type, &open->options);
    open->output_layouts = ax_read_list(reader, AX_WIRE(output_layouts), &ax_reply_named_layout_type,
                                        AX_MAX_ITEMS, &open->output_layout_count);
    open->notices = ax_read_list(reader, AX_WIRE(notices), &notice_type, AX_MAX_ITEMS, &open->notice_count);
}

static void write_open(ax_writer *writer, const void *object)
{
    const ax_open_response *open = &((const ax_response *)object)->open;
    axdsp_v1_OpenResponse fields = {
        .session_id = ax_slot_text(open->session_id),
        .epoch = open->epoch,
        .next_sequence = open->next_sequence,
        .options = ax_slot_message(&ax_options_type, &open->options),
        .inputs = ax_slot_names(open->inputs),
        .outputs = ax_slot_names(open->outputs),
        .stages = ax_slot_names(open->stages),
        .output_layouts =
            ax_slot_list(&ax_reply_named_layout_type, open->output_layouts, open->output_layout_count),
        .notices = ax_slot_list(&notice_type, open->notices, open->notice_count),
        .numerics_id = ax_slot_text(open->numerics_id),
        .max_message_bytes = open->max_message_bytes,
        .max_layout_id = open->max_layout_id,
    };
    ax_write_fields(writer, axdsp_v1_OpenResponse_fields, &fields);
}

static void read_snapshot(ax_reader *reader, void *object)
{
    ax_snapshot_response *snapshot = &((ax_response *)object)->snapshot;
    axdsp_v1_SnapshotResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_SnapshotResponse_fields, &fields);
    ax_read_message(reader, AX_WIRE(part), &ax_snapshot_part_type, &snapshot->part);
    snapshot->snapshot_id = fields.snapshot_id;
    snapshot->next_sequence = fields.next_sequence;
}

static void write_snapshot(ax_writer *writer, const void *object)
{
    const ax_snapshot_response *snapshot = &((const ax_response *)object)->snapshot;
    axdsp_v1_SnapshotResponse fields = {
        .part = ax_slot_message(&ax_snapshot_part_type, &snapshot->part),
        .snapshot_id = snapshot->snapshot_id,
        .next_sequence = snapshot->next_sequence,
    };
    ax_write_fields(writer, axdsp_v1_SnapshotResponse_fields, &fields);
}

static void read_state(ax_reader *reader, void *object)
{
    ax_stage_state *state = &((ax_response *)object)->state;
    axdsp_v1_ReadStateResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_ReadStateResponse_fields, &fields);
    state->processor = "";
    ax_read_message(reader, AX_WIRE(state), &ax_stage_state_type, state);
}

static void write_state(ax_writer *writer, const void *object)
{
    const ax_response *response = object;
    axdsp_v1_ReadStateResponse fields = {.state = ax_slot_message(&ax_stage_state_type, &response->state)};
    ax_write_fields(writer, axdsp_v1_ReadStateResponse_fields, &fields);
}

static void read_ping(ax_reader *reader, void *object)
{
    axdsp_v1_PingResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_PingResponse_fields, &fields);
    ((ax_response *)object)->ping = (ax_ping_response){fields.next_sequence, fields.draining};
}

static void write_ping(ax_writer *writer, const void *object)
{
    const ax_ping_response *ping = &((const ax_response *)object)->ping;
    axdsp_v1_PingResponse fields = {.next_sequence = ping->next_sequence, .draining = ping->draining};
    ax_write_fields(writer, axdsp_v1_PingResponse_fields, &fields);
}

static void read_close(ax_reader *reader, void *object)
{
    (void)object;
    axdsp_v1_CloseSessionResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_CloseSessionResponse_fields, &fields);
}

static void write_close(ax_writer *writer, const void *object)
{
    (void)object;
    ax_write_fields(writer, axdsp_v1_CloseSessionResponse_fields, &(axdsp_v1_CloseSessionResponse){0});
}

static void read_check(ax_reader *reader, void *object)
{
    ax_check_report *check = &((ax_response *)object)->check;
    axdsp_v1_CheckResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_CheckResponse_fields, &fields);
    check->stages =
        ax_read_list(reader, AX_WIRE(stages), &ax_stage_report_type, AX_MAX_ITEMS, &check->stage_count);
    check->inputs = ax_read_names(reader, AX_WIRE(inputs), AX_MAX_ITEMS);
    check->outputs = ax_read_list(reader, AX_WIRE(outputs), &ax_reply_named_layout_type, AX_MAX_ITEMS,
                                  &check->output_count);
    check->notices = ax_read_list(reader, AX_WIRE(notices), &notice_type, AX_MAX_ITEMS, &check->notice_count);
}

static void write_check(ax_writer *writer, const void *object)
{
    const ax_check_report *check = &((const ax_response *)object)->check;
    axdsp_v1_CheckResponse fields = {
        .stages = ax_slot_list(&ax_stage_report_type, check->stages, check->stage_count),
        .inputs = ax_slot_names(check->inputs),
        .outputs = ax_slot_list(&ax_reply_named_layout_type, check->outputs, check->output_count),
        .notices = ax_slot_list(&notice_type, check->notices, check->notice_count),
    };
    ax_write_fields(writer, axdsp_v1_CheckResponse_fields, &fields);
}

static void read_processors(ax_reader *reader, void *object)
{
    ax_processor_list *list = &((ax_response *)object)->processors;
    axdsp_v1_ListProcessorsResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_ListProcessorsResponse_fields, &fields);
    list->items =
        ax_read_list(reader, AX_WIRE(processors), &ax_processor_info_type, AX_MAX_ITEMS, &list->count);
}

static void write_processors(ax_writer *writer, const void *object)
{
    const ax_processor_list *list = &((const ax_response *)object)->processors;
    axdsp_v1_ListProcessorsResponse fields = {
        .processors = ax_slot_list(&ax_processor_info_type, list->items, list->count),
    };
    ax_write_fields(writer, axdsp_v1_ListProcessorsResponse_fields, &fields);
}

static void read_server_info(ax_reader *reader, void *object)
{
    axdsp_v1_GetServerInfoResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_GetServerInfoResponse_fields, &fields);
    ((ax_response *)object)->server_info = (ax_server_info){
        .version = ax_read_text(reader, AX_WIRE(version)),
        .numerics_id = ax_read_text(reader, AX_WIRE(numerics_id)),
        .simd = ax_read_text(reader, AX_WIRE(simd)),
        .workers = fields.workers,
        .limits = ax_read_map(reader, AX_WIRE(limits)),
        .calls = ax_read_names(reader, AX_WIRE(calls), AX_MAX_ITEMS),
        .options = ax_read_names(reader, AX_WIRE(options), AX_MAX_ITEMS),
    };
}

static void write_server_info(ax_writer *writer, const void *object)
{
    const ax_server_info *info = &((const ax_response *)object)->server_info;
    axdsp_v1_GetServerInfoResponse fields = {
        .version = ax_slot_text(info->version),
        .numerics_id = ax_slot_text(info->numerics_id),
        .simd = ax_slot_text(info->simd),
        .workers = info->workers,
        .limits = ax_slot_map(info->limits),
        .calls = ax_slot_names(info->calls),
        .options = ax_slot_names(info->options),
    };
    ax_write_fields(writer, axdsp_v1_GetServerInfoResponse_fields, &fields);
}

static void read_error(ax_reader *reader, void *object)
{
    axdsp_v1_Error fields = {0};
    ax_read_fields(reader, axdsp_v1_Error_fields, &fields);
    ((ax_response *)object)->error = (ax_error_response){
        .code =
            fields.code > AX_OK && fields.code <= AX_UNAUTHENTICATED ? (ax_status)fields.code : AX_UNKNOWN,
        .reason = ax_read_text(reader, AX_WIRE(reason)),
        .message = ax_read_text(reader, AX_WIRE(message)),
        .next_sequence = fields.next_sequence,
        .sequence = fields.sequence,
    };
}

static void write_error(ax_writer *writer, const void *object)
{
    const ax_error_response *error = &((const ax_response *)object)->error;
    axdsp_v1_Error fields = {
        .code = error->code,
        .reason = ax_slot_text(error->reason),
        .message = ax_slot_text(error->message),
        .next_sequence = error->next_sequence,
        .sequence = error->sequence,
    };
    ax_write_fields(writer, axdsp_v1_Error_fields, &fields);
}

const ax_message_type ax_response_types[AX_CALL_COUNT] = {
    [AX_CALL_OPEN] = {sizeof(ax_response), read_open, write_open},
    [AX_CALL_PROCESS] = {sizeof(ax_response), read_change, write_change},
    [AX_CALL_UPDATE] = {sizeof(ax_response), read_change, write_change},
    [AX_CALL_RESET] = {sizeof(ax_response), read_change, write_change},
    [AX_CALL_SNAPSHOT] = {sizeof(ax_response), read_snapshot, write_snapshot},
    [AX_CALL_READ_STATE] = {sizeof(ax_response), read_state, write_state},
    [AX_CALL_LOAD_STATE] = {sizeof(ax_response), read_change, write_change},
    [AX_CALL_PING] = {sizeof(ax_response), read_ping, write_ping},
    [AX_CALL_CLOSE] = {sizeof(ax_response), read_close, write_close},
    [AX_CALL_CHECK] = {sizeof(ax_response), read_check, write_check},
    [AX_CALL_LIST_PROCESSORS] = {sizeof(ax_response), read_processors, write_processors},
    [AX_CALL_GET_SERVER_INFO] = {sizeof(ax_response), read_server_info, write_server_info},
    [AX_CALL_FINISH] = {sizeof(ax_response), read_change, write_change},
    [AX_CALL_FIT] = {sizeof(ax_response), read_fit, write_fit},
    [AX_CALL_ERROR] = {sizeof(ax_response), read_error, write_error},
    [AX_CALL_READ_CALIBRATION] = {sizeof(ax_response), read_calibration, write_calibration},
    [AX_CALL_LOAD_CALIBRATION] = {sizeof(ax_response), read_change, write_change},
    [AX_CALL_LIST_SESSIONS] = {sizeof(ax_response), ax_read_session_list, ax_write_session_list},
    [AX_CALL_SUBSCRIBE] = {sizeof(ax_response), ax_read_subscribe_response, ax_write_subscribe_response},
};
