/* One named piece of a stage's state, and the ways to fill it. */
#ifndef AX_ENGINE_STATE_BLOCK_H
#define AX_ENGINE_STATE_BLOCK_H

#include "engine/state/history.h"

typedef struct {
    const char *name;
    ax_dtype dtype;
    size_t count; /* elements; of a history, in one row */
    ax_state_scope scope;
    void *data;          /* NULL for a history */
    ax_history *history; /* NULL for anything else */
    bool is_counter;
    int64_t min, max;

    bool is_per_channel;
    ax_per_channel shape; /* with no zeros for `layers` and `parts` */
    bool copies_on_modify;
    bool is_saved; /* this request can undo any change to it */
} ax_block;

/* The input whose channels it has values for. */
static inline unsigned ax_block_port(const ax_block *block)
{
    return block->scope == AX_KEEP_WITH_INPUT_1;
}

static inline bool ax_block_is_calibration(const ax_block *block)
{
    return block->scope == AX_KEEP_AS_CALIBRATION;
}

/* A block for each channel of `layout`, seen as outer x length x inner around one of its dimensions. In a
 * history, that is one row. */
ax_split ax_block_split(const ax_block *block, const ax_layout *layout, int dim);

/* Its contents, not copied. A history is (rows, width). */
ax_tensor ax_block_contents(const ax_block *block);

/* Whether it is all zeros, or a history with no rows. */
bool ax_block_is_blank(const ax_block *block);

/* Makes the transaction undo any change to a block that is no history. */
AX_MUST_CHECK ax_status ax_block_save(ax_context *context, ax_block *block);

/* Refuses contents of a type or a size that the block cannot take. `count` is the block's own, or what it
 * would be for other channels. */
AX_MUST_CHECK ax_status ax_block_check(ax_context *context, const ax_block *block, const ax_tensor *contents,
                                       size_t count);

/* The rest are for a protected instance. They check the contents, convert their type, and refuse a counter
 * that is out of its range. */

AX_MUST_CHECK ax_status ax_block_fill(ax_context *context, ax_block *block, const ax_tensor *contents);

/* Fills the channels that `matching` keeps. The others stay as they are, or in a history are zeros. */
AX_MUST_CHECK ax_status ax_block_fill_channels(ax_context *context, ax_block *block,
                                               const ax_tensor *contents, const ax_matching *matching,
                                               ax_split split);

/* Gives the channels that `matching` adds the block's value for a start. */
void ax_block_start_channels(ax_block *block, const ax_matching *matching, ax_split split);

/* Fills a history, for the elements that are newcomers, with those of a row of input. */
AX_MUST_CHECK ax_status ax_block_start_as_row(ax_context *context, ax_block *block, const bool *newcomers,
                                              const ax_chunk *chunk);

#endif
