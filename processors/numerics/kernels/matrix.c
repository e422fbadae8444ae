/* A register-blocked matrix product. Each output sums its inputs in their order, whatever the tile, and a
 * skipped zero weight changes no sum, so the bits depend on neither the level nor the number of rows. */
#include "numerics/kernels/matrix.h"
#include "numerics/kernels/across.h"

enum {
    TILE_ROWS = 6,
    WIDE_VECTORS = AX_VECTOR_REGISTERS / 8,
    PANEL_WIDTH = WIDE_VECTORS * AX_LANES,
    LINE_BYTES = 64,
};

typedef struct {
    const ax_matrix_panel *panel;
    size_t in_width, out_width;
    uintptr_t ahead, ahead_end; /* the part of the next panel that is not yet on its way to the cache */
} sweep;

AX_INLINE void multiply_tile(size_t rows, size_t vectors, sweep *work, ax_real *out, const ax_real *in)
{
    const ax_matrix_panel *panel = work->panel;
    const ax_real *values = panel->values;
    const char *ahead = (const char *)work->ahead; // NOLINT(performance-no-int-to-ptr)
    size_t ahead_step = work->ahead < work->ahead_end ? LINE_BYTES : 0;
    ax_vec sums[TILE_ROWS][WIDE_VECTORS];
#pragma GCC unroll 24
    for (size_t i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] = ax_splat(0);
    for (size_t k = 0; k < panel->depth; k++, values += vectors * AX_LANES) {
        const ax_real *column = in + panel->inputs[k];
        ax_vec weights[WIDE_VECTORS];
        if (vectors > 1)
            __builtin_prefetch(ahead + k * ahead_step, 0, 2);
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            weights[v] = ax_load(values + v * AX_LANES, AX_LANES);
#pragma GCC unroll 6
        for (size_t row = 0; row < rows; row++) {
            ax_vec sample = ax_splat(column[row * work->in_width]);
#pragma GCC unroll 4
            for (size_t v = 0; v < vectors; v++)
                sums[row][v] = ax_fma(sample, weights[v], sums[row][v]);
        }
    }
    work->ahead += panel->depth * ahead_step;
#pragma GCC unroll 6
    for (size_t row = 0; row < rows; row++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            ax_store(out + row * work->out_width + v * AX_LANES, sums[row][v],
                     vectors > 1 ? AX_LANES : panel->count);
    }
}

AX_INLINE void multiply_rows(size_t vectors, sweep work, ax_real *out, const ax_real *in, size_t rows)
{
    size_t row = 0;
    for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
        multiply_tile(TILE_ROWS, vectors, &work, out + row * work.out_width, in + row * work.in_width);
    for (; row + 2 <= rows; row += 2)
        multiply_tile(2, vectors, &work, out + row * work.out_width, in + row * work.in_width);
    if (row < rows)
        multiply_tile(1, vectors, &work, out + row * work.out_width, in + row * work.in_width);
}

static void multiply_panels(const ax_matrix *matrix, ax_real *out, const ax_real *in, size_t rows)
{
    for (size_t i = 0; i < matrix->panel_count; i++) {
        const ax_matrix_panel *panel = &matrix->panels[i],
                              *next = &matrix->panels[(i + 1) % matrix->panel_count];
        sweep work = {panel, matrix->weights.inputs, matrix->weights.outputs, (uintptr_t)next->values,
                      (uintptr_t)next->values + next->depth * next->count * sizeof(ax_real)};
        if (panel->is_wide)
            multiply_rows(WIDE_VECTORS, work, out + panel->first, in, rows);
        else
            multiply_rows(1, work, out + panel->first, in, rows);
    }
}

static bool all_finite(const ax_real *samples, size_t count)
{
    ax_mask finite = ax_finite(ax_splat(0));
    for (size_t at = 0; at < count; at += AX_LANES)
        finite &= ax_finite(ax_load(samples + at, count - at));
    return !ax_any(~finite);
}

