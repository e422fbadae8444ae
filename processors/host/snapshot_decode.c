/* Reads a SavedSession, which may have been made up. The engine checks what its parts mean. */
#include <inttypes.h>

#include "axdsp/v1/snapshot.pb.h"
#include "base/text.h"
#include "codec/layout_codec.h"
#include "codec/pipeline_codec.h"
#include "codec/value_codec.h"
#include "host/snapshot_content.h"

/* Lists are bounded by the request's memory and then by the engine's limits. */
#define ANY_COUNT SIZE_MAX

typedef struct {
    size_t count;
    const ax_layout *const *layouts;
} layout_list;

static const ax_layout *layout_at(ax_reader *reader, uint64_t position)
{
    const layout_list *list = reader->context;
    if (position > list->count)
        ax_read_fail(reader, NULL, "bad_snapshot", "refers to layout %" PRIu64 " of %zu", position,
                     list->count);
    return position && reader->status == AX_OK ? list->layouts[position - 1] : NULL;
}

static void read_layout(ax_reader *reader, void *object)
{
    axdsp_v1_SavedLayout fields = {0};
    ax_read_fields(reader, axdsp_v1_SavedLayout_fields, &fields);
    if (!(*(const ax_layout **)object = ax_read_layout(reader, AX_WIRE(layout), fields.traits)))
        ax_read_fail(reader, "layout", "bad_snapshot", "is missing");
}
static const ax_message_type layout_type = {sizeof(const ax_layout *), read_layout};

static void read_layout_id(ax_reader *reader, void *object)
{
    axdsp_v1_SavedLayoutId fields = {0};
    ax_read_fields(reader, axdsp_v1_SavedLayoutId_fields, &fields);
    ax_named_layout *entry = object;
    entry->layout_id = fields.layout_id;
    entry->name = ax_read_text(reader, AX_WIRE(name));
    if (!(entry->layout = layout_at(reader, fields.layout_number)))
        ax_read_fail(reader, "layout", "bad_snapshot", "is missing");
}
static const ax_message_type layout_id_type = {sizeof(ax_named_layout), read_layout_id};

static void read_input(ax_reader *reader, void *object)
{
    axdsp_v1_SavedInput fields = {0};
    ax_read_fields(reader, axdsp_v1_SavedInput_fields, &fields);
    ax_saved_input *input = object;
    *input = (ax_saved_input){.layout = layout_at(reader, fields.layout_number),
                              .has_next_offset = fields.has_next_offset,
                              .next_offset = fields.next_offset,
                              .last_offset = fields.last_offset,
                              .reset_run = fields.reset_run,
                              .stall_run = fields.stall_run};
    ax_read_message(reader, AX_WIRE(held), &ax_tensor_type, &input->held);
}
static const ax_message_type input_type = {sizeof(ax_saved_input), read_input};

static void read_stage(ax_reader *reader, void *object)
{
    axdsp_v1_SavedStage fields = {0};
    ax_read_fields(reader, axdsp_v1_SavedStage_fields, &fields);
    ax_saved_stage *stage = object;
    stage->name = ax_read_text(reader, AX_WIRE(name));
    stage->forgotten_inputs = fields.forgotten_inputs;
    stage->chunk_rows = fields.chunk_rows;
    const uint64_t *positions =
        ax_read_varints(reader, AX_WIRE(input_layout_numbers), ANY_COUNT, &stage->input_count);
    const ax_layout **inputs = ax_read_alloc(reader, stage->input_count, sizeof *inputs);
    for (size_t port = 0; inputs && port < stage->input_count; port++)
        inputs[port] = layout_at(reader, positions[port]);
    stage->inputs = inputs;
    ax_read_message(reader, AX_WIRE(state), &ax_stage_state_type, &stage->state);
    ax_read_message(reader, AX_WIRE(newcomers), &ax_tensor_type, &stage->newcomers);
    stage->has_end_of_input = fields.has_end_of_input;
    stage->end_of_input = fields.end_of_input;
}
static const ax_message_type stage_type = {sizeof(ax_saved_stage), read_stage};

static void read_chain(ax_reader *reader, void *object)
{
    axdsp_v1_SavedChain fields = {0};
    ax_read_fields(reader, axdsp_v1_SavedChain_fields, &fields);
    ax_saved_chain *chain = object;
    chain->inputs = ax_read_list(reader, AX_WIRE(inputs), &input_type, ANY_COUNT, &chain->input_count);
    chain->stages = ax_read_list(reader, AX_WIRE(stages), &stage_type, ANY_COUNT, &chain->stage_count);
}
static const ax_message_type chain_type = {sizeof(ax_saved_chain), read_chain};

