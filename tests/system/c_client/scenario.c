/* Every request is a function of its number alone. */
#include "scenario.h"

#include <stdio.h>

#include "digest.h"

enum {
    MAX_CHANNELS = 256,
    MAX_SAMPLES = 1 << 16,
};

const axdsp_pipeline scenario_pipeline = {
    AXDSP_INIT(axdsp_pipeline),
    .text = "low = input | butterworth_filter(order=2, cutoff=100)\n"
            "slow = low | downsample(factor=3) | ewma(time_constant=0.5)\n"
            "outputs low, slow",
};

static axdsp_status make_layout(const scenario *self, size_t montage, const axdsp_layout **layout,
                                axdsp_error *error)
{
    char texts[MAX_CHANNELS][48];
    const char *labels[MAX_CHANNELS];
    for (size_t i = 0; i < self->channels; i++) {
        snprintf(texts[i], sizeof texts[i], "%zu-%zu", montage, i);
        labels[i] = texts[i];
    }
    axdsp_layout_spec spec = {
        .dtype = AXDSP_FLOAT32,
        .rank = 2,
        .dims = {"time", "ch"},
        .shape = {0, self->channels},
        .chunk_dim = "time",
        .axis_count = 2,
        .axes = {{"time", "s", .gain = 0.001},
                 {"ch", .column_count = 1, .columns = &(axdsp_column){.values = labels}}},
    };
    return axdsp_layout_new(&spec, layout, error);
}

static axdsp_status send_chunk(const scenario *self, axdsp_session *session, size_t step, axdsp_error *error)
{
    static float samples[MAX_SAMPLES];
    for (size_t i = 0; i < self->rows * self->channels; i++)
        samples[i] = (float)(digest_number(step, i) % 2001) - 1000;
    axdsp_chunk chunk = {.rows = self->rows, .offset = (double)(step * self->rows) * 0.001, .data = samples};
    axdsp_status status = make_layout(self, step / self->period, &chunk.layout, error);
    if (status == AXDSP_OK)
        status = axdsp_send(session, NULL, &chunk, error);
    axdsp_layout_release(chunk.layout);
    return status;
}

axdsp_status scenario_send(const scenario *self, axdsp_session *session, size_t step, axdsp_error *error)
{
    if (step % self->period == self->period / 2) {
        axdsp_named_value cutoff = {"cutoff", {AXDSP_VALUE_NUMBER, .number = (double)(50 + step % 101)}};
        return axdsp_send_update(session, &(axdsp_stage_update){"low", {1, &cutoff}}, 1, error);
    }
    if (step % self->period == self->period * 3 / 4)
        return axdsp_send_reset(session, "slow", NULL, error);
    return send_chunk(self, session, step, error);
}
