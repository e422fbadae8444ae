/* Exponentially weighted moments. With g = alpha / weight the share of the new sample x, and d = x - mean:
 *
 *     residual = (1 - g) d        variance = (1 - g) (variance + g d^2)
 *
 * The recursion runs on the residual rather than the mean. A large offset then costs no digits, and on a
 * flat signal the residual decays to zero, where a mean would stall some roundings short of it. */
#include "numerics/kernels/moments.h"
#include "numerics/kernels/vector.h"

enum {
    BLOCK = AX_VECTOR_REGISTERS / 8
};

typedef struct {
    ax_wide last, residual, variance;
} columns;

/* A chunk, with the gain of each row for columns whose weight goes from `before` to `after`. */
typedef struct {
    const ax_moments *moments;
    ax_real *out;
    const ax_real *in;
    size_t rows;
    const double *gains;
    double before[AX_WIDE_LANES], after;
} job;

AX_INLINE columns load_columns(ax_moments_output output, const ax_moments *moments, size_t at, size_t lanes)
{
    ax_wide mean = ax_wide_load(moments->mean + at, lanes);
    ax_wide last = ax_wide_load(moments->last + at, lanes);
    ax_wide residual = ax_wide_load(moments->residual + at, lanes);
    ax_wide_mask agree = last - residual == mean;
    return (columns){
        .last = ax_wide_select(agree, last, mean),
        .residual = ax_wide_select(agree, residual, ax_wide_splat(0)),
        .variance =
            output == AX_MOMENTS_SCORE ? ax_wide_load(moments->variance + at, lanes) : ax_wide_splat(0),
    };
}

AX_INLINE void store_columns(ax_moments_output output, const ax_moments *moments, size_t at, size_t lanes,
                             columns state, ax_wide weight)
{
    ax_wide_store(moments->weight + at, weight, lanes);
    ax_wide_store(moments->mean + at, state.last - state.residual, lanes);
    ax_wide_store(moments->last + at, state.last, lanes);
    ax_wide_store(moments->residual + at, state.residual, lanes);
    if (output == AX_MOMENTS_SCORE)
        ax_wide_store(moments->variance + at, state.variance, lanes);
}

AX_INLINE columns advance(ax_moments_output output, columns state, ax_wide x, ax_wide gain)
{
    ax_wide keep = 1 - gain;
    ax_wide change = x - state.last;
    if (output == AX_MOMENTS_SCORE) {
        ax_wide distance = change + state.residual;
        state.variance = ax_wide_fma(keep, state.variance, keep * gain * distance * distance);
    }
    state.residual = ax_wide_fma(keep, state.residual, keep * change);
    state.last = x;
    return state;
}

AX_INLINE ax_wide result(ax_moments_output output, columns state, double least_deviation)
{
    if (output == AX_MOMENTS_MEAN)
        return state.last - state.residual;
    if (output == AX_MOMENTS_RESIDUAL)
        return state.residual;
    ax_wide deviation = ax_wide_sqrt(state.variance);
    deviation = ax_wide_select(deviation < least_deviation, ax_wide_splat(least_deviation), deviation);
    return ax_wide_select(deviation == 0, deviation, state.residual / deviation);
}

/* Once a recursion has met a value that is not finite, this stays false. */
AX_INLINE ax_wide_mask is_sound(columns state)
{
    return ax_wide_finite(state.residual + state.variance);
}

/* The usual case: columns that share their gains, and finite samples. Otherwise it returns false, and has
 * changed no state. */
