/* Snapshots that are arriving in parts, each under its open_id. */
#ifndef AX_SERVICE_UPLOADS_H
#define AX_SERVICE_UPLOADS_H

#include "service/served_session.h"

typedef struct ax_upload {
    struct ax_upload *next;
    ax_open_key key;
    ax_subject *subject; /* who pays for it */
    uint64_t expiry;
    size_t size, received;
    uint8_t bytes[];
} ax_upload;

/* Start with {.lock = PTHREAD_MUTEX_INITIALIZER}. Any thread may use it. */
typedef struct {
    pthread_mutex_t lock;
    ax_upload *waiting;
} ax_uploads;

/* Takes out the upload that this part belongs to, or makes it for a first part. NULL after a failure. */
AX_MUST_CHECK ax_upload *ax_uploads_take(ax_uploads *uploads, ax_subject *subject, ax_open_key key,
                                         const ax_snapshot_part *part, ax_error *error);

/* Accepts the next part, or a true repeat of an earlier one. */
AX_MUST_CHECK ax_status ax_upload_add(ax_upload *upload, const ax_snapshot_part *part, ax_error *error);

/* Lets it wait for its next part or, if `received` is 0, frees it. */
void ax_uploads_put_back(ax_uploads *uploads, ax_upload *upload);

/* Frees those whose next part is overdue. */
void ax_uploads_expire(ax_uploads *uploads, uint64_t now);

#endif
