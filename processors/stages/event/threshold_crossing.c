/* Marks the samples at which a channel reaches its threshold. A chunk is first reduced to one bit a sample,
 * so that only the crossings themselves cost any more. */
#include <string.h>

#include "stages/event/peaks.h"
#include "support/running.h"

typedef enum {
    SPARSE,
    DENSE
} output_format;

typedef struct {
    ax_numbers threshold;
    double max_peak_dur, min_peak_dur, refrac_dur;
    bool align_on_peak, return_peak_val;
    double auto_scale_tau;
    int output_format;
    ax_names channels;
    int on_missing;
} settings;

typedef struct {
    ax_levels levels;
    ax_spacing spacing;
    ax_history *last; /* the row before this chunk, as the threshold sees it */
    bool scales, follows_peaks;
    ax_running scaler;
    ax_peaks peaks;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, threshold), .preset = "-3.5", .live = true,
     .help = "One number, or one for each channel. A negative one is crossed downward, any other upward."},
    {AX_FIELD(settings, max_peak_dur), .preset = "0.002", .min = 0, .max = 1e6, .unit = "s",
     .help = "With any peak option, a crossing that lasts this long is no event."},
    {AX_FIELD(settings, min_peak_dur), .preset = "0", .min = 0, .max = 1e6, .unit = "s",
     .help = "A crossing that is shorter than this is no event. From two samples up, this is a peak option."},
    {AX_FIELD(settings, refrac_dur), .preset = "0.001", .min = 0, .max = 1e6, .unit = "s", .live = true,
     .help = "The time after a crossing in which its channel has no other. Two samples or fewer mean none."},
    {AX_FIELD(settings, align_on_peak), .preset = "false",
     .help = "A peak option: put the event at the peak rather than at the crossing."},
    {AX_FIELD(settings, return_peak_val), .preset = "false",
     .help = "A peak option: give the value of the input at the peak rather than true."},
    {AX_FIELD(settings, auto_scale_tau), .preset = "0", .min = 0, .max = 1e9, .unit = "s",
     .help =
         "Above 0, the threshold applies to the output of adaptive_standard_scaler with this time constant."},
    {AX_FIELD(settings, output_format), .preset = "sparse", .choices = AX_LIST("sparse", "dense"),
     .live = true, .help = "How the events travel in a reply."},
    AX_CHANNELS_SETTING(settings),
    AX_ON_MISSING_SETTING(settings),
    {0},
};

static ax_status configure_peaks(ax_stage *stage, const settings *set, instance *self, const ax_layout *in)
{
    double gain = ax_layout_gain(in);
    ax_peaks *peaks = &self->peaks;
    *peaks = (ax_peaks){
        .min_samples = ax_whole_samples(set->min_peak_dur, gain),
        .max_samples = ax_whole_samples(set->max_peak_dur, gain),
        .align = set->align_on_peak,
        .give_value = set->return_peak_val,
        .sample_dtype = in->dtype,
        .levels = &self->levels,
    };
    self->follows_peaks = peaks->min_samples > 1 || peaks->align || peaks->give_value;
    if (!self->follows_peaks)
        return AX_OK;
    if (peaks->max_samples < 2 || peaks->max_samples <= peaks->min_samples)
        return ax_fail(stage,
                       "max_peak_dur is %g s, or %lld samples at %g Hz, but must be at least 2 samples "
                       "and longer than min_peak_dur",
                       set->max_peak_dur, (long long)peaks->max_samples, 1 / gain);
    ax_peaks_declare(stage, peaks);
    ax_fact_integer(stage, "min_peak_samples", peaks->min_samples);
    ax_fact_integer(stage, "max_peak_samples", peaks->max_samples);
    ax_set_delay(stage, (double)(peaks->max_samples - 1) * gain);
    return ax_status_of(stage);
}

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    const settings *set = options;
    (void)port, (void)in;
    ax_bind_each_channel(state_key, set->channels, set->on_missing);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *set = options;
    instance *self = memory;
    const ax_layout *layout = in[0];
    double gain = ax_event_gain(stage, layout);
    AX_TRY(ax_status_of(stage));
    AX_TRY(ax_levels_configure(stage, &self->levels, layout, "threshold", set->threshold, set->channels,
                               AX_AT_OR_BEYOND));
    ax_spacing_configure(stage, &self->spacing, set->refrac_dur, gain);
    self->last = ax_channel_history(stage, "last_row", layout->dtype, (ax_per_channel){0}, 1);
    self->scales = set->auto_scale_tau > 0;
    if (self->scales) {
        const ax_running_settings scaling = {.time_constant = set->auto_scale_tau, .accumulate = true};
        AX_TRY(ax_running_start(stage, &self->scaler, &scaling, layout, AX_MOMENTS_SCORE));
    }
    AX_TRY(configure_peaks(stage, set, self, layout));

    /* The chunk dimension moves to the front, where the rows have it already. */
    ax_layout draft = *layout;
    memcpy(&draft.dims[1], &layout->dims[0], (size_t)layout->chunk_dim * sizeof *draft.dims);
    draft.dims[0] = layout->dims[layout->chunk_dim];
    draft.chunk_dim = 0;
    draft.dtype = set->return_peak_val ? layout->dtype : AX_BOOL;
    if (set->output_format == SPARSE)
        ax_set_sparse_output(stage, 0, &draft);
    else
        ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

/* Which samples are beyond the threshold: those of the chunk, and those of the row before it. */
typedef struct {
    const uint64_t *now, *last_row;
    size_t width, count;
} marks;

