/* Writes a SavedSession. Equal layouts are written once, so equal sessions give equal bytes. */
#include <string.h>

#include "axdsp/v1/snapshot.pb.h"
#include "codec/layout_codec.h"
#include "codec/pipeline_codec.h"
#include "codec/value_codec.h"
#include "host/snapshot_content.h"

/* The distinct layouts in the order of first use, with an open-addressed index of their positions. */
typedef struct {
    size_t count, slot_count;
    const ax_layout **layouts;
    size_t *slots;
} layout_index;

/* The layout's slot, or the empty one where it belongs. */
static size_t *slot_of(const layout_index *index, const ax_layout *layout)
{
    size_t slot = layout->hash % index->slot_count;
    while (index->slots[slot] && !ax_layout_equal(index->layouts[index->slots[slot] - 1], layout))
        slot = (slot + 1) % index->slot_count;
    return &index->slots[slot];
}

/* Counted from 1, or 0 for NULL. */
static uint64_t position_of(const layout_index *index, const ax_layout *layout)
{
    return layout ? *slot_of(index, layout) : 0;
}

/* Adds the layout to the index, unless that is NULL. Returns 1, for counting. */
static size_t use(layout_index *index, const ax_layout *layout)
{
    size_t *slot = index && layout ? slot_of(index, layout) : NULL;
    if (slot && !*slot) {
        index->layouts[index->count] = layout;
        *slot = ++index->count;
    }
    return 1;
}

static size_t use_all(layout_index *index, const ax_snapshot_content *content)
{
    size_t uses = 0;
    for (size_t number = 0; number < content->engine.chain_count; number++) {
        const ax_saved_chain *chain = &content->engine.chains[number];
        for (size_t input = 0; input < chain->input_count; input++)
            uses += use(index, chain->inputs[input].layout);
        for (size_t stage = 0; stage < chain->stage_count; stage++)
            for (size_t port = 0; port < chain->stages[stage].input_count; port++)
                uses += use(index, chain->stages[stage].inputs[port]);
    }
    for (size_t entry = 0; entry < content->request_layouts.count; entry++)
        uses += use(index, content->request_layouts.entries[entry].layout);
    for (size_t entry = 0; entry < content->reply_layouts.count; entry++)
        uses += use(index, content->reply_layouts.entries[entry].layout);
    return uses;
}

static void write_layout(ax_writer *writer, const void *object)
{
    const ax_layout *const *layout = object;
    axdsp_v1_SavedLayout fields = {.layout = ax_slot_message(&ax_layout_type, layout),
                                   .traits = ax_layout_traits(*layout)};
    ax_write_fields(writer, axdsp_v1_SavedLayout_fields, &fields);
}
static const ax_message_type layout_type = {sizeof(const ax_layout *), .write = write_layout};

static void write_layout_id(ax_writer *writer, const void *object)
{
    const ax_named_layout *entry = object;
    axdsp_v1_SavedLayoutId fields = {.layout_id = entry->layout_id,
                                     .name = ax_slot_text(entry->name),
                                     .layout_number = position_of(writer->context, entry->layout)};
    ax_write_fields(writer, axdsp_v1_SavedLayoutId_fields, &fields);
}
static const ax_message_type layout_id_type = {sizeof(ax_named_layout), .write = write_layout_id};

static void write_input(ax_writer *writer, const void *object)
{
    const ax_saved_input *input = object;
    axdsp_v1_SavedInput fields = {
        .layout_number = position_of(writer->context, input->layout),
        .has_next_offset = input->has_next_offset,
        .next_offset = input->next_offset,
        .last_offset = input->last_offset,
        .reset_run = input->reset_run,
        .stall_run = input->stall_run,
        .held = ax_slot_message(&ax_tensor_type, input->held.dtype == AX_TEXT ? NULL : &input->held),
    };
    ax_write_fields(writer, axdsp_v1_SavedInput_fields, &fields);
}
static const ax_message_type input_type = {sizeof(ax_saved_input), .write = write_input};

