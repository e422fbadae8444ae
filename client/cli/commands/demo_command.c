/* The demo command: a device swaps its channels in mid-stream, and the session says so and starts afresh. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "cli/scope/demo_rig.h"
#include "formats/common/measure.h"
#include "formats/common/system.h"
#include "formats/write/file_writer.h"

enum {
    CHANNELS = 256,
    RATE = 30000,
    ROWS = 30,
    CHUNKS = 2000,
    SAMPLE_RATE = 250, /* these two are of the recording that --save writes */
    SAMPLE_ROWS = 12 * SAMPLE_RATE,
};

static const char PIPELINE[] =
    "filtered = input | common_rereference | butterworth_filter(order=4, cuton=250)\n"
    "counts   = filtered | threshold_crossing(threshold=-45) | binned_aggregate(bin_duration=0.02, "
    "operation=sum)\n"
    "power    = filtered | pow(exponent=2) | binned_aggregate(bin_duration=0.02, operation=mean)\n";

typedef struct {
    ax_error *error;
    axdsp_client *client;
    axdsp_session *session, *fresh; /* the second one sees only what comes after the swap */
    const axdsp_layout *layouts[2];
    uint64_t noise;
    float samples[ROWS][CHANNELS];
    double trips[CHUNKS], computes[CHUNKS];
    size_t resets, compared, differing;
} demo;

static ax_status make_arm(ax_arena *arena, char arm, const axdsp_layout **layout, ax_error *error)
{
    const char *labels[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        if (!(labels[i] = ax_arena_format(arena, error, "arm%c-%d", arm, i + 1)))
            return error->code;
    axdsp_layout_spec spec = {
        .key = "demo", .dtype = AXDSP_FLOAT32, .rank = 2, .dims = {"time", "ch"}, .shape = {0, CHANNELS}};
    return ax_make_layout(spec, RATE, 1, labels, layout, error);
}

/* The first arm is loud and far from zero, so that any state left from it would swamp the second. */
static void make_samples(demo *it, bool swapped)
{
    for (int row = 0; row < ROWS; row++)
        for (int channel = 0; channel < CHANNELS; channel++)
            it->samples[row][channel] = (float)(swapped ? 15 * ax_next_noise(&it->noise)
                                                        : 40.0 * channel + 400 * ax_next_noise(&it->noise));
}

static void compare_power(demo *it, const axdsp_reply *reply, const axdsp_reply *fresh)
{
    const axdsp_output *ours = &reply->outputs[reply->output_count - 1];
    const axdsp_output *theirs = &fresh->outputs[fresh->output_count - 1];
    it->differing += ours->chunk_count != theirs->chunk_count;
    for (size_t i = 0; i < ours->chunk_count && i < theirs->chunk_count; i++) {
        size_t rows = ours->chunks[i].rows;
        it->compared += rows * CHANNELS;
        it->differing +=
            rows != theirs->chunks[i].rows ||
            memcmp(ours->chunks[i].data, theirs->chunks[i].data, rows * sizeof it->samples[0]) != 0;
    }
}

static ax_status stream_chunk(demo *it, int index)
{
    bool swapped = index >= CHUNKS / 2;
    axdsp_chunk chunk = {it->layouts[swapped], ROWS, (double)index * ROWS / RATE, it->samples};
    const axdsp_reply *reply, *fresh_reply;
    axdsp_error failure;
    make_samples(it, swapped);
    double began = ax_now();
    AX_TRY(ax_adopt(axdsp_process(it->session, "", &chunk, &reply, &failure), &failure, it->error));
    it->trips[index] = ax_now() - began;
    it->computes[index] = (double)reply->compute_nanos * 1e-9;
    for (size_t i = 0; i < reply->reset_count; i++) {
        const axdsp_stage_reset *reset = &reply->resets[i];
        it->resets += reset->reason != AXDSP_RESET_FIRST;
        if (reset->reason != AXDSP_RESET_FIRST)
            printf("  reset at %.3f s: %s (%s): %s\n", chunk.offset, reset->stage,
                   axdsp_reset_reason_name(reset->reason), reset->detail);
    }
    if (swapped) {
        AX_TRY(ax_adopt(axdsp_process(it->fresh, "", &chunk, &fresh_reply, &failure), &failure, it->error));
        compare_power(it, reply, fresh_reply);
    }
    return AX_OK;
}

static ax_status show(demo *it, const ax_arguments *arguments)
{
    axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline), .text = PIPELINE};
    axdsp_error failure;
    AX_TRY(make_arm(arguments->arena, 'A', &it->layouts[0], it->error));
    AX_TRY(make_arm(arguments->arena, 'B', &it->layouts[1], it->error));
    AX_TRY(ax_connect(arguments, (axdsp_client_options){0}, &it->client, it->error));
    AX_TRY(ax_adopt(axdsp_open(it->client, &pipeline, NULL, &it->session, &failure), &failure, it->error));
    AX_TRY(ax_adopt(axdsp_open(it->client, &pipeline, NULL, &it->fresh, &failure), &failure, it->error));
    printf("Streaming 2 s of a made-up signal, %d channels at 30 kHz in chunks of 1 ms, through:\n\n%s\n"
           "Half-way, the device swaps its channels for others. The shape stays the same.\n\n",
           CHANNELS, PIPELINE);
    for (int index = 0; index < CHUNKS; index++)
        AX_TRY(stream_chunk(it, index));
    if (it->resets == 0 || it->compared == 0 || it->differing > 0)
        return ax_error_set(it->error, AX_INTERNAL, "demo", "the session did not start afresh at the swap");
    ax_percentiles trips = ax_find_percentiles(it->trips, CHUNKS);
    printf("\nNothing leaked: all %zu values of power after the swap equal a fresh session's, bit for bit.\n"
           "Round trip of a chunk: median %.0f µs, p99 %.0f µs. In the stages: median %.0f µs.\n\n"
           "Next, a recording: axdsp demo --save rest.csv && axdsp run rest.csv -p abs --plot rest.svg\n",
           it->compared, 1e6 * trips.median, 1e6 * trips.p99,
           1e6 * ax_find_percentiles(it->computes, CHUNKS).median);
    return AX_OK;
}

