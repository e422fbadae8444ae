/* The memory that is set aside for a session's next chunk: its message, its working memory, its reply and
 * the stages that it may build. It counts as used when anything new asks for room, so a full server can still
 * run the streams that it has admitted. Nothing is allocated for it. */
#ifndef AX_SERVICE_ALLOWANCE_H
#define AX_SERVICE_ALLOWANCE_H

#include "service/subjects.h"

typedef struct {
    size_t message, whole, rebuild; /* bytes; the whole includes the other two */
} ax_chunk_needs;

/* Start cleared. For whoever holds the session's queue. */
typedef struct {
    ax_chunk_needs held;
    ax_chunk_needs peak, previous_peak; /* the most needed in this period, and in the one before */
    uint64_t period_start;
} ax_allowance;

/* For a chunk that has run, with what it used and what later ones are foreseen to. Only a session's first
 * chunk, or one that has configured stages, can fail for lack of room; any other gets its larger allowance if
 * there is any. What configuring used is not kept as a peak. */
AX_MUST_CHECK ax_status ax_allowance_note_chunk(ax_allowance *allowance, ax_subject *subject,
                                                ax_chunk_needs used, ax_chunk_needs foreseen,
                                                bool has_configured, uint64_t now, ax_error *error);

/* Gives up bytes that the session now holds itself, as stages that were foreseen have been built. */
void ax_allowance_spend(ax_allowance *allowance, ax_subject *subject, size_t bytes);

void ax_allowance_end(ax_allowance *allowance, ax_subject *subject);

#endif
