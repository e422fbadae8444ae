/* Filters a signal with libaxdsp, relabels a channel half-way, and prints the reset. */
#include <inttypes.h>
#include <stdio.h>

#include <axdsp.h>

enum {
    CHUNKS = 6,
    ROWS = 50,
    CHANNELS = 4,
    RATE = 1000
};

static axdsp_status make_layout(const char *last_label, const axdsp_layout **layout, axdsp_error *error)
{
    const char *labels[CHANNELS] = {"Fz", "C3", "Cz", last_label};
    const axdsp_column column = {.dtype = AXDSP_TEXT, .values = (const void *)labels};
    const axdsp_layout_spec spec = {
        .key = "eeg",
        .dtype = AXDSP_FLOAT32,
        .rank = 2,
        .dims = {"time", "ch"},
        .shape = {0, CHANNELS},
        .chunk_dim = "time",
        .axis_count = 2,
        .axes = {{.name = "time", .unit = "s", .gain = 1.0 / RATE},
                 {.name = "ch", .column_count = 1, .columns = &column}},
    };
    return axdsp_layout_new(&spec, layout, error);
}

static axdsp_status process(axdsp_session *session, const axdsp_layout *layout, int index, axdsp_error *error)
{
    /* A sawtooth on each channel. */
    float samples[ROWS * CHANNELS];
    for (int i = 0; i < ROWS * CHANNELS; i++) {
        samples[i] = (float)((index * ROWS + i / CHANNELS) * (i % CHANNELS + 1) % 32);
    }
    const axdsp_chunk chunk = {
        .layout = layout, .rows = ROWS, .offset = (double)index * ROWS / RATE, .data = samples};
    const axdsp_reply *reply;
    if (axdsp_process(session, NULL, &chunk, &reply, error)) {
        return error->code;
    }

    const axdsp_chunk *output = &reply->outputs[0].chunks[0];
    const float *filtered = output->data;
    printf("chunk %d: layout %016" PRIx64 ", last value %.5f\n", index, reply->layout_hash,
           filtered[output->rows * CHANNELS - 1]);
    for (size_t i = 0; i < reply->reset_count; i++) {
        const axdsp_stage_reset *reset = &reply->resets[i];
        printf("  %s reset (%s): %s\n", reset->stage, axdsp_reset_reason_name(reset->reason), reset->detail);
    }
    return AXDSP_OK;
}

int main(int argc, char **argv)
{
    char url[256];
    (void)snprintf(url, sizeof url, "tcp://%s", argc > 1 ? argv[1] : "127.0.0.1:7420");
    const axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline),
                                     .text = "butterworth_filter(order=4, cutoff=50)"};
    const axdsp_layout *before = NULL;
    const axdsp_layout *after = NULL;
    axdsp_client *client = NULL;
    axdsp_session *session = NULL;
    axdsp_error error;

    bool failed = make_layout("C4", &before, &error) || make_layout("Pz", &after, &error) ||
                  axdsp_connect(url, NULL, &client, &error) ||
                  axdsp_open(client, &pipeline, NULL, &session, &error);
    for (int index = 0; index < CHUNKS && !failed; index++) {
        failed = process(session, index < CHUNKS / 2 ? before : after, index, &error);
    }
    if (failed) {
        (void)fprintf(stderr, "%s: %s\n", axdsp_status_name(error.code), error.message);
    }

    axdsp_close(session, NULL);
    axdsp_disconnect(client);
    axdsp_layout_release(after);
    axdsp_layout_release(before);
    return failed;
}
