/* Every request is a function of its number alone. */
#include "scenario.h"

#include <stdio.h>
#include <string.h>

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

static uint64_t mix(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return digest;
}

static uint64_t mix_number(uint64_t digest, uint64_t number)
{
    return mix(digest, &number, sizeof number);
}

static uint64_t mix_text(uint64_t digest, const char *text)
{
    return mix(digest, text, strlen(text) + 1);
}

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
        samples[i] = (float)(mix_number(step, i) % 2001) - 1000;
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

uint64_t scenario_digest(const axdsp_reply *reply)
{
    uint64_t digest = mix_number(reply->sequence, reply->layout_hash);
    digest = mix(digest, &reply->offset_jump, sizeof reply->offset_jump);
    for (size_t i = 0; i < reply->reset_count; i++)
        digest = mix_text(mix_text(digest, reply->resets[i].stage), reply->resets[i].detail);
    for (const axdsp_output *output = reply->outputs; output < reply->outputs + reply->output_count;
         output++) {
        digest = mix_text(digest, output->name);
        for (size_t i = 0; i < output->chunk_count; i++) {
            const axdsp_chunk *chunk = &output->chunks[i];
            digest = mix(mix_number(digest, axdsp_layout_hash(chunk->layout)), &chunk->offset,
                         sizeof chunk->offset);
            digest =
                mix(digest, chunk->data, chunk->rows * axdsp_layout_width(chunk->layout) * sizeof(float));
        }
    }
    return digest;
}
