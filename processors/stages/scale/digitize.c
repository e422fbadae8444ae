/* Rounds samples to the full range of a signed integer, as a converter would. */
#include "stages/scale/codes.h"

typedef struct {
    double min_val, max_val;
    int dtype;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, min_val), AX_ANY_NUMBER, .live = true,
     .help = "The sample that gives the lowest code."},
    {AX_FIELD(settings, max_val), AX_ANY_NUMBER, .live = true,
     .help = "The sample that gives the highest code."},
    /* In the order of ax_dtype. */
    {AX_FIELD(settings, dtype), .preset = "int16", .choices = AX_LIST("int16", "int32", "int64"),
     .live = true, .help = "The dtype of the codes."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *set = options;
    return ax_codes_check(stage, set->min_val, set->max_val);
}

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    ax_dtype dtype = (ax_dtype)(AX_I16 + set->dtype);
    double codes = ldexp(1, 8 * (int)ax_dtype_size(dtype));
    return ax_codes_configure(stage, self, in[0],
                              (ax_code_range){set->min_val, set->max_val, -codes / 2, codes - 1}, dtype);
}

static ax_status set_number(ax_stage *stage, ax_map *attrs, const char *name, double number)
{
    ax_value value = {.kind = AX_VALUE_NUMBER, .number = number};
    return ax_map_set(ax_arena_of(stage), attrs, name, value, ax_error_of(stage));
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const ax_codes *self = memory;
    double conversion = (self->range.high - self->range.low) / self->range.steps;
    ax_map attrs = in->attrs;
    AX_TRY(set_number(stage, &attrs, "conversion", conversion));
    AX_TRY(set_number(stage, &attrs, "offset", self->range.low - self->range.first * conversion));
    return ax_codes_emit(stage, self, in, attrs);
}

AX_PROCESSOR(
    digitize, .summary = "Rounds samples to the full range of a signed integer.",
    .details = "Samples outside the range take the nearest code, halves go to the even one, and NaN "
               "gives 0. Two attrs say how to undo it: a sample is about code * `conversion` + `offset`.",
    .examples = AX_LIST("digitize(min_val=-3, max_val=3)", "digitize(min_val=-1, max_val=2, dtype=int64)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_codes),
    .stateless = true, .check = check, .configure = configure, .run = run);
