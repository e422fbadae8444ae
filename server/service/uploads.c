/* A short list: only a snapshot that is larger than a message needs to come in parts. */
#include "service/uploads.h"

#include <inttypes.h>
#include <string.h>

#include "platform/metrics.h"

#define BAD_PART(error, ...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_snapshot_part", __VA_ARGS__)

static void free_upload(ax_upload *upload)
{
    ax_subject *subject = upload->subject;
    ax_budget_free(upload);
    ax_subject_release(subject);
}

static ax_status check_first_part(const ax_config *config, const ax_snapshot_part *part, size_t others,
                                  ax_error *error)
{
    if (part->offset)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "snapshot_part_missing",
                            "no earlier part is held under this open_id; start again from offset 0");
    if (part->total_size / 2 > config->max_session_memory)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "memory_limit",
                            "a snapshot of %" PRIu64
                            " bytes is far larger than a session may be, which is %zu "
                            "bytes (--max-session-memory)",
                            part->total_size, config->max_session_memory);
    if (others >= config->max_sessions_per_subject)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "session_limit",
                            "%zu snapshots are arriving in parts already (--max-sessions-per-subject)",
                            others);
    return AX_OK;
}

ax_upload *ax_uploads_take(ax_uploads *uploads, ax_subject *subject, ax_open_key key,
                           const ax_snapshot_part *part, ax_error *error)
{
    if (!ax_open_key_is_set(key)) {
        BAD_PART(error, "a snapshot that comes in parts needs an open_id");
        return NULL;
    }
    size_t others = 0;
    pthread_mutex_lock(&uploads->lock);
    ax_upload **link = &uploads->waiting;
    for (; *link && !ax_open_key_matches((*link)->key, key); link = &(*link)->next)
        others += (*link)->subject == subject;
    ax_upload *upload = *link;
    if (upload)
        *link = upload->next;
    pthread_mutex_unlock(&uploads->lock);
    if (upload || check_first_part(subject->all->config, part, others, error) != AX_OK)
        return upload;
    if ((upload = ax_budget_alloc(&subject->budget, 1, sizeof *upload + part->total_size, error)))
        *upload = (ax_upload){.key = key, .subject = ax_subject_retain(subject), .size = part->total_size};
    return upload;
}

ax_status ax_upload_add(ax_upload *upload, const ax_snapshot_part *part, ax_error *error)
{
    size_t end = ax_size_add(part->offset, part->data.size);
    if (part->total_size != upload->size || end > upload->size || part->data.size == 0)
        return BAD_PART(error,
                        "a part of %zu bytes at offset %" PRIu64 " of %" PRIu64
                        " is empty, or does not fit a snapshot of %zu bytes",
                        part->data.size, part->offset, part->total_size, upload->size);
    if (part->offset > upload->received)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "snapshot_part_missing",
                            "a part came for offset %" PRIu64 ", but the next is at %zu", part->offset,
                            upload->received);
    size_t repeated = ax_size_min(end, upload->received) - part->offset;
    if (memcmp(upload->bytes + part->offset, part->data.data, repeated) != 0)
        return ax_error_set(error, AX_ALREADY_EXISTS, "open_id_reused",
                            "a different snapshot is arriving under this open_id");
    memcpy(upload->bytes + part->offset, part->data.data, part->data.size);
    upload->received = ax_size_max(upload->received, end);
    return AX_OK;
}

void ax_uploads_put_back(ax_uploads *uploads, ax_upload *upload)
{
    if (upload->received == 0) {
        free_upload(upload);
        return;
    }
    upload->expiry = ax_clock_now() + (uint64_t)(upload->subject->all->config->read_timeout * 1e9);
    pthread_mutex_lock(&uploads->lock);
    upload->next = uploads->waiting;
    uploads->waiting = upload;
    pthread_mutex_unlock(&uploads->lock);
}

void ax_uploads_expire(ax_uploads *uploads, uint64_t now)
{
    pthread_mutex_lock(&uploads->lock);
    for (ax_upload **link = &uploads->waiting; *link;) {
        ax_upload *upload = *link;
        if (now < upload->expiry) {
            link = &upload->next;
        } else {
            *link = upload->next;
            free_upload(upload);
        }
    }
    pthread_mutex_unlock(&uploads->lock);
}
