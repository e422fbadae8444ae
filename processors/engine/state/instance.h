/* A node's processor, configured for given settings and layouts, with all the memory that it asked for. */
#ifndef AX_ENGINE_STATE_INSTANCE_H
#define AX_ENGINE_STATE_INSTANCE_H

#include "engine/plan/plan.h"
#include "engine/state/block.h"
#include "engine/state/port.h"

/* What an instance is built for, beside its node. */
typedef struct {
    const ax_layout *layouts[AX_MAX_PORTS];
    unsigned forgotten;          /* bit i: port i stays unknown until its next chunk */
    size_t chunk_rows;           /* 0 if unknown */
    const ax_stage_state *model; /* what it will be filled with, or NULL */
} ax_inputs;

/* What was found when the first block of calibration was last looked at, which saves looking again. */
typedef enum {
    AX_CALIBRATION_UNKNOWN,
    AX_CALIBRATION_COMPLETE,
    AX_CALIBRATION_NO_MODEL,
} ax_calibration_finding;

typedef struct {
    double operations, rows;
} ax_recurring_work;

/* What the stage has said of later chunks, with ax_expect_blocks and its like. */
typedef struct {
    double block_rows;
    size_t scratch_bytes, scratch_bytes_per_row;
    bool emits_views;
    double row_operations;
    size_t work_count;
    ax_recurring_work *work;
} ax_needs;

/* What configuring an instance took, and so what another like it will take. */
typedef struct {
    size_t budget_bytes; /* at the peak, with its layouts; 0 unless a stream built it */
    size_t working_bytes;
} ax_building_cost;

typedef struct {
    ax_arena arena; /* holds this struct too */
    ax_settings *settings;
    ax_port ports[AX_MAX_PORTS];
    unsigned forgotten;
    bool length_counts;
    size_t chunk_rows; /* 0 unless the length counts */

    bool is_configured; /* false while it waits to learn the length of a chunk */
    void *self;
    bool passes_through, mixes_channels, has_shared_state, holds_back, accepts_int16;
    const ax_layout *outputs[AX_MAX_PORTS];
    unsigned excluded_ports[AX_MAX_PORTS]; /* for each output, bit i: it has none of input i's samples */
    size_t block_count;
    ax_block *blocks;
    const ax_block *first_calibration; /* NULL if it has none */

    /* What a request may change, beside the blocks. */
    struct {
        bool is_protected; /* the present request can undo any change */
        ax_calibration_finding calibration;
        const bool *newcomers; /* for each element of a row of the first input; NULL if none is */
        double end_of_input;   /* the time after that input's last row */
    } progress;
    ax_names *model_outputs; /* one allocation, or NULL */

    ax_needs needs;
    ax_building_cost cost;
    double delay;
    bool chunk_sensitive;
    ax_map facts;
} ax_instance;

/* The handle in the callbacks that have an instance. */
typedef struct {
    ax_stage stage;
    ax_instance *instance;
    const ax_instance *predecessor; /* in `configure` and `resume` */

    /* In `configure`. */
    const ax_stage_state *model;
    ax_state_scope scope;
    bool copies_on_modify;
} ax_instance_handle;

static inline ax_instance_handle *ax_instance_handle_of(const ax_stage *stage)
{
    return (ax_instance_handle *)stage;
}

/* Configures a fresh instance, which is protected, and puts it in `*slot` as part of the transaction. An
 * output that equals that of the one it replaces is that very layout, so that later stages see no change. */
AX_MUST_CHECK ax_status ax_instance_replace(ax_context *context, const ax_node *node, const ax_inputs *inputs,
                                            ax_instance **slot);

/* To be called once its state has been filled. */
AX_MUST_CHECK ax_status ax_instance_resume(ax_context *context, const ax_node *node,
                                           const ax_instance *predecessor, ax_instance *instance);

/* Takes an ax_instance, or NULL. */
void ax_instance_free(void *instance);

/* What it was built for, but for the model. `instance` may be NULL. */
ax_inputs ax_instance_inputs(const ax_instance *instance);

/* Makes the transaction undo whatever happens to the state from now on. About `rows` rows are to come. */
AX_MUST_CHECK ax_status ax_instance_protect(ax_context *context, ax_instance *instance, size_t rows);

/* After a change to protected state: trims the histories, and finds room for what they keep. */
AX_MUST_CHECK ax_status ax_instance_settle(ax_context *context, ax_instance *instance);

/* The block called `name`, or NULL. */
ax_block *ax_instance_block(const ax_instance *instance, const char *name);

/* Whether some block has values for each channel. */
bool ax_instance_has_channel_state(const ax_instance *instance);
/* The same, but calibration does not count if there is other state, which may mix channels even so. */
bool ax_instance_follows_labels(const ax_instance *instance);

/* The labels of a port's channels as the processor sees them. `labels->items` is NULL if there are none. */
AX_MUST_CHECK ax_status ax_instance_labels(const ax_instance *instance, unsigned port, ax_arena *arena,
                                           ax_names *labels, ax_error *error);

/* Its blocks, which are not copied, with the labels that they belong to. */
AX_MUST_CHECK ax_status ax_instance_read(const ax_instance *instance, ax_arena *arena, ax_stage_state *state,
                                         ax_error *error);

/* What the engine spends on rows of an input. Any stage costs about 4 operations for each element. */
static inline double ax_instance_row_work(const ax_instance *instance, unsigned port, size_t rows)
{
    double elements = (double)ax_size_max(instance->ports[port].given->width, 1);
    return (double)rows * (4 * elements + (port == 0 ? instance->needs.row_operations : 0));
}

/* The bytes that it holds. */
size_t ax_instance_size(const ax_instance *instance);

#endif
