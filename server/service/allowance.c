/* An allowance is the peak of the last minute or two, so one large chunk does not hold memory for good. */
#include "service/allowance.h"

#include "base/clock.h"

static const double period_seconds = 60;

static ax_status resize(ax_allowance *allowance, ax_subject *subject, ax_chunk_needs needs, ax_error *error)
{
    ax_chunk_needs *held = &allowance->held;
    if (needs.whole > held->whole)
        AX_TRY(ax_subject_claim(subject, needs.whole - held->whole,
                                held->whole ? AX_CLAIM_ADMITTED : AX_CLAIM_NEW, error));
    else if (needs.whole < held->whole)
        ax_subject_unclaim(subject, held->whole - needs.whole);
    if (needs.message != held->message)
        subject->message_allowances += needs.message - held->message; /* wraps around when it shrinks */
    *held = needs;
    return AX_OK;
}

static ax_chunk_needs larger(ax_chunk_needs a, ax_chunk_needs b)
{
    return (ax_chunk_needs){ax_size_max(a.message, b.message), ax_size_max(a.whole, b.whole),
                            ax_size_max(a.rebuild, b.rebuild)};
}

ax_status ax_allowance_note_chunk(ax_allowance *allowance, ax_subject *subject, ax_chunk_needs used,
                                  ax_chunk_needs foreseen, bool has_configured, uint64_t now, ax_error *error)
{
    ax_chunk_needs needed = larger(used, foreseen);
    if (allowance->held.whole == 0)
        AX_TRY(resize(allowance, subject, needed, error));
    else if (has_configured)
        AX_TRY(resize(allowance, subject, larger(allowance->held, foreseen), error));
    if (!allowance->period_start || ax_has_elapsed(allowance->period_start, period_seconds, now)) {
        allowance->previous_peak = allowance->peak;
        allowance->peak = (ax_chunk_needs){0};
        allowance->period_start = now;
    }
    allowance->peak = larger(allowance->peak, has_configured ? foreseen : needed);
    ax_error ignored;
    resize(allowance, subject, larger(larger(allowance->peak, allowance->previous_peak), needed), &ignored);
    return AX_OK;
}

static size_t deduct(ax_chunk_needs *needs, size_t bytes)
{
    bytes = ax_size_min(bytes, needs->rebuild);
    needs->rebuild -= bytes;
    needs->whole -= bytes;
    return bytes;
}

void ax_allowance_spend(ax_allowance *allowance, ax_subject *subject, size_t bytes)
{
    if (bytes == 0)
        return;
    ax_subject_unclaim(subject, deduct(&allowance->held, bytes));
    deduct(&allowance->peak, bytes);
    deduct(&allowance->previous_peak, bytes);
}

void ax_allowance_end(ax_allowance *allowance, ax_subject *subject)
{
    ax_error ignored;
    resize(allowance, subject, (ax_chunk_needs){0}, &ignored);
}
