/* Cuts times into stretches at their gaps, and fits a line to each by least squares, with one slope for all.
 */
#include "formats/common/time_grid.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/budget.h"
#include "formats/common/measure.h"

enum {
    LEAST_REACH = 128,
    MOST_ROWS_TO_A_SKIP = 20,
    LEAST_SKIPS = 16,
    JITTER_LAG = 23, /* rows this far apart are seldom in one packet */
};

static double mean_of(const double *values, size_t first, size_t end)
{
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += values[i];
    return sum / (double)(end - first);
}

/* Only rows at the same place in their packets can be compared, so this takes those that follow a long step.
 */
static double step_of_packets(const double *times, size_t count, double long_step, double *slopes)
{
    size_t found = 0;
    for (size_t from = 1; from < count; from++) {
        if (times[from] - times[from - 1] <= long_step)
            continue;
        size_t to = from + ax_size_min(LEAST_REACH, count / 4 + 1);
        while (to < count && times[to] - times[to - 1] <= long_step)
            to++;
        if (to < count)
            slopes[found++] = (times[to] - times[from]) / (double)(to - from);
    }
    ax_sort_numbers(slopes, found);
    return found > 0 ? mean_of(slopes, found / 4, found - found / 4) : long_step;
}

static void guess_step(ax_time_grid *grid, const double *times, size_t count, bool must_jitter,
                       double *scratch)
{
    grid->packet = 0;
    size_t steps = count - 1, early = 0, usual_end = (steps - 1) * 9 / 10 + 1;
    for (size_t i = 0; i < steps; i++)
        scratch[i] = times[i + 1] - times[i];
    ax_sort_numbers(scratch, steps);
    /* Gaps only lengthen steps. Many short ones show a clock that catches up, unless it starts over each
     * time. */
    double median = scratch[(steps - 1) / 2];
    while (scratch[early] < median - fmax(1.5 * grid->resolution, median / 20) ||
           (median > 0 && scratch[early] <= 0))
        early++;
    bool advances = times[steps] - times[0] > median / 2 * (double)steps;
    grid->jitters = must_jitter || median <= 0 || (early > 1 + steps / 500 && advances);
    if (!grid->jitters) {
        while (scratch[usual_end - 1] > median + fmax(median / 2, 1.01 * grid->resolution))
            usual_end--;
        grid->step = mean_of(scratch, early, usual_end);
        grid->limit = grid->step / 2;
        return;
    }
    size_t long_one = steps - 1 - steps / 500;
    while (long_one + 1 < steps && scratch[long_one] <= 0)
        long_one++; /* a clock of whole seconds ticks even more seldom */
    grid->packet = scratch[long_one];
    grid->step = step_of_packets(times, count, mean_of(scratch, 0, steps - steps / 1000), scratch);
    /* The distance between the rows that are compared varies, lest it be a whole number of packets. */
    size_t lag = ax_size_min(JITTER_LAG, count / 4 + 1), pairs = count + 1 - 2 * lag;
    for (size_t i = 0; i < pairs; i++)
        scratch[i] = times[i + lag + i % lag] - times[i] - (double)(lag + i % lag) * grid->step;
    ax_sort_numbers(scratch, pairs);
    grid->limit = fmax(grid->step / 2, -1.5 * scratch[pairs / 20]);
}

/* The cell does not tell what a time's last digit stands for, since %g prints 100.000 as 100. If a step is a
 * whole number of last digits, all times are rounded alike. */
double ax_time_grid_tolerance(const ax_time_grid *grid, double time)
{
    double last_digit = grid->digits > 0 ? pow(10, floor(log10(fabs(time)) + 1e-14) + 1 - grid->digits) : 0;
    double resolution = fmax(grid->resolution, last_digit), digits_a_step = grid->step / resolution;
    bool is_whole = digits_a_step > 0.5 && fabs(digits_a_step - round(digits_a_step)) < 1e-3;
    return fmax(grid->limit, is_whole ? 0 : 1.001 * resolution);
}

/* How late the earliest of the rows from `first` to `end` is, compared with the row in hand. */
static double least_delay(const ax_time_grid *grid, size_t first, size_t end)
{
    double least = INFINITY;
    for (size_t i = first; i < end; i++)
        least = fmin(least, grid->times[i] - grid->times[grid->next] -
                                ((double)i - (double)grid->next) * grid->step);
    return least;
}

/* An even clock, too, may stamp a few rows late, as when its program stalls. Counts those, with the row that
 * is on time again. Gives 0 if none is, or if rounding could hide a lost row. */
