/* A filter whose coefficients the user gives. */
#include <string.h>

#include "numerics/design/frequency_response.h"
#include "stages/filter/cascade.h"
#include "stages/filter/convolver.h"

enum {
    MAX_SECTIONS = 4096,
    MAX_RECURSIVE_ORDER = 4096,
    SEARCHED_FREQUENCIES = 128,
};

typedef struct {
    ax_value coefs;
    int coef_type;
    const char *axis;
} settings;

/* Only one of the three forms is in use. */
typedef struct {
    ax_convolver convolver;
    ax_cascade cascade;
    struct {
        ax_transfer_function function;
        const ax_iir_kernels *kernels;
        double *memory;
        int64_t *started;
    } direct;
} instance;

/* Either taps, or sections, or a transfer function. */
typedef struct {
    ax_taps taps, imaginary_taps;
    ax_section *sections;
    size_t section_count;
    ax_transfer_function function;
} coefficients;

static const ax_setting table[] = {
    {AX_FIELD(settings, coefs), .preset = "none", .live = true,
     .help = "{b=[...], a=[...]}, where each defaults to [1] and b alone may be complex; or second-order "
             "sections, as rows of "
             "[b0, b1, b2, 1, a1, a2]. None passes data through."},
    {AX_FIELD(settings, coef_type), .preset = "ba", .choices = AX_LIST("ba", "sos"), .live = true,
     .help = "Has no effect: the form of `coefs` tells which they are."},
    AX_AXIS_SETTING(settings),
    {0},
};

static ax_status read_sections(ax_stage *stage, const ax_value *value, coefficients *result)
{
    ax_numbers rows;
    AX_TRY(ax_read_numbers(stage, "coefs", value, 2, &rows));
    if (rows.rank == 0 || rows.shape[rows.rank - 1] != 6 || rows.count / 6 > MAX_SECTIONS)
        return ax_fail(stage, "coefs=%s must be {b=[...], a=[...]}, or up to %d rows of 6 numbers",
                       ax_value_summarise(value).text, MAX_SECTIONS);
    result->section_count = rows.count / 6;
    result->sections = ax_scratch(stage, result->section_count, sizeof(ax_section));
    for (size_t i = 0; result->sections && i < result->section_count; i++) {
        const double *row = rows.values + 6 * i;
        if (row[3] != 1)
            return ax_fail(stage, "coefs[%zu][3] is %.10g, but a section is [b0, b1, b2, 1, a1, a2]", i,
                           row[3]);
        result->sections[i] = ax_section_of(row, row[4], row[5]);
        if (!ax_section_is_stable(&result->sections[i]))
            return ax_fail(stage, "coefs[%zu] is unstable: it has a pole on or outside the unit circle", i);
    }
    return ax_status_of(stage);
}

/* `count` coefficients, divided by `divisor` and padded with zeros. */
static double *normalise(ax_stage *stage, ax_arena *arena, const ax_numbers *given, double divisor,
                         size_t count)
{
    double *values = ax_arena_zeroed(arena, count, sizeof *values, ax_error_of(stage));
    for (size_t i = 0; values && i < given->count; i++)
        values[i] = given->values[i] / divisor;
    return values;
}

static ax_status make_recursive(ax_stage *stage, ax_arena *arena, const ax_numbers *b, const ax_numbers *a,
                                coefficients *result)
{
    size_t order = (b->count > a->count ? b->count : a->count) - 1;
    if (order > MAX_RECURSIVE_ORDER)
        return ax_fail(stage, "coefs is recursive and of order %zu; the most is %d", order,
                       MAX_RECURSIVE_ORDER);
    AX_TRY(ax_spend(stage, 30.0 * (double)(a->count * a->count)));
    ax_transfer_function *function = &result->function;
    double *steady = ax_arena_alloc(arena, order, sizeof *steady, ax_error_of(stage));
    *function = (ax_transfer_function){order, normalise(stage, arena, b, a->values[0], order + 2),
                                       normalise(stage, arena, a, a->values[0], order + 2), steady};
    long double *work = ax_scratch(stage, a->count, sizeof *work);
    result->sections = ax_scratch(stage, 1, sizeof(ax_section));
    if (!steady || !function->b || !function->a || !work || !result->sections)
        return ax_status_of(stage);
    ax_steady_state(function->b, function->a, order, steady);
    if (!ax_denominator_is_stable(function->a, a->count - 1, work) || !ax_all_finite(steady, order))
        return ax_fail(stage,
                       "coefs.a is unstable: it has a root on or outside the unit circle. Rounding does "
                       "that to a sound design of high order; give that as second-order sections");
    if (order <= 2) {
        result->sections[0] = ax_section_of(function->b, function->a[1], function->a[2]);
        result->section_count = 1;
    }
    return AX_OK;
}

