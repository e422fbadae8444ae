/* The filter's amplitude is a polynomial in x = cos(2 pi f), times sin(2 pi f) if it is antisymmetric. Each
 * round fits the polynomial so that its error alternates over a set of nodes, and then moves the nodes to the
 * peaks of that error. */
#include "numerics/design/remez.h"

#include <math.h>
#include <string.h>

enum {
    GRID_DENSITY = 16,
    MAX_ROUNDS = 60,
    MAX_SETBACKS = 5, /* each round raises the ripple, unless rounding has taken over */
    USUAL_ROUNDS = 20,
    SHORTEST_RUNG = 32,
};

/* How far the taps' own error may exceed the optimum: in proportion, and in all. */
#define RELATIVE_SLACK 1.01
#define ABSOLUTE_SLACK 1e-6

/* SciPy takes a node's value for any x this near to it. That costs little, and moves taps by up to 1e-4. */
#define SCIPY_NEARNESS 1e-6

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
    double *places; /* the nodes of the last design that converged, as fractions of its grid */
    size_t place_count;
    size_t grid_size, node_count;
    double ripple; /* signed */
} exchange;

static size_t most_points(size_t count)
{
    return GRID_DENSITY * (count / 2 + 1) + 2 * AX_REMEZ_MAX_BANDS;
}

size_t ax_remez_scratch_bytes(size_t count)
{
    return most_points(count) * (sizeof(point) + sizeof(size_t)) +
           (count / 2 + 2) * (sizeof(node) + sizeof(double)) + count * sizeof(double);
}

double ax_remez_operations(size_t count)
{
    return USUAL_ROUNDS * 32.0 * (double)most_points(count) * (double)count / 2;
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

static double polynomial_at(const exchange *state, double x, double nearness)
{
    double numerator = 0, denominator = 0;
    for (const node *at = state->nodes; at < state->nodes + state->node_count; at++) {
        if (fabs(x - at->x) <= nearness)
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
        grid[i].error = grid[i].weight * (grid[i].target - polynomial_at(state, grid[i].x, 0));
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

/* The polynomial's taps are the inverse transform of equally spaced values. The sine is a difference of taps.
 */
static void make_taps(const exchange *state, const ax_remez_spec *spec, double nearness, double *taps)
{
    size_t middle = spec->count / 2, degree = state->node_count - 2, length = 2 * degree + 1;
    memset(taps, 0, spec->count * sizeof *taps);
    for (size_t bin = 0; bin <= degree; bin++) {
        double value = polynomial_at(state, cos(2 * M_PI * (double)bin / (double)length), nearness);
        value *= (bin == 0 ? 1 : 2) / (double)length;
        for (size_t lag = 0; lag <= degree; lag++)
            taps[middle + lag] += value * cos(2 * M_PI * (double)(bin * lag % length) / (double)length);
    }
    for (size_t lag = 1; lag <= middle; lag++) {
        double outer = lag < middle ? taps[middle + lag + 1] : 0;
        taps[middle - lag] = spec->antisymmetric ? (taps[middle + lag - 1] - outer) / 2 : taps[middle + lag];
    }
    for (size_t lag = 0; spec->antisymmetric && lag <= middle; lag++)
        taps[middle + lag] = lag == 0 ? 0 : -taps[middle - lag];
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

/* Spreads the nodes as those of the last design were spread, or else evenly. */
static void seed_nodes(exchange *state)
{
    size_t last = state->node_count - 1;
    for (size_t i = 0; i <= last; i++) {
        double place = (double)i / (double)last;
        if (state->place_count > 0) {
            double position = place * (double)(state->place_count - 1);
            const double *near = state->places + (size_t)position;
            place = i == last ? near[0] : near[0] + (position - floor(position)) * (near[1] - near[0]);
        }
        size_t at = (size_t)(place * (double)(state->grid_size - 1));
        at = i > 0 && at <= state->nodes[i - 1].at ? state->nodes[i - 1].at + 1 : at;
        size_t latest = state->grid_size - 1 - (last - i);
        state->nodes[i].at = at < latest ? at : latest;
    }
}

/* Returns the largest error, or NaN unless it is the least possible or under `negligible`. */
static double converge(exchange *state, const ax_remez_spec *spec, double negligible, double *taps)
{
    state->node_count = spec->count / 2 + (spec->antisymmetric ? 1 : 2);
    state->grid_size = 0;
    lay_grid(state, spec);
    if (state->grid_size < state->node_count)
        return NAN;
    seed_nodes(state);
    fit(state);
    for (int round = 0, setbacks = 0; round < MAX_ROUNDS && setbacks < MAX_SETBACKS && move_nodes(state);
         round++) {
        double before = fabs(state->ripple);
        fit(state);
        setbacks += !(fabs(state->ripple) > before);
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        make_taps(state, spec, attempt == 0 ? SCIPY_NEARNESS : 0, taps);
        double error = largest_error(state, spec, taps);
        if (error <= RELATIVE_SLACK * fabs(state->ripple) + negligible)
            return error;
    }
    return NAN;
}

/* From evenly spread nodes, a long filter's first ripple is lost in rounding. So the design climbs to its
 * length by doubling. If a shorter filter has no error to speak of, it stands in for one that fails. */
double ax_design_remez(const ax_remez_spec *spec, double *taps, void *scratch)
{
    exchange state = {.grid = scratch};
    state.peaks = (size_t *)(state.grid + most_points(spec->count));
    state.nodes = (node *)(state.peaks + most_points(spec->count));
    state.places = (double *)(state.nodes + spec->count / 2 + 2);
    double *trial = state.places + spec->count / 2 + 2, negligible = 0, result = NAN;
    for (size_t i = 0; i < spec->band_count; i++)
        negligible = fmax(negligible, ABSOLUTE_SLACK * spec->bands[i].weight);
    int halvings = 0;
    while (spec->count >> halvings > SHORTEST_RUNG)
        halvings++;
    for (ax_remez_spec rung = *spec; halvings >= 0; halvings--) {
        rung.count = spec->count >> halvings | 1;
        double error = converge(&state, &rung, negligible, trial);
        if (isnan(error))
            continue;
        state.place_count = state.node_count;
        for (size_t i = 0; i < state.node_count; i++)
            state.places[i] = (double)state.nodes[i].at / (double)(state.grid_size - 1);
        if ((halvings == 0 || error <= negligible) && !(error > result)) {
            memset(taps, 0, spec->count * sizeof *taps);
            memcpy(taps + (spec->count - rung.count) / 2, trial, rung.count * sizeof *taps);
            result = error;
        }
    }
    return result;
}
