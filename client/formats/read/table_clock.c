/* Finds a table's time column, its unit, and from it the sampling rate. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/text_table.h"

static const double SECONDS_IN_A_DAY = 86400;
static const double LONGEST_PACKET = 0.5; /* in seconds; trials lie further apart */

static const struct {
    const char *names;
    double seconds;
} time_units[] = {
    {"s sec secs second seconds", 1},
    {"ms msec millis milliseconds", 1e-3},
    {"us µs μs usec micros microseconds", 1e-6},
    {"ns nanoseconds", 1e-9},
    {"min mins minute minutes", 60},
    {"h hr hrs hour hours", 3600},
    {"day days", 86400},
};

static double seconds_in(const char *unit)
{
    for (size_t i = 0; i < AX_COUNT(time_units); i++)
        if (ax_word_is_among(unit, time_units[i].names))
            return time_units[i].seconds;
    return 0;
}

static bool words_name_time(char *words, double *scale)
{
    static const char names[] = "time times t timestamp timestamps stamp datetime zeit tiempo temps";
    static const char fillers[] = "elapsed in unix lsl utc relative rel sample hz";
    bool named = false;
    *scale = 0;
    for (const char *word; (word = strsep(&words, " _-/()[],:"));) {
        if (ax_word_is_among(word, names))
            named = true;
        else if (seconds_in(word) > 0)
            *scale = seconds_in(word);
        else if (*word && !ax_word_is_among(word + strspn(word, "0123456789."), fillers))
            return false;
    }
    return named;
}

bool ax_label_is_time(const char *label, double *scale)
{
    char whole[64], parted[2 * sizeof whole], *out = parted;
    ax_text_format(whole, sizeof whole, "%s", label);
    /* A capital after a small letter may start a word, as in ElapsedTime. */
    for (const char *at = whole; *at; at++) {
        if (at > whole && islower((unsigned char)at[-1]) && isupper((unsigned char)*at))
            *out++ = ' ';
        *out++ = *at;
    }
    *out = '\0';
    return words_name_time(parted, scale) || words_name_time(whole, scale) ||
           ax_word_is_among(label, "sec secs seconds ms msec millis milliseconds micros microseconds");
}

/* The seconds in the unit in which `step` is a sample at `rate`, or 0. */
static double unit_that_agrees(double step, double rate)
{
    for (size_t i = 0; i < AX_COUNT(time_units); i++)
        if (fabs(step * time_units[i].seconds * rate - 1) <= 0.01)
            return time_units[i].seconds;
    return 0;
}

/* Times of day count from the first row, and go on past midnight. */
double ax_table_next_time(ax_table *table, const ax_cell_value *cell, bool is_first)
{
    double time = cell->value;
    table->grid.digits = cell->digits > table->grid.digits ? cell->digits : table->grid.digits;
    if (table->kinds[table->time_column] != AX_COLUMN_CLOCK || !isfinite(time))
        return time;
    if (is_first) {
        table->origin = table->last_time = time;
        table->days = 0;
    }
    table->days += time < table->last_time - SECONDS_IN_A_DAY / 2.0 && time < SECONDS_IN_A_DAY;
    table->last_time = time;
    return time - table->origin + table->days * SECONDS_IN_A_DAY;
}

/* Leaves the step 0 if the sample's times cannot give one. */
static ax_status fit_sample(ax_recording *reader, ax_table *table, bool must_jitter)
{
    ax_time_grid *grid = &table->grid;
    double *times = ax_recording_alloc(reader, 2 * (size_t)(table->end - table->first_row), sizeof *times);
    grid->stretches =
        ax_arena_alloc(&reader->arena, AX_MOST_STRETCHES, sizeof(ax_time_stretch), reader->error);
    if (!times || !grid->stretches)
        return reader->error->code;
    size_t count = 0;
    grid->resolution = 1;
    for (const ax_sample_row *row = table->first_row; row < table->end; row++) {
        const ax_cell_value *cell = &row->cells[ax_size_min(table->time_column, row->count)].read;
        if (!isfinite(cell->value) || (table->device->has_event_rows && row->of_kind[AX_CELL_NUMBER] == 0))
            continue;
        times[count] = ax_table_next_time(table, cell, count == 0);
        count++;
        grid->resolution = fmin(grid->resolution, pow(10, -cell->decimals));
    }
    if (count < 2)
        return AX_OK;
    grid->resolution = fmax(grid->resolution, 2 * DBL_EPSILON * fabs(times[0] + table->origin));
    ax_time_grid_fit(grid, times, count, must_jitter, times + count);
    return AX_OK;
}

