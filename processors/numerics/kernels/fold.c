/* Folds rows into a double for each column. A block of columns stays in registers for the whole chunk. */
#include "numerics/kernels/fold.h"
#include "numerics/kernels/vector.h"

enum {
    BLOCK = 4
};

AX_INLINE ax_wide_mask is_number(ax_wide x)
{
    return x <= INFINITY;
}

/* The lanes in which x takes the place of an extreme. The first NaN beats everything, or else nothing. */
AX_INLINE ax_wide_mask beats(ax_fold fold, ax_wide x, ax_wide best)
{
    bool upward = fold == AX_FOLD_MAX || fold == AX_FOLD_NAN_MAX || fold == AX_FOLD_ARGMAX;
    bool skips_nan = fold == AX_FOLD_NAN_MAX || fold == AX_FOLD_NAN_MIN;
    return ~(upward ? x <= best : x >= best) & is_number(skips_nan ? x : best);
}

AX_INLINE void step(ax_fold fold, ax_wide *value, ax_wide *companion, ax_wide x, double of_row)
{
    const ax_wide zero = {0};
    const ax_wide one = ax_wide_splat(1);
    switch (fold) {
    case AX_FOLD_SUM:
        *value += x;
        break;
    case AX_FOLD_NON_ZERO:
        *value += ax_wide_select(x != 0, one, zero);
        break;
    case AX_FOLD_WEIGHTED:
        *value = ax_wide_fma(x, ax_wide_splat(of_row), *value);
        break;
    case AX_FOLD_NAN_SUM:
        *value += ax_wide_select(is_number(x), x, zero);
        *companion += ax_wide_select(is_number(x), one, zero);
        break;
    case AX_FOLD_SQUARES:
    case AX_FOLD_NAN_SQUARES: {
        ax_wide distance = x - *companion;
        if (fold == AX_FOLD_NAN_SQUARES)
            distance = ax_wide_select(is_number(x), distance, zero);
        *value = ax_wide_fma(distance, distance, *value);
        break;
    }
    default:
        if (fold == AX_FOLD_ARGMAX || fold == AX_FOLD_ARGMIN)
            *companion = ax_wide_select(beats(fold, x, *value), ax_wide_splat(of_row), *companion);
        *value = ax_wide_select(beats(fold, x, *value), x, *value);
    }
}

/* Folds `vectors` vectors of `lanes` columns each, from column `at`. */
AX_INLINE void fold_block(ax_fold fold, const ax_fold_state *state, const ax_real *in, size_t rows,
                          size_t width, size_t at, size_t vectors, size_t lanes)
{
    bool paired = fold >= AX_FOLD_NAN_SUM;
    ax_wide values[BLOCK];
    ax_wide companions[BLOCK];
#pragma GCC unroll 4
    for (size_t i = 0; i < vectors; i++) {
        values[i] = ax_wide_load(state->values + at + i * lanes, lanes);
        companions[i] = paired ? ax_wide_load(state->companions + at + i * lanes, lanes) : values[i];
    }
    for (size_t row = 0; row < rows; row++) {
        double of_row = fold == AX_FOLD_WEIGHTED ? state->weights[row] : (double)(int64_t)row;
#pragma GCC unroll 4
        for (size_t i = 0; i < vectors; i++)
            step(fold, &values[i], &companions[i], ax_widen(in + row * width + at + i * lanes, lanes),
                 of_row);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < vectors; i++) {
        ax_wide_store(state->values + at + i * lanes, values[i], lanes);
        if (paired)
            ax_wide_store(state->companions + at + i * lanes, companions[i], lanes);
    }
}

#define DEFINE_FOLD(name, fold)                                                                              \
    static void name(const ax_fold_state *state, const void *in, size_t rows, size_t width)                  \
    {                                                                                                        \
        size_t at = 0;                                                                                       \
        for (; at + BLOCK * AX_WIDE_LANES <= width; at += BLOCK * AX_WIDE_LANES)                             \
            fold_block(fold, state, in, rows, width, at, BLOCK, AX_WIDE_LANES);                              \
        for (; at < width; at += AX_WIDE_LANES)                                                              \
            fold_block(fold, state, in, rows, width, at, 1, width - at);                                     \
    }

