/* Fits an even grid to the times of a table's rows, which may be rounded, stamped on arrival, or broken by
 * gaps. It takes them one by one, in fixed memory. Everything is in the unit of those times. */
#ifndef AX_FORMATS_COMMON_TIME_GRID_H
#define AX_FORMATS_COMMON_TIME_GRID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    AX_GRID_REACH = 2048,        /* the most rows that are compared on each side of a jump */
    AX_MOST_STRETCHES = 1 << 16, /* the fit ends with the last of them */
};

/* Rows with no gap among them. */
typedef struct {
    uint64_t row, rows;
    double first, mean; /* of their times */
} ax_time_stretch;

typedef struct {
    double step;  /* from one row to the next; 0 if the times do not advance */
    double limit; /* a step that differs from it by more may be a gap */
    bool jitters; /* rows are stamped late, so that a long step is a gap only if the times do not catch up */
    double lateness; /* the longest step that was no gap */
    double resolution;
    int digits; /* the most significant digits that any time has shown, or 0 */

    /* What ax_time_grid_finish gives, beside a better `step`. */
    ax_time_stretch *stretches; /* the caller gives room for AX_MOST_STRETCHES */
    size_t stretch_count;
    uint64_t rows, longest; /* in all stretches, and in the longest */
    double stray;           /* the root mean square of the times' distances from the grid */
    bool wanders;           /* rounding and jitter do not explain that */

    /* The rest is private. */
    double times[3 * AX_GRID_REACH];
    size_t held, next;
    size_t
        late_rows; /* those of a clock that is otherwise even, from the row in hand until it has caught up */
    double packet, earliest; /* a long but usual step, and the least distance among the rows ahead */
    double open_sums[3], sums[3];
} ax_time_grid;

/* Fits the grid to two or more first times, once `resolution` is set. `scratch` has room for as many. */
void ax_time_grid_fit(ax_time_grid *grid, const double *times, size_t count, bool must_jitter,
                      double *scratch);

/* After that, these fit it again to any number of times, which are given one by one from the first. */
void ax_time_grid_start(ax_time_grid *grid);
void ax_time_grid_add(ax_time_grid *grid, double time);
void ax_time_grid_finish(ax_time_grid *grid);

/* If the times form short even runs between long pauses, the time from one run to the next; or else NaN. */
double ax_time_grid_period_of_runs(const ax_time_grid *grid);

/* How far a step that ends at `time` may differ from the grid's without being a jump. */
double ax_time_grid_tolerance(const ax_time_grid *grid, double time);

/* The time of a stretch's first row on the grid. */
double ax_time_grid_origin(const ax_time_grid *grid, const ax_time_stretch *stretch);

/* The plainest rate that the fit allows, so that steps of 0.004 and 0.003 s give 256 Hz; or 0 if the times
 * are too few or too uneven to give one. `scale` is the seconds in their unit. */
double ax_time_grid_rate(const ax_time_grid *grid, double scale);

#endif
