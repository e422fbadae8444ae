/* CSV, TSV and other text tables: takes the sample, then reads the rows. */
#include "formats/read/text_table.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/events.h"

enum {
    SAMPLE_LINES = 4096,
    SAMPLE_BYTES = 1 << 20,
    LEAST_SAMPLE_LINES = 32, /* of long lines, or from a pipe that is slow to deliver */
    MOST_COMMENTS = 256,
};

static const double PATIENCE = 1; /* seconds for which a pipe may hold up the sample */

static ax_status next_line(ax_recording *reader, ax_table *table, ax_line *line)
{
    table->lines.joins_quotes = table->lines.number >= reader->options.skip_lines;
    return ax_lines_next(&table->lines, line, reader->error);
}

static ax_status take_sample(ax_recording *reader, ax_table *table)
{
    double deadline = ax_now() + PATIENCE;
    table->end = table->sample = ax_recording_alloc(reader, SAMPLE_LINES, sizeof *table->sample);
    if (!table->sample || !(table->comments = ax_recording_alloc(reader, MOST_COMMENTS, sizeof(ax_line))))
        return reader->error->code;
    for (size_t bytes = 0, count = 0; count < SAMPLE_LINES; count = (size_t)(table->end - table->sample)) {
        bool is_slow = !reader->source.seekable && table->lines.unread_size == 0 && ax_now() > deadline;
        if ((count >= LEAST_SAMPLE_LINES && (bytes > SAMPLE_BYTES || is_slow)) ||
            (count > 3 && bytes > 4 * SAMPLE_BYTES))
            break;
        ax_line line;
        AX_TRY(next_line(reader, table, &line));
        if (!line.text)
            break;
        bool is_comment = ax_line_is_comment(line.text);
        if (line.number <= reader->options.skip_lines || (line.length == 0 && count == 0) ||
            (is_comment && table->comment_count == MOST_COMMENTS))
            continue;
        if (!(line.text = ax_arena_substring(&reader->arena, line.text, line.length, reader->error)))
            return reader->error->code;
        *(is_comment ? &table->comments[table->comment_count++] : &table->end++->line) = line;
        bytes += line.length;
    }
    return table->end > table->sample ? AX_OK : ax_recording_fail(reader, "has no rows");
}

/* Takes the next line that is no comment in hand, from the sample and then from the file. */
static ax_status next_row_line(ax_recording *reader, ax_table *table)
{
    if (table->next_sample < table->end) {
        table->row = table->next_sample++->line;
        return AX_OK;
    }
    do
        AX_TRY(next_line(reader, table, &table->row));
    while (table->row.text && ax_line_is_comment(table->row.text));
    return AX_OK;
}

static bool is_event_row(const ax_table *table)
{
    return table->device->has_event_rows &&
           ax_count_cells(table->row.text, table->dialect).of_kind[AX_CELL_NUMBER] == 0;
}

/* A file, unlike a pipe, is read twice: first only for its times. */
static ax_status fit_all_times(ax_recording *reader, ax_table *table)
{
    size_t sampled_lines = table->lines.number;
    if (table->time_column == AX_NO_COLUMN || !(table->grid.step > 0) || !reader->source.seekable)
        return AX_OK;
    ax_time_grid_start(&table->grid);
    for (table->next_sample = table->first_row; next_row_line(reader, table) == AX_OK && table->row.text;) {
        ax_cell_value cell = ax_read_cell(
            ax_cell_at(table->row.text, table->dialect.separator, table->time_column), table->dialect);
        double time = is_event_row(table) ? NAN : ax_table_next_time(table, &cell, table->grid.held == 0);
        if (isfinite(time))
            ax_time_grid_add(&table->grid, time);
    }
    ax_time_grid_finish(&table->grid); /* a line that cannot be read fails again, in its turn */
    ax_lines_free(&table->lines);
    table->lines.source = &reader->source;
    AX_TRY(ax_source_seek(&reader->source, 0, reader->error));
    do
        AX_TRY(next_line(reader, table, &table->row));
    while (table->row.text && table->lines.number < sampled_lines);
    return AX_OK;
}