DEFINE_FOLD(sum, AX_FOLD_SUM)
DEFINE_FOLD(max, AX_FOLD_MAX)
DEFINE_FOLD(min, AX_FOLD_MIN)
DEFINE_FOLD(nan_max, AX_FOLD_NAN_MAX)
DEFINE_FOLD(nan_min, AX_FOLD_NAN_MIN)
DEFINE_FOLD(non_zero, AX_FOLD_NON_ZERO)
DEFINE_FOLD(weighted, AX_FOLD_WEIGHTED)
DEFINE_FOLD(nan_sum, AX_FOLD_NAN_SUM)
DEFINE_FOLD(squares, AX_FOLD_SQUARES)
DEFINE_FOLD(nan_squares, AX_FOLD_NAN_SQUARES)
DEFINE_FOLD(argmax, AX_FOLD_ARGMAX)
DEFINE_FOLD(argmin, AX_FOLD_ARGMIN)

/* Counts in bytes, so `rows` is at most 255. Reads a whole vector from each row, and uses `lanes` of it. */
AX_INLINE void count_vector(double *values, const uint8_t *in, size_t rows, size_t width, size_t lanes)
{
    typedef uint8_t bytes __attribute__((vector_size(AX_VECTOR_BYTES)));
    bytes counts = {0};
    for (size_t row = 0; row < rows; row++) {
        bytes flags;
        memcpy(&flags, in + row * width, sizeof flags);
        counts -= (bytes)(flags != 0);
    }
    /* Events are rare: most groups of eight columns have none to add. */
    uint8_t totals[AX_VECTOR_BYTES];
    memcpy(totals, &counts, sizeof totals);
    for (size_t group = 0; group < lanes; group += sizeof(uint64_t)) {
        uint64_t any;
        memcpy(&any, totals + group, sizeof any);
        for (size_t lane = group; any && lane < lanes; lane++, any >>= 8)
            values[lane] += totals[lane];
    }
}

static void count_flags(double *values, const uint8_t *in, size_t rows, size_t width)
{
    for (size_t at = 0; at < width; at += AX_VECTOR_BYTES) {
        size_t lanes = width - at < AX_VECTOR_BYTES ? width - at : AX_VECTOR_BYTES;
        /* A whole vector from one of the last few rows would reach past the end of the chunk. */
        size_t unsafe = (AX_VECTOR_BYTES - lanes + width - 1) / width;
        size_t safe = rows > unsafe ? rows - unsafe : 0;
        for (size_t row = 0; row < safe; row += UINT8_MAX) {
            size_t batch = safe - row < UINT8_MAX ? safe - row : UINT8_MAX;
            count_vector(values + at, in + row * width + at, batch, width, lanes);
        }
        for (size_t row = safe; row < rows; row++) {
            for (size_t column = at; column < at + lanes; column++)
                values[column] += in[row * width + column] != 0;
        }
    }
}

static size_t find(const void *in, size_t count, double value)
{
    const ax_real *samples = in;
    const ax_real wanted = (ax_real)value;
    size_t at = 0;
    for (; at + AX_LANES < count; at += AX_LANES) {
        ax_vec x = ax_load(samples + at, AX_LANES);
        if (ax_any((x == wanted) | ~(x <= INFINITY)))
            break;
    }
    while (at + 1 < count && samples[at] != wanted && !isnan(samples[at]))
        at++;
    return at;
}

static void divide(double *values, size_t count, const double *divisors, double divisor, bool root)
{
    for (size_t at = 0; at < count; at += AX_WIDE_LANES) {
        size_t left = count - at;
        ax_wide by = divisors ? ax_wide_load(divisors + at, left) : ax_wide_splat(divisor);
        ax_wide quotient = ax_wide_load(values + at, left) / by;
        ax_wide_store(values + at, root ? ax_wide_sqrt(quotient) : quotient, left);
    }
}

static void narrow(void *out, const double *values, size_t count)
{
    size_t at = 0;
    for (; at + AX_WIDE_LANES <= count; at += AX_WIDE_LANES)
        ax_narrow((ax_real *)out + at, ax_wide_load(values + at, AX_WIDE_LANES), AX_WIDE_LANES);
    for (; at < count; at++)
        ((ax_real *)out)[at] = (ax_real)values[at];
}

AX_KERNELS(fold) = {
    .folds =
        {
            [AX_FOLD_SUM] = sum,
            [AX_FOLD_MAX] = max,
            [AX_FOLD_MIN] = min,
            [AX_FOLD_NAN_MAX] = nan_max,
            [AX_FOLD_NAN_MIN] = nan_min,
            [AX_FOLD_NON_ZERO] = non_zero,
            [AX_FOLD_WEIGHTED] = weighted,
            [AX_FOLD_NAN_SUM] = nan_sum,
            [AX_FOLD_SQUARES] = squares,
            [AX_FOLD_NAN_SQUARES] = nan_squares,
            [AX_FOLD_ARGMAX] = argmax,
            [AX_FOLD_ARGMIN] = argmin,
        },
    .count_flags = count_flags,
    .find = find,
    .divide = divide,
    .narrow = narrow,
};
