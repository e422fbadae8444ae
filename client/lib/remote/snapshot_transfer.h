/* Snapshots to and from a server, in as many parts as they need. */
#ifndef AX_CLIENT_REMOTE_SNAPSHOT_TRANSFER_H
#define AX_CLIENT_REMOTE_SNAPSHOT_TRANSFER_H

#include "remote/channel.h"

enum {
    AX_OPEN_ID_BYTES = 16
};

/* A snapshot that has arrived as far as `received`. Zeroed, it is none. */
typedef struct {
    uint8_t *bytes;
    size_t size, received;
    uint64_t id, next_sequence;
} ax_snapshot;

void ax_snapshot_free(ax_snapshot *snapshot);

static inline bool ax_snapshot_is_whole(const ax_snapshot *snapshot)
{
    return snapshot->bytes && snapshot->received == snapshot->size;
}

/* The request for the part that comes next. */
ax_request ax_snapshot_next_request(const ax_snapshot *snapshot, ax_header header);

/* Adds the response to that request. */
AX_MUST_CHECK ax_status ax_snapshot_add(ax_snapshot *snapshot, const ax_snapshot_response *response,
                                        size_t max_size, ax_error *error);

/* Takes a new snapshot into an empty one, which stays empty on failure. */
AX_MUST_CHECK ax_status ax_snapshot_download(ax_channel *channel, ax_header header, ax_snapshot *snapshot,
                                             ax_error *error);

/* Restores a session, whose OpenResponse is then in `result`. */
AX_MUST_CHECK ax_status ax_snapshot_upload(ax_channel *channel, ax_bytes snapshot, ax_result *result,
                                           ax_error *error);

#endif
