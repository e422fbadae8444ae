/* A made-up array in motor cortex, whose units fire for a hand that traces a figure of eight. One electrode
 * is dead, a cue comes now and then, and so does a change of headstage. */
#include "cli/scope/demo_rig.h"

#include <math.h>

#include "base/text.h"
#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "cli/scope/scope.h"
#include "formats/common/measure.h"
#include "formats/common/system.h"
#include "formats/common/table_view.h"

enum {
    CHANNELS = 32,
    DEAD_CHANNEL = 21,
    RATE = 10000,
    ROWS = 100,
    CHUNKS_PER_CUE = 160,
    CHUNKS_PER_HEADSTAGE = 1250,
};

static const char NAME[] = "demo";
static const char PIPELINE[] =
    "inputs input, cues\n"
    "lfp     = input | butterworth_filter(order=4, cutoff=150) | downsample(target_rate=500)\n"
    "spectra = lfp | spectrogram(window_dur=0.5, window_shift=0.02) | slicer(axis=freq, selection=0:48)\n"
    "evoked  = (lfp, cues) | epochs(start=-0.1, end=0.5)\n"
    "spikes  = input | butterworth_filter(order=2, cuton=300) | threshold_crossing(threshold=-40)\n"
    "rates   = spikes | binned_aggregate(bin_duration=0.02, operation=sum) | ewma(time_constant=0.25)\n"
    "hand    = rates | affine_transform(weights=tuning)\n";

typedef struct {
    axdsp_client *client;
    axdsp_session *session;
    ax_scope *scope;
    const axdsp_layout *headstages[2];
    uint64_t noise;
    double tuning[CHANNELS][2]; /* the direction that each unit prefers */
    double drifts[CHANNELS];
    int since_spike[CHANNELS]; /* in samples */
    float samples[ROWS][CHANNELS];
} demo_rig;

static ax_status make_headstage(char letter, const axdsp_layout **layout, ax_error *error)
{
    char texts[CHANNELS][8];
    const char *labels[CHANNELS];
    for (int i = 0; i < CHANNELS; i++) {
        ax_text_format(texts[i], sizeof texts[i], "%c-%02d", letter, i + 1);
        labels[i] = texts[i];
    }
    axdsp_layout_spec spec = {
        .key = NAME, .dtype = AXDSP_FLOAT32, .rank = 2, .dims = {"time", "ch"}, .shape = {0, CHANNELS}};
    return ax_make_layout(spec, RATE, 1, labels, layout, error);
}

/* A dip and a slower rebound, `age` samples after it began. */
static double spike_shape(int age)
{
    return age < 20 ? -110 * exp(-pow((age - 3) / 1.5, 2)) + 30 * exp(-pow((age - 9) / 4.0, 2)) : 0;
}

/* In microvolts: drift, a rhythm that travels along the array, a burst after each cue, spikes and noise. */
static void make_row(demo_rig *rig, double time, float *row)
{
    double hand[2] = {sin(1.3 * time), 0.8 * sin(2.6 * time)};
    double since_cue = fmod(time, (double)CHUNKS_PER_CUE * ROWS / RATE);
    double burst = exp(-pow((since_cue - 0.25) / 0.12, 2)) * sin(2 * M_PI * 28 * since_cue);
    double rhythm_phase = 2 * M_PI * 7 * time + 2 * sin(1.7 * time), rhythm_size = 42 + 22 * sin(2.3 * time);
    for (int channel = 0; channel < CHANNELS; channel++) {
        double drive = rig->tuning[channel][0] * hand[0] + rig->tuning[channel][1] * hand[1];
        /* About 30 spikes a second, and from a few to over 100 as the hand moves. */
        bool fires = rig->since_spike[channel] >= 30 && ax_next_noise(&rig->noise) > 2.7 - 0.45 * drive;
        rig->since_spike[channel] = fires ? 0 : (int)fmin(rig->since_spike[channel] + 1, 30);
        rig->drifts[channel] = 0.998 * rig->drifts[channel] + 1.2 * ax_next_noise(&rig->noise);
        double value = rig->drifts[channel] + rhythm_size * sin(rhythm_phase - 0.16 * channel) +
                       110 * exp(-pow((channel - 11) / 7.0, 2)) * burst +
                       spike_shape(rig->since_spike[channel]) + 6 * ax_next_noise(&rig->noise);
        row[channel] = channel == DEAD_CHANNEL ? 0 : (float)value;
    }
}

