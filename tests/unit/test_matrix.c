/* Every variant of the matrix product, against OpenBLAS in float64. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cblas.h>
#include <cmocka.h>

#include "numerics/kernels/matrix.h"

typedef struct {
    size_t rows, inputs, outputs;
    size_t blocks; /* on the diagonal; the weights outside them are zero */
    double level;  /* of the samples */
    bool has_bias;
} problem;

static void *zeroed(ax_arena *arena, size_t count, size_t size)
{
    ax_error error;
    void *memory = ax_arena_zeroed(arena, count, size, &error);
    assert_non_null(memory);
    return memory;
}

/* Values that float32 holds exactly. */
static double *random_values(ax_arena *arena, size_t count, double level, unsigned short seed[3])
{
    double *values = zeroed(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(level + 2 * erand48(seed) - 1);
    return values;
}

/* Multiplies `step` rows at a time. */
static double *product(ax_arena *arena, const ax_matrix *matrix, ax_dtype dtype, const double *samples,
                       size_t rows, size_t step)
{
    size_t inputs = matrix->weights.inputs, outputs = matrix->weights.outputs, size = ax_dtype_size(dtype);
    char *in = zeroed(arena, rows * inputs, size), *out = zeroed(arena, rows * outputs, size);
    void *scratch = zeroed(arena, 1, matrix->scratch_bytes);
    ax_dtype_convert(dtype, in, AX_F64, samples, rows * inputs);
    for (size_t row = 0; row < rows; row += step)
        matrix->kernels->multiply(matrix, out + row * outputs * size, in + row * inputs * size,
                                  ax_size_min(step, rows - row), scratch);
    double *result = zeroed(arena, rows * outputs, sizeof *result);
    ax_dtype_convert(AX_F64, result, dtype, out, rows * outputs);
    return result;
}

static void check_variants(ax_arena *arena, const ax_weights *weights, ax_dtype dtype, const double *samples,
                           size_t rows, const double *expected)
{
    size_t count = rows * weights->outputs;
    double scale = cblas_dnrm2((int)count, expected, 1) / sqrt((double)count) + 1;
    const double *fused = NULL;
    for (ax_simd level = AX_SIMD_BASELINE; level <= ax_simd_best(); level++) {
        ax_error error;
        const ax_matrix *matrix = ax_matrix_new(arena, weights, level, dtype, &error);
        assert_non_null(matrix);
        const double *result = product(arena, matrix, dtype, samples, rows, rows);
        for (size_t i = 0; i < count; i++) {
            if (!(fabs(result[i] - expected[i]) < (dtype == AX_F32 ? 1e-5 : 1e-13) * scale))
                fail_msg("%zu rows by %zu x %zu, %s, %s: element %zu is %g, not %g", rows, weights->inputs,
                         weights->outputs, ax_dtype_name(dtype), ax_simd_name(level), i, result[i],
                         expected[i]);
        }
        assert_memory_equal(result, product(arena, matrix, dtype, samples, rows, 1), count * sizeof *result);
        if (fused)
            assert_memory_equal(result, fused, count * sizeof *result);
        fused = ax_simd_fuses(level) ? result : NULL;
    }
}

static void check_problem(problem size, unsigned short seed[3])
{
    ax_arena arena = {0};
    double *samples = random_values(&arena, size.rows * size.inputs, size.level, seed);
    double *values = random_values(&arena, size.inputs * size.outputs, 0, seed);
    double *bias = size.has_bias ? random_values(&arena, size.outputs, 0, seed) : NULL;
    double *expected = zeroed(&arena, size.rows * size.outputs, sizeof *expected);
    for (size_t i = 0; i < size.inputs * size.outputs; i++) {
        if (i / size.outputs * size.blocks / size.inputs != i % size.outputs * size.blocks / size.outputs)
            values[i] = 0;
    }
    for (size_t i = 0; bias && i < size.rows * size.outputs; i++)
        expected[i] = bias[i % size.outputs];
    int inputs = (int)size.inputs, outputs = (int)size.outputs;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)size.rows, outputs, inputs, 1, samples,
                inputs, values, outputs, 1, expected, outputs);
    const ax_weights weights = {values, size.inputs, size.outputs, size.outputs, 1, bias};
    check_variants(&arena, &weights, AX_F32, samples, size.rows, expected);
    check_variants(&arena, &weights, AX_F64, samples, size.rows, expected);
    ax_arena_free(&arena);
}

static void every_small_width_matches_openblas(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (size_t outputs = 1; outputs <= 150; outputs++) {
        size_t rows = 1 + (size_t)nrand48(seed) % 60, inputs = 1 + (size_t)nrand48(seed) % 100;
        check_problem((problem){rows, inputs, outputs, 1 + outputs % 3, outputs % 5 ? 0 : 100, outputs % 2},
                      seed);
    }
}

static void large_matrices_match_openblas(void **state)
{
    (void)state;
    unsigned short seed[3] = {4, 5, 6};
    const problem problems[] = {
        {30, 256, 256, 1}, {101, 256, 256, 8, -2055}, {7, 1024, 1024, 1}, {13, 1030, 70, 2, 9, true}};
    for (size_t i = 0; i < AX_COUNT(problems); i++)
        check_problem(problems[i], seed);
}

static void blocks_of_zeros_cost_nothing(void **state)
{
    (void)state;
    const size_t channels = 256, block = 32;
    ax_arena arena = {0};
    double *values = zeroed(&arena, channels * channels, sizeof *values);
    for (size_t i = 0; i < channels * channels; i++)
        values[i] = i / channels / block == i % channels / block;
    for (ax_simd level = AX_SIMD_BASELINE; level <= ax_simd_best(); level++) {
        ax_error error;
        const ax_weights weights = {values, channels, channels, channels, 1, NULL};
        const ax_matrix *matrix = ax_matrix_new(&arena, &weights, level, AX_F32, &error);
        assert_non_null(matrix);
        assert_int_equal(matrix->operations, channels * block);
    }
    ax_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_small_width_matches_openblas),
        cmocka_unit_test(large_matrices_match_openblas),
        cmocka_unit_test(blocks_of_zeros_cost_nothing),
    };
    openblas_set_num_threads(1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
