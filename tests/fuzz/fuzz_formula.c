/* Fuzzes the text of formulas. Whatever is accepted must give the same bits whole and in two chunks. */
#include <string.h>

#include "base/text.h"
#include "support/rig.h"

enum {
    ROWS = 40
};

static bool feed(rig *self, const ax_layout *layout, size_t first, size_t end)
{
    ax_status status = rig_try(self, "a", noise(layout, first, end - first));
    if (status == AX_OK)
        status = rig_try(self, "b", noise(layout, first, end - first));
    assert_int_not_equal(status, AX_INTERNAL);
    return status == AX_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The formula must stay inside its quotes. */
    if (!ax_text_is_valid((const char *)data, size) || memchr(data, '"', size))
        return 0;
    ax_error error;
    const char *text =
        ax_arena_format(made_up_arena(), &error,
                        "inputs a, b; (a, b) | expr(constants={k=2, gain=[1, -2, 0]}, formula=\"%.*s\")",
                        (int)size, (const char *)data);
    rig *whole = text ? rig_try_open(ax_simd_best(), text, NULL) : NULL;
    if (whole) {
        rig *cut = rig_try_open(ax_simd_best(), text, NULL);
        const ax_layout *layout = frozen(draft_of((ax_dtype)(AX_F32 + size % 4), 3, 1000, "c"));
        if (feed(whole, layout, 0, ROWS) && feed(cut, layout, 0, 3) && feed(cut, layout, 3, ROWS))
            assert_same_outputs(whole, cut);
        rig_close(whole);
        rig_close(cut);
    }
    return free_made_up(NULL);
}