/* The first sample, if no other is under an eighth of it or of the other sign; otherwise 0. Taking that out
 * makes no sample much larger. A NaN does not count. */
AX_INLINE ax_real level_of(const ax_real *samples, size_t count)
{
    ax_real level = samples[0], sign = level < 0 ? -1 : 1, least = level * sign / 8;
    if (!isfinite(level))
        return 0;
    for (size_t at = 0; at < count; at += AX_LANES) {
        ax_mask small = ax_load(samples + at, count - at) * sign < least;
        if (ax_any(small & ax_first_lanes(count - at)))
            return 0;
    }
    return level;
}

/* Takes `level` off, and turns what is not finite into zero. */
static void copy_cleaned(ax_real *to, const ax_real *from, size_t count, ax_real level)
{
    for (size_t at = 0; at < count; at += AX_LANES) {
        ax_vec samples = ax_load(from + at, count - at);
        ax_store(to + at, ax_select(ax_finite(samples), samples - level, ax_splat(0)), count - at);
    }
}

static void add_bias(ax_real *out, const double *bias, size_t first, size_t end)
{
    for (size_t at = first; bias && at < end; at += AX_WIDE_LANES)
        ax_narrow(out + at, ax_widen(out + at, end - at) + ax_wide_load(bias + at, end - at), end - at);
}

/* Adds what copy_cleaned left out, wherever its weight is not zero. */
static void spread_non_finite(const ax_matrix_panel *panel, ax_real *out, const ax_real *row)
{
    size_t width = panel->is_wide ? PANEL_WIDTH : AX_LANES;
    for (size_t k = 0; k < panel->depth; k++) {
        ax_real sample = row[panel->inputs[k]];
        for (size_t at = 0; !isfinite(sample) && at < panel->count; at += AX_LANES) {
            ax_vec weights = ax_load((const ax_real *)panel->values + k * width + at, AX_LANES);
            ax_vec sums = ax_load(out + at, panel->count - at);
            ax_store(out + at, ax_select(weights != 0, sums + weights * sample, sums), panel->count - at);
        }
    }
}

/* Adds the bias and the levels' shares to a row, rounding once, since they may nearly cancel. */
static void finish_row(const ax_matrix *matrix, ax_real *out, const ax_real *levels)
{
    const double *bias = matrix->weights.bias;
    size_t done = 0;
    for (size_t i = 0; i < matrix->block_count; i++) {
        const ax_matrix_block *block = &matrix->blocks[i];
        size_t end = block->first_output + block->output_count;
        if (levels[i] == 0)
            continue;
        add_bias(out, bias, done, block->first_output);
        for (size_t at = block->first_output; at < end; at += AX_WIDE_LANES) {
            ax_wide share =
                ax_wide_fma(ax_wide_splat(levels[i]), ax_wide_load(matrix->column_sums + at, end - at),
                            bias ? ax_wide_load(bias + at, end - at) : ax_wide_splat(0));
            ax_narrow(out + at, ax_widen(out + at, end - at) + share, end - at);
        }
        done = end;
    }
    add_bias(out, bias, done, matrix->weights.outputs);
}

