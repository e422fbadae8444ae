/* Convolves in float64, at the rate of the multiply-add units.
 *
 * A vector's worth of channels is widened once into a panel, whose rows are adjacent and so stay in the
 * first-level cache. With too few channels, the lanes hold successive stretches of one channel instead.
 * Where a panel would not repay its making, the sums are taken straight from the input. */
#include "numerics/kernels/fir.h"
#include "numerics/kernels/vector.h"

enum {
    SUMS = 10,     /* outputs in flight; with TAP_GROUP taps and a sample they fit in 16 registers */
    TAP_GROUP = 4, /* taps that share one load of each sample */
    FLAT_VECTORS = 8,
    LEAST_PANEL_TAPS = 12,
    LEAST_PANEL_ROWS = 8,
    MANY_TAPS = 128, /* from here on, gathering stretches costs little beside the sums */
};
_Static_assert(AX_FIR_TILE_ROWS % SUMS == 0, "a panel has room for whole groups of sums");

/* Lane i of row r is at element first + i * lane_step + r * width of the job. */
typedef struct {
    size_t first, rows, lanes, lane_step;
} strip;

/* Which of two NaNs survives a sum depends on the order of an instruction's operands. */
AX_INLINE ax_wide with_one_nan(ax_wide sum)
{
    return ax_wide_select(sum == sum, sum, ax_wide_splat(NAN)); /* NOLINT(misc-redundant-expression) */
}

static void fill_panel(const ax_fir_job *job, strip part)
{
    ax_wide *panel = job->panel;
    const ax_real *in = (const ax_real *)job->in + part.first;
    size_t rows = job->longest - 1 + part.rows, width = job->width;
    if (part.lane_step == 1) {
        for (size_t row = 0; row < rows; row++)
            panel[row] = ax_widen(in + row * width, part.lanes);
    } else {
        for (size_t row = 0; row < rows; row++) {
            ax_wide samples = {0};
#pragma GCC unroll 8
            for (size_t lane = 0; lane < AX_WIDE_LANES; lane++)
                samples[lane] = in[row * width + lane * part.lane_step];
            panel[row] = samples;
        }
    }
    for (size_t row = part.rows; row % SUMS != 0; row++)
        panel[job->longest - 1 + row] = ax_wide_splat(0);
}

/* Adds to each sum its next `count` terms, whose taps are the `count` before `taps_end`. */
AX_INLINE void add_terms(ax_wide sums[SUMS], const ax_wide *samples, const double *taps_end, size_t count)
{
    ax_wide taps[TAP_GROUP];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        taps[i] = ax_wide_splat(*(taps_end - 1 - i));
#pragma GCC unroll 16
    for (size_t row = 0; row < SUMS + count - 1; row++) {
        ax_wide sample = samples[row];
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            if (i <= row && row - i < SUMS)
                sums[row - i] = ax_wide_fma(taps[i], sample, sums[row - i]);
        }
    }
}

static void sum_rows(ax_wide results[SUMS], const ax_wide *samples, ax_taps taps)
{
    ax_wide sums[SUMS];
#pragma GCC unroll 16
    for (size_t row = 0; row < SUMS; row++)
        sums[row] = ax_wide_splat(0);
    size_t left = taps.count;
    for (; left >= TAP_GROUP; left -= TAP_GROUP, samples += TAP_GROUP)
        add_terms(sums, samples, taps.values + left, TAP_GROUP);
    for (; left > 0; left--, samples++)
        add_terms(sums, samples, taps.values + left, 1);
#pragma GCC unroll 16
    for (size_t row = 0; row < SUMS; row++)
        results[row] = with_one_nan(sums[row]);
}

static void convolve_strip(const ax_fir_job *job, strip part)
{
    fill_panel(job, part);
    size_t row_step = job->width * job->filter_count, lane_step = part.lane_step * job->filter_count;
    for (size_t row = 0; row < part.rows; row += SUMS) {
        size_t rows = part.rows - row < SUMS ? part.rows - row : SUMS;
        for (size_t filter = 0; filter < job->filter_count; filter++) {
            ax_taps taps = job->filters[filter];
            ax_wide results[SUMS];
            sum_rows(results, (const ax_wide *)job->panel + row + (job->longest - taps.count), taps);
            ax_real *out = (ax_real *)job->out + part.first * job->filter_count + row * row_step + filter;
            for (size_t i = 0; i < rows; i++, out += row_step) {
                if (lane_step == 1)
                    ax_narrow(out, results[i], part.lanes);
                else
                    for (size_t lane = 0; lane < part.lanes; lane++)
                        out[lane * lane_step] = (ax_real)results[i][lane];
            }
        }
    }
}

