/* A table in a text file. Its first lines are a sample, from which the steps below work out, in their order,
 * how it is written. Every line, those included, is then read strictly by that. */
#ifndef AX_FORMATS_READ_TEXT_TABLE_H
#define AX_FORMATS_READ_TEXT_TABLE_H

#include "formats/common/time_grid.h"
#include "formats/read/cells.h"
#include "formats/read/choose.h"
#include "formats/read/lines.h"

#define AX_NO_COLUMN SIZE_MAX

typedef enum {
    AX_COLUMN_NUMBERS,
    AX_COLUMN_CLOCK,
    AX_COLUMN_TEXT,
    AX_COLUMN_PADDING, /* has no name and no values, as after a trailing separator */
} ax_column_kind;

/* How the program of a headset lays out its tables. Its signals are in microvolts. */
typedef struct {
    const char *sign;                  /* text that its first lines hold; NULL for any other table */
    const char *signals, *markers;     /* patterns for the names of columns, between spaces */
    const char *rate_key, *labels_key; /* in a title, these precede the rate and the names of the columns */
    const char *count_key;             /* and this the number of signals, where the columns have no names */
    const char
        *counter; /* patterns for the name of its packet counter; with no names, that is the first column */
    bool has_event_rows; /* which hold no sample; the others lack the last cell */
} ax_device;

typedef struct {
    char *text;
    ax_cell_value read;
} ax_sample_cell;

/* A line of the sample, cut into cells. Two more follow them, which are empty: a device may add the first to
 * the row, and the next stands for any column beyond it. */
typedef struct {
    ax_line line;
    ax_sample_cell *cells;
    size_t count, of_kind[AX_CELL_TEXT + 1];
} ax_sample_row;

typedef struct {
    ax_lines lines;
    ax_sample_row *sample, *first_row, *end; /* it has no comments, and no blank line before its first row */
    ax_line *comments;
    size_t comment_count;

    ax_dialect dialect;
    const ax_device *device;
    const char *device_labels;
    ax_column_kind *kinds; /* one for each of the reader's signals, which are the columns */
    double stated_rate;    /* from a comment or a title, or 0 */

    size_t time_column;
    double time_scale;              /* seconds in one unit of that column */
    double origin, last_time, days; /* for times of day */
    ax_time_grid grid;
    size_t next_stretch;
    double drift, rows_astray; /* of the times from the grid */
    size_t counter_column;     /* AX_NO_COLUMN unless a counter shows the gaps */
    double counter_step, counter_period;
    double last_count, last_stamp;

    const ax_sample_row *next_sample;
    ax_line row;          /* in hand */
    ax_cell_value *cells; /* of that row, in the columns that are wanted */
    bool has_row, is_placed, follows_gap;
    double row_time;                     /* in seconds, if it follows a gap */
    size_t empty_rows, first_empty_line; /* since the last row */
    bool noted_empty_rows, noted_drift;
} ax_table;

/* 1. Finds the separator and the decimal mark, and cuts the sample into cells by them. */
AX_MUST_CHECK ax_status ax_table_find_dialect(ax_recording *reader, ax_table *table);

/* 2. Finds which device wrote the table, if any. */
void ax_table_find_device(ax_table *table);

/* 3. Finds the header and the first row, and lists the columns as signals. */
AX_MUST_CHECK ax_status ax_table_find_columns(ax_recording *reader, ax_table *table);

/* 4. Reads the stated rate, and tells the signals from the other columns. */
AX_MUST_CHECK ax_status ax_table_assign_roles(ax_recording *reader, ax_table *table);

/* 5. Finds the time column, if there is one, and fits `grid` to the sample's times. */
AX_MUST_CHECK ax_status ax_table_find_clock(ax_recording *reader, ax_table *table);

/* 6. Refuses a table whose rows are not the samples in order, and notes one that may be such. */
AX_MUST_CHECK ax_status ax_table_check_shape(ax_recording *reader, const ax_table *table);

/* 7. Once `grid` is fitted to all the times that can be had, gives every signal its rate. */
AX_MUST_CHECK ax_status ax_table_settle_rate(ax_recording *reader, ax_table *table);

/* The time in a row's cell, in its column's unit, or NaN. Each pass over the table gives it the rows in
 * order. */
double ax_table_next_time(ax_table *table, const ax_cell_value *cell, bool is_first);

/* Sets `follows_gap` if the row in hand, which is number `row`, is the first or follows a gap. */
AX_MUST_CHECK ax_status ax_table_find_gap(ax_recording *reader, ax_table *table, uint64_t row);

double ax_table_place_time(const ax_recording *reader, double time, bool counts_samples);

/* Whether a label names a time column. If so, stores the seconds in its unit, or 0 if it names none. */
bool ax_label_is_time(const char *label, double *scale);

#endif
