/* All that an engine knows, as plain data, for the host to encode as a snapshot. */
#ifndef AX_ENGINE_SAVED_H
#define AX_ENGINE_SAVED_H

#include "engine/engine.h"

/* What a chain knows of one input of the pipeline. */
typedef struct {
    const ax_layout *layout; /* NULL before its first chunk */
    bool has_next_offset;
    double next_offset, last_offset;
    uint64_t reset_run; /* how many chunks running have changed the layout */
    uint64_t stall_run; /* how many chunks running have not advanced the offset */
    ax_tensor held;     /* each channel's last finite value; AX_TEXT and no data if none are held */
} ax_saved_input;

/* One primitive stage that has been configured. */
typedef struct {
    const char *name; /* "outer/inner" inside a composite */
    size_t input_count;
    const ax_layout *const *inputs; /* NULL where unknown */
    uint32_t forgotten_inputs;      /* bit i: input i stays unknown until its next chunk */
    uint64_t chunk_rows;            /* 0 unless it was configured for a length of chunk */
    ax_stage_state state;           /* a history is a block of (rows, width) */
    ax_tensor newcomers; /* whether each element of a row joins with the next chunk; AX_TEXT if none does */
    bool has_end_of_input;
    double end_of_input;
} ax_saved_stage;

typedef struct {
    size_t input_count;
    const ax_saved_input *inputs;
    size_t stage_count;
    const ax_saved_stage *stages;
} ax_saved_chain;

/* State that waits for a stream, or for channels. */
typedef struct {
    const char *stage;
    const char *key; /* NULL for any */
    ax_stage_state state;
    bool was_taken;
} ax_saved_load;

typedef struct {
    ax_pipeline pipeline; /* as a list of stages */
    ax_session_options options;
    size_t chain_count;
    const ax_saved_chain *chains;
    size_t load_count;
    const ax_saved_load *loads;
} ax_saved_engine;

/* The result points into the engine, and is valid until that changes. The same layout pointer often
 * recurs, and layouts share coordinates. Every field of a layout matters, `form` and `streams` too. */
AX_MUST_CHECK ax_status ax_engine_save(const ax_engine *engine, ax_arena *arena, ax_saved_engine *saved,
                                       ax_error *error);

/* Like ax_engine_new, and under the same limits. Layouts must be frozen and tensors of their stated size;
 * all else is checked, and any mismatch refuses the whole: as FAILED_PRECONDITION if a newer release saved
 * it, and otherwise as DATA_LOSS. */
AX_MUST_CHECK ax_status ax_engine_restore(const ax_engine_host *host, const ax_saved_engine *saved,
                                          ax_transaction *transaction, ax_engine **engine);

#endif
