/* A notch on each channel that follows that channel's strongest tone. */
#include "numerics/kernels/adaptive.h"
#include "stages/filter/common.h"

/* Where the notch starts unless it is told, in cycles a sample: this makes its reflection coefficient -0.9.
 */
#define USUAL_START (acos(0.9) / (2 * M_PI))

typedef struct {
    double gamma, mu, eta, init_notch_freq;
    bool chunkwise;
    const char *axis;
} settings;

typedef struct {
    ax_lattice lattice;
    ax_lattice_loop *loop;
    int64_t *started;
    ax_coords frequencies; /* all but the rows and the values */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, gamma), .preset = "0.995", .min = 0, .max = 1, .live = true,
     .help = "The square of the poles' radius, below 1. Nearer 1 makes the notch narrower."},
    {AX_FIELD(settings, mu), .preset = "0.99", .min = 0, .max = 1, .live = true,
     .help = "How much of its frequency the notch keeps at each step."},
    {AX_FIELD(settings, eta), .preset = "0.99", .min = 0, .max = 1, .live = true,
     .help = "How much of its running statistics it keeps at each step."},
    {AX_FIELD(settings, init_notch_freq), .preset = "none", .min = 0, .max = AX_MAX_FREQUENCY, .unit = "Hz",
     .help = "Where the notch starts. With none, at 0.0718 of the rate."},
    {AX_FIELD(settings, chunkwise), .preset = "false", .live = true,
     .help = "Whether to adapt once a chunk, instead of at every sample."},
    AX_AXIS_SETTING(settings),
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    return given->gamma < 1 ? AX_OK : ax_fail(stage, "gamma=1 is unstable; it must be below 1");
}

/* Coordinates in the order of the engine's rows: the chunk dimension, then the others. */
static ax_coords describe_frequencies(const ax_layout *in)
{
    ax_coords coords = {.unit = "Hz", .rank = 1, .dims = {in->dims[in->chunk_dim].name}, .column_count = 1};
    for (int i = 0; i < in->rank; i++) {
        if (i != in->chunk_dim) {
            coords.dims[coords.rank] = in->dims[i].name;
            coords.shape[coords.rank++] = in->dims[i].length;
        }
    }
    return coords;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    double rate = ax_filter_rate(stage, in[0], given->axis);
    if (rate == 0)
        return ax_status_of(stage);
    AX_TRY(ax_require_unused_name(stage, in[0], "freq"));
    if (given->init_notch_freq > rate / 2)
        return ax_fail(stage, "init_notch_freq=%.10g must not be above the Nyquist frequency, %.10g Hz",
                       given->init_notch_freq, rate / 2);
    double start = isnan(given->init_notch_freq) ? USUAL_START : given->init_notch_freq / rate;
    self->lattice = (ax_lattice){
        .gamma = given->gamma,
        .mu = given->mu,
        .eta = given->eta,
        .first_reflection = -cos(2 * M_PI * start),
        .hertz_a_radian = rate / (2 * M_PI),
        .state = ax_channel_state(stage, "lattice", AX_F64, (ax_per_channel){AX_LATTICE_ROWS}),
        .width = in[0]->width,
    };
    self->started = ax_counter(stage, "started", 1, 0, 1);
    const ax_adaptive_kernels *kernels = ax_adaptive_kernels_for(ax_simd_of(stage), in[0]->dtype);
    self->loop = given->chunkwise ? kernels->lattice_by_chunk : kernels->lattice_by_sample;
    self->frequencies = describe_frequencies(in[0]);
    ax_spend_per_row(stage, 80 * (double)in[0]->width);
    if (given->chunkwise)
        ax_mark_chunk_sensitive(stage);
    return ax_filter_output(stage, in[0]);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_coords *coords = ax_scratch(stage, 1, sizeof *coords);
    ax_column *column = ax_scratch(stage, 1, sizeof *column);
    void *frequencies = ax_scratch(stage, 1, ax_chunk_bytes(in));
    if (!frequencies)
        return ax_status_of(stage);
    *column = (ax_column){"", in->layout->dtype, frequencies};
    *coords = self->frequencies;
    coords->shape[0] = in->rows;
    coords->columns = column;
    void *out = ax_emit_replacing_axis(stage, in, "freq", coords);
    const ax_lattice *lattice = &self->lattice;
    if (!out || lattice->width == 0)
        return ax_status_of(stage);
    const bool *newcomers = ax_newcomers(stage);
    for (size_t i = 0; (newcomers || !*self->started) && i < lattice->width; i++) {
        if (!*self->started || newcomers[i])
            lattice->state[AX_LATTICE_REFLECTION * lattice->width + i] = lattice->first_reflection;
    }
    *self->started = 1;
    self->loop(lattice, out, frequencies, in->data, in->rows);
    return AX_OK;
}

AX_PROCESSOR(
    adaptive_lattice_notch_filter, .summary = "Removes the strongest tone of each channel, and follows it.",
    .details =
        "It adds a coordinate `freq` with the notch's frequency at every sample. It starts from zeros. A "
        "sample that is not finite comes out as NaN and is otherwise skipped.",
    .chunking =
        "With chunkwise=true it adapts once a chunk, and, as in ezmsg, the notch's zeros have no memory "
        "of the chunk before, so the first two outputs of each chunk still hold the tone, magnified.",
    .examples = AX_LIST("adaptive_lattice_notch_filter(init_notch_freq=60)",
                        "adaptive_lattice_notch_filter(gamma=0.9, mu=0.5, chunkwise=true)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .check = check, .configure = configure, .run = run);
