/* What the parts of the engine share during one request, and the report that they write. */
#ifndef AX_ENGINE_JOB_H
#define AX_ENGINE_JOB_H

#include "engine/engine.h"

typedef struct {
    const ax_engine_host *host;
    ax_transaction *transaction;
    ax_arena *arena; /* the transaction's, as is the error */
    ax_error *error;
    ax_report *report;
    double work;      /* spent so far */
    const char *key;  /* of the stream in hand */
    bool keeps_facts; /* only a check wants them */
} ax_job;

/* Clears the report. */
ax_job ax_job_start(const ax_engine_host *host, ax_transaction *transaction, ax_report *report);

AX_MUST_CHECK ax_status ax_job_spend(ax_job *job, double operations);

/* Stores a frozen layout in `*slot` as part of the transaction. Takes over the reference, on failure too. */
AX_MUST_CHECK ax_status ax_replace_layout(ax_job *job, const ax_layout **slot, const ax_layout *layout);

/* Reports a reset, unless this stage already has one for the stream in hand. */
AX_MUST_CHECK ax_status ax_job_reset(ax_job *job, const char *stage, ax_reset_reason reason,
                                     const char *detail);

AX_MUST_CHECK ax_status ax_job_notice(ax_job *job, const char *kind, const char *stage, const char *format,
                                      ...) AX_PRINTF(4, 5);
AX_MUST_CHECK ax_status ax_job_vnotice(ax_job *job, const char *kind, const char *stage, const char *format,
                                       va_list arguments) AX_PRINTF(4, 0);

#endif
