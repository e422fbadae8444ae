/* Finds the structure of a matrix, and lays its weights out in the order that the kernel reads them. */
#include "numerics/kernels/matrix.h"

enum {
    MOST_WIDENED_INPUTS = 16
};

static bool is_used(const ax_weights *weights, size_t input, size_t first, size_t count)
{
    for (size_t output = first; output < first + count; output++) {
        if (ax_weight(weights, input, output) != 0)
            return true;
    }
    return false;
}

static size_t depth_of(const ax_weights *weights, size_t first, size_t count)
{
    size_t depth = 0;
    for (size_t input = 0; input < weights->inputs; input++)
        depth += is_used(weights, input, first, count);
    return depth;
}

/* A wide panel is faster for each weight, but narrow ones may skip more zeros. */
static bool prefers_wide(const ax_matrix *matrix, size_t first)
{
    size_t lanes = matrix->kernels->lanes, width = matrix->kernels->panel_width, narrow_work = 0;
    if (first % width != 0 || first + width > matrix->weights.outputs)
        return false;
    for (size_t at = first; at < first + width; at += lanes)
        narrow_work += depth_of(&matrix->weights, at, lanes) * lanes;
    return 2 * depth_of(&matrix->weights, first, width) * width <= 3 * narrow_work;
}

static bool pack_panel(ax_arena *arena, ax_matrix *matrix, ax_dtype dtype, ax_matrix_panel *panel,
                       ax_error *error)
{
    const ax_weights *weights = &matrix->weights;
    size_t width = panel->is_wide ? matrix->kernels->panel_width : matrix->kernels->lanes;
    size_t depth = depth_of(weights, panel->first, panel->count);
    uint32_t *inputs = ax_arena_alloc(arena, depth, sizeof *inputs, error);
    void *values = inputs ? ax_arena_zeroed(arena, depth * width, ax_dtype_size(dtype), error) : NULL;
    if (!values)
        return false;
    for (size_t input = 0; input < weights->inputs; input++) {
        if (!is_used(weights, input, panel->first, panel->count))
            continue;
        for (size_t i = 0; i < panel->count; i++) {
            double weight = ax_weight(weights, input, panel->first + i);
            if (dtype == AX_F32)
                ((float *)values)[panel->depth * width + i] = (float)weight;
            else
                ((double *)values)[panel->depth * width + i] = weight;
        }
        inputs[panel->depth++] = (uint32_t)input;
    }
    panel->inputs = inputs;
    panel->values = values;
    matrix->operations += (double)(depth * width);
    return true;
}

static bool pack_panels(ax_arena *arena, ax_matrix *matrix, ax_dtype dtype, ax_error *error)
{
    size_t outputs = matrix->weights.outputs, lanes = matrix->kernels->lanes;
    ax_matrix_panel *panels = ax_arena_zeroed(arena, outputs / lanes + 1, sizeof *panels, error);
    matrix->panels = panels;
    for (size_t first = 0; panels && first < outputs;) {
        ax_matrix_panel *panel = &panels[matrix->panel_count++];
        panel->first = first;
        panel->is_wide = prefers_wide(matrix, first);
        panel->count = panel->is_wide ? matrix->kernels->panel_width : ax_size_min(lanes, outputs - first);
        if (!pack_panel(arena, matrix, dtype, panel, error))
            return false;
        first += panel->count;
    }
    return panels != NULL;
}

/* Adds a block for one output, and merges those before it that it overlaps or that lie beyond it. */
static size_t push_block(ax_matrix_block *blocks, size_t count, size_t output, size_t first, size_t end)
{
    size_t first_output = output;
    for (; count > 0 && blocks[count - 1].first_input + blocks[count - 1].input_count > first; count--) {
        const ax_matrix_block *earlier = &blocks[count - 1];
        first = ax_size_min(first, earlier->first_input);
        end = ax_size_max(end, earlier->first_input + earlier->input_count);
        first_output = earlier->first_output;
    }
    blocks[count] = (ax_matrix_block){first, end - first, first_output, output + 1 - first_output};
    return count + 1;
}

/* The inputs that one output reads. */
typedef struct {
    size_t first, end, terms;
} reach;

static void survey_outputs(const ax_weights *weights, reach *reaches, double *sums)
{
    for (size_t input = 0; input < weights->inputs; input++) {
        for (size_t output = 0; output < weights->outputs; output++) {
            double weight = ax_weight(weights, input, output);
            reach *found = &reaches[output];
            if (weight != 0)
                *found = (reach){found->terms ? found->first : input, input + 1, found->terms + 1};
            sums[output] += weight;
        }
    }
}

/* Keeps only the blocks in which some output sums three terms or more: shorter sums lose nothing. */
static bool find_blocks(ax_arena *arena, ax_matrix *matrix, ax_error *error)
{
    const ax_weights *weights = &matrix->weights;
    ax_matrix_block *blocks = ax_arena_alloc(arena, weights->outputs, sizeof *blocks, error);
    double *sums = blocks ? ax_arena_zeroed(arena, weights->outputs, sizeof *sums, error) : NULL;
    reach *reaches = sums ? ax_arena_zeroed(arena, weights->outputs, sizeof *reaches, error) : NULL;
    if (!reaches)
        return false;
    survey_outputs(weights, reaches, sums);
    size_t count = 0;
    for (size_t output = 0; output < weights->outputs; output++) {
        if (reaches[output].terms)
            count = push_block(blocks, count, output, reaches[output].first, reaches[output].end);
    }
    for (size_t i = 0; i < count; i++) {
        bool keeps = false;
        for (size_t output = 0; output < blocks[i].output_count; output++)
            keeps = keeps || reaches[blocks[i].first_output + output].terms >= 3;
        if (keeps)
            blocks[matrix->block_count++] = blocks[i];
    }
    matrix->blocks = blocks;
    matrix->column_sums = sums;
    return true;
}

const ax_matrix *ax_matrix_new(ax_arena *arena, const ax_weights *weights, ax_simd level, ax_dtype dtype,
                               ax_error *error)
{
    ax_matrix *matrix = ax_arena_zeroed(arena, 1, sizeof *matrix, error);
    if (!matrix)
        return NULL;
    matrix->weights = *weights;
    matrix->widens = dtype == AX_F32 && weights->inputs <= MOST_WIDENED_INPUTS;
    dtype = matrix->widens ? AX_F64 : dtype;
    matrix->kernels =
        ax_matrix_kernels_for(ax_simd_fitting(level, weights->outputs * ax_dtype_size(dtype)), dtype);
    for (size_t i = 0; i < weights->inputs && !matrix->has_zeros; i++) {
        for (size_t output = 0; output < weights->outputs; output++)
            matrix->has_zeros |= ax_weight(weights, i, output) == 0;
    }
    if (!pack_panels(arena, matrix, dtype, error) || (dtype == AX_F32 && !find_blocks(arena, matrix, error)))
        return NULL;
    size_t spare = matrix->widens ? weights->inputs + weights->outputs : matrix->block_count;
    matrix->scratch_bytes = AX_MATRIX_BATCH * (weights->inputs + spare) * ax_dtype_size(dtype);
    return matrix;
}
