/* A table in a text file. Its first lines are a sample, from which three steps work out how it is written:
 * its dialect, its columns and its clock. Every line, those included, is then read strictly by that. */
#ifndef AX_FORMATS_READ_TEXT_TABLE_H
#define AX_FORMATS_READ_TEXT_TABLE_H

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

typedef struct {
    ax_lines lines;
    ax_line *sample, *comments; /* the sample has no comments, and no blank line before its first row */
    size_t sample_count, comment_count;

    ax_dialect dialect;

    size_t first_row;      /* in the sample */
    ax_column_kind *kinds; /* one for each of the reader's signals, which are the columns */
    double stated_rate;    /* from a comment or a title, or 0 */
    bool is_openbci;

    size_t time_column;
    double time_scale;     /* seconds in one unit of that column */
    double time_tolerance; /* a row that is further than this from its place begins a new stretch */
    int time_digits;       /* the most significant digits that any time has shown */

    /* For reading. */
    size_t next_sample;
    double *values; /* of the row in hand, one for each column */
    bool has_row;
    size_t row_line;
    size_t empty_rows, first_empty_line; /* since the last row */
    bool noted_empty_rows;
    double origin, last_time, days;
} ax_table;

AX_MUST_CHECK ax_status ax_table_find_dialect(ax_recording *reader, ax_table *table);

/* Finds the header and the first row, and lists the columns as signals. */
AX_MUST_CHECK ax_status ax_table_find_columns(ax_recording *reader, ax_table *table);

/* For that step: reads the stated rate, and marks the columns of OpenBCI's that are no signals. */
AX_MUST_CHECK ax_status ax_table_read_preamble(ax_recording *reader, ax_table *table);

/* Finds the time column, if there is one, and gives every signal its rate. */
AX_MUST_CHECK ax_status ax_table_find_clock(ax_recording *reader, ax_table *table);

/* How far rounding to the column's significant digits can move a row at `time` from the stretch's grid. */
double ax_table_rounding(const ax_recording *reader, const ax_table *table, double time);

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
