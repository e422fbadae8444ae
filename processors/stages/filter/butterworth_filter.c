/* A Butterworth filter: low-pass, high-pass, band-pass or band-stop. */
#include "stages/filter/cascade.h"

typedef struct {
    int64_t order;
    double cuton, cutoff;
    bool wn_hz;
    int coef_type;
    const char *axis;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, order), .preset = "0", .min = 0, .max = AX_MAX_IIR_ORDER,
     .help = "The order, which a band-pass or band-stop doubles. 0 passes data through."},
    AX_CORNER_SETTINGS(settings),
    AX_WN_HZ_SETTING(settings),
    AX_COEF_TYPE_SETTING(settings),
    AX_AXIS_SETTING(settings),
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    bool has_corner = !isnan(given->cuton) || !isnan(given->cutoff);
    if (given->order == 0 || !has_corner)
        return ax_pass_unfiltered(stage, has_corner, "an order");
    if (ax_filter_rate(stage, in[0], given->axis) == 0)
        return ax_status_of(stage);
    return ax_cascade_butterworth(stage, instance, in[0], (size_t)given->order, given->cuton, given->cutoff,
                                  given->wn_hz);
}

AX_PROCESSOR(
    butterworth_filter, .summary = "Filters with a Butterworth design, whose pass band is flat.",
    .details = "The gain is -3 dB at each corner. The filter starts in the steady state for its first "
               "sample, so an offset causes no transient. A sample that is not finite comes out as NaN, "
               "and its channel starts again in the same way at the next finite one. The stated delay "
               "is the group delay in the middle of the pass band; stamps are not corrected for it.",
    .keywords = AX_LIST("highpass", "lowpass", "bandpass", "bandstop", "notch", "butter", "iir", "sosfilt"),
    .examples = AX_LIST("butterworth_filter(order=4, cuton=70, cutoff=170)",
                        "butterworth_filter(order=4, cuton=250)",
                        "butterworth_filter(order=1, cutoff=0.2, wn_hz=false)",
                        "butterworth_filter(order=3, cuton=5, cutoff=50)",
                        "butterworth_filter(order=7, cuton=62, cutoff=58)", "butterworth_filter"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_cascade),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .key = ax_filter_key, .configure = configure,
    .run = ax_cascade_run);
