/* The layout hash, on which state is keyed, and the account of why it changed. */
#ifndef AX_ARRAY_HASH_H
#define AX_ARRAY_HASH_H

#include "array/layout.h"

/* How a stage narrows or extends the hash. */
typedef struct {
    unsigned exclude_dims; /* bit i: dimension i gives only its name and gain, as the chunk dimension does */
    bool include_key;
    bool chunk_dim_only; /* all other dimensions are left out whole */
    uint64_t extra;      /* anything else that the state depends on; 0 for nothing */
} ax_hash_rule;

#define AX_DEFAULT_HASH_RULE ((ax_hash_rule){.include_key = true})

/* Whether a dimension gives only its name and gain under a rule. */
bool ax_hash_streams_dim(const ax_layout *layout, ax_hash_rule rule, int dim);

/* XXH3-64 of the encoding in docs/layout-hash.md. The layout's coordinates must be frozen. */
uint64_t ax_layout_hash(const ax_layout *layout, ax_hash_rule rule);

/* Digests the unit, dims and values. Numbers count by value, whatever their type. */
uint64_t ax_coords_fingerprint(const ax_coords *coords);

/* Numbered as in the schema. */
typedef enum {
    AX_RESET_NONE,
    AX_RESET_FIRST,
    AX_RESET_KEY,
    AX_RESET_DIMS,
    AX_RESET_SHAPE,
    AX_RESET_LABELS,
    AX_RESET_RATE,
    AX_RESET_AXIS,
    AX_RESET_DTYPE,
    AX_RESET_GAP,
    AX_RESET_SETTINGS,
    AX_RESET_REQUESTED,
    AX_RESET_REASON_COUNT,
} ax_reset_reason;

/* Such as "labels". */
const char *ax_reset_reason_name(ax_reset_reason reason);

typedef struct {
    ax_reset_reason reason;
    int dim; /* the dimension of the newer layout that differs, or AX_NO_DIM */
    char detail[256];
} ax_layout_change;

/* The first difference between two frozen layouts that counts under `rule`; failing that, one of dtype;
 * failing that, AX_RESET_NONE. */
ax_layout_change ax_layout_explain(const ax_layout *before, const ax_layout *after, ax_hash_rule rule);

#endif
