/* The requests of service.proto on the wire. */
#include "codec/request_codec.h"

#include "axdsp/v1/service.pb.h"
#include "codec/chunk_codec.h"
#include "codec/pipeline_codec.h"
#include "codec/value_codec.h"

static void read_header(ax_reader *reader, void *object)
{
    axdsp_v1_Header fields = {0};
    ax_read_fields(reader, axdsp_v1_Header_fields, &fields);
    *(ax_header *)object = (ax_header){
        .session_id = ax_read_text(reader, AX_WIRE(session_id)),
        .epoch = fields.epoch,
        .sequence = fields.sequence,
        .acknowledged = fields.acknowledged,
        .token = ax_read_text(reader, AX_WIRE(token)),
    };
}

static void write_header(ax_writer *writer, const void *object)
{
    const ax_header *header = object;
    axdsp_v1_Header fields = {
        .session_id = ax_slot_text(header->session_id),
        .epoch = header->epoch,
        .sequence = header->sequence,
        .acknowledged = header->acknowledged,
        .token = ax_slot_text(header->token),
    };
    ax_write_fields(writer, axdsp_v1_Header_fields, &fields);
}

const ax_message_type ax_header_type = {sizeof(ax_header), read_header, write_header};

/* An empty header is left out, so that ax_request_encode_head can supply one. */
static ax_slot header_slot(const ax_request *request)
{
    const ax_header *header = &request->header;
    bool has_text = (header->session_id && *header->session_id) || (header->token && *header->token);
    bool has_numbers = header->epoch || header->sequence || header->acknowledged;
    return ax_slot_message(&ax_header_type, has_text || has_numbers ? header : NULL);
}

static void read_snapshot_part(ax_reader *reader, void *object)
{
    axdsp_v1_SnapshotPart fields = {0};
    ax_read_fields(reader, axdsp_v1_SnapshotPart_fields, &fields);
    *(ax_snapshot_part *)object =
        (ax_snapshot_part){ax_read_blob(reader, AX_WIRE(data)), fields.offset, fields.total_size};
}

static void write_snapshot_part(ax_writer *writer, const void *object)
{
    const ax_snapshot_part *part = object;
    axdsp_v1_SnapshotPart fields = {
        .data = ax_slot_bytes(part->data),
        .offset = part->offset,
        .total_size = part->total_size,
    };
    ax_write_fields(writer, axdsp_v1_SnapshotPart_fields, &fields);
}

const ax_message_type ax_snapshot_part_type = {sizeof(ax_snapshot_part), read_snapshot_part,
                                               write_snapshot_part};

static void write_resume(ax_writer *writer, const void *object)
{
    (void)object;
    ax_write_fields(writer, axdsp_v1_Resume_fields, &(axdsp_v1_Resume){0});
}

static const ax_message_type resume_type = {sizeof(ax_open_request), NULL, write_resume};

static void read_open(ax_reader *reader, void *object)
{
    ax_open_request *open = &((ax_request *)object)->open;
    axdsp_v1_OpenRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_OpenRequest_fields, &fields);
    open->open_id = ax_read_blob(reader, AX_WIRE(open_id));
    open->pipeline.text = "";
    if (fields.which_kind == axdsp_v1_OpenRequest_pipeline_tag) {
        ax_read_message(reader, AX_WIRE(pipeline), &ax_pipeline_type, &open->pipeline);
    } else if (fields.which_kind == axdsp_v1_OpenRequest_resume_tag) {
        open->kind = AX_OPEN_RESUME;
    } else if (fields.which_kind == axdsp_v1_OpenRequest_restore_tag) {
        open->kind = AX_OPEN_RESTORE;
        ax_read_message(reader, AX_WIRE(restore), &ax_snapshot_part_type, &open->restore);
    }
    ax_read_message(reader, AX_WIRE(options), &ax_options_type, &open->options);
    ax_read_message(reader, AX_WIRE(options), &ax_unknown_options_type, &open->unknown_options);
    /* Or a resume whose empty message was left unset would get a fresh session that filters nothing. */
    if (!fields.which_kind)
        ax_read_fail(reader, NULL, "bad_message", "an open needs one of pipeline, resume and restore");
    else if (open->kind != AX_OPEN_NEW && fields.options.total_size)
        ax_read_fail(reader, "options", "bad_option", "a resumed or restored session keeps its own");
}

