/* Errors, options and small names across the public interface. */
#include "convert.h"

#include <string.h>

#include "codec/messages.h"

/* The public structs are frozen. If one of these fails, convert that struct field by field. */
#define SAME_FIELD(name, field)                                                                              \
    _Static_assert(sizeof(axdsp_##name) == sizeof(ax_##name) &&                                              \
                       offsetof(axdsp_##name, field) == offsetof(ax_##name, field),                          \
                   #name)
#define SAME_SIZE(public, internal) _Static_assert(sizeof(public) == sizeof(internal), #public)
#define SAME_NUMBER(public, internal) _Static_assert((int)(public) == (int)(internal), #public)

SAME_FIELD(error, message);
SAME_FIELD(tensor, data);
SAME_FIELD(value, blob.bytes);
SAME_FIELD(named_value, value);
SAME_FIELD(column, values);
SAME_FIELD(trigger, value);
SAME_FIELD(stage_reset, key);
SAME_FIELD(stage_update, bypass);
SAME_FIELD(state_block, value);
SAME_FIELD(stage_report, chunk_sensitive);
SAME_FIELD(setting_info, nullable);
SAME_FIELD(processor_info, state_version);
SAME_FIELD(processor_list, items);
SAME_SIZE(axdsp_stage, ax_stage_spec);
SAME_SIZE(axdsp_pipeline_output, ax_output_spec);
SAME_NUMBER(AXDSP_BOOL, AX_BOOL);
SAME_NUMBER(AXDSP_VALUE_WORD, AX_VALUE_WORD);
SAME_NUMBER(AXDSP_RESET_REQUESTED, AX_RESET_REQUESTED);
SAME_NUMBER(AXDSP_NON_FINITE_REJECT, AX_NON_FINITE_REJECT);
SAME_NUMBER(AXDSP_MAX_AXES, AX_MAX_RANK + AX_MAX_EXTRA_AXES);

enum {
    DEFAULT_WINDOW = 16,
    MAX_STRUCT_BYTES = 4096,
};

const char *axdsp_version(void)
{
    return AX_VERSION;
}

const char *axdsp_status_name(axdsp_status code)
{
    return ax_status_name((ax_status)code);
}

const char *axdsp_reset_reason_name(axdsp_reset_reason reason)
{
    bool is_known = reason >= AXDSP_RESET_FIRST && reason <= AXDSP_RESET_REQUESTED;
    return is_known ? ax_reset_reason_name((ax_reset_reason)reason) : "unknown";
}

size_t axdsp_dtype_size(axdsp_dtype dtype)
{
    return (unsigned)dtype <= AXDSP_BOOL ? ax_dtype_size((ax_dtype)dtype) : 0;
}

const char *axdsp_dtype_name(axdsp_dtype dtype)
{
    return (unsigned)dtype <= AXDSP_BOOL ? ax_dtype_name((ax_dtype)dtype) : "";
}

const axdsp_value *axdsp_map_find(axdsp_map map, const char *name)
{
    return (const axdsp_value *)ax_map_find(ax_import_map(map), name ? name : "");
}

axdsp_status ax_publish_status(ax_status status, const ax_error *error, axdsp_error *public_error)
{
    if (status != AX_OK && public_error)
        memcpy(public_error, error, sizeof *error);
    return (axdsp_status)status;
}

const axdsp_notice *ax_export_notices(const ax_notice *notices, size_t count, ax_arena *arena,
                                      ax_error *error)
{
    axdsp_notice *exported = ax_arena_alloc(arena, count, sizeof *exported, error);
    for (size_t i = 0; exported && i < count; i++)
        exported[i] = (axdsp_notice){notices[i].kind, notices[i].stage, notices[i].message};
    return exported;
}

ax_status ax_require(const void *pointer, const char *name, ax_error *error)
{
    return pointer ? AX_OK : ax_error_set(error, AX_INVALID_ARGUMENT, "null_pointer", "%s is NULL", name);
}

ax_status ax_import_sized(const void *from, void *to, size_t size, const char *name, ax_error *error)
{
    memset(to, 0, size);
    if (!from)
        return AX_OK;
    size_t given = *(const size_t *)from;
    if (given < sizeof given || given > MAX_STRUCT_BYTES)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_size", "start the struct with AXDSP_INIT(%s)",
                            name);
    for (size_t i = size; i < given; i++)
        if (((const char *)from)[i])
            return ax_error_set(error, AX_UNIMPLEMENTED, "bad_size",
                                "%s sets a field that is newer than libaxdsp %s", name, AX_VERSION);
    memcpy(to, from, ax_size_min(given, size));
    return AX_OK;
}

ax_status ax_import_pipeline(const axdsp_pipeline *from, ax_pipeline *to, ax_error *error)
{
    axdsp_pipeline pipeline;
    AX_TRY(ax_import_sized(from, &pipeline, sizeof pipeline, "axdsp_pipeline", error));
    *to = (ax_pipeline){
        .text = pipeline.text,
        .stage_count = pipeline.stage_count,
        .stages = (const ax_stage_spec *)pipeline.stages,
        .inputs = ax_import_names(pipeline.inputs),
        .output_count = pipeline.output_count,
        .outputs = (const ax_output_spec *)pipeline.outputs,
        .arrays = ax_import_map(pipeline.arrays),
    };
    return AX_OK;
}

ax_status ax_import_options(const axdsp_session_options *from, ax_session_options *to, ax_error *error)
{
    axdsp_session_options options;
    AX_TRY(ax_import_sized(from, &options, sizeof options, "axdsp_session_options", error));
    *to = (ax_session_options){
        .reject_layout_change = options.reject_layout_change,
        .has_gap_tolerance = options.has_gap_tolerance || options.gap_tolerance != 0,
        .gap_tolerance = options.gap_tolerance,
        .reject_gap = options.reject_gap,
        .rate_tolerance = options.rate_tolerance,
        .non_finite = (ax_non_finite_policy)options.non_finite,
        .max_streams = options.max_streams,
        .streaming_dims = ax_import_names(options.streaming_dims),
        .window = options.window > UINT32_MAX ? UINT32_MAX
                  : options.window            ? (uint32_t)options.window
                                              : DEFAULT_WINDOW,
        .idle_timeout = options.idle_timeout,
        .reply_layout_ids = true,
    };
    return AX_OK;
}

axdsp_session_options ax_export_options(const ax_session_options *options)
{
    return (axdsp_session_options){
        AXDSP_INIT(axdsp_session_options),
        .reject_layout_change = options->reject_layout_change,
        .reject_gap = options->reject_gap,
        .has_gap_tolerance = options->has_gap_tolerance,
        .gap_tolerance = options->gap_tolerance,
        .rate_tolerance = options->rate_tolerance,
        .non_finite = (axdsp_non_finite)options->non_finite,
        .max_streams = options->max_streams,
        .streaming_dims = ax_export_names(options->streaming_dims),
        .idle_timeout = options->idle_timeout,
        .window = options->window ? options->window : 1,
    };
}
