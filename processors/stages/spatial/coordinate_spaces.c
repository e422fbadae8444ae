/* Converts pairs of values between Cartesian and polar coordinates. */
#include "numerics/kernels/polar.h"
#include "stages/spatial/channels.h"

enum {
    CARTESIAN_TO_POLAR,
    POLAR_TO_CARTESIAN,
};

typedef struct {
    int mode;
    const char *axis;
} settings;

typedef struct {
    ax_along along;
    void (*kernel)(void *out, const void *in, size_t pairs);
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, mode), .preset = "cart2pol", .choices = AX_LIST("cart2pol", "pol2cart"),
     .help = "From (x, y) to (r, theta), or back. theta is in radians, from -pi to pi."},
    AX_CHANNEL_AXIS_SETTING(settings),
    {0},
};

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)port;
    ax_along_key(in, ((const settings *)values)->axis, state_key);
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    static const char *const labels[][2] = {{"r", "theta"}, {"x", "y"}};
    const settings *options = values;
    instance *self = memory;
    AX_TRY(ax_along_resolve(stage, in[0], options->axis, &self->along));
    const ax_polar_kernels *kernels = ax_polar_kernels_for(ax_simd_of(stage), in[0]->dtype);
    self->kernel = options->mode == CARTESIAN_TO_POLAR ? kernels->from_cartesian : kernels->to_cartesian;
    ax_layout out = *in[0];
    ax_dim *dim = &out.dims[self->along.dim];
    if (self->along.length != 2)
        return ax_fail(stage, "axis is \"%s\", which has %zu entries, but needs 2", dim->name,
                       self->along.length);
    if (dim->axis.kind == AX_AXIS_COORDINATE)
        dim->axis.coords = ax_coords_list(ax_arena_of(stage), dim->name, dim->axis.coords->unit, AX_TEXT,
                                          labels[options->mode], 2, ax_error_of(stage));
    ax_spend_per_row(stage, 50 * ax_along_vectors(&self->along, in[0]));
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

static ax_status convert(ax_stage *stage, const void *memory, void *out, const void *in, size_t pairs)
{
    (void)stage;
    ((const instance *)memory)->kernel(out, in, pairs);
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    void *out = ax_emit_like(stage, in);
    return out ? ax_map_channels(stage, &self->along, 2, convert, self, out, in) : ax_status_of(stage);
}

AX_PROCESSOR(
    coordinate_spaces, .summary = "Converts between Cartesian and polar coordinates.",
    .details = "The dimension must have two entries. If it has labels, they become r and theta, or x and y.",
    .chunking = "if axis is the chunk dimension",
    .examples = AX_LIST("slicer(selection=\":2\") | coordinate_spaces",
                        "slicer(selection=\":2\") | coordinate_spaces(mode=pol2cart)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .stateless = true, .state_version = 1, .key = key, .configure = configure, .run = run);