/* Takes `rows` rows from `row` on, for the channels from `first` to before `end`, side by side. */
static void convolve_channels(const ax_fir_job *job, size_t row, size_t rows, size_t first, size_t end)
{
    for (size_t done = 0; done < rows; done += AX_FIR_TILE_ROWS) {
        strip part = {.rows = rows - done < AX_FIR_TILE_ROWS ? rows - done : AX_FIR_TILE_ROWS,
                      .lane_step = 1};
        for (size_t channel = first; channel < end; channel += AX_WIDE_LANES) {
            part.first = (row + done) * job->width + channel;
            part.lanes = end - channel < AX_WIDE_LANES ? end - channel : AX_WIDE_LANES;
            convolve_strip(job, part);
        }
    }
}

/* Takes the channels from `first` on, each spread over all lanes, and returns how many rows it took. */
static size_t convolve_stretches(const ax_fir_job *job, size_t first)
{
    size_t row = 0;
    while (job->rows - row >= AX_WIDE_LANES * SUMS) {
        size_t rows = (job->rows - row) / AX_WIDE_LANES;
        rows = rows < AX_FIR_TILE_ROWS ? rows : AX_FIR_TILE_ROWS;
        for (size_t channel = first; channel < job->width; channel++)
            convolve_strip(job, (strip){row * job->width + channel, rows, AX_WIDE_LANES, rows * job->width});
        row += rows * AX_WIDE_LANES;
    }
    return row;
}

/* Sums adjacent outputs, wherever their rows end. */
AX_INLINE void sum_flat(const ax_fir_job *job, size_t first, size_t vectors, size_t lanes)
{
    const ax_real *in = (const ax_real *)job->in + first;
    ax_real *out = (ax_real *)job->out + first;
    ax_wide sums[FLAT_VECTORS];
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++)
        sums[v] = ax_wide_splat(0);
    for (size_t left = job->longest; left > 0; left--, in += job->width) {
        ax_wide tap = ax_wide_splat(job->filters->values[left - 1]);
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++)
            sums[v] = ax_wide_fma(tap, ax_widen(in + v * AX_WIDE_LANES, lanes), sums[v]);
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++)
        ax_narrow(out + v * AX_WIDE_LANES, with_one_nan(sums[v]), lanes);
}

static void convolve_flat(const ax_fir_job *job)
{
    size_t count = job->rows * job->width, first = 0;
    for (; count - first >= FLAT_VECTORS * AX_WIDE_LANES; first += FLAT_VECTORS * AX_WIDE_LANES)
        sum_flat(job, first, FLAT_VECTORS, AX_WIDE_LANES);
    for (; first < count; first += AX_WIDE_LANES)
        sum_flat(job, first, 1, count - first);
}

static void convolve(const ax_fir_job *job)
{
    if (job->filter_count == 1 && (job->longest < LEAST_PANEL_TAPS || job->rows < LEAST_PANEL_ROWS)) {
        convolve_flat(job);
        return;
    }
    size_t spare = job->width % AX_WIDE_LANES;
    bool stretch = 2 * spare <= AX_WIDE_LANES || job->longest >= MANY_TAPS;
    size_t abreast = stretch ? job->width - spare : job->width;
    convolve_channels(job, 0, job->rows, 0, abreast);
    if (abreast < job->width) {
        size_t done = convolve_stretches(job, abreast);
        convolve_channels(job, done, job->rows - done, abreast, job->width);
    }
}

static void join_parts(void *out, const void *parts, size_t count, size_t kernels, bool complex_kernels)
{
    size_t filters = complex_kernels ? 2 * kernels : kernels;
    ax_real *to = out;
    for (size_t i = 0; i < count; i++) {
        const ax_real *real = (const ax_real *)parts + 2 * i * filters, *imaginary = real + filters;
        for (size_t k = 0; k < kernels; k++) {
            *to++ = complex_kernels ? real[2 * k] - imaginary[2 * k + 1] : real[k];
            *to++ = complex_kernels ? real[2 * k + 1] + imaginary[2 * k] : imaginary[k];
        }
    }
}

static void magnitude(float *out, const void *real, const void *imaginary, size_t count)
{
    typedef float singles __attribute__((vector_size(AX_VECTOR_BYTES / 2)));
    for (size_t first = 0; first < count; first += AX_WIDE_LANES) {
        size_t lanes = count - first;
        ax_wide x = real ? ax_widen((const ax_real *)real + first, lanes) : ax_wide_splat(0);
        ax_wide y = ax_widen((const ax_real *)imaginary + first, lanes);
        singles sizes = __builtin_convertvector(with_one_nan(ax_wide_sqrt(x * x + y * y)), singles);
        if (lanes >= AX_WIDE_LANES)
            memcpy(out + first, &sizes, sizeof sizes);
        else
            memcpy(out + first, &sizes, lanes * sizeof(float));
    }
}

AX_KERNELS(fir) = {.convolve = convolve, .join_parts = join_parts, .magnitude = magnitude};
