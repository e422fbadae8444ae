/* Guesses whether a session's next chunk is cheap enough to run on an I/O thread, which saves two wake-ups.
 * A wrong guess costs only time. */
#ifndef AX_SERVICE_COST_H
#define AX_SERVICE_COST_H

#include "array/chunk.h"

/* Zeroed, it knows nothing, and so no chunk is cheap. */
typedef struct {
    uint64_t known_layouts; /* bit (hash % 64) of each that the stages are configured for */
    size_t cheap_bytes;     /* the largest chunk that should be cheap, going by the last one */
    uint64_t detours;       /* chunks that still go to a worker because one was slow */
    uint64_t doubts;        /* chunks whose CPU time is still measured because one took long */
    uint64_t cpu_at_start;  /* the thread's CPU time when the present request began, or 0 if not measured */
} ax_cost;

/* Before decoding a request of this size. */
bool ax_cost_may_be_low(const ax_cost *cost, size_t request_bytes);

bool ax_cost_is_low(const ax_cost *cost, const ax_chunk *chunk);

/* On one thread, around a request that runs or is refused in `nanos`. `chunk` is NULL if it had none. */
void ax_cost_start(ax_cost *cost, bool is_on_worker);
void ax_cost_learn(ax_cost *cost, const ax_chunk *chunk, bool has_rebuilt, uint64_t nanos);

#endif
