/* Starts a session on a server. */
#ifndef AX_CLIENT_REMOTE_REMOTE_SESSION_H
#define AX_CLIENT_REMOTE_REMOTE_SESSION_H

#include "common/handles.h"
#include "remote/replicas.h"

AX_MUST_CHECK ax_status ax_remote_session_open(ax_replicas *replicas, const ax_request *request,
                                               axdsp_session **handle, ax_error *error);

#endif
