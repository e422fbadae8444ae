/* Tells tables that do not have a row for each sample, and so would be read as another signal. */
#include <string.h>

#include "formats/read/text_table.h"

static bool same_cell(const ax_table *table, const ax_line *a, const ax_line *b, size_t column)
{
    ax_cell first = ax_table_cell(table, a, column), second = ax_table_cell(table, b, column);
    return first.length == second.length && memcmp(first.text, second.text, first.length) == 0;
}

/* The "long" form has a row for each channel at each time, and a column that names the channels in turn. */
static ax_status check_long_form(ax_recording *reader, const ax_table *table)
{
    const ax_line *rows = &table->sample[table->first_row];
    size_t count = table->sample_count - table->first_row, period = 1;
    while (period < count && same_cell(table, rows, rows + period, table->time_column))
        period++;
    for (size_t column = 0; period > 1 && period + 1 < count && column < reader->signal_count; column++) {
        if (table->kinds[column] == AX_COLUMN_TEXT && !same_cell(table, rows, rows + 1, column) &&
            same_cell(table, rows, rows + period, column) &&
            same_cell(table, rows + 1, rows + period + 1, column))
            return ax_recording_fail(
                reader,
                "line %zu has the time of the line before it, and column %zu seems to name "
                "the channel; save it with a column for each channel",
                rows[1].number, column + 1);
    }
    return AX_OK;
}

/* EEGLAB and MATLAB write a row for each channel. */
static ax_status check_sideways(ax_recording *reader, const ax_table *table)
{
    size_t rows = table->sample_count - table->first_row, columns = reader->signal_count;
    if (reader->source.seekable)
        rows = ax_size_max(rows, reader->source.size / (table->sample[table->first_row].length + 1));
    if (columns <= rows || reader->options.header)
        return AX_OK;
    if (table->kinds[0] == AX_COLUMN_TEXT && columns > 2 && !reader->signals[1].label)
        return ax_recording_fail(
            reader,
            "line %zu begins with a name, so each row seems to be a channel; save it with a "
            "column for each, or give --header no if each row is a sample",
            table->sample[table->first_row].number);
    if (columns > AX_SUSPICIOUS_WIDTH && !reader->signals[1].label)
        ax_recording_note(
            reader, "is read as %zu channels; if those are samples, save it with a column for each channel",
            columns);
    return AX_OK;
}

ax_status ax_table_check_shape(ax_recording *reader, const ax_table *table)
{
    if (reader->options.plain_array)
        return AX_OK;
    return table->time_column == AX_NO_COLUMN ? check_sideways(reader, table)
                                              : check_long_form(reader, table);
}
