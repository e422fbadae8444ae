/* Cuts snapshots into parts and joins them. */
#include "remote/snapshot_transfer.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

enum {
    /* Any server takes this much, and its reply states its limit. */
    SAFE_PART_BYTES = 2 << 10,
    PART_OVERHEAD_BYTES = 2 << 10,
    USUAL_PART_BYTES = 1 << 20,
};

void ax_snapshot_free(ax_snapshot *snapshot)
{
    ax_budget_free(snapshot->bytes);
    *snapshot = (ax_snapshot){0};
}

ax_request ax_snapshot_next_request(const ax_snapshot *snapshot, ax_header header)
{
    return (ax_request){
        .call = AX_CALL_SNAPSHOT, .header = header, .snapshot = {snapshot->received, snapshot->id}};
}

ax_status ax_snapshot_add(ax_snapshot *snapshot, const ax_snapshot_response *response, size_t max_size,
                          ax_error *error)
{
    const ax_snapshot_part *part = &response->part;
    if (!snapshot->bytes) {
        if (part->total_size > max_size)
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "reply_too_large",
                                "the snapshot has %" PRIu64 " bytes, and max_reply_bytes is %zu",
                                part->total_size, max_size);
        uint8_t *bytes = ax_budget_alloc(NULL, (size_t)part->total_size, 1, error);
        if (!bytes)
            return error->code;
        *snapshot =
            (ax_snapshot){bytes, (size_t)part->total_size, 0, response->snapshot_id, response->next_sequence};
    }
    if (response->snapshot_id != snapshot->id || part->offset != snapshot->received || !part->data.size ||
        part->data.size > snapshot->size - snapshot->received)
        return ax_error_set(error, AX_INTERNAL, "bad_reply",
                            "the parts of the server's snapshot do not fit together");
    memcpy(snapshot->bytes + snapshot->received, part->data.data, part->data.size);
    snapshot->received += part->data.size;
    return AX_OK;
}

ax_status ax_snapshot_download(ax_channel *channel, ax_header header, ax_snapshot *snapshot, ax_error *error)
{
    ax_result result = {0};
    ax_status status = AX_OK;
    while (status == AX_OK && !ax_snapshot_is_whole(snapshot)) {
        ax_request request = ax_snapshot_next_request(snapshot, header);
        status = ax_channel_call(channel, &request, &result, error);
        if (status == AX_OK)
            status = ax_snapshot_add(snapshot, &result.response.snapshot,
                                     channel->replicas->options.max_reply_bytes, error);
    }
    ax_result_free(&result);
    if (status != AX_OK)
        ax_snapshot_free(snapshot);
    return status;
}

ax_status ax_snapshot_upload(ax_channel *channel, ax_bytes snapshot, ax_result *result, ax_error *error)
{
    uint8_t open_id[AX_OPEN_ID_BYTES];
    randombytes_buf(open_id, sizeof open_id);
    ax_request request = {.call = AX_CALL_OPEN,
                          .open = {.open_id = {open_id, sizeof open_id}, .kind = AX_OPEN_RESTORE}};
    size_t part_size = SAFE_PART_BYTES, sent = 0;
    do {
        ax_bytes data = {(const char *)snapshot.data + sent, ax_size_min(part_size, snapshot.size - sent)};
        request.open.restore = (ax_snapshot_part){data, sent, snapshot.size};
        AX_TRY(ax_channel_call(channel, &request, result, error));
        sent += data.size;
        uint64_t limit = result->response.open.max_message_bytes;
        if (limit > SAFE_PART_BYTES + PART_OVERHEAD_BYTES)
            part_size = ax_size_min((size_t)limit - PART_OVERHEAD_BYTES, USUAL_PART_BYTES);
    } while (sent < snapshot.size);
    return AX_OK;
}
