/* Sets up and runs a cascade of second-order sections. */
#include "stages/filter/cascade.h"

#include <string.h>

#include "numerics/design/frequency_response.h"
#include "numerics/kernels/entry.h"

/* The first section carries the whole gain. Any smaller, and quiet signals would underflow behind it. */
#define LEAST_GAIN 1e-250

enum {
    STRIP_VALUES = 6144,
    CONVERTED_ROWS = 240, /* at a time, which stay in the cache until they are filtered */
};

static void state_sections(ax_stage *stage, const ax_section *sections, size_t count)
{
    double(*table)[6] = ax_scratch(stage, count, sizeof *table);
    if (!table)
        return;
    for (size_t i = 0; i < count; i++) {
        const ax_section *from = &sections[i];
        memcpy(table[i], (double[]){from->b0, from->b1, from->b2, 1, from->a1, from->a2}, sizeof *table);
    }
    ax_fact_numbers(stage, "sos", table[0], count, 6);
}

ax_status ax_cascade_configure(ax_stage *stage, ax_cascade *cascade, const ax_layout *in,
                               const ax_section *sections, size_t count)
{
    ax_section *copy = ax_derived(stage, count, sizeof *copy);
    if (!copy)
        return ax_status_of(stage);
    cascade->kernels = ax_iir_kernels_for(ax_simd_of(stage), in->dtype);
    cascade->sections = memcpy(copy, sections, count * sizeof *copy);
    cascade->count = count;
    cascade->width = ax_real_width(in);
    cascade->sample_size = ax_dtype_size(ax_dtype_of_part(in->dtype));
    cascade->memory = ax_recursive_memory(stage, "memory", in, 2 * count);
    cascade->started = ax_counter(stage, "started", 1, 0, 1);
    state_sections(stage, sections, count);
    ax_expect_work(stage, ax_cascade_operations(cascade, 1), 1);
    ax_accept_int16(stage);
    return ax_filter_output(stage, in);
}

ax_status ax_cascade_design(ax_stage *stage, ax_cascade *cascade, const ax_layout *in,
                            const ax_iir_spec *spec)
{
    AX_TRY(ax_spend(stage, 1000.0 * (double)(spec->order * spec->order)));
    ax_section sections[AX_MAX_IIR_ORDER];
    size_t count = ax_design_iir(spec, sections);
    bool sound = sections[0].b0 > LEAST_GAIN;
    for (size_t i = 0; i < count; i++)
        sound = sound && ax_section_is_stable(&sections[i]);
    if (!sound)
        return ax_fail(
            stage,
            "order=%zu with an edge at %.3g of the Nyquist frequency is unstable in double precision; "
            "lower the order, widen the band, or downsample first",
            spec->order, spec->band.edges[0]);
    double delay = ax_sections_response(sections, count, ax_band_centre(&spec->band)).delay;
    ax_set_delay(stage, delay * ax_layout_gain(in));
    return ax_cascade_configure(stage, cascade, in, sections, count);
}

ax_status ax_cascade_butterworth(ax_stage *stage, ax_cascade *cascade, const ax_layout *in, size_t order,
                                 double cuton, double cutoff, bool in_hertz)
{
    double rate = 1 / ax_layout_gain(in);
    if (cuton == cutoff)
        return ax_fail(stage, "cuton and cutoff are both %.10g, which leaves no band between them", cuton);
    if (!isnan(cuton))
        AX_TRY(ax_filter_edge(stage, "cuton", cuton, in_hertz, rate, &cuton));
    if (!isnan(cutoff))
        AX_TRY(ax_filter_edge(stage, "cutoff", cutoff, in_hertz, rate, &cutoff));
    ax_iir_spec spec = {.family = AX_BUTTERWORTH, .order = order, .band = ax_band_between(cuton, cutoff)};
    return ax_cascade_design(stage, cascade, in, &spec);
}

typedef struct {
    const ax_cascade *cascade;
    double *memory;
    bool starts;
    ax_iir_rows rows;
    const ax_entry_kernels *entry; /* only if the input is int16 */
} cascade_job;

static void filter_rows(const ax_cascade *cascade, double *memory, bool starts, ax_iir_rows rows)
{
    if (!starts) {
        cascade->kernels->sections(cascade->sections, cascade->count, memory, &rows);
        return;
    }
    for (size_t i = 0; i < 2 * cascade->count * rows.width; i++)
        memory[i] = NAN;
    /* The first row goes alone, so that it alone takes the kernel's careful path. */
    size_t rest = rows.rows - 1;
    rows.rows = 1;
    cascade->kernels->sections(cascade->sections, cascade->count, memory, &rows);
    if (rest == 0)
        return;
    rows.rows = rest;
    rows.in = (const char *)rows.in + rows.in_step * (ptrdiff_t)cascade->sample_size;
    rows.out = (char *)rows.out + rows.out_step * (ptrdiff_t)cascade->sample_size;
    cascade->kernels->sections(cascade->sections, cascade->count, memory, &rows);
}

