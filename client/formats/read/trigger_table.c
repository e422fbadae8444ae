/* Reads triggers. A header names the columns; without one they are the time, then perhaps the start and end
 * of the period, then perhaps a value. */
#include "formats/read/trigger_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/text_table.h"

enum {
    MOST_COLUMNS = 64,
    MOST_TRIGGERS = 1 << 20,
};

typedef enum {
    TIME,
    START,
    END,
    VALUE,
    ROLES
} role;

typedef struct {
    ax_arena *arena;
    ax_error *error;
    char separator;
    size_t columns;          /* 0 before the first line */
    size_t column_of[ROLES]; /* AX_NO_COLUMN for none */
    double scale;            /* seconds in the unit of the times */
    const char *title;       /* the first cell of the last line that was no header */
    ax_trigger_table table;
} trigger_file;

static ax_status refuse(const trigger_file *file, const char *problem, const char *cell)
{
    return ax_error_set(file->error, AX_INVALID_ARGUMENT, "bad_file", "\"%.60s\" %s", cell, problem);
}

/* Whether a header's cell is one of `names`, however its words are joined or capitalised: "Trial Type" and
 * "trial_type" are both "trialtype". */
static bool is_named(const char *cell, const char *names)
{
    char letters[64] = "";
    for (size_t length = 0; *cell && length < sizeof letters - 1; cell++)
        if (!strchr(" _-.#\xC2\xA0", *cell))
            letters[length++] = *cell;
    return ax_word_is_among(letters, names);
}

static size_t find_column(const char **cells, size_t count, const char *names)
{
    for (size_t i = 0; i < count; i++)
        if (is_named(cells[i], names))
            return i;
    return AX_NO_COLUMN;
}

/* A table has many names for its labels. Where it has none of them, a lone spare column holds the labels. */
static void find_labels(trigger_file *file, const char **cells, size_t count)
{
    size_t *column = &file->column_of[VALUE], spare = AX_NO_COLUMN, spares = 0;
    static const char usual[] = "value label trialtype";
    *column = find_column(cells, count, usual);
    if (*column != AX_NO_COLUMN &&
        find_column(cells + *column + 1, count - *column - 1, usual) != AX_NO_COLUMN)
        file->table.note =
            "has more than one of the columns value, label and trial_type; the first gives the labels";
    if (*column == AX_NO_COLUMN)
        *column =
            find_column(cells, count, "description annotation condition event eventtype eventid marker code");
    for (size_t i = 0; i < count; i++) {
        if (i != file->column_of[TIME] && *cells[i] &&
            !is_named(cells[i], "start end duration sample index")) {
            spare = i;
            spares++;
        }
    }
    if (*column == AX_NO_COLUMN && spares == 1)
        *column = spare;
    if (*column == AX_NO_COLUMN && spares > 1)
        file->table.note = "has no column called value, label or trial_type, so its triggers have no labels";
}

/* "onset", "Onsets" or "Onset Time", perhaps with a unit as in "onset_ms". A number of samples is no time. */
static bool is_onset(const char *cell, double *scale)
{
    cell += strspn(cell, "# ");
    if (strncasecmp(cell, "onset", 5) != 0 || strcasestr(cell, "sample"))
        return false;
    char label[64];
    ax_text_format(label, sizeof label, "time %s", cell + 5);
    return ax_label_is_time(label, scale);
}

/* Takes the roles from a line if it names a column of times. */
static bool read_header(trigger_file *file, const char **cells, size_t count)
{
    size_t *time = &file->column_of[TIME];
    double scale = 0;
    *time = AX_NO_COLUMN;
    for (size_t i = 0; i < count && *time == AX_NO_COLUMN; i++)
        *time = is_onset(cells[i], &scale) ? i : AX_NO_COLUMN;
    file->table.counts_samples = *time != AX_NO_COLUMN;
    for (size_t i = 0; i < count && *time == AX_NO_COLUMN; i++)
        *time = ax_label_is_time(cells[i], &scale) ? i : AX_NO_COLUMN;
    if (*time == AX_NO_COLUMN)
        return false;
    file->scale = scale > 0 ? scale : 1;
    file->column_of[START] = find_column(cells, count, "start");
    file->column_of[END] = find_column(cells, count, "end");
    find_labels(file, cells, count);
    return true;
}

/* Sets `columns`, unless the line is a title. */
static ax_status find_roles(trigger_file *file, const char **cells, size_t count, bool *is_row)
{
    double number;
    *is_row = ax_parse_either_mark(cells[0], &number);
    if (!*is_row && !read_header(file, cells, count)) {
        file->title = cells[0];
        return AX_OK;
    }
    file->columns = count;
    if (!*is_row)
        return (file->column_of[START] == AX_NO_COLUMN) == (file->column_of[END] == AX_NO_COLUMN)
                   ? AX_OK
                   : refuse(file, "begins a header that needs both of start and end, or neither", cells[0]);
    if (file->title)
        return refuse(file, "begins the line before it, which has no column called time or onset",
                      file->title);
    if (count > ROLES)
        return refuse(file, "begins a row of more than four cells, which needs a header", cells[0]);
    file->column_of[TIME] = 0;
    file->column_of[START] = count >= 3 ? 1 : AX_NO_COLUMN;
    file->column_of[END] = count >= 3 ? 2 : AX_NO_COLUMN;
    file->column_of[VALUE] = count % 2 == 0 ? count - 1 : AX_NO_COLUMN;
    return AX_OK;
}

