/* Fuzzes all that follows a REQ socket's greeting. */
#include "link/frame.h"
#include "link_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t greeting[AX_FRAME_GREETING_SIZE];
    ax_frame_write_greeting(greeting, AX_FRAME_REQ);
    ax_fuzz_link(greeting, sizeof greeting, data, size);
    return 0;
}
