/* The callbacks of a processor that stands for a plug-in's stage. */
#include "array/matching.h"
#include "host/plugin/bridge.h"
#include "numerics/kernels/lanewise.h"
#include "support/binding.h"

typedef struct {
    const ax_plugin_settings *settings;
    axdsp_stage_layout in;
    const char *names[AX_MAX_RANK];
    size_t lengths[AX_MAX_RANK];
    void *instance; /* the plug-in's own */
} bridged_instance;

static axdsp_stage_call begin_call(ax_plugin_phase phase, ax_stage *stage, const ax_plugin_settings *settings)
{
    return (axdsp_stage_call){phase, settings->stage->plugin, ax_error_of(stage), .settings = settings,
                              stage};
}

static ax_status check(ax_stage *stage, const void *options)
{
    const ax_plugin_settings *settings = options;
    axdsp_stage_call call = begin_call(AX_IN_CHECK, stage, settings);
    if (settings->stage->type->check)
        settings->stage->type->check(&ax_plugin_api, &call);
    return ax_status_of(stage);
}

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)port;
    (void)in;
    const ax_plugin_settings *settings = options;
    state_key->binding.labels = settings->channels;
    state_key->binding.missing_is_zero = settings->on_missing == AX_MISSING_IS_ZERO;
    state_key->binding.refuses_extra = settings->stage->type->flags & AXDSP_STAGE_PASSES_CHANNELS;
    state_key->binds_to_model = settings->stage->type->flags & AXDSP_STAGE_HAS_MODEL;
}

static void describe_input(bridged_instance *self, const ax_layout *in)
{
    axdsp_stage_input takes = self->settings->stage->type->takes;
    self->in = (axdsp_stage_layout){(axdsp_stage_dtype)in->dtype, in->width, 0, self->names, self->lengths};
    if (takes == AXDSP_STAGE_TAKES_FLOAT64 || takes == AXDSP_STAGE_TAKES_FLOAT32)
        self->in.dtype = takes == AXDSP_STAGE_TAKES_FLOAT64 ? AXDSP_STAGE_FLOAT64 : AXDSP_STAGE_FLOAT32;
    for (int dim = 0; dim < in->rank; dim++) {
        if (dim == in->chunk_dim) {
            self->in.chunk_dim = in->dims[dim].name;
        } else {
            self->names[self->in.rank] = in->dims[dim].name;
            self->lengths[self->in.rank++] = in->dims[dim].length;
        }
    }
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    bridged_instance *self = memory;
    self->settings = options;
    const axdsp_stage_type *type = self->settings->stage->type;
    describe_input(self, in[0]);
    if (!(self->instance = ax_derived(stage, 1, type->instance_size)))
        return ax_status_of(stage);
    ax_layout out = *in[0];
    out.dtype = (ax_dtype)self->in.dtype;
    axdsp_stage_call call = begin_call(AX_IN_CONFIGURE, stage, self->settings);
    call.in = in[0];
    call.out = &out;
    type->configure(&ax_plugin_api, &call, self->instance, &self->in);
    if (type->flags & AXDSP_STAGE_CHUNK_SENSITIVE)
        ax_mark_chunk_sensitive(stage);
    /* The notice names the stage's first setting, as the likeliest to hold its weights. */
    if ((type->flags & AXDSP_STAGE_BINDS_CHANNELS) && ax_layout_channel_dim(in[0]) != AX_NO_DIM)
        ax_notice_positions(stage, self->settings->stage->processor.settings[0].name, in[0],
                            ax_layout_channel_dim(in[0]));
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const bridged_instance *self = memory;
    axdsp_stage_rows rows = {in->rows, in->data, in->offset};
    ax_dtype wanted = (ax_dtype)self->in.dtype;
    if (wanted != in->layout->dtype) {
        void *converted = ax_scratch(stage, ax_chunk_elements(in), ax_dtype_size(wanted));
        if (!converted)
            return ax_status_of(stage);
        ax_lanewise_kernels_for(ax_simd_of(stage), in->layout->dtype)
            ->store(converted, wanted, in->data, NULL, ax_chunk_elements(in));
        rows.data = converted;
    }
    axdsp_stage_call call = begin_call(AX_IN_RUN, stage, self->settings);
    call.chunk = in;
    self->settings->stage->type->run(&ax_plugin_api, &call, self->instance, &rows);
    return ax_status_of(stage);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const bridged_instance *self = memory;
    ax_chunk end = ax_end_of_input(stage);
    axdsp_stage_call call = begin_call(AX_IN_RUN, stage, self->settings);
    call.chunk = &end;
    self->settings->stage->type->finish(&ax_plugin_api, &call, self->instance, end.offset);
    return ax_status_of(stage);
}

void ax_plugin_connect_callbacks(ax_plugin_stage *stage)
{
    ax_processor *processor = &stage->processor;
    processor->instance_size = sizeof(bridged_instance);
    processor->check = check;
    processor->key = key;
    processor->configure = configure;
    processor->run = run;
    processor->finish = stage->type->finish ? finish : NULL;
}
