/* Puts the dimensions in another order. */
#include <string.h>

#include "stages/shape/gather.h"
#include "support/along.h"

typedef struct {
    ax_value axes;
    int order;
} settings;

typedef struct {
    ax_gather gather;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axes), .preset = "none",
     .help =
         "The dimensions in their new order, by name or position. One \"...\" stands for those not listed, "
         "which otherwise come last."},
    {AX_FIELD(settings, order), .preset = "none", .choices = AX_LIST("C", "F"), .live = true,
     .help = "Has no effect: data is always row-major."},
    {0},
};

static bool is_ellipsis(const ax_value *item)
{
    const char *text = ax_value_text(item);
    return text && strcmp(text, "...") == 0;
}

static ax_status check(ax_stage *stage, const void *values)
{
    const ax_value *axes = &((const settings *)values)->axes;
    bool valid = axes->kind == AX_VALUE_NONE || axes->kind == AX_VALUE_LIST;
    size_t ellipses = 0;
    for (size_t i = 0; axes->kind == AX_VALUE_LIST && i < axes->list.count; i++) {
        valid =
            valid && (ax_value_text(&axes->list.items[i]) || axes->list.items[i].kind == AX_VALUE_INTEGER);
        ellipses += is_ellipsis(&axes->list.items[i]);
    }
    if (!valid || ellipses > 1)
        return ax_fail(stage,
                       "axes is %s, but must be a list of names or positions, with at most one \"...\"",
                       ax_value_summarise(axes).text);
    return AX_OK;
}

static int find_dim(ax_stage *stage, const ax_layout *in, const ax_value *item)
{
    if (item->kind != AX_VALUE_INTEGER)
        return ax_require_dim(stage, in, "axes", ax_value_text(item));
    if (item->integer >= -in->rank && item->integer < in->rank)
        return (int)(item->integer < 0 ? item->integer + in->rank : item->integer);
    ax_fail(stage, "axes holds %s, but the input is %s", ax_value_summarise(item).text,
            ax_layout_summarise(in).text);
    return AX_NO_DIM;
}

static ax_status find_order(ax_stage *stage, const ax_value *axes, const ax_layout *in,
                            int order[AX_MAX_RANK])
{
    bool listed[AX_MAX_RANK] = {0};
    int count = 0, gap = -1;
    for (size_t i = 0; i < axes->list.count; i++) {
        if (is_ellipsis(&axes->list.items[i])) {
            gap = count;
            continue;
        }
        int dim = find_dim(stage, in, &axes->list.items[i]);
        if (dim == AX_NO_DIM)
            return ax_status_of(stage);
        if (listed[dim])
            return ax_fail(stage, "axes holds \"%s\" twice", in->dims[dim].name);
        listed[dim] = true;
        order[count++] = dim;
    }
    gap = gap < 0 ? count : gap;
    memmove(order + gap + in->rank - count, order + gap, (size_t)(count - gap) * sizeof *order);
    for (int dim = 0; dim < in->rank; dim++) {
        if (!listed[dim])
            order[gap++] = dim;
    }
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    if (options->axes.kind == AX_VALUE_NONE)
        return ax_pass_through(stage);
    int order[AX_MAX_RANK] = {0};
    AX_TRY(find_order(stage, &options->axes, in[0], order));
    ax_layout out = *in[0];
    for (int i = 0; i < out.rank; i++) {
        out.dims[i] = in[0]->dims[order[i]];
        if (order[i] == in[0]->chunk_dim)
            out.chunk_dim = i;
    }
    AX_TRY(ax_gather_dims(stage, in[0], order, false, &((instance *)memory)->gather));
    return ax_set_moved_output(stage, &out);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    ax_emission *out = ax_emit_gathered(stage, &((const instance *)memory)->gather, in, in->rows);
    return out ? ax_keep_row_axes(stage, out, in, "") : ax_status_of(stage);
}

AX_PROCESSOR(transpose, .summary = "Reorders the dimensions.",
             .details =
                 "No stage needs its dimensions in any order, so this is only for the reader of the output. "
                 "Moving just the chunk dimension costs nothing until the reply is made.",
             .examples = AX_LIST("transpose(axes=[ch, time])",
                                 "window(window_dur=0.004, window_shift=0.004, zero_pad_until=none) | "
                                 "transpose(axes=[\"...\", time])"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
             .takes = {AX_TAKES_ANY}, .state_version = 1, .check = check, .configure = configure, .run = run);