static void multiply_batch(const ax_matrix *matrix, ax_real *out, const ax_real *in, size_t rows,
                           ax_real *cleaned)
{
    size_t inputs = matrix->weights.inputs, outputs = matrix->weights.outputs, blocks = matrix->block_count;
    ax_real *levels = cleaned + rows * inputs;
    bool has_levels = false;
    for (size_t row = 0; blocks > 0 && row < rows; row++) {
        for (size_t i = 0; i < blocks; i++) {
            const ax_matrix_block *block = &matrix->blocks[i];
            levels[row * blocks + i] = level_of(in + row * inputs + block->first_input, block->input_count);
            has_levels |= levels[row * blocks + i] != 0;
        }
    }
    bool is_finite = (!matrix->has_zeros && !has_levels) || all_finite(in, rows * inputs);
    if (has_levels || !is_finite)
        copy_cleaned(cleaned, in, rows * inputs, 0);
    for (size_t row = 0; has_levels && row < rows; row++) {
        for (size_t i = 0; i < blocks; i++) {
            size_t at = row * inputs + matrix->blocks[i].first_input;
            if (levels[row * blocks + i] != 0)
                copy_cleaned(cleaned + at, in + at, matrix->blocks[i].input_count, levels[row * blocks + i]);
        }
    }
    multiply_panels(matrix, out, has_levels || !is_finite ? cleaned : in, rows);
    for (size_t row = 0; (has_levels || matrix->weights.bias) && row < rows; row++)
        finish_row(matrix, out + row * outputs, levels + row * blocks);
    for (size_t row = 0; !is_finite && row < rows; row++) {
        size_t panels = all_finite(in + row * inputs, inputs) ? 0 : matrix->panel_count;
        for (const ax_matrix_panel *panel = matrix->panels; panel < matrix->panels + panels; panel++)
            spread_non_finite(panel, out + row * outputs + panel->first, in + row * inputs);
    }
}

static void multiply_widened(const ax_matrix *matrix, float *out, const float *in, size_t rows,
                             double *scratch)
{
    size_t in_count = rows * matrix->weights.inputs, out_count = rows * matrix->weights.outputs;
    double *samples = scratch + in_count, *products = samples + in_count;
    for (size_t at = 0; at < in_count; at += AX_WIDE_LANES)
        ax_wide_store(samples + at, ax_widen_floats(in + at, in_count - at), in_count - at);
    multiply_batch(matrix, (ax_real *)products, (const ax_real *)samples, rows, (ax_real *)scratch);
    for (size_t at = 0; at < out_count; at += AX_WIDE_LANES)
        ax_narrow_to_floats(out + at, ax_wide_load(products + at, out_count - at), out_count - at);
}

