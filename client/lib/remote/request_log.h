/* Packed requests in the order of their sending. */
#ifndef AX_CLIENT_REMOTE_REQUEST_LOG_H
#define AX_CLIENT_REMOTE_REQUEST_LOG_H

#include "remote/channel.h"

/* Zeroed, it is empty. It owns its requests. */
typedef struct {
    ax_packed_request *oldest, *newest;
    size_t count;
    size_t bytes; /* of memory */
} ax_request_log;

void ax_request_log_add(ax_request_log *log, ax_packed_request *request);

/* Hands over the oldest, or NULL. */
ax_packed_request *ax_request_log_take(ax_request_log *log);

void ax_request_log_free(ax_request_log *log);

#endif
