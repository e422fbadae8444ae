/* Finds a probe's bad channels, or takes a list of them, and replaces each with a mean of its neighbours. */
#include <stdlib.h>
#include <string.h>

#include "stages/probe/diagnosis.h"
#include "support/channel_list.h"

/* A neighbour's weight is exp(-(distance / sigma) ^ WEIGHT_POWER), and counts if it is LEAST_WEIGHT or more.
 */
#define WEIGHT_POWER 1.3
#define LEAST_WEIGHT 0.005

typedef struct {
    ax_value bad_channels;
    bool learn;
    double sigma, psd_hf_threshold, dead_channel_threshold, noisy_channel_threshold,
        outside_channel_threshold;
} settings;

typedef struct {
    const settings *given;
    const ax_layout *layout;
    ax_probe probe;
    ax_neighbours neighbours;
    double *weights;   /* for each channel, neighbours.most of them */
    uint8_t *verdicts; /* an ax_channel_verdict for each channel */

    /* Only without a given list. */
    ax_diagnosis diagnosis;
    ax_history *block; /* the rows so far of the next block */
    double *votes;     /* verdict x channel: the blocks that gave each */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, bad_channels), .preset = "none",
     .help = "The channels to replace: labels, patterns or indices. With a list, nothing is learned."},
    {AX_FIELD(settings, learn), .preset = "true", .live = true,
     .help = "Whether it gathers evidence for `fit`."},
    {AX_FIELD(settings, sigma), .preset = "none", .min = 1e-6, .max = AX_MOST_MICROMETRES, .unit = "um",
     .live = true,
     .help =
         "The distance over which a neighbour's weight falls to 37%. By default, the commonest step in y."},
    {AX_FIELD(settings, psd_hf_threshold), .preset = "0.02", .min = 0, .max = 1e300, .unit = "unit^2/Hz",
     .live = true,
     .help =
         "A channel is noisy if it has more power than this above 80% of the Nyquist frequency. The default "
         "suits the AP band in microvolts."},
    {AX_FIELD(settings, dead_channel_threshold), .preset = "-0.5", .min = -1e9, .max = 0, .live = true,
     .help = "A channel is dead if its coherence less that of its neighbours is below this."},
    {AX_FIELD(settings, noisy_channel_threshold), .preset = "1", .min = 0, .max = 1e9, .live = true,
     .help = "It is noisy if that difference is above this."},
    {AX_FIELD(settings, outside_channel_threshold), .preset = "-0.75", .min = -1e9, .max = 0, .live = true,
     .help =
         "Channels at the top of a shank are outside the brain while their coherence less 1 is below this."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    return ax_check_channel_list(stage, "bad_channels", &((const settings *)options)->bad_channels);
}

static int compare_steps(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* The commonest step between the depths on a shank, and the least of those if several are as common. */
static ax_status find_pitch(ax_stage *stage, const ax_probe *probe, double *pitch)
{
    double *steps = ax_scratch(stage, probe->channels, sizeof *steps);
    AX_TRY(ax_spend(stage, 1000 * (double)probe->channels));
    size_t count = 0, most = 0;
    for (size_t i = 1; i < probe->channels; i++) {
        size_t lower = probe->by_depth[i - 1], upper = probe->by_depth[i];
        if (probe->shank_of[lower] == probe->shank_of[upper] && probe->y[upper] > probe->y[lower])
            steps[count++] = probe->y[upper] - probe->y[lower];
    }
    qsort(steps, count, sizeof *steps, compare_steps);
    for (size_t i = 0, equal = 0; i < count; i++) {
        equal = i > 0 && steps[i] == steps[i - 1] ? equal + 1 : 1;
        if (equal > most) {
            most = equal;
            *pitch = steps[i];
        }
    }
    return count ? AX_OK : ax_fail(stage, "needs sigma, as no shank has channels at two depths");
}

static ax_status weigh_neighbours(ax_stage *stage, instance *self)
{
    const ax_probe *probe = &self->probe;
    double sigma = self->given->sigma;
    if (isnan(sigma))
        AX_TRY(find_pitch(stage, probe, &sigma));
    ax_ring ring = {-1, sigma * pow(-log(LEAST_WEIGHT), 1 / WEIGHT_POWER)};
    AX_TRY(ax_find_neighbours(stage, probe, ring, &self->neighbours));
    size_t most = self->neighbours.most;
    self->weights = ax_derived(stage, probe->channels, most * sizeof *self->weights);
    AX_TRY(ax_spend(stage, 200 * (double)probe->channels * (double)most));
    for (size_t channel = 0; channel < probe->channels; channel++) {
        ax_neighbour_list list = self->neighbours.lists[channel];
        for (size_t i = 0; i < list.count; i++)
            self->weights[channel * most + i] =
                exp(-pow(ax_probe_distance(probe, channel, list.members[i]) / sigma, WEIGHT_POWER));
    }
    ax_fact_number(stage, "sigma", sigma);
    return ax_status_of(stage);
}

static ax_status take_list(ax_stage *stage, instance *self, const ax_dim *dim)
{
    const bool *is_bad =
        ax_pick_channels(stage, "bad_channels", &self->given->bad_channels, dim, dim->length);
    self->verdicts = ax_derived(stage, dim->length, sizeof *self->verdicts);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < dim->length; i++)
        self->verdicts[i] = is_bad[i] ? AX_CHANNEL_DEAD : AX_CHANNEL_GOOD;
    return AX_OK;
}

