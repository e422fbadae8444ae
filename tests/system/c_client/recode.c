/* Decodes messages and encodes them again, so that a test can compare the codec with another protobuf.
 * Each message, in and out, follows its size as a native uint32. A refusal comes back as an error response.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/codec.h"

static ax_status recode(bool is_request, ax_bytes message, const ax_decoder *decoder, ax_encoded *encoded)
{
    ax_transaction *transaction = decoder->transaction;
    ax_encoder encoder = {.transaction = transaction};
    if (is_request) {
        ax_envelope envelope;
        ax_request request;
        AX_TRY(ax_envelope_decode(message, AX_CALL_NONE, transaction->arena, &envelope, transaction->error));
        AX_TRY(ax_request_decode(decoder, &envelope, &request));
        return ax_request_encode(&encoder, &request, AX_STREAMED, encoded);
    }
    ax_response response;
    AX_TRY(ax_response_decode(decoder, message, AX_CALL_NONE, &response));
    return ax_response_encode(&encoder, &response, AX_STREAMED, encoded);
}

static void put(const ax_encoded *encoded)
{
    uint32_t size = (uint32_t)encoded->size;
    char *bytes = malloc(sizeof size + size);
    if (!bytes)
        abort();
    ax_encoded_copy(encoded, mempcpy(bytes, &size, sizeof size));
    fwrite(bytes, 1, sizeof size + size, stdout);
    free(bytes);
}

static void answer(bool is_request, ax_bytes message, ax_arena *arena, ax_layout_table *layouts)
{
    ax_error error;
    ax_transaction transaction = {.arena = arena, .error = &error};
    ax_encoded encoded;
    if (recode(is_request, message, &(ax_decoder){&transaction, .layouts = layouts}, &encoded) == AX_OK) {
        put(&encoded);
        ax_transaction_commit(&transaction);
        return;
    }
    ax_response refusal = {AX_CALL_ERROR, .error = {error.code, error.reason, error.message}};
    if (ax_response_encode(&(ax_encoder){&transaction}, &refusal, AX_STREAMED, &encoded) != AX_OK)
        abort();
    put(&encoded);
    ax_transaction_rollback(&transaction);
}

int main(int count, char **arguments)
{
    bool is_request = count > 1 && strcmp(arguments[1], "requests") == 0;
    ax_layout_table layouts = {0};
    for (uint32_t size; fread(&size, sizeof size, 1, stdin) == 1;) {
        ax_arena arena = {0};
        ax_error error;
        char *bytes = ax_arena_alloc(&arena, size, 1, &error);
        if (!bytes || fread(bytes, 1, size, stdin) != size)
            abort();
        answer(is_request, (ax_bytes){bytes, size}, &arena, &layouts);
        ax_arena_free(&arena);
    }
    ax_layout_table_clear(&layouts);
    return 0;
}
