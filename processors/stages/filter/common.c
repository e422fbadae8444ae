/* Checks a filter's frequencies against the rate of its input. */
#include "stages/filter/common.h"

#include <string.h>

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
    if (*fraction > 0 && ax_is_below_nyquist(*fraction))
        return AX_OK;
    if (!in_hertz)
        return ax_fail(stage, "%s=%.10g must be above 0 and below 1, since wn_hz=false", setting, value);
    return ax_fail(stage,
                   "%s=%.10g must be above 0 and below the Nyquist frequency, %.10g Hz at a rate of %.10g Hz",
                   setting, value, rate / 2, rate);
}

bool ax_all_finite(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            return false;
    }
    return true;
}

int ax_compare_numbers(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

ax_status ax_read_numbers(ax_stage *stage, const char *setting, const ax_value *value, size_t rank,
                          ax_numbers *numbers)
{
    if (ax_value_numbers(ax_arena_of(stage), value, numbers, ax_error_of(stage)) != AX_OK)
        return ax_error_prefix(ax_error_of(stage), "%s: ", setting);
    if (numbers->count == 0 || numbers->rank > rank || !ax_all_finite(numbers->values, numbers->count))
        return ax_fail(stage, "%s=%s must be %s", setting, ax_value_summarise(value).text,
                       rank == 0   ? "a finite number"
                       : rank == 1 ? "a list of one or more finite numbers"
                                   : "one or more rows of finite numbers");
    return AX_OK;
}

int ax_find_name(const char *const *names, const char *text)
{
    for (int i = 0; text && names[i]; i++) {
        if (strcmp(names[i], text) == 0)
            return i;
    }
    return -1;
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

ax_status ax_require_unused_name(ax_stage *stage, const ax_layout *in, const char *name)
{
    bool used = ax_layout_find(in, name) != AX_NO_DIM;
    for (int i = 0; i < in->extra_count; i++)
        used = used || strcmp(in->extras[i].name, name) == 0;
    if (used)
        return ax_fail(stage, "adds an axis called \"%s\", but its input, %s, has one already", name,
                       ax_layout_summarise(in).text);
    return AX_OK;
}

void *ax_emit_replacing_axis(ax_stage *stage, const ax_chunk *in, const char *name, const ax_coords *coords)
{
    ax_emission *out = ax_emit(stage, 0, in, in->rows);
    ax_row_axis *axes = ax_scratch(stage, in->row_axis_count + 1, sizeof *axes);
    if (!axes)
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < in->row_axis_count; i++) {
        if (strcmp(in->row_axes[i].name, name) != 0)
            axes[count++] = in->row_axes[i];
    }
    if (coords)
        axes[count++] = (ax_row_axis){name, coords};
    out->chunk.row_axes = axes;
    out->chunk.row_axis_count = count;
    return out->data;
}

void ax_filter_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key)
{
    (void)settings;
    (void)port;
    key->rule.extra = ax_dtype_is_complex(in->dtype);
}

ax_status ax_pass_unfiltered(ax_stage *stage, bool has_cutoff, const char *lacking)
{
    if (has_cutoff)
        ax_notify(stage, "no_filter", "it has a cutoff, but passes data through unchanged until it has %s",
                  lacking);
    return ax_pass_through(stage);
}

ax_status ax_filter_output(ax_stage *stage, const ax_layout *in)
{
    ax_set_output(stage, 0, in);
    return ax_status_of(stage);
}
