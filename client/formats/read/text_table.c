/* CSV, TSV and other text tables: takes the sample, then reads the rows. */
#include "formats/read/text_table.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/system.h"

enum {
    SAMPLE_LINES = 4096,
    SAMPLE_BYTES = 1 << 20,
    LEAST_SAMPLE_LINES = 32, /* of long lines, or from a pipe that is slow to deliver */
    MOST_COMMENTS = 256,
    SECONDS_IN_A_DAY = 86400,
};

static const double PATIENCE = 1; /* seconds for which a pipe may hold up the sample */

static ax_status keep_line(ax_recording *reader, ax_line **lines, size_t *count, ax_line line)
{
    line.text = ax_arena_substring(&reader->arena, line.text, line.length, reader->error);
    *lines = ax_arena_grow(&reader->arena, *lines, *count, sizeof line, reader->error);
    if (!line.text || !*lines)
        return reader->error->code;
    (*lines)[(*count)++] = line;
    return AX_OK;
}

static ax_status take_sample(ax_recording *reader, ax_table *table)
{
    double deadline = ax_now() + PATIENCE;
    for (size_t bytes = 0; table->sample_count < SAMPLE_LINES;) {
        bool is_slow = !reader->source.seekable && table->lines.unread_size == 0 && ax_now() > deadline;
        if (table->sample_count >= LEAST_SAMPLE_LINES && (bytes > SAMPLE_BYTES || is_slow))
            break;
        ax_line line;
        table->lines.joins_quotes = table->lines.number >= reader->options.skip_lines;
        AX_TRY(ax_lines_next(&table->lines, &line, reader->error));
        if (!line.text)
            break;
        if (line.number <= reader->options.skip_lines || (line.length == 0 && table->sample_count == 0))
            continue;
        if (!ax_line_is_comment(line.text))
            AX_TRY(keep_line(reader, &table->sample, &table->sample_count, line));
        else if (table->comment_count < MOST_COMMENTS)
            AX_TRY(keep_line(reader, &table->comments, &table->comment_count, line));
        bytes += line.length;
    }
    return table->sample_count > 0 ? AX_OK : ax_recording_fail(reader, "has no rows");
}

static ax_status open_table(ax_recording *reader)
{
    ax_table *table = reader->state = ax_recording_alloc(reader, 1, sizeof *table);
    if (!table)
        return reader->error->code;
    table->lines.source = &reader->source;
    AX_TRY(take_sample(reader, table));
    AX_TRY(ax_table_find_dialect(reader, table));
    AX_TRY(ax_table_find_columns(reader, table));
    AX_TRY(ax_table_find_clock(reader, table));
    AX_TRY(ax_recording_choose(reader));
    reader->stored_dtype = AX_F64;
    table->next_sample = table->first_row;
    if (!(table->values = ax_recording_alloc(reader, reader->signal_count, sizeof *table->values)))
        return reader->error->code;
    /* From here on, a column that nobody wants may hold anything. */
    for (size_t i = 0; i < reader->signal_count; i++)
        if (i != table->time_column && table->kinds[i] != AX_COLUMN_PADDING)
            table->kinds[i] = AX_COLUMN_TEXT;
    for (size_t i = 0; i < reader->width; i++)
        table->kinds[reader->chosen[i]] = AX_COLUMN_NUMBERS;
    return AX_OK;
}

static ax_status refuse_cell(ax_recording *reader, const ax_table *table, size_t column, ax_cell cell)
{
    ax_dialect other = table->dialect;
    other.decimal = other.decimal == '.' ? ',' : '.';
    const char *problem = "is not a number";
    if (column >= reader->signal_count || table->kinds[column] == AX_COLUMN_PADDING)
        problem = "lies outside the table's columns";
    else if (column == table->time_column)
        problem = "is not a time";
    else if (ax_read_cell(cell, other).kind == AX_CELL_NUMBER)
        problem = "has another decimal mark than the rest; give --decimal if it is the right one";
    else if (!reader->options.plain_array && !reader->signals[column].label &&
             table->next_sample == table->first_row + 1)
        problem = "is not a number; if the line is a header, give --header yes";
    const char *text = ax_recording_text(reader, cell.text, ax_size_min(cell.length, 60));
    return ax_recording_fail(reader, "line %zu, column %zu: \"%s\" %s", table->row_line, column + 1,
                             text ? text : "", problem);
}

/* Sets `has_row` unless every cell is empty. */
static ax_status parse_row(ax_recording *reader, ax_table *table, const char *cursor)
{
    size_t column = 0;
    for (ax_cell cell; ax_next_cell(&cursor, table->dialect.separator, &cell); column++) {
        ax_column_kind kind = column < reader->signal_count ? table->kinds[column] : AX_COLUMN_PADDING;
        table->has_row |= cell.length > 0;
        if (kind == AX_COLUMN_TEXT || (kind == AX_COLUMN_PADDING && cell.length == 0))
            continue;
        ax_cell_value read = ax_read_cell(cell, table->dialect);
        bool is_missing = read.kind == AX_CELL_EMPTY || read.kind == AX_CELL_MISSING;
        if (kind == AX_COLUMN_PADDING ||
            (!is_missing && read.kind != (kind == AX_COLUMN_CLOCK ? AX_CELL_CLOCK : AX_CELL_NUMBER)))
            return refuse_cell(reader, table, column, cell);
        table->values[column] = read.value;
        if (column == table->time_column && read.digits > table->time_digits)
            table->time_digits = read.digits;
    }
    for (size_t i = column; table->has_row && i < reader->signal_count; i++)
        if (table->kinds[i] != AX_COLUMN_PADDING && table->kinds[i] != AX_COLUMN_TEXT)
            return ax_recording_fail(reader, "line %zu has %zu cells, but the other rows have %zu",
                                     table->row_line, column, reader->signal_count);
    return AX_OK;
}