/* Like EEG in microvolts: drift, noise, 50 Hz hum, and an alpha rhythm from 4 s to 8 s, strongest behind. */
static ax_status write_sample(ax_file_writer *writer, const axdsp_layout *layout, ax_error *error)
{
    uint64_t noise = 7;
    double drift[4] = {0};
    for (int row = 0; row < SAMPLE_ROWS; row++) {
        double time = (double)row / SAMPLE_RATE, values[4];
        double alpha = sin(2 * M_PI * 10 * time) / (1 + pow((time - 6) / 2, 12));
        for (int channel = 0; channel < 4; channel++) {
            drift[channel] = 0.998 * drift[channel] + 1.5 * ax_next_noise(&noise);
            double value = drift[channel] + 3 * ax_next_noise(&noise) +
                           14 * sin(2 * M_PI * 50 * time + channel) + (3 + 6 * channel) * alpha;
            values[channel] = round(100 * value) / 100;
        }
        AX_TRY(ax_file_writer_append(writer, &(axdsp_chunk){layout, 1, time, values}, error));
    }
    AX_TRY(ax_file_writer_finish(writer, NULL, error));
    return ax_files_publish(writer->files, false, error);
}

static ax_status save_sample(const ax_arguments *arguments, const char *path, ax_error *error)
{
    static const char *const labels[] = {"Fz", "Cz", "Pz", "Oz"};
    axdsp_layout_spec spec = {.dtype = AXDSP_FLOAT64, .rank = 2, .dims = {"time", "ch"}, .shape = {0, 4}};
    const axdsp_layout *layout;
    AX_TRY(ax_make_layout(spec, SAMPLE_RATE, 1, labels, &layout, error));
    ax_file_set files = {.arena = arguments->arena};
    ax_file_writer writer = {0};
    ax_output_context context = {0};
    ax_status status = ax_units_add(&context.units, NULL, "µV", error);
    if (status == AX_OK)
        status = ax_file_writer_open(&writer, &files, path, NULL, &context, error);
    if (status == AX_OK)
        status = write_sample(&writer, layout, error);
    if (status == AX_OK)
        ax_say("wrote  %s: %d rows of %s", path, SAMPLE_ROWS, ax_describe_layout(layout).text);
    ax_file_writer_close(&writer);
    ax_units_free(&context.units);
    ax_files_close(&files);
    axdsp_layout_release(layout);
    return status;
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    if (ax_option_text(arguments, "watch") && ax_option_text(arguments, "save"))
        return ax_usage_error(error, "give --watch or --save, not both");
    if (ax_option_text(arguments, "watch"))
        return ax_run_demo_rig(arguments, error);
    if (ax_option_text(arguments, "save"))
        return save_sample(arguments, ax_option_text(arguments, "save"), error);
    demo *it = ax_arena_zeroed(arguments->arena, 1, sizeof *it, error);
    if (!it)
        return error->code;
    it->error = error;
    ax_status status = show(it, arguments);
    axdsp_close(it->session, NULL);
    axdsp_close(it->fresh, NULL);
    axdsp_disconnect(it->client);
    axdsp_layout_release(it->layouts[0]);
    axdsp_layout_release(it->layouts[1]);
    return status;
}

static const ax_option options[] = {
    {"watch", AX_OPTION_SWITCH, NULL,
     "Instead, stream a made-up rig until Ctrl-C, and show it in a browser."},
    {"save", AX_OPTION_FILE, "FILE", "Instead, write 12 s of made-up EEG to try the other commands on."},
    {0},
};

const ax_command ax_demo_command = {
    .name = "demo",
    .synopsis = "[OPTION]...",
    .summary = "Watch a session catch a swap of channels",
    .description =
        "Streams a made-up signal of 256 channels, swaps its channels half-way, and shows the reset "
        "that the server reports and the round-trip times.",
    .groups = {{"Options", options}, {"Connection", ax_connection_options}},
    .examples = {{"Make a small recording", "axdsp demo --save rest.csv"}},
    .run = run,
};
