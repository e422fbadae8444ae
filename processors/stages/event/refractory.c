/* Removes the events that follow another too closely. */
#include <string.h>

#include "stages/event/spacing.h"

typedef struct {
    double dur;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, dur), .preset = "0.001", .min = 0, .max = 1e6, .unit = "s", .live = true,
     .help = "The time after an event in which its channel has no other. Two samples or fewer mean none."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    double gain = ax_event_gain(stage, in[0]);
    AX_TRY(ax_status_of(stage));
    ax_spacing_configure(stage, self, set->dur, gain);
    if (in[0]->form == AX_FORM_SPARSE)
        ax_set_sparse_output(stage, 0, in[0]);
    else
        ax_set_output(stage, 0, in[0]);
    return ax_status_of(stage);
}

/* The position of the first byte from `at` on that is not zero, or `size` if there is none. */
static size_t skip_zeros(const uint8_t *bytes, size_t at, size_t size)
{
    for (uint64_t words[4]; at + sizeof words <= size; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        if (words[0] | words[1] | words[2] | words[3])
            break;
    }
    while (at < size && bytes[at] == 0)
        at++;
    return at;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const ax_spacing *self = memory;
    const uint8_t *bytes = in->data;
    size_t size = ax_chunk_bytes(in);
    size_t element_bytes = ax_dtype_size(in->layout->dtype);
    uint8_t *out = ax_emit_like(stage, in);
    if (!out)
        return ax_status_of(stage);
    memset(out, 0, size);
    for (size_t at = skip_zeros(bytes, 0, size); at < size;
         at = skip_zeros(bytes, at + element_bytes, size)) {
        size_t index = at / element_bytes;
        at = index * element_bytes;
        /* The bytes of -0 are not all zero. */
        uint8_t is_event;
        ax_dtype_convert(AX_BOOL, &is_event, in->layout->dtype, bytes + at, 1);
        if (is_event && ax_spacing_admits(self, index % in->layout->width,
                                          ax_sample_number(self, index / in->layout->width)))
            memcpy(out + at, bytes + at, element_bytes);
    }
    *self->samples += (int64_t)in->rows;
    return AX_OK;
}

AX_PROCESSOR(refractory, .summary = "Removes the events that follow another in their channel too closely.",
             .details =
                 "Any sample that is not zero is an event. Those that stay keep their value and dtype, and "
                 "the output is sparse if the input is. With 30 refractory samples, the next event can come "
                 "31 later. A removed event starts no period of its own.",
             .examples = AX_LIST("refractory(dur=0.005)"), .settings = table,
             .settings_size = sizeof(settings), .instance_size = sizeof(ax_spacing), .takes = {AX_TAKES_ANY},
             .state_version = 1, .configure = configure, .run = run);