static ax_status stream_chunk(demo_rig *rig, uint64_t index, ax_error *error)
{
    double time = (double)index * ROWS / RATE;
    axdsp_error failure;
    for (int row = 0; row < ROWS; row++)
        make_row(rig, time + (double)row / RATE, rig->samples[row]);
    axdsp_chunk chunk = {rig->headstages[index / CHUNKS_PER_HEADSTAGE % 2], ROWS, time, rig->samples};
    AX_TRY(ax_adopt(axdsp_process(rig->session, "input", &chunk, NULL, &failure), &failure, error));
    if (index == 0 || index % CHUNKS_PER_CUE != 0)
        return AX_OK;
    axdsp_trigger cue = {
        .has_timestamp = true, .timestamp = time, .value = {AXDSP_VALUE_TEXT, .text = "cue"}};
    return ax_adopt(axdsp_process(rig->session, "cues", &(axdsp_chunk){.trigger = &cue}, NULL, &failure),
                    &failure, error);
}

static ax_status open_session(demo_rig *rig, ax_error *error)
{
    for (int channel = 0; channel < CHANNELS; channel++) {
        rig->tuning[channel][0] = cos(2 * M_PI * channel / CHANNELS);
        rig->tuning[channel][1] = sin(2 * M_PI * channel / CHANNELS);
    }
    axdsp_tensor tuning = {AXDSP_FLOAT64, 2, {CHANNELS, 2}, rig->tuning};
    axdsp_named_value array = {"tuning", {AXDSP_VALUE_TENSOR, .tensor = &tuning}};
    axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline), .text = PIPELINE, .arrays = {1, &array}};
    axdsp_session_options options = {AXDSP_INIT(axdsp_session_options), .name = NAME};
    axdsp_error failure;
    return ax_adopt(axdsp_open(rig->client, &pipeline, &options, &rig->session, &failure), &failure, error);
}

static ax_status stream(demo_rig *rig, const ax_arguments *arguments, ax_error *error)
{
    AX_TRY(make_headstage('A', &rig->headstages[0], error));
    AX_TRY(make_headstage('B', &rig->headstages[1], error));
    AX_TRY(ax_connect(arguments, (axdsp_client_options){0}, &rig->client, error));
    AX_TRY(open_session(rig, error));
    ax_catch_interruptions();
    ax_say("Streaming %d made-up channels. Open this page, and click on the stages. Ctrl-C ends it.",
           CHANNELS);
    AX_TRY(ax_scope_start(rig->client, NAME, 0, &rig->scope, error));
    double began = ax_now();
    for (uint64_t index = 0; !ax_interruption(); index++) {
        ax_status status = stream_chunk(rig, index, error);
        if (status != AX_OK && !ax_interruption())
            return status;
        ax_sleep_until(began + (double)(index + 1) * ROWS / RATE);
    }
    return AX_OK;
}

ax_status ax_run_demo_rig(const ax_arguments *arguments, ax_error *error)
{
    demo_rig *rig = ax_arena_zeroed(arguments->arena, 1, sizeof *rig, error);
    if (!rig)
        return error->code;
    ax_status status = stream(rig, arguments, error);
    ax_scope_stop(rig->scope);
    axdsp_close(rig->session, NULL);
    axdsp_disconnect(rig->client);
    axdsp_layout_release(rig->headstages[0]);
    axdsp_layout_release(rig->headstages[1]);
    return status;
}
