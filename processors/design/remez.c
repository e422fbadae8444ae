/* The filter's amplitude is a polynomial in x = cos(2 pi f), times sin(2 pi f) if it is antisymmetric. Each
 * round fits the polynomial so that its error alternates over a set of nodes, and then moves the nodes to the
 * peaks of that error. */
#include "design/remez.h"

#include <math.h>
#include <string.h>

enum {
    GRID_DENSITY = 16,
    MAX_ROUNDS = 100,
    USUAL_ROUNDS = 15,
};

/* How far the taps' own error may exceed the optimum: in proportion, and in all. */
#define RELATIVE_SLACK 1.01
#define ABSOLUTE_SLACK 1e-6

typedef struct {
    double frequency, x;
    double target, weight; /* for the polynomial, so with the sine divided out */
    double error;
} point;

typedef struct {
    size_t at; /* in the grid */
    double x, value, weight;
    int exponent; /* of the barycentric weight, while it is being built */
} node;

typedef struct {
    point *grid;
    node *nodes;
    size_t *peaks;
    size_t grid_size, node_count;
    double ripple; /* signed */
} exchange;

static size_t most_points(size_t count)
{
    return GRID_DENSITY * (count / 2 + 1) + 2 * AX_REMEZ_MAX_BANDS;
}

size_t ax_remez_scratch_bytes(size_t count)
{
    return most_points(count) * (sizeof(point) + sizeof(size_t)) + (count / 2 + 2) * sizeof(node);
}

double ax_remez_operations(size_t count)
{
    return USUAL_ROUNDS * 8.0 * (double)most_points(count) * (double)count / 2;
}

static double fixed_factor(const ax_remez_spec *spec, double frequency)
{
    return spec->antisymmetric ? sin(2 * M_PI * frequency) : 1;
}

static void add_point(exchange *state, const ax_remez_spec *spec, const ax_remez_band *band, double frequency)
{
    double factor = fixed_factor(spec, frequency), x = cos(2 * M_PI * frequency);
    bool repeated = state->grid_size > 0 && x >= state->grid[state->grid_size - 1].x;
    if (factor > 0 && !repeated && state->grid_size < most_points(spec->count))
        state->grid[state->grid_size++] = (point){frequency, x, band->gain / factor, band->weight * factor};
}

/* Steps through each band from its low edge, and moves the last point to its high edge. */
static void lay_grid(exchange *state, const ax_remez_spec *spec)
{
    double step = 0.5 / (double)(GRID_DENSITY * (state->node_count - 1));
    for (size_t i = 0; i < spec->band_count; i++) {
        const ax_remez_band *band = &spec->bands[i];
        double frequency = spec->antisymmetric && i == 0 ? fmax(band->low, step) : band->low;
        while (frequency + step <= band->high) {
            add_point(state, spec, band, frequency);
            frequency += step;
        }
        bool forced_to_zero = spec->antisymmetric && i + 1 == spec->band_count && band->high > 0.5 - step;
        if (!forced_to_zero)
            add_point(state, spec, band, band->high);
    }
}

/* Barycentric weights, up to a common factor. Their products would leave the range of a double. */
static void weigh_nodes(exchange *state)
{
    node *nodes = state->nodes;
    int least = 0;
    for (size_t i = 0; i < state->node_count; i++) {
        double product = 1;
        int exponent = 0, shift;
        for (size_t j = 0; j < state->node_count; j++) {
            product = frexp(j == i ? product : product * (nodes[i].x - nodes[j].x), &shift);
            exponent += shift;
        }
        nodes[i].weight = 1 / product;
        nodes[i].exponent = exponent;
        least = i == 0 || exponent < least ? exponent : least;
    }
    for (size_t i = 0; i < state->node_count; i++)
        nodes[i].weight = ldexp(nodes[i].weight, least - nodes[i].exponent);
}

/* Finds the ripple with which a polynomial can miss the nodes' targets by turns above and below. */
static void fit(exchange *state)
{
    node *nodes = state->nodes;
    for (size_t i = 0; i < state->node_count; i++)
        nodes[i].x = state->grid[nodes[i].at].x;
    weigh_nodes(state);
    double numerator = 0, denominator = 0;
    for (size_t i = 0; i < state->node_count; i++) {
        const point *here = &state->grid[nodes[i].at];
        numerator += nodes[i].weight * here->target;
        denominator += fabs(nodes[i].weight) / here->weight;
    }
    state->ripple = numerator / denominator;
    for (size_t i = 0; i < state->node_count; i++) {
        const point *here = &state->grid[nodes[i].at];
        nodes[i].value = here->target - (i % 2 ? -state->ripple : state->ripple) / here->weight;
    }
}

static double polynomial_at(const exchange *state, double x)
{
    double numerator = 0, denominator = 0;
    for (const node *at = state->nodes; at < state->nodes + state->node_count; at++) {
        if (x == at->x)
            return at->value;
        double term = at->weight / (x - at->x);
        numerator += term * at->value;
        denominator += term;
    }
    return numerator / denominator;
}

static double size_of_peak(const exchange *state, size_t peak)
{
    return fabs(state->grid[state->peaks[peak]].error);
}

