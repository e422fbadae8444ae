/* Refers channels to chosen others: all to the mean of a few, or each to a partner. */
#include "numerics/kernels/montage.h"
#include "stages/spatial/channels.h"
#include "support/channel_list.h"

typedef struct {
    ax_value to, pairs;
    const char *axis;
} settings;

typedef struct {
    const ax_montage_kernels *kernels;
    ax_along along;
    ax_neighbour_list reference;
    const size_t *pairs; /* NULL with `to` */
    size_t outputs;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, to), .preset = "none", .live = true,
     .help = "The channels whose mean is the new reference: labels, patterns or indices."},
    {AX_FIELD(settings, pairs), .preset = "none", .live = true,
     .help = "Instead of `to`, bipolar pairs such as [[Fp1, F7], [F7, T7]]. Each gives the first less the "
             "second, labelled as in Fp1-F7."},
    AX_CHANNEL_AXIS_SETTING(settings),
    {0},
};

/* One channel may be given without brackets. */
static ax_value as_list(const ax_value *value)
{
    double number;
    bool is_single = ax_value_text(value) || ax_value_number(value, &number);
    return is_single ? (ax_value){AX_VALUE_LIST, .list = {1, value}} : *value;
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    const ax_value to = as_list(&given->to), *pairs = &given->pairs;
    if ((to.kind == AX_VALUE_NONE) == (pairs->kind == AX_VALUE_NONE))
        return ax_fail(stage, "needs one of to=[M1, M2] and pairs=[[Fp1, F7], ...], but not both");
    if (pairs->kind == AX_VALUE_NONE)
        return ax_check_channel_list(stage, "to", &to);
    bool valid = pairs->kind == AX_VALUE_LIST && pairs->list.count > 0;
    for (size_t i = 0; valid && i < pairs->list.count; i++)
        valid = pairs->list.items[i].kind == AX_VALUE_LIST && pairs->list.items[i].list.count == 2;
    return valid ? AX_OK
                 : ax_fail(stage, "pairs is %s, but must be a list of pairs, such as [[Fp1, F7], [F7, T7]]",
                           ax_value_summarise(pairs).text);
}

static ax_status find_reference(ax_stage *stage, instance *self, ax_value to, const ax_dim *dim)
{
    const bool *picked = ax_pick_channels(stage, "to", &to, dim, dim->length);
    size_t *members = ax_derived(stage, dim->length, sizeof *members);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < dim->length; i++) {
        if (picked[i])
            members[self->reference.count++] = i;
    }
    self->reference.members = members;
    self->outputs = dim->length;
    return self->reference.count ? AX_OK : ax_fail(stage, "to is empty, but must name at least one channel");
}

static ax_status find_pairs(ax_stage *stage, instance *self, const ax_value *given, ax_layout *out)
{
    const ax_dim *dim = &out->dims[self->along.dim];
    size_t count = self->outputs = given->list.count;
    const char *const *names = ax_channel_names(stage, dim, dim->length);
    size_t *pairs = ax_derived(stage, count, 2 * sizeof *pairs);
    const char **labels = ax_scratch(stage, count, sizeof *labels);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < count; i++) {
        for (size_t side = 0; side < 2; side++)
            AX_TRY(ax_pick_channel(stage, "pairs", &given->list.items[i].list.items[side], dim, dim->length,
                                   &pairs[2 * i + side]));
        labels[i] = ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%s-%s", names[pairs[2 * i]],
                                    names[pairs[2 * i + 1]]);
        AX_TRY(ax_status_of(stage));
    }
    self->pairs = pairs;
    const ax_coords *coords =
        ax_coords_list(ax_arena_of(stage), dim->name, "", AX_TEXT, labels, count, ax_error_of(stage));
    AX_TRY(ax_status_of(stage));
    ax_layout_replace_dim(out, self->along.dim, count, ax_coordinate_axis(coords));
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    if (given->axis && in[0]->chunk_dim != AX_NO_DIM &&
        ax_layout_find(in[0], given->axis) == in[0]->chunk_dim)
        return ax_fail(stage, "axis is \"%s\", the chunk dimension, but must be that of the channels",
                       given->axis);
    AX_TRY(ax_along_resolve(stage, in[0], given->axis, &self->along));
    self->kernels = ax_montage_kernels_for(ax_simd_of(stage), in[0]->dtype);
    ax_layout out = *in[0];
    if (given->pairs.kind == AX_VALUE_NONE)
        AX_TRY(find_reference(stage, self, as_list(&given->to), &in[0]->dims[self->along.dim]));
    else
        AX_TRY(find_pairs(stage, self, &given->pairs, &out));
    size_t terms = self->pairs ? self->outputs : self->reference.count;
    ax_spend_per_row(stage, 8 * (double)terms * ax_along_vectors(&self->along, in[0]));
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

static ax_status subtract(ax_stage *stage, const void *memory, void *out, const void *in, size_t rows)
{
    (void)stage;
    const instance *self = memory;
    ax_montage_rows job = {out, in, rows, self->along.length};
    if (self->pairs)
        self->kernels->subtract_pairs(&job, self->pairs, self->outputs);
    else
        self->kernels->subtract_listed(&job, self->reference);
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_emission *out = ax_emit(stage, 0, in, in->rows);
    if (!out)
        return ax_status_of(stage);
    const char *replaced = self->pairs ? in->layout->dims[self->along.dim].name : "";
    AX_TRY(ax_keep_row_axes(stage, out, in, replaced));
    return ax_map_channels(stage, &self->along, self->outputs, subtract, self, out->data, in);
}

AX_PROCESSOR(
    rereference, .summary = "Refers channels to chosen others, or makes bipolar pairs of them.",
    .details = "With `to`, every channel stays, those of the reference too, as with MNE's set_eeg_reference. "
               "With `pairs`, only the pairs come out. A sample of the reference that is not finite spoils "
               "every channel that refers to it. For the mean of all channels, use `common_rereference`.",
    .keywords = AX_LIST("bipolar", "montage", "mastoids", "seteegreference"),
    .examples = AX_LIST("rereference(to=[c0, c1])", "rereference(pairs=[[c0, c1], [c1, c2]])",
                        "rereference(to=\"c[12]\")"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_COMPLEX}, .stateless = true, .check = check, .configure = configure, .run = run);
