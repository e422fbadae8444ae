/* The settings and checks that filters of every kind share. */
#ifndef AX_STAGES_FILTER_COMMON_H
#define AX_STAGES_FILTER_COMMON_H

#include "api/processor.h"
#include "numerics/design/iir_design.h"

/* The highest frequency, in Hz, that a setting may hold. */
#define AX_MAX_FREQUENCY 1e12

/* The names of ax_band_type. */
#define AX_BAND_NAMES AX_LIST("lowpass", "highpass", "bandpass", "bandstop")

/* Rows of a settings table, for members of these names. */
/* clang-format off */
#define AX_AXIS_SETTING(settings)                                                                 \
    {AX_FIELD(settings, axis), .preset = "none",                                                  \
     .help = "Deprecated. If given, it must name the chunk dimension."}
#define AX_COEF_TYPE_SETTING(settings)                                                            \
    {AX_FIELD(settings, coef_type), .preset = "ba", .choices = AX_LIST("ba", "sos"), .live = true, \
     .help = "Has no effect: IIR designs run as second-order sections, and FIR designs as taps."}
#define AX_WN_HZ_SETTING(settings)                                                                \
    {AX_FIELD(settings, wn_hz), .preset = "true", .live = true,                                   \
     .help = "Whether frequencies are in Hz. If false, they are fractions of the Nyquist frequency."}
#define AX_FREQUENCY_SETTING(settings, member, default_text, sentence)                            \
    {AX_FIELD(settings, member), .preset = default_text, .min = 0, .max = AX_MAX_FREQUENCY,       \
     .unit = "Hz", .live = true, .help = sentence}
#define AX_CORNER_SETTINGS(settings)                                                              \
    AX_FREQUENCY_SETTING(settings, cuton, "none",                                                 \
        "Where the pass band begins. Alone it gives a high-pass; above cutoff, a band-stop."),    \
    AX_FREQUENCY_SETTING(settings, cutoff, "none", "Where the pass band ends. Alone it gives a low-pass.")
/* clang-format on */

/* The input's rate in Hz, which is also stated as a fact. Fails, returning 0, unless the chunk dimension
 * is regularly sampled and `axis` is NULL or names it. */
double ax_filter_rate(ax_stage *stage, const ax_layout *in, const char *axis);

/* A rate is the reciprocal of a gain, so the Nyquist frequency itself may round to a fraction just under 1.
 */
static inline bool ax_is_below_nyquist(double fraction)
{
    return fraction < 1 - 1e-12;
}

/* Turns the value of a setting into a fraction of the Nyquist frequency, strictly between 0 and 1. */
AX_MUST_CHECK ax_status ax_filter_edge(ax_stage *stage, const char *setting, double value, bool in_hertz,
                                       double rate, double *fraction);

/* Reads a value inside a setting, which `setting` names in errors: finite numbers, in at most `rank`
 * dimensions. They last until the request ends. */
AX_MUST_CHECK ax_status ax_read_numbers(ax_stage *stage, const char *setting, const ax_value *value,
                                        size_t rank, ax_numbers *numbers);

/* The position of `text`, which may be NULL, in a list that ends with NULL, or else -1. */
int ax_find_name(const char *const *names, const char *text);

/* The band that two corners give, in their own unit. Either, but not both, may be NaN. */
ax_band ax_band_between(double cuton, double cutoff);

/* The real numbers in a row. A filter with real coefficients treats the parts of complex data alike. */
static inline size_t ax_real_width(const ax_layout *layout)
{
    return ax_size_multiply(layout->width, ax_dtype_is_complex(layout->dtype) ? 2 : 1);
}

bool ax_all_finite(const double *values, size_t count);

/* Orders doubles, for qsort. */
int ax_compare_numbers(const void *first, const void *second);

/* Refuses a layout in which a dimension or an axis already has the name that the stage would add. */
AX_MUST_CHECK ax_status ax_require_unused_name(ax_stage *stage, const ax_layout *in, const char *name);

/* Emits a row for each of `in`, with all its row axes but the one called `name`, for which `coords` stand
 * unless they are NULL. Returns the data to fill. */
AX_MUST_CHECK void *ax_emit_replacing_axis(ax_stage *stage, const ax_chunk *in, const char *name,
                                           const ax_coords *coords);

/* The `key` of a filter that takes complex data too: its state is for one kind or the other. */
void ax_filter_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);

/* Passes data through, for a filter whose design is incomplete. One that has a cutoff was surely meant to
 * filter, and gives a notice of what it is `lacking`. */
ax_status ax_pass_unfiltered(ax_stage *stage, bool has_cutoff, const char *lacking);

/* Gives the output the input's layout, as dense data. */
ax_status ax_filter_output(ax_stage *stage, const ax_layout *in);

/* Declares `layers` values for each real number of a row, as the recursive kernels keep them. A channel that
 * joins starts in the steady state for its first sample. */
static inline double *ax_recursive_memory(ax_stage *stage, const char *name, const ax_layout *in,
                                          size_t layers)
{
    return ax_channel_state(stage, name, AX_F64,
                            (ax_per_channel){layers, ax_dtype_is_complex(in->dtype) ? 2 : 1, NAN});
}

#endif