static void read_load(ax_reader *reader, void *object)
{
    axdsp_v1_SavedLoad fields = {0};
    ax_read_fields(reader, axdsp_v1_SavedLoad_fields, &fields);
    ax_saved_load *load = object;
    load->stage = ax_read_text(reader, AX_WIRE(stage));
    load->key = fields.key.count ? ax_read_text(reader, AX_WIRE(key)) : NULL;
    ax_read_message(reader, AX_WIRE(state), &ax_stage_state_type, &load->state);
    load->was_taken = fields.was_taken;
}
static const ax_message_type load_type = {sizeof(ax_saved_load), read_load};

static void read_plugin_use(ax_reader *reader, void *object)
{
    axdsp_v1_SavedPluginUse fields = {0};
    ax_read_fields(reader, axdsp_v1_SavedPluginUse_fields, &fields);
    ax_plugin_use *use = object;
    use->stage = ax_read_text(reader, AX_WIRE(stage));
    use->plugin = ax_read_text(reader, AX_WIRE(plugin));
    use->version = ax_read_text(reader, AX_WIRE(version));
    use->fingerprint = ax_read_text(reader, AX_WIRE(fingerprint));
}
static const ax_message_type plugin_use_type = {sizeof(ax_plugin_use), read_plugin_use};

static ax_saved_layout_ids read_layout_ids(ax_reader *reader, ax_field field)
{
    ax_saved_layout_ids ids = {0};
    ids.entries = ax_read_list(reader, field, &layout_id_type, AX_MAX_LAYOUT_ID, &ids.count);
    return ids;
}

static void read_session(ax_reader *reader, void *object)
{
    axdsp_v1_SavedSession fields = {0};
    ax_read_fields(reader, axdsp_v1_SavedSession_fields, &fields);
    ax_snapshot_content *content = object;
    ax_saved_engine *engine = &content->engine;
    content->numerics_id = ax_read_text(reader, AX_WIRE(numerics_id));
    content->next_sequence = fields.next_sequence;
    if (fields.next_sequence == 0 || fields.next_sequence > INT64_MAX)
        ax_read_fail(reader, "next_sequence", "bad_snapshot", "is out of range");
    if (!ax_read_message(reader, AX_WIRE(pipeline), &ax_pipeline_type, &engine->pipeline))
        ax_read_fail(reader, "pipeline", "bad_snapshot", "is missing");
    ax_read_message(reader, AX_WIRE(options), &ax_options_type, &engine->options);

    layout_list list = {0};
    list.layouts = ax_read_list(reader, AX_WIRE(layouts), &layout_type, ANY_COUNT, &list.count);
    reader->context = &list;
    engine->chains = ax_read_list(reader, AX_WIRE(chains), &chain_type, ANY_COUNT, &engine->chain_count);
    engine->loads = ax_read_list(reader, AX_WIRE(loads), &load_type, ANY_COUNT, &engine->load_count);
    content->request_layouts = read_layout_ids(reader, AX_WIRE(request_layout_ids));
    content->reply_layouts = read_layout_ids(reader, AX_WIRE(reply_layout_ids));
    content->plugins.items =
        ax_read_list(reader, AX_WIRE(plugins), &plugin_use_type, ANY_COUNT, &content->plugins.count);
    reader->context = NULL;
}
static const ax_message_type session_type = {sizeof(ax_snapshot_content), read_session};

ax_status ax_snapshot_blame_content(ax_error *error)
{
    if (error->code == AX_RESOURCE_EXHAUSTED || error->code == AX_FAILED_PRECONDITION ||
        error->code == AX_DATA_LOSS)
        return error->code;
    error->code = AX_DATA_LOSS;
    ax_text_format(error->reason, sizeof error->reason, "bad_snapshot");
    return ax_error_prefix(error, "the snapshot's content is unsound: ");
}

ax_status ax_snapshot_decode(ax_bytes encoded, ax_budget *budget, ax_transaction *transaction,
                             ax_snapshot_content *content)
{
    ax_decoder decoder = {.transaction = transaction, .budget = budget};
    *content = (ax_snapshot_content){0};
    if (ax_decode(&decoder, &session_type, encoded, content) != AX_OK)
        return ax_snapshot_blame_content(transaction->error);
    return AX_OK;
}
