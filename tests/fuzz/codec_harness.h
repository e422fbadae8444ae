/* The property that the codec's fuzz targets check. */
#ifndef AX_FUZZ_CODEC_HARNESS_H
#define AX_FUZZ_CODEC_HARNESS_H

#include <stdlib.h>
#include <string.h>

#include "codec/codec.h"

typedef ax_status recode_function(const ax_decoder *decoder, ax_bytes message, ax_encoded *encoded);

/* On success, `*message` becomes the same message in the codec's own encoding. */
static inline bool recode_once(recode_function *recode, ax_arena *arena, ax_layout_table *layouts,
                               ax_bytes *message)
{
    ax_error error;
    ax_transaction transaction = {.arena = arena, .error = &error};
    ax_decoder decoder = {&transaction, layouts->budget, layouts, .max_dense_bytes = 1 << 20};
    ax_encoded encoded;
    void *bytes = NULL;
    if (recode(&decoder, *message, &encoded) == AX_OK &&
        (bytes = ax_arena_alloc(arena, encoded.size, 1, &error))) {
        ax_encoded_copy(&encoded, bytes);
        *message = (ax_bytes){bytes, encoded.size};
    }
    (bytes ? ax_transaction_commit : ax_transaction_rollback)(&transaction);
    return bytes;
}

/* What the codec writes it reads again, and then writes alike, now from its table of recent layouts. */
static inline void check_recoding(recode_function *recode, ax_bytes message)
{
    ax_budget budget = {.name = "the fuzzer", .limit = SIZE_MAX};
    ax_arena arena = {.budget = &budget};
    ax_layout_table layouts = {.budget = &budget};
    if (recode_once(recode, &arena, &layouts, &message)) {
        ax_bytes again = message;
        if (!recode_once(recode, &arena, &layouts, &again) || again.size != message.size ||
            memcmp(again.data, message.data, message.size) != 0)
            abort();
    }
    ax_layout_table_clear(&layouts);
    ax_arena_free(&arena);
    if (budget.used)
        abort();
}

#endif
