/* Runs the Remez exchange for a stage, and lays out the bands of a Hilbert transformer. */
#include "stages/filter/equiripple.h"

#include <stdlib.h>
#include <string.h>

#include "numerics/design/frequency_response.h"

enum {
    NORM_POINTS = 2048,
    MOST_EXPECTED_GAIN = 2,
};

/* An ax_remez_spec without its padding. */
typedef struct {
    size_t count, antisymmetric, band_count;
    ax_remez_band bands[AX_REMEZ_MAX_BANDS];
} remez_recipe;

typedef struct {
    double ripple; /* NaN if there is no such filter */
    double peak_gain, peak_frequency;
    double taps[];
} remez_result;

static ax_status design(ax_stage *stage, const void *given, void *memory)
{
    const remez_recipe *recipe = given;
    remez_result *result = memory;
    ax_remez_spec spec = {recipe->count, recipe->antisymmetric, recipe->band_count};
    memcpy(spec.bands, recipe->bands, sizeof spec.bands);
    AX_TRY(ax_spend(stage, ax_remez_operations(spec.count)));
    void *scratch = ax_scratch(stage, 1, ax_remez_scratch_bytes(spec.count));
    if (!scratch)
        return ax_status_of(stage);
    result->ripple = ax_design_remez(&spec, result->taps, scratch);
    /* Nothing bounds the gain within a transition, and a wide one can hide a great peak. */
    for (size_t i = 0; !isnan(result->ripple) && i <= spec.count; i++) {
        double frequency = (double)i / (double)spec.count;
        double gain = ax_taps_response(result->taps, spec.count, frequency).gain;
        result->peak_frequency = gain > result->peak_gain ? frequency : result->peak_frequency;
        result->peak_gain = fmax(result->peak_gain, gain);
    }
    return AX_OK;
}

double *ax_equiripple_taps(ax_stage *stage, ax_remez_spec spec, double rate)
{
    remez_recipe recipe = {spec.count, spec.antisymmetric, spec.band_count};
    for (size_t i = 0; i < spec.band_count; i++) {
        recipe.bands[i] = spec.bands[i];
        recipe.bands[i].low /= rate;
        recipe.bands[i].high /= rate;
    }
    size_t bytes = sizeof(remez_result) + spec.count * sizeof(double);
    remez_result *result = ax_derived(stage, 1, bytes);
    if (!result || ax_design_once(stage, design, &recipe, sizeof recipe, result, bytes) != AX_OK)
        return NULL;
    if (isnan(result->ripple)) {
        ax_fail(stage,
                "order=%zu gives no equiripple design at a rate of %.10g Hz; lower the order, or narrow the "
                "transitions",
                spec.count - 1, rate);
        return NULL;
    }
    ax_fact_number(stage, "ripple", result->ripple);
    if (result->peak_gain > MOST_EXPECTED_GAIN)
        ax_notify(stage, "overshoot",
                  "the gain reaches %.3g near %.4g Hz; lower the order, or narrow the transitions",
                  result->peak_gain, result->peak_frequency * rate / 2);
    return result->taps;
}

const ax_setting ax_hilbert_table[] = {
    {AX_FIELD(ax_hilbert_settings, order), .preset = "170", .min = 0, .max = AX_REMEZ_MAX_ORDER,
     .help =
         "One less than the number of taps; an odd order is raised by one. With 0, fir_hilbert_filter passes "
         "data through."},
    AX_FREQUENCY_SETTING(ax_hilbert_settings, f_lo, "1", "Where the lower stop band ends."),
    AX_FREQUENCY_SETTING(ax_hilbert_settings, f_hi, "none",
                         "Where the pass band ends. With none, it runs to the Nyquist frequency."),
    AX_FREQUENCY_SETTING(ax_hilbert_settings, trans_lo, "1", "The transition from f_lo up to the pass band."),
    AX_FREQUENCY_SETTING(ax_hilbert_settings, trans_hi, "1",
                         "The transition from f_hi up to the upper stop band."),
    AX_WEIGHT_SETTINGS(ax_hilbert_settings),
    {AX_FIELD(ax_hilbert_settings, norm_band), .preset = "none", .unit = "Hz", .live = true,
     .help = "[low, high]: scales the taps to a median gain of 1 where this overlaps the pass band."},
    AX_FREQUENCY_SETTING(ax_hilbert_settings, norm_freq, "none",
                         "Scales the taps to a gain of 1 at this frequency, instead of by norm_band."),
    AX_COEF_TYPE_SETTING(ax_hilbert_settings),
    AX_AXIS_SETTING(ax_hilbert_settings),
    {0},
};

