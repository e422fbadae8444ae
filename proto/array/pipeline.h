/* Plain forms of the messages in pipeline.proto, which says what each field means. The codec and the
 * engine meet in these. They own nothing, and absent text is "" or NULL alike unless noted. */
#ifndef AX_ARRAY_PIPELINE_H
#define AX_ARRAY_PIPELINE_H

#include "array/chunk.h"
#include "array/hash.h"

typedef struct {
    size_t count;
    const char *const *items;
} ax_names;

typedef struct {
    const char *name;
    const char *processor;
    ax_map settings;
    ax_names inputs, outputs;
    bool bypass;
} ax_stage_spec;

typedef struct {
    const char *name;
    const char *signal;
} ax_output_spec;

typedef struct {
    const char *text;
    size_t stage_count;
    const ax_stage_spec *stages;
    ax_names inputs;
    size_t output_count;
    const ax_output_spec *outputs;
    ax_map arrays;
} ax_pipeline;

typedef enum {
    AX_NON_FINITE_PASS,
    AX_NON_FINITE_HOLD,
    AX_NON_FINITE_REJECT,
} ax_non_finite_policy;

/* Zeroed, these are the defaults. */
typedef struct {
    bool reject_layout_change;
    bool has_gap_tolerance;
    double gap_tolerance;
    bool reject_gap;
    double rate_tolerance;
    ax_non_finite_policy non_finite;
    uint32_t max_streams;
    ax_names streaming_dims;
    uint32_t window; /* this and the next two are the server's business, not the engine's */
    double idle_timeout;
    bool reply_layout_ids;
    bool remap_layout_change;
    const char *name;
} ax_session_options;

typedef struct {
    const char *stage;
    ax_map settings;
    bool has_bypass, bypass;
} ax_stage_update;

typedef struct {
    const char *name;
    ax_tensor value;
} ax_state_block;

typedef struct {
    const char *processor;
    uint32_t state_version;
    uint64_t layout_hash;
    size_t block_count;
    const ax_state_block *blocks;
    ax_names channels, outputs;
} ax_stage_state;

typedef struct {
    const char *stage;
    ax_stage_state state;
} ax_named_state;

/* The calibration of a whole pipeline. */
typedef struct {
    size_t count;
    const ax_named_state *stages;
} ax_calibration_set;

typedef struct {
    const char *name;
    const ax_layout *layout; /* frozen, or NULL if unknown */
    size_t rows;             /* in a request to check: the chunk dimension's length */
    uint32_t layout_id;
} ax_named_layout;

typedef struct {
    const char *name;
    const char *processor;
    ax_map settings; /* a tensor among them has NULL data */
    size_t output_count;
    const ax_layout *const *outputs;
    ax_map facts;
    double delay;
    bool chunk_sensitive;
} ax_stage_report;

typedef struct {
    const char *name, *type, *default_value;
    bool has_range;
    double min, max;
    ax_names choices;
    const char *unit, *help;
    bool live, nullable;
} ax_setting_info;

typedef struct {
    const char *name, *family, *summary, *details;
    size_t setting_count;
    const ax_setting_info *settings;
    uint32_t min_inputs, max_inputs, max_outputs;
    const char *chunking;
    ax_names examples;
    bool stateless;
    uint32_t state_version;
} ax_processor_info;

#endif