/* An empty row could be a lost sample only if nothing else would show the loss: it has all of its cells,
 * and there is no time column. pandas writes a lost sample of a single column as "". */
static void pass_empty_row(const ax_recording *reader, ax_table *table, const ax_line *line)
{
    if (reader->signal_count == 1 && strcmp(line->text, "\"\"") == 0) {
        table->has_row = true;
    } else if (table->time_column == AX_NO_COLUMN &&
               ax_count_cells(line->text, table->dialect).cells >= reader->signal_count) {
        if (table->empty_rows++ == 0)
            table->first_empty_line = line->number;
    }
}

/* A recorder that was killed leaves a part of its last line. */
static ax_status settle_faulty_row(ax_recording *reader, ax_table *table)
{
    if (!table->lines.lacks_last_end || table->next_sample < table->sample_count)
        return reader->error->code;
    table->has_row = false;
    if (reader->options.allow_truncated)
        return ax_recording_truncated(reader, "line %zu breaks off", table->row_line);
    ax_text_append(reader->error->message, sizeof reader->error->message,
                   "; if the file breaks off there, --allow-truncated reads the lines before it");
    return reader->error->code;
}

static ax_status find_row(ax_recording *reader, ax_table *table)
{
    while (!table->has_row) {
        ax_line line;
        if (table->next_sample < table->sample_count)
            line = table->sample[table->next_sample++];
        else
            AX_TRY(ax_lines_next(&table->lines, &line, reader->error));
        if (!line.text)
            return AX_OK;
        if (ax_line_is_comment(line.text))
            continue;
        table->row_line = line.number;
        if (parse_row(reader, table, line.text) != AX_OK)
            return settle_faulty_row(reader, table);
        if (!table->has_row)
            pass_empty_row(reader, table, &line);
    }
    const char *policy = reader->options.empty_rows;
    if (table->empty_rows > 0 && !policy && !table->noted_empty_rows)
        ax_recording_note(reader,
                          "line %zu is empty and is skipped, like any other; if such lines are lost "
                          "samples, give --empty-rows nan",
                          table->first_empty_line);
    table->noted_empty_rows |= table->empty_rows > 0;
    if (!policy || strcmp(policy, "nan") != 0)
        table->empty_rows = 0;
    return AX_OK;
}

/* The time of the row in hand. Times of day count from the first row, and go on past midnight. */
static double row_time(ax_table *table, bool is_first)
{
    double time = table->values[table->time_column] * table->time_scale;
    if (table->kinds[table->time_column] != AX_COLUMN_CLOCK || !isfinite(time))
        return time;
    if (is_first)
        table->origin = table->last_time = time;
    table->days += time < table->last_time - SECONDS_IN_A_DAY / 2.0 && time < SECONDS_IN_A_DAY;
    table->last_time = time;
    return time - table->origin + table->days * SECONDS_IN_A_DAY;
}

/* Starts a new stretch at the row in hand if its time is off the grid. Returns false if the block must
 * end first. */
static bool follow_clock(ax_recording *reader, ax_table *table, size_t rows_taken)
{
    uint64_t row = reader->rows_read + rows_taken;
    double time = row_time(table, row == 0);
    double expected = reader->anchor_time + (double)(row - reader->anchor_row) / reader->rate;
    double stray = fabs(time - expected);
    if (row > 0 && (stray <= table->time_tolerance || stray <= ax_table_rounding(reader, table, time)))
        return true;
    if (rows_taken == 0)
        ax_recording_anchor(reader, time);
    return rows_taken == 0;
}

static ax_status read_table(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    ax_table *table = reader->state;
    double *out = ax_recording_room(reader, AX_ROOM_BLOCK, rows, reader->width * sizeof *out);
    if (!out)
        return reader->error->code;
    for (block->data = out; block->rows < rows; block->rows++) {
        if (reader->take_what_is_ready && block->rows > 0 && table->next_sample == table->sample_count &&
            table->lines.unread_size + reader->source.available <= 1 && ax_source_is_idle(&reader->source))
            break;
        AX_TRY(find_row(reader, table));
        if (!table->has_row)
            break;
        if (table->time_column != AX_NO_COLUMN) {
            if (!isfinite(table->values[table->time_column] * table->time_scale))
                return ax_recording_fail(reader, "line %zu has no time", table->row_line);
            if (!follow_clock(reader, table, block->rows))
                break;
        }
        for (size_t i = 0; i < reader->width; i++)
            *out++ = table->empty_rows > 0 ? NAN : table->values[reader->chosen[i]];
        table->has_row = table->empty_rows > 0;
        table->empty_rows -= table->has_row;
    }
    return AX_OK;
}

static void close_table(ax_recording *reader)
{
    ax_table *table = reader->state;
    ax_lines_free(&table->lines);
}

const ax_format ax_table_format = {
    .name = "text",
    .extensions = "csv tsv txt",
    .open = open_table,
    .read = read_table,
    .close = close_table,
};
