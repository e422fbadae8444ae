/* Finds a table's time column, and from its rounded, jittering or broken times the sampling rate. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/measure.h"
#include "formats/common/system.h"
#include "formats/read/text_table.h"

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

/* All in the column's own unit. */
typedef struct {
    double step;   /* from one row to the next; 0 if the times do not advance */
    double doubt;  /* how far the true step may be from that */
    double jitter; /* how far the times stray from an even grid */
    double first, resolution;
    size_t breaks, steps;
} time_fit;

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

static bool agrees(const time_fit *fit, double scale, double rate)
{
    return fabs(fit->step - 1 / (rate * scale)) <= fmax(fit->doubt, 0.01 * fit->step);
}

/* Fits a line by least squares to each unbroken stretch, with one slope for all. */
static void fit_stretches(const double *times, size_t count, double typical, double limit, time_fit *fit)
{
    double products = 0, squares = 0;
    size_t longest = 1;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t first = 0, end; first < count; first = end) {
            for (end = first + 1; end < count && fabs(times[end] - times[end - 1] - typical) <= limit;)
                end++;
            double middle = (double)(end - first - 1) / 2;
            for (size_t i = first; i < end; i++) {
                double rows = (double)(i - first), elapsed = times[i] - times[first];
                products += (rows - middle) * elapsed;
                squares += (rows - middle) * (rows - middle);
                if (pass == 1)
                    fit->jitter = fmax(fit->jitter, fabs(elapsed - rows * fit->step));
            }
            fit->breaks += pass == 0 && end < count;
            longest = ax_size_max(longest, end - first - 1);
        }
        if (pass == 0)
            fit->step = squares > 0 ? products / squares : 0;
    }
    fit->doubt = 2 * fit->jitter / (double)longest + 1e-13 * fabs(fit->step);
}

/* Short runs of close times between long pauses are either packets that were stamped on arrival, or trials
 * with nothing recorded between them. Only a known rate can tell, unless the times in a run are all one. */
static void consider_packets(const double *times, const double *sorted_steps, double rate, time_fit *fit)
{
    if (fit->breaks < 5)
        return;
    double pause = sorted_steps[fit->steps - 1 - fit->breaks / 2];
    time_fit packets = {.first = fit->first, .resolution = fit->resolution, .steps = fit->steps};
    fit_stretches(times, fit->steps + 1, 0, 2 * pause, &packets);
    if (fit->step > packets.step / 10)
        return;
    bool has_rate = false;
    for (size_t i = 0; rate > 0 && i < AX_COUNT(time_units); i++)
        has_rate |= agrees(&packets, time_units[i].seconds, rate);
    if (has_rate || fit->step <= 0)
        *fit = packets;
    else if (rate == 0)
        fit->breaks = fit->steps;
}

static ax_status fit_column(ax_recording *reader, const ax_table *table, size_t column, double rate,
                            time_fit *fit)
{
    double *times = ax_recording_alloc(reader, 2 * table->sample_count, sizeof *times);
    if (!times)
        return reader->error->code;
    double *steps = times + table->sample_count;
    size_t count = 0;
    int decimals = 0;
    for (size_t i = table->first_row; i < table->sample_count; i++) {
        ax_cell_value time = ax_read_cell(ax_table_cell(table, &table->sample[i], column), table->dialect);
        if (isfinite(time.value))
            times[count++] = time.value;
        decimals = time.decimals > decimals ? time.decimals : decimals;
    }
    *fit = (time_fit){.resolution = pow(10, -decimals), .first = times[0], .steps = count ? count - 1 : 0};
    if (count < 2)
        return AX_OK;
    for (size_t i = 0; i < fit->steps; i++)
        steps[i] = times[i + 1] - times[i];
    ax_sort_numbers(steps, fit->steps);
    /* Devices stamp whole packets at once, and a coarse clock repeats itself: then a long step is usual. */
    double median = steps[(fit->steps - 1) / 2], low = steps[fit->steps / 10];
    double high = steps[fit->steps - 1 - fit->steps / 50], limit = median / 2;
    if (low < median / 2 || steps[fit->steps - 1 - fit->steps / 10] > 1.5 * median)
        limit = 2 * (fit->steps >= 50 && high > 2 * median ? high : fmax(median, fit->resolution));
    if (median <= 0 && limit < fit->resolution)
        limit = 1.5 * fit->resolution;
    fit_stretches(times, count, median, fit->steps < 10 && low > 0 ? median / 2 : limit, fit);
    consider_packets(times, steps, rate, fit);
    return AX_OK;
}

static double round_to_digits(double number, int digits)
{
    char text[40];
    snprintf(text, sizeof text, "%.*e", digits - 1, number);
    return strtod(text, NULL);
}

