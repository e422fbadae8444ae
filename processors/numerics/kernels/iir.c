/* Runs recursive filters across channels.
 *
 * A cascade takes a tile of rows and a block of channels through a few sections at a time, with their
 * memory in registers and no test of the samples. Whatever is not finite ends up in that memory, so one
 * look at it afterwards tells whether the pass must be done again, carefully. */
#include "numerics/kernels/iir.h"
#include "numerics/kernels/vector.h"

enum {
    TILE_ROWS = 40,
    /* A section's recursion takes two multiply-adds in series, so several must be in flight: a full block
     * has them across vectors, and a lone vector across sections. */
    BLOCK_VECTORS = AX_VECTOR_REGISTERS / 8,
    BLOCK_SECTIONS = 2,
    LONE_SECTIONS = 4,
    LINE_BYTES = 64,
};

typedef ax_wide tile[TILE_ROWS][BLOCK_VECTORS];

/* The first pass reads samples and the last writes them. Between passes, values stay float64 in tiles. */
typedef struct {
    const ax_section *sections;
    size_t section_count;
    double *memory;
    size_t rows, width, channels;
    const ax_real *in;
    ax_real *out;
    ptrdiff_t in_step, out_step;
    ptrdiff_t rows_ahead; /* of those that are fetched meanwhile: the next tile's, or 0 in the last */
    tile *from, *to;      /* NULL for `in` and `out` */
} pass;

/* Where b0 and b2 are 1, as in most sections of a classical design, one operation fewer gives the same bits.
 */
static bool is_monic(const ax_section *section)
{
    return section->b0 == 1 && section->b2 == 1;
}

AX_INLINE ax_wide step(const ax_section *section, bool monic, ax_wide x, ax_wide memory[2])
{
    ax_wide y = monic ? x + memory[0] : ax_wide_fma(ax_wide_splat(section->b0), x, memory[0]);
    ax_wide delayed = ax_wide_fma(ax_wide_splat(section->b1), x, memory[1]);
    memory[0] = ax_wide_fma(ax_wide_splat(-section->a1), y, delayed);
    memory[1] = ax_wide_fma(ax_wide_splat(-section->a2), y, monic ? x : section->b2 * x);
    return y;
}

static void run_carefully(const pass *job, size_t vector)
{
    size_t first = vector * AX_WIDE_LANES, lanes = job->channels - first;
    for (size_t row = 0; row < job->rows; row++) {
        ax_wide x = job->from ? (*job->from)[row][vector]
                              : ax_widen(job->in + (ptrdiff_t)row * job->in_step + first, lanes);
        for (size_t s = 0; s < job->section_count; s++) {
            const ax_section *section = &job->sections[s];
            double *stored = job->memory + 2 * s * job->width + first;
            ax_wide memory[2] = {ax_wide_load(stored, lanes), ax_wide_load(stored + job->width, lanes)};
            ax_wide_mask running = ax_wide_finite(memory[0]) & ax_wide_finite(memory[1]);
            ax_wide_mask present = ax_wide_finite(x);
            for (size_t i = 0; i < 2; i++)
                memory[i] = ax_wide_select(running, memory[i], section->steady[i] * x);
            x = ax_wide_select(present, step(section, false, x, memory), ax_wide_splat(NAN));
            for (size_t i = 0; i < 2; i++)
                ax_wide_store(stored + i * job->width, ax_wide_select(present, memory[i], ax_wide_splat(NAN)),
                              lanes);
        }
        if (job->to)
            (*job->to)[row][vector] = x;
        else
            ax_narrow(job->out + (ptrdiff_t)row * job->out_step + first, x, lanes);
    }
}