static size_t count_late_rows(const ax_time_grid *grid, size_t reach)
{
    const double *times = grid->times + grid->next - 1;
    if (ax_time_grid_tolerance(grid, times[1]) > grid->limit)
        return 0;
    for (size_t i = 1; i <= reach; i++) {
        double delay = times[i] - times[0] - (double)i * grid->step;
        if (delay < grid->limit)
            return delay > -grid->limit ? i : 0;
    }
    return 0;
}

/* A stamp may be late, but never early. So a jump is a gap if even the earliest rows after it stay shifted.
 */
static bool follows_gap(ax_time_grid *grid, const ax_time_stretch *open)
{
    size_t at = grid->next;
    double jump = grid->times[at] - grid->times[at - 1] - grid->step;
    if (fabs(jump) <= grid->limit ||
        fabs(jump) <= ax_time_grid_tolerance(grid, fmax(fabs(grid->times[at]), fabs(grid->times[at - 1]))))
        return false;
    size_t reach = (size_t)fmin(LEAST_REACH + 8 * fabs(jump / grid->step), AX_GRID_REACH),
           left = grid->held - at;
    if (!grid->jitters) {
        grid->late_rows = count_late_rows(grid, ax_size_min(reach, left));
        grid->lateness = fmax(grid->lateness, grid->late_rows > 0 ? jump : 0);
        return grid->late_rows == 0;
    }
    if (jump < 0 && jump > -LEAST_REACH * grid->step)
        return false; /* it catches up */
    double shift = least_delay(grid, at, at + ax_size_min(reach, left)) -
                   least_delay(grid, at - ax_size_min(reach, open->rows), at);
    /* A packet that is a little late cannot catch up if a true gap follows at once. */
    for (size_t i = at + 1; fabs(shift) < 2 * grid->limit && i < at + ax_size_min(LEAST_REACH, left); i++)
        if (grid->times[i] - grid->times[i - 1] - grid->step > 2 * fabs(jump))
            return false;
    bool ends_too_soon = (double)left * grid->step < 2 * grid->lateness; /* to catch up */
    if (copysign(1, jump) * shift > grid->limit + (ends_too_soon ? grid->lateness : 0))
        return true;
    grid->lateness = fmax(grid->lateness, jump);
    return false;
}

/* With r the distance of row j from the grid, `open_sums` are those of r, j*r and r*r in the open stretch.
 * `sums` are those of j*j, j*r and r*r in all closed ones, each about its stretch's means. */
static void close_stretch(ax_time_grid *grid, ax_time_stretch *open)
{
    double rows = (double)open->rows, middle = (rows - 1) / 2, *sums = grid->open_sums;
    open->mean = open->first + (sums[0] / rows + middle * grid->step);
    grid->sums[0] += rows * (rows * rows - 1) / 12;
    grid->sums[1] += sums[1] - middle * sums[0];
    grid->sums[2] += sums[2] - sums[0] * sums[0] / rows;
    grid->longest = ax_size_max(grid->longest, open->rows);
    memset(grid->open_sums, 0, sizeof grid->open_sums);
}

/* The distance of the row in hand from the grid. A link that stalls delivers many rows far too late, which
 * would tilt the line, so none counts as much later than the earliest of those ahead. */
static double distance_from_grid(ax_time_grid *grid, const ax_time_stretch *open)
{
    double distance = grid->times[grid->next] - open->first - (double)open->rows * grid->step;
    grid->late_rows -= grid->late_rows > 0;
    if (!grid->jitters)
        return grid->earliest = grid->late_rows > 0 ? grid->earliest : distance;
    if (open->rows % LEAST_REACH == 0)
        grid->earliest =
            distance + least_delay(grid, grid->next, ax_size_min(grid->next + AX_GRID_REACH, grid->held));
    bool starts_over = distance - grid->earliest > AX_GRID_REACH * grid->step;
    return starts_over ? distance : fmin(distance, grid->earliest + fmax(3 * grid->limit, grid->packet));
}

static void place_rows(ax_time_grid *grid, size_t end)
{
    for (; grid->next < end; grid->next++, grid->rows++) {
        ax_time_stretch *open = &grid->stretches[grid->stretch_count - (grid->rows > 0)];
        if (grid->rows == 0 || (grid->late_rows == 0 && follows_gap(grid, open))) {
            if (grid->stretch_count == AX_MOST_STRETCHES)
                return;
            if (grid->rows > 0)
                close_stretch(grid, open);
            open = &grid->stretches[grid->stretch_count++];
            *open = (ax_time_stretch){.row = grid->rows, .first = grid->times[grid->next]};
        }
        double distance = distance_from_grid(grid, open), row = (double)open->rows++;
        grid->open_sums[0] += distance;
        grid->open_sums[1] += row * distance;
        grid->open_sums[2] += distance * distance;
    }
}

