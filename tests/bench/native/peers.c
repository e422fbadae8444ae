/* liquid-dsp, FFTW and OpenBLAS as steps for bench_time. All work in float32, on arrays that native.py owns.
 * Peers last until the process ends. */
#include <cblas.h>
#include <complex.h>
#include <fftw3.h>
#include <liquid/liquid.h>
#include <stdbool.h>
#include <stdlib.h>

#include "timing.h"

/* liquid-dsp has one filter for each channel, and gets each channel's samples side by side. */
BENCH_API void *bench_liquid_iir_new(float *in, float *out, int channels, int rows, float *b, float *a,
                                     int sections);
BENCH_API void bench_liquid_iir_step(void *context);
BENCH_API void *bench_liquid_fir_new(float *in, float *out, int channels, int rows, float *taps, int count);
BENCH_API void bench_liquid_fir_step(void *context);

/* Planning overwrites both arrays. They are (ch, time) if `contiguous`, and otherwise (time, ch). */
BENCH_API void *bench_fftw_new(float *in, fftwf_complex *out, int channels, int length, int contiguous);
BENCH_API void bench_fftw_step(void *context);

BENCH_API void *bench_openblas_new(float *in, float *out, int channels, int rows, float *weights);
BENCH_API void bench_openblas_step(void *context);

typedef struct {
    float *in, *out, *weights;
    int channels, rows;
    void *filters[];
} peer;

static peer *new_peer(float *in, float *out, int channels, int rows)
{
    peer *self = calloc(1, sizeof *self + (size_t)channels * sizeof *self->filters);
    if (!self)
        abort();
    *self = (peer){.in = in, .out = out, .channels = channels, .rows = rows};
    return self;
}

void *bench_liquid_iir_new(float *in, float *out, int channels, int rows, float *b, float *a, int sections)
{
    peer *self = new_peer(in, out, channels, rows);
    for (int i = 0; i < channels; i++)
        self->filters[i] = iirfilt_rrrf_create_sos(b, a, sections);
    return self;
}

void bench_liquid_iir_step(void *context)
{
    peer *self = context;
    for (long i = 0, at = 0; i < self->channels; i++, at += self->rows)
        iirfilt_rrrf_execute_block(self->filters[i], self->in + at, self->rows, self->out + at);
}

void *bench_liquid_fir_new(float *in, float *out, int channels, int rows, float *taps, int count)
{
    peer *self = new_peer(in, out, channels, rows);
    for (int i = 0; i < channels; i++)
        self->filters[i] = firfilt_rrrf_create(taps, count);
    return self;
}

void bench_liquid_fir_step(void *context)
{
    peer *self = context;
    for (long i = 0, at = 0; i < self->channels; i++, at += self->rows)
        firfilt_rrrf_execute_block(self->filters[i], self->in + at, self->rows, self->out + at);
}

void *bench_fftw_new(float *in, fftwf_complex *out, int channels, int length, int contiguous)
{
    int stride = contiguous ? 1 : channels;
    return fftwf_plan_many_dft_r2c(1, &length, channels, in, NULL, stride, contiguous ? length : 1, out, NULL,
                                   stride, contiguous ? length / 2 + 1 : 1, FFTW_MEASURE);
}

void bench_fftw_step(void *context)
{
    fftwf_execute(context);
}

void *bench_openblas_new(float *in, float *out, int channels, int rows, float *weights)
{
    peer *self = new_peer(in, out, channels, rows);
    self->weights = weights;
    return self;
}

void bench_openblas_step(void *context)
{
    peer *self = context;
    int n = self->channels;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, self->rows, n, n, 1, self->in, n, self->weights, n,
                0, self->out, n);
}
