/* A client whose sessions run on a server. */
#ifndef AX_CLIENT_REMOTE_REMOTE_CLIENT_H
#define AX_CLIENT_REMOTE_REMOTE_CLIENT_H

#include "common/handles.h"
#include "common/result.h"
#include "remote/replicas.h"

/* `lists` stands in for the lists among the options. */
AX_MUST_CHECK ax_status ax_remote_connect(const axdsp_client_options *options, const ax_remote_lists *lists,
                                          axdsp_client **handle, ax_error *error);

/* NULL if the client is not a remote one. */
ax_replicas *ax_remote_replicas(axdsp_client *handle);

/* Where a remote client keeps its last answer. */
ax_result *ax_remote_result(axdsp_client *handle);

#endif
