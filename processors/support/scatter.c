/* Centres each batch on its own mean, and merges it as Chan, Golub and LeVeque do, so that a large level
 * costs no digits. The sums are a square for each span, of which the upper triangle counts. */
#include "support/scatter.h"

#include <string.h>

#include "support/algebra.h"

enum {
    BATCH_ROWS = 64
};

static size_t span_end(const ax_scatter *self, size_t column)
{
    return self->span_ends ? self->span_ends[column] : self->width;
}

ax_status ax_scatter_open(ax_stage *stage, ax_scatter *self, ax_scatter_names names)
{
    if (!(self->row_starts = ax_derived(stage, self->width, sizeof *self->row_starts)))
        return ax_status_of(stage);
    self->sum_count = 0;
    for (size_t column = 0, first = 0; column < self->width; column++) {
        first = column == span_end(self, first) ? column : first;
        self->row_starts[column] = self->sum_count - first;
        self->sum_count += span_end(self, first) - first;
    }
    ax_scope_state(stage, AX_KEEP_AS_CALIBRATION);
    self->mean = ax_state(stage, names.mean, AX_F64, self->width);
    self->sums = ax_state(stage, names.sums, AX_F64, self->sum_count);
    self->totals = ax_state(stage, names.totals, AX_F64, 2);
    self->batch = ax_state(stage, names.batch, AX_F64, BATCH_ROWS * (self->width + 1));
    self->batch_rows = ax_counter(stage, names.batch_rows, 1, 0, BATCH_ROWS - 1);
    return ax_status_of(stage);
}

static double fold_operations(const ax_scatter *self, size_t rows)
{
    return (double)(rows + 8) * ((double)self->sum_count / 2 + 8 * (double)self->width);
}

void ax_scatter_expect_rows(ax_stage *stage, const ax_scatter *self)
{
    ax_expect_work(stage, fold_operations(self, BATCH_ROWS), BATCH_ROWS);
}

static ax_status modify_all(ax_stage *stage, const ax_scatter *self)
{
    AX_TRY(ax_modify(stage, self->mean, self->width * sizeof(double)));
    AX_TRY(ax_modify(stage, self->sums, self->sum_count * sizeof(double)));
    AX_TRY(ax_modify(stage, self->totals, 2 * sizeof(double)));
    AX_TRY(ax_modify(stage, self->batch, BATCH_ROWS * (self->width + 1) * sizeof(double)));
    return ax_modify(stage, self->batch_rows, sizeof *self->batch_rows);
}

static double faded(const ax_scatter *self, double age)
{
    return isnan(self->half_life) ? 1 : exp2(-age / self->half_life);
}

static void scale_values(double *values, size_t count, double factor)
{
    for (size_t i = 0; factor != 1 && i < count; i++)
        values[i] *= factor;
}

/* Turns the batch into rows whose products are all that the sums gain, and updates the mean and the weight.
 *
 * With the newest row taken off the others, a constant column is exactly 0, and that row is free. Their
 * scatter about their mean m is then that of the others about c m, where c = 1 / (1 + 1 / sqrt(weight)). The
 * free row takes the step from the earlier mean to m. */
static void centre_batch(const ax_matrix_kernels *kernels, const ax_scatter *self, size_t rows, double *shift)
{
    size_t width = self->width, step = width + 1;
    double *newest = self->batch + (rows - 1) * step, weights[BATCH_ROWS], weight = 1;
    for (size_t row = 0; row + 1 < rows; row++) {
        double *values = self->batch + row * step;
        weight += weights[row] = faded(self, newest[width] - values[width]);
        kernels->add_scaled(values, -1, newest, width);
        kernels->add_scaled(shift, weights[row], values, width);
    }
    for (size_t row = 0; row + 1 < rows; row++) {
        kernels->add_scaled(self->batch + row * step, -1 / (weight + sqrt(weight)), shift, width);
        scale_values(self->batch + row * step, width, sqrt(weights[row]));
    }
    double earlier = self->totals[0], total = earlier + weight, pull = sqrt(earlier * weight / total);
    for (size_t i = 0; i < width; i++) {
        double mean = newest[i] + shift[i] / weight, change = mean - self->mean[i];
        self->mean[i] = mean - change * (earlier / total);
        newest[i] = pull * change;
    }
    self->totals[0] = total;
}

