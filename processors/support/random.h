/* Seeded random numbers that are the same as those of NumPy's default_rng. Not for secrets. */
#ifndef AX_SUPPORT_RANDOM_H
#define AX_SUPPORT_RANDOM_H

#include "api/setting.h"

#define AX_SEED_SETTING(settings, member)                                                                    \
    {                                                                                                        \
        AX_FIELD(settings, member), .preset = "none", .min = 0, .max = 0x1p63, .live = true,                 \
                                    .help = "Chooses the random numbers; none is the same as 0."             \
    }

typedef struct {
    __uint128_t state, increment;
} ax_random;

/* `seed` is AX_UNSET, which counts as 0, or not negative. */
ax_random ax_random_seeded(int64_t seed);

/* From 0 up to, but never, 1. */
double ax_random_uniform(ax_random *random);

/* Standard normal numbers. */
void ax_random_normals(ax_random *random, double *values, size_t count);

#endif
