/* Fuzzes pipeline text, and runs a few chunks through whatever is accepted. */
#include <string.h>

#include "base/text.h"
#include "support/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ax_error error;
    if (!ax_text_is_valid((const char *)data, size))
        return 0;
    const char *text = ax_arena_substring(made_up_arena(), (const char *)data, size, &error);
    rig *self = text ? rig_try_open(ax_simd_best(), text, NULL) : NULL;
    if (self) {
        const ax_pipeline *pipeline = ax_engine_pipeline(self->engine);
        const ax_layout *layout = frozen(draft_of(AX_F32, 3, 1000, "c"));
        for (size_t i = 0; pipeline->output_count <= RIG_OUTPUTS && i < 2 * pipeline->inputs.count; i++)
            assert_int_not_equal(rig_try(self, pipeline->inputs.items[i / 2], noise(layout, i % 2 * 40, 40)),
                                 AX_INTERNAL);
        rig_close(self);
    }
    return free_made_up(NULL);
}
