/* What a snapshot holds, and its encoding as snapshot.proto's SavedSession. */
#ifndef AX_HOST_SNAPSHOT_CONTENT_H
#define AX_HOST_SNAPSHOT_CONTENT_H

#include "codec/codec.h"
#include "engine/saved.h"
#include "host/plugin/provenance.h"

typedef struct {
    size_t count;
    const ax_named_layout *entries; /* as ax_layout_table_list gives them */
} ax_saved_layout_ids;

/* It owns nothing. */
typedef struct {
    const char *numerics_id;
    uint64_t next_sequence;
    ax_saved_engine engine;
    ax_saved_layout_ids request_layouts, reply_layouts;
    ax_plugin_uses plugins;
} ax_snapshot_content;

AX_MUST_CHECK ax_status ax_snapshot_encode(const ax_snapshot_content *content, ax_transaction *transaction,
                                           ax_encoded *encoded);

/* The content lasts until the transaction ends, and its layouts are charged to `budget`. Bytes that are no
 * SavedSession are DATA_LOSS. */
AX_MUST_CHECK ax_status ax_snapshot_decode(ax_bytes encoded, ax_budget *budget, ax_transaction *transaction,
                                           ax_snapshot_content *content);

/* For a failure to restore content: unless a limit or a newer release is the cause, makes it DATA_LOSS. */
ax_status ax_snapshot_blame_content(ax_error *error);

#endif
