/* A session of libaxdsp that runs a lap of chunks round and round, and reads a sample of each output. */
#include <stdlib.h>

#include "axdsp.h"
#include "timing.h"

typedef struct {
    axdsp_error error;
    axdsp_session *session;
    const axdsp_layout *layout;
    const float *samples;
    size_t chunk_count, rows, channels, next, outputs_read;
    double gain;
    volatile char last_byte;
} bench_session;

/* `shape` is that of the samples: chunks, rows and channels. After a failure, steps do nothing. */
BENCH_API bench_session *bench_session_new(const char *address, const char *pipeline, const float *samples,
                                           const size_t *shape, const char *const *labels, double gain,
                                           double spin);
BENCH_API void bench_session_step(void *context);
BENCH_API const char *bench_session_failure(const bench_session *self);
BENCH_API void bench_session_free(bench_session *self);

bench_session *bench_session_new(const char *address, const char *pipeline, const float *samples,
                                 const size_t *shape, const char *const *labels, double gain, double spin)
{
    bench_session *self = malloc(sizeof *self);
    if (!self)
        abort();
    *self = (bench_session){.samples = samples, shape[0], shape[1], shape[2], .gain = gain};
    axdsp_layout_spec spec = {
        .dtype = AXDSP_FLOAT32,
        .rank = 2,
        .dims = {"time", "ch"},
        .shape = {0, self->channels},
        .chunk_dim = "time",
        .axis_count = 2,
        .axes = {{"time", "s", gain},
                 {"ch", .column_count = 1, .columns = &(axdsp_column){.values = labels}}},
    };
    axdsp_client *client = NULL;
    axdsp_client_options options = {AXDSP_INIT(axdsp_client_options), .spin = spin};
    if (!axdsp_layout_new(&spec, &self->layout, &self->error) &&
        !axdsp_connect(address, &options, &client, &self->error))
        self->error.code = axdsp_open(client, &(axdsp_pipeline){AXDSP_INIT(axdsp_pipeline), pipeline}, NULL,
                                      &self->session, &self->error);
    axdsp_disconnect(client);
    return self;
}

void bench_session_step(void *context)
{
    bench_session *self = context;
    axdsp_chunk chunk = {self->layout, self->rows, (double)(self->next * self->rows) * self->gain,
                         self->samples + self->next % self->chunk_count * self->rows * self->channels};
    const axdsp_reply *reply;
    if (self->error.code || axdsp_process(self->session, NULL, &chunk, &reply, &self->error))
        return;
    self->next++;
    for (size_t i = 0; i < reply->output_count; i++)
        for (size_t j = 0; j < reply->outputs[i].chunk_count; j++, self->outputs_read++)
            self->last_byte = *(const char *)reply->outputs[i].chunks[j].data;
}

const char *bench_session_failure(const bench_session *self)
{
    if (self->error.code)
        return self->error.message;
    return self->outputs_read ? NULL : "a whole round gave no output";
}

void bench_session_free(bench_session *self)
{
    axdsp_close(self->session, NULL);
    axdsp_layout_release(self->layout);
    free(self);
}
