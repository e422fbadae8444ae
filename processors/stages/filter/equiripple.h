/* Remez designs, as parks_mcclellan_fir and the two Hilbert stages ask for them. */
#ifndef AX_STAGES_FILTER_EQUIRIPPLE_H
#define AX_STAGES_FILTER_EQUIRIPPLE_H

#include "numerics/design/remez.h"
#include "stages/filter/convolver.h"

/* clang-format off */
#define AX_WEIGHT_SETTING(settings, member, band)                                                  \
    {AX_FIELD(settings, member), .preset = "1", .min = 1e-9, .max = 1e9, .live = true,             \
     .help = "How much the error counts in " band "."}
#define AX_WEIGHT_SETTINGS(settings)                                                               \
    AX_WEIGHT_SETTING(settings, weight_pass, "a pass band"),                                       \
    AX_WEIGHT_SETTING(settings, weight_stop_lo, "the stop band below the pass band"),              \
    AX_WEIGHT_SETTING(settings, weight_stop_hi, "any other stop band")
/* clang-format on */

/* The odd number of taps for an order, which is first made even. */
static inline size_t ax_equiripple_count(int64_t order)
{
    return (size_t)(order + order % 2 + 1);
}

/* Designs spec.count taps in derived memory, from bands in Hz, and states the fact `ripple`. Returns NULL on
 * failure. */
AX_MUST_CHECK double *ax_equiripple_taps(ax_stage *stage, ax_remez_spec spec, double rate);

typedef struct {
    int64_t order;
    double f_lo, f_hi, trans_lo, trans_hi;
    double weight_pass, weight_stop_lo, weight_stop_hi;
    ax_numbers norm_band;
    double norm_freq;
    int coef_type;
    const char *axis;
} ax_hilbert_settings;

extern const ax_setting ax_hilbert_table[];

ax_status ax_hilbert_check(ax_stage *stage, const void *options);

/* Designs a Hilbert transformer of an order above 0, and declares it as ax_convolver_declare_one does. */
AX_MUST_CHECK ax_status ax_hilbert_declare(ax_stage *stage, const ax_hilbert_settings *given,
                                           ax_convolver *convolver, const ax_layout *in);

#endif
