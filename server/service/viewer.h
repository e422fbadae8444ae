/* A subscription's own pipeline, which runs on the letters as the subscriber asks for them. For one thread at
 * a time. */
#ifndef AX_SERVICE_VIEWER_H
#define AX_SERVICE_VIEWER_H

#include "host/host_session.h"
#include "service/mailbox.h"

typedef struct {
    ax_host_session
        session; /* its reply layouts are the subscriber's, and its request layouts the mailbox's */
    bool uses_layout_ids;
    size_t max_item_bytes;
    ax_item owed; /* `dropped` and `starts` of items that had no news */
    size_t uncalibrated_count;
} ax_viewer;

/* `viewer->session` is initialised, and must be closed whatever the result. */
AX_MUST_CHECK ax_status ax_viewer_open(ax_viewer *viewer, const ax_pipeline *pipeline,
                                       ax_transaction *transaction);

/* Replaces the letters with what the pipeline makes of them, which may be none. After a failure too, the
 * caller frees the list. */
AX_MUST_CHECK ax_status ax_viewer_run(ax_viewer *viewer, ax_letter **letters, ax_error *error);

#endif