/* Splits a complex vector into its real and imaginary parts. */
static ax_status read_complex(ax_stage *stage, const ax_tensor *tensor, ax_numbers *real,
                              ax_numbers *imaginary)
{
    size_t count = ax_tensor_count(tensor);
    double *parts = ax_scratch(stage, count, 2 * sizeof *parts);
    if (!parts)
        return ax_status_of(stage);
    for (size_t i = 0; i < 2 * count; i++)
        parts[i % 2 * count + i / 2] = ax_dtype_read(ax_dtype_of_part(tensor->dtype), tensor->data, i);
    if (tensor->rank > 1 || count == 0 || !ax_all_finite(parts, 2 * count))
        return ax_fail(stage, "coefs.b must be a list of one or more finite numbers");
    *real = (ax_numbers){1, {count}, count, parts};
    *imaginary = (ax_numbers){1, {count}, count, parts + count};
    return AX_OK;
}

static ax_status read_ratio(ax_stage *stage, ax_arena *arena, ax_map map, coefficients *result)
{
    static const double one = 1;
    ax_numbers b = {.count = 1, .values = &one}, a = b, imaginary = {0};
    for (size_t i = 0; i < map.count; i++) {
        const ax_named_value *entry = &map.entries[i];
        bool above = strcmp(entry->name, "b") == 0;
        if (!above && strcmp(entry->name, "a") != 0)
            return ax_fail(stage, "coefs has no entry \"%s\"; it has b and a", entry->name);
        if (above && entry->value.kind == AX_VALUE_TENSOR && ax_dtype_is_complex(entry->value.tensor->dtype))
            AX_TRY(read_complex(stage, entry->value.tensor, &b, &imaginary));
        else
            AX_TRY(ax_read_numbers(stage, above ? "coefs.b" : "coefs.a", &entry->value, 1, above ? &b : &a));
    }
    if (a.values[0] == 0)
        return ax_fail(stage, "coefs.a must not begin with 0");
    while (a.values[a.count - 1] == 0)
        a.count--;
    if (a.count > 1 && imaginary.count)
        return ax_fail(
            stage, "coefs.b may be complex only with a=[1]; put the recursive part in a filter of its own");
    if (a.count > 1)
        return make_recursive(stage, arena, &b, &a, result);
    if (b.count > AX_MAX_TAPS)
        return ax_fail(stage, "coefs.b has %zu taps; the most is %d", b.count, AX_MAX_TAPS);
    result->taps = (ax_taps){normalise(stage, arena, &b, a.values[0], b.count), b.count};
    if (imaginary.count)
        result->imaginary_taps =
            (ax_taps){normalise(stage, arena, &imaginary, a.values[0], b.count), b.count};
    return ax_status_of(stage);
}

/* Taps and transfer functions are put in `arena`. */
static ax_status read_coefficients(ax_stage *stage, ax_arena *arena, const ax_value *value,
                                   coefficients *result)
{
    *result = (coefficients){0};
    if (value->kind == AX_VALUE_MAP)
        return value->map.count > 0 ? read_ratio(stage, arena, value->map, result)
                                    : ax_fail(stage, "coefs={} must hold b, a or both");
    return read_sections(stage, value, result);
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    coefficients unused;
    return given->coefs.kind == AX_VALUE_NONE
               ? AX_OK
               : read_coefficients(stage, ax_arena_of(stage), &given->coefs, &unused);
}

/* The group delay, in samples, where the gain is greatest. */
static double delay_at_peak(const coefficients *coefs)
{
    const ax_transfer_function *function = &coefs->function;
    ax_frequency_response peak = {0};
    for (int i = 0; i <= SEARCHED_FREQUENCIES; i++) {
        /* The frequencies crowd towards 0, as pass bands do. */
        double frequency = pow((double)i / SEARCHED_FREQUENCIES, 3);
        ax_frequency_response here =
            coefs->section_count > 0
                ? ax_sections_response(coefs->sections, coefs->section_count, frequency)
                : ax_ratio_response(function->b, function->a, function->order + 1, frequency);
        if (here.gain > peak.gain && isfinite(here.delay))
            peak = here;
    }
    return peak.delay;
}