static void write_open(ax_writer *writer, const void *object)
{
    const ax_open_request *open = &((const ax_request *)object)->open;
    axdsp_v1_OpenRequest fields = {.header = header_slot(object), .open_id = ax_slot_bytes(open->open_id)};
    if (open->kind == AX_OPEN_NEW) {
        fields.which_kind = axdsp_v1_OpenRequest_pipeline_tag;
        fields.pipeline = ax_slot_message(&ax_pipeline_type, &open->pipeline);
        fields.options = ax_slot_message(&ax_options_type, &open->options);
    } else if (open->kind == AX_OPEN_RESUME) {
        fields.which_kind = axdsp_v1_OpenRequest_resume_tag;
        fields.resume = ax_slot_message(&resume_type, open);
    } else {
        fields.which_kind = axdsp_v1_OpenRequest_restore_tag;
        fields.restore = ax_slot_message(&ax_snapshot_part_type, &open->restore);
    }
    ax_write_fields(writer, axdsp_v1_OpenRequest_fields, &fields);
}

static void read_stage_update(ax_reader *reader, void *object)
{
    axdsp_v1_StageUpdate fields = {0};
    ax_read_fields(reader, axdsp_v1_StageUpdate_fields, &fields);
    *(ax_stage_update *)object = (ax_stage_update){
        .stage = ax_read_text(reader, AX_WIRE(stage)),
        .settings = ax_read_map(reader, AX_WIRE(settings)),
        .has_bypass = fields.has_bypass,
        .bypass = fields.bypass,
    };
}

static void write_stage_update(ax_writer *writer, const void *object)
{
    const ax_stage_update *update = object;
    axdsp_v1_StageUpdate fields = {
        .stage = ax_slot_text(update->stage),
        .settings = ax_slot_map(update->settings),
        .has_bypass = update->has_bypass,
        .bypass = update->bypass,
    };
    ax_write_fields(writer, axdsp_v1_StageUpdate_fields, &fields);
}

static const ax_message_type stage_update_type = {sizeof(ax_stage_update), read_stage_update,
                                                  write_stage_update};

static void read_process(ax_reader *reader, void *object)
{
    ax_process_request *process = &((ax_request *)object)->process;
    axdsp_v1_ProcessRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_ProcessRequest_fields, &fields);
    process->input = ax_read_text(reader, AX_WIRE(input));
    if (!ax_read_message(reader, AX_WIRE(chunk), &ax_request_chunk_type, &process->chunk))
        ax_read_fail(reader, "chunk", "bad_message", "is missing");
    process->update.updates =
        ax_read_list(reader, AX_WIRE(updates), &stage_update_type, AX_MAX_ITEMS, &process->update.count);
}

static void write_process(ax_writer *writer, const void *object)
{
    const ax_process_request *process = &((const ax_request *)object)->process;
    axdsp_v1_ProcessRequest fields = {
        .header = header_slot(object),
        .input = ax_slot_text(process->input),
        .chunk = ax_slot_message(&ax_request_chunk_type, &process->chunk),
        .updates = ax_slot_list(&stage_update_type, process->update.updates, process->update.count),
    };
    writer->context = process->input;
    ax_write_fields(writer, axdsp_v1_ProcessRequest_fields, &fields);
}

static void read_update(ax_reader *reader, void *object)
{
    ax_update_request *update = &((ax_request *)object)->update;
    axdsp_v1_UpdateRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_UpdateRequest_fields, &fields);
    update->updates =
        ax_read_list(reader, AX_WIRE(updates), &stage_update_type, AX_MAX_ITEMS, &update->count);
}