static ax_status open_table(ax_recording *reader)
{
    ax_table *table = reader->state = ax_recording_alloc(reader, 1, sizeof *table);
    if (!table)
        return reader->error->code;
    table->lines.source = &reader->source;
    AX_TRY(take_sample(reader, table));
    AX_TRY(ax_table_find_dialect(reader, table));
    ax_table_find_device(table);
    AX_TRY(ax_table_find_columns(reader, table));
    AX_TRY(ax_table_assign_roles(reader, table));
    AX_TRY(ax_table_find_clock(reader, table));
    AX_TRY(ax_table_check_shape(reader, table));
    AX_TRY(fit_all_times(reader, table));
    AX_TRY(ax_table_settle_rate(reader, table));
    AX_TRY(ax_recording_choose(reader));
    reader->stored_dtype = AX_F64;
    table->next_sample = table->first_row;
    if (!(table->cells = ax_recording_alloc(reader, reader->signal_count, sizeof *table->cells)))
        return reader->error->code;
    /* From here on, a column that nobody wants may hold anything. */
    for (size_t i = 0; i < reader->signal_count; i++)
        if (i != table->time_column && i != table->counter_column && table->kinds[i] != AX_COLUMN_PADDING)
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
    return ax_recording_fail(reader, "line %zu, column %zu: \"%s\" %s", table->row.number, column + 1,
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
        if (kind == AX_COLUMN_PADDING)
            return refuse_cell(reader, table, column, cell);
        ax_cell_kind found = (table->cells[column] = ax_read_cell(cell, table->dialect)).kind;
        if (found > AX_CELL_MISSING && found != (kind == AX_COLUMN_CLOCK ? AX_CELL_CLOCK : AX_CELL_NUMBER))
            return refuse_cell(reader, table, column, cell);
    }
    for (size_t i = column; table->has_row && i < reader->signal_count; i++)
        if (table->kinds[i] != AX_COLUMN_PADDING && table->kinds[i] != AX_COLUMN_TEXT)
            return ax_recording_fail(reader, "line %zu has %zu cells, but the other rows have %zu",
                                     table->row.number, column, reader->signal_count);
    return AX_OK;
}

/* An empty row could be a lost sample only if nothing else would show the loss: it has all of its cells,
 * and there is no time column. pandas writes a lost sample of a single column as "". */
static void pass_empty_row(const ax_recording *reader, ax_table *table)
{
    table->has_row = reader->signal_count == 1 && strcmp(table->row.text, "\"\"") == 0;
    if (!table->has_row && table->time_column == AX_NO_COLUMN &&
        ax_count_cells(table->row.text, table->dialect).cells >= reader->signal_count &&
        table->empty_rows++ == 0)
        table->first_empty_line = table->row.number;
}

/* A recorder that was killed leaves a part of its last line. */
static ax_status settle_faulty_row(ax_recording *reader, ax_table *table)
{
    if (!table->lines.lacks_last_end || table->next_sample < table->end)
        return reader->error->code;
    table->has_row = false;
    if (reader->options.allow_truncated)
        return ax_recording_truncated(reader, "line %zu breaks off", table->row.number);
    ax_text_append(reader->error->message, sizeof reader->error->message,
                   "; if the file breaks off there, --allow-truncated reads the lines before it");
    return reader->error->code;
}

static ax_status take_markers(ax_recording *reader, const ax_table *table, uint64_t row, bool is_sample)
{
    for (size_t i = 0; i < reader->marker_count; i++) {
        ax_cell cell = ax_cell_at(table->row.text, table->dialect.separator, reader->markers[i]);
        ax_cell_value read = ax_read_cell(cell, table->dialect);
        AX_TRY(read.kind == AX_CELL_TEXT
                   ? ax_event_from_text(reader, reader->markers[i], (double)row, cell.text, cell.length,
                                        is_sample)
                   : ax_event_from_value(reader, reader->markers[i], (double)row, read.value));
    }
    return AX_OK;
}

/* Takes the row that will be number `row` in hand, unless the table has ended. */
static ax_status find_row(ax_recording *reader, ax_table *table, uint64_t row)
{
    while (!table->has_row) {
        AX_TRY(next_row_line(reader, table));
        if (!table->row.text)
            return AX_OK;
        if (is_event_row(table))
            AX_TRY(take_markers(reader, table, row, false));
        else if (parse_row(reader, table, table->row.text) != AX_OK)
            return settle_faulty_row(reader, table);
        else if (!table->has_row)
            pass_empty_row(reader, table);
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

static ax_status read_table(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    ax_table *table = reader->state;
    double *out = ax_recording_room(reader, AX_ROOM_BLOCK, rows, reader->width * sizeof *out);
    if (!out)
        return reader->error->code;
    for (block->data = out; block->rows < rows; block->rows++) {
        if (reader->take_what_is_ready && block->rows > 0 && table->next_sample == table->end &&
            table->lines.unread_size + reader->source.available <= 1 && ax_source_is_idle(&reader->source))
            break;
        uint64_t row = reader->rows_read + block->rows;
        AX_TRY(find_row(reader, table, row));
        /* A row that follows a gap waits for the next block, and must not be placed again. */
        if (table->has_row && !table->is_placed && table->empty_rows == 0) {
            table->is_placed = true;
            AX_TRY(ax_table_find_gap(reader, table, row));
            AX_TRY(take_markers(reader, table, row, true));
        }
        if (!table->has_row || (table->follows_gap && block->rows > 0))
            break;
        if (table->follows_gap)
            ax_recording_anchor(reader, table->row_time);
        table->is_placed = table->follows_gap = false;
        for (size_t i = 0; i < reader->width; i++)
            *out++ = table->empty_rows > 0 ? NAN : table->cells[reader->chosen[i]].value;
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
    .place_time = ax_table_place_time,
    .close = close_table,
};
