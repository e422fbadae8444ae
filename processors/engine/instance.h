/* A node's processor, configured for given settings and layouts, with all the memory that it asked for. */
#ifndef AX_ENGINE_INSTANCE_H
#define AX_ENGINE_INSTANCE_H

#include "engine/plan.h"

/* Rows [head, tail) of `base` are live. That is the buffer, or, once a request has run out of room there,
 * a spill in the request's arena, which goes back to the buffer at commit. Committed rows are thus never
 * overwritten before then, and undoing is restoring this struct. */
struct ax_history {
    size_t row_bytes, capacity;
    bool grows, is_bookkeeping;
    char *buffer, *base;
    size_t buffer_rows, base_rows;
    size_t head, tail;
};

/* One named piece of state. */
typedef struct {
    const char *name;
    ax_dtype dtype;
    size_t count; /* elements; of a history, in one row */
    ax_state_scope scope;
    void *data;          /* NULL for a history */
    ax_history *history; /* NULL for anything else */
    bool is_counter;
    int64_t min, max;
} ax_block;

typedef struct {
    const ax_layout *given; /* as it arrives; NULL while unknown */
    const ax_layout *seen;  /* as the processor sees it, after any conversion */
    ax_hash_rule rule;
    uint64_t hash; /* of `seen`, under the rule */
} ax_port;

/* What an instance is built for, beside its node. */
typedef struct {
    const ax_layout *layouts[AX_MAX_PORTS];
    unsigned forgotten; /* bit i: port i stays unknown until its next chunk */
    size_t chunk_rows;  /* 0 if unknown */
} ax_inputs;

typedef struct {
    ax_arena arena; /* holds this struct too */
    ax_settings *settings;
    ax_port ports[AX_MAX_PORTS];
    unsigned forgotten;
    bool length_counts;
    size_t chunk_rows; /* 0 unless the length counts */

    bool is_configured; /* false while it waits to learn the length of a chunk */
    void *self;
    bool passes_through;
    const ax_layout *outputs[AX_MAX_PORTS];
    size_t block_count;
    ax_block *blocks;

    double delay;
    bool chunk_sensitive;
    ax_map facts;
} ax_instance;

/* Configures a fresh instance. An output that equals the predecessor's, if there is one, is that very
 * layout, so that later stages see no change. */
AX_MUST_CHECK ax_status ax_instance_new(ax_job *job, const ax_node *node, const ax_inputs *inputs,
                                        const ax_instance *predecessor, ax_instance **instance);

/* To be called once a fresh instance's state has been filled. */
AX_MUST_CHECK ax_status ax_instance_resume(ax_job *job, const ax_node *node, const ax_instance *predecessor,
                                           ax_instance *instance);

/* Takes an ax_instance, or NULL. */
void ax_instance_free(void *instance);

/* Makes the transaction undo whatever happens to the state from now on. */
AX_MUST_CHECK ax_status ax_instance_protect(ax_job *job, ax_instance *instance);

/* After a change to protected state: trims the histories, and finds room for what they keep. */
AX_MUST_CHECK ax_status ax_instance_settle(ax_job *job, ax_instance *instance);

/* The block called `name`, or NULL. */
ax_block *ax_instance_block(const ax_instance *instance, const char *name);

/* A block's contents, not copied. A history is (rows, width). */
ax_tensor ax_block_contents(const ax_block *block);

/* Replaces the contents of a block of a protected instance, converting their dtype. Refuses a wrong size,
 * and a counter out of its range. */
AX_MUST_CHECK ax_status ax_block_fill(ax_job *job, ax_block *block, const ax_tensor *contents);

/* The engine's side of a history. */
AX_MUST_CHECK ax_status ax_history_allocate(ax_job *job, ax_history *history);
AX_MUST_CHECK void *ax_history_add(ax_job *job, ax_history *history, size_t rows);
AX_MUST_CHECK ax_status ax_history_protect(ax_job *job, ax_history *history);
AX_MUST_CHECK ax_status ax_history_settle(ax_job *job, ax_history *history);

#endif
