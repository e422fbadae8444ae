/* Converts samples to another dtype. */
#include "support/cast.h"

typedef struct {
    int dtype;
} settings;

typedef struct {
    ax_dtype dtype;
} instance;

static const ax_setting table[] = {
    /* In the order of ax_dtype. */
    {AX_FIELD(settings, dtype), .preset = "none",
     .choices = AX_LIST("float32", "float64", "complex64", "complex128", "int8", "int16", "int32", "int64",
                        "uint8", "uint16", "uint32", "uint64", "bool"),
     .live = true, .help = "The dtype of the output; none keeps that of the input."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *set = options;
    instance *self = memory;
    ax_layout draft = *in[0];
    draft.dtype = self->dtype = set->dtype < 0 ? in[0]->dtype : (ax_dtype)(AX_F32 + set->dtype);
    if (draft.dtype == in[0]->dtype)
        return ax_pass_through(stage);
    if (draft.form == AX_FORM_SPARSE)
        ax_set_sparse_output(stage, 0, &draft);
    else
        ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    void *out = ax_emit_like(stage, in);
    if (out)
        ax_convert(stage, self->dtype, out, in->layout->dtype, in->data, ax_chunk_elements(in));
    return ax_status_of(stage);
}

AX_PROCESSOR(as_array, .summary = "Converts samples to another dtype.",
             .details = "To an integer, a number is truncated toward zero and saturates, and NaN becomes 0. "
                        "To bool, all but zero is true. From complex to real, the real part is kept.",
             .examples = AX_LIST("as_array(dtype=float32)", "as_array(dtype=float64)",
                                 "as_array(dtype=int16)", "as_array(dtype=uint8)",
                                 "as_array(dtype=complex128)", "as_array"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
             .takes = {AX_TAKES_ANY}, .stateless = true, .configure = configure, .run = run);
