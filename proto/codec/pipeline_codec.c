/* The messages of pipeline.proto on the wire. */
#include "codec/pipeline_codec.h"

#include <math.h>
#include <pb_common.h>

#include "axdsp/v1/calibration.pb.h"
#include "axdsp/v1/pipeline.pb.h"
#include "codec/layout_codec.h"
#include "codec/value_codec.h"
#include "codec/wire_walk.h"

static void read_stage(ax_reader *reader, void *object)
{
    axdsp_v1_Stage fields = {0};
    ax_read_fields(reader, axdsp_v1_Stage_fields, &fields);
    *(ax_stage_spec *)object = (ax_stage_spec){
        .name = ax_read_text(reader, AX_WIRE(name)),
        .processor = ax_read_text(reader, AX_WIRE(processor)),
        .settings = ax_read_map(reader, AX_WIRE(settings)),
        .inputs = ax_read_names(reader, AX_WIRE(inputs), AX_MAX_ITEMS),
        .outputs = ax_read_names(reader, AX_WIRE(outputs), AX_MAX_ITEMS),
        .bypass = fields.bypass,
    };
}

static void write_stage(ax_writer *writer, const void *object)
{
    const ax_stage_spec *stage = object;
    axdsp_v1_Stage fields = {
        .name = ax_slot_text(stage->name),
        .processor = ax_slot_text(stage->processor),
        .settings = ax_slot_map(stage->settings),
        .inputs = ax_slot_names(stage->inputs),
        .outputs = ax_slot_names(stage->outputs),
        .bypass = stage->bypass,
    };
    ax_write_fields(writer, axdsp_v1_Stage_fields, &fields);
}

static const ax_message_type stage_type = {sizeof(ax_stage_spec), read_stage, write_stage};

static void read_output(ax_reader *reader, void *object)
{
    ax_output_spec *output = object;
    axdsp_v1_PipelineOutput fields = {0};
    ax_read_fields(reader, axdsp_v1_PipelineOutput_fields, &fields);
    output->name = ax_read_text(reader, AX_WIRE(name));
    output->signal = ax_read_text(reader, AX_WIRE(signal));
}

static void write_output(ax_writer *writer, const void *object)
{
    const ax_output_spec *output = object;
    axdsp_v1_PipelineOutput fields = {.name = ax_slot_text(output->name),
                                      .signal = ax_slot_text(output->signal)};
    ax_write_fields(writer, axdsp_v1_PipelineOutput_fields, &fields);
}

const ax_message_type ax_output_spec_type = {sizeof(ax_output_spec), read_output, write_output};

static void read_pipeline(ax_reader *reader, void *object)
{
    ax_pipeline *pipeline = object;
    axdsp_v1_Pipeline fields = {0};
    ax_read_fields(reader, axdsp_v1_Pipeline_fields, &fields);
    pipeline->text = ax_read_text(reader, AX_WIRE(text));
    pipeline->stages =
        ax_read_list(reader, AX_WIRE(stages), &stage_type, AX_MAX_ITEMS, &pipeline->stage_count);
    pipeline->inputs = ax_read_names(reader, AX_WIRE(inputs), AX_MAX_ITEMS);
    pipeline->outputs =
        ax_read_list(reader, AX_WIRE(outputs), &ax_output_spec_type, AX_MAX_ITEMS, &pipeline->output_count);
    pipeline->arrays = ax_read_map(reader, AX_WIRE(arrays));
}

static void write_pipeline(ax_writer *writer, const void *object)
{
    const ax_pipeline *pipeline = object;
    axdsp_v1_Pipeline fields = {
        .text = ax_slot_text(pipeline->text),
        .stages = ax_slot_list(&stage_type, pipeline->stages, pipeline->stage_count),
        .inputs = ax_slot_names(pipeline->inputs),
        .outputs = ax_slot_list(&ax_output_spec_type, pipeline->outputs, pipeline->output_count),
        .arrays = ax_slot_map(pipeline->arrays),
    };
    ax_write_fields(writer, axdsp_v1_Pipeline_fields, &fields);
}

const ax_message_type ax_pipeline_type = {sizeof(ax_pipeline), read_pipeline, write_pipeline};