static ax_status prepare_to_learn(ax_stage *stage, instance *self)
{
    const settings *given = self->given;
    self->diagnosis = (ax_diagnosis){self->layout,
                                     &self->probe,
                                     {given->dead_channel_threshold, given->noisy_channel_threshold,
                                      given->outside_channel_threshold, given->psd_hf_threshold}};
    AX_TRY(ax_diagnosis_open(stage, &self->diagnosis));
    self->block =
        ax_queue_new(stage, "block", self->layout->dtype, self->layout->width, self->diagnosis.rows - 1);
    ax_reserve(stage, self->block);
    if (given->learn)
        ax_expect_work(stage, ax_diagnosis_operations(&self->diagnosis), (double)self->diagnosis.rows);
    ax_mark_bookkeeping(stage, self->block);
    ax_scope_state(stage, AX_KEEP_AS_CALIBRATION);
    self->verdicts = ax_channel_state(stage, "verdicts", AX_U8, (ax_per_channel){0});
    self->votes = ax_channel_state(stage, "votes", AX_F64, (ax_per_channel){AX_CHANNEL_VERDICT_COUNT});
    return ax_status_of(stage);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    *self = (instance){options, in[0]};
    const ax_dim *dim = ax_require_channel_dim(stage, in[0]);
    AX_TRY(ax_status_of(stage));
    AX_TRY(ax_read_probe(stage, dim, &self->probe));
    AX_TRY(weigh_neighbours(stage, self));
    ax_mark_mixing(stage);
    ax_set_output(stage, 0, in[0]);
    return self->given->bad_channels.kind == AX_VALUE_NONE ? prepare_to_learn(stage, self)
                                                           : take_list(stage, self, dim);
}

static ax_status gather(ax_stage *stage, const instance *self, const ax_chunk *in)
{
    size_t width = in->layout->width, row_bytes = width * ax_dtype_size(in->layout->dtype);
    ax_channel_verdict *verdicts = ax_scratch(stage, width, sizeof *verdicts);
    for (size_t done = 0; done < in->rows;) {
        size_t wanted = self->diagnosis.rows - ax_history_rows(self->block),
               rows = ax_size_min(wanted, in->rows - done);
        AX_TRY(ax_history_push(stage, self->block, (const char *)in->data + done * row_bytes, rows));
        done += rows;
        if (rows < wanted)
            break;
        AX_TRY(ax_diagnose(stage, &self->diagnosis, ax_history_data(self->block), verdicts));
        AX_TRY(ax_modify(stage, self->votes, AX_CHANNEL_VERDICT_COUNT * width * sizeof *self->votes));
        for (size_t i = 0; i < width; i++)
            self->votes[verdicts[i] * width + i]++;
        ax_history_drop(self->block, self->diagnosis.rows);
    }
    return AX_OK;
}

static bool is_bad(const instance *self, size_t channel)
{
    return self->verdicts[channel] > AX_CHANNEL_GOOD;
}

/* Lists a channel's good neighbours, with their shares of the weight, and returns how many they are. As in
 * SpikeInterface, a share below LEAST_WEIGHT is dropped, and not given to the others. */
static size_t find_donors(const instance *self, size_t channel, size_t *donors, double *shares)
{
    ax_neighbour_list list = self->neighbours.lists[channel];
    const double *weights = self->weights + channel * self->neighbours.most;
    double total = 0;
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++)
        total += is_bad(self, list.members[i]) ? 0 : weights[i];
    for (size_t i = 0; i < list.count; i++) {
        if (!is_bad(self, list.members[i]) && weights[i] / total >= LEAST_WEIGHT) {
            donors[count] = list.members[i];
            shares[count++] = weights[i] / total;
        }
    }
    return count;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    if (self->block && self->given->learn)
        AX_TRY(gather(stage, self, in));
    else if (self->block)
        ax_history_drop(self->block, ax_history_rows(self->block));
    void *out = ax_emit_like(stage, in);
    size_t *donors = ax_scratch(stage, self->neighbours.most, sizeof *donors);
    double *shares = ax_scratch(stage, self->neighbours.most, sizeof *shares);
    AX_TRY(ax_status_of(stage));
    memcpy(out, in->data, ax_chunk_bytes(in));
    const ax_montage_kernels *kernels = ax_montage_kernels_for(ax_simd_of(stage), in->layout->dtype);
    for (size_t channel = 0; channel < in->layout->width; channel++) {
        if (!is_bad(self, channel))
            continue;
        size_t count = find_donors(self, channel, donors, shares);
        AX_TRY(ax_spend(stage, 8 * (double)(in->rows + 4) * (double)count));
        kernels->interpolate(&(ax_montage_rows){out, in->data, in->rows, in->layout->width}, channel,
                             (ax_neighbour_list){count, donors}, shares);
    }
    return AX_OK;
}