static void write_update(ax_writer *writer, const void *object)
{
    const ax_update_request *update = &((const ax_request *)object)->update;
    axdsp_v1_UpdateRequest fields = {
        .header = header_slot(object),
        .updates = ax_slot_list(&stage_update_type, update->updates, update->count),
    };
    ax_write_fields(writer, axdsp_v1_UpdateRequest_fields, &fields);
}

static const char *read_key(ax_reader *reader, ax_field key)
{
    return key.slot->count ? ax_read_text(reader, key) : NULL;
}

static void read_reset(ax_reader *reader, void *object)
{
    axdsp_v1_ResetRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_ResetRequest_fields, &fields);
    ((ax_request *)object)->stage = (ax_stage_request){
        .stage = ax_read_text(reader, AX_WIRE(stage)),
        .key = read_key(reader, AX_WIRE(key)),
        .keep_calibration = fields.keep_calibration,
    };
}

static void write_reset(ax_writer *writer, const void *object)
{
    const ax_request *request = object;
    axdsp_v1_ResetRequest fields = {
        .header = header_slot(request),
        .stage = ax_slot_text(request->stage.stage),
        .key = ax_slot_optional_text(request->stage.key),
        .keep_calibration = request->stage.keep_calibration,
    };
    ax_write_fields(writer, axdsp_v1_ResetRequest_fields, &fields);
}

/* FitRequest and ReadStateRequest are LoadStateRequest without its state. */
_Static_assert(axdsp_v1_FitRequest_stage_tag == axdsp_v1_LoadStateRequest_stage_tag &&
                   axdsp_v1_FitRequest_key_tag == axdsp_v1_LoadStateRequest_key_tag,
               "FitRequest shares its fields");
_Static_assert(axdsp_v1_ReadStateRequest_stage_tag == axdsp_v1_LoadStateRequest_stage_tag &&
                   axdsp_v1_ReadStateRequest_key_tag == axdsp_v1_LoadStateRequest_key_tag,
               "ReadStateRequest shares its fields");

static void read_stage_request(ax_reader *reader, void *object)
{
    ax_request *request = object;
    axdsp_v1_LoadStateRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_LoadStateRequest_fields, &fields);
    request->stage.stage = ax_read_text(reader, AX_WIRE(stage));
    request->stage.key = read_key(reader, AX_WIRE(key));
    if (request->call == AX_CALL_LOAD_STATE &&
        !ax_read_message(reader, AX_WIRE(state), &ax_stage_state_type, &request->stage.state))
        ax_read_fail(reader, "state", "bad_state", "is missing");
}

static void write_stage_request(ax_writer *writer, const void *object)
{
    const ax_request *request = object;
    axdsp_v1_LoadStateRequest fields = {
        .header = header_slot(request),
        .stage = ax_slot_text(request->stage.stage),
        .key = ax_slot_optional_text(request->stage.key),
    };
    if (request->call == AX_CALL_LOAD_STATE)
        fields.state = ax_slot_message(&ax_stage_state_type, &request->stage.state);
    ax_write_fields(writer, axdsp_v1_LoadStateRequest_fields, &fields);
}

/* FinishRequest and ReadCalibrationRequest are LoadCalibrationRequest without its calibration. */
_Static_assert(axdsp_v1_FinishRequest_key_tag == axdsp_v1_LoadCalibrationRequest_key_tag &&
                   axdsp_v1_ReadCalibrationRequest_key_tag == axdsp_v1_LoadCalibrationRequest_key_tag,
               "the requests about a stream share their key");

static void read_stream_request(ax_reader *reader, void *object)
{
    ax_request *request = object;
    axdsp_v1_LoadCalibrationRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_LoadCalibrationRequest_fields, &fields);
    request->stage.stage = "";
    request->stage.key = read_key(reader, AX_WIRE(key));
    if (request->call == AX_CALL_LOAD_CALIBRATION)
        request->stage.calibration = ax_read_blob(reader, AX_WIRE(calibration));
}

static void write_stream_request(ax_writer *writer, const void *object)
{
    const ax_request *request = object;
    axdsp_v1_LoadCalibrationRequest fields = {
        .header = header_slot(request),
        .key = ax_slot_optional_text(request->stage.key),
        .calibration = ax_slot_bytes(request->stage.calibration),
    };
    ax_write_fields(writer, axdsp_v1_LoadCalibrationRequest_fields, &fields);
}

