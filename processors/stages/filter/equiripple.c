/* Runs the Remez exchange for a stage, and lays out the bands of a Hilbert transformer. */
#include "stages/filter/equiripple.h"

#include <stdlib.h>

#include "numerics/design/frequency_response.h"

enum {
    NORM_POINTS = 2048,
    MOST_EXPECTED_GAIN = 2,
};

/* Nothing bounds the gain within a transition, and a wide one can hide a great peak. */
static void report_overshoot(ax_stage *stage, const double *taps, size_t count, double rate)
{
    double peak = 0, peak_at = 0;
    for (size_t i = 0; i <= count; i++) {
        double frequency = (double)i / (double)count, gain = ax_taps_response(taps, count, frequency).gain;
        peak_at = gain > peak ? frequency : peak_at;
        peak = fmax(peak, gain);
    }
    if (peak > MOST_EXPECTED_GAIN)
        ax_notify(stage, "overshoot",
                  "the gain reaches %.3g near %.4g Hz; lower the order, or narrow the transitions", peak,
                  peak_at * rate / 2);
}

double *ax_equiripple_taps(ax_stage *stage, ax_remez_spec spec, double rate)
{
    for (size_t i = 0; i < spec.band_count; i++) {
        spec.bands[i].low /= rate;
        spec.bands[i].high /= rate;
    }
    if (ax_spend(stage, ax_remez_operations(spec.count)) != AX_OK)
        return NULL;
    double *taps = ax_derived(stage, spec.count, sizeof *taps);
    void *scratch = ax_scratch(stage, 1, ax_remez_scratch_bytes(spec.count));
    if (!scratch)
        return NULL;
    double ripple = ax_design_remez(&spec, taps, scratch);
    if (isnan(ripple)) {
        ax_fail(stage,
                "order=%zu gives no equiripple design at a rate of %.10g Hz; lower the order, or narrow the "
                "transitions",
                spec.count - 1, rate);
        return NULL;
    }
    ax_fact_number(stage, "ripple", ripple);
    report_overshoot(stage, taps, spec.count, rate);
    return taps;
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
