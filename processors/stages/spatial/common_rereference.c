/* Subtracts from each channel the mean or the median of its group. */
#include <string.h>

#include "numerics/kernels/reference.h"
#include "stages/spatial/channels.h"
#include "support/binding.h"
#include "support/channel_list.h"
#include "support/probe.h"

enum {
    MODE_MEAN,
    MODE_MEDIAN,
    MODE_PASSTHROUGH,
};

typedef struct {
    int mode;
    const char *axis;
    bool include_current;
    ax_value channel_groups, bad_channels;
    ax_numbers radius;
    int64_t min_neighbours;
} settings;

typedef struct {
    const settings *options;
    const ax_rereference_kernels *kernels;
    ax_along along;
    size_t sample_bytes, group_count;
    ax_channel_group *groups;
    bool leaves_some;         /* channels that no group writes */
    ax_neighbours neighbours; /* with a radius, instead of groups */
    const ax_montage_kernels *local_kernels;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, mode), .preset = "mean", .choices = AX_LIST("mean", "median", "passthrough"),
     .live = true, .help = "The statistic that serves as the reference."},
    AX_CHANNEL_AXIS_SETTING(settings),
    {AX_FIELD(settings, include_current), .preset = "true", .live = true,
     .help = "If false, the result for n channels is scaled by n / (n - 1), which takes each channel out of "
             "its own mean."},
    {AX_FIELD(settings, channel_groups), .preset = "none", .live = true,
     .help = "Groups with a reference of their own: lists of indices, or the columns of the channel map on "
             "which a group agrees. A channel in no group is unchanged."},
    {AX_FIELD(settings, bad_channels), .preset = "none", .live = true,
     .help =
         "Channels that are left out of the reference, but still re-referenced: indices, labels, or regular "
         "expressions such as \"EOG.*\"."},
    {AX_FIELD(settings, radius), .preset = "none", .min = 0, .max = AX_MOST_MICROMETRES, .unit = "um",
     .live = true,
     .help = "[inner, outer] gives each channel a reference of its own: the channels of its shank that are "
             "further "
             "than inner and no further than outer, by the channel map's x and y."},
    {AX_FIELD(settings, min_neighbours), .preset = "5", .min = 0, .max = 1e6, .live = true,
     .help = "A channel with fewer neighbours within `radius` takes the nearest beyond it too."},
    {0},
};

static ax_status check(ax_stage *stage, const void *values)
{
    const settings *options = values;
    const ax_numbers *radius = &options->radius;
    if (radius->values && (radius->count != 2 || radius->values[0] >= radius->values[1]))
        return ax_fail(stage, "radius must be [inner, outer], with inner below outer");
    if (radius->values && options->channel_groups.kind != AX_VALUE_NONE)
        return ax_fail(stage, "takes radius or channel_groups, but not both");
    AX_TRY(ax_check_channel_list(stage, "bad_channels", &options->bad_channels));
    return ax_check_channel_groups(stage, &options->channel_groups);
}

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)port;
    ax_along_key(in, ((const settings *)values)->axis, state_key);
}

static bool starts_run(const size_t *group_of, const bool *is_bad, size_t channel)
{
    return channel == 0 || group_of[channel] != group_of[channel - 1] ||
           is_bad[channel] != is_bad[channel - 1];
}

static ax_status build_groups(ax_stage *stage, instance *self, ax_channel_groups found, const bool *is_bad)
{
    self->group_count = found.count;
    self->groups = ax_derived(stage, found.count, sizeof *self->groups);
    ax_channel_run **ends = ax_scratch(stage, found.count, sizeof *ends);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < self->along.length; i++) {
        if (found.group_of[i] == AX_NO_GROUP) {
            self->leaves_some = true;
            continue;
        }
        self->groups[found.group_of[i]].run_count += starts_run(found.group_of, is_bad, i);
        self->groups[found.group_of[i]].contributors += !is_bad[i];
    }
    for (size_t i = 0; i < found.count; i++)
        self->groups[i].runs = ends[i] = ax_derived(stage, self->groups[i].run_count, sizeof *ends[i]);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < self->along.length; i++) {
        size_t group = found.group_of[i];
        if (group == AX_NO_GROUP)
            continue;
        if (starts_run(found.group_of, is_bad, i))
            *ends[group]++ = (ax_channel_run){.first = i, .contributes = !is_bad[i]};
        ends[group][-1].count++;
    }
    return AX_OK;
}