static void read_snapshot(ax_reader *reader, void *object)
{
    axdsp_v1_SnapshotRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_SnapshotRequest_fields, &fields);
    ((ax_request *)object)->snapshot = (ax_snapshot_request){fields.offset, fields.snapshot_id};
}

static void write_snapshot(ax_writer *writer, const void *object)
{
    const ax_request *request = object;
    axdsp_v1_SnapshotRequest fields = {
        .header = header_slot(request),
        .offset = request->snapshot.offset,
        .snapshot_id = request->snapshot.snapshot_id,
    };
    ax_write_fields(writer, axdsp_v1_SnapshotRequest_fields, &fields);
}

static void read_check(ax_reader *reader, void *object)
{
    ax_check_request *check = &((ax_request *)object)->check;
    axdsp_v1_CheckRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_CheckRequest_fields, &fields);
    check->pipeline.text = "";
    ax_read_message(reader, AX_WIRE(pipeline), &ax_pipeline_type, &check->pipeline);
    ax_read_message(reader, AX_WIRE(options), &ax_options_type, &check->options);
    ax_read_message(reader, AX_WIRE(options), &ax_unknown_options_type, &check->unknown_options);
    reader->context = &check->options.streaming_dims;
    check->inputs = ax_read_list(reader, AX_WIRE(inputs), &ax_request_named_layout_type, AX_MAX_LAYOUT_ID,
                                 &check->input_count);
}

static void write_check(ax_writer *writer, const void *object)
{
    const ax_check_request *check = &((const ax_request *)object)->check;
    axdsp_v1_CheckRequest fields = {
        .header = header_slot(object),
        .pipeline = ax_slot_message(&ax_pipeline_type, &check->pipeline),
        .inputs = ax_slot_list(&ax_request_named_layout_type, check->inputs, check->input_count),
        .options = ax_slot_message(&ax_options_type, &check->options),
    };
    ax_write_fields(writer, axdsp_v1_CheckRequest_fields, &fields);
}

static void read_list_processors(ax_reader *reader, void *object)
{
    axdsp_v1_ListProcessorsRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_ListProcessorsRequest_fields, &fields);
    ((ax_request *)object)->processor_name = ax_read_text(reader, AX_WIRE(name));
}

static void write_list_processors(ax_writer *writer, const void *object)
{
    const ax_request *request = object;
    axdsp_v1_ListProcessorsRequest fields = {
        .header = header_slot(request),
        .name = ax_slot_text(request->processor_name),
    };
    ax_write_fields(writer, axdsp_v1_ListProcessorsRequest_fields, &fields);
}

static void read_list_sessions(ax_reader *reader, void *object)
{
    axdsp_v1_ListSessionsRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_ListSessionsRequest_fields, &fields);
    ((ax_request *)object)->session_name = ax_read_text(reader, AX_WIRE(name));
}

static void write_list_sessions(ax_writer *writer, const void *object)
{
    const ax_request *request = object;
    axdsp_v1_ListSessionsRequest fields = {.header = header_slot(request),
                                           .name = ax_slot_text(request->session_name)};
    ax_write_fields(writer, axdsp_v1_ListSessionsRequest_fields, &fields);
}