/* Filters the job's channels from `first` on, as many as `rows` has. Its `in` is still the job's. */
static void filter_from(const cascade_job *self, double *memory, ax_iir_rows rows, size_t first,
                        float *converted)
{
    if (!self->entry) {
        rows.in = (const char *)rows.in + first * self->cascade->sample_size;
        filter_rows(self->cascade, memory, self->starts, rows);
        return;
    }
    size_t step = self->rows.width, width = rows.width;
    for (size_t done = 0; done < rows.rows; done += CONVERTED_ROWS) {
        size_t count = ax_size_min(rows.rows - done, CONVERTED_ROWS);
        const int16_t *in = (const int16_t *)rows.in + done * step + first;
        if (width == step)
            self->entry->from_int16(converted, in, count * width);
        for (size_t row = 0; width < step && row < count; row++)
            self->entry->from_int16(converted + row * width, in + row * step, width);
        filter_rows(self->cascade, memory, self->starts && done == 0,
                    (ax_iir_rows){(float *)rows.out + done * step, converted, count, width, rows.out_step,
                                  (ptrdiff_t)width});
    }
}

/* Threads that keep writing near each other slow each other down, even in different cache lines. So a strip
 * of the channels is filtered with a copy of its memory, behind which lies any row that is written over and
 * over. */
static void filter_strip(const cascade_job *self, size_t first, size_t width, void *scratch)
{
    const ax_cascade *cascade = self->cascade;
    size_t layers = 2 * cascade->count;
    _Alignas(AX_ALIGNMENT) double own[STRIP_VALUES];
    ax_iir_rows rows = self->rows;
    rows.out =
        rows.out_step ? (char *)rows.out + first * cascade->sample_size : (char *)(own + layers * width);
    rows.width = width;
    for (size_t i = 0; i < layers; i++)
        memcpy(own + i * width, self->memory + i * self->rows.width + first, width * sizeof *own);
    filter_from(self, own, rows, first, scratch);
    for (size_t i = 0; i < layers; i++)
        memcpy(self->memory + i * self->rows.width + first, own + i * width, width * sizeof *own);
}

static size_t widest_strip(const ax_cascade *cascade)
{
    size_t fitting = STRIP_VALUES / (2 * cascade->count + 1), step = ax_work_on_channels(0, 0).step;
    return fitting < step ? fitting : fitting - fitting % step;
}

static void filter_channels(const void *job, size_t first, size_t end, void *scratch)
{
    const cascade_job *self = job;
    if (end - first == self->rows.width) {
        filter_from(self, self->memory, self->rows, 0, scratch);
        return;
    }
    for (size_t widest = widest_strip(self->cascade); first < end; first += widest)
        filter_strip(self, first, ax_size_min(end - first, widest), scratch);
}

static ax_status share_job(ax_stage *stage, const cascade_job *job)
{
    size_t sections = job->cascade->count, rows = job->rows.rows, width = job->rows.width;
    ax_work work = ax_work_on_channels(width, ax_cascade_operations(job->cascade, rows));
    if (2 * sections >= STRIP_VALUES)
        work.step = width; /* not even one channel's memory fits in a strip */
    if (job->entry)
        work.scratch_bytes = ax_size_min(rows, CONVERTED_ROWS) * width * sizeof(float);
    return ax_share(stage, filter_channels, job, work);
}

ax_status ax_cascade_filter(ax_stage *stage, const ax_cascade *cascade, double *memory, bool starts,
                            ax_iir_rows rows)
{
    return share_job(stage, &(cascade_job){cascade, memory, starts, rows});
}

static ax_status go_on(ax_stage *stage, const ax_cascade *cascade, void *out, const void *in, size_t rows,
                       const ax_entry_kernels *entry)
{
    if (cascade->width == 0)
        return AX_OK;
    ptrdiff_t step = (ptrdiff_t)cascade->width;
    AX_TRY(share_job(stage, &(cascade_job){cascade,
                                           cascade->memory,
                                           !*cascade->started,
                                           {out, in, rows, cascade->width, step, step},
                                           entry}));
    *cascade->started = 1;
    return AX_OK;
}

ax_status ax_cascade_apply(ax_stage *stage, const ax_cascade *cascade, void *out, const void *in, size_t rows)
{
    return go_on(stage, cascade, out, in, rows, NULL);
}

ax_status ax_cascade_take(ax_stage *stage, const ax_cascade *cascade, void *out, const ax_chunk *in)
{
    return go_on(stage, cascade, out, in->data, in->rows,
                 in->layout->dtype == AX_I16 ? ax_entry_kernels_for(ax_simd_of(stage), AX_F32) : NULL);
}

ax_status ax_cascade_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    (void)port;
    void *out = ax_emit_like(stage, in);
    return out ? ax_cascade_take(stage, instance, out, in) : ax_status_of(stage);
}