enum {
    MAX_STREAMING_DIMS = 64
};

static bool read_rejects(ax_reader *reader, const char *field, unsigned policy)
{
    if (policy > _axdsp_v1_BreakPolicy_MAX)
        ax_read_fail(reader, field, "bad_option", "%u is not a known BreakPolicy", policy);
    return policy == axdsp_v1_BreakPolicy_BREAK_POLICY_REJECT;
}

static ax_non_finite_policy read_non_finite(ax_reader *reader, unsigned policy)
{
    if (policy > _axdsp_v1_NonFinitePolicy_MAX)
        ax_read_fail(reader, "non_finite", "bad_option", "%u is not a known NonFinitePolicy", policy);
    return policy ? (ax_non_finite_policy)(policy - 1) : AX_NON_FINITE_PASS;
}

static double read_not_negative(ax_reader *reader, const char *field, double number)
{
    if (!(number >= 0))
        ax_read_fail(reader, field, "bad_option", "is %g, but must be 0 or more", number);
    return number;
}

static void read_options(ax_reader *reader, void *object)
{
    axdsp_v1_SessionOptions fields = {0};
    ax_read_fields(reader, axdsp_v1_SessionOptions_fields, &fields);
    if (fields.on_gap == axdsp_v1_BreakPolicy_BREAK_POLICY_REMAP)
        ax_read_fail(reader, "on_gap", "bad_option", "cannot be remap, which is for on_layout_change");
    *(ax_session_options *)object = (ax_session_options){
        .remap_layout_change = fields.on_layout_change == axdsp_v1_BreakPolicy_BREAK_POLICY_REMAP,
        .reject_layout_change = read_rejects(reader, "on_layout_change", fields.on_layout_change),
        .has_gap_tolerance = fields.has_gap_tolerance,
        .gap_tolerance = read_not_negative(reader, "gap_tolerance", fields.gap_tolerance),
        .reject_gap = read_rejects(reader, "on_gap", fields.on_gap),
        .rate_tolerance = read_not_negative(reader, "rate_tolerance", fields.rate_tolerance),
        .non_finite = read_non_finite(reader, fields.non_finite),
        .max_streams = fields.max_streams,
        .streaming_dims = ax_read_names(reader, AX_WIRE(streaming_dims), MAX_STREAMING_DIMS),
        .window = fields.window,
        .idle_timeout = read_not_negative(reader, "idle_timeout", fields.idle_timeout),
        .reply_layout_ids = fields.reply_layout_ids,
        .name = ax_read_text(reader, AX_WIRE(name)),
    };
}

static axdsp_v1_BreakPolicy break_policy(bool rejects)
{
    return rejects ? axdsp_v1_BreakPolicy_BREAK_POLICY_REJECT : axdsp_v1_BreakPolicy_BREAK_POLICY_RESET;
}

static void write_options(ax_writer *writer, const void *object)
{
    const ax_session_options *options = object;
    axdsp_v1_SessionOptions fields = {
        .on_layout_change = options->remap_layout_change ? axdsp_v1_BreakPolicy_BREAK_POLICY_REMAP
                                                         : break_policy(options->reject_layout_change),
        .has_gap_tolerance = options->has_gap_tolerance,
        .gap_tolerance = options->gap_tolerance,
        .on_gap = break_policy(options->reject_gap),
        .rate_tolerance = options->rate_tolerance,
        .non_finite = (axdsp_v1_NonFinitePolicy)(options->non_finite + 1),
        .max_streams = options->max_streams,
        .streaming_dims = ax_slot_names(options->streaming_dims),
        .window = options->window,
        .idle_timeout = options->idle_timeout,
        .reply_layout_ids = options->reply_layout_ids,
        .name = ax_slot_text(options->name),
    };
    ax_write_fields(writer, axdsp_v1_SessionOptions_fields, &fields);
}

const ax_message_type ax_options_type = {sizeof(ax_session_options), read_options, write_options};

