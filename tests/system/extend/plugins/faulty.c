/* A plug-in with one stage, a running sum, which makes the mistake that its setting names. */
#include <axdsp_stage.h>
#include <math.h>
#include <string.h>

/* The tests build it with other values too, which must stop it from loading. */
#ifndef MAJOR
#define MAJOR AXDSP_STAGE_MAJOR
#endif
#ifndef MINOR
#define MINOR AXDSP_STAGE_MINOR
#endif
#ifndef NAME
#define NAME "total"
#endif
#ifndef PRESET
#define PRESET "sound"
#endif

typedef struct {
    const char *fault;
    size_t width;
    double *sums;
} instance;

static double hidden[64];

static bool has(const instance *self, const char *fault)
{
    return strcmp(self->fault, fault) == 0;
}

static void configure(const axdsp_stage_api *api, axdsp_stage_call *call, void *memory,
                      const axdsp_stage_layout *in)
{
    instance *self = memory;
    *self = (instance){api->text(call, "fault"), in->width};
    uint32_t flags = AXDSP_STAGE_PER_CHANNEL | (has(self, "unannounced") ? AXDSP_STAGE_CALIBRATION : 0);
    self->sums = api->state(call, "sums", AXDSP_STAGE_FLOAT64, 1, flags);
    if (has(self, "static") && in->width <= 64)
        self->sums = memset(hidden, 0, sizeof hidden);
    else if (has(self, "undeclared"))
        self->sums = api->derived(call, in->width, sizeof(double));
    else if (has(self, "positional"))
        self->sums = api->state(call, "by_position", AXDSP_STAGE_FLOAT64, in->width, 0);
    else if (has(self, "misspelt"))
        api->number(call, "falt");
}

static void run(const axdsp_stage_api *api, axdsp_stage_call *call, const void *memory,
                const axdsp_stage_rows *in)
{
    const instance *self = memory;
    const double *samples = in->data;
    if (has(self, "forgetful"))
        memset(self->sums, 0, self->width * sizeof(double));
    if (has(self, "late"))
        api->state(call, "more", AXDSP_STAGE_FLOAT64, 1, 0);
    double *out = api->emit_like(call);
    for (size_t i = 0; out && i < in->count * self->width; i++)
        out[i] = self->sums[i % self->width] +=
            isfinite(samples[i]) || has(self, "poisoned") ? samples[i] : 0;
}

static const axdsp_stage_setting settings[] = {{"fault", AXDSP_STAGE_TEXT, PRESET}, {0}};

static const axdsp_stage_type stage = {NAME,
                                       "Sums each channel.",
                                       .settings = settings,
                                       .state_version = 1,
                                       .instance_size = sizeof(instance),
                                       .configure = configure,
                                       .run = run};

#ifdef IS_MISNAMED
const axdsp_plugin other_entry = {MAJOR, MINOR, "faulty", "1", &stage, 1};
#else
const axdsp_plugin axdsp_plugin_entry = {MAJOR, MINOR, "faulty", "1", &stage, 1};
#endif
