/* Reads the input as a calibration file, and again as the content of one, as no fuzzer would guess a
 * checksum. What was read is written and read again, and must then give the same bytes. */
#include <stdlib.h>
#include <string.h>

#include "host/calibration_file.h"
#include "host/checksum.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static ax_status rewrite(ax_bytes file, ax_transaction *transaction, ax_bytes *written)
{
    ax_calibration_set calibration;
    AX_TRY(ax_calibration_file_read(file, transaction, &calibration));
    return ax_calibration_file_write(&calibration, transaction, written);
}

static void check_file(ax_bytes file, ax_transaction *transaction)
{
    ax_bytes first, second;
    if (rewrite(file, transaction, &first) != AX_OK)
        return;
    if (rewrite(first, transaction, &second) != AX_OK || first.size != second.size ||
        memcmp(first.data, second.data, first.size) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ax_error error;
    ax_arena arena = {0};
    ax_transaction transaction = {.arena = &arena, .error = &error};
    check_file((ax_bytes){data, size}, &transaction);

    uint64_t head[] = {0, 4 * sizeof(uint64_t) + size, 1};
    memcpy(head, "AXDSPCAL", sizeof *head);
    uint8_t *framed = ax_arena_alloc(&arena, head[1], 1, &error);
    if (!framed)
        abort();
    uint8_t *tail = mempcpy(mempcpy(framed, head, sizeof head), data, size);
    uint64_t checksum = ax_checksum(framed, (size_t)(tail - framed));
    memcpy(tail, &checksum, sizeof checksum);
    check_file((ax_bytes){framed, head[1]}, &transaction);

    ax_transaction_commit(&transaction);
    ax_arena_free(&arena);
    return 0;
}