static void read_unknown_options(ax_reader *reader, void *object)
{
    ax_unknown_options *unknown = object;
    pb_field_iter_t known;
    pb_field_iter_begin_const(&known, axdsp_v1_SessionOptions_fields, NULL);
    ax_field_walk walk = ax_field_walk_start(reader->message);
    while (unknown->count < AX_COUNT(unknown->fields) && ax_field_walk_next(&walk)) {
        bool is_new = !pb_field_iter_find(&known, walk.tag);
        for (size_t i = 0; i < unknown->count; i++)
            is_new &= unknown->fields[i] != walk.tag;
        if (is_new)
            unknown->fields[unknown->count++] = walk.tag;
    }
}

const ax_message_type ax_unknown_options_type = {sizeof(ax_unknown_options), read_unknown_options, NULL};

static void read_state_block(ax_reader *reader, void *object)
{
    ax_state_block *block = object;
    axdsp_v1_StateBlock fields = {0};
    ax_read_fields(reader, axdsp_v1_StateBlock_fields, &fields);
    block->name = ax_read_text(reader, AX_WIRE(name));
    if (!ax_read_message(reader, AX_WIRE(value), &ax_tensor_type, &block->value))
        ax_read_fail(reader, "value", "bad_state", "is missing");
}

static void write_state_block(ax_writer *writer, const void *object)
{
    const ax_state_block *block = object;
    axdsp_v1_StateBlock fields = {
        .name = ax_slot_text(block->name),
        .value = ax_slot_message(&ax_tensor_type, &block->value),
    };
    ax_write_fields(writer, axdsp_v1_StateBlock_fields, &fields);
}

const ax_message_type ax_state_block_type = {sizeof(ax_state_block), read_state_block, write_state_block};

static void read_stage_state(ax_reader *reader, void *object)
{
    ax_stage_state *state = object;
    axdsp_v1_StageState fields = {0};
    ax_read_fields(reader, axdsp_v1_StageState_fields, &fields);
    state->processor = ax_read_text(reader, AX_WIRE(processor));
    state->state_version = fields.state_version;
    state->layout_hash = fields.layout_hash;
    state->blocks =
        ax_read_list(reader, AX_WIRE(blocks), &ax_state_block_type, AX_MAX_ITEMS, &state->block_count);
    state->channels = ax_read_names(reader, AX_WIRE(channels), SIZE_MAX);
    state->outputs = ax_read_names(reader, AX_WIRE(outputs), SIZE_MAX);
}

static void write_stage_state(ax_writer *writer, const void *object)
{
    const ax_stage_state *state = object;
    axdsp_v1_StageState fields = {
        .processor = ax_slot_text(state->processor),
        .state_version = state->state_version,
        .layout_hash = state->layout_hash,
        .blocks = ax_slot_list(&ax_state_block_type, state->blocks, state->block_count),
        .channels = ax_slot_names(state->channels),
        .outputs = ax_slot_names(state->outputs),
    };
    ax_write_fields(writer, axdsp_v1_StageState_fields, &fields);
}

const ax_message_type ax_stage_state_type = {sizeof(ax_stage_state), read_stage_state, write_stage_state};

static void read_stage_calibration(ax_reader *reader, void *object)
{
    ax_named_state *named = object;
    axdsp_v1_StageCalibration fields = {0};
    ax_read_fields(reader, axdsp_v1_StageCalibration_fields, &fields);
    named->stage = ax_read_text(reader, AX_WIRE(stage));
    if (!ax_read_message(reader, AX_WIRE(state), &ax_stage_state_type, &named->state))
        ax_read_fail(reader, "state", "bad_state", "is missing");
}

static void write_stage_calibration(ax_writer *writer, const void *object)
{
    const ax_named_state *named = object;
    axdsp_v1_StageCalibration fields = {.stage = ax_slot_text(named->stage),
                                        .state = ax_slot_message(&ax_stage_state_type, &named->state)};
    ax_write_fields(writer, axdsp_v1_StageCalibration_fields, &fields);
}

static const ax_message_type stage_calibration_type = {sizeof(ax_named_state), read_stage_calibration,
                                                       write_stage_calibration};