/* Takes the rows through `count` sections, of which all but the first `general` are monic. */
AX_INLINE void run_rows(pass job, size_t vectors, size_t lanes, size_t count, size_t general,
                        ax_wide memory[][BLOCK_VECTORS][2])
{
    ax_section sections[LONE_SECTIONS];
    bool fetches = vectors > 1 && job.rows_ahead;
#pragma GCC unroll 4
    for (size_t s = 0; s < count; s++)
        sections[s] = job.sections[s];
    for (size_t row = 0; row < job.rows; row++) {
        const ax_real *in = job.in + (ptrdiff_t)row * job.in_step;
        ax_real *out = job.out + (ptrdiff_t)row * job.out_step;
        ax_wide x[BLOCK_VECTORS];
        /* A block goes down the rows, which is not the way in which a processor fetches ahead. */
        for (size_t at = 0; fetches && at < vectors * AX_WIDE_LANES; at += LINE_BYTES / sizeof *in) {
            if (!job.from)
                __builtin_prefetch(in + job.rows_ahead * job.in_step + at, 0, 2);
            if (!job.to)
                __builtin_prefetch(out + job.rows_ahead * job.out_step + at, 1, 2);
        }
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            x[v] = job.from ? (*job.from)[row][v] : ax_widen(in + v * AX_WIDE_LANES, lanes);
#pragma GCC unroll 4
        for (size_t s = 0; s < count; s++) {
#pragma GCC unroll 4
            for (size_t v = 0; v < vectors; v++)
                x[v] = step(&sections[s], s >= general, x[v], memory[s][v]);
        }
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            if (job.to)
                (*job.to)[row][v] = x[v];
            else
                ax_narrow(out + v * AX_WIDE_LANES, x[v], lanes);
        }
    }
}

/* Returns a bit for each vector in which anything was not finite, and leaves that vector's memory as it was.
 */
AX_INLINE unsigned try_shape(const pass *job, size_t vectors, size_t count, size_t general)
{
    size_t lanes = vectors == 1 ? job->channels : AX_WIDE_LANES, width = job->width;
    double *stored = job->memory;
    ax_wide memory[LONE_SECTIONS][BLOCK_VECTORS][2];
#pragma GCC unroll 8
    for (size_t i = 0; i < 2 * count; i++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            memory[i / 2][v][i % 2] = ax_wide_load(stored + i * width + v * AX_WIDE_LANES, lanes);
    }
    run_rows(*job, vectors, lanes, count, general, memory);
    unsigned spoilt = 0;
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++) {
        /* A sum of finite terms may overflow, which costs only a needless careful pass. */
        ax_wide sum = memory[0][v][0];
#pragma GCC unroll 8
        for (size_t i = 1; i < 2 * count; i++)
            sum += memory[i / 2][v][i % 2];
        if (ax_wide_any(~ax_wide_finite(sum))) {
            spoilt |= 1U << v;
            continue;
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < 2 * count; i++)
            ax_wide_store(stored + i * width + v * AX_WIDE_LANES, memory[i / 2][v][i % 2], lanes);
    }
    return spoilt;
}

static unsigned try_block(const pass *job)
{
    if (job->section_count == 1)
        return try_shape(job, BLOCK_VECTORS, 1, 1);
    if (job->section_count == 3)
        return try_shape(job, BLOCK_VECTORS, 3, 1);
    if (!is_monic(&job->sections[1]))
        return try_shape(job, BLOCK_VECTORS, 2, 2);
    if (!is_monic(&job->sections[0]))
        return try_shape(job, BLOCK_VECTORS, 2, 1);
    return try_shape(job, BLOCK_VECTORS, 2, 0);
}

static unsigned try_lone_vector(const pass *job)
{
    switch (job->section_count) {
    case 1:
        return try_shape(job, 1, 1, 1);
    case 2:
        return try_shape(job, 1, 2, 2);
    case 3:
        return try_shape(job, 1, 3, 3);
    default:
        return try_shape(job, 1, 4, 4);
    }
}

