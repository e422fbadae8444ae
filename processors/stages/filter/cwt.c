/* The continuous wavelet transform, as a causal bank of filters. */
#include <stdlib.h>

#include "numerics/design/wavelet.h"
#include "stages/filter/bank.h"

typedef struct {
    ax_numbers frequencies, scales;
    const char *wavelet, *axis;
    int min_phase;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, frequencies), .preset = "none", .unit = "Hz",
     .help =
         "The centre frequencies, which the output has in rising order. Required unless `scales` is given."},
    {AX_FIELD(settings, wavelet), .help = "One of " AX_WAVELET_NAMES "."},
    AX_MIN_PHASE_SETTING(settings),
    {AX_FIELD(settings, scales), .preset = "none",
     .help = "Deprecated. Scales in samples, in place of `frequencies`."},
    AX_AXIS_SETTING(settings),
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    ax_wavelet wavelet;
    if (!ax_wavelet_parse(given->wavelet, &wavelet))
        return ax_fail(stage, "wavelet=\"%.60s\" must be " AX_WAVELET_NAMES, given->wavelet);
    if (wavelet.is_complex && given->min_phase > AX_PHASE_UNCHANGED)
        return ax_fail(stage, "min_phase must be none, since wavelet=\"%s\" is complex", given->wavelet);
    bool by_scale = given->scales.values && !given->frequencies.values;
    const ax_numbers *list = by_scale ? &given->scales : &given->frequencies;
    bool valid = list->rank <= 1 && list->count >= 1 && list->count <= AX_MAX_KERNELS;
    for (size_t i = 0; valid && i < list->count; i++)
        valid = list->values[i] > 0;
    if (!valid)
        return ax_fail(stage, "%s must be a list of 1 to %d positive numbers",
                       by_scale ? "scales" : "frequencies", AX_MAX_KERNELS);
    return AX_OK;
}

/* The scales in falling order, and their frequencies. */
typedef struct {
    size_t count;
    double *scales, *frequencies;
} ladder;

static ax_status choose_scales(ax_stage *stage, const settings *given, const ax_wavelet_table *shape,
                               double gain, ladder *result)
{
    const double *frequencies = given->frequencies.values;
    result->count = frequencies ? given->frequencies.count : given->scales.count;
    result->scales = ax_scratch(stage, result->count, sizeof(double));
    result->frequencies = ax_scratch(stage, result->count, sizeof(double));
    if (!result->frequencies)
        return ax_status_of(stage);
    for (size_t i = 0; i < result->count; i++) {
        double scale = frequencies ? shape->frequency / (frequencies[i] * gain) : given->scales.values[i];
        double taps = ax_wavelet_most_taps(shape, scale);
        if (!(taps > 2 && taps < AX_MAX_TAPS))
            return ax_fail(stage,
                           "%s[%zu]=%.10g gives a kernel of %.10g taps at %.10g Hz; it must have 3 to %d",
                           frequencies ? "frequencies" : "scales", i, frequencies ? frequencies[i] : scale,
                           taps, 1 / gain, AX_MAX_TAPS - 1);
        result->scales[i] = -scale; /* so that they sort into falling order */
    }
    qsort(result->scales, result->count, sizeof(double), ax_compare_numbers);
    for (size_t i = 0; i < result->count; i++) {
        result->scales[i] = -result->scales[i];
        result->frequencies[i] = shape->frequency / result->scales[i] / gain;
    }
    double highest = result->frequencies[result->count - 1];
    if (2 * highest * gain > 1 + 1e-9)
        ax_notify(stage, "aliased",
                  "%.10g Hz is above the Nyquist frequency, %.10g Hz, so its wavelet is aliased", highest,
                  0.5 / gain);
    return AX_OK;
}