static void read_calibration(ax_reader *reader, void *object)
{
    ax_calibration_set *set = object;
    axdsp_v1_Calibration fields = {0};
    ax_read_fields(reader, axdsp_v1_Calibration_fields, &fields);
    set->stages = ax_read_list(reader, AX_WIRE(stages), &stage_calibration_type, AX_MAX_ITEMS, &set->count);
}

static void write_calibration(ax_writer *writer, const void *object)
{
    const ax_calibration_set *set = object;
    axdsp_v1_Calibration fields = {.stages = ax_slot_list(&stage_calibration_type, set->stages, set->count)};
    ax_write_fields(writer, axdsp_v1_Calibration_fields, &fields);
}

const ax_message_type ax_calibration_type = {sizeof(ax_calibration_set), read_calibration, write_calibration};

static void read_named_layout(ax_reader *reader, bool is_request, ax_named_layout *named)
{
    axdsp_v1_NamedLayout fields = {0};
    ax_read_fields(reader, axdsp_v1_NamedLayout_fields, &fields);
    named->name = ax_read_text(reader, AX_WIRE(name));
    named->layout_id = fields.layout_id;
    if (is_request && fields.layout.total_size) {
        ax_wire_layout wire = {.is_request = true, .streaming_dims = *(const ax_names *)reader->context};
        ax_read_message(reader, AX_WIRE(layout), &ax_wire_layout_type, &wire);
        named->layout = wire.layout;
        named->rows = wire.rows;
    } else {
        named->layout = ax_read_layout(reader, AX_WIRE(layout), 0);
    }
}

static void write_named_layout(ax_writer *writer, bool is_request, const ax_named_layout *named)
{
    ax_wire_layout wire = {.is_request = true, .layout = named->layout, .rows = named->rows};
    axdsp_v1_NamedLayout fields = {.name = ax_slot_text(named->name), .layout_id = named->layout_id};
    if (named->layout && is_request && named->layout->form != AX_FORM_TRIGGER)
        fields.layout = ax_slot_message(&ax_wire_layout_type, &wire);
    else if (named->layout)
        fields.layout = ax_slot_message(&ax_layout_type, &named->layout);
    ax_write_fields(writer, axdsp_v1_NamedLayout_fields, &fields);
}

static void read_request_layout(ax_reader *reader, void *object)
{
    read_named_layout(reader, true, object);
}

static void write_request_layout(ax_writer *writer, const void *object)
{
    write_named_layout(writer, true, object);
}

static void read_reply_layout(ax_reader *reader, void *object)
{
    read_named_layout(reader, false, object);
}

static void write_reply_layout(ax_writer *writer, const void *object)
{
    write_named_layout(writer, false, object);
}

const ax_message_type ax_request_named_layout_type = {sizeof(ax_named_layout), read_request_layout,
                                                      write_request_layout};
const ax_message_type ax_reply_named_layout_type = {sizeof(ax_named_layout), read_reply_layout,
                                                    write_reply_layout};

static void read_stage_report(ax_reader *reader, void *object)
{
    ax_stage_report *report = object;
    axdsp_v1_StageReport fields = {0};
    ax_read_fields(reader, axdsp_v1_StageReport_fields, &fields);
    report->name = ax_read_text(reader, AX_WIRE(name));
    report->processor = ax_read_text(reader, AX_WIRE(processor));
    reader->tensors_lack_data = true;
    report->settings = ax_read_map(reader, AX_WIRE(settings));
    reader->tensors_lack_data = false;
    report->outputs =
        ax_read_list(reader, AX_WIRE(outputs), &ax_layout_type, AX_MAX_ITEMS, &report->output_count);
    report->facts = ax_read_map(reader, AX_WIRE(facts));
    report->delay = fields.delay;
    report->chunk_sensitive = fields.chunk_sensitive;
}

static void write_stage_report(ax_writer *writer, const void *object)
{
    const ax_stage_report *report = object;
    axdsp_v1_StageReport fields = {
        .name = ax_slot_text(report->name),
        .processor = ax_slot_text(report->processor),
        .settings = ax_slot_map(report->settings),
        .outputs = ax_slot_list(&ax_layout_type, report->outputs, report->output_count),
        .facts = ax_slot_map(report->facts),
        .delay = report->delay,
        .chunk_sensitive = report->chunk_sensitive,
    };
    ax_write_fields(writer, axdsp_v1_StageReport_fields, &fields);
}