/* Takes the job's tile through all `count` of its sections. */
static void run_passes(pass *job, size_t count)
{
    tile tiles[2];
    bool lone = job->channels <= AX_WIDE_LANES;
    size_t most = lone ? LONE_SECTIONS : BLOCK_SECTIONS;
    job->from = NULL;
    for (size_t turn = 0; count > 0; turn ^= 1) {
        job->section_count = count < most ? count : most;
        /* An odd one out would have a pass to itself, and spend it waiting for its own results. */
        if (count % 2 && count >= 3 && !lone && is_monic(&job->sections[1]) && is_monic(&job->sections[2]))
            job->section_count = 3;
        count -= job->section_count;
        job->to = count > 0 ? &tiles[turn] : NULL;
        unsigned spoilt = lone ? try_lone_vector(job) : try_block(job);
        for (size_t vector = 0; spoilt >> vector != 0; vector++) {
            if (spoilt >> vector & 1)
                run_carefully(job, vector);
        }
        job->sections += job->section_count;
        job->memory += 2 * job->section_count * job->width;
        job->from = job->to;
    }
}

static void run_sections(const ax_section *sections, size_t count, double *memory, const ax_iir_rows *rows)
{
    pass job = {.width = rows->width, .in_step = rows->in_step, .out_step = rows->out_step};
    for (size_t row = 0; row < rows->rows; row += job.rows) {
        job.rows = rows->rows - row < TILE_ROWS ? rows->rows - row : TILE_ROWS;
        size_t later = rows->rows - row - job.rows;
        job.rows_ahead = (ptrdiff_t)(later < TILE_ROWS ? later : TILE_ROWS);
        for (size_t first = 0; first < job.width; first += job.channels) {
            size_t left = job.width - first;
            if (left >= BLOCK_VECTORS * AX_WIDE_LANES)
                job.channels = BLOCK_VECTORS * AX_WIDE_LANES;
            else
                job.channels = left < AX_WIDE_LANES ? left : AX_WIDE_LANES;
            job.sections = sections;
            job.memory = memory + first;
            job.in = (const ax_real *)rows->in + (ptrdiff_t)row * job.in_step + first;
            job.out = (ax_real *)rows->out + (ptrdiff_t)row * job.out_step + first;
            run_passes(&job, count);
        }
    }
}

/* A high order magnifies rounding errors, so nothing is fused here: they are then those of SciPy's lfilter.
 * `memory` ends with a zero, and `head` stands for its first element. */
AX_INLINE ax_wide step_directly(ax_transfer_function filter, ax_wide *head, ax_wide *memory, ax_wide x)
{
    ax_wide_mask running = ax_wide_finite(*head);
    if (ax_wide_any(~running)) {
        *head = ax_wide_select(running, *head, filter.steady[0] * x);
        for (size_t i = 1; i < filter.order; i++)
            memory[i] = ax_wide_select(running, memory[i], filter.steady[i] * x);
    }
    ax_wide y = *head + filter.b[0] * x;
    *head = memory[1] + filter.b[1] * x - filter.a[1] * y;
    for (size_t i = 2; i <= filter.order; i++)
        memory[i - 1] = memory[i] + filter.b[i] * x - filter.a[i] * y;
    return ax_wide_select(ax_wide_finite(y), y, ax_wide_splat(NAN));
}

static void run_direct(const ax_transfer_function *shared, double *stored, const ax_iir_rows *rows,
                       void *scratch)
{
    const ax_transfer_function filter = *shared;
    const ax_iir_rows job = *rows;
    ax_wide *memory = scratch;
    memory[filter.order] = ax_wide_splat(0);
    for (size_t start = 0; start < job.rows; start += TILE_ROWS) {
        for (size_t first = 0; first < job.width; first += AX_WIDE_LANES) {
            size_t lanes = job.width - first;
            for (size_t i = 0; i < filter.order; i++)
                memory[i] = ax_wide_load(stored + i * job.width + first, lanes);
            ax_wide head = memory[0];
            for (size_t row = start; row < job.rows && row < start + TILE_ROWS; row++) {
                ax_wide x = ax_widen((const ax_real *)job.in + (ptrdiff_t)row * job.in_step + first, lanes);
                ax_narrow((ax_real *)job.out + (ptrdiff_t)row * job.out_step + first,
                          step_directly(filter, &head, memory, x), lanes);
            }
            memory[0] = head;
            for (size_t i = 0; i < filter.order; i++)
                ax_wide_store(stored + i * job.width + first, memory[i], lanes);
        }
    }
}

AX_KERNELS(iir) = {.sections = run_sections, .direct = run_direct};
