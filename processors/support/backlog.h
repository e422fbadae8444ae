/* The rows that wait on one input of a two-input stage, each with its time. */
#ifndef AX_SUPPORT_BACKLOG_H
#define AX_SUPPORT_BACKLOG_H

#include "api/processor.h"

typedef enum {
    AX_OVERFLOW_ERROR,
    AX_OVERFLOW_DROP,
    AX_OVERFLOW_FORGET
} ax_overflow;

#define AX_OVERFLOW_SETTING(settings)                                                                        \
    {                                                                                                        \
        AX_FIELD(settings, on_overflow), .preset = "error", .choices = AX_LIST("error", "drop"),             \
                                         .live = true,                                                       \
                                         .help = "When one input runs further ahead than the buffer holds: " \
                                                 "refuse its chunk, or drop its oldest rows with a notice."  \
    }

typedef struct {
    const ax_layout *layout; /* NULL while the input is unknown; the backlog then has no state */
    unsigned port;
    bool is_linear;
    double gain; /* 0 unless the input is regularly sampled */
    size_t row_bytes, capacity;
    ax_history *rows, *stamps, *attrs;
    int64_t *has_warned;
} ax_backlog;

/* The waiting rows, for one call of `run`. A stamp is NaN if the input has no times. */
typedef struct {
    const ax_backlog *backlog;
    size_t count;
    const char *data;
    const double *stamps;
    const ax_chunk *arrival; /* the chunk of this call, if it came on this backlog */
    bool is_borrowed;        /* the rows are still the arrival's own */
} ax_rows;

/* Declares state for `seconds` of rows, and leaves the scope at that input's. With `times_only`, the data
 * is not kept. */
AX_MUST_CHECK ax_status ax_backlog_open(ax_stage *stage, ax_backlog *backlog, unsigned port,
                                        const ax_layout *layout, double seconds, bool times_only);

/* For one that is sure to fill: takes its memory now. */
void ax_backlog_reserve(ax_stage *stage, const ax_backlog *backlog);

/* For `finish`: gives a notice for any rows that still wait. */
void ax_backlog_finish(ax_stage *stage, const ax_backlog *backlog);

ax_rows ax_backlog_rows(const ax_backlog *backlog);

/* The time of each row of a chunk, in scratch memory. */
AX_MUST_CHECK double *ax_row_times(ax_stage *stage, const ax_chunk *in);

/* The same, with a notice for other row axes, which a backlog loses. */
AX_MUST_CHECK double *ax_backlog_stamps(ax_stage *stage, const ax_backlog *backlog, const ax_chunk *in);

/* Adds a chunk with those stamps to `rows`, which ax_backlog_rows gave, leaving out its first `skip`. */
AX_MUST_CHECK ax_status ax_rows_append(ax_stage *stage, ax_rows *rows, const ax_chunk *in,
                                       const double *stamps, size_t skip);

/* Passes over the oldest rows. */
void ax_rows_skip(ax_rows *rows, size_t count);

/* Makes the backlog hold what is left. Every `run` that took rows from it ends with this. */
AX_MUST_CHECK ax_status ax_rows_keep(ax_stage *stage, ax_rows *rows, ax_overflow overflow);

/* The attrs of the backlog's newest chunk. */
AX_MUST_CHECK ax_status ax_rows_attrs(ax_stage *stage, const ax_rows *rows, ax_map *attrs);

/* How many of the first `most` rows can go in one chunk, whose axis has no gaps. */
size_t ax_rows_contiguous(const ax_rows *rows, size_t most);

/* Emits `count` rows, to be filled, at the times of the oldest of `clock`. */
AX_MUST_CHECK ax_emission *ax_emit_at(ax_stage *stage, unsigned port, const ax_rows *clock, size_t count,
                                      ax_map attrs);

/* Emits the oldest `count` rows as they are. */
AX_MUST_CHECK ax_emission *ax_emit_rows(ax_stage *stage, unsigned port, const ax_rows *rows, size_t count);

/* How far apart two times may be through rounding alone. */
double ax_time_slack(double time, double gain);

#endif