/* The plainest rate or period that the times allow, so that steps of 0.004 and 0.003 give 256 Hz. */
static double plainest_rate(double step, double doubt)
{
    for (int digits = 1; digits < 15; digits++) {
        double rate = round_to_digits(1 / step, digits), period = round_to_digits(step, digits);
        if (fabs(1 / rate - step) <= doubt)
            return rate;
        if (fabs(period - step) <= doubt && doubt < 1e-9 * step)
            return 1 / period;
    }
    return 1 / step;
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
    time_fit fit;
    AX_TRY(fit_column(reader, table, first, rate, &fit));
    bool is_even =
        fit.steps >= 2 && fit.step > 0 && fit.breaks <= fit.steps / 20 && fit.jitter < fit.step / 2;
    bool named = signal->label && *signal->label;
    if (is_even && !named && fit.resolution < 1 && (rate > 0 ? agrees(&fit, 1, rate) : fit.step < 1)) {
        table->time_column = first;
        ax_recording_note(reader,
                          "its first column is taken as the time in seconds; --time-column none keeps it");
    } else if (is_even && !signal->auxiliary) {
        ax_recording_note(
            reader,
            "its first column only counts up, but is read as a channel; --time-column %zu makes it the time",
            first);
    }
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
static void find_time_scale(const ax_recording *reader, ax_table *table, const time_fit *fit, double rate)
{
    const ax_recorded_signal *signal = &reader->signals[table->time_column];
    if (signal->label && !ax_label_is_time(signal->label, &table->time_scale))
        table->time_scale = 0;
    if (signal->unit && seconds_in(signal->unit) > 0)
        table->time_scale = seconds_in(signal->unit);
    if (reader->options.time_unit)
        table->time_scale = seconds_in(reader->options.time_unit);
    if (table->kinds[table->time_column] == AX_COLUMN_CLOCK)
        table->time_scale = 1;
    for (size_t i = 0; table->time_scale == 0 && rate > 0 && i < AX_COUNT(time_units); i++)
        if (agrees(fit, time_units[i].seconds, rate))
            table->time_scale = time_units[i].seconds;
    /* Spreadsheets and MATLAB count dates in days, which could pass for seconds at a very high rate. */
    bool may_be_days = fit->step < 1e-4 &&
                       ((fit->first > 2e4 && fit->first < 8e4) || (fit->first > 7e5 && fit->first < 8e5));
    if (table->time_scale == 0 && fit->step < 1 && !may_be_days)
        table->time_scale = 1;
}

static ax_status use_time_column(ax_recording *reader, ax_table *table, double *rate)
{
    time_fit fit;
    AX_TRY(fit_column(reader, table, table->time_column, *rate, &fit));
    find_time_scale(reader, table, &fit, *rate);
    size_t line = table->sample[table->first_row].number;
    double scale = table->time_scale;
    bool regular = fit.step > 0 && fit.breaks <= fit.steps / 4 && fit.doubt <= fit.step / 10;
    if (*rate == 0 && !regular)
        return ax_recording_fail(reader,
                                 "line %zu: the times from here on are too few or too uneven to give a "
                                 "rate; give --rate HZ",
                                 line);
    if (*rate == 0 && scale == 0)
        return ax_recording_fail(reader,
                                 "line %zu: the times advance by %g, in a unit that is not stated; give "
                                 "--time-unit s, ms, us, ns or day, or --rate HZ",
                                 line, fit.step);
    if (*rate == 0)
        *rate = plainest_rate(fit.step * scale, fit.doubt * scale);
    if (regular && scale > 0 && agrees(&fit, scale, *rate)) {
        double drift = fabs(fit.step * scale - 1 / *rate) * (double)fit.steps;
        table->time_tolerance = fmax(0.5 / *rate, 2 * fit.jitter * scale + fmin(drift, 0.25 / *rate));
        reader->has_clock = table->kinds[table->time_column] != AX_COLUMN_CLOCK;
        return AX_OK;
    }
    if (regular && scale > 0 && reader->options.rate == 0)
        return ax_recording_fail(reader, "says %g Hz, but its times give %g Hz; choose with --rate HZ", *rate,
                                 1 / (fit.step * scale));
    if (fit.steps > 0)
        ax_recording_note(reader, "its times do not advance at %g Hz, and are ignored", *rate);
    table->time_column = AX_NO_COLUMN;
    return AX_OK;
}

/* What the last digit of a time stands for, in seconds. The cell itself does not tell, since %g prints
 * 100.000 as 100. */
static double resolution_at(const ax_table *table, double time)
{
    if (time == 0)
        return 0;
    double magnitude = floor(log10(fabs(time / table->time_scale)) + 1e-14);
    return pow(10, magnitude + 1 - table->time_digits) * table->time_scale;
}

double ax_table_rounding(const ax_recording *reader, const ax_table *table, double time)
{
    if (table->time_digits == 0)
        return 0;
    double here = resolution_at(table, time), at_anchor = resolution_at(table, reader->anchor_time);
    /* If a sample lasts a whole number of last digits, all times are rounded alike. */
    double digits_a_sample = 1 / (reader->rate * fmax(here, at_anchor));
    if (digits_a_sample > 0.5 && fabs(digits_a_sample - round(digits_a_sample)) < 1e-9)
        return 0;
    return (here + at_anchor) / 2 * (1 + 1e-3);
}

ax_status ax_table_find_clock(ax_recording *reader, ax_table *table)
{
    double rate = reader->options.rate > 0 ? reader->options.rate : table->stated_rate;
    table->time_column = AX_NO_COLUMN;
    /* OpenBCI's times say when a packet reached the computer, not when it was sampled. */
    if (!reader->options.plain_array && (!table->is_openbci || reader->options.time_column))
        AX_TRY(find_time_column(reader, table, rate));
    AX_TRY(ax_table_check_shape(reader, table));
    if (table->time_column != AX_NO_COLUMN) {
        reader->signals[table->time_column].unreadable = true;
        AX_TRY(use_time_column(reader, table, &rate));
    }
    for (size_t i = 0; i < reader->signal_count; i++)
        reader->signals[i].rate = table->stated_rate > 0 ? table->stated_rate : rate;
    return AX_OK;
}
