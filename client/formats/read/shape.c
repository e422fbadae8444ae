/* Tells tables that do not have a row for each sample, and so would be read as another signal. */
#include <string.h>

#include "formats/read/text_table.h"

static bool same_cell(const ax_sample_row *a, const ax_sample_row *b, size_t column)
{
    return column < a->count && column < b->count &&
           strcmp(a->cells[column].text, b->cells[column].text) == 0;
}

/* The "long" form has a row for each channel at each time, and a column that names the channels in turn. */
static ax_status check_long_form(ax_recording *reader, const ax_table *table)
{
    const ax_sample_row *rows = table->first_row, *later = rows + 1;
    while (later < table->end && same_cell(rows, later, table->time_column))
        later++;
    for (size_t i = 0; later - rows > 1 && table->end - later > 1 && i < reader->signal_count; i++)
        if (table->kinds[i] == AX_COLUMN_TEXT && !same_cell(rows, rows + 1, i) && same_cell(rows, later, i) &&
            same_cell(rows + 1, later + 1, i))
            return ax_recording_fail(
                reader,
                "line %zu has the time of the line before it, and column %zu seems to name "
                "the channel; save it with a column for each channel",
                rows[1].line.number, i + 1);
    return AX_OK;
}

/* EEGLAB and MATLAB write a row for each channel. */
ax_status ax_table_check_shape(ax_recording *reader, const ax_table *table)
{
    if (table->time_column != AX_NO_COLUMN)
        return check_long_form(reader, table);
    const ax_line *first = &table->first_row->line;
    size_t rows =
        ax_size_max((size_t)(table->end - table->first_row), reader->source.size / (first->length + 1));
    size_t columns = reader->signal_count;
    if (columns <= rows || reader->options.header || reader->options.plain_array || reader->signals[1].label)
        return AX_OK;
    if (table->kinds[0] == AX_COLUMN_TEXT && columns > 2)
        return ax_recording_fail(
            reader,
            "line %zu begins with a name, so each row seems to be a channel; save it with a "
            "column for each, or give --header no if each row is a sample",
            first->number);
    if (columns > AX_SUSPICIOUS_WIDTH)
        ax_recording_note(
            reader, "is read as %zu channels; if those are samples, save it with a column for each channel",
            columns);
    return AX_OK;
}
