/* Which calls there are, and how a request that has reached its thread is served. */
#ifndef AX_SERVICE_CALLS_H
#define AX_SERVICE_CALLS_H

#include "service/server_request.h"

bool ax_call_may_name_session(ax_call call);

/* With the queue held. `session` may be NULL. */
bool ax_call_may_run_inline(ax_call call, const ax_served_session *session, size_t request_bytes);

/* Serves the request, and ends its transaction. */
AX_MUST_CHECK ax_status ax_calls_run(ax_server_request *request);

#endif
