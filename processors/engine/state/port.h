/* One input of an instance: its layout as it arrives, and as the processor sees it. */
#ifndef AX_ENGINE_STATE_PORT_H
#define AX_ENGINE_STATE_PORT_H

#include "engine/plan/handle.h"
#include "engine/plan/settings.h"

typedef struct {
    const ax_layout *given;   /* NULL while unknown */
    const ax_layout *seen;    /* after any conversion and binding */
    const ax_layout *made_of; /* the part of `seen` that goes into the outputs */
    ax_hash_rule rule;
    uint64_t hash; /* of `seen`, under the rule */
    bool length_counts, binds_to_model;

    int channel_dim;            /* of `seen`; along which any binding runs */
    const ax_matching *binding; /* from the given channels to the seen ones; NULL unless they differ */
    bool is_square;             /* that also runs along the next dimension */
} ax_port;

/* Fills a zeroed port. `model_labels` are what it is bound to if its key asks for the model's. What it needs
 * goes in `arena`. */
AX_MUST_CHECK ax_status ax_port_open(ax_stage *stage, ax_port *port, unsigned number,
                                     const ax_settings *settings, const ax_layout *given,
                                     ax_names model_labels, ax_arena *arena);
void ax_port_close(ax_port *port);

/* Whether a bound channel is missing from the input, and so counts as 0. */
static inline bool ax_port_lacks(const ax_port *port, size_t channel)
{
    return port->binding && port->binding->sources[channel] == AX_UNMATCHED;
}

/* Puts the channels of a chunk, which already has the seen dtype, in the bound order. */
AX_MUST_CHECK ax_status ax_port_gather(ax_context *context, const ax_port *port, ax_chunk *chunk);

#endif
