/* A remote session's numbered requests. Each function is the one of ax_session_calls. */
#ifndef AX_CLIENT_REMOTE_PIPELINING_H
#define AX_CLIENT_REMOTE_PIPELINING_H

#include "common/handles.h"

AX_MUST_CHECK ax_status ax_remote_send(axdsp_session *handle, const ax_request *request, ax_error *error);
AX_MUST_CHECK ax_status ax_remote_receive(axdsp_session *handle, const axdsp_reply **reply, ax_error *error);
bool ax_remote_wait(axdsp_session *handle, double seconds);
size_t ax_remote_pending(const axdsp_session *handle);

#endif
