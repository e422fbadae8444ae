/* Takes the input as a StreamRequest. */
#include <xxhash.h>

#include "codec_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static ax_status recode(const ax_decoder *decoder, ax_bytes message, ax_encoded *encoded)
{
    ax_transaction *transaction = decoder->transaction;
    ax_envelope envelope;
    ax_request request;
    AX_TRY(ax_envelope_decode(message, AX_CALL_NONE, transaction->arena, &envelope, transaction->error));
    (void)ax_envelope_digest(&envelope, XXH3_64bits);
    AX_TRY(ax_request_decode(decoder, &envelope, &request));
    return ax_request_encode(&(ax_encoder){transaction}, &request, AX_STREAMED, encoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_recoding(recode, (ax_bytes){data, size});
    return 0;
}
