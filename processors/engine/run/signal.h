/* The chunks that pass between stages during one request. */
#ifndef AX_ENGINE_RUN_SIGNAL_H
#define AX_ENGINE_RUN_SIGNAL_H

#include "engine/state/rebuild.h"

/* A chunk on a signal. */
typedef struct ax_message {
    ax_emission emission;
    const void *converted;   /* its data in the type for arithmetic, once some stage has wanted that */
    const ax_cause *lineage; /* a change that comes just before it, or NULL */
    struct ax_message *next;
} ax_message;

typedef struct {
    const ax_layout *layout; /* that its source now has */
    ax_message *first, *last;
    const ax_cause *lineage; /* a change that comes after the last chunk, or NULL */
} ax_signal;

/* The handle in `run`, `finish` and `fit`. */
typedef struct {
    ax_instance_handle handle;
    ax_signal *outputs;
    bool other_input_follows;
    ax_map source_attrs;
} ax_run_handle;

/* Notes a change of lineage, which the signal's next chunk will carry. */
AX_MUST_CHECK ax_status ax_signal_note(ax_context *context, ax_signal *signal, ax_cause lineage);

/* After a callback that was given `in`: takes out the chunks after `since` that have no rows, and keeps the
 * buffers of the rest until `last_reader` has run. */
void ax_signal_settle(ax_context *context, ax_signal *signal, ax_message *since, const ax_chunk *in,
                      size_t last_reader);

#endif
