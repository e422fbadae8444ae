/* The built-in stage diff as a plug-in. It calls the same kernel, so only the interface differs. */
#include "api/axdsp_stage.h"
#include "numerics/kernels/pointwise.h"

typedef struct {
    const ax_pointwise_kernels *kernels;
    size_t width, row_bytes;
    axdsp_stage_history *last;
} twin;

static void configure(const axdsp_stage_api *api, axdsp_stage_call *call, void *instance,
                      const axdsp_stage_layout *in)
{
    ax_dtype dtype = (ax_dtype)in->dtype;
    *(twin *)instance =
        (twin){ax_pointwise_kernels_for(ax_simd_best(), dtype), in->width, in->width * ax_dtype_size(dtype),
               api->history(call, "last", in->dtype, 1, 1, AXDSP_STAGE_PER_CHANNEL)};
}

static void run(const axdsp_stage_api *api, axdsp_stage_call *call, const void *instance,
                const axdsp_stage_rows *in)
{
    const twin *self = instance;
    const char *rows = in->data;
    char *out = api->emit_like(call);
    if (!out)
        return;
    size_t held;
    const void *before = api->history_rows(self->last, &held);
    self->kernels->difference(out, rows, held ? before : rows, self->width, 1);
    self->kernels->difference(out + self->row_bytes, rows + self->row_bytes, rows,
                              (in->count - 1) * self->width, 1);
    api->history_drop(call, self->last, 1);
    api->history_push(call, self->last, rows + (in->count - 1) * self->row_bytes, 1);
}

static const axdsp_stage_type stage = {"twin",
                                       "Subtracts from each row the one before it.",
                                       .takes = AXDSP_STAGE_TAKES_REAL,
                                       .state_version = 1,
                                       .instance_size = sizeof(twin),
                                       .configure = configure,
                                       .run = run};

const axdsp_plugin axdsp_plugin_entry = {AXDSP_STAGE_MAJOR, AXDSP_STAGE_MINOR, "twin", "1", &stage, 1};
