/* Lattice notches and the demodulation of a tone, across channels. */
#include "numerics/kernels/adaptive.h"
#include "numerics/kernels/vector.h"

enum {
    ARCSINE_TERMS = 23, /* of Taylor's series, which is then exact in float64 up to 0.5 */
};

#define POWER_FLOOR 1e-8

typedef ax_wide lattice_state[AX_LATTICE_ROWS];

/* acos(-k), through an arcsine of at most 0.5. */
AX_INLINE ax_wide angle_of(ax_wide k)
{
    ax_wide_mask negative = k < 0;
    ax_wide size = ax_wide_select(negative, -k, k);
    ax_wide_mask large = size > 0.5;
    ax_wide square = ax_wide_select(large, (1 - size) / 2, size * size), series = ax_wide_splat(0);
    double coefficients[ARCSINE_TERMS] = {1};
#pragma GCC unroll 32
    for (int n = 1; n < ARCSINE_TERMS; n++)
        coefficients[n] = coefficients[n - 1] * (2 * n - 1) * (2 * n - 1) / (2 * n * (2 * n + 1));
#pragma GCC unroll 32
    for (int n = ARCSINE_TERMS - 1; n >= 0; n--)
        series = ax_wide_fma(series, square, ax_wide_splat(coefficients[n]));
    ax_wide arcsine = series * ax_wide_select(large, ax_wide_sqrt(square), size);
    ax_wide acute = ax_wide_select(large, 2 * arcsine, M_PI_2 - arcsine);
    return ax_wide_select(negative, acute, M_PI - acute);
}

AX_INLINE void load_state(const ax_lattice *lattice, lattice_state state, size_t first)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < AX_LATTICE_ROWS; i++)
        state[i] = ax_wide_load(lattice->state + i * lattice->width + first, lattice->width - first);
}

AX_INLINE void store_state(const ax_lattice *lattice, const lattice_state state, size_t first)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < AX_LATTICE_ROWS; i++)
        ax_wide_store(lattice->state + i * lattice->width + first, state[i], lattice->width - first);
}

/* In the lanes of `present`, moves the notch towards the tone in three successive outputs of the resonator.
 */
AX_INLINE void adapt(const ax_lattice *lattice, lattice_state state, ax_wide_mask present, ax_wide newest,
                     ax_wide middle, ax_wide oldest)
{
    double eta = lattice->eta, mu = lattice->mu;
    ax_wide correlation = eta * state[AX_LATTICE_CORRELATION] + (1 - eta) * (middle * (newest + oldest));
    ax_wide power = eta * state[AX_LATTICE_POWER] + (1 - eta) * (2 * (middle * middle));
    ax_wide best = -correlation / (power + POWER_FLOOR);
    best = ax_wide_select(best > 1, ax_wide_splat(1), ax_wide_select(best < -1, ax_wide_splat(-1), best));
    ax_wide reflection = mu * state[AX_LATTICE_REFLECTION] + (1 - mu) * best;
    state[AX_LATTICE_CORRELATION] = ax_wide_select(present, correlation, state[AX_LATTICE_CORRELATION]);
    state[AX_LATTICE_POWER] = ax_wide_select(present, power, state[AX_LATTICE_POWER]);
    state[AX_LATTICE_REFLECTION] = ax_wide_select(present, reflection, state[AX_LATTICE_REFLECTION]);
    state[AX_LATTICE_BEFORE_LAST] = ax_wide_select(present, middle, state[AX_LATTICE_BEFORE_LAST]);
    state[AX_LATTICE_LAST] = ax_wide_select(present, newest, state[AX_LATTICE_LAST]);

    ax_wide_mask overflowed =
        ~ax_wide_finite(ax_wide_select(present, correlation + power + reflection, ax_wide_splat(0)));
    if (ax_wide_any(overflowed)) {
#pragma GCC unroll 8
        for (size_t i = 0; i < AX_LATTICE_ROWS; i++)
            state[i] = ax_wide_select(
                overflowed, ax_wide_splat(i == AX_LATTICE_REFLECTION ? lattice->first_reflection : 0),
                state[i]);
    }
}

