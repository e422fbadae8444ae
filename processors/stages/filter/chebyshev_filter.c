/* A Chebyshev filter, with ripple in its pass band (type 1) or its stop band (type 2). */
#include "stages/filter/cascade.h"

typedef struct {
    int64_t order;
    double ripple_tol;
    ax_numbers Wn;
    int btype, cheby_type, coef_type;
    bool analog, wn_hz;
    const char *axis;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, order), .preset = "0", .min = 0, .max = AX_MAX_IIR_ORDER,
     .help = "The order, which a band-pass or band-stop doubles. 0 passes data through."},
    {AX_FIELD(settings, ripple_tol), .preset = "none", .min = 1e-9, .max = 300, .unit = "dB", .live = true,
     .help = "For cheby1, the ripple in the pass band. For cheby2, the attenuation in the stop band."},
    {AX_FIELD(settings, Wn), .preset = "none", .unit = "Hz", .live = true,
     .help = "The edge of the band that ripples, or [low, high] for a band-pass or band-stop."},
    {AX_FIELD(settings, btype), .preset = "lowpass",
     .choices = AX_LIST("lowpass", "highpass", "bandpass", "bandstop", "low", "high", "band", "stop"),
     .help = "Which frequencies pass. The last four are SciPy's short names for the first four."},
    {AX_FIELD(settings, analog), .preset = "false",
     .help = "Must be false: an analogue design cannot filter samples."},
    {AX_FIELD(settings, cheby_type), .preset = "cheby1", .choices = AX_LIST("cheby1", "cheby2"),
     .help = "Whether the pass band or the stop band ripples."},
    AX_WN_HZ_SETTING(settings),
    AX_COEF_TYPE_SETTING(settings),
    AX_AXIS_SETTING(settings),
    {0},
};

static ax_band_type band_of(const settings *given)
{
    return (ax_band_type)(given->btype % (AX_BANDSTOP + 1));
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    if (given->order == 0)
        return AX_OK;
    if (given->analog)
        return ax_fail(stage, "analog=true gives coefficients that cannot filter samples; it must be false");
    if (isnan(given->ripple_tol))
        return ax_fail(stage, "ripple_tol is required unless order=0");
    bool two_edges = band_of(given) >= AX_BANDPASS;
    if (given->Wn.rank > 1 || given->Wn.count != 1U + two_edges ||
        (two_edges && given->Wn.values[0] >= given->Wn.values[1]))
        return ax_fail(stage, "Wn must be %s for btype=%s",
                       two_edges ? "two rising frequencies" : "one frequency", AX_BAND_NAMES[band_of(given)]);
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    if (given->order == 0)
        return ax_pass_unfiltered(stage, given->Wn.values != NULL, "an order");
    double rate = ax_filter_rate(stage, in[0], given->axis);
    if (rate == 0)
        return ax_status_of(stage);
    ax_iir_spec spec = {
        .family = given->cheby_type == 0 ? AX_CHEBYSHEV_1 : AX_CHEBYSHEV_2,
        .order = (size_t)given->order,
        .decibels = given->ripple_tol,
        .band.type = band_of(given),
    };
    for (size_t i = 0; i < given->Wn.count; i++)
        AX_TRY(ax_filter_edge(stage, "Wn", given->Wn.values[i], given->wn_hz, rate, &spec.band.edges[i]));
    return ax_cascade_design(stage, instance, in[0], &spec);
}

AX_PROCESSOR(
    chebyshev_filter, .summary = "Filters with a Chebyshev design, which trades ripple for a steeper edge.",
    .details =
        "At `Wn` the gain is -`ripple_tol` dB. A type 1 low-pass of even order has that gain at 0 Hz too. "
        "It starts and recovers as `butterworth_filter` does.",
    .examples =
        AX_LIST("chebyshev_filter(order=4, ripple_tol=1, Wn=100)",
                "chebyshev_filter(order=5, ripple_tol=40, Wn=[50, 70], btype=bandstop, cheby_type=cheby2)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_cascade),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = ax_filter_key,
    .configure = configure, .run = ax_cascade_run);