static ax_status find_groups(ax_stage *stage, instance *self, const ax_dim *dim, const bool *is_bad)
{
    size_t unreferenced = 0;
    ax_channel_groups found;
    AX_TRY(ax_resolve_channel_groups(stage, &self->options->channel_groups, dim, self->along.length, &found));
    AX_TRY(build_groups(stage, self, found, is_bad));
    for (size_t i = 0; i < self->group_count; i++)
        unreferenced += self->groups[i].contributors == 0;
    if (unreferenced) {
        self->leaves_some = true;
        ax_notify(stage, "no_reference", "%zu of the groups hold only bad_channels, and are unchanged",
                  unreferenced);
    }
    ax_fact_integer(stage, "groups", (int64_t)self->group_count);
    return ax_status_of(stage);
}

static ax_status find_neighbours(ax_stage *stage, instance *self, const ax_dim *dim, const bool *is_bad)
{
    const double *radius = self->options->radius.values;
    ax_ring ring = {radius[0], radius[1], (size_t)self->options->min_neighbours, is_bad};
    ax_probe probe;
    AX_TRY(ax_read_probe(stage, dim, &probe));
    AX_TRY(ax_find_neighbours(stage, &probe, ring, &self->neighbours));
    size_t unreferenced = 0;
    for (size_t i = 0; i < probe.channels; i++)
        unreferenced += self->neighbours.lists[i].count == 0;
    if (unreferenced)
        ax_notify(stage, "no_reference", "%zu of the channels have no neighbours, and are unchanged",
                  unreferenced);
    ax_fact_integer(stage, "most_neighbours", (int64_t)self->neighbours.most);
    return ax_status_of(stage);
}

static bool has_indices(const ax_value *setting)
{
    bool has = setting->kind != AX_VALUE_NONE && setting->kind != AX_VALUE_LIST && !ax_value_text(setting);
    for (size_t i = 0; setting->kind == AX_VALUE_LIST && i < setting->list.count; i++)
        has |= has_indices(&setting->list.items[i]);
    return has;
}

static double vector_operations(const instance *self)
{
    bool by_median = self->options->mode == MODE_MEDIAN;
    double each = self->options->radius.values ? (by_median ? 10 : 2) * (double)(self->neighbours.most + 8)
                                               : (by_median ? 40 : 4);
    return each * (double)self->along.length;
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    if (options->mode == MODE_PASSTHROUGH)
        return ax_pass_through(stage);
    if (options->mode == MODE_MEDIAN && ax_dtype_is_complex(in[0]->dtype))
        return ax_fail(stage, "mode is median, which complex data does not have; use mean");
    AX_TRY(ax_along_resolve(stage, in[0], options->axis, &self->along));
    self->options = options;
    self->kernels = ax_rereference_kernels_for(ax_simd_of(stage), in[0]->dtype);
    self->local_kernels = ax_montage_kernels_for(ax_simd_of(stage), in[0]->dtype);
    self->sample_bytes = ax_dtype_size(ax_dtype_of_part(in[0]->dtype));

    const ax_dim *dim = &in[0]->dims[self->along.dim];
    const bool *is_bad =
        ax_pick_channels(stage, "bad_channels", &options->bad_channels, dim, self->along.length);
    AX_TRY(ax_status_of(stage));
    AX_TRY((options->radius.values ? find_neighbours : find_groups)(stage, self, dim, is_bad));
    if (has_indices(&options->bad_channels))
        ax_notice_positions(stage, "bad_channels", in[0], self->along.dim);
    if (has_indices(&options->channel_groups))
        ax_notice_positions(stage, "channel_groups", in[0], self->along.dim);
    ax_expect_work(stage, vector_operations(self) * ax_along_vectors(&self->along, in[0]), 1);
    ax_mark_mixing(stage);
    ax_set_output(stage, 0, in[0]);
    return ax_status_of(stage);
}