/* The labels of the channels that have a verdict, as a list. */
static ax_value list_channels(ax_stage *stage, const instance *self, const char *const *names,
                              ax_channel_verdict verdict)
{
    ax_value *items =
        ax_arena_alloc(ax_arena_of(stage), self->layout->width, sizeof *items, ax_error_of(stage));
    size_t count = 0;
    for (size_t i = 0; items && i < self->layout->width; i++) {
        if (self->verdicts[i] == verdict)
            items[count++] = (ax_value){
                AX_VALUE_TEXT, .text = ax_arena_text(ax_arena_of(stage), names[i], ax_error_of(stage))};
    }
    return (ax_value){AX_VALUE_LIST, .list = {count, items}};
}

static ax_status report(ax_stage *stage, const instance *self, ax_fit_result *result)
{
    static const char *const kinds[] = {"dead", "noisy", "outside"};
    const ax_layout *layout = self->layout;
    const char *const *names = ax_channel_names(stage, &layout->dims[1 - layout->chunk_dim], layout->width);
    ax_value lists[AX_COUNT(kinds)];
    size_t bad = 0;
    for (size_t i = 0; i < AX_COUNT(kinds); i++) {
        AX_TRY(ax_status_of(stage));
        lists[i] = list_channels(stage, self, names, (ax_channel_verdict)(AX_CHANNEL_DEAD + i));
        AX_TRY(ax_status_of(stage));
        AX_TRY(ax_map_set(ax_arena_of(stage), &result->facts, kinds[i], lists[i], ax_error_of(stage)));
        bad += lists[i].list.count;
    }
    result->score = 1 - (double)bad / (double)layout->width;
    if (bad == 0)
        return AX_OK;
    ax_notify(stage, "bad_channels", "%zu of %zu channels are bad: dead %s, noisy %s, outside the brain %s%s",
              bad, layout->width, ax_value_summarise(&lists[0]).text, ax_value_summarise(&lists[1]).text,
              ax_value_summarise(&lists[2]).text,
              3 * bad > layout->width
                  ? "; with so many, check that the signal is high-passed and in microvolts"
                  : "");
    for (size_t i = 0; i < AX_COUNT(kinds); i++)
        ax_notice_value(stage, kinds[i], lists[i]);
    return ax_status_of(stage);
}

static ax_status fit(ax_stage *stage, const void *memory, ax_fit_result *result)
{
    const instance *self = memory;
    size_t width = self->layout->width;
    if (!self->votes)
        return ax_fail_as(stage, AX_FAILED_PRECONDITION, "nothing_to_fit",
                          "it was given bad_channels, and learns none");
    AX_TRY(ax_modify(stage, self->verdicts, width));
    double most_blocks = 0;
    for (size_t i = 0; i < width; i++) {
        double blocks = 0, most_votes = 0;
        self->verdicts[i] = AX_CHANNEL_UNKNOWN;
        for (size_t verdict = AX_CHANNEL_GOOD; verdict < AX_CHANNEL_VERDICT_COUNT; verdict++) {
            double votes = self->votes[verdict * width + i];
            blocks += votes;
            if (votes > most_votes) {
                most_votes = votes;
                self->verdicts[i] = (uint8_t)verdict;
            }
        }
        most_blocks = fmax(most_blocks, blocks);
    }
    if (most_blocks < 1)
        return ax_fail_as(stage, AX_FAILED_PRECONDITION, "too_few_rows",
                          "needs at least %zu rows of a signal that is not flat, with learn=true",
                          self->diagnosis.rows);
    result->rows = (uint64_t)fmin(most_blocks * (double)self->diagnosis.rows, 0x1p62);
    return report(stage, self, result);
}

AX_PROCESSOR(repair_channels,
             .summary = "Finds dead, noisy and out-of-brain channels, and interpolates them.",
             .details = "It is SpikeInterface's detect_bad_channels, by coherence and power, and "
                        "interpolate_bad_channels. Give it a "
                        "high-passed signal in microvolts, before any common reference. While `learn` is "
                        "true it judges each 0.3 s of "
                        "the stream, shank by shank; a channel's coherence is its slope on the shank's "
                        "median. `fit` then gives each "
                        "channel its commonest verdict, and names the bad ones in its facts dead, noisy and "
                        "outside, and in the notice "
                        "bad_channels. Its score is the fraction that are good. Until then, the signal "
                        "passes unchanged. Afterwards each "
                        "bad channel is a weighted mean of the good ones near it, or 0 if there are none. "
                        "The calibration `verdicts` "
                        "holds 1 for good, 2 for dead, 3 for noisy and 4 for outside. Set learn=false once "
                        "it is fitted, to save time.",
             .keywords = AX_LIST("detectbadchannels", "interpolatebadchannels"),
             .examples = AX_LIST("place_channels(pitch=20) | repair_channels",
                                 "place_channels(pitch=20) | repair_channels(bad_channels=[c1])"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
             .state_version = 1, .check = check, .configure = configure, .run = run, .fit = fit);
