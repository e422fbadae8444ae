/* Sets up and runs a cascade of second-order sections. */
#include "stages/filter/cascade.h"

#include <string.h>

#include "numerics/design/frequency_response.h"

/* The first section carries the whole gain. Any smaller, and quiet signals would underflow behind it. */
#define LEAST_GAIN 1e-250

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
} cascade_job;

static void start(const ax_cascade *cascade, double *memory, ax_iir_rows rows)
{
    for (size_t layer = 0; layer < 2 * cascade->count; layer++) {
        for (size_t i = 0; i < rows.width; i++)
            memory[layer * rows.memory_width + i] = NAN;
    }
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

static void filter_channels(const void *job, size_t first, size_t end, void *scratch)
{
    (void)scratch;
    const cascade_job *self = job;
    const ax_cascade *cascade = self->cascade;
    ax_iir_rows rows = self->rows;
    rows.out = (char *)rows.out + first * cascade->sample_size;
    rows.in = (const char *)rows.in + first * cascade->sample_size;
    rows.memory_width = rows.width;
    rows.width = end - first;
    if (self->starts)
        start(cascade, self->memory + first, rows);
    else
        cascade->kernels->sections(cascade->sections, cascade->count, self->memory + first, &rows);
}

ax_status ax_cascade_filter(ax_stage *stage, const ax_cascade *cascade, double *memory, bool starts,
                            ax_iir_rows rows)
{
    double operations = 5.0 * (double)cascade->count * (double)(rows.rows * rows.width);
    return ax_share(stage, filter_channels, &(cascade_job){cascade, memory, starts, rows},
                    ax_work_on_channels(rows.width, operations));
}

ax_status ax_cascade_apply(ax_stage *stage, const ax_cascade *cascade, void *out, const void *in, size_t rows)
{
    if (cascade->width == 0)
        return AX_OK;
    ptrdiff_t step = (ptrdiff_t)cascade->width;
    AX_TRY(ax_cascade_filter(stage, cascade, cascade->memory, !*cascade->started,
                             (ax_iir_rows){out, in, rows, cascade->width, step, step}));
    *cascade->started = 1;
    return AX_OK;
}

ax_status ax_cascade_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    (void)port;
    void *out = ax_emit_like(stage, in);
    return out ? ax_cascade_apply(stage, instance, out, in->data, in->rows) : ax_status_of(stage);
}
