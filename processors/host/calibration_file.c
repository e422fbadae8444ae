/* A head, a Calibration message and a checksum. Unlike a snapshot it has no owner or seal: it is meant to be
 * shared. */
#include "host/calibration_file.h"

#include <inttypes.h>
#include <string.h>

#include "codec/pipeline_codec.h"
#include "host/checksum.h"

/* Every version starts with this head and ends with the checksum, so that damage is never mistaken for a
 * newer version. Numbers are little-endian. */
typedef struct {
    char magic[8];
    uint64_t size; /* of the whole */
    uint64_t version;
} calibration_head;

enum {
    CALIBRATION_VERSION = 1,
    CHECKSUM_BYTES = sizeof(uint64_t),
    FRAME_BYTES = sizeof(calibration_head) + CHECKSUM_BYTES,
};

static const calibration_head usual_head = {{'A', 'X', 'D', 'S', 'P', 'C', 'A', 'L'},
                                            .version = CALIBRATION_VERSION};

ax_status ax_calibration_file_write(const ax_calibration_set *calibration, ax_transaction *transaction,
                                    ax_bytes *file)
{
    ax_encoded content;
    AX_TRY(ax_encode(&(ax_encoder){transaction}, &ax_calibration_type, calibration, &content));
    calibration_head head = usual_head;
    head.size = FRAME_BYTES + content.size;
    uint8_t *bytes = ax_arena_alloc(transaction->arena, head.size, 1, transaction->error);
    if (!bytes)
        return transaction->error->code;
    ax_encoded_copy(&content, mempcpy(bytes, &head, sizeof head));
    uint64_t checksum = ax_checksum(bytes, head.size - CHECKSUM_BYTES);
    memcpy(bytes + head.size - CHECKSUM_BYTES, &checksum, CHECKSUM_BYTES);
    *file = (ax_bytes){bytes, head.size};
    return AX_OK;
}

static ax_status check_frame(ax_bytes file, ax_error *error)
{
    const uint8_t *bytes = file.data;
    if (!file.size || memcmp(bytes, usual_head.magic, ax_size_min(file.size, sizeof usual_head.magic)) != 0)
        return ax_error_set(error, AX_DATA_LOSS, "not_a_calibration",
                            "these %zu bytes are not an axdsp calibration file", file.size);
    calibration_head head = {.size = UINT64_MAX};
    if (file.size >= FRAME_BYTES)
        memcpy(&head, bytes, sizeof head);
    if (file.size < head.size)
        return ax_error_set(error, AX_DATA_LOSS, "calibration_truncated",
                            "the calibration file is truncated at %zu bytes", file.size);
    uint64_t checksum;
    memcpy(&checksum, bytes + file.size - CHECKSUM_BYTES, CHECKSUM_BYTES);
    if (file.size > head.size || !head.version || checksum != ax_checksum(bytes, file.size - CHECKSUM_BYTES))
        return ax_error_set(error, AX_DATA_LOSS, "calibration_altered",
                            "the calibration file was altered or damaged: its checksum or length is wrong");
    if (head.version > CALIBRATION_VERSION)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "calibration_newer",
                            "the calibration file is of a newer format, %" PRIu64
                            "; axdsp %s reads up to format %d",
                            head.version, AX_VERSION, CALIBRATION_VERSION);
    return AX_OK;
}

ax_status ax_calibration_file_read(ax_bytes file, ax_transaction *transaction,
                                   ax_calibration_set *calibration)
{
    ax_error *error = transaction->error;
    AX_TRY(check_frame(file, error));
    ax_bytes content = {(const uint8_t *)file.data + sizeof(calibration_head), file.size - FRAME_BYTES};
    ax_status status = ax_decode(&(ax_decoder){transaction}, &ax_calibration_type, content, calibration);
    if (status != AX_INVALID_ARGUMENT)
        return status;
    ax_error cause = *error;
    return ax_error_set(error, AX_DATA_LOSS, "calibration_altered",
                        "the calibration file's content is not valid: %s", cause.message);
}
