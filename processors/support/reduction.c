/* Builds each operation from folds. Those run across columns, so a stretch with too few is either turned
 * around or, if it is long and contiguous, read as rows of STRIPES columns that are then combined. */
#include "support/reduction.h"

#include <string.h>

#include "numerics/kernels/column_median.h"
#include "support/elementwise.h"

enum {
    FEW_COLUMNS = 8,
    STRIPES = 32,
    STRIPED_AT_ONCE = 32, /* blocks */
};

const char *const ax_operation_names[] = {
    "max",     "min",       "mean",   "median", "std",    "sum",    "nanmax",    "nanmin",
    "nanmean", "nanmedian", "nanstd", "nansum", "argmin", "argmax", "trapezoid", NULL,
};

ax_status ax_operation_check(ax_stage *stage, ax_operation operation, ax_dtype dtype)
{
    if (!ax_dtype_is_complex(dtype) || operation == AX_SUM || operation == AX_MEAN ||
        operation == AX_TRAPEZOID)
        return AX_OK;
    return ax_fail(stage, "%s needs real samples, not %s; complex ones allow only sum, mean and trapezoid",
                   operation == AX_NON_ZERO ? "counting" : ax_operation_names[operation],
                   ax_dtype_name(dtype));
}

static bool is_median(ax_operation operation)
{
    return operation == AX_MEDIAN || operation == AX_NAN_MEDIAN;
}

static bool is_deviation(ax_operation operation)
{
    return operation == AX_STD || operation == AX_NAN_STD;
}

bool ax_operation_streams(ax_operation operation)
{
    return !is_median(operation) && !is_deviation(operation) && !ax_operation_reads_positions(operation);
}

ax_fold ax_operation_fold(ax_operation operation)
{
    static const ax_fold folds[] = {
        [AX_MAX] = AX_FOLD_MAX,
        [AX_MIN] = AX_FOLD_MIN,
        [AX_MEAN] = AX_FOLD_SUM,
        [AX_STD] = AX_FOLD_SUM,
        [AX_SUM] = AX_FOLD_SUM,
        [AX_NAN_MAX] = AX_FOLD_NAN_MAX,
        [AX_NAN_MIN] = AX_FOLD_NAN_MIN,
        [AX_NAN_MEAN] = AX_FOLD_NAN_SUM,
        [AX_NAN_STD] = AX_FOLD_NAN_SUM,
        [AX_NAN_SUM] = AX_FOLD_NAN_SUM,
        [AX_ARGMIN] = AX_FOLD_ARGMIN,
        [AX_ARGMAX] = AX_FOLD_ARGMAX,
        [AX_TRAPEZOID] = AX_FOLD_WEIGHTED,
        [AX_NON_ZERO] = AX_FOLD_NON_ZERO,
    };
    return folds[operation];
}

