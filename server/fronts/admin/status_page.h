/* The status page: one HTML document with no script and no outside assets, which reloads itself. */
#ifndef AX_FRONTS_ADMIN_STATUS_PAGE_H
#define AX_FRONTS_ADMIN_STATUS_PAGE_H

#include "platform/page.h"
#include "service/session_summary.h"

typedef struct {
    bool is_ready;
    const char *simd;
    size_t workers;
    double age; /* seconds */
    size_t memory_bytes, max_memory_bytes;
} ax_server_summary;

typedef struct {
    ax_page *page;
    size_t session_count;
} ax_status_page;

ax_status_page ax_status_page_begin(ax_page *page, const ax_server_summary *server);

/* An ax_summary_visitor, whose context is the ax_status_page. */
void ax_status_page_add_session(void *status, const ax_session_summary *session);

void ax_status_page_end(ax_status_page *status);

#endif
