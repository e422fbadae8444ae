/* An allowance is the peak of the last minute or two, so one large chunk does not hold memory for good. */
#include "service/allowance.h"

#include "base/clock.h"

static const double period_seconds = 60;

static ax_status resize(size_t *held, ax_subject *subject, size_t bytes, ax_claimant claimant,
                        ax_error *error)
{
    if (bytes > *held)
        AX_TRY(ax_subject_claim(subject, bytes - *held, claimant, error));
    else if (bytes < *held)
        ax_subject_unclaim(subject, *held - bytes);
    *held = bytes;
    return AX_OK;
}

static ax_status allow_chunks(ax_allowance *allowance, ax_subject *subject, ax_chunk_needs needs,
                              ax_error *error)
{
    ax_chunk_needs *held = &allowance->for_chunks;
    AX_TRY(resize(&held->whole, subject, needs.whole, held->whole ? AX_CLAIM_ADMITTED : AX_CLAIM_NEW, error));
    if (needs.message != held->message)
        subject->message_allowances += needs.message - held->message; /* wraps around when it shrinks */
    held->message = needs.message;
    return AX_OK;
}

static ax_chunk_needs larger(ax_chunk_needs a, ax_chunk_needs b)
{
    return (ax_chunk_needs){ax_size_max(a.message, b.message), ax_size_max(a.whole, b.whole)};
}

ax_status ax_allowance_note_chunk(ax_allowance *allowance, ax_subject *subject, ax_chunk_needs needed,
                                  bool has_configured, uint64_t now, ax_error *error)
{
    if (allowance->for_chunks.whole == 0) {
        allowance->period_start = now;
        return allow_chunks(allowance, subject, needed, error);
    }
    if (ax_has_elapsed(allowance->period_start, period_seconds, now)) {
        allowance->previous_peak = allowance->peak;
        allowance->peak = (ax_chunk_needs){0};
        allowance->period_start = now;
    }
    if (!has_configured)
        allowance->peak = larger(allowance->peak, needed);
    ax_error ignored;
    allow_chunks(allowance, subject, larger(larger(allowance->peak, allowance->previous_peak), needed),
                 &ignored);
    return AX_OK;
}

ax_status ax_allowance_expect_rows(ax_allowance *allowance, ax_subject *subject, size_t row_bytes,
                                   ax_error *error)
{
    return resize(&allowance->for_rows, subject, 3 * row_bytes, AX_CLAIM_NEW, error);
}

void ax_allowance_end(ax_allowance *allowance, ax_subject *subject)
{
    subject->message_allowances -= allowance->for_chunks.message;
    ax_subject_unclaim(subject, allowance->for_chunks.whole + allowance->for_rows);
}
