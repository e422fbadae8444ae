/* Builds stages only to learn what they would take and give, and leaves no trace of them. */
#ifndef AX_ENGINE_RUN_REHEARSAL_H
#define AX_ENGINE_RUN_REHEARSAL_H

#include "engine/state/instance.h"

/* Stands for one later request, and so has the limits of one. It must not move. */
typedef struct {
    ax_context *request;
    ax_context context;
    ax_transaction transaction;
    ax_arena arena;
    ax_error error;
    ax_report report;
    size_t credit; /* the present request's */
} ax_rehearsal;

void ax_rehearsal_begin(ax_rehearsal *rehearsal, ax_context *request);

/* Replaces `*instance`, which may be NULL, with one that lasts until the rehearsal ends. It fails only for a
 * limit. The inputs are a guess, so `*instance` stays if the stage does not suit them. */
AX_MUST_CHECK ax_status ax_rehearsal_build(ax_rehearsal *rehearsal, const ax_node *node,
                                           const ax_inputs *inputs, ax_instance **instance);

void ax_rehearsal_end(ax_rehearsal *rehearsal);

#endif
