/* Plain forms of what service.proto says about a request that ran. They own nothing. */
#ifndef AX_ARRAY_REPORT_H
#define AX_ARRAY_REPORT_H

#include "array/pipeline.h"

typedef struct {
    const char *stage;
    ax_reset_reason reason;
    const char *detail;
    const char *key;
} ax_stage_reset;

typedef struct {
    const char *kind, *stage, *message;
    ax_map values;
} ax_notice;

typedef struct {
    const char *stage, *key;
    ax_names kept, added, removed;
} ax_stage_remap;

typedef struct {
    const char *stage, *key;
    ax_names channels;
} ax_uncalibrated;

typedef struct {
    uint64_t rows;
    double score;
    ax_map facts;
} ax_fit_result;

typedef struct {
    const char *name;
    size_t chunk_count;
    const ax_chunk *chunks; /* in the order as sent; none is empty */
} ax_output;

typedef struct {
    uint64_t layout_hash;
    size_t reset_count;
    const ax_stage_reset *resets;
    double offset_jump;
    size_t non_finite_count;
    const uint64_t *non_finite_channels;
    size_t notice_count;
    const ax_notice *notices;
    size_t output_count;
    const ax_output *outputs;
    size_t remap_count;
    const ax_stage_remap *remaps;
    size_t uncalibrated_count;
    const ax_uncalibrated *uncalibrated;
    size_t tap_count;
    const ax_output *taps; /* the signals that ax_engine_tap asked for; never on the wire */
} ax_report;

typedef struct {
    size_t stage_count;
    const ax_stage_report *stages;
    ax_names inputs;
    size_t output_count;
    const ax_named_layout *outputs;
    size_t notice_count;
    const ax_notice *notices;
} ax_check_report;

#endif
