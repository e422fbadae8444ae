/* Sums several rows of output at once, so that each sample and each tap is loaded for several products. */
#include "numerics/kernels/fractional_delay.h"
#include "numerics/kernels/vector.h"

enum {
    GROUP = AX_DELAY_TAP_GROUP,
    SUMS = 10, /* with a group of taps and a sample, they fit in 16 registers */
};

AX_INLINE void sum_rows(const ax_delay_job *job, size_t row, size_t rows, size_t first, size_t lanes)
{
    size_t width = job->width;
    const ax_real *in = (const ax_real *)job->in + row * width + first;
    const ax_real *tap = (const ax_real *)job->taps + first;
    ax_vec sums[SUMS];
#pragma GCC unroll 16
    for (size_t i = 0; i < rows; i++)
        sums[i] = ax_splat(0);
    for (size_t left = job->tap_count; left > 0; left -= GROUP, in += GROUP * width, tap += GROUP * width) {
        ax_vec taps[GROUP];
#pragma GCC unroll 4
        for (size_t k = 0; k < GROUP; k++)
            taps[k] = ax_load(tap + k * width, lanes);
#pragma GCC unroll 16
        for (size_t i = 0; i < rows + GROUP - 1; i++) {
            ax_vec sample = ax_load(in + i * width, lanes);
#pragma GCC unroll 4
            for (size_t k = 0; k < GROUP; k++) {
                if (k <= i && i - k < rows)
                    sums[i - k] = ax_fma(taps[k], sample, sums[i - k]);
            }
        }
    }
    ax_real *out = (ax_real *)job->out + row * width + first;
    /* Which of two NaNs survives a sum depends on the order of an instruction's operands, so all become one.
     */
#pragma GCC unroll 16
    for (size_t i = 0; i < rows; i++)
        ax_store(out + i * width, ax_select(sums[i] <= INFINITY, sums[i], ax_splat(NAN)), lanes);
}

AX_INLINE void sum_across(const ax_delay_job *job, size_t row, size_t rows)
{
    size_t first = 0;
    for (; first + AX_LANES <= job->width; first += AX_LANES)
        sum_rows(job, row, rows, first, AX_LANES);
    if (first < job->width)
        sum_rows(job, row, rows, first, job->width - first);
}

static void convolve(const ax_delay_job *shared)
{
    const ax_delay_job job = *shared;
    size_t row = 0;
    for (; row + SUMS <= job.rows; row += SUMS)
        sum_across(&job, row, SUMS);
    for (; row < job.rows; row++)
        sum_across(&job, row, 1);
}

AX_KERNELS(fractional_delay) = {.convolve = convolve};