static ax_status fold(ax_stage *stage, const ax_scatter *self, size_t rows)
{
    const ax_matrix_kernels *kernels = ax_algebra_kernels(stage);
    size_t width = self->width, step = width + 1;
    double *shift = ax_zeros(stage, 1, width), now = self->batch[rows * step - 1];
    AX_TRY(ax_spend(stage, fold_operations(self, rows)));
    AX_TRY(modify_all(stage, self));
    double fade = faded(self, fmax(now - self->totals[1], 0));
    scale_values(self->sums, self->sum_count, fade);
    self->totals[0] *= fade;
    self->totals[1] = now;
    centre_batch(kernels, self, rows, shift);
    for (size_t first = 0, size; first < width; first += size) {
        size = span_end(self, first) - first;
        kernels->add_product(&(ax_product){self->sums + (self->row_starts[first] + first), size,
                                           ax_transposed(self->batch + first, step),
                                           ax_as_stored(self->batch + first, step), size, rows, size, true});
    }
    *self->batch_rows = 0;
    return AX_OK;
}

ax_status ax_scatter_add(ax_stage *stage, const ax_scatter *self, const double *head, size_t head_width,
                         const double *tail, double time)
{
    size_t width = self->width, rows = (size_t)*self->batch_rows;
    double *row = self->batch + rows * (width + 1);
    AX_TRY(ax_modify(stage, row, (width + 1) * sizeof *row));
    AX_TRY(ax_modify(stage, self->batch_rows, sizeof *self->batch_rows));
    memcpy(row, head, head_width * sizeof *row);
    if (head_width < width)
        memcpy(row + head_width, tail, (width - head_width) * sizeof *row);
    row[width] = time;
    if (rows + 1 == BATCH_ROWS)
        return fold(stage, self, BATCH_ROWS);
    ++*self->batch_rows;
    return AX_OK;
}

ax_status ax_scatter_settle(ax_stage *stage, const ax_scatter *self)
{
    return *self->batch_rows ? fold(stage, self, (size_t)*self->batch_rows) : AX_OK;
}

ax_status ax_scatter_clear(ax_stage *stage, const ax_scatter *self)
{
    AX_TRY(modify_all(stage, self));
    memset(self->mean, 0, self->width * sizeof(double));
    memset(self->sums, 0, self->sum_count * sizeof(double));
    self->totals[0] = 0;
    *self->batch_rows = 0;
    return AX_OK;
}

/* A filter turns a constant into one that varies in its last digits. */
bool ax_scatter_is_constant(const ax_scatter *self, size_t column)
{
    double rounding = 1e-14 * self->mean[column];
    return self->sums[self->row_starts[column] + column] <= self->totals[0] * rounding * rounding;
}

double ax_scatter_at(const ax_scatter *self, size_t one, size_t other, ax_centring centring)
{
    bool varies = !ax_scatter_is_constant(self, one) && !ax_scatter_is_constant(self, other);
    double sum = varies ? self->sums[self->row_starts[ax_size_min(one, other)] + ax_size_max(one, other)] : 0;
    bool adds_mean = centring == AX_ABOUT_ZERO || (centring == AX_ABOUT_ZERO_IF_VARYING && varies);
    return adds_mean ? sum + self->totals[0] * (self->mean[one] * self->mean[other]) : sum;
}

double *ax_scatter_block(ax_stage *stage, const ax_scatter *self, size_t first_row, size_t rows,
                         size_t first_column, size_t columns, ax_centring centring)
{
    double *block = ax_scratch(stage, rows, columns * sizeof *block);
    if (ax_spend(stage, AX_SCATTER_CELL_OPERATIONS * (double)rows * (double)columns) != AX_OK)
        return NULL;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++)
            block[row * columns + column] =
                ax_scatter_at(self, first_row + row, first_column + column, centring);
    }
    return block;
}
