/* Cuts work into parts. Which thread takes which is the crew's business. */
#include "engine/plan/sharing.h"

#include <string.h>

#include "engine/plan/handle.h"

enum {
    SCRATCH_GAP = 4096,   /* between two threads' scratch, so that neither fetches ahead into the other's */
    PARTS_PER_THREAD = 4, /* so that the others make up for a thread that is late */
};

typedef struct {
    ax_part *part;
    const void *job;
    size_t count, step;
    size_t steps, parts;
    char *scratch;
    size_t scratch_bytes; /* for each seat */
} work_division;

static void do_part(const void *context, size_t index, size_t seat)
{
    const work_division *self = context;
    size_t first = index * self->steps / self->parts * self->step;
    size_t end = ax_size_min((index + 1) * self->steps / self->parts * self->step, self->count);
    /* Stages run with denormals flushed, and each thread has a mode of its own. */
    unsigned long mode = ax_flush_denormals();
    self->part(self->job, first, end, self->scratch ? self->scratch + seat * self->scratch_bytes : NULL);
    ax_restore_denormals(mode);
}

/* How many threads the work is worth. If that is more than one, it also chooses the parts. */
static size_t divide(const ax_crew *crew, ax_work work, work_division *self)
{
    if (!crew || crew->threads < 2 || work.operations < 2 * crew->least_operations)
        return 1;
    self->step = ax_size_max(work.step, 1);
    self->steps = (work.count - 1) / self->step + 1;
    size_t most = self->steps;
    if (work.operations < (double)most * crew->least_operations)
        most = (size_t)(work.operations / crew->least_operations);
    size_t threads = ax_size_min(most, crew->threads);
    size_t each = ax_size_min(most, work.count / ax_size_max(work.ample, 1)) / threads;
    self->parts = threads * ax_size_max(ax_size_min(each, PARTS_PER_THREAD), 1);
    return threads;
}

ax_status ax_share_work(ax_context *context, ax_part *part, const void *job, ax_work work)
{
    if (work.count == 0)
        return AX_OK;
    ax_crew *crew = context->host->crew;
    work_division self = {part, job, work.count, .scratch_bytes = work.scratch_bytes};
    size_t threads = divide(crew, work, &self);
    if (threads > 1)
        self.scratch_bytes = ax_size_add(work.scratch_bytes, SCRATCH_GAP) / AX_ALIGNMENT * AX_ALIGNMENT;
    if (work.scratch_bytes &&
        !(self.scratch = ax_buffers_take(&context->buffers, threads, self.scratch_bytes, context->error)))
        return AX_RESOURCE_EXHAUSTED;
    if (threads > 1)
        crew->run(crew, do_part, &self, self.parts, threads);
    else
        part(job, 0, work.count, self.scratch);
    return AX_OK;
}

ax_status ax_share(ax_stage *stage, ax_part *part, const void *job, ax_work work)
{
    AX_TRY(ax_spend(stage, work.operations));
    return ax_share_work(stage->context, part, job, work);
}

typedef struct {
    char *to;
    const char *from;
} byte_move;

static void move_bytes(const void *job, size_t first, size_t end, void *scratch)
{
    (void)scratch;
    const byte_move *move = job;
    memcpy(move->to + first, move->from + first, end - first);
}

void *ax_share_move(ax_context *context, void *to, const void *from, size_t bytes)
{
    if ((uintptr_t)to - (uintptr_t)from < bytes || (uintptr_t)from - (uintptr_t)to < bytes)
        return memmove(to, from, bytes);
    ax_share_work(context, move_bytes, &(byte_move){to, from},
                  (ax_work){bytes, 2 * (double)bytes, .step = AX_ALIGNMENT});
    return to;
}
