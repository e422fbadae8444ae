/* The change from one row to the next. */
#include "support/elementwise.h"
#include "support/positions.h"

typedef struct {
    const char *axis;
    bool scale_by_fs;
} settings;

typedef struct {
    const ax_pointwise_kernels *kernels;
    size_t width; /* in real numbers */
    size_t row_bytes;
    double factor;
    bool irregular; /* each row is divided by its own interval */
    ax_history *last;
    double *last_time;
} instance;

static const ax_setting table[] = {
    AX_CHUNK_AXIS_SETTING(settings),
    {AX_FIELD(settings, scale_by_fs), .preset = "false",
     .help = "Divide by the time between rows, which gives a change per second."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *set = options;
    instance *self = memory;
    const ax_layout *layout = in[0];
    AX_TRY(ax_require_chunk_dim(stage, layout, set->axis));
    bool regular = layout->dims[layout->chunk_dim].axis.kind == AX_AXIS_LINEAR;
    self->kernels = ax_pointwise_kernels_for(ax_simd_of(stage), layout->dtype);
    self->width = layout->width * ax_parts_of(layout->dtype);
    self->row_bytes = layout->width * ax_dtype_size(layout->dtype);
    self->factor = set->scale_by_fs && regular ? 1 / ax_require_gain(stage, layout) : 1;
    self->irregular = set->scale_by_fs && !regular;
    self->last =
        ax_channel_history(stage, "last", layout->dtype, (ax_per_channel){.starts_as_first_row = true}, 1);
    if (self->irregular) {
        self->last_time = ax_state(stage, "last_time", AX_F64, 1);
        ax_spend_per_row(stage, 100);
    }
    return ax_set_output_dtype(stage, layout, layout->dtype);
}

static ax_status run_irregular(ax_stage *stage, const instance *self, char *out, const ax_chunk *in)
{
    ax_positions times;
    AX_TRY(ax_positions_along(stage, in->layout, in, in->layout->chunk_dim, &times));
    const char *before = ax_history_rows(self->last) ? ax_history_data(self->last) : NULL;
    for (size_t row = 0; row < in->rows; row++) {
        const char *now = (const char *)in->data + row * self->row_bytes;
        double factor = times.listed && before ? 1 / (times.listed[row] - *self->last_time) : 1;
        self->kernels->difference(out + row * self->row_bytes, now, before ? before : now, self->width,
                                  factor);
        *self->last_time = times.listed ? times.listed[row] : 0;
        before = now;
    }
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    const char *rows = in->data;
    char *out = ax_emit_like(stage, in);
    if (!out)
        return ax_status_of(stage);
    if (self->irregular) {
        AX_TRY(run_irregular(stage, self, out, in));
    } else {
        const void *before = ax_history_rows(self->last) ? ax_history_data(self->last) : rows;
        self->kernels->difference(out, rows, before, self->width, self->factor);
        self->kernels->difference(out + self->row_bytes, rows + self->row_bytes, rows,
                                  (in->rows - 1) * self->width, self->factor);
    }
    ax_history_drop(self->last, 1);
    return ax_history_push(stage, self->last, rows + (in->rows - 1) * self->row_bytes, 1);
}

AX_PROCESSOR(diff, .summary = "Subtracts from each row the one before it.",
             .details = "The first output after a reset is 0. With scale_by_fs, irregular times in a "
                        "coordinate axis give each row its own interval.",
             .keywords = AX_LIST("derivative", "gradient"),
             .examples = AX_LIST("diff", "diff(scale_by_fs=true)"), .settings = table,
             .settings_size = sizeof(settings), .instance_size = sizeof(instance),
             .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .key = ax_key_on_parts, .configure = configure,
             .run = run);
