/* A chunk is cheap if its layout needs no configuring and a chunk of its size has lately been quick. */
#include "service/cost.h"

#include <time.h>

enum {
    /* About ten times the cost of going through a worker. */
    CHEAP_NANOS = 300000,
    MOST_CHEAP_BYTES = 2 << 20,
    /* A stage that is slow once in many chunks, such as a long window, stays on the workers. */
    NANOS_PER_DETOUR = CHEAP_NANOS / 4,
};

static uint64_t bit_of(const ax_chunk *chunk)
{
    return UINT64_C(1) << chunk->layout->hash % 64;
}

bool ax_cost_may_be_low(const ax_cost *cost, size_t request_bytes)
{
    return cost->known_layouts && !cost->detours && request_bytes <= MOST_CHEAP_BYTES;
}

bool ax_cost_is_low(const ax_cost *cost, const ax_chunk *chunk)
{
    return (cost->known_layouts & bit_of(chunk)) && ax_chunk_bytes(chunk) <= cost->cheap_bytes;
}

static uint64_t thread_cpu_nanos(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

/* On a busy machine, time spent waiting for a CPU would drive cheap sessions to the workers, and so add
 * wake-ups just when they hurt most. So only CPU time counts against a session. That clock is a system call,
 * and is read only where chunks are slow anyway: on a worker, or after one that took long. */
void ax_cost_start(ax_cost *cost, bool is_on_worker)
{
    cost->cpu_at_start = is_on_worker || cost->doubts ? thread_cpu_nanos() : 0;
}

void ax_cost_learn(ax_cost *cost, const ax_chunk *chunk, bool has_rebuilt, uint64_t nanos)
{
    cost->doubts -= cost->doubts > 0;
    cost->detours -= cost->detours > 0;
    /* Configuring is paid for once, and says nothing about the chunks to come. */
    bool has_configured = chunk && (has_rebuilt || !(cost->known_layouts & bit_of(chunk)));
    if (has_rebuilt)
        cost->known_layouts = 0;
    if (chunk)
        cost->known_layouts |= bit_of(chunk);
    if (nanos > CHEAP_NANOS && !cost->cpu_at_start) {
        cost->doubts = nanos / NANOS_PER_DETOUR;
        return;
    }
    if (nanos > CHEAP_NANOS)
        nanos = thread_cpu_nanos() - cost->cpu_at_start;
    if (nanos > CHEAP_NANOS && !has_configured)
        cost->detours = ax_size_max(cost->detours, nanos / NANOS_PER_DETOUR);
    if (chunk)
        cost->cheap_bytes = ax_size_multiply(ax_chunk_bytes(chunk), CHEAP_NANOS) / (nanos + 1);
}
