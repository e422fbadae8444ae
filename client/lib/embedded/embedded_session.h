/* The handle of an embedded session. */
#ifndef AX_CLIENT_EMBEDDED_EMBEDDED_SESSION_H
#define AX_CLIENT_EMBEDDED_EMBEDDED_SESSION_H

#include "common/handles.h"
#include "common/result.h"
#include "embedded/session_store.h"

/* What a client and its sessions share. It lasts until the last of their handles ends. */
typedef struct {
    atomic_size_t references;
    ax_embedded_host host;
    ax_session_store store;
} ax_embedded_shared;

/* NULL on failure. */
AX_MUST_CHECK ax_embedded_shared *ax_embedded_shared_new(ax_map limits, ax_plugin_request plugins,
                                                         ax_error *error);
void ax_embedded_shared_release(ax_embedded_shared *shared);

AX_MUST_CHECK ax_status ax_embedded_session_open(ax_embedded_shared *shared, const ax_request *request,
                                                 axdsp_session **session, ax_error *error);

#endif