void ax_time_grid_start(ax_time_grid *grid)
{
    grid->stretch_count = grid->held = grid->next = grid->rows = grid->longest = 0;
    grid->late_rows = 0;
    grid->lateness = 0;
    memset(grid->sums, 0, sizeof grid->sums);
}

void ax_time_grid_add(ax_time_grid *grid, double time)
{
    if (grid->held == 3 * AX_GRID_REACH) {
        place_rows(grid, 2 * AX_GRID_REACH);
        if (grid->next < 2 * AX_GRID_REACH)
            return; /* there is no room for more stretches */
        memmove(grid->times, grid->times + AX_GRID_REACH, 2 * AX_GRID_REACH * sizeof time);
        grid->held -= AX_GRID_REACH;
        grid->next -= AX_GRID_REACH;
    }
    grid->times[grid->held++] = time;
}

void ax_time_grid_finish(ax_time_grid *grid)
{
    place_rows(grid, grid->held);
    close_stretch(grid, &grid->stretches[grid->stretch_count - 1]);
    double correction = grid->sums[0] > 0 ? grid->sums[1] / grid->sums[0] : 0;
    grid->step += correction;
    grid->stray = sqrt(fmax(grid->sums[2] - correction * grid->sums[1], 0) / (double)grid->rows);
    grid->wanders = grid->stray > fmax(grid->limit, grid->packet / 2);
}

static void fit_times(ax_time_grid *grid, const double *times, size_t count, bool must_jitter,
                      double *scratch)
{
    guess_step(grid, times, count, must_jitter, scratch);
    for (int round = 0; round < 2; round++) {
        ax_time_grid_start(grid);
        for (size_t i = 0; i < count; i++)
            ax_time_grid_add(grid, times[i]);
        ax_time_grid_finish(grid);
    }
}

/* A clock that ticks little faster than the rows, as Windows's 64 Hz does at 60 Hz, skips a tick every few
 * rows. Unlike lost rows, those skips come so evenly that every time stays within a tick of one grid. */
void ax_time_grid_fit(ax_time_grid *grid, const double *times, size_t count, bool must_jitter,
                      double *scratch)
{
    fit_times(grid, times, count, must_jitter, scratch);
    size_t stretches = grid->stretch_count;
    if (grid->jitters || stretches <= ax_size_max(count / MOST_ROWS_TO_A_SKIP, LEAST_SKIPS))
        return;
    double tick = grid->step;
    fit_times(grid, times, count, true, scratch);
    if (grid->stray > 0.35 * tick || grid->step > 2 * tick || grid->stretch_count > stretches / 8)
        fit_times(grid, times, count, false, scratch);
}

double ax_time_grid_period_of_runs(const ax_time_grid *grid)
{
    if (grid->jitters || grid->stretch_count <= 5)
        return NAN;
    const ax_time_stretch *last = &grid->stretches[grid->stretch_count - 1];
    double span = last->first - grid->stretches->first, slowness = span / ((double)last->row * grid->step);
    return slowness > (grid->longest < 64 ? 1.5 : 10) ? span / (double)(grid->stretch_count - 1) : NAN;
}

/* A first time that fits within its rounding is kept as it is. */
double ax_time_grid_origin(const ax_time_grid *grid, const ax_time_stretch *stretch)
{
    double fitted = stretch->mean - (double)(stretch->rows - 1) / 2 * grid->step;
    return fabs(fitted - stretch->first) <= grid->step / 2 && !grid->jitters ? stretch->first : fitted;
}

static double round_to_digits(double number, int digits)
{
    char text[40];
    snprintf(text, sizeof text, "%.*e", digits - 1, number);
    return strtod(text, NULL);
}

double ax_time_grid_rate(const ax_time_grid *grid, double scale)
{
    /* The errors of a few rounded times need not average out. Those of many do. */
    double span = (double)(grid->longest - 1) * grid->step;
    double doubt =
        (grid->jitters || grid->longest > 1000 ? 0.5 : 7) * grid->stray / span; /* as a share of the step */
    double most_doubt = grid->wanders ? 5e-4 : grid->jitters ? 5e-3 : 0.1;
    if (!(span > 0 && doubt <= most_doubt) || grid->stretch_count - 1 > (grid->rows - 1) / 4)
        return 0;
    double step = grid->step * scale;
    doubt = fmax(doubt, 1e-3 * grid->step / span) * step;
    for (int digits = 1; digits < 15; digits++) {
        double rate = round_to_digits(1 / step, digits), period = round_to_digits(step, digits);
        if (fabs(1 / rate - step) <= doubt)
            return rate;
        if (fabs(period - step) <= 1e-9 * step)
            return 1 / period;
    }
    return 1 / step;
}
