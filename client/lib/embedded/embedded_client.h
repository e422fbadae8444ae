/* A client whose sessions run in the thread that calls them. */
#ifndef AX_CLIENT_EMBEDDED_EMBEDDED_CLIENT_H
#define AX_CLIENT_EMBEDDED_EMBEDDED_CLIENT_H

#include "common/handles.h"
#include "host/plugin/loader.h"

/* `limits` is as for ax_embedded_host_start. */
AX_MUST_CHECK ax_status ax_embedded_connect(ax_map limits, ax_plugin_request plugins, axdsp_client **client,
                                            ax_error *error);

#endif
