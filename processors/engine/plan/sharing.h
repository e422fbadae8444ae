/* Shares heavy work among the host's threads: that of stages, and the engine's own passes over samples. */
#ifndef AX_ENGINE_PLAN_SHARING_H
#define AX_ENGINE_PLAN_SHARING_H

#include "engine/plan/context.h"

/* As ax_share, but it spends nothing, and cannot fail unless the work needs scratch. */
ax_status ax_share_work(ax_context *context, ax_part *part, const void *job, ax_work work);

/* The work of one light step for each of `count` samples, such as a conversion. */
static inline ax_work ax_pass_over(size_t count)
{
    return (ax_work){count, 8 * (double)count, .step = AX_ALIGNMENT};
}

/* As memmove, and returns `to`. */
void *ax_share_move(ax_context *context, void *to, const void *from, size_t bytes);

#endif
