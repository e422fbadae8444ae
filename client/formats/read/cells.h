/* Cuts a line of a table into cells, and reads what a cell holds. */
#ifndef AX_FORMATS_READ_CELLS_H
#define AX_FORMATS_READ_CELLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char separator; /* ' ' is any run of spaces and tabs, and '\0' means one cell a line */
    char decimal;   /* '.' or ',' */
    bool grouping;  /* the other mark, a space or an apostrophe may part the thousands */
} ax_dialect;

/* Without its quotes and the spaces around it. It lies within a line that ends with a NUL. */
typedef struct {
    const char *text;
    size_t length;
} ax_cell;

/* Takes the cell at `*cursor`, which starts at the line. Returns false when there are no more. */
bool ax_next_cell(const char **cursor, char separator, ax_cell *cell);

/* Makes each doubled quote in a copy of a cell a single one, and returns `text`. */
char *ax_undouble_quotes(char *text);

typedef enum {
    AX_CELL_EMPTY,   /* its value is NaN */
    AX_CELL_MISSING, /* NA, null and the like: NaN too */
    AX_CELL_NUMBER,
    AX_CELL_CLOCK, /* a time of day, perhaps after a date: its value is in seconds */
    AX_CELL_TEXT,
} ax_cell_kind;

typedef struct { /* small enough to be returned in registers */
    double value;
    int16_t decimals; /* the last digit stands for 10^-decimals */
    int16_t digits;   /* of a number, from the first that is not 0 */
    uint8_t kind;     /* an ax_cell_kind */
    bool has_mark, grouped;
    bool proves_mark; /* its decimal mark cannot be taken for one that parts thousands */
} ax_cell_value;

ax_cell_value ax_read_cell(ax_cell cell, ax_dialect dialect);

/* A cell of a line, which is empty if the line is shorter. */
ax_cell ax_cell_at(const char *line, char separator, size_t column);

/* How many cells of each kind a line has. */
typedef struct {
    size_t cells, of_kind[AX_CELL_TEXT + 1];
} ax_line_census;
ax_line_census ax_count_cells(const char *line, ax_dialect dialect);

/* Reads a finite number from a header, whose writer may have used a decimal comma. */
bool ax_parse_either_mark(const char *text, double *number);

#endif
