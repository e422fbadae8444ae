/* Joins the dimensions that lie side by side into runs, and copies run by run. */
#include "api/strides.h"

#include <string.h>

typedef struct {
    int rank; /* of the dimensions outside a run */
    size_t shape[AX_MAX_RANK];
    ptrdiff_t strides[AX_MAX_RANK];
    size_t run_bytes;
} stride_plan;

static stride_plan plan_runs(const ax_chunk *chunk, const ptrdiff_t *strides)
{
    const ax_layout *layout = chunk->layout;
    stride_plan plan = {.run_bytes = ax_dtype_size(layout->dtype)};
    for (int i = 0; i < layout->rank; i++) {
        plan.shape[plan.rank] = i == layout->chunk_dim ? chunk->rows : layout->dims[i].length;
        plan.strides[plan.rank] = strides[i];
        plan.rank += plan.shape[plan.rank] != 1;
    }
    while (plan.rank && plan.strides[plan.rank - 1] == (ptrdiff_t)plan.run_bytes)
        plan.run_bytes *= plan.shape[--plan.rank];
    return plan;
}

/* Returns the end of what it wrote. */
static char *copy_runs(const stride_plan *plan, int dim, const char *from, char *to)
{
    if (dim == plan->rank)
        return mempcpy(to, from, plan->run_bytes);
    for (size_t i = 0; i < plan->shape[dim]; i++)
        to = copy_runs(plan, dim + 1, from + (ptrdiff_t)i * plan->strides[dim], to);
    return to;
}

ax_status ax_chunk_gather(ax_chunk *chunk, const ptrdiff_t *strides, size_t max_bytes, ax_arena *arena,
                          ax_error *error)
{
    size_t size = ax_chunk_bytes(chunk);
    stride_plan plan = plan_runs(chunk, strides);
    if (!size || !plan.rank)
        return AX_OK;
    if (size > max_bytes)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "message_too_large",
                            "the chunk has %zu bytes, and the limit is %zu (--max-message-bytes)", size,
                            max_bytes);
    char *gathered = ax_arena_alloc(arena, size, 1, error);
    if (!gathered)
        return error->code;
    bool is_transposed = plan.rank == 2 && plan.strides[0] == (ptrdiff_t)plan.run_bytes &&
                         plan.strides[1] == (ptrdiff_t)(plan.shape[0] * plan.run_bytes);
    if (is_transposed)
        ax_transpose(gathered, chunk->data, plan.shape[1], plan.shape[0], plan.run_bytes);
    else
        copy_runs(&plan, 0, chunk->data, gathered);
    chunk->data = gathered;
    return AX_OK;
}