static ax_status integral_at(ax_stage *stage, const ax_wavelet_table *shape, bool is_complex, double scale,
                             ax_bank_kernel *kernel)
{
    size_t most = (size_t)ax_wavelet_most_taps(shape, scale);
    AX_TRY(ax_spend(stage, 100.0 * (double)most));
    double *taps = ax_scratch(stage, is_complex ? 2 * most : most, sizeof *taps);
    if (!taps)
        return ax_status_of(stage);
    *kernel = (ax_bank_kernel){taps, is_complex ? taps + most : NULL,
                               ax_wavelet_stretch(shape, shape->real, scale, taps)};
    if (is_complex)
        ax_wavelet_stretch(shape, shape->imaginary, scale, taps + most);
    return AX_OK;
}

/* The transform is -sqrt(scale) times the difference of a convolution with the integral. Taking the
 * difference of the taps does that once and for all. */
static const double *differentiate(ax_stage *stage, const double *integral, size_t count, double scale)
{
    double *taps = integral ? ax_derived(stage, count + 1, sizeof *taps) : NULL;
    for (size_t i = 0; taps && i <= count; i++)
        taps[i] = sqrt(scale) * ((i > 0 ? integral[i - 1] : 0) - (i < count ? integral[i] : 0));
    return taps;
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    ax_filter_rate(stage, in[0], given->axis);
    ax_wavelet_table *shape = ax_scratch(stage, 1, sizeof *shape);
    ax_wavelet wavelet;
    if (!shape || !ax_wavelet_parse(given->wavelet, &wavelet))
        return ax_status_of(stage);
    AX_TRY(ax_spend(stage, 50.0 * AX_WAVELET_POINTS * AX_WAVELET_POINTS));
    ax_wavelet_tabulate(&wavelet, shape);
    ladder steps;
    AX_TRY(choose_scales(stage, given, shape, ax_layout_gain(in[0]), &steps));
    ax_bank_kernel *kernels = ax_scratch(stage, steps.count, sizeof *kernels);
    if (!kernels)
        return ax_status_of(stage);
    for (size_t i = 0; i < steps.count; i++)
        AX_TRY(integral_at(stage, shape, wavelet.is_complex, steps.scales[i], &kernels[i]));
    AX_TRY(ax_bank_change_phase(stage, kernels, steps.count, given->min_phase));
    for (size_t i = 0; i < steps.count; i++) {
        kernels[i].real = differentiate(stage, kernels[i].real, kernels[i].count, steps.scales[i]);
        kernels[i].imaginary = differentiate(stage, kernels[i].imaginary, kernels[i].count, steps.scales[i]);
        kernels[i].count++;
    }
    AX_TRY(ax_status_of(stage));
    const ax_coords *labels = ax_coords_list(ax_arena_of(stage), "freq", "Hz", AX_F64, steps.frequencies,
                                             steps.count, ax_error_of(stage));
    if (!labels)
        return ax_status_of(stage);
    return ax_bank_configure(stage, instance, in[0], kernels,
                             (ax_dim){"freq", steps.count, ax_coordinate_axis(labels)});
}

AX_PROCESSOR(
    cwt, .summary = "Gives the continuous wavelet transform at a list of frequencies.",
    .details =
        "(time, ch) becomes (ch, freq, time). The kernels are those of PyWavelets, but causal: each "
        "frequency lags by half its kernel, or far less with `min_phase`, and `axdsp check` lists these "
        "`delays`. It starts from zeros. The output is complex if the wavelet or the input is. A change of "
        "dtype resets "
        "it too.",
    .keywords = AX_LIST("wavelet", "morlet", "tfr"),
    .examples = AX_LIST("cwt(frequencies=[100, 200, 300], wavelet=morl)",
                        "cwt(frequencies=[250, 125], wavelet=\"cmor1.5-1.0\")",
                        "cwt(scales=[1.5], wavelet=gaus2, min_phase=homomorphic)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_bank),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = ax_bank_key,
    .configure = configure, .run = ax_bank_run);
