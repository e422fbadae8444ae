/* Every variant of the Fourier transforms, against FFTW. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <fftw3.h>

#include "numerics/kernels/fft.h"

typedef enum {
    FORWARD,
    INVERSE,
    FORWARD_REAL,
    INVERSE_REAL,
} direction;

/* Real parts and then imaginary parts, each `length` x `channels`. Rows that are not used are zero. */
typedef struct {
    direction way;
    size_t length, channels, count;
    double *in, *expected;
    ax_arena arena;
} trial;

static void *allocate(trial *test, size_t bytes)
{
    ax_error error;
    void *memory = ax_arena_zeroed(&test->arena, 1, bytes, &error);
    assert_non_null(memory);
    return memory;
}

static void ask_fftw(trial *test)
{
    size_t length = test->length, channels = test->channels;
    size_t bins = test->way == FORWARD_REAL ? length / 2 + 1 : length;
    fftw_complex *line = allocate(test, length * sizeof *line);
    int sign = test->way == FORWARD || test->way == FORWARD_REAL ? FFTW_FORWARD : FFTW_BACKWARD;
    fftw_plan plan = fftw_plan_dft_1d((int)length, line, line, sign, FFTW_ESTIMATE);
    for (size_t channel = 0; channel < channels; channel++) {
        for (size_t i = 0; i < length; i++) {
            bool mirrored = test->way == INVERSE_REAL && 2 * i > length;
            const double *from = test->in + (mirrored ? length - i : i) * channels + channel;
            line[i][0] = from[0];
            line[i][1] = test->way == FORWARD_REAL ? 0 : from[test->count] * (mirrored ? -1 : 1);
        }
        fftw_execute(plan);
        for (size_t k = 0; k < bins; k++) {
            double *to = test->expected + k * channels + channel;
            to[0] = line[k][0];
            to[test->count] = test->way == INVERSE_REAL ? 0 : line[k][1];
        }
    }
    fftw_destroy_plan(plan);
}

static double *run_variant(trial *test, const ax_fft_plan *plan, ax_simd level, ax_dtype dtype)
{
    size_t plane = test->count * ax_dtype_size(dtype);
    char *in = allocate(test, 2 * plane), *out = allocate(test, 2 * plane);
    void *scratch = allocate(test, plan->scratch_bytes);
    const ax_fft_kernels *kernels = ax_fft_kernels_for(level, dtype);
    ax_dtype_convert(dtype, in, AX_F64, test->in, 2 * test->count);
    if (test->way == FORWARD)
        kernels->forward(plan, out, out + plane, in, in + plane, test->channels, scratch);
    else if (test->way == INVERSE)
        kernels->inverse(plan, out, out + plane, in, in + plane, test->channels, scratch);
    else if (test->way == FORWARD_REAL)
        kernels->forward_real(plan, out, out + plane, in, test->channels, scratch);
    else
        kernels->inverse_real(plan, out, in, in + plane, test->channels, scratch);
    double *result = allocate(test, 2 * test->count * sizeof *result);
    ax_dtype_convert(AX_F64, result, dtype, out, 2 * test->count);
    return result;
}

static void check_precision(trial *test, ax_dtype part, ax_dtype complex_type, double tolerance)
{
    ax_error error;
    ax_dtype dtype = test->way >= FORWARD_REAL ? part : complex_type;
    const ax_fft_plan *plan = ax_fft_plan_new(&test->arena, test->length, dtype, &error);
    assert_non_null(plan);
    const double *fused = NULL;
    for (ax_simd level = AX_SIMD_BASELINE; level <= ax_simd_best(); level++) {
        const double *result = run_variant(test, plan, level, part);
        for (size_t i = 0; i < 2 * test->count; i++) {
            if (!(fabs(result[i] - test->expected[i]) < tolerance * sqrt((double)test->length)))
                fail_msg("direction %d, length %zu, %s, %s: element %zu is %g, not %g", test->way,
                         test->length, ax_dtype_name(dtype), ax_simd_name(level), i, result[i],
                         test->expected[i]);
        }
        if (fused)
            assert_memory_equal(result, fused, 2 * test->count * sizeof *result);
        fused = ax_simd_fuses(level) ? result : NULL;
    }
}

static void check_length(size_t length, size_t channels)
{
    unsigned short seed[3] = {1, (unsigned short)length, (unsigned short)channels};
    for (direction way = FORWARD; way <= INVERSE_REAL; way++) {
        trial test = {.way = way, .length = length, .channels = channels, .count = length * channels};
        test.in = allocate(&test, 2 * test.count * sizeof(double));
        test.expected = allocate(&test, 2 * test.count * sizeof(double));
        for (size_t i = 0; i < 2 * test.count; i++)
            test.in[i] = (float)(2 * erand48(seed) - 1);
        ask_fftw(&test);
        check_precision(&test, AX_F32, AX_C64, 2e-6);
        check_precision(&test, AX_F64, AX_C128, 1e-14);
        ax_arena_free(&test.arena);
    }
}

static void every_short_length_matches_fftw(void **state)
{
    (void)state;
    for (size_t length = 1; length <= 200; length++)
        check_length(length, 1 + length % 35);
}

static void long_lengths_match_fftw(void **state)
{
    (void)state;
    const size_t lengths[] = {250, 256, 500, 625, 729, 1000, 1009, 1024, 2048, 2310, 4096, 8198, 30000};
    for (size_t i = 0; i < AX_COUNT(lengths); i++)
        check_length(lengths[i], lengths[i] > 2000 ? 2 : 17);
}

static void fast_lengths_have_small_factors(void **state)
{
    (void)state;
    const size_t cases[][2] = {{0, 1}, {1, 1}, {7, 8}, {13, 15}, {1000, 1000}, {1001, 1024}, {30001, 30375}};
    for (size_t i = 0; i < AX_COUNT(cases); i++)
        assert_int_equal(ax_fft_next_fast(cases[i][0]), cases[i][1]);
}

static void plans_refuse_bad_lengths_and_respect_the_budget(void **state)
{
    (void)state;
    ax_error error;
    const ax_fft_plan *plan = NULL;
    ax_arena unlimited = {0};
    assert_null(ax_fft_plan_new(&unlimited, 0, AX_F32, &error));
    assert_null(ax_fft_plan_new(&unlimited, SIZE_MAX, AX_F32, &error));
    assert_int_equal(error.code, AX_INVALID_ARGUMENT);
    for (size_t limit = 0; !plan; limit += 1024) {
        ax_budget budget = {.name = "a test", .limit = limit};
        ax_arena arena = {.budget = &budget};
        plan = ax_fft_plan_new(&arena, 2 * 257, AX_F64, &error);
        assert_int_equal(error.code, AX_RESOURCE_EXHAUSTED);
        ax_arena_free(&arena);
        assert_int_equal(budget.used, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_short_length_matches_fftw),
        cmocka_unit_test(long_lengths_match_fftw),
        cmocka_unit_test(fast_lengths_have_small_factors),
        cmocka_unit_test(plans_refuse_bad_lengths_and_respect_the_budget),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fftw_cleanup();
    return failures;
}