const ax_message_type ax_stage_report_type = {sizeof(ax_stage_report), read_stage_report, write_stage_report};

static void read_setting_info(ax_reader *reader, void *object)
{
    axdsp_v1_SettingInfo fields = {0};
    ax_read_fields(reader, axdsp_v1_SettingInfo_fields, &fields);
    *(ax_setting_info *)object = (ax_setting_info){
        .name = ax_read_text(reader, AX_WIRE(name)),
        .type = ax_read_text(reader, AX_WIRE(type)),
        .default_value = ax_read_text(reader, AX_WIRE(default_value)),
        .has_range = fields.has_min || fields.has_max,
        .min = fields.has_min ? fields.min : -INFINITY,
        .max = fields.has_max ? fields.max : INFINITY,
        .choices = ax_read_names(reader, AX_WIRE(choices), AX_MAX_ITEMS),
        .unit = ax_read_text(reader, AX_WIRE(unit)),
        .help = ax_read_text(reader, AX_WIRE(help)),
        .live = fields.live,
        .nullable = fields.nullable,
    };
}

static void write_setting_info(ax_writer *writer, const void *object)
{
    const ax_setting_info *info = object;
    axdsp_v1_SettingInfo fields = {
        .name = ax_slot_text(info->name),
        .type = ax_slot_text(info->type),
        .default_value = ax_slot_text(info->default_value),
        .has_min = info->has_range && isfinite(info->min),
        .min = info->min,
        .has_max = info->has_range && isfinite(info->max),
        .max = info->max,
        .choices = ax_slot_names(info->choices),
        .unit = ax_slot_text(info->unit),
        .help = ax_slot_text(info->help),
        .live = info->live,
        .nullable = info->nullable,
    };
    ax_write_fields(writer, axdsp_v1_SettingInfo_fields, &fields);
}

static const ax_message_type setting_info_type = {sizeof(ax_setting_info), read_setting_info,
                                                  write_setting_info};

static void read_processor_info(ax_reader *reader, void *object)
{
    ax_processor_info *info = object;
    axdsp_v1_ProcessorInfo fields = {0};
    ax_read_fields(reader, axdsp_v1_ProcessorInfo_fields, &fields);
    *info = (ax_processor_info){
        .name = ax_read_text(reader, AX_WIRE(name)),
        .family = ax_read_text(reader, AX_WIRE(family)),
        .summary = ax_read_text(reader, AX_WIRE(summary)),
        .details = ax_read_text(reader, AX_WIRE(details)),
        .min_inputs = fields.min_inputs,
        .max_inputs = fields.max_inputs,
        .max_outputs = fields.max_outputs,
        .chunking = ax_read_text(reader, AX_WIRE(chunking)),
        .examples = ax_read_names(reader, AX_WIRE(examples), AX_MAX_ITEMS),
        .stateless = fields.stateless,
        .state_version = fields.state_version,
    };
    info->settings =
        ax_read_list(reader, AX_WIRE(settings), &setting_info_type, AX_MAX_ITEMS, &info->setting_count);
}

static void write_processor_info(ax_writer *writer, const void *object)
{
    const ax_processor_info *info = object;
    axdsp_v1_ProcessorInfo fields = {
        .name = ax_slot_text(info->name),
        .family = ax_slot_text(info->family),
        .summary = ax_slot_text(info->summary),
        .details = ax_slot_text(info->details),
        .settings = ax_slot_list(&setting_info_type, info->settings, info->setting_count),
        .min_inputs = info->min_inputs,
        .max_inputs = info->max_inputs,
        .max_outputs = info->max_outputs,
        .chunking = ax_slot_text(info->chunking),
        .examples = ax_slot_names(info->examples),
        .stateless = info->stateless,
        .state_version = info->state_version,
    };
    ax_write_fields(writer, axdsp_v1_ProcessorInfo_fields, &fields);
}

const ax_message_type ax_processor_info_type = {sizeof(ax_processor_info), read_processor_info,
                                                write_processor_info};
