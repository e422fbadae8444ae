/* A plug-in whose stage declares state of a given size, and never touches it. */
#include "api/axdsp_stage.h"

static const axdsp_stage_setting settings[] = {
    {"count", AXDSP_STAGE_INTEGER, .min = 1, .max = 1e9, .help = "How many float64 values it holds."},
    {0},
};

static void configure(const axdsp_stage_api *api, axdsp_stage_call *call, void *instance,
                      const axdsp_stage_layout *in)
{
    (void)instance, (void)in;
    size_t count = (size_t)api->number(call, "count");
    (void)api->state(call, "values", AXDSP_STAGE_FLOAT64, count, AXDSP_STAGE_CALIBRATION);
}

static void run(const axdsp_stage_api *api, axdsp_stage_call *call, const void *instance,
                const axdsp_stage_rows *in)
{
    (void)instance;
    double *out = api->emit_like(call);
    for (size_t i = 0; out && i < in->count; i++)
        out[i] = 0;
}

static const axdsp_stage_type stage = {
    .name = "idle",
    .summary = "Holds state, and gives zeros for one channel.",
    .example = "idle(count=1)",
    .settings = settings,
    .state_version = 1,
    .configure = configure,
    .run = run,
};

const axdsp_plugin axdsp_plugin_entry = {AXDSP_STAGE_MAJOR, AXDSP_STAGE_MINOR, "idle", "1.0", &stage, 1};