AX_INLINE bool run_plainly(ax_moments_output output, const job *work, size_t at, size_t vectors, size_t lanes)
{
    const ax_moments moments = *work->moments;
    if (output == AX_MOMENTS_SCORE && work->before[0] == 0)
        return false;
    for (size_t column = at; column < at + vectors * lanes; column += lanes) {
        ax_wide weights = ax_wide_load(moments.weight + column, lanes);
        if (ax_wide_any(weights != ax_wide_load(work->before, lanes)))
            return false;
    }
    columns states[BLOCK];
#pragma GCC unroll 4
    for (size_t i = 0; i < vectors; i++)
        states[i] = load_columns(output, &moments, at + i * lanes, lanes);
    const ax_real *from = work->in + at;
    ax_real *to = work->out + at;
    const double *gains = work->gains;
    for (size_t row = 0, rows = work->rows; row < rows; row++, from += moments.width, to += moments.width) {
        ax_wide gain = ax_wide_splat(gains[row]);
#pragma GCC unroll 4
        for (size_t i = 0; i < vectors; i++) {
            states[i] = advance(output, states[i], ax_widen(from + i * lanes, lanes), gain);
            ax_narrow(to + i * lanes, result(output, states[i], moments.least_deviation), lanes);
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < vectors; i++) {
        if (ax_wide_any(~is_sound(states[i])))
            return false;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < vectors; i++)
        store_columns(output, &moments, at + i * lanes, lanes, states[i], ax_wide_splat(work->after));
    return true;
}

/* The same arithmetic with a weight for each column, so that any may skip a sample. */
AX_INLINE void run_carefully(ax_moments_output output, const job *work, size_t at, size_t lanes)
{
    const ax_moments moments = *work->moments;
    const ax_wide alpha = ax_wide_splat(moments.alpha);
    columns state = load_columns(output, &moments, at, lanes);
    ax_wide weight = ax_wide_load(moments.weight + at, lanes);
    ax_wide next_weight = ax_wide_fma(1 - alpha, weight, alpha);
    ax_wide gain = alpha / next_weight;
    for (size_t row = 0, index = at; row < work->rows; row++, index += moments.width) {
        columns next = advance(output, state, ax_widen(work->in + index, lanes), gain);
        ax_wide_mask sound = is_sound(next);
        /* A first sample adds no variance, but a huge one would make every later sample's overflow. */
        if (output == AX_MOMENTS_SCORE)
            sound &= (weight != 0) | ((next.last < 1e150) & (next.last > -1e150));
        ax_wide y = ax_wide_select(sound, result(output, next, moments.least_deviation), ax_wide_splat(NAN));
        ax_narrow(work->out + index, y, lanes);
        if (moments.frozen)
            continue;
        state.last = ax_wide_select(sound, next.last, state.last);
        state.residual = ax_wide_select(sound, next.residual, state.residual);
        state.variance = ax_wide_select(sound, next.variance, state.variance);
        weight = ax_wide_select(sound, next_weight, weight);
        next_weight = ax_wide_fma(1 - alpha, weight, alpha);
        gain = alpha / next_weight;
    }
    if (!moments.frozen)
        store_columns(output, &moments, at, lanes, state, weight);
}

/* Works out the gains of whichever of the first few columns has skipped the fewest samples. */
static void plan_gains(job *work, double *gains)
{
    const ax_moments *moments = work->moments;
    double weight = 0;
    for (size_t column = 0; column < moments->width && column < AX_WIDE_LANES; column++)
        weight = moments->weight[column] > weight ? moments->weight[column] : weight;
    ax_wide_store(work->before, ax_wide_splat(weight), AX_WIDE_LANES);
    for (size_t row = 0; row < work->rows; row++) {
        weight = ax_scalar_fma(1 - moments->alpha, weight, moments->alpha);
        gains[row] = moments->alpha / weight;
    }
    work->after = weight;
    work->gains = gains;
}

AX_INLINE void run(ax_moments_output output, const ax_moments *moments, void *out, const void *in,
                   size_t rows, double *gains)
{
    job work = {.moments = moments, .out = out, .in = in, .rows = rows};
    if (!moments->frozen)
        plan_gains(&work, gains);
    for (size_t at = 0; at < moments->width;) {
        size_t left = moments->width - at;
        if (!moments->frozen && left >= BLOCK * AX_WIDE_LANES &&
            run_plainly(output, &work, at, BLOCK, AX_WIDE_LANES)) {
            at += BLOCK * AX_WIDE_LANES;
            continue;
        }
        size_t lanes = left < AX_WIDE_LANES ? left : AX_WIDE_LANES;
        if (moments->frozen || !run_plainly(output, &work, at, 1, lanes))
            run_carefully(output, &work, at, lanes);
        at += lanes;
    }
}

static void means(const ax_moments *moments, void *out, const void *in, size_t rows, double *gains)
{
    run(AX_MOMENTS_MEAN, moments, out, in, rows, gains);
}

static void residuals(const ax_moments *moments, void *out, const void *in, size_t rows, double *gains)
{
    run(AX_MOMENTS_RESIDUAL, moments, out, in, rows, gains);
}

static void scores(const ax_moments *moments, void *out, const void *in, size_t rows, double *gains)
{
    run(AX_MOMENTS_SCORE, moments, out, in, rows, gains);
}

AX_KERNELS(moments) = {
    .run = {[AX_MOMENTS_MEAN] = means, [AX_MOMENTS_RESIDUAL] = residuals, [AX_MOMENTS_SCORE] = scores},
};