static ax_status add_trigger(trigger_file *file, const char **cells)
{
    axdsp_trigger trigger = {.has_timestamp = true, .has_period = file->column_of[START] != AX_NO_COLUMN};
    double *numbers[] = {&trigger.timestamp, &trigger.period[0], &trigger.period[1]};
    for (role each = TIME; each <= END; each++)
        if (file->column_of[each] != AX_NO_COLUMN &&
            !ax_parse_either_mark(cells[file->column_of[each]], numbers[each]))
            return refuse(file, "is not a number of seconds", cells[file->column_of[each]]);
    trigger.timestamp *= file->scale;
    if (file->column_of[VALUE] != AX_NO_COLUMN)
        trigger.value = (axdsp_value){.kind = AXDSP_VALUE_TEXT, .text = cells[file->column_of[VALUE]]};
    if (file->table.count == MOST_TRIGGERS)
        return refuse(file, "is one trigger too many", cells[0]);
    if (!(file->table.triggers = ax_arena_grow(file->arena, file->table.triggers, file->table.count,
                                               sizeof trigger, file->error)))
        return file->error->code;
    file->table.triggers[file->table.count++] = trigger;
    return AX_OK;
}

/* Whether a line below the header gives units, as "ms" or "-" under the times does. */
static bool read_units(trigger_file *file, const char **cells)
{
    const char *unit = cells[file->column_of[TIME]];
    char label[64];
    double scale = 0;
    ax_text_format(label, sizeof label, "time %s", unit);
    bool is_unit = strcmp(unit, "-") == 0 || (ax_label_is_time(label, &scale) && scale > 0);
    file->scale = is_unit && scale > 0 ? scale : file->scale;
    return is_unit;
}

static ax_status read_line(trigger_file *file, const char *line)
{
    /* MNE writes its header as a comment. */
    bool is_header = file->columns == 0 && strncmp(line, "# onset,", 8) == 0;
    if ((ax_line_is_comment(line) && !is_header) || !line[strspn(line, " \t,;")])
        return AX_OK;
    /* A lone column that has a header may hold decimal commas. */
    double scale;
    if (file->columns == 0)
        file->separator = strchr(line, '\t')               ? '\t'
                          : strchr(line, ';')              ? ';'
                          : strchr(line, ',')              ? ','
                          : strchr(line, '|')              ? '|'
                          : ax_label_is_time(line, &scale) ? '\0'
                                                           : ' ';
    const char *cells[MOST_COLUMNS] = {""}, *cursor = line;
    size_t count = 0;
    for (ax_cell cell; count < MOST_COLUMNS && ax_next_cell(&cursor, file->separator, &cell); count++)
        if (!(cells[count] =
                  ax_undouble_quotes(ax_clean_text(file->arena, cell.text, cell.length, file->error))))
            return file->error->code;
    bool is_row = true;
    if (file->columns == 0) {
        double number;
        if (count == 2 && file->separator == ',' && ax_parse_either_mark(line, &number))
            return refuse(file, "may be one time, or a time and a value; add a header such as time,value",
                          line);
        AX_TRY(find_roles(file, cells, count, &is_row));
    }
    if (!is_row)
        return AX_OK;
    if (count != file->columns)
        return refuse(file, "has another number of cells than the first line", line);
    return file->table.count == 0 && read_units(file, cells) ? AX_OK : add_trigger(file, cells);
}

static ax_status read_lines(trigger_file *file, ax_lines *lines)
{
    for (;;) {
        ax_line line;
        AX_TRY(ax_lines_next(lines, &line, file->error));
        if (!line.text)
            return file->table.count > 0 ? AX_OK
                                         : ax_error_set(file->error, AX_INVALID_ARGUMENT, "bad_file",
                                                        "has no row that begins with a time, or lies below a "
                                                        "column called time or onset");
        if (read_line(file, line.text) != AX_OK)
            return ax_error_prefix(file->error, "line %zu: ", line.number);
    }
}

static int compare_times(const void *a, const void *b)
{
    const axdsp_trigger *first = a, *second = b;
    return (first->timestamp > second->timestamp) - (first->timestamp < second->timestamp);
}

ax_status ax_read_trigger_table(const char *path, ax_arena *arena, ax_trigger_table *table, ax_error *error)
{
    trigger_file file = {arena, error, .scale = 1};
    ax_source source = {0};
    ax_lines lines = {.source = &source, .joins_quotes = true};
    ax_status status = ax_source_open(&source, path, error);
    if (status == AX_OK)
        status = read_lines(&file, &lines);
    ax_lines_free(&lines);
    ax_source_close(&source);
    if (status != AX_OK)
        return ax_error_prefix(error, "%s: ", path);
    qsort(file.table.triggers, file.table.count, sizeof *file.table.triggers, compare_times);
    *table = file.table;
    return AX_OK;
}
