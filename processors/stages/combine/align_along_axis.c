/* Passes two inputs on in step, so that the chunks of its two outputs cover the same times. */
#include "support/pairing.h"

typedef struct {
    const char *axis;
    double buffer_dur, gain_rtol, tolerance;
    int on_overflow;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "Deprecated. If given, it must be the chunk dimension."},
    AX_BUFFER_DUR_SETTING(settings),
    {AX_FIELD(settings, gain_rtol), .preset = "1e-6", .min = 0, .max = 1, .live = true,
     .help = "How far the two rates may differ, relatively."},
    AX_TOLERANCE_SETTING(settings),
    AX_OVERFLOW_SETTING(settings),
    {0},
};

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)options, (void)port, (void)in;
    state_key->rule = (ax_hash_rule){.chunk_dim_only = true};
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    for (unsigned port = 0; port < AX_MAX_PORTS; port++) {
        ax_exclude_lineage(stage, port, 1 - port);
        if (in[port] && ax_require_chunk_dim(stage, in[port], given->axis) == AX_OK)
            (in[port]->form == AX_FORM_SPARSE ? ax_set_sparse_output : ax_set_output)(stage, port, in[port]);
    }
    ax_pairing_rules rules = {given->buffer_dur, given->tolerance, given->gain_rtol, given->on_overflow};
    return ax_pairing_configure(stage, instance, rules, in);
}

static ax_status emit_both(ax_stage *stage, const void *instance, const ax_rows rows[], size_t count)
{
    (void)instance;
    return ax_emit_rows(stage, 0, &rows[0], count) && ax_emit_rows(stage, 1, &rows[1], count)
               ? AX_OK
               : ax_status_of(stage);
}

static ax_status run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    return ax_pairing_run(stage, instance, port, in, emit_both, instance);
}

static ax_status finish(ax_stage *stage, const void *instance)
{
    return ax_pairing_finish(stage, instance);
}

AX_PROCESSOR(align_along_axis,
             .summary = "Passes two inputs on in step, as two outputs that cover the same times.",
             .details = "Rows wait for the other input's rows of the same time; those that can have no "
                        "partner are dropped with a "
                        "notice. The stage resets only when a rate changes. A new layout on one input drops "
                        "that input's waiting "
                        "rows, with a notice.",
             .examples = AX_LIST("inputs a, b; x, y = (a, b) | align_along_axis"), .settings = table,
             .settings_size = sizeof(settings), .instance_size = sizeof(ax_pairing), .inputs = 2,
             .outputs = 2, .takes = {AX_TAKES_ANY, AX_TAKES_ANY}, .state_version = 1, .key = key,
             .configure = configure, .run = run, .finish = finish);
