/* Says of each sample whether it lies above or below a level. */
#include <string.h>

#include "stages/event/levels.h"
#include "support/elementwise.h"

typedef struct {
    ax_numbers level;
    int operation;
    ax_names channels;
    int on_missing;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, level), .preset = "0", .live = true, .help = "One number, or one for each channel."},
    /* In the order of ax_side. */
    {AX_FIELD(settings, operation), .preset = "greater",
     .choices = AX_LIST("greater", "greater_equal", "less", "less_equal"), .live = true,
     .help = "What a sample must be, against the level, to give true."},
    AX_CHANNELS_SETTING(settings),
    AX_ON_MISSING_SETTING(settings),
    {0},
};

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    const settings *set = options;
    (void)port, (void)in;
    ax_bind_each_channel(state_key, set->channels, set->on_missing);
}

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    AX_TRY(
        ax_levels_configure(stage, self, in[0], "level", set->level, set->channels, (ax_side)set->operation));
    return ax_set_output_dtype(stage, in[0], AX_BOOL);
}

/* Byte i of the result is bit i of `bits`: each byte gets a copy, keeps its own bit, and carries that up. */
static uint64_t bytes_of_bits(uint8_t bits)
{
    const uint64_t ones = 0x0101010101010101;
    return ((bits * ones & 0x8040201008040201) + 0x7f * ones) >> 7 & ones;
}

static ax_status run(ax_stage *stage, const void *self, unsigned port, const ax_chunk *in)
{
    (void)port;
    const uint8_t *bits = (const uint8_t *)ax_levels_mark(stage, self, in->data, in->rows);
    uint8_t *out = ax_emit_like(stage, in);
    AX_TRY(ax_status_of(stage));
    size_t count = ax_chunk_elements(in);
    size_t at = 0;
    for (; at + 8 <= count; at += 8) {
        uint64_t flags = bytes_of_bits(bits[at / 8]);
        memcpy(out + at, &flags, sizeof flags);
    }
    for (; at < count; at++)
        out[at] = bits[at / 8] >> at % 8 & 1;
    return AX_OK;
}

AX_PROCESSOR(compare, .summary = "Says of each sample whether it lies above or below a level.",
             .details =
                 "The output is bool, and true for as long as the comparison holds, where threshold_crossing "
                 "marks only its onset. NaN gives false. An array of levels is broadcast over the dimensions "
                 "other than the chunk dimension, starting from the last.",
             .examples = AX_LIST("compare(level=0.5)", "compare(level=-1, operation=less_equal)"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_levels),
             .stateless = true, .key = key, .configure = configure, .run = run);
