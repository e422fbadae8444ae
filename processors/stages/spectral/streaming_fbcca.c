/* A bank of band-pass filters, a sliding window and fbcca. */
#include "base/text.h"
#include "stages/spectral/fbcca_settings.h"

enum {
    MAX_SUBBANDS = 64,
    FILTER_TEXT_BYTES = 160,
};

typedef struct {
    AX_FBCCA_MEMBERS;
    double window_dur, window_shift;
    const char *window_dim;
    double filter_bw, filter_low, trans_bw, ripple_db;
    int64_t subbands;
} settings;

static const ax_setting table[] = {
    AX_FBCCA_SETTINGS(settings),
    {AX_FIELD(settings, window_dur), .preset = "4", .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "A window's length."},
    {AX_FIELD(settings, window_shift), .preset = "0.5", .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "From one window to the next."},
    {AX_FIELD(settings, window_dim), .preset = "fbcca_window", .help = "The output's chunk dimension."},
    {AX_FIELD(settings, filter_bw), .preset = "7", .min = 1e-9, .max = 1e9, .unit = "Hz",
     .help = "From one sub-band's lower edge to the next. All end at filter_low + subbands * filter_bw."},
    {AX_FIELD(settings, filter_low), .preset = "7", .min = 1e-9, .max = 1e9, .unit = "Hz",
     .help = "The first sub-band's lower edge, before trans_bw is taken off."},
    {AX_FIELD(settings, trans_bw), .preset = "2", .min = 1e-9, .max = 1e9, .unit = "Hz",
     .help = "The width of the filters' transitions."},
    {AX_FIELD(settings, ripple_db), .preset = "20", .min = 8, .max = 300, .unit = "dB",
     .help = "The filters' attenuation in their stop bands."},
    {AX_FIELD(settings, subbands), .preset = "12", .min = 1, .max = MAX_SUBBANDS,
     .help = "How many filters there are."},
    {0},
};

static ax_status expand(ax_stage *stage, const void *values)
{
    const settings *options = values;
    char bank[(MAX_SUBBANDS + 1) * FILTER_TEXT_BYTES] = "";
    if (options->filterbank_dim) {
        if (options->filter_low <= options->trans_bw)
            return ax_fail(stage, "filter_low is %g Hz, but must be above trans_bw (%g Hz)",
                           options->filter_low, options->trans_bw);
        double top = (double)options->subbands * options->filter_bw + options->filter_low;
        ax_text_append(bank, sizeof bank, "filterbank_design(new_axis=$filterbank_dim, filters=[");
        for (int64_t i = 0; i < options->subbands; i++)
            ax_text_append(
                bank, sizeof bank, "%s{cutoff=[%.17g, %.17g], ripple=%.17g, width=%.17g, pass_zero=false}",
                i ? ", " : "", (double)i * options->filter_bw + options->filter_low - options->trans_bw, top,
                options->ripple_db, options->trans_bw);
        ax_text_append(bank, sizeof bank, "]) | ");
    }
    return ax_expand(stage,
                     "%swindow(axis=$time_dim, newaxis=$window_dim, window_dur=$window_dur, "
                     "window_shift=$window_shift, zero_pad_until=shift)"
                     " | fbcca(time_dim=$time_dim, ch_dim=$ch_dim, filterbank_dim=$filterbank_dim, "
                     "harmonics=$harmonics, freqs=$freqs, softmax_beta=$softmax_beta, "
                     "target_freq_dim=$target_freq_dim, max_int_time=$max_int_time)",
                     bank);
}

AX_PROCESSOR(
    streaming_fbcca, .summary = "Scores SSVEP frequencies in a sliding window of a stream.",
    .details = "It is window and fbcca. If filterbank_dim is set, filterbank_design first splits the signal "
               "into sub-bands along a new dimension of that name. Zeros before the stream complete the "
               "first window after one shift.",
    .examples = AX_LIST("streaming_fbcca(time_dim=time, ch_dim=ch, freqs=[12, 15], window_dur=0.2, "
                        "window_shift=0.1, harmonics=2)",
                        "streaming_fbcca(time_dim=time, ch_dim=ch, freqs=[30, 40], window_dur=0.2, "
                        "window_shift=0.1, harmonics=2, filterbank_dim=band, subbands=2, filter_low=40, "
                        "filter_bw=40, trans_bw=20)"),
    .settings = table, .settings_size = sizeof(settings), .state_version = 1, .expand = expand);
