/* Turns standardised signals into firing rates, with a baseline drawn for each channel. */
#include "support/elementwise.h"
#include "support/positions.h"
#include "support/random.h"

/* A standard normal sample lies within this of 0 with probability 0.999. */
#define NORMAL_SPAN 3.29

typedef enum {
    UNIFORM,
    NORMAL,
    CONSTANT
} distribution;

typedef struct {
    double low_rate, high_rate;
    int distribution;
    int64_t seed;
} settings;

typedef struct {
    const ax_pointwise_kernels *kernels;
    double *gains, *baselines;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, low_rate), .preset = "2", .min = 0, .max = 1e12, .unit = "Hz", .live = true,
     .help = "The lowest baseline."},
    {AX_FIELD(settings, high_rate), .preset = "40", .min = 0, .max = 1e12, .unit = "Hz", .live = true,
     .help = "The highest baseline."},
    {AX_FIELD(settings, distribution), .preset = "uniform",
     .choices = AX_LIST("uniform", "normal", "constant"), .live = true,
     .help = "How the baselines are spread between the two."},
    AX_SEED_SETTING(settings, seed),
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *set = options;
    if (set->low_rate > set->high_rate)
        return ax_fail(stage, "low_rate is %g, but must not be above high_rate, which is %g", set->low_rate,
                       set->high_rate);
    return AX_OK;
}

static void draw_baselines(const settings *set, double *baselines, size_t count)
{
    double middle = (set->low_rate + set->high_rate) / 2;
    double span = set->high_rate - set->low_rate;
    ax_random random = ax_random_seeded(set->seed);
    if (set->distribution == NORMAL)
        ax_random_normals(&random, baselines, count);
    for (size_t i = 0; i < count; i++) {
        if (set->distribution == NORMAL)
            baselines[i] = fmin(fmax(middle + span / 6 * baselines[i], set->low_rate), set->high_rate);
        else
            baselines[i] =
                set->distribution == UNIFORM ? set->low_rate + span * ax_random_uniform(&random) : middle;
    }
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    const ax_layout *layout = in[0];
    int dim = ax_layout_find(layout, "ch");
    if (dim == AX_NO_DIM || dim == layout->chunk_dim)
        return ax_fail(stage, "needs a dimension \"ch\" that is not the chunk dimension, but the input is %s",
                       ax_layout_summarise(layout).text);
    ax_split split = ax_layout_split(layout, dim);
    size_t count = ax_size_add(layout->width, AX_ROW_OVERLAP);
    double *drawn = ax_scratch(stage, split.length, sizeof *drawn);
    self->gains = ax_derived(stage, count, sizeof *self->gains);
    self->baselines = ax_derived(stage, count, sizeof *self->baselines);
    AX_TRY(ax_status_of(stage));
    draw_baselines(options, drawn, split.length);
    for (size_t i = 0; layout->width > 0 && i < count; i++) {
        self->baselines[i] = drawn[i / split.inner % split.length];
        self->gains[i] = self->baselines[i] / NORMAL_SPAN;
    }
    ax_fact_numbers(stage, "baselines", drawn, 1, split.length);
    self->kernels = ax_pointwise_kernels_for(ax_simd_of(stage), layout->dtype);
    return ax_set_output_dtype(stage, layout, layout->dtype);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    void *out = ax_emit_like(stage, in);
    if (out)
        self->kernels->rectify(out, in->data, in->rows, in->layout->width, self->gains, self->baselines);
    return ax_status_of(stage);
}

AX_PROCESSOR(
    denormalize, .summary = "Turns standardised signals into firing rates, for simulations.",
    .details = "Each element of `ch` gets a baseline b, and the output is b (1 + x / 3.29), but no less "
               "than 0. `normal` draws around the middle of the two rates with a sixth of their span as "
               "its deviation, and clips to them. A seed gives the baselines that NumPy's default_rng does.",
    .examples = AX_LIST("denormalize(seed=1)", "denormalize(distribution=normal, low_rate=5, high_rate=20)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .check = check, .configure = configure, .run = run);
