/* The engine's side of a processor's handle, as far as it needs no instance: in `check`, `expand` and
 * `migrate`. */
#ifndef AX_ENGINE_PLAN_HANDLE_H
#define AX_ENGINE_PLAN_HANDLE_H

#include "engine/plan/context.h"

/* Its first failure is in the context's error. */
struct ax_stage {
    ax_context *context;
    const char *owner; /* the stage that the user wrote */
    unsigned input_count;
    bool is_rebuilt;       /* it is being configured in a running stream */
    const char *expansion; /* after `expand` */
};

static inline ax_stage ax_stage_begin(ax_context *context, const char *owner, unsigned input_count)
{
    context->error->code = AX_OK;
    return (ax_stage){context, owner, input_count};
}

/* The outcome of a callback that returned `status`. */
AX_MUST_CHECK ax_status ax_stage_end(ax_stage *stage, ax_status status);

/* Puts a stage's name before the error's message. */
ax_status ax_blame_stage(ax_error *error, const char *name);

#endif
