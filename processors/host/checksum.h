/* XXH3-64, on the widest vectors that the CPU has. Every numbered request passes through it. */
#ifndef AX_HOST_CHECKSUM_H
#define AX_HOST_CHECKSUM_H

#include <stdint.h>
#include <xxhash.h>
#ifdef AX_HAVE_XXHASH_DISPATCH
#include <xxh_x86dispatch.h> /* redefines XXH3_64bits */
#endif

static inline uint64_t ax_checksum(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

/* xxHash chooses its variant at the first long input, with no lock. Call this before threads start. */
static inline void ax_checksum_prepare(void)
{
    static const char long_input[1024];
    volatile uint64_t unused = ax_checksum(long_input, sizeof long_input);
    (void)unused;
}

#endif
