/* Adds a sine wave to every channel, for testing what lies downstream. */
#include "support/elementwise.h"
#include "support/positions.h"
#include "support/random.h"

typedef struct {
    const char *time_dim;
    double frequency, amplitude;
    int64_t mixing_seed;
} settings;

typedef struct {
    const ax_pointwise_kernels *kernels;
    double angular_frequency;
    double *shares;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, time_dim), .preset = "time",
     .help = "The name of the chunk dimension, which gives the times."},
    {AX_FIELD(settings, frequency), .preset = "none", .min = -1e12, .max = 1e12, .unit = "Hz", .live = true,
     .help = "The frequency of the wave; none passes the data on."},
    {AX_FIELD(settings, amplitude), .preset = "1", AX_ANY_NUMBER, .live = true,
     .help = "The amplitude of the wave before it is shared out."},
    AX_SEED_SETTING(settings, mixing_seed),
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *set = options;
    instance *self = memory;
    if (isnan(set->frequency))
        return ax_pass_through(stage);
    if (ax_require_dim(stage, in[0], "time_dim", set->time_dim) != in[0]->chunk_dim)
        return ax_fail(stage, "time_dim is \"%s\", but must name the chunk dimension", set->time_dim);
    self->shares = ax_derived(stage, in[0]->width, sizeof *self->shares);
    AX_TRY(ax_status_of(stage));
    ax_random random = ax_random_seeded(set->mixing_seed);
    for (size_t i = 0; i < in[0]->width; i++)
        self->shares[i] = (2 * ax_random_uniform(&random) - 1) * set->amplitude;
    self->angular_frequency = 2 * M_PI * set->frequency;
    self->kernels = ax_pointwise_kernels_for(ax_simd_of(stage), in[0]->dtype);
    ax_spend_per_row(stage, 100);
    ax_mark_chunk_sensitive(stage);
    return ax_set_output_dtype(stage, in[0], in[0]->dtype);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_positions times;
    AX_TRY(ax_positions_along(stage, in->layout, in, in->layout->chunk_dim, &times));
    double *wave = ax_scratch(stage, in->rows, sizeof *wave);
    void *out = ax_emit_like(stage, in);
    AX_TRY(ax_status_of(stage));
    for (size_t row = 0; row < in->rows; row++)
        wave[row] = sin(self->angular_frequency * ax_position(times, row));
    self->kernels->mix(out, in->data, in->rows, in->layout->width, wave, self->shares);
    return AX_OK;
}

AX_PROCESSOR(
    signal_injector, .summary = "Adds a sine wave to every channel, in a random share for each.",
    .details = "The phase follows the stamps, and is 0 at time 0. Shares are uniform from -1 to 1, and a "
               "seed gives those that NumPy's default_rng does.",
    .chunking = "Times come from each chunk's offset, so the last digits can differ.",
    .examples = AX_LIST("signal_injector(frequency=10, amplitude=0.5, mixing_seed=1)", "signal_injector"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .configure = configure, .run = run);
