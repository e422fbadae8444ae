/* Takes the input as a StreamResponse, as libaxdsp does. */
#include "codec_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static ax_status recode(const ax_decoder *decoder, ax_bytes message, ax_encoded *encoded)
{
    ax_decoder copying = *decoder;
    copying.copies_bytes = true;
    ax_response response;
    AX_TRY(ax_response_decode(&copying, message, AX_CALL_NONE, &response));
    return ax_response_encode(&(ax_encoder){decoder->transaction}, &response, AX_STREAMED, encoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_recoding(recode, (ax_bytes){data, size});
    return 0;
}