/* Lists the largest error of each run of one sign, passing over any smaller than the ripple. */
static size_t find_peaks(exchange *state)
{
    point *grid = state->grid;
    for (size_t i = 0; i < state->grid_size; i++)
        grid[i].error = grid[i].weight * (grid[i].target - polynomial_at(state, grid[i].x));
    /* Whatever rounding does elsewhere, the nodes themselves alternate. */
    for (size_t i = 0; i < state->node_count; i++)
        grid[state->nodes[i].at].error = i % 2 ? -state->ripple : state->ripple;
    size_t count = 0;
    for (size_t i = 0; i < state->grid_size; i++) {
        if (!(fabs(grid[i].error) >= fabs(state->ripple)))
            continue;
        if (count == 0 || !signbit(grid[i].error) != !signbit(grid[state->peaks[count - 1]].error))
            state->peaks[count++] = i;
        else if (fabs(grid[i].error) > size_of_peak(state, count - 1))
            state->peaks[count - 1] = i;
    }
    return count;
}

/* Drops the smallest peaks, from the ends or in adjacent pairs, so that the rest still alternate. */
static void thin_peaks(exchange *state, size_t count)
{
    while (count > state->node_count) {
        size_t first = size_of_peak(state, 0) < size_of_peak(state, count - 1) ? 0 : count - 1, dropped = 1;
        for (size_t i = 1; count - state->node_count > 1 && i + 1 < count; i++) {
            if (size_of_peak(state, i) < size_of_peak(state, first))
                first = i;
        }
        if (first > 0 && first + 1 < count) {
            first -= size_of_peak(state, first - 1) < size_of_peak(state, first + 1);
            dropped = 2;
        }
        count -= dropped;
        memmove(state->peaks + first, state->peaks + first + dropped, (count - first) * sizeof *state->peaks);
    }
}

/* Returns whether any node moved. */
static bool move_nodes(exchange *state)
{
    size_t count = find_peaks(state);
    if (count < state->node_count)
        return false;
    thin_peaks(state, count);
    bool moved = false;
    for (size_t i = 0; i < state->node_count; i++) {
        moved = moved || state->nodes[i].at != state->peaks[i];
        state->nodes[i].at = state->peaks[i];
    }
    return moved;
}

/* The inverse transform of the amplitude at `count` equally spaced frequencies. */
static void make_taps(const exchange *state, const ax_remez_spec *spec, double *taps)
{
    size_t count = spec->count, middle = count / 2;
    memset(taps, 0, count * sizeof *taps);
    for (size_t bin = 0; bin <= middle; bin++) {
        double frequency = (double)bin / (double)count;
        double amplitude = fixed_factor(spec, frequency) * polynomial_at(state, cos(2 * M_PI * frequency));
        amplitude *= (bin == 0 ? 1 : 2) / (double)count;
        for (size_t lag = 0; lag <= middle; lag++) {
            double angle = 2 * M_PI * (double)(bin * lag % count) / (double)count;
            taps[middle - lag] += amplitude * (spec->antisymmetric ? sin(angle) : cos(angle));
        }
    }
    for (size_t lag = 1; lag <= middle; lag++)
        taps[middle + lag] = spec->antisymmetric ? -taps[middle - lag] : taps[middle - lag];
}

/* The largest weighted error of the taps themselves, which shows whatever rounding has done to them. */
static double largest_error(const exchange *state, const ax_remez_spec *spec, const double *taps)
{
    size_t middle = spec->count / 2;
    double largest = 0;
    for (const point *here = state->grid; here < state->grid + state->grid_size; here++) {
        /* Clenshaw's recurrence sums the cosines, or the sines over sin(2 pi f). */
        double near = 0, far = 0;
        for (size_t i = 0; i < middle; i++) {
            double next = 2 * taps[i] + 2 * here->x * near - far;
            far = near;
            near = next;
        }
        double value = spec->antisymmetric ? near : taps[middle] + here->x * near - far;
        double error = here->weight * fabs(here->target - value);
        largest = error > largest || isnan(error) ? error : largest;
    }
    return largest;
}

double ax_design_remez(const ax_remez_spec *spec, double *taps, void *scratch)
{
    exchange state = {.grid = scratch, .node_count = spec->count / 2 + (spec->antisymmetric ? 1 : 2)};
    state.peaks = (size_t *)(state.grid + most_points(spec->count));
    state.nodes = (node *)(state.peaks + most_points(spec->count));
    lay_grid(&state, spec);
    if (state.grid_size < state.node_count)
        return NAN;
    for (size_t i = 0; i < state.node_count; i++)
        state.nodes[i].at = i * (state.grid_size - 1) / (state.node_count - 1);
    fit(&state);
    for (int round = 0; round < MAX_ROUNDS && move_nodes(&state); round++)
        fit(&state);
    make_taps(&state, spec, taps);
    double error = largest_error(&state, spec, taps), heaviest = 0;
    for (size_t i = 0; i < spec->band_count; i++)
        heaviest = fmax(heaviest, spec->bands[i].weight);
    return error <= RELATIVE_SLACK * fabs(state.ripple) + ABSOLUTE_SLACK * heaviest ? error : NAN;
}
