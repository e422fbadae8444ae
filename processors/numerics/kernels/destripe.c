/* A Hann window is a constant less a cosine, so three sliding sums give it at any length. The filter along
 * the shank is the ordinary cascade, on a tile that is turned so that time lies in the lanes. */
#include "numerics/kernels/destripe.h"
#include "numerics/kernels/vector.h"

enum {
    TILE = AX_DESTRIPE_TILE_ROWS,
    PARTS = AX_GAIN_SUMS / 2, /* the plain sum, and those under the cosine and the sine */
};

AX_INLINE ax_wide size_of(const ax_real *from, size_t lanes)
{
    ax_wide size = (ax_wide)((ax_wide_mask)ax_widen(from, lanes) & INT64_MAX);
    return ax_wide_select(size < INFINITY, size, ax_wide_splat(0));
}

/* Sliding sums would keep their rounding errors for ever, so sums that were begun afresh replace them at the
 * end of each period. */
AX_INLINE void follow_vector(const ax_gain_job *job, size_t first_row, size_t end_row, size_t first,
                             size_t lanes)
{
    size_t width = job->width, period = job->period, phase = (job->phase + first_row) % period;
    ax_wide sliding[PARTS], fresh[PARTS];
    for (size_t i = 0; i < PARTS; i++) {
        sliding[i] = ax_wide_load(job->sums + i * width + first, lanes);
        fresh[i] = ax_wide_load(job->sums + (PARTS + i) * width + first, lanes);
    }
    double scale = 1 / (double)period;
    for (size_t row = first_row; row < end_row; row++) {
        const ax_real *oldest = (const ax_real *)job->in + row * width + first;
        ax_wide size = size_of(oldest + period * width, lanes), change = size - size_of(oldest, lanes);
        ax_wide cosine = ax_wide_splat(job->circle[2 * phase]),
                sine = ax_wide_splat(job->circle[2 * phase + 1]);
        sliding[0] += change;
        sliding[1] = ax_wide_fma(change, cosine, sliding[1]);
        sliding[2] = ax_wide_fma(change, sine, sliding[2]);
        fresh[0] += size;
        fresh[1] = ax_wide_fma(size, cosine, fresh[1]);
        fresh[2] = ax_wide_fma(size, sine, fresh[2]);
        ax_wide gain = (sliding[0] - ax_wide_fma(sliding[1], cosine, sliding[2] * sine)) * scale;
        ax_narrow((ax_real *)job->gains + row * width + first, gain, lanes);
        if (++phase < period)
            continue;
        phase = 0;
        for (size_t i = 0; i < PARTS; i++) {
            sliding[i] = fresh[i];
            fresh[i] = ax_wide_splat(0);
        }
    }
    for (size_t i = 0; i < PARTS; i++) {
        ax_wide_store(job->sums + i * width + first, sliding[i], lanes);
        ax_wide_store(job->sums + (PARTS + i) * width + first, fresh[i], lanes);
    }
}

static void follow_gains(const ax_gain_job *shared, size_t first, size_t end)
{
    const size_t tile_rows = 16;
    const ax_gain_job job = *shared;
    for (size_t row = 0; row < job.rows; row += tile_rows) {
        size_t end_row = job.rows - row < tile_rows ? job.rows : row + tile_rows, at = first;
        for (; at + AX_WIDE_LANES <= end; at += AX_WIDE_LANES)
            follow_vector(&job, row, end_row, at, AX_WIDE_LANES);
        if (at < end)
            follow_vector(&job, row, end_row, at, end - at);
    }
}

typedef ax_real trace[TILE];

static void gather(ax_real *to, const ax_real *from, size_t rows, size_t width)
{
    for (size_t row = 0; row < rows; row++)
        to[row] = from[row * width];
    for (size_t row = rows; row < TILE; row++)
        to[row] = 0;
}

