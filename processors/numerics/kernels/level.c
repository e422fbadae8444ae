/* Compares samples with levels, running through a chunk as one flat array. */
#include "numerics/kernels/level.h"
#include "numerics/kernels/vector.h"

enum {
    WORD_BITS = 64
};

AX_INLINE uint64_t mark_word(const ax_real *samples, const ax_real *signs, const ax_real *levels)
{
    uint64_t word = 0;
#pragma GCC unroll 32
    for (size_t at = 0; at < WORD_BITS; at += AX_LANES) {
        ax_vec turned = ax_load(samples + at, AX_LANES) * ax_load(signs + at, AX_LANES);
        word |= (uint64_t)ax_bits_at_least(turned, ax_load(levels + at, AX_LANES)) << at;
    }
    return word;
}

static void mark(uint64_t *words, const void *in, size_t count, size_t width, const void *signs,
                 const void *levels)
{
    const ax_real *samples = in;
    size_t advance = width ? WORD_BITS % width : 0;
    size_t column = 0;
    for (; count >= WORD_BITS; count -= WORD_BITS, samples += WORD_BITS) {
        *words++ = mark_word(samples, (const ax_real *)signs + column, (const ax_real *)levels + column);
        column += advance;
        column -= column >= width ? width : 0;
    }
    if (count > 0) {
        ax_real last[WORD_BITS] = {0};
        memcpy(last, samples, count * sizeof *samples);
        *words = mark_word(last, (const ax_real *)signs + column, (const ax_real *)levels + column) &
                 (((uint64_t)1 << count) - 1);
    }
}

AX_KERNELS(level) = {.mark = mark};