static ax_status find_named_column(ax_recording *reader, ax_table *table, const char *name)
{
    char *rest;
    size_t position = strtoul(name, &rest, 10);
    for (size_t i = 0; i < reader->signal_count; i++)
        if (reader->signals[i].label && strcmp(reader->signals[i].label, name) == 0)
            table->time_column = i;
    if (table->time_column == AX_NO_COLUMN && *name && !*rest && position < reader->signal_count)
        table->time_column = position;
    if (table->time_column == AX_NO_COLUMN || table->kinds[table->time_column] > AX_COLUMN_CLOCK)
        return ax_recording_fail(reader, "--time-column: it has no column of times called \"%s\"", name);
    return AX_OK;
}

/* A first column with no name is a time if it advances evenly, in step with any rate that is known. */
static ax_status guess_unnamed_column(ax_recording *reader, ax_table *table, double rate)
{
    size_t first = 0, others = 0;
    while (first < reader->signal_count - 1 && table->kinds[first] == AX_COLUMN_PADDING)
        first++;
    for (size_t i = first + 1; i < reader->signal_count; i++)
        others += table->kinds[i] == AX_COLUMN_NUMBERS;
    const ax_recorded_signal *signal = &reader->signals[first];
    if (others == 0 || table->kinds[first] != AX_COLUMN_NUMBERS)
        return AX_OK;
    const ax_time_grid *grid = &table->grid;
    table->time_column = first;
    AX_TRY(fit_sample(reader, table, false));
    bool is_even = grid->rows > 2 && grid->step > 0 && grid->stretch_count <= 1 + grid->rows / 20 &&
                   grid->stray < grid->step / 5;
    bool named = signal->label && *signal->label;
    bool is_time = is_even && !named && grid->resolution < 1 &&
                   (rate > 0 ? unit_that_agrees(grid->step, rate) == 1 : grid->step < 1);
    table->time_column = is_time ? first : AX_NO_COLUMN;
    if (is_time)
        ax_recording_note(reader,
                          "its first column is taken as the time in seconds; --time-column none keeps it");
    else if (is_even && !signal->auxiliary)
        ax_recording_note(reader,
                          "its first column only counts up, but is read as a channel; --time-column %zu "
                          "makes it the time",
                          first);
    return AX_OK;
}

static ax_status find_time_column(ax_recording *reader, ax_table *table, double rate)
{
    const char *name = reader->options.time_column;
    if (name)
        return strcmp(name, "none") == 0 ? AX_OK : find_named_column(reader, table, name);
    for (size_t i = 0; i < reader->signal_count; i++) {
        ax_recorded_signal *signal = &reader->signals[i];
        double scale;
        if (table->kinds[i] != AX_COLUMN_NUMBERS || !signal->label ||
            !ax_label_is_time(signal->label, &scale))
            continue;
        /* A later column called T is more likely a temperature. */
        if (strlen(signal->label) == 1 && i > 0 && !reader->signals[0].auxiliary &&
            !reader->signals[0].unreadable)
            continue;
        signal->auxiliary = true;
        if (table->time_column == AX_NO_COLUMN)
            table->time_column = i;
    }
    for (size_t i = 0; i < reader->signal_count && table->time_column == AX_NO_COLUMN; i++)
        if (table->kinds[i] == AX_COLUMN_CLOCK)
            table->time_column = i;
    return table->time_column == AX_NO_COLUMN ? guess_unnamed_column(reader, table, rate) : AX_OK;
}

/* Leaves the scale 0 if nothing tells. */
static void find_time_scale(ax_recording *reader, ax_table *table, double rate)
{
    const ax_recorded_signal *signal = &reader->signals[table->time_column];
    double step = table->grid.step, first = table->grid.rows > 0 ? table->grid.stretches[0].first : 0,
           scale = 0;
    const char *unit = reader->options.time_unit ? reader->options.time_unit : signal->unit;
    if (!signal->label || !ax_label_is_time(signal->label, &scale) || (unit && seconds_in(unit) > 0))
        scale = unit ? seconds_in(unit) : 0;
    if (table->kinds[table->time_column] == AX_COLUMN_CLOCK)
        scale = 1;
    scale = scale > 0 ? scale : unit_that_agrees(step, rate);
    /* Unix time, from 2001 to 2096, has another size in each unit. */
    double units = pow(1e3, floor(log10(fmax(first, 1)) / 3) - 3); /* in a second */
    if (scale == 0 && units >= 1 && units <= 1e9 && first < 4e9 * units && step <= 2 * units)
        scale = 1 / units;
    /* Spreadsheets and MATLAB count dates in days, which could pass for seconds at a very high rate. */
    bool may_be_days = step < 1e-4 && ((first > 2e4 && first < 8e4) || (first > 7e5 && first < 8e5));
    table->time_scale = scale == 0 && step < 1 && !may_be_days ? 1 : scale;
}

