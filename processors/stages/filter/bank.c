/* Runs several kernels over the same past rows. A complex kernel runs as two real ones. */
#include "stages/filter/bank.h"

#include <string.h>

#include "numerics/design/frequency_response.h"

enum {
    MOST_STATED_TAPS = 1 << 18, /* so that the facts fit in a reply */
};

typedef struct {
    size_t method, count;
    double taps[];
} phase_recipe;

static ax_status design_phase(ax_stage *stage, const void *given, void *taps)
{
    const phase_recipe *recipe = given;
    AX_TRY(ax_spend(stage, ax_minimum_phase_operations(recipe->count)));
    return ax_design_minimum_phase((ax_phase_method)recipe->method, recipe->taps, recipe->count, taps,
                                   ax_arena_of(stage)->budget, ax_error_of(stage));
}

ax_status ax_bank_change_phase(ax_stage *stage, ax_bank_kernel *kernels, size_t count, int min_phase)
{
    for (size_t i = 0; min_phase > AX_PHASE_UNCHANGED && i < count; i++) {
        ax_bank_kernel *kernel = &kernels[i];
        if (kernel->imaginary)
            return ax_fail(stage, "min_phase must be none, since kernel %zu is complex", i);
        if (kernel->count < AX_MINIMUM_PHASE_LEAST_TAPS || kernel->count > AX_MINIMUM_PHASE_MOST_TAPS)
            return ax_fail(stage, "min_phase needs kernels of %d to %d taps, but kernel %zu has %zu",
                           AX_MINIMUM_PHASE_LEAST_TAPS, AX_MINIMUM_PHASE_MOST_TAPS, i, kernel->count);
        size_t halved = (kernel->count + 1) / 2,
               recipe_bytes = sizeof(phase_recipe) + kernel->count * sizeof(double);
        double *taps = ax_derived(stage, halved, sizeof *taps);
        phase_recipe *recipe = ax_scratch(stage, 1, recipe_bytes);
        if (!recipe)
            return ax_status_of(stage);
        *recipe = (phase_recipe){(size_t)min_phase, kernel->count};
        memcpy(recipe->taps, kernel->real, kernel->count * sizeof(double));
        AX_TRY(ax_design_once(stage, design_phase, recipe, recipe_bytes, taps, halved * sizeof *taps));
        if (!ax_all_finite(taps, halved))
            return ax_fail(stage, "min_phase finds no filter for kernel %zu: %s", i,
                           min_phase == AX_PHASE_HILBERT ? "hilbert needs gains near 0 and 1; try homomorphic"
                                                         : "its gain is zero, or too large");
        *kernel = (ax_bank_kernel){.real = taps, .count = halved};
    }
    return AX_OK;
}

/* States one part of every kernel as a row, padded with zeros. */
static void state_taps(ax_stage *stage, const ax_bank *bank, const char *name, size_t part)
{
    size_t columns = bank->convolver.longest, parts = bank->complex_kernels ? 2 : 1;
    if (bank->kernel_count * columns > MOST_STATED_TAPS)
        return;
    double *rows =
        ax_arena_zeroed(ax_arena_of(stage), bank->kernel_count * columns, sizeof *rows, ax_error_of(stage));
    if (!rows)
        return;
    for (size_t i = 0; i < bank->kernel_count; i++) {
        ax_taps taps = bank->convolver.filters[parts * i + part];
        memcpy(rows + i * columns, taps.values, taps.count * sizeof *rows);
    }
    ax_fact_numbers(stage, name, rows, bank->kernel_count, columns);
}

static void state_facts(ax_stage *stage, const ax_bank *bank, const ax_bank_kernel *kernels, double gain)
{
    size_t count = bank->kernel_count;
    double *lengths = ax_scratch(stage, 2 * count, sizeof *lengths);
    if (!lengths)
        return;
    double *delays = lengths + count, longest_delay = 0;
    for (size_t i = 0; i < count; i++) {
        lengths[i] = (double)kernels[i].count;
        delays[i] = ax_taps_delay(kernels[i].real, kernels[i].count) * gain;
        longest_delay = fmax(longest_delay, delays[i]);
    }
    ax_set_delay(stage, longest_delay);
    ax_fact_numbers(stage, "lengths", lengths, 1, count);
    ax_fact_numbers(stage, "delays", delays, 1, count);
    state_taps(stage, bank, bank->complex_kernels ? "real_taps" : "taps", 0);
    if (bank->complex_kernels)
        state_taps(stage, bank, "imaginary_taps", 1);
}

static ax_status set_output(ax_stage *stage, const ax_bank *bank, const ax_layout *in, ax_dim dim)
{
    AX_TRY(ax_require_unused_name(stage, in, dim.name));
    ax_layout out = *in;
    for (int i = in->chunk_dim; i + 1 < in->rank; i++)
        out.dims[i] = in->dims[i + 1];
    out.chunk_dim = in->rank - 1;
    out.dims[out.chunk_dim] = in->dims[in->chunk_dim];
    if (!ax_layout_insert_dim(&out, out.chunk_dim, dim))
        return ax_fail(stage, "adds a dimension, but its input has %d already, which is the most",
                       AX_MAX_RANK);
    if (bank->complex_kernels)
        out.dtype = ax_dtype_common(in->dtype, AX_C64);
    return ax_filter_output(stage, &out);
}

ax_status ax_bank_configure(ax_stage *stage, ax_bank *bank, const ax_layout *in,
                            const ax_bank_kernel *kernels, ax_dim dim)
{
    static const double zero = 0;
    bank->kernel_count = dim.length;
    bank->dim_name = dim.name;
    for (size_t i = 0; i < dim.length; i++)
        bank->complex_kernels = bank->complex_kernels || kernels[i].imaginary;
    size_t parts = bank->complex_kernels ? 2 : 1;
    ax_taps *filters = ax_derived(stage, parts * dim.length, sizeof *filters);
    if (!filters)
        return ax_status_of(stage);
    for (size_t i = 0; i < dim.length; i++) {
        filters[parts * i] = (ax_taps){kernels[i].real, kernels[i].count};
        if (bank->complex_kernels)
            filters[2 * i + 1] = kernels[i].imaginary ? (ax_taps){kernels[i].imaginary, kernels[i].count}
                                                      : (ax_taps){&zero, 1};
    }
    bank->convolver.starts_at_zero = true;
    AX_TRY(ax_convolver_declare(stage, &bank->convolver, in, filters, parts * dim.length));
    state_facts(stage, bank, kernels, ax_layout_gain(in));
    return set_output(stage, bank, in, dim);
}

void ax_bank_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key)
{
    (void)settings;
    (void)port;
    key->rule.extra = in->dtype;
}

ax_status ax_bank_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    (void)port;
    const ax_bank *bank = instance;
    void *out = ax_emit_replacing_axis(stage, in, bank->dim_name, NULL);
    return ax_convolver_apply_parts(stage, &bank->convolver, bank->complex_kernels, out, in);
}
