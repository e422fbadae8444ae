/* Smooths with a Gaussian kernel, whole or only its causal half. */
#include "stages/filter/convolver.h"

typedef struct {
    double sigma, width;
    int64_t kernel_size;
    bool causal;
    int coef_type;
    const char *axis;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, sigma), .preset = "0.01", .nullable = true, .min = -1e9, .max = 1e9, .unit = "s",
     .live = true, .help = "The standard deviation. None, or 0 or less, passes data through."},
    {AX_FIELD(settings, width), .preset = "4", .nullable = true, .min = -1e6, .max = 1e6, .live = true,
     .help = "How many standard deviations the kernel reaches from its peak. None, or 0 or less, passes data "
             "through."},
    {AX_FIELD(settings, kernel_size), .preset = "none", .min = 0, .max = AX_MAX_TAPS,
     .help = "The number of taps, instead of what `width` gives. 0 or 1 passes data through."},
    {AX_FIELD(settings, causal), .preset = "false",
     .help = "Whether to use only the half that begins at the peak, which lags far less."},
    AX_COEF_TYPE_SETTING(settings),
    AX_AXIS_SETTING(settings),
    {0},
};

static void fill_gaussian(double *taps, size_t count, double peak_at, double deviation)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        double distance = ((double)i - peak_at) / deviation;
        taps[i] = exp(-distance * distance / 2);
        sum += taps[i];
    }
    for (size_t i = 0; i < count; i++)
        taps[i] /= sum;
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    if (!(given->sigma > 0 && given->width > 0) || given->kernel_size == 0 || given->kernel_size == 1)
        return ax_pass_through(stage);
    double rate = ax_filter_rate(stage, in[0], given->axis), deviation = given->sigma * rate;
    if (rate == 0)
        return ax_status_of(stage);
    double span = floor(ax_snap_count((given->causal ? 1 : 2) * given->width * deviation)) + 1;
    double length = given->kernel_size == AX_UNSET ? span : (double)given->kernel_size;
    if (length > AX_MAX_TAPS)
        return ax_fail(stage, "sigma=%.10g and width=%.10g need %.10g taps at %.10g Hz; the most is %d",
                       given->sigma, given->width, length, rate, AX_MAX_TAPS);
    if (length < span)
        ax_notify(stage, "kernel_truncated",
                  "kernel_size=%.0f cuts short the %.10g taps that sigma and width span", length, span);
    if (length == 1)
        ax_notify(stage, "no_smoothing", "sigma=%.10g s spans one sample at %.10g Hz, so nothing is smoothed",
                  given->sigma, rate);
    size_t count = (size_t)length;
    AX_TRY(ax_spend(stage, 100 * length));
    double *taps = ax_derived(stage, count, sizeof *taps);
    if (!taps)
        return ax_status_of(stage);
    fill_gaussian(taps, count, given->causal ? 0 : (length - 1) / 2, deviation);
    return ax_convolver_configure(stage, instance, in[0], (ax_taps){taps, count});
}

AX_PROCESSOR(gaussian_smoothing_filter, .summary = "Smooths with a Gaussian kernel whose taps sum to 1.",
             .details =
                 "The whole kernel lags by width x sigma: at 1 kHz the defaults give 81 taps and a lag of 40 "
                 "samples. The causal half has 41 taps, with the peak first. It starts and recovers as "
                 "`fir_filter` does.",
             .keywords = AX_LIST("smooth", "smoothing"),
             .examples = AX_LIST("gaussian_smoothing_filter(sigma=0.005)",
                                 "gaussian_smoothing_filter(sigma=0.002, causal=true)",
                                 "gaussian_smoothing_filter(sigma=0.0001)"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_convolver),
             .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .key = ax_filter_key, .configure = configure,
             .run = ax_convolver_run);
