/* Follows channels by their labels, along the one dimension that has changed. */
#include "engine/state/remap.h"

#include <string.h>

static ax_status match_dims(ax_context *context, const ax_dim *before, const ax_dim *after, ax_remap *remap)
{
    const ax_coords *from = ax_dim_coords(before), *to = ax_dim_coords(after);
    if (!ax_label_column(from) || !ax_label_column(to)) {
        remap->obstacle = "its channels have no labels";
        /* Channels that only gain labels stay where they are. */
        remap->spares_calibration = !ax_label_column(from) && before->length == after->length;
        return AX_OK;
    }
    if (context->matched_from != from || context->matched_to != to) {
        ax_names earlier, later;
        ax_matching *matching = ax_arena_alloc(context->arena, 1, sizeof *matching, context->error);
        if (!matching)
            return AX_RESOURCE_EXHAUSTED;
        AX_TRY(ax_dim_labels(before, context->arena, &earlier, context->error));
        AX_TRY(ax_dim_labels(after, context->arena, &later, context->error));
        AX_TRY(ax_match_labels(earlier, later, context->arena, matching, context->error));
        context->matched_from = from;
        context->matched_to = to;
        context->matching = matching;
    }
    const ax_matching *matching = context->matching;
    if (matching->repeated) {
        remap->obstacle = "a label is repeated";
        remap->spares_calibration = true;
    }
    bool stays =
        matching->repeated ? ax_names_equal(matching->from, matching->to) : ax_matching_is_identity(matching);
    remap->matching = stays ? NULL : matching;
    return AX_OK;
}

ax_status ax_remap_find(ax_context *context, const ax_layout *before, const ax_layout *after, ax_remap *remap)
{
    bool has_same_dims = before->rank == after->rank && before->chunk_dim == after->chunk_dim;
    int changes = 0;
    *remap = (ax_remap){.dim = AX_NO_DIM};
    for (int dim = 0; has_same_dims && dim < after->rank; dim++) {
        has_same_dims = strcmp(before->dims[dim].name, after->dims[dim].name) == 0;
        if (dim != after->chunk_dim && !ax_dim_is_same(&before->dims[dim], &after->dims[dim])) {
            remap->dim = dim;
            changes++;
        }
    }
    if (!has_same_dims)
        remap->obstacle = "the dimensions changed";
    else if (changes > 1)
        remap->obstacle = "more than one dimension changed";
    else if (changes == 1)
        return match_dims(context, &before->dims[remap->dim], &after->dims[remap->dim], remap);
    return AX_OK;
}

ax_status ax_remap_block(ax_context *context, const ax_remap *remap, const ax_block *from,
                         const ax_instance *heir, ax_block *to)
{
    ax_tensor contents = ax_block_contents(from);
    if (!remap->matching || !to->is_per_channel)
        return ax_block_fill(context, to, &contents);
    ax_split split = ax_block_split(to, heir->ports[ax_block_port(to)].seen, remap->dim);
    AX_TRY(ax_block_fill_channels(context, to, &contents, remap->matching, split));
    ax_block_start_channels(to, remap->matching, split);
    return AX_OK;
}

ax_status ax_remap_newcomers(ax_context *context, const ax_remap *remap, const ax_instance *donor,
                             ax_instance *heir)
{
    const ax_layout *layout = heir->ports[0].seen;
    const bool *earlier = donor->progress.newcomers;
    if (!earlier && !(remap->matching && remap->matching->added.count))
        return AX_OK;
    bool *newcomers = ax_arena_alloc(&heir->arena, layout->width, sizeof *newcomers, context->error);
    if (!newcomers || (!earlier && !(earlier = ax_arena_zeroed(context->arena, donor->ports[0].seen->width,
                                                               sizeof *earlier, context->error))))
        return AX_RESOURCE_EXHAUSTED;
    if (remap->matching) {
        ax_split split = ax_layout_split(layout, remap->dim);
        ax_matching_copy(remap->matching, memset(newcomers, true, layout->width), earlier, split.outer,
                         split.inner);
    } else if (layout->width == donor->ports[0].seen->width) {
        memcpy(newcomers, earlier, layout->width);
    } else {
        return AX_OK;
    }
    heir->progress.newcomers = newcomers;
    return AX_OK;
}