/* Complex taps run as two real filters. */
static ax_status configure_complex(ax_stage *stage, ax_convolver *convolver, const ax_layout *in,
                                   const coefficients *coefs)
{
    ax_taps *parts = ax_derived(stage, 2, sizeof *parts);
    if (!parts)
        return ax_status_of(stage);
    parts[0] = coefs->taps;
    parts[1] = coefs->imaginary_taps;
    AX_TRY(ax_convolver_declare(stage, convolver, in, parts, 2));
    ax_layout out = *in;
    out.dtype = ax_dtype_common(in->dtype, AX_C64);
    return ax_filter_output(stage, &out);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    if (given->coefs.kind == AX_VALUE_NONE)
        return ax_pass_through(stage);
    AX_TRY(ax_require_chunk_dim(stage, in[0], given->axis));
    double gain = ax_layout_gain(in[0]);
    if (isnormal(gain))
        ax_fact_number(stage, "rate", 1 / gain);
    coefficients coefs;
    AX_TRY(read_coefficients(stage, ax_derived_arena(stage), &given->coefs, &coefs));
    if (coefs.imaginary_taps.values)
        return configure_complex(stage, &self->convolver, in[0], &coefs);
    if (coefs.taps.values)
        return ax_convolver_configure(stage, &self->convolver, in[0], coefs.taps);
    size_t order = coefs.function.order;
    AX_TRY(ax_spend(stage,
                    SEARCHED_FREQUENCIES * (1000.0 * (double)coefs.section_count + 200.0 * (double)order)));
    ax_set_delay(stage, delay_at_peak(&coefs) * gain);
    if (coefs.section_count > 0)
        return ax_cascade_configure(stage, &self->cascade, in[0], coefs.sections, coefs.section_count);

    self->direct.function = coefs.function;
    /* This form gives the same bits at every level, and short vectors serve one or two channels sooner. */
    ax_simd level = ax_real_width(in[0]) <= 2 ? AX_SIMD_BASELINE : ax_simd_of(stage);
    self->direct.kernels = ax_iir_kernels_for(level, in[0]->dtype);
    self->direct.memory = ax_recursive_memory(stage, "direct_memory", in[0], order);
    self->direct.started = ax_counter(stage, "direct_started", 1, 0, 1);
    ax_spend_per_row(stage, 8 * (double)order * (double)ax_real_width(in[0]));
    ax_fact_numbers(stage, "b", coefs.function.b, 1, order + 1);
    ax_fact_numbers(stage, "a", coefs.function.a, 1, order + 1);
    return ax_filter_output(stage, in[0]);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    const instance *self = memory;
    if (self->convolver.kernels) {
        void *out = ax_emit_like(stage, in);
        return ax_convolver_apply_parts(stage, &self->convolver, self->convolver.filter_count == 2, out, in);
    }
    if (self->cascade.kernels)
        return ax_cascade_run(stage, &self->cascade, port, in);

    size_t width = ax_real_width(in->layout), order = self->direct.function.order;
    void *out = ax_emit_like(stage, in);
    void *scratch = ax_scratch(stage, order + 1, AX_ALIGNMENT);
    if (!scratch || width == 0)
        return ax_status_of(stage);
    for (size_t i = 0; !*self->direct.started && i < width; i++)
        self->direct.memory[i] = NAN;
    *self->direct.started = 1;
    ax_iir_rows rows = {out, in->data, in->rows, width, (ptrdiff_t)width, (ptrdiff_t)width};
    self->direct.kernels->direct(&self->direct.function, self->direct.memory, &rows, scratch);
    return AX_OK;
}

AX_PROCESSOR(
    filter, .summary = "Filters with the coefficients that you give.",
    .details = "It starts in the steady state for its first sample, so b=[1, -1] on 5, 6, 8 gives 0, 1, 2. "
               "Unstable coefficients are refused. A recursive b and a of high order run as they are, with "
               "the rounding errors of that form, so prefer sections. After a sample that is not finite, it "
               "recovers as `fir_filter` or `butterworth_filter` does. It needs no regular sampling.",
    .examples = AX_LIST("filter(coefs={b=[1, -1], a=[1]})", "filter(coefs={b=[0.2], a=[2, -1.8]})",
                        "filter(coefs=[[0.2, 0.4, 0.2, 1, -0.4, 0.2], [1, 0, -1, 1, -0.9, 0.5]])",
                        "filter(coefs={b=[1, 2, 3, 2, 1], a=[1, -0.5, 0.3, -0.1]})"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = ax_filter_key,
    .configure = configure, .run = run);