static void write_stage(ax_writer *writer, const void *object)
{
    const ax_saved_stage *stage = object;
    uint64_t *positions = ax_write_alloc(writer, stage->input_count, sizeof *positions);
    if (!positions)
        return;
    for (size_t port = 0; port < stage->input_count; port++)
        positions[port] = position_of(writer->context, stage->inputs[port]);
    axdsp_v1_SavedStage fields = {
        .name = ax_slot_text(stage->name),
        .input_layout_numbers = ax_slot_numbers(positions, stage->input_count),
        .forgotten_inputs = stage->forgotten_inputs,
        .chunk_rows = stage->chunk_rows,
        .state = ax_slot_message(&ax_stage_state_type, &stage->state),
        .newcomers =
            ax_slot_message(&ax_tensor_type, stage->newcomers.dtype == AX_TEXT ? NULL : &stage->newcomers),
        .has_end_of_input = stage->has_end_of_input,
        .end_of_input = stage->end_of_input};
    ax_write_fields(writer, axdsp_v1_SavedStage_fields, &fields);
}
static const ax_message_type stage_type = {sizeof(ax_saved_stage), .write = write_stage};

static void write_chain(ax_writer *writer, const void *object)
{
    const ax_saved_chain *chain = object;
    axdsp_v1_SavedChain fields = {.inputs = ax_slot_list(&input_type, chain->inputs, chain->input_count),
                                  .stages = ax_slot_list(&stage_type, chain->stages, chain->stage_count)};
    ax_write_fields(writer, axdsp_v1_SavedChain_fields, &fields);
}
static const ax_message_type chain_type = {sizeof(ax_saved_chain), .write = write_chain};

static void write_load(ax_writer *writer, const void *object)
{
    const ax_saved_load *load = object;
    axdsp_v1_SavedLoad fields = {.stage = ax_slot_text(load->stage),
                                 .key = ax_slot_optional_text(load->key),
                                 .state = ax_slot_message(&ax_stage_state_type, &load->state),
                                 .was_taken = load->was_taken};
    ax_write_fields(writer, axdsp_v1_SavedLoad_fields, &fields);
}
static const ax_message_type load_type = {sizeof(ax_saved_load), .write = write_load};

static void write_plugin_use(ax_writer *writer, const void *object)
{
    const ax_plugin_use *saved = object;
    axdsp_v1_SavedPluginUse fields = {.stage = ax_slot_text(saved->stage),
                                      .plugin = ax_slot_text(saved->plugin),
                                      .version = ax_slot_text(saved->version),
                                      .fingerprint = ax_slot_text(saved->fingerprint)};
    ax_write_fields(writer, axdsp_v1_SavedPluginUse_fields, &fields);
}
static const ax_message_type plugin_use_type = {sizeof(ax_plugin_use), .write = write_plugin_use};

static void write_session(ax_writer *writer, const void *object)
{
    const ax_snapshot_content *content = object;
    const ax_saved_engine *engine = &content->engine;
    size_t uses = use_all(NULL, content);
    layout_index index = {.slot_count = 2 * uses + 1};
    index.layouts = ax_write_alloc(writer, uses, sizeof *index.layouts);
    index.slots = ax_write_alloc(writer, index.slot_count, sizeof *index.slots);
    if (!index.layouts || !index.slots)
        return;
    memset(index.slots, 0, index.slot_count * sizeof *index.slots);
    use_all(&index, content);

    const ax_saved_layout_ids *requests = &content->request_layouts, *replies = &content->reply_layouts;
    axdsp_v1_SavedSession fields = {
        .numerics_id = ax_slot_text(content->numerics_id),
        .next_sequence = content->next_sequence,
        .pipeline = ax_slot_message(&ax_pipeline_type, &engine->pipeline),
        .options = ax_slot_message(&ax_options_type, &engine->options),
        .layouts = ax_slot_list(&layout_type, index.layouts, index.count),
        .chains = ax_slot_list(&chain_type, engine->chains, engine->chain_count),
        .loads = ax_slot_list(&load_type, engine->loads, engine->load_count),
        .request_layout_ids = ax_slot_list(&layout_id_type, requests->entries, requests->count),
        .reply_layout_ids = ax_slot_list(&layout_id_type, replies->entries, replies->count),
        .plugins = ax_slot_list(&plugin_use_type, content->plugins.items, content->plugins.count),
    };
    writer->context = &index;
    ax_write_fields(writer, axdsp_v1_SavedSession_fields, &fields);
    writer->context = NULL;
}
static const ax_message_type session_type = {sizeof(ax_snapshot_content), .write = write_session};

ax_status ax_snapshot_encode(const ax_snapshot_content *content, ax_transaction *transaction,
                             ax_encoded *encoded)
{
    return ax_encode(&(ax_encoder){.transaction = transaction}, &session_type, content, encoded);
}
