/* The responses to list_sessions and subscribe on the wire. */
#include "codec/watch_codec.h"

#include <string.h>

#include "axdsp/v1/service.pb.h"
#include "codec/pipeline_codec.h"

static void read_stage(ax_reader *reader, void *object)
{
    axdsp_v1_StageSummary fields = {0};
    ax_read_fields(reader, axdsp_v1_StageSummary_fields, &fields);
    *(ax_listed_stage *)object = (ax_listed_stage){
        .spec = {.name = ax_read_text(reader, AX_WIRE(name)),
                 .processor = ax_read_text(reader, AX_WIRE(processor)),
                 .inputs = ax_read_names(reader, AX_WIRE(inputs), AX_MAX_ITEMS),
                 .outputs = ax_read_names(reader, AX_WIRE(outputs), AX_MAX_ITEMS),
                 .bypass = fields.bypass},
        .compute_seconds = fields.compute_seconds,
        .sample_rate = fields.sample_rate,
        .width = (size_t)fields.width,
    };
}

static void write_stage(ax_writer *writer, const void *object)
{
    const ax_listed_stage *stage = object;
    axdsp_v1_StageSummary fields = {
        .name = ax_slot_text(stage->spec.name),
        .processor = ax_slot_text(stage->spec.processor),
        .inputs = ax_slot_names(stage->spec.inputs),
        .outputs = ax_slot_names(stage->spec.outputs),
        .bypass = stage->spec.bypass,
        .compute_seconds = stage->compute_seconds,
        .sample_rate = stage->sample_rate,
        .width = stage->width,
    };
    ax_write_fields(writer, axdsp_v1_StageSummary_fields, &fields);
}

static const ax_message_type stage_type = {sizeof(ax_listed_stage), read_stage, write_stage};

static void read_session(ax_reader *reader, void *object)
{
    ax_listed_session *session = object;
    axdsp_v1_SessionSummary fields = {0};
    ax_read_fields(reader, axdsp_v1_SessionSummary_fields, &fields);
    *session = (ax_listed_session){
        .name = ax_read_text(reader, AX_WIRE(name)),
        .inputs = ax_read_names(reader, AX_WIRE(inputs), AX_MAX_ITEMS),
        .age = fields.age,
        .idle = fields.idle,
        .chunks = fields.chunks,
        .chunk_rate = fields.chunk_rate,
        .load = fields.load,
        .layout = ax_read_text(reader, AX_WIRE(layout)),
        .sample_rate = fields.sample_rate,
        .subscribers = fields.subscribers,
    };
    session->stages = ax_read_list(reader, AX_WIRE(stages), &stage_type, AX_MAX_ITEMS, &session->stage_count);
    session->outputs =
        ax_read_list(reader, AX_WIRE(outputs), &ax_output_spec_type, AX_MAX_ITEMS, &session->output_count);
}

static void write_session(ax_writer *writer, const void *object)
{
    const ax_listed_session *session = object;
    axdsp_v1_SessionSummary fields = {
        .name = ax_slot_text(session->name),
        .inputs = ax_slot_names(session->inputs),
        .stages = ax_slot_list(&stage_type, session->stages, session->stage_count),
        .outputs = ax_slot_list(&ax_output_spec_type, session->outputs, session->output_count),
        .age = session->age,
        .idle = session->idle,
        .chunks = session->chunks,
        .chunk_rate = session->chunk_rate,
        .load = session->load,
        .layout = ax_slot_text(session->layout),
        .sample_rate = session->sample_rate,
        .subscribers = session->subscribers,
    };
    ax_write_fields(writer, axdsp_v1_SessionSummary_fields, &fields);
}

static const ax_message_type session_type = {sizeof(ax_listed_session), read_session, write_session};

void ax_read_session_list(ax_reader *reader, void *object)
{
    ax_session_list *list = &((ax_response *)object)->sessions;
    axdsp_v1_ListSessionsResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_ListSessionsResponse_fields, &fields);
    list->items = ax_read_list(reader, AX_WIRE(sessions), &session_type, SIZE_MAX, &list->count);
}

void ax_write_session_list(ax_writer *writer, const void *object)
{
    const ax_session_list *list = &((const ax_response *)object)->sessions;
    axdsp_v1_ListSessionsResponse fields = {.sessions =
                                                ax_slot_list(&session_type, list->items, list->count)};
    ax_write_fields(writer, axdsp_v1_ListSessionsResponse_fields, &fields);
}

static void read_encoded_item(ax_reader *reader, void *object)
{
    ax_bytes bytes = reader->message;
    void *copy = reader->decoder->copies_bytes && bytes.size ? ax_read_alloc(reader, bytes.size, 1) : NULL;
    if (copy)
        bytes.data = memcpy(copy, bytes.data, bytes.size);
    *(ax_encoded_item *)object = (ax_encoded_item){bytes};
}

/* Of two values for one field, protobuf takes the later. */
static void write_encoded_item(ax_writer *writer, const void *object)
{
    const ax_encoded_item *item = object;
    ax_write_encoded(writer, item->bytes);
    if (item->dropped)
        ax_write_fields(writer, axdsp_v1_Item_fields, &(axdsp_v1_Item){.dropped = item->dropped});
}

static const ax_message_type encoded_item_type = {sizeof(ax_encoded_item), read_encoded_item,
                                                  write_encoded_item};

void ax_read_subscribe_response(ax_reader *reader, void *object)
{
    ax_subscribe_response *response = &((ax_response *)object)->subscribe;
    axdsp_v1_SubscribeResponse fields = {0};
    ax_read_fields(reader, axdsp_v1_SubscribeResponse_fields, &fields);
    response->position = fields.position;
    response->live = fields.live;
    response->items = ax_read_list(reader, AX_WIRE(items), &encoded_item_type, SIZE_MAX, &response->count);
}

void ax_write_subscribe_response(ax_writer *writer, const void *object)
{
    const ax_subscribe_response *response = &((const ax_response *)object)->subscribe;
    axdsp_v1_SubscribeResponse fields = {
        .position = response->position,
        .items = ax_slot_list(&encoded_item_type, response->items, response->count),
        .live = response->live};
    ax_write_fields(writer, axdsp_v1_SubscribeResponse_fields, &fields);
}
