/* Notches at a frequency and its harmonics, or a peak at one frequency. */
#include <inttypes.h>

#include "numerics/design/frequency_response.h"
#include "stages/filter/cascade.h"

enum {
    NOTCH,
    PEAK
};

enum {
    CONSTANT,
    PROPORTIONAL
};

typedef struct {
    double fundamental_freq, q_factor;
    int64_t num_harmonics;
    int filter_type, quality_scaling, coef_type;
    const char *axis;
} settings;

static const ax_setting table[] = {
    AX_FREQUENCY_SETTING(settings, fundamental_freq, "60",
                         "The frequency of the first notch, or of the peak."),
    {AX_FIELD(settings, num_harmonics), .preset = "3", .min = 0, .max = 4096,
     .help = "How many multiples of the fundamental, itself included. A peak must have 1."},
    {AX_FIELD(settings, q_factor), .preset = "35", .min = 1e-6, .max = 1e9, .live = true,
     .help = "A notch's frequency over its -3 dB width."},
    {AX_FIELD(settings, filter_type), .preset = "notch", .choices = AX_LIST("notch", "peak"),
     .help = "Whether to remove these frequencies, or all others."},
    {AX_FIELD(settings, quality_scaling), .preset = "constant",
     .choices = AX_LIST("constant", "proportional"), .live = true,
     .help = "Whether all notches have the same quality, or the same width."},
    AX_COEF_TYPE_SETTING(settings),
    AX_AXIS_SETTING(settings),
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    if (given->fundamental_freq == 0)
        return ax_fail(stage, "fundamental_freq=0 must be above 0");
    if (given->filter_type == PEAK && given->num_harmonics > 1)
        return ax_fail(stage,
                       "filter_type=peak needs num_harmonics=1, not %" PRId64
                       ": peaks in series reject each other, and pass almost nothing",
                       given->num_harmonics);
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    double rate = ax_filter_rate(stage, in[0], given->axis);
    ax_section *sections = ax_scratch(stage, (size_t)given->num_harmonics, sizeof *sections);
    if (!sections)
        return ax_status_of(stage);
    double fundamental = given->fundamental_freq / (rate / 2);
    size_t count = 0;
    for (; count < (size_t)given->num_harmonics; count++) {
        double harmonic = (double)(count + 1), frequency = fundamental * harmonic;
        double quality = given->q_factor * (given->quality_scaling == PROPORTIONAL ? harmonic : 1);
        if (!ax_is_below_nyquist(frequency))
            break;
        sections[count] = ax_design_resonator(frequency, quality, given->filter_type == NOTCH);
        if (frequency >= quality || !ax_section_is_stable(&sections[count]))
            return ax_fail(stage, "q_factor=%.10g gives no stable filter at %.10g Hz, at a rate of %.10g Hz",
                           given->q_factor, given->fundamental_freq * harmonic, rate);
    }
    ax_fact_integer(stage, "harmonics", (int64_t)count);
    if (count == 0) {
        if (given->num_harmonics > 0)
            ax_notify(
                stage, "no_harmonics",
                "fundamental_freq=%.10g is not below the Nyquist frequency, %.10g Hz, so data passes through",
                given->fundamental_freq, rate / 2);
        return ax_pass_through(stage);
    }
    ax_set_delay(stage,
                 ax_sections_response(sections, count, given->filter_type == PEAK ? fundamental : 0).delay /
                     rate);
    return ax_cascade_configure(stage, instance, in[0], sections, count);
}

AX_PROCESSOR(
    comb_filter, .summary = "Removes a frequency and its harmonics, such as those of the mains.",
    .details = "Each harmonic has a second-order notch. Those at or above the Nyquist frequency are skipped. "
               "It starts and recovers as `butterworth_filter` does.",
    .keywords = AX_LIST("notch", "linenoise", "hum"),
    .examples = AX_LIST("comb_filter(fundamental_freq=50, num_harmonics=5)",
                        "comb_filter(num_harmonics=20, quality_scaling=proportional)",
                        "comb_filter(filter_type=peak, num_harmonics=1, q_factor=5)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_cascade),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = ax_filter_key,
    .configure = configure, .run = ax_cascade_run);