ax_status ax_hilbert_check(ax_stage *stage, const void *options)
{
    const ax_hilbert_settings *given = options;
    if (given->norm_band.values && (given->norm_band.rank != 1 || given->norm_band.count != 2))
        return ax_fail(stage, "norm_band must be two frequencies, [low, high]");
    return AX_OK;
}

/* Between two fractions of the Nyquist frequency. */
static double median_gain(ax_stage *stage, ax_taps taps, double low, double high)
{
    double *gains = ax_scratch(stage, NORM_POINTS, sizeof *gains);
    if (!gains || ax_spend(stage, 64.0 * NORM_POINTS * (double)taps.count) != AX_OK)
        return 1;
    for (size_t i = 0; i < NORM_POINTS; i++)
        gains[i] =
            ax_taps_response(taps.values, taps.count, low + (high - low) * (double)i / (NORM_POINTS - 1))
                .gain;
    qsort(gains, NORM_POINTS, sizeof *gains, ax_compare_numbers);
    return (gains[NORM_POINTS / 2 - 1] + gains[NORM_POINTS / 2]) / 2;
}

/* The gain that the settings want divided out. */
static double gain_to_remove(ax_stage *stage, const ax_hilbert_settings *given, ax_taps taps,
                             ax_remez_band pass, double nyquist)
{
    if (!isnan(given->norm_freq)) {
        if (given->norm_freq >= pass.low && given->norm_freq <= pass.high)
            return ax_taps_response(taps.values, taps.count, given->norm_freq / nyquist).gain;
    } else if (given->norm_band.values) {
        double low = fmax(given->norm_band.values[0], pass.low),
               high = fmin(given->norm_band.values[1], pass.high);
        if (low < high)
            return median_gain(stage, taps, low / nyquist, high / nyquist);
    } else {
        return 1;
    }
    ax_notify(stage, "not_normalised",
              "%s lies outside the pass band, %.10g to %.10g Hz, so the taps are not scaled",
              isnan(given->norm_freq) ? "norm_band" : "norm_freq", pass.low, pass.high);
    return 1;
}

ax_status ax_hilbert_declare(ax_stage *stage, const ax_hilbert_settings *given, ax_convolver *convolver,
                             const ax_layout *in)
{
    double rate = ax_filter_rate(stage, in, given->axis), nyquist = rate / 2;
    if (rate == 0)
        return ax_status_of(stage);
    ax_remez_band pass = {given->f_lo + given->trans_lo, fmin(given->f_hi, nyquist - given->trans_hi), 1,
                          given->weight_pass};
    if (!(pass.low > 0 && pass.low < pass.high && pass.high < nyquist))
        return ax_fail(
            stage,
            "f_lo, trans_lo, f_hi and trans_hi give a pass band from %.10g to %.10g Hz; it must rise, and "
            "lie above 0 and below the Nyquist frequency, %.10g Hz",
            pass.low, pass.high, nyquist);
    ax_remez_spec spec = {
        .count = ax_equiripple_count(given->order),
        .antisymmetric = true,
        .band_count = 3,
        .bands = {{0, pass.low - given->trans_lo, 0, given->weight_stop_lo},
                  pass,
                  {pass.high + given->trans_hi, nyquist, 0, given->weight_stop_hi}},
    };
    if (spec.bands[2].low >= nyquist) {
        spec.band_count = 2;
        spec.bands[1].high = nyquist;
    }
    double *values = ax_equiripple_taps(stage, spec, rate);
    if (!values)
        return ax_status_of(stage);
    ax_taps taps = {values, spec.count};
    double gain = gain_to_remove(stage, given, taps, pass, nyquist);
    for (size_t i = 0; gain > 0 && i < taps.count; i++)
        values[i] /= gain;
    return ax_convolver_declare_one(stage, convolver, in, taps);
}
