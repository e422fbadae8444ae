/* Finds where a table lost rows: by its device's packet counter if it has one, or else by its times. */
#include <math.h>

#include "formats/read/text_table.h"

/* The counter tells how many rows were lost, but for whole periods of it. The times of arrival tell those. */
static double count_lost_rows(const ax_recording *reader, ax_table *table, double stamp)
{
    double count = table->cells[table->counter_column].value;
    double period = table->counter_period / table->counter_step;
    double advance = (count - table->last_count) / table->counter_step,
           elapsed = (stamp - table->last_stamp) * reader->rate;
    double lost = fmod(advance - 1 + period, period);
    table->last_count = count;
    table->last_stamp = stamp;
    if (!(lost > 0) || advance == 0)
        return 0;
    bool tells_periods =
        elapsed > 0 && table->grid.resolution * table->time_scale * reader->rate < period / 4;
    return tells_periods ? lost + period * fmax(round((elapsed - 1 - lost) / period), 0) : lost;
}

/* Beyond the rows that were fitted, as in a pipe, `drift` follows the times, and a row that strays from them
 * starts anew. A clock that jitters is first given a second's rows to catch up, unless it is off by over two.
 */
static bool strays(ax_recording *reader, ax_table *table, uint64_t row, double time)
{
    double stamp = time * table->time_scale;
    double distance = stamp - ax_recording_time_of_row(reader, (double)row) - table->drift;
    double tolerance = table->grid.limit * table->time_scale;
    bool is_far = fabs(distance) > tolerance &&
                  fabs(distance) > ax_time_grid_tolerance(&table->grid, time) * table->time_scale;
    table->drift += is_far ? 0 : distance / 64;
    if (row >= table->grid.rows && fabs(table->drift) > 10 * tolerance && !table->noted_drift) {
        ax_recording_note(reader, "by line %zu, its clock is %.2g s from the even rate", table->row.number,
                          table->drift);
        table->noted_drift = true;
    }
    table->rows_astray = is_far && table->rows_astray <= reader->rate ? table->rows_astray + 1 : 0;
    table->row_time = stamp - table->drift;
    return is_far && row >= table->grid.rows &&
           ((!table->grid.jitters && table->grid.lateness == 0) || fabs(distance) > 2 ||
            table->rows_astray > reader->rate);
}

/* The time on the table's clock, in seconds, from which the blocks' times count. */
static double zero_of(const ax_recording *reader, const ax_table *table)
{
    return reader->has_clock ? 0
                             : ax_time_grid_origin(&table->grid, table->grid.stretches) * table->time_scale;
}

ax_status ax_table_find_gap(ax_recording *reader, ax_table *table, uint64_t row)
{
    const ax_time_grid *grid = &table->grid;
    bool has_times = table->time_column != AX_NO_COLUMN;
    double time = has_times ? ax_table_next_time(table, &table->cells[table->time_column], row == 0) : NAN;
    if (table->counter_column != AX_NO_COLUMN) {
        double lost = count_lost_rows(reader, table, time * table->time_scale);
        table->row_time = ax_recording_time_of_row(reader, (double)row + lost);
        table->follows_gap = row > 0 && lost > 0;
    } else if (!isfinite(time)) {
        return has_times ? ax_recording_fail(reader, "line %zu has no time", table->row.number) : AX_OK;
    } else if (table->next_stretch < grid->stretch_count && grid->stretches[table->next_stretch].row == row) {
        table->drift = zero_of(reader, table);
        table->row_time =
            ax_time_grid_origin(grid, &grid->stretches[table->next_stretch++]) * table->time_scale -
            table->drift;
        table->follows_gap = true;
    } else {
        table->follows_gap = strays(reader, table, row, time);
    }
    return AX_OK;
}

/* The rate may be a stated one, at which the grid slowly parts from the table's clock. */
double ax_table_place_time(const ax_recording *reader, double time, bool counts_samples)
{
    const ax_table *table = reader->state;
    const ax_time_grid *grid = &table->grid;
    (void)counts_samples;
    if (table->time_column == AX_NO_COLUMN || table->counter_column != AX_NO_COLUMN)
        return time;
    double stamp = (time + zero_of(reader, table)) / table->time_scale;
    const ax_time_stretch *stretch = &grid->stretches[grid->stretch_count - 1];
    while (stretch > grid->stretches && stretch->first > stamp)
        stretch--;
    double rows = (stamp - ax_time_grid_origin(grid, stretch)) / grid->step;
    double parting = rows * (1 / reader->rate - grid->step * table->time_scale);
    return fabs(parting) * reader->rate < 0.25 ? time : time + parting;
}
