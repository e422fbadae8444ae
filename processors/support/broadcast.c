/* Finds, once, where each element of a joint row comes from. */
#include "support/broadcast.h"

#include <string.h>

static ax_status refuse(ax_stage *stage, const ax_layout *const in[], const char *name, const char *rule)
{
    return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout", "its inputs are %s and %s; %.64s must %s",
                      ax_layout_summarise(in[0]).text, ax_layout_summarise(in[1]).text, name, rule);
}

static ax_status join_dim(ax_stage *stage, const ax_layout *const in[], const ax_dim *dim, ax_layout *joint)
{
    int at = ax_layout_find(joint, dim->name);
    if (at == AX_NO_DIM)
        return ax_layout_insert_dim(joint, joint->rank, *dim)
                   ? AX_OK
                   : refuse(stage, in, dim->name, "be in both, or the result has too many dimensions");
    if (at == joint->chunk_dim)
        return refuse(stage, in, dim->name, "be the chunk dimension of both or of neither");
    if (joint->dims[at].length == dim->length || dim->length == 1)
        return AX_OK;
    if (joint->dims[at].length != 1)
        return refuse(stage, in, dim->name, "have the same length in both, or the length 1 in one");
    ax_layout_replace_dim(joint, at, dim->length, dim->axis);
    return AX_OK;
}

static const size_t *find_sources(ax_stage *stage, const ax_layout *joint, size_t width, const ax_layout *in)
{
    size_t *sources = ax_spend(stage, 64.0 * (double)width * in->rank) == AX_OK
                          ? ax_derived(stage, width, sizeof *sources)
                          : NULL;
    if (!sources)
        return NULL;
    for (int dim = 0; dim < in->rank; dim++) {
        if (dim == in->chunk_dim || in->dims[dim].length == 1)
            continue;
        ax_split to = ax_layout_split(joint, ax_layout_find(joint, in->dims[dim].name));
        size_t step = ax_layout_split(in, dim).inner;
        for (size_t i = 0; i < width; i++)
            sources[i] += i / to.inner % to.length * step;
    }
    bool is_same = width == in->width;
    for (size_t i = 0; is_same && i < width; i++)
        is_same = sources[i] == i;
    return is_same ? NULL : sources;
}

ax_status ax_broadcast_configure(ax_stage *stage, const ax_layout *const in[], ax_broadcast *plan,
                                 ax_layout *joint)
{
    *joint = *in[0];
    for (int dim = 0; dim < in[1]->rank; dim++) {
        if (dim != in[1]->chunk_dim)
            AX_TRY(join_dim(stage, in, &in[1]->dims[dim], joint));
    }
    plan->width = 1;
    for (int dim = 0; dim < joint->rank; dim++) {
        if (dim != joint->chunk_dim)
            plan->width = ax_size_multiply(plan->width, joint->dims[dim].length);
    }
    joint->width = plan->width;
    for (unsigned port = 0; port < AX_MAX_PORTS; port++)
        plan->sources[port] = find_sources(stage, joint, plan->width, in[port]);
    return ax_status_of(stage);
}

/* Inlined with each size, so that a copy is one move. */
static inline void gather(char *to, const char *from, const size_t *sources, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + sources[i] * size, size);
}

const void *ax_broadcast_rows(ax_stage *stage, const ax_broadcast *plan, const ax_rows *rows, size_t count)
{
    const size_t *sources = plan->sources[rows->backlog->port];
    if (!sources)
        return rows->data;
    size_t size = ax_dtype_size(rows->backlog->layout->dtype),
           elements = ax_size_multiply(count, plan->width);
    char *joint = ax_spend(stage, 8.0 * (double)elements) == AX_OK ? ax_scratch(stage, elements, size) : NULL;
    for (size_t row = 0; joint && row < count; row++) {
        char *to = joint + row * plan->width * size;
        const char *from = rows->data + row * rows->backlog->row_bytes;
        if (size == sizeof(float))
            gather(to, from, sources, plan->width, sizeof(float));
        else if (size == sizeof(double))
            gather(to, from, sources, plan->width, sizeof(double));
        else
            gather(to, from, sources, plan->width, size);
    }
    return joint;
}
