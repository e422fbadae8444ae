/* Turns lists of edges into bands, and Kaiser's settings into taps. */
#include "stages/filter/windowed.h"

#include "numerics/design/taper.h"

/* Below this, Kaiser's formula gives no length. */
#define LEAST_ATTENUATION 8

static int band_type_of(const ax_value *pass_zero)
{
    return ax_find_name(AX_BAND_NAMES, ax_value_text(pass_zero));
}

ax_status ax_check_bands(ax_stage *stage, const ax_numbers *cutoff, const ax_value *pass_zero)
{
    int type = band_type_of(pass_zero);
    if (type < 0 && pass_zero->kind != AX_VALUE_BOOL)
        return ax_fail(stage, "pass_zero=%s must be true, false, lowpass, highpass, bandpass or bandstop",
                       ax_value_summarise(pass_zero).text);
    if (!cutoff->values)
        return AX_OK;
    if (cutoff->rank > 1 || cutoff->count == 0)
        return ax_fail(stage, "cutoff must be a number, or a list of one or more");
    if (type >= 0 && (type >= AX_BANDPASS) != (cutoff->count > 1))
        return ax_fail(stage, "pass_zero=%s needs %s in cutoff, which has %zu", ax_value_text(pass_zero),
                       type >= AX_BANDPASS ? "two or more edges" : "one edge", cutoff->count);
    for (size_t i = 1; i < cutoff->count; i++) {
        if (cutoff->values[i] <= cutoff->values[i - 1])
            return ax_fail(stage, "cutoff must rise, but %.10g follows %.10g", cutoff->values[i],
                           cutoff->values[i - 1]);
    }
    return AX_OK;
}

ax_status ax_read_bands(ax_stage *stage, const ax_numbers *cutoff, const ax_value *pass_zero, bool in_hertz,
                        double rate, ax_fir_bands *bands)
{
    AX_TRY(ax_check_bands(stage, cutoff, pass_zero));
    double *edges = ax_scratch(stage, cutoff->count, sizeof *edges);
    int type = band_type_of(pass_zero);
    *bands = (ax_fir_bands){edges, cutoff->count,
                            type < 0 ? pass_zero->boolean : type == AX_LOWPASS || type == AX_BANDSTOP};
    for (size_t i = 0; edges && i < cutoff->count; i++)
        AX_TRY(ax_filter_edge(stage, "cutoff", cutoff->values[i], in_hertz, rate, &edges[i]));
    return ax_status_of(stage);
}

bool ax_kaiser_is_complete(const ax_kaiser_settings *given)
{
    return given->cutoff.values && !isnan(given->ripple) && !isnan(given->width);
}

ax_status ax_kaiser_taps(ax_stage *stage, const ax_kaiser_settings *given, double rate, ax_taps *taps)
{
    ax_fir_bands bands;
    AX_TRY(ax_read_bands(stage, &given->cutoff, &given->pass_zero, given->wn_hz, rate, &bands));
    double attenuation = fabs(given->ripple);
    if (attenuation < LEAST_ATTENUATION)
        return ax_fail(stage, "ripple=%.10g must be at least %d dB", given->ripple, LEAST_ATTENUATION);
    double length = ax_kaiser_length(attenuation, given->wn_hz ? given->width / (rate / 2) : given->width);
    if (!(given->width > 0 && length < AX_MAX_TAPS))
        return ax_fail(stage,
                       "width=%.10g must be positive, and wide enough to reach ripple=%.10g in %d taps",
                       given->width, given->ripple, AX_MAX_TAPS);
    size_t count = (size_t)length | 1;
    AX_TRY(ax_spend(stage, 100.0 * (double)count * (double)(bands.count + 2)));
    double *values = ax_derived(stage, count, sizeof *values);
    if (!values)
        return ax_status_of(stage);
    ax_window_fill_kaiser(ax_kaiser_beta(attenuation), values, count);
    ax_design_windowed(&bands, values, count);
    *taps = (ax_taps){values, count};
    return AX_OK;
}
