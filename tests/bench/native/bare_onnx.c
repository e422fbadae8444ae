/* Steps of a GRU through ONNX Runtime's C interface alone, with every tensor made beforehand. */
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "timing.h"

typedef struct {
    const OrtApi *ort;
    OrtSession *session;
    OrtValue *features, *result, *states[2];
    size_t turn;
} bench_gru;

/* For the model `gru` of tests/system/support/networks.py. It is never freed. */
BENCH_API bench_gru *bench_gru_new(const char *path, float *features, int feature_count, int hidden);
BENCH_API void bench_gru_step(void *context);

static void require(const bench_gru *self, OrtStatus *status)
{
    if (status) {
        (void)fprintf(stderr, "%s\n", self->ort->GetErrorMessage(status));
        abort();
    }
}

/* Of shape (first, 1, last). With NULL for `data`, it is zeros. */
static OrtValue *tensor_of(const bench_gru *self, float *data, int first, int last)
{
    OrtMemoryInfo *memory;
    OrtValue *value;
    size_t count = (size_t)first * (size_t)last;
    require(self, self->ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    require(self, self->ort->CreateTensorWithDataAsOrtValue(
                      memory, data ? data : calloc(count, sizeof(float)), count * sizeof(float),
                      (int64_t[]){first, 1, last}, 3, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
    return value;
}

bench_gru *bench_gru_new(const char *path, float *features, int feature_count, int hidden)
{
    bench_gru *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    const OrtApi *ort = self->ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    OrtEnv *environment;
    OrtSessionOptions *options;
    require(self, ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "bench", &environment));
    require(self, ort->CreateSessionOptions(&options));
    require(self, ort->SetIntraOpNumThreads(options, 1));
    require(self, ort->CreateSession(environment, path, options, &self->session));
    self->features = tensor_of(self, features, 1, feature_count);
    self->result = tensor_of(self, NULL, 1, 2);
    self->states[0] = tensor_of(self, NULL, 2, hidden);
    self->states[1] = tensor_of(self, NULL, 2, hidden);
    return self;
}

void bench_gru_step(void *context)
{
    bench_gru *self = context;
    const OrtValue *inputs[] = {self->features, self->states[self->turn % 2]};
    OrtValue *outputs[] = {self->result, self->states[++self->turn % 2]};
    require(self, self->ort->Run(self->session, NULL, (const char *[]){"x0", "h_in"}, inputs, 2,
                                 (const char *[]){"y", "h_out"}, 2, outputs));
}