static void read_subscribe(ax_reader *reader, void *object)
{
    ax_subscribe_request *subscribe = &((ax_request *)object)->subscribe;
    axdsp_v1_SubscribeRequest fields = {0};
    ax_read_fields(reader, axdsp_v1_SubscribeRequest_fields, &fields);
    if ((unsigned)fields.feed > _axdsp_v1_Feed_MAX)
        ax_read_fail(reader, "feed", "bad_option", "%u is not a known Feed", (unsigned)fields.feed);
    if (!(fields.wait >= 0))
        ax_read_fail(reader, "wait", "bad_option", "is %g, but must be 0 or more", fields.wait);
    *subscribe = (ax_subscribe_request){
        .id = ax_read_blob(reader, AX_WIRE(subscription_id)),
        .position = fields.position,
        .wait = fields.wait,
        .cancel = fields.cancel,
        .name = ax_read_text(reader, AX_WIRE(name)),
        .stage = ax_read_text(reader, AX_WIRE(stage)),
        .queue_bytes = fields.queue_bytes,
        .layout_ids = fields.layout_ids,
        .feed = (ax_feed_kind)fields.feed,
        .after_sequence = fields.after_sequence,
    };
    subscribe->has_pipeline =
        ax_read_message(reader, AX_WIRE(pipeline), &ax_pipeline_type, &subscribe->pipeline);
}

static void write_subscribe(ax_writer *writer, const void *object)
{
    const ax_subscribe_request *subscribe = &((const ax_request *)object)->subscribe;
    axdsp_v1_SubscribeRequest fields = {
        .header = header_slot(object),
        .subscription_id = ax_slot_bytes(subscribe->id),
        .position = subscribe->position,
        .wait = subscribe->wait,
        .cancel = subscribe->cancel,
        .name = ax_slot_text(subscribe->name),
        .stage = ax_slot_text(subscribe->stage),
        .pipeline = ax_slot_message(&ax_pipeline_type, subscribe->has_pipeline ? &subscribe->pipeline : NULL),
        .queue_bytes = subscribe->queue_bytes,
        .layout_ids = subscribe->layout_ids,
        .feed = (axdsp_v1_Feed)subscribe->feed,
        .after_sequence = subscribe->after_sequence,
    };
    ax_write_fields(writer, axdsp_v1_SubscribeRequest_fields, &fields);
}

/* Ping, close and get_server_info have only a header. */
static void read_header_alone(ax_reader *reader, void *object)
{
    (void)reader;
    (void)object;
}

static void write_header_alone(ax_writer *writer, const void *object)
{
    axdsp_v1_PingRequest fields = {.header = header_slot(object)};
    ax_write_fields(writer, axdsp_v1_PingRequest_fields, &fields);
}

const ax_message_type ax_request_types[AX_CALL_COUNT] = {
    [AX_CALL_OPEN] = {sizeof(ax_request), read_open, write_open},
    [AX_CALL_PROCESS] = {sizeof(ax_request), read_process, write_process},
    [AX_CALL_UPDATE] = {sizeof(ax_request), read_update, write_update},
    [AX_CALL_RESET] = {sizeof(ax_request), read_reset, write_reset},
    [AX_CALL_SNAPSHOT] = {sizeof(ax_request), read_snapshot, write_snapshot},
    [AX_CALL_READ_STATE] = {sizeof(ax_request), read_stage_request, write_stage_request},
    [AX_CALL_LOAD_STATE] = {sizeof(ax_request), read_stage_request, write_stage_request},
    [AX_CALL_PING] = {sizeof(ax_request), read_header_alone, write_header_alone},
    [AX_CALL_CLOSE] = {sizeof(ax_request), read_header_alone, write_header_alone},
    [AX_CALL_CHECK] = {sizeof(ax_request), read_check, write_check},
    [AX_CALL_LIST_PROCESSORS] = {sizeof(ax_request), read_list_processors, write_list_processors},
    [AX_CALL_GET_SERVER_INFO] = {sizeof(ax_request), read_header_alone, write_header_alone},
    [AX_CALL_FINISH] = {sizeof(ax_request), read_stream_request, write_stream_request},
    [AX_CALL_FIT] = {sizeof(ax_request), read_stage_request, write_stage_request},
    [AX_CALL_READ_CALIBRATION] = {sizeof(ax_request), read_stream_request, write_stream_request},
    [AX_CALL_LOAD_CALIBRATION] = {sizeof(ax_request), read_stream_request, write_stream_request},
    [AX_CALL_LIST_SESSIONS] = {sizeof(ax_request), read_list_sessions, write_list_sessions},
    [AX_CALL_SUBSCRIBE] = {sizeof(ax_request), read_subscribe, write_subscribe},
};