/* A counter is trusted if nearly all of the sample's rows advance it alike. Most start over after 255. */
static void check_counter(ax_table *table, size_t column)
{
    size_t advances[3] = {0}, wraps = 0;
    double least = INFINITY, most = 0, last = NAN;
    for (const ax_sample_row *row = table->first_row; row < table->end; row++) {
        double count = row->cells[ax_size_min(column, row->count)].read.value, step = count - last;
        advances[step == 1 ? 1 : step == 2 ? 2 : 0] += isfinite(step) != 0;
        wraps += step < 0;
        least = fmin(least, last = count);
        most = fmax(most, count);
    }
    size_t step = advances[2] > advances[1] ? 2 : 1;
    table->counter_column = advances[step] > 4 * (advances[0] + advances[3 - step]) ? column : AX_NO_COLUMN;
    table->counter_step = (double)step;
    table->counter_period = wraps > 0 ? most - least + (double)step : fmax(256, most + (double)step);
}

ax_status ax_table_find_clock(ax_recording *reader, ax_table *table)
{
    const char *name = reader->options.time_column;
    double rate = reader->options.rate > 0 ? reader->options.rate : table->stated_rate;
    table->time_column = AX_NO_COLUMN;
    if (!reader->options.plain_array)
        AX_TRY(find_time_column(reader, table, rate));
    if (table->counter_column != AX_NO_COLUMN)
        check_counter(table, table->counter_column);
    if (table->time_column == AX_NO_COLUMN)
        return AX_OK;
    reader->signals[table->time_column].unreadable |= !table->device->counter || name;
    AX_TRY(fit_sample(reader, table, false));
    find_time_scale(reader, table, rate);
    /* Short runs of even times between long pauses are packets that were stamped on arrival, or else trials
     * with nothing recorded between them. A known rate tells which, and so does their pace. */
    double period = ax_time_grid_period_of_runs(&table->grid) * table->time_scale;
    if (isnan(period) || unit_that_agrees(table->grid.step, rate) > 0)
        return AX_OK;
    table->grid.step = 0;
    if (rate > 0 || (period > 0 && period <= LONGEST_PACKET))
        AX_TRY(fit_sample(reader, table, true));
    find_time_scale(reader, table, rate);
    return AX_OK;
}

static ax_status use_times(ax_recording *reader, ax_table *table, double *rate)
{
    const ax_time_grid *grid = &table->grid;
    size_t line = table->first_row->line.number;
    double scale = table->time_scale, fitted = ax_time_grid_rate(grid, scale > 0 ? scale : 1);
    if (*rate == 0 && fitted == 0)
        return ax_recording_fail(reader,
                                 "line %zu: the times from here on are too few or too uneven to give a "
                                 "rate; give --rate HZ",
                                 line);
    if (*rate == 0 && scale == 0)
        return ax_recording_fail(reader,
                                 "line %zu: the times advance by %g, in a unit that is not stated; give "
                                 "--time-unit s, ms, us, ns or day, or --rate HZ",
                                 line, grid->step);
    *rate = *rate > 0 ? *rate : fitted;
    double span = (double)grid->longest * grid->step * scale,
           parting = fabs(span - (double)grid->longest / *rate);
    if (fitted > 0 && scale > 0 &&
        (unit_that_agrees(grid->step * scale, *rate) == 1 || parting <= 7 * grid->stray * scale)) {
        reader->has_clock = table->kinds[table->time_column] != AX_COLUMN_CLOCK && !table->device->counter;
        if (grid->wanders)
            ax_recording_note(reader, "its clock wanders, and is typically %.2g s from the even rate",
                              grid->stray * scale);
        return AX_OK;
    }
    if (fitted > 0 && scale > 0 && reader->options.rate == 0 && !table->device->counter)
        return ax_recording_fail(reader, "says %g Hz, but its times give %g Hz; choose with --rate HZ", *rate,
                                 fitted);
    if (grid->rows > 1)
        ax_recording_note(reader, "its times do not advance at %g Hz, and are ignored", *rate);
    table->time_column = AX_NO_COLUMN;
    return AX_OK;
}

ax_status ax_table_settle_rate(ax_recording *reader, ax_table *table)
{
    double rate = reader->options.rate > 0 ? reader->options.rate : table->stated_rate;
    if (table->time_column != AX_NO_COLUMN && (table->counter_column == AX_NO_COLUMN || rate == 0))
        AX_TRY(use_times(reader, table, &rate));
    for (size_t i = 0; i < reader->signal_count; i++)
        reader->signals[i].rate = table->stated_rate > 0 ? table->stated_rate : rate;
    return AX_OK;
}