static void multiply(const ax_matrix *matrix, void *out, const void *in, size_t rows, void *scratch)
{
    for (size_t row = 0; row < rows; row += AX_MATRIX_BATCH) {
        size_t count = ax_size_min(rows - row, AX_MATRIX_BATCH);
        size_t to = row * matrix->weights.outputs, from = row * matrix->weights.inputs;
        if (AX_BY_TYPE(false, matrix->widens))
            multiply_widened(matrix, (float *)out + to, (const float *)in + from, count, scratch);
        else
            multiply_batch(matrix, (ax_real *)out + to, (const ax_real *)in + from, count, scratch);
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    ax_wide sums[AX_SUM_VECTORS] = {0};
    size_t at = 0;
    for (; at + AX_PARTIAL_SUMS <= count; at += AX_PARTIAL_SUMS) {
#pragma GCC unroll 16
        for (size_t i = 0; i < AX_SUM_VECTORS; i++)
            sums[i] = ax_wide_fma(ax_wide_load(a + at + i * AX_WIDE_LANES, AX_WIDE_LANES),
                                  ax_wide_load(b + at + i * AX_WIDE_LANES, AX_WIDE_LANES), sums[i]);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < AX_SUM_VECTORS; i++, at += AX_WIDE_LANES) {
        if (at < count)
            sums[i] =
                ax_wide_fma(ax_wide_load(a + at, count - at), ax_wide_load(b + at, count - at), sums[i]);
    }
    return ax_sums_total(sums);
}

AX_INLINE void add_scaled_vector(double *y, double factor, const double *x, size_t lanes)
{
    ax_wide_store(y, ax_wide_fma(ax_wide_splat(factor), ax_wide_load(x, lanes), ax_wide_load(y, lanes)),
                  lanes);
}

static void add_scaled(double *y, double factor, const double *x, size_t count)
{
    size_t at = 0;
#pragma GCC unroll 4
    for (; at + AX_WIDE_LANES <= count; at += AX_WIDE_LANES)
        add_scaled_vector(y + at, factor, x + at, AX_WIDE_LANES);
    if (at < count)
        add_scaled_vector(y + at, factor, x + at, count - at);
}

enum {
    STRIP_WIDTH = 2 * AX_WIDE_LANES,
    STRIP_DEPTH = 128,
    DIAGONAL_STEP = 16, /* the widest strip, so that every level skips the same elements */
};

/* Some columns of a product's right side, over part of its depth, padded with zeros. */
typedef struct {
    size_t first, depth, column, width;
    ax_wide values[STRIP_DEPTH][2];
} product_strip;

static void fill_strip(product_strip *self, ax_strided right)
{
    size_t width = self->width;
    for (size_t k = 0; k < self->depth; k++) {
        const double *row =
            right.values + (self->first + k) * right.row_step + self->column * right.column_step;
        double gathered[STRIP_WIDTH];
        for (size_t i = 0; right.column_step != 1 && i < width; i++)
            gathered[i] = row[i * right.column_step];
        row = right.column_step == 1 ? row : gathered;
        self->values[k][0] = ax_wide_load(row, width);
        self->values[k][1] = width > AX_WIDE_LANES ? ax_wide_load(row + AX_WIDE_LANES, width - AX_WIDE_LANES)
                                                   : ax_wide_splat(0);
    }
}

AX_INLINE void add_tile(size_t rows, const ax_product *product, const product_strip *right, size_t first_row)
{
    size_t row_step = product->left.row_step, column_step = product->left.column_step, width = right->width;
    const double *left = product->left.values + first_row * row_step + right->first * column_step;
    double *out = product->out + first_row * product->out_step + right->column;
    ax_wide sums[TILE_ROWS][2];
#pragma GCC unroll 6
    for (size_t row = 0; row < rows; row++) {
        sums[row][0] = sums[row][1] = ax_wide_splat(0);
        __builtin_prefetch(out + row * product->out_step + width - 1, 1);
    }
    for (size_t k = 0; k < right->depth; k++) {
#pragma GCC unroll 6
        for (size_t row = 0; row < rows; row++) {
            ax_wide factor = ax_wide_splat(left[k * column_step + row * row_step]);
            sums[row][0] = ax_wide_fma(factor, right->values[k][0], sums[row][0]);
            sums[row][1] = ax_wide_fma(factor, right->values[k][1], sums[row][1]);
        }
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < rows; row++) {
        double *low = out + row * product->out_step;
        ax_wide_store(low, ax_wide_load(low, width) + sums[row][0], width);
        if (width > AX_WIDE_LANES)
            ax_wide_store(low + AX_WIDE_LANES,
                          ax_wide_load(low + AX_WIDE_LANES, width - AX_WIDE_LANES) + sums[row][1],
                          width - AX_WIDE_LANES);
    }
}

static void add_product(const ax_product *product)
{
    product_strip right;
    for (right.first = 0; right.first < product->depth; right.first += STRIP_DEPTH) {
        right.depth = ax_size_min(product->depth - right.first, STRIP_DEPTH);
        for (right.column = 0; right.column < product->columns; right.column += STRIP_WIDTH) {
            size_t row = 0, diagonal = (right.column / DIAGONAL_STEP + 1) * DIAGONAL_STEP;
            size_t rows = product->is_upper ? ax_size_min(product->rows, diagonal) : product->rows;
            right.width = ax_size_min(product->columns - right.column, STRIP_WIDTH);
            fill_strip(&right, product->right);
            for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
                add_tile(TILE_ROWS, product, &right, row);
            for (; row + 4 <= rows; row += 4)
                add_tile(4, product, &right, row);
            for (; row < rows; row++)
                add_tile(1, product, &right, row);
        }
    }
}

AX_KERNELS(matrix) = {
    .lanes = AX_LANES,
    .panel_width = PANEL_WIDTH,
    .multiply = multiply,
    .dot = dot,
    .add_scaled = add_scaled,
    .add_product = add_product,
};
