/* A linked list that counts its memory. */
#include "remote/request_log.h"

void ax_request_log_add(ax_request_log *log, ax_packed_request *request)
{
    request->next = NULL;
    *(log->oldest ? &log->newest->next : &log->oldest) = request;
    log->newest = request;
    log->count++;
    log->bytes += sizeof *request + request->capacity;
}

ax_packed_request *ax_request_log_take(ax_request_log *log)
{
    ax_packed_request *request = log->oldest;
    if (request) {
        log->oldest = request->next;
        log->count--;
        log->bytes -= sizeof *request + request->capacity;
    }
    return request;
}

void ax_request_log_free(ax_request_log *log)
{
    while (log->oldest)
        ax_budget_free(ax_request_log_take(log));
}