static void fill(double *values, size_t count, double value)
{
    if (value == 0) {
        memset(values, 0, count * sizeof *values);
        return;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static bool is_squares(ax_fold fold)
{
    return fold == AX_FOLD_SQUARES || fold == AX_FOLD_NAN_SQUARES;
}

void ax_fold_start(ax_fold fold, const ax_fold_state *state, size_t width)
{
    static const double starts[AX_FOLD_COUNT] = {
        [AX_FOLD_MAX] = -INFINITY, [AX_FOLD_ARGMAX] = -INFINITY, [AX_FOLD_NAN_MAX] = NAN,
        [AX_FOLD_MIN] = INFINITY,  [AX_FOLD_ARGMIN] = INFINITY,  [AX_FOLD_NAN_MIN] = NAN,
    };
    fill(state->values, width, starts[fold]);
    if (fold >= AX_FOLD_NAN_SUM && !is_squares(fold))
        fill(state->companions, width, 0);
}

void ax_operation_finish(ax_operation operation, const ax_fold_kernels *kernels, const ax_fold_state *state,
                         size_t width, size_t rows)
{
    if (operation == AX_MEAN || operation == AX_STD)
        kernels->divide(state->values, width, NULL, (double)rows, false);
    else if (operation == AX_NAN_MEAN || operation == AX_NAN_STD)
        kernels->divide(state->values, width, state->companions, 0, false);
    else if (rows == 0 && (operation == AX_MAX || operation == AX_MIN))
        fill(state->values, width, NAN);
}

ax_reduced_span ax_stretch_of(const ax_chunk *chunk, int dim)
{
    const ax_layout *layout = chunk->layout;
    ax_split shape = {1, chunk->rows, layout->width};
    if (dim != layout->chunk_dim) {
        shape = ax_layout_split(layout, dim);
        shape.outer *= chunk->rows;
    }
    shape.inner *= ax_parts_of(layout->dtype);
    return (ax_reduced_span){
        .data = chunk->data, .dtype = ax_dtype_of_part(layout->dtype), .shape = shape, .count = shape.length};
}

/* One operation on `blocks` matrices of `rows` by `width`, which lie `block_bytes` apart. */
typedef struct {
    ax_stage *stage;
    const ax_fold_kernels *kernels;
    const char *data;
    ax_dtype dtype;
    size_t blocks, block_bytes, rows, width;
    bool striped;
} reduction;

/* Turns the blocks into one, whose columns are all of theirs. */
static ax_status turn(reduction *work)
{
    size_t row_bytes = work->width * ax_dtype_size(work->dtype);
    size_t used_bytes = work->rows * row_bytes;
    char *turned = ax_scratch(work->stage, work->blocks, used_bytes);
    char *packed = used_bytes < work->block_bytes ? ax_scratch(work->stage, work->blocks, used_bytes) : NULL;
    AX_TRY(ax_status_of(work->stage));
    for (size_t block = 0; packed && block < work->blocks; block++)
        memcpy(packed + block * used_bytes, work->data + block * work->block_bytes, used_bytes);
    ax_transpose(turned, packed ? packed : work->data, work->blocks, work->rows, row_bytes);
    work->data = turned;
    work->width *= work->blocks;
    work->blocks = 1;
    return AX_OK;
}

/* Folds each block's stripes into a column of `stripes`, and then all those columns at once. */
static void fold_striped(const reduction *work, ax_fold fold, const ax_fold_state *state)
{
    size_t cells = STRIPES * work->blocks;
    double stripes[2 * STRIPES * STRIPED_AT_ONCE];
    size_t left_over = work->rows % STRIPES;
    size_t whole_bytes = (work->rows - left_over) * ax_dtype_size(work->dtype);
    for (size_t block = 0; block < work->blocks; block++) {
        double values[STRIPES];
        double companions[STRIPES];
        const ax_fold_state part = {values, companions};
        const char *data = work->data + block * work->block_bytes;
        ax_fold_start(fold, &part, STRIPES);
        if (is_squares(fold))
            fill(companions, STRIPES, state->companions[block]);
        work->kernels->folds[fold](&part, data, work->rows / STRIPES, STRIPES);
        work->kernels->folds[fold](&part, data + whole_bytes, 1, left_over);
        for (size_t i = 0; i < STRIPES; i++)
            stripes[i * work->blocks + block] = values[i];
        for (size_t i = 0; fold == AX_FOLD_NAN_SUM && i < STRIPES; i++)
            stripes[cells + i * work->blocks + block] = companions[i];
    }
    const ax_fold_kernels *of_doubles = ax_fold_kernels_for(ax_simd_of(work->stage), AX_F64);
    of_doubles->folds[fold <= AX_FOLD_NAN_MIN ? fold : AX_FOLD_SUM](state, stripes, STRIPES, work->blocks);
    if (fold == AX_FOLD_NAN_SUM)
        of_doubles->folds[AX_FOLD_SUM](&(ax_fold_state){state->companions}, stripes + cells, STRIPES,
                                       work->blocks);
}

static void fold_all(const reduction *work, ax_fold fold, const ax_fold_state *state)
{
    ax_fold_start(fold, state, work->blocks * work->width);
    reduction some = *work;
    for (size_t block = 0; block < work->blocks; block += some.blocks) {
        size_t at = block * work->width;
        const ax_fold_state part = {state->values + at, state->companions + at, state->weights};
        some.data = work->data + block * work->block_bytes;
        some.blocks = work->striped ? ax_size_min(work->blocks - block, STRIPED_AT_ONCE) : 1;
        if (work->striped)
            fold_striped(&some, fold, &part);
        else
            work->kernels->folds[fold](&part, some.data, work->rows, work->width);
    }
}

double ax_reduction_operations(ax_operation operation, double elements)
{
    return is_median(operation) ? 128 * elements : 0;
}

static ax_status find_medians(const reduction *work, bool skips_nan, double *medians)
{
    AX_TRY(ax_spend(work->stage,
                    ax_reduction_operations(AX_MEDIAN, (double)(work->blocks * work->rows * work->width))));
    void *workspace = ax_scratch(work->stage, ax_column_median_workspace(work->rows), 1);
    if (!workspace)
        return ax_status_of(work->stage);
    const ax_column_median_kernels *kernels =
        ax_column_median_kernels_for(ax_simd_of(work->stage), work->dtype);
    for (size_t block = 0; block < work->blocks; block++)
        kernels->find(medians + block * work->width, work->data + block * work->block_bytes, work->rows,
                      work->width, skips_nan, workspace);
    return AX_OK;
}

/* Each sample counts for half of the interval on either side of it. */
static const double *trapezoid_weights(ax_stage *stage, const ax_reduced_span *stretch)
{
    double *weights = ax_scratch(stage, stretch->count, sizeof *weights);
    const double *listed = stretch->positions.listed ? stretch->positions.listed + stretch->first : NULL;
    double before = 0;
    for (size_t i = 0; weights && i < stretch->count; i++) {
        double after = 0;
        if (i + 1 < stretch->count)
            after = listed ? listed[i + 1] - listed[i] : stretch->positions.step;
        weights[i] = (before + after) / 2;
        before = after;
    }
    return weights;
}

/* `state` holds the means, and for nanstd the counts. The deviations replace the means. */
static ax_status find_deviations(const reduction *work, bool skips_nan, const ax_fold_state *state)
{
    size_t columns = work->blocks * work->width;
    double *means = ax_scratch(work->stage, columns, sizeof *means);
    if (!means)
        return ax_status_of(work->stage);
    memcpy(means, state->values, columns * sizeof *means);
    fold_all(work, skips_nan ? AX_FOLD_NAN_SQUARES : AX_FOLD_SQUARES, &(ax_fold_state){state->values, means});
    work->kernels->divide(state->values, columns, skips_nan ? state->companions : NULL, (double)work->rows,
                          true);
    return AX_OK;
}

/* Stripes lose the order of the samples, so this finds the extreme and then looks for it. */
static void locate_striped(const reduction *work, bool upward, const ax_fold_state *state)
{
    fold_all(work, upward ? AX_FOLD_MAX : AX_FOLD_MIN, state);
    for (size_t block = 0; block < work->blocks; block++)
        state->companions[block] = (double)work->kernels->find(work->data + block * work->block_bytes,
                                                               work->rows, state->values[block]);
}

static ax_status compute(const reduction *work, ax_operation operation, const ax_reduced_span *stretch,
                         ax_fold_state state)
{
    size_t columns = work->blocks * work->width;
    if (is_median(operation))
        return find_medians(work, operation == AX_NAN_MEDIAN, state.values);
    if (operation == AX_TRAPEZOID) {
        state.weights = trapezoid_weights(work->stage, stretch);
        AX_TRY(ax_status_of(work->stage));
    }
    if (work->striped && ax_operation_locates(operation))
        locate_striped(work, operation == AX_ARGMAX, &state);
    else
        fold_all(work, ax_operation_fold(operation), &state);
    ax_operation_finish(operation, work->kernels, &state, columns, work->rows);
    if (is_deviation(operation))
        return find_deviations(work, operation == AX_NAN_STD, &state);
    for (size_t i = 0; ax_operation_locates(operation) && i < columns; i++)
        state.values[i] =
            work->rows ? ax_position(stretch->positions, stretch->first + (size_t)state.companions[i]) : NAN;
    return AX_OK;
}

void ax_expect_reduction(ax_stage *stage, const ax_layout *layout, int dim)
{
    /* A value, its companion and a mean, for each part of each result. */
    size_t bytes = ax_size_multiply(layout->width, 3 * sizeof(double) * ax_parts_of(layout->dtype));
    if (dim == layout->chunk_dim)
        ax_expect_scratch(stage, bytes, 2 * sizeof(double));
    else
        ax_expect_scratch(stage, 0, bytes / ax_size_max(layout->dims[dim].length, 1));
}

ax_status ax_reduce(ax_stage *stage, ax_operation operation, ax_reduced_span stretch, ax_dtype dtype,
                    void *out)
{
    size_t columns = stretch.shape.outer * stretch.shape.inner;
    if (columns == 0)
        return AX_OK;
    size_t row_bytes = stretch.shape.inner * ax_dtype_size(stretch.dtype);
    reduction work = {
        .stage = stage,
        .kernels = ax_fold_kernels_for(ax_simd_of(stage), stretch.dtype),
        .data = (const char *)stretch.data + stretch.first * row_bytes,
        .dtype = stretch.dtype,
        .blocks = stretch.shape.outer,
        .block_bytes = stretch.shape.length * row_bytes,
        .rows = stretch.count,
        .width = stretch.shape.inner,
        .striped = stretch.shape.inner == 1 && stretch.count >= 2 * (size_t)STRIPES &&
                   !is_median(operation) && operation != AX_TRAPEZOID,
    };
    const void *mark = ax_scratch_mark(stage);
    if (!work.striped && work.width < FEW_COLUMNS && work.blocks > 1)
        AX_TRY(turn(&work));
    double *results = ax_scratch(stage, columns, 2 * sizeof *results);
    if (!results)
        return ax_status_of(stage);
    AX_TRY(compute(&work, operation, &stretch, (ax_fold_state){results, results + columns}));
    ax_fold_kernels_for(ax_simd_of(stage), dtype)->narrow(out, results, columns);
    ax_scratch_release(stage, mark);
    return AX_OK;
}
