/* Checks a filter's frequencies against the rate of its input. */
#include "filter/common.h"

double ax_filter_rate(ax_stage *stage, const ax_layout *in, const char *axis)
{
    if (ax_require_chunk_dim(stage, in, axis) != AX_OK)
        return 0;
    double gain = ax_require_gain(stage, in);
    if (gain == 0)
        return 0;
    if (!(gain > 0 && isfinite(1 / gain))) {
        ax_fail(stage, "needs a positive, finite rate, but the chunk dimension's gain is %g", gain);
        return 0;
    }
    ax_fact_number(stage, "rate", 1 / gain);
    return 1 / gain;
}

ax_status ax_filter_edge(ax_stage *stage, const char *setting, double value, bool in_hertz, double rate,
                         double *fraction)
{
    *fraction = in_hertz ? value / (rate / 2) : value;
    /* A rate is the reciprocal of a gain, so an edge at the Nyquist frequency may round to just under it. */
    if (*fraction > 0 && *fraction < 1 - 1e-12)
        return AX_OK;
    if (!in_hertz)
        return ax_fail(stage, "%s=%.10g must be above 0 and below 1, since wn_hz=false", setting, value);
    return ax_fail(stage,
                   "%s=%.10g must be above 0 and below the Nyquist frequency, %.10g Hz at a rate of %.10g Hz",
                   setting, value, rate / 2, rate);
}

ax_band ax_band_between(double cuton, double cutoff)
{
    if (isnan(cuton))
        return (ax_band){AX_LOWPASS, {cutoff}};
    if (isnan(cutoff))
        return (ax_band){AX_HIGHPASS, {cuton}};
    return cuton <= cutoff ? (ax_band){AX_BANDPASS, {cuton, cutoff}}
                           : (ax_band){AX_BANDSTOP, {cutoff, cuton}};
}

ax_status ax_filter_output(ax_stage *stage, const ax_layout *in)
{
    ax_set_output(stage, 0, in);
    return ax_status_of(stage);
}
