/* A tile is a stretch of the elements of all rows, laid end to end. Wherever it can, a place is the samples'
 * own memory or the target's, so that nothing is copied. */
#include "stages/formula/tiles.h"

/* Kernels may write up to a vector beyond a tile. */
enum {
    PLACE_BYTES = AX_TILE_BYTES + AX_WIDEST_VECTOR_BYTES
};

typedef struct {
    const ax_formula_program *program;
    const ax_formula_work *work;
    char *memory; /* PLACE_BYTES for each place */
    char **places;
    size_t first, count; /* the tile's elements */
    bool is_whole;       /* it is a whole number of vectors */
} formula_tile;

static char *own_memory(const formula_tile *tile, size_t place)
{
    return tile->memory + place * PLACE_BYTES;
}

/* A tile ends where an earlier row passes from the past to this call's rows. One that reads `out` ends with
 * its row, so that what it reads has been written. */
static void choose_length(formula_tile *tile, size_t most)
{
    const ax_formula_program *program = tile->program;
    size_t width = tile->work->width, lanes = program->kernels->lanes;
    size_t count = ax_size_min(most, tile->work->rows * width - tile->first);
    if (tile->work->series[AX_SERIES_OUT].depth)
        count = ax_size_min(count, width - tile->first % width);
    for (size_t i = 0; i < program->source_count; i++) {
        size_t boundary = program->sources[i].node.lag * width;
        if (tile->first < boundary)
            count = ax_size_min(count, boundary - tile->first);
    }
    tile->count = count > 8 * lanes ? count & ~(lanes - 1) : count;
    tile->is_whole = (tile->count & (lanes - 1)) == 0;
}

static size_t wrap(const formula_tile *tile, size_t element, size_t ring_rows)
{
    return ring_rows ? element % (ring_rows * tile->work->width) : element;
}

static char *fetch_samples(const formula_tile *tile, const ax_formula_node *node, char *own)
{
    const ax_series_rows *series = &tile->work->series[node->series];
    size_t width = tile->work->width, back = node->lag * width, size = ax_dtype_size(series->dtype);
    const char *from = tile->first < back
                           ? series->past + (series->depth * width - back + tile->first) * size
                           : series->data + wrap(tile, tile->first - back, series->ring_rows) * size;
    if (tile->is_whole && series->dtype == tile->program->dtype)
        return (char *)from;
    tile->program->kernels->load(own, from, series->dtype, node->part, tile->count);
    return own;
}

static char *spread_rows(const formula_tile *tile, const double *values, char *own)
{
    size_t width = tile->work->width, size = ax_dtype_size(tile->program->dtype);
    size_t row = tile->first / width, left = width - tile->first % width;
    for (size_t done = 0; done < tile->count; done += left, left = width, row++)
        tile->program->kernels->fill(own + done * size, values[row], ax_size_min(left, tile->count - done));
    return own;
}

static void fetch_sources(const formula_tile *tile)
{
    const ax_formula_program *program = tile->program;
    for (size_t i = 0; i < program->source_count; i++) {
        const ax_formula_source *source = &program->sources[i];
        if (source->node.kind == AX_NODE_NUMBER)
            tile->places[i] = (char *)source->values;
        else if (source->node.kind == AX_NODE_CONSTANT)
            tile->places[i] =
                (char *)source->values + tile->first % tile->work->width * ax_dtype_size(program->dtype);
        else if (source->node.kind == AX_NODE_SAMPLE)
            tile->places[i] = fetch_samples(tile, &source->node, own_memory(tile, i));
        else
            tile->places[i] = spread_rows(tile, tile->work->by_row[i], own_memory(tile, i));
    }
}

static char *destination(const formula_tile *tile, const ax_formula_target *target)
{
    return target->data + wrap(tile, tile->first, target->ring_rows) * ax_dtype_size(target->dtype);
}

static void run_tile(const formula_tile *tile)
{
    const ax_formula_program *program = tile->program;
    const ax_formula_target *targets = tile->work->targets, *end = targets + tile->work->target_count;
    char **places = tile->places;
    fetch_sources(tile);
    for (const ax_formula_target *target = targets; target < end; target++) {
        size_t place = (size_t)target->places[0];
        if (target->dtype == program->dtype && place >= program->source_count)
            places[place] = tile->is_whole ? destination(tile, target) : own_memory(tile, place);
    }
    for (const ax_formula_step *step = program->steps; step < program->steps + program->step_count; step++)
        step->kernel(places[step->out], places[step->in[0]], places[step->in[1]], places[step->in[2]],
                     places[step->in[3]], tile->count);
    for (const ax_formula_target *target = targets; target < end; target++) {
        const char *real = places[target->places[0]];
        const char *imaginary = ax_dtype_is_complex(target->dtype) ? places[target->places[1]] : NULL;
        char *to = destination(tile, target);
        if (real != to)
            program->kernels->store(to, target->dtype, real, imaginary, tile->count);
    }
}

/* One step from the samples straight to the target keeps nothing in between, so its tiles may be any length.
 */
static bool needs_own_memory(const ax_formula_program *program, const ax_formula_work *work)
{
    bool needs =
        program->step_count != 1 || work->target_count != 1 || work->targets->dtype != program->dtype;
    for (size_t i = 0; i < program->source_count; i++) {
        const ax_formula_node *node = &program->sources[i].node;
        needs |= node->kind != AX_NODE_SAMPLE || work->series[node->series].dtype != program->dtype;
    }
    return needs;
}

ax_status ax_formula_run_tiles(ax_stage *stage, const ax_formula_program *program,
                               const ax_formula_work *work)
{
    bool recurs = work->series[AX_SERIES_OUT].depth > 0;
    AX_TRY(ax_spend(stage, (double)work->rows * ax_formula_row_cost(program, work->width, recurs)));
    formula_tile tile = {program, work, ax_scratch(stage, program->place_count, PLACE_BYTES),
                         ax_scratch(stage, program->place_count, sizeof *tile.places)};
    AX_TRY(ax_status_of(stage));
    for (size_t place = 0; place < program->place_count; place++)
        tile.places[place] = own_memory(&tile, place);
    size_t most = needs_own_memory(program, work) ? AX_TILE_BYTES / ax_dtype_size(program->dtype) : SIZE_MAX;
    for (; tile.first < work->rows * work->width; tile.first += tile.count) {
        choose_length(&tile, most);
        run_tile(&tile);
    }
    return AX_OK;
}