/* A row at a time, since each channel's step is a long chain that only other channels can overlap. */
static void lattice_by_sample(const ax_lattice *shared, void *out, void *frequencies, const void *in,
                              size_t rows)
{
    const ax_lattice lattice = *shared;
    for (size_t row = 0; row < rows; row++) {
        for (size_t first = 0; first < lattice.width; first += AX_WIDE_LANES) {
            size_t lanes = lattice.width - first, at = row * lattice.width + first;
            lattice_state state;
            load_state(&lattice, state, first);
            ax_wide x = ax_widen((const ax_real *)in + at, lanes), k = state[AX_LATTICE_REFLECTION];
            ax_wide middle = state[AX_LATTICE_LAST], oldest = state[AX_LATTICE_BEFORE_LAST];
            ax_wide newest = x - k * (1 + lattice.gamma) * middle - lattice.gamma * oldest;
            ax_wide_mask present = ax_wide_finite(x);
            ax_wide y = ax_wide_select(present, newest + 2 * k * middle + oldest, ax_wide_splat(NAN));
            ax_narrow((ax_real *)out + at, y, lanes);
            adapt(&lattice, state, present, newest, middle, oldest);
            store_state(&lattice, state, first);
        }
        for (size_t first = 0; first < lattice.width; first += AX_WIDE_LANES) {
            size_t lanes = lattice.width - first;
            ax_wide k = ax_wide_load(lattice.state + AX_LATTICE_REFLECTION * lattice.width + first, lanes);
            ax_narrow((ax_real *)frequencies + row * lattice.width + first,
                      angle_of(k) * lattice.hertz_a_radian, lanes);
        }
    }
}

static void lattice_by_chunk(const ax_lattice *shared, void *out, void *frequencies, const void *in,
                             size_t rows)
{
    const ax_lattice lattice = *shared;
    for (size_t first = 0; first < lattice.width; first += AX_WIDE_LANES) {
        size_t lanes = lattice.width - first;
        lattice_state state;
        load_state(&lattice, state, first);
        ax_wide k = state[AX_LATTICE_REFLECTION], newest = {0}, middle = {0}, oldest = {0};
        ax_wide *memory = &state[AX_LATTICE_MEMORY_0];
        ax_wide_mask all_present = newest == 0;
        for (size_t at = first; at < rows * lattice.width; at += lattice.width) {
            ax_wide x = ax_widen((const ax_real *)in + at, lanes), next = x + memory[0];
            ax_wide_mask present = ax_wide_finite(x);
            all_present &= present;
            ax_narrow((ax_real *)out + at,
                      ax_wide_select(present, next + 2 * k * newest + middle, ax_wide_splat(NAN)), lanes);
            memory[0] = ax_wide_select(present, memory[1] - k * (1 + lattice.gamma) * next, memory[0]);
            memory[1] = ax_wide_select(present, -lattice.gamma * next, memory[1]);
            oldest = ax_wide_select(present, middle, oldest);
            middle = ax_wide_select(present, newest, middle);
            newest = ax_wide_select(present, next, newest);
        }
        adapt(&lattice, state, all_present, newest, rows > 1 ? middle : state[AX_LATTICE_LAST],
              rows > 2 ? oldest : state[AX_LATTICE_BEFORE_LAST]);
        store_state(&lattice, state, first);
        ax_wide frequency = angle_of(state[AX_LATTICE_REFLECTION]) * lattice.hertz_a_radian;
        for (size_t at = first; at < rows * lattice.width; at += lattice.width)
            ax_narrow((ax_real *)frequencies + at, frequency, lanes);
    }
}

static void correlate(double *sums, const void *in, const void *minus, const double *waves, size_t count,
                      size_t rows, size_t width)
{
    for (size_t first = 0; first < width; first += AX_WIDE_LANES) {
        size_t lanes = width - first;
        for (size_t wave = 0; wave < count; wave += 2) {
            double *stored = sums + wave * width + first;
            ax_wide even = ax_wide_load(stored, lanes), odd = ax_wide_load(stored + width, lanes);
            for (size_t row = 0; row < rows; row++) {
                ax_wide x = ax_widen((const ax_real *)in + row * width + first, lanes);
                if (minus)
                    x -= ax_widen((const ax_real *)minus + row * width + first, lanes);
                even = ax_wide_fma(x, ax_wide_splat(waves[row * count + wave]), even);
                odd = ax_wide_fma(x, ax_wide_splat(waves[row * count + wave + 1]), odd);
            }
            ax_wide_store(stored, even, lanes);
            ax_wide_store(stored + width, odd, lanes);
        }
    }
}

static void subtract(void *out, const void *in, const double *amplitudes, const double *waves, size_t count,
                     size_t rows, size_t width)
{
    for (size_t row = 0; row < rows; row++, waves += count) {
        for (size_t first = 0; first < width; first += AX_WIDE_LANES) {
            size_t lanes = width - first, at = row * width + first;
            ax_wide x = ax_widen((const ax_real *)in + at, lanes);
            for (size_t wave = 0; wave < count; wave++)
                x = ax_wide_fma(ax_wide_load(amplitudes + wave * width + first, lanes),
                                ax_wide_splat(-waves[wave]), x);
            ax_narrow((ax_real *)out + at, x, lanes);
        }
    }
}

AX_KERNELS(adaptive) = {
    .lattice_by_sample = lattice_by_sample,
    .lattice_by_chunk = lattice_by_chunk,
    .correlate = correlate,
    .subtract = subtract,
};
