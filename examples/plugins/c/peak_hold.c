/* A plug-in with one stage, which follows each channel's peaks and decays between them. */
#include <axdsp_stage.h>
#include <math.h>

typedef struct {
    size_t width;
    double decay;
    double *peaks;
} peak_hold;

static const axdsp_stage_setting settings[] = {
    {"time_constant", AXDSP_STAGE_NUMBER, .preset = "1", .min = 1e-9, .max = 1e9, .unit = "s", .live = true,
     .help = "Time for a peak to fall to 37%."},
    {0},
};

static void configure(const axdsp_stage_api *api, axdsp_stage_call *call, void *instance,
                      const axdsp_stage_layout *in)
{
    peak_hold *self = instance;
    self->width = in->width;
    self->decay = exp(-api->require_gain(call) / api->number(call, "time_constant"));
    self->peaks = api->state(call, "peaks", AXDSP_STAGE_FLOAT64, 1, AXDSP_STAGE_PER_CHANNEL);
}

static void run(const axdsp_stage_api *api, axdsp_stage_call *call, const void *instance,
                const axdsp_stage_rows *in)
{
    const peak_hold *self = instance;
    const double *sample = in->data;
    double *out = api->emit_like(call);
    for (size_t row = 0; out && row < in->count; row++) {
        for (double *peak = self->peaks; peak < self->peaks + self->width; peak++, sample++) {
            /* A NaN is passed on but not kept, so that its channel recovers. */
            if (isfinite(*sample))
                *peak = fmax(fabs(*sample), *peak * self->decay);
            *out++ = isfinite(*sample) ? *peak : *sample;
        }
    }
}

static const axdsp_stage_type stage = {
    .name = "peak_hold",
    .summary = "Follows each channel's peaks.",
    .example = "peak_hold(time_constant=0.1)",
    .settings = settings,
    .state_version = 1,
    .instance_size = sizeof(peak_hold),
    .configure = configure,
    .run = run,
};

const axdsp_plugin axdsp_plugin_entry = {AXDSP_STAGE_MAJOR, AXDSP_STAGE_MINOR, "peaks", "1.0", &stage, 1};
