/* Rounds samples to unsigned codes of a given number of bits. */
#include "stages/scale/codes.h"

typedef struct {
    double max_val, min_val;
    int64_t bits;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, max_val), AX_ANY_NUMBER, .live = true,
     .help = "The sample that gives the highest code."},
    {AX_FIELD(settings, min_val), .preset = "0", AX_ANY_NUMBER, .live = true,
     .help = "The sample that gives 0."},
    {AX_FIELD(settings, bits), .preset = "8", .min = 1, .max = 64, .live = true,
     .help = "The bits in a code."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *set = options;
    return ax_codes_check(stage, set->min_val, set->max_val);
}

static ax_dtype dtype_for(int64_t bits)
{
    if (bits == 1)
        return AX_BOOL;
    if (bits <= 16)
        return bits <= 8 ? AX_U8 : AX_U16;
    return bits <= 32 ? AX_U32 : AX_U64;
}

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    /* Past 53 bits, the highest code would round up and out of its bits. Only 64 saturates back. */
    double codes = ldexp(1, (int)set->bits);
    double steps = set->bits > DBL_MANT_DIG && set->bits < 64 ? nextafter(codes, 0) : codes - 1;
    return ax_codes_configure(stage, self, in[0], (ax_code_range){set->min_val, set->max_val, 0, steps},
                              dtype_for(set->bits));
}

static ax_status run(ax_stage *stage, const void *self, unsigned port, const ax_chunk *in)
{
    (void)port;
    return ax_codes_emit(stage, self, in, in->attrs);
}

AX_PROCESSOR(quantize, .summary = "Rounds samples to unsigned codes of a given number of bits.",
             .details = "Samples outside the range take the nearest code, halves go to the even one, and NaN "
                        "gives 0. The dtype is the narrowest unsigned one that fits, or bool for one bit.",
             .examples = AX_LIST("quantize(min_val=-2, max_val=2, bits=8)", "quantize(max_val=1, bits=1)",
                                 "quantize(max_val=2, bits=24)", "quantize(max_val=2, bits=64)"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_codes),
             .stateless = true, .check = check, .configure = configure, .run = run);