/* Fills a trace for each channel of the shank. */
static void load_traces(const ax_shank_job *job, trace *traces, size_t first_row, size_t rows)
{
    for (size_t i = 0; i < job->count; i++) {
        size_t first = first_row * job->width + job->channels[i];
        trace gains;
        gather(traces[i], (const ax_real *)job->in + first, rows, job->width);
        if (job->gains)
            gather(gains, (const ax_real *)job->gains + first, rows, job->width);
        for (size_t at = 0; at < TILE; at += AX_LANES) {
            ax_vec gain = job->gains ? ax_load(gains + at, AX_LANES) : ax_splat(1);
            ax_vec scaled = ax_load(traces[i] + at, AX_LANES) / gain;
            ax_store(traces[i] + at, ax_select(ax_finite(scaled) & (gain > 0), scaled, ax_splat(0)),
                     AX_LANES);
        }
    }
}

/* Continues the traces beyond the one at an end of the shank, by `step` at a time. */
static void mirror(const ax_shank_job *job, trace *end, ptrdiff_t step)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)job->mirrored; i++)
        memcpy(end[(i + 1) * step], end[-i * step], sizeof(trace));
}

static void extend(const ax_shank_job *job, trace *end, ptrdiff_t step)
{
    for (ptrdiff_t i = 1; i <= (ptrdiff_t)job->extended; i++) {
        for (size_t row = 0; row < TILE; row++)
            end[i * step][row] = 2 * end[0][row] - end[-i * step][row];
    }
}

/* One pass through `length` traces, from the steady state for the first. */
static void filter_pass(const ax_shank_job *job, double *memory, trace *out, trace *in, size_t length,
                        ptrdiff_t step)
{
    const ax_iir_kernels *kernels = &AX_VARIANT(iir, AX_LEVEL, AX_REAL_BITS);
    for (size_t i = 0; i < 2 * job->section_count * TILE; i++)
        memory[i] = NAN;
    /* The first goes alone, so that it alone takes the cascade's careful path. */
    kernels->sections(job->sections, job->section_count, memory, &(ax_iir_rows){out, in, 1, TILE, 0, 0});
    if (length > 1)
        kernels->sections(job->sections, job->section_count, memory,
                          &(ax_iir_rows){out + step, in + step, length - 1, TILE, step * TILE, step * TILE});
}

static void store_traces(const ax_shank_job *job, trace *traces, size_t first_row, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        size_t first = (first_row + row) * job->width;
        const ax_real *in = (const ax_real *)job->in + first;
        const ax_real *gains = job->gains ? (const ax_real *)job->gains + first : NULL;
        ax_real *out = (ax_real *)job->out + first;
        for (size_t i = 0; i < job->count; i++) {
            size_t channel = job->channels[i];
            out[channel] = isfinite(in[channel]) ? traces[i][row] * (gains ? gains[channel] : 1) : NAN;
        }
    }
}

static void filter_shank(const ax_shank_job *shared, void *scratch)
{
    const ax_shank_job job = *shared;
    size_t margin = job.mirrored + job.extended, length = job.count + 2 * margin;
    double *memory = scratch;
    trace *traces = (trace *)(memory + 2 * job.section_count * TILE), *forward = traces + length;
    trace *bottom = traces + margin, *top = bottom + job.count - 1;
    for (size_t row = 0; row < job.rows; row += TILE) {
        size_t rows = job.rows - row < TILE ? job.rows - row : TILE;
        load_traces(&job, bottom, row, rows);
        mirror(&job, bottom, -1);
        mirror(&job, top, 1);
        extend(&job, bottom - job.mirrored, -1);
        extend(&job, top + job.mirrored, 1);
        filter_pass(&job, memory, forward, traces, length, 1);
        filter_pass(&job, memory, traces + length - 1, forward + length - 1, length - margin, -1);
        store_traces(&job, bottom, row, rows);
    }
}

AX_KERNELS(destripe) = {.follow_gains = follow_gains, .filter_shank = filter_shank};