typedef struct {
    const instance *self;
    char *out;
    const char *in;
} referencing;

static ax_montage_rows rows_between(const referencing *all, size_t first, size_t end)
{
    size_t width = all->self->along.length, skipped = first * width * all->self->sample_bytes;
    return (ax_montage_rows){all->out + skipped, all->in + skipped, end - first, width};
}

static void subtract_groups(const void *job, size_t first, size_t end, void *scratch)
{
    const instance *self = ((const referencing *)job)->self;
    ax_montage_rows part = rows_between(job, first, end);
    bool exclude_self = !self->options->include_current;
    if (self->leaves_some)
        memcpy(part.out, part.in, part.rows * part.width * self->sample_bytes);
    for (const ax_channel_group *group = self->groups; group < self->groups + self->group_count; group++) {
        if (group->contributors == 0)
            continue;
        if (self->options->mode == MODE_MEDIAN)
            self->kernels->subtract_median(group, exclude_self, part.out, part.in, part.rows, part.width,
                                           scratch);
        else
            self->kernels->subtract_mean(group, exclude_self, part.out, part.in, part.rows, part.width);
    }
}

static ax_status rereference(ax_stage *stage, const void *memory, void *out, const void *in, size_t rows)
{
    const instance *self = memory;
    size_t width = self->along.length;
    bool by_median = self->options->mode == MODE_MEDIAN;
    ax_work work = {rows, (double)rows * vector_operations(self),
                    .scratch_bytes = by_median ? (3 * width + AX_MEDIAN_SLACK) * self->sample_bytes : 0};
    return ax_share(stage, subtract_groups, &(referencing){self, out, in}, work);
}

static void subtract_neighbours(const void *job, size_t first, size_t end, void *scratch)
{
    const instance *self = ((const referencing *)job)->self;
    ax_montage_rows part = rows_between(job, first, end);
    self->local_kernels->subtract_neighbours(&part, &self->neighbours, self->options->mode == MODE_MEDIAN,
                                             scratch);
}

static ax_status rereference_locally(ax_stage *stage, const void *memory, void *out, const void *in,
                                     size_t rows)
{
    const instance *self = memory;
    size_t width = self->along.length;
    ax_work work = {rows, (double)rows * vector_operations(self), .step = AX_MONTAGE_TILE_ROWS,
                    .scratch_bytes = ax_montage_scratch(width, &self->neighbours) * self->sample_bytes};
    return ax_share(stage, subtract_neighbours, &(referencing){self, out, in}, work);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    void *out = ax_emit_like(stage, in);
    if (!out)
        return ax_status_of(stage);
    return ax_map_channels(stage, &self->along, self->along.length,
                           self->options->radius.values ? rereference_locally : rereference, self, out, in);
}

AX_PROCESSOR(
    common_rereference, .summary = "Subtracts the mean or the median of the channels from each one.",
    .details =
        "Each sample has its own reference, made from the channels of the group that are finite "
        "and not in bad_channels, so a NaN stays in its channel. The mean is summed in float64. With "
        "`radius` it is SpikeInterface's local common reference, in which no channel is its own neighbour.",
    .chunking = "if axis is the chunk dimension",
    .keywords = AX_LIST("car", "cmr", "reref", "averagereference"),
    .examples = AX_LIST("common_rereference", "common_rereference(mode=median)",
                        "common_rereference(include_current=false, bad_channels=[c1])",
                        "common_rereference(mode=median, channel_groups=[[0, 2]])"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = key, .configure = configure,
    .run = run);