/* The marks that lie one row before those of word `index`. */
static inline uint64_t word_before(const marks *beyond, size_t index)
{
    size_t first = index * AX_WORD_BITS;
    if (first < beyond->width) {
        size_t in_last_row = beyond->width - first;
        return beyond->last_row[index] | (in_last_row < AX_WORD_BITS ? beyond->now[0] << in_last_row : 0);
    }
    const uint64_t *words = beyond->now + (first - beyond->width) / AX_WORD_BITS;
    size_t shift = (first - beyond->width) % AX_WORD_BITS;
    return shift ? words[0] >> shift | words[1] << (AX_WORD_BITS - shift) : words[0];
}

static ax_status emit_onsets(ax_stage *stage, const instance *self, const ax_chunk *in, marks beyond)
{
    uint8_t *out = ax_emit_like(stage, in);
    if (!out)
        return ax_status_of(stage);
    memset(out, 0, beyond.count);
    for (size_t word = 0; word * AX_WORD_BITS < beyond.count; word++) {
        if (beyond.now[word] == 0)
            continue;
        for (uint64_t onsets = beyond.now[word] & ~word_before(&beyond, word); onsets; onsets &= onsets - 1) {
            size_t at = word * AX_WORD_BITS + (size_t)__builtin_ctzll(onsets);
            int64_t sample = ax_sample_number(&self->spacing, at / beyond.width);
            out[at] = ax_spacing_admits(&self->spacing, at % beyond.width, sample);
        }
    }
    return AX_OK;
}

static ax_status emit_peaks(ax_stage *stage, const instance *self, const ax_chunk *in, const void *judged,
                            marks beyond)
{
    ax_peak_chunk chunk = {judged, in->data, ax_sample_number(&self->spacing, 0), in->rows};
    AX_TRY(ax_peaks_begin(stage, &self->peaks, in, &chunk));
    for (size_t word = 0; word * AX_WORD_BITS < beyond.count; word++) {
        for (uint64_t edges = beyond.now[word] ^ word_before(&beyond, word); edges; edges &= edges - 1) {
            size_t bit = (size_t)__builtin_ctzll(edges);
            size_t at = word * AX_WORD_BITS + bit;
            if (at >= beyond.count)
                break;
            size_t channel = at % beyond.width;
            int64_t sample = ax_sample_number(&self->spacing, at / beyond.width);
            if (!(beyond.now[word] >> bit & 1))
                ax_peaks_close(&self->peaks, &chunk, channel, sample);
            else if (ax_spacing_admits(&self->spacing, channel, sample))
                self->peaks.onsets[channel] = sample;
        }
    }
    return ax_peaks_end(stage, &self->peaks, &chunk);
}

/* Where a channel has no row before this chunk, its first stands in for one, and so cannot be a crossing. */
static const void *row_before(ax_stage *stage, const instance *self, const char *judged,
                              const ax_layout *layout)
{
    const bool *newcomers = ax_newcomers(stage);
    const char *last = ax_history_rows(self->last) ? ax_history_data(self->last) : judged;
    size_t size = ax_dtype_size(layout->dtype);
    char *mixed = newcomers ? ax_scratch(stage, layout->width, size) : NULL;
    for (size_t i = 0; mixed && i < layout->width; i++)
        memcpy(mixed + i * size, (newcomers[i] ? judged : last) + i * size, size);
    return mixed ? mixed : last;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    size_t row_bytes = in->layout->width * ax_dtype_size(in->layout->dtype);
    const char *judged = in->data;
    if (self->scales) {
        char *scores = ax_scratch(stage, in->rows, row_bytes);
        AX_TRY(ax_status_of(stage));
        AX_TRY(ax_running_apply(stage, &self->scaler, scores, in));
        judged = scores;
    }
    const void *last_row = row_before(stage, self, judged, in->layout);
    AX_TRY(ax_status_of(stage));
    marks beyond = {.width = in->layout->width, .count = ax_chunk_elements(in)};
    beyond.last_row = ax_levels_mark(stage, &self->levels, last_row, 1);
    beyond.now = ax_levels_mark(stage, &self->levels, judged, in->rows);
    AX_TRY(ax_status_of(stage));
    AX_TRY(self->follows_peaks ? emit_peaks(stage, self, in, judged, beyond)
                               : emit_onsets(stage, self, in, beyond));
    *self->spacing.samples += (int64_t)in->rows;
    ax_history_drop(self->last, 1);
    return ax_history_push(stage, self->last, judged + (in->rows - 1) * row_bytes, 1);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    return self->follows_peaks ? ax_peaks_finish(stage, &self->peaks) : AX_OK;
}

AX_PROCESSOR(
    threshold_crossing, .summary = "Marks the samples at which a channel reaches its threshold.",
    .details = "Reaching the threshold counts, the first sample after a reset never fires, and NaN is "
               "inside the threshold. With 30 refractory samples, the next event can come 31 later. The "
               "chunk dimension comes first in the output. An array of thresholds is broadcast over the "
               "other dimensions, starting from the last. With a peak option, rows are held back while a "
               "crossing in them is undecided, coordinates along the chunk dimension are dropped, and "
               "the refractory period starts at every crossing that it admits, whatever its width.",
    .keywords = AX_LIST("spikes", "spikedetection", "threshold"),
    .examples = AX_LIST(
        "threshold_crossing(threshold=-1.5, refrac_dur=0.005)",
        "threshold_crossing(threshold=1, auto_scale_tau=0.1, output_format=dense)",
        "threshold_crossing(threshold=0.3, max_peak_dur=0.005, align_on_peak=true, return_peak_val=true)",
        "threshold_crossing(threshold=-0.2, max_peak_dur=0.006, min_peak_dur=0.002, refrac_dur=0.004)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .key = key, .configure = configure, .run = run, .finish = finish);
