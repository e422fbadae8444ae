/* The host of a program's embedded sessions: their limits, and the calls that need no session. */
#ifndef AX_CLIENT_EMBEDDED_EMBEDDED_HOST_H
#define AX_CLIENT_EMBEDDED_EMBEDDED_HOST_H

#include <locale.h>

#include "host/host.h"

/* Each has the meaning of the server's flag of the same name. */
typedef struct {
    double max_sessions, max_memory, max_session_memory, max_message_bytes;
    double max_stages, max_pipeline_bytes, max_streams, max_window, max_work, max_idle_timeout;
} ax_embedded_limits;

/* Once started it must not move, and any thread may use it. */
typedef struct {
    ax_host host;
    ax_embedded_limits limits;
    ax_budget budget; /* of all sessions */
    locale_t locale;  /* for ax_environment_enter */
} ax_embedded_host;

/* `limits` holds numbers under the names of the server's flags, written with - or _. The others get defaults
 * that suit the machine. AXDSP_SIMD is obeyed. Call ax_embedded_host_stop whatever the result. */
AX_MUST_CHECK ax_status ax_embedded_host_start(ax_embedded_host *self, ax_map limits,
                                               ax_plugin_request plugins, ax_error *error);
void ax_embedded_host_stop(ax_embedded_host *self);

/* A fresh budget for one session, or for the working memory of one request. */
ax_budget ax_embedded_host_budget(ax_embedded_host *self);

/* As ax_host_answer, but it also answers a ping, and lists the limits. */
AX_MUST_CHECK ax_status ax_embedded_host_answer(const ax_embedded_host *self, ax_budget *budget,
                                                const ax_request *request, ax_transaction *transaction,
                                                ax_response *response);

#endif
