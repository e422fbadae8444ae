/* Convolves with each of several kernels that the user gives. */
#include <stdio.h>
#include <string.h>

#include "stages/filter/bank.h"

typedef struct {
    ax_value kernels;
    int mode, min_phase;
    const char *new_axis, *axis;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, kernels), .live = true,
     .help = "A list of kernels, which may differ in length, or an array with one in each row. Named arrays "
             "may be "
             "complex."},
    AX_BANK_SETTINGS(settings),
    {0},
};

static bool is_array(const ax_value *value, size_t rank)
{
    return value->kind == AX_VALUE_TENSOR && value->tensor->rank == rank;
}

static size_t count_kernels(const ax_value *kernels)
{
    if (is_array(kernels, 2))
        return kernels->tensor->shape[0];
    return kernels->kind == AX_VALUE_LIST ? kernels->list.count : 0;
}

/* Copies kernel `index` to `arena`. */
static ax_status read_kernel(ax_stage *stage, ax_arena *arena, const ax_value *kernels, size_t index,
                             ax_bank_kernel *kernel)
{
    char name[32];
    snprintf(name, sizeof name, "kernels[%zu]", index);
    ax_tensor source;
    if (is_array(kernels, 2)) {
        source = *kernels->tensor;
        source.shape[0] = source.shape[1];
        source.data = (const char *)source.data + index * source.shape[0] * ax_dtype_size(source.dtype);
    } else if (is_array(&kernels->list.items[index], 1)) {
        source = *kernels->list.items[index].tensor;
    } else {
        ax_numbers numbers;
        AX_TRY(ax_read_numbers(stage, name, &kernels->list.items[index], 1, &numbers));
        source = (ax_tensor){
            .dtype = AX_F64, .shape = {numbers.rank == 1 ? numbers.count : 0}, .data = numbers.values};
    }
    size_t count = source.shape[0], parts = ax_dtype_is_complex(source.dtype) ? 2 : 1;
    if (count == 0 || count > AX_MAX_TAPS)
        return ax_fail(stage, "%s must be a list of 1 to %d taps", name, AX_MAX_TAPS);
    double *taps = ax_arena_alloc(arena, parts * count, sizeof *taps, ax_error_of(stage));
    if (!taps)
        return ax_status_of(stage);
    for (size_t i = 0; i < parts * count; i++)
        taps[i % parts * count + i / parts] = ax_dtype_read(ax_dtype_of_part(source.dtype), source.data, i);
    *kernel = (ax_bank_kernel){taps, parts == 2 ? taps + count : NULL, count};
    return ax_all_finite(taps, parts * count) ? AX_OK : ax_fail(stage, "%s must hold only finite taps", name);
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    size_t count = count_kernels(&given->kernels);
    if (count == 0 || count > AX_MAX_KERNELS)
        return ax_fail(stage,
                       "kernels=%s must be a list of 1 to %d kernels, or an array with one in each row",
                       ax_value_summarise(&given->kernels).text, AX_MAX_KERNELS);
    ax_bank_kernel unused;
    for (size_t i = 0; i < count; i++)
        AX_TRY(read_kernel(stage, ax_arena_of(stage), &given->kernels, i, &unused));
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    AX_TRY(ax_require_chunk_dim(stage, in[0], given->axis));
    if (isnormal(ax_layout_gain(in[0])))
        ax_fact_number(stage, "rate", 1 / ax_layout_gain(in[0]));
    size_t count = count_kernels(&given->kernels);
    ax_bank_kernel *kernels = ax_scratch(stage, count, sizeof *kernels);
    if (!kernels)
        return ax_status_of(stage);
    for (size_t i = 0; i < count; i++)
        AX_TRY(read_kernel(stage, ax_derived_arena(stage), &given->kernels, i, &kernels[i]));
    AX_TRY(ax_bank_change_phase(stage, kernels, count, given->min_phase));
    return ax_bank_configure(stage, instance, in[0], kernels, (ax_dim){given->new_axis, count});
}

AX_PROCESSOR(
    filterbank, .summary = "Convolves with each of several kernels, along a new dimension.",
    .details =
        "(time, ch) becomes (ch, kernel, time). Unlike the single filters, it starts from zeros. The output "
        "is complex if the input or any kernel is. A change of dtype resets it too. The stated delay is "
        "the longest of the kernels' centres of energy.",
    .examples = AX_LIST("filterbank(kernels=[[0.25, 0.5, 0.25], [1, -1]])",
                        "filterbank(kernels=[[1, 3, 8, 3, 1]], min_phase=homomorphic, new_axis=band)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_bank),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = ax_bank_key,
    .configure = configure, .run = ax_bank_run);
