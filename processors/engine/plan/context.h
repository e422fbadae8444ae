/* What the parts of the engine share during one request, and the report that they write. */
#ifndef AX_ENGINE_PLAN_CONTEXT_H
#define AX_ENGINE_PLAN_CONTEXT_H

#include "array/matching.h"
#include "base/transaction.h"
#include "engine/plan/buffers.h"
#include "engine/plan/environment.h"

typedef struct {
    const ax_engine_host *host;
    ax_transaction *transaction;
    ax_arena *arena; /* the transaction's, as is the error */
    ax_error *error;
    ax_report *report;
    ax_buffers buffers;
    const char *key;  /* of the stream in hand */
    bool remaps;      /* the session's policy is "remap" */
    bool keeps_facts; /* only a check wants them */
    bool is_restoring;
    bool has_grown_history;

    double work;                    /* spent so far */
    bool has_work_margin;           /* the session was admitted on a forecast, which may be a little short */
    bool is_designing;              /* the work is of settings, not of samples */
    struct ax_paid_design *designs; /* a list of those that this request has paid for */

    /* The last change of labels, which each stage of a pipeline meets in turn. */
    const ax_coords *matched_from, *matched_to;
    const ax_matching *matching;
} ax_context;

/* Clears the report. */
ax_context ax_context_start(const ax_engine_host *host, ax_transaction *transaction, ax_report *report);

AX_MUST_CHECK ax_status ax_spend_work(ax_context *context, double operations);

/* Stores a frozen layout in `*slot` as part of the transaction. Takes over the reference, on failure too. */
AX_MUST_CHECK ax_status ax_replace_layout(ax_context *context, const ax_layout **slot,
                                          const ax_layout *layout);

/* These two report on the stream in hand, but not twice for one stage. */
AX_MUST_CHECK ax_status ax_report_reset(ax_context *context, const char *stage, ax_reset_reason reason,
                                        const char *detail);
AX_MUST_CHECK ax_status ax_report_remap(ax_context *context, const char *stage, const ax_matching *matching);

AX_MUST_CHECK ax_status ax_report_notice(ax_context *context, const char *kind, const char *stage,
                                         const char *format, ...) AX_PRINTF(4, 5);
AX_MUST_CHECK ax_status ax_report_vnotice(ax_context *context, const char *kind, const char *stage,
                                          const char *format, va_list arguments) AX_PRINTF(4, 0);

/* These two add to the last notice. `name` is a literal, and the rest is copied. */
AX_MUST_CHECK ax_status ax_report_value(ax_context *context, const char *name, ax_value value);
AX_MUST_CHECK ax_status ax_report_names(ax_context *context, const char *name, ax_names names);

#endif
