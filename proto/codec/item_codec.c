/* Item on the wire. */
#include "codec/item_codec.h"

#include "axdsp/v1/service.pb.h"
#include "codec/chunk_codec.h"
#include "codec/pipeline_codec.h"
#include "codec/request_codec.h"
#include "codec/response_codec.h"

/* NULL if the field is absent. */
static const void *read_optional(ax_reader *reader, ax_field field, const ax_message_type *type)
{
    size_t count;
    return field.slot->count ? ax_read_list(reader, field, type, 1, &count) : NULL;
}

static void read_item(ax_reader *reader, void *object)
{
    ax_item *item = object;
    axdsp_v1_Item fields = {0};
    ax_read_fields(reader, axdsp_v1_Item_fields, &fields);
    *item = (ax_item){
        .sequence = fields.sequence,
        .time = fields.time,
        .dropped = fields.dropped,
        .starts = fields.starts,
        .ended = ax_read_text(reader, AX_WIRE(ended)),
        .metadata = read_optional(reader, AX_WIRE(metadata), &ax_metadata_type),
        .has_offset = fields.has_offset,
        .offset = fields.offset,
        .trigger = read_optional(reader, AX_WIRE(trigger), &ax_trigger_type),
        .options = read_optional(reader, AX_WIRE(options), &ax_options_type),
        .digest = fields.digest,
        .request_bytes = ax_read_merged(reader, AX_WIRE(request)),
    };
    item->chunks = ax_read_list(reader, AX_WIRE(chunks), &ax_reply_chunk_type, SIZE_MAX, &item->chunk_count);
    ax_read_message(reader, AX_WIRE(state), &ax_snapshot_part_type, &item->state);
}

static void write_request(ax_writer *writer, const void *object)
{
    ax_call call = ((const ax_request *)object)->call;
    axdsp_v1_StreamRequest fields = {.which_request = (pb_size_t)call,
                                     .open = ax_slot_message(&ax_request_types[call], object)};
    ax_write_fields(writer, axdsp_v1_StreamRequest_fields, &fields);
}

static void write_reply(ax_writer *writer, const void *object)
{
    ax_call call = ((const ax_response *)object)->call;
    axdsp_v1_StreamResponse fields = {.which_response = (pb_size_t)call,
                                      .open = ax_slot_message(&ax_response_types[call], object)};
    ax_write_fields(writer, axdsp_v1_StreamResponse_fields, &fields);
}

static void write_item(ax_writer *writer, const void *object)
{
    static const ax_message_type request_type = {sizeof(ax_request), NULL, write_request};
    static const ax_message_type reply_type = {sizeof(ax_response), NULL, write_reply};
    const ax_item *item = object;
    axdsp_v1_Item fields = {
        .sequence = item->sequence,
        .time = item->time,
        .dropped = item->dropped,
        .starts = item->starts,
        .ended = ax_slot_text(item->ended),
        .chunks = ax_slot_list(&ax_reply_chunk_type, item->chunks, item->chunk_count),
        .metadata = ax_slot_message(&ax_metadata_type, item->metadata),
        .has_offset = item->has_offset,
        .offset = item->offset,
        .trigger = ax_slot_message(&ax_trigger_type, item->trigger),
        .state = ax_slot_message(&ax_snapshot_part_type, item->state.total_size ? &item->state : NULL),
        .options = ax_slot_message(&ax_options_type, item->options),
        .request = ax_slot_message(&request_type, item->request),
        .reply = ax_slot_message(&reply_type, item->reply),
        .digest = item->digest,
    };
    writer->context = "";
    ax_write_fields(writer, axdsp_v1_Item_fields, &fields);
}

const ax_message_type ax_item_type = {sizeof(ax_item), read_item, write_item};
