/* A table in a text file. Its first lines are a sample, from which the steps below work out, in their order,
 * how it is written. Every line, those included, is then read strictly by that. */
#ifndef AX_FORMATS_READ_TEXT_TABLE_H
#define AX_FORMATS_READ_TEXT_TABLE_H

#include "formats/read/cells.h"
#include "formats/read/choose.h"
#include "formats/read/lines.h"
#include "formats/read/time_grid.h"

#define AX_NO_COLUMN SIZE_MAX

typedef enum {
    AX_COLUMN_NUMBERS,
    AX_COLUMN_CLOCK,
    AX_COLUMN_TEXT,
    AX_COLUMN_PADDING, /* has no name and no values, as after a trailing separator */
} ax_column_kind;

/* How the program of a headset lays out its tables. The signals are in microvolts. */
typedef struct {
    const char *sign;              /* text that its first lines hold; NULL for any other table */
    const char *signals, *markers; /* patterns for the names of columns, between spaces */
    const char *rate_key, *count_key,
        *labels_key;     /* in a title, these precede the rate, and the number and names of columns */
    bool counts_packets; /* in its first column */
    bool has_event_rows; /* which hold no sample */
} ax_device;

typedef struct {
    ax_lines lines;
    ax_line *sample, *comments; /* the sample has no comments, and no blank line before its first row */
    size_t sample_count, comment_count;

    ax_dialect dialect;

    size_t first_row;      /* in the sample */
    ax_column_kind *kinds; /* one for each of the reader's signals, which are the columns */
    double stated_rate;    /* from a comment or a title, or 0 */
    const ax_device *device;
    const char *device_labels;

    size_t time_column;
    double time_scale;              /* seconds in one unit of that column */
    double origin, last_time, days; /* for times of day */
    ax_time_grid grid;
    size_t next_stretch;
    double drift; /* of the times from the grid, beyond the rows that it was fitted to */
    double counter_step, counter_period, last_count,
        last_stamp; /* the step is 0 if no counter shows the gaps */

    /* For reading. */
    size_t next_sample;
    ax_line row;    /* in hand */
    double *values; /* of that row, one for each column */
    bool has_row, is_placed, starts_stretch;
    double row_time;                     /* if it starts one */
    size_t empty_rows, first_empty_line; /* since the last row */
    bool noted_empty_rows;
} ax_table;

AX_MUST_CHECK ax_status ax_table_find_dialect(ax_recording *reader, ax_table *table);

AX_MUST_CHECK ax_status ax_table_find_device(ax_recording *reader, ax_table *table);

/* Finds the header and the first row, and lists the columns as signals. */
AX_MUST_CHECK ax_status ax_table_find_columns(ax_recording *reader, ax_table *table);

/* For that step: reads the stated rate, and tells a device's signals from its other columns. */
AX_MUST_CHECK ax_status ax_table_read_preamble(ax_recording *reader, ax_table *table);

/* Finds the time column, if there is one, and fits `grid` to the sample's times. */
AX_MUST_CHECK ax_status ax_table_find_clock(ax_recording *reader, ax_table *table);

void ax_table_find_counter(ax_table *table);

/* Once `grid` is fitted to all the times that can be had, gives every signal its rate. */
AX_MUST_CHECK ax_status ax_table_settle_rate(ax_recording *reader, ax_table *table);

/* The time of the next row, in its column's unit, or NaN. A row must be given only once in each pass. */
double ax_table_next_time(ax_table *table, const ax_line *line, bool is_first);

/* Whether the row in hand, which is number `row`, is the first or follows a gap. If so, `*time` turns from
 * what ax_table_next_time gave into its time on the grid, in seconds. */
bool ax_table_starts_stretch(const ax_recording *reader, ax_table *table, uint64_t row, double *time);

double ax_table_place_time(const ax_recording *reader, double time, bool counts_samples);

/* Refuses a table whose rows are not the samples in order, and notes one that may be such. */
AX_MUST_CHECK ax_status ax_table_check_shape(ax_recording *reader, const ax_table *table);

/* A cell of a line, which is empty if the line is shorter, and the number or time in it, or NaN. */
ax_cell ax_table_cell(const ax_table *table, const ax_line *line, size_t column);
double ax_table_value(const ax_table *table, const ax_line *line, size_t column);

/* Whether a label names a time column. If so, stores the seconds in its unit, or 0 if it names none. */
bool ax_label_is_time(const char *label, double *scale);

/* How many cells of each kind a line has, indexed by ax_cell_kind. */
typedef struct {
    size_t cells, of_kind[AX_CELL_TEXT + 1];
} ax_line_census;
ax_line_census ax_count_cells(const char *line, ax_dialect dialect);

#endif
