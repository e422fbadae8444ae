/* O'Neill's PCG XSL RR 128/64 generator, seeded through her seed_seq_fe mixer, and the ziggurat of Marsaglia
 * and Tsang. The constants, and the use of each bit, are fixed by the need to agree with NumPy. */
#include "support/random.h"

enum {
    POOL_WORDS = 4,
    LAYERS = 256,
};

/* Where the ziggurat's tail begins. */
#define TAIL_START 3.6541528853610088

/* A hash whose multiplier moves on with every use. */
typedef struct {
    uint32_t multiplier, step;
} hasher;

static uint32_t hash(hasher *with, uint32_t word)
{
    word ^= with->multiplier;
    with->multiplier *= with->step;
    word *= with->multiplier;
    return word ^ word >> 16;
}

static uint64_t next_bits(ax_random *random)
{
    const __uint128_t multiplier = (__uint128_t)0x2360ed051fc65da4 << 64 | 0x4385df649fccf645;
    random->state = random->state * multiplier + random->increment;
    uint64_t folded = (uint64_t)(random->state >> 64) ^ (uint64_t)random->state;
    unsigned turn = (unsigned)(random->state >> 122);
    return folded >> turn | folded << (-turn & 63);
}

ax_random ax_random_seeded(int64_t seed)
{
    uint64_t entropy = seed == AX_UNSET ? 0 : (uint64_t)seed;
    uint32_t pool[POOL_WORDS] = {(uint32_t)entropy, (uint32_t)(entropy >> 32)};
    hasher inward = {0x43b0d7e5, 0x931e8875};
    for (size_t i = 0; i < POOL_WORDS; i++)
        pool[i] = hash(&inward, pool[i]);
    for (size_t from = 0; from < POOL_WORDS; from++) {
        for (size_t to = 0; to < POOL_WORDS; to++) {
            if (to == from)
                continue;
            uint32_t mixed = 0xca01f9dd * pool[to] - 0x4973f715 * hash(&inward, pool[from]);
            pool[to] = mixed ^ mixed >> 16;
        }
    }

    /* The pool gives two 128-bit numbers: the high half of each first, and the low word of each half. */
    static const unsigned shifts[POOL_WORDS] = {64, 96, 0, 32};
    hasher outward = {0x8b51f9dd, 0x58f38ded};
    __uint128_t numbers[2] = {0};
    for (size_t number = 0; number < 2; number++) {
        for (size_t i = 0; i < POOL_WORDS; i++)
            numbers[number] |= (__uint128_t)hash(&outward, pool[i]) << shifts[i];
    }
    ax_random random = {.increment = numbers[1] << 1 | 1};
    random.state = random.increment + numbers[0];
    next_bits(&random);
    return random;
}

double ax_random_uniform(ax_random *random)
{
    return (double)(next_bits(random) >> 11) * 0x1p-53;
}

static double density(double x)
{
    return exp(-0.5 * x * x);
}

/* The half-widths of layers of equal area, from the top one, which is 1, down. Layer 0 is the base, which
 * is widened to count the area of the tail. */
static void build_layers(double widths[LAYERS])
{
    double area = TAIL_START * density(TAIL_START) + sqrt(M_PI / 2) * erfc(TAIL_START * M_SQRT1_2);
    widths[0] = area / density(TAIL_START);
    widths[LAYERS - 1] = TAIL_START;
    for (size_t i = LAYERS - 1; i > 1; i--)
        widths[i - 1] = sqrt(-2 * log(area / widths[i] + density(widths[i])));
}

static double draw_from_tail(ax_random *random)
{
    for (;;) {
        double beyond = -log1p(-ax_random_uniform(random)) / TAIL_START;
        if (-2 * log1p(-ax_random_uniform(random)) > beyond * beyond)
            return TAIL_START + beyond;
    }
}

static double draw_normal(ax_random *random, const double widths[LAYERS])
{
    for (;;) {
        uint64_t bits = next_bits(random);
        size_t layer = bits % LAYERS;
        uint64_t fraction = bits >> 9 & (((uint64_t)1 << 52) - 1);
        double x = (double)fraction * 0x1p-52 * widths[layer];
        double signed_x = bits >> 8 & 1 ? -x : x;
        if (layer == 0 && x >= TAIL_START)
            return fraction >> 8 & 1 ? -draw_from_tail(random) : draw_from_tail(random);
        double width_above = layer > 1 ? widths[layer - 1] : 0;
        if (layer == 0 || x < width_above)
            return signed_x;
        double bottom = density(widths[layer]);
        if (bottom + (density(width_above) - bottom) * ax_random_uniform(random) < density(x))
            return signed_x;
    }
}

void ax_random_normals(ax_random *random, double *values, size_t count)
{
    double widths[LAYERS];
    build_layers(widths);
    for (size_t i = 0; i < count; i++)
        values[i] = draw_normal(random, widths);
}
