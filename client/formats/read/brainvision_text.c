/* Turns BrainVision's text into packed numbers, so that both orientations are read like binary files. */
#include "formats/read/brainvision_text.h"

#include <inttypes.h>
#include <string.h>

#include "formats/common/system.h"
#include "formats/read/cells.h"
#include "formats/read/lines.h"

enum {
    BUFFERED_VALUES = 2048
};

typedef struct {
    ax_lines lines;
    ax_dialect dialect;
    double skip_lines, skip_columns;
    uint64_t width; /* the values that each line must have; 0 until a vectorized file's first line tells */
    uint64_t cells, full_lines; /* in the line at hand, and before it */
    ax_source packed;
    double values[BUFFERED_VALUES];
    size_t buffered;
} conversion;

static ax_status flush(ax_recording *reader, conversion *it)
{
    size_t size = it->buffered * sizeof *it->values;
    it->buffered = 0;
    it->packed.size += size;
    return ax_write_all(it->packed.descriptor, it->values, size, reader->error);
}

static ax_status convert_cells(ax_recording *reader, conversion *it, const ax_line *line)
{
    /* Beside decimal points, some exports part the values by commas. */
    char separator = it->dialect.decimal == '.' && strchr(line->text, ',') ? ',' : ' ';
    ax_cell cell;
    for (const char *cursor = line->text; ax_next_cell(&cursor, separator, &cell);) {
        if ((cell.length == 0 && !cursor) || (double)++it->cells <= it->skip_columns)
            continue;
        ax_cell_value read = ax_read_cell(cell, it->dialect);
        if (read.kind != AX_CELL_NUMBER && read.kind != AX_CELL_MISSING)
            return ax_recording_fail(reader, "line %zu, column %" PRIu64 ": \"%.*s\" is not a number",
                                     line->number, it->cells, (int)ax_size_min(cell.length, 60), cell.text);
        it->values[it->buffered++] = read.value;
        if (it->buffered == BUFFERED_VALUES)
            AX_TRY(flush(reader, it));
    }
    return AX_OK;
}

static ax_status end_line(ax_recording *reader, conversion *it, size_t number)
{
    uint64_t values = ax_size_excess(it->cells, (uint64_t)it->skip_columns);
    it->cells = 0;
    it->full_lines++;
    it->width = it->width ? it->width : values;
    if (values == it->width)
        return AX_OK;
    bool breaks_off = it->lines.lacks_last_end && values < it->width;
    if (breaks_off && reader->options.allow_truncated)
        return AX_OK; /* the reader of packed samples tells of it */
    return ax_recording_fail(reader, "line %zu has %" PRIu64 " values, not %" PRIu64, number, values,
                             it->width);
}

static ax_status convert(ax_recording *reader, conversion *it, bool vectorized)
{
    for (;;) {
        ax_line line;
        AX_TRY(ax_lines_next(&it->lines, &line, reader->error));
        if (line.text && (double)line.number > it->skip_lines)
            AX_TRY(convert_cells(reader, it, &line));
        if (!line.goes_on && it->cells > 0)
            AX_TRY(end_line(reader, it, line.number));
        if (!line.text)
            break;
    }
    if (vectorized && it->full_lines != reader->signal_count)
        return ax_recording_fail(reader, "has %" PRIu64 " lines for %zu channels", it->full_lines,
                                 reader->signal_count);
    AX_TRY(flush(reader, it));
    return ax_source_seek(&it->packed, 0, reader->error);
}

ax_status ax_brainvision_pack_text(ax_recording *reader, const ax_ini *header, bool vectorized)
{
    conversion it = {
        .lines = {.source = &reader->source, .cuts_long_lines = true},
        .dialect.decimal = *ax_ini_text(header, "DecimalSymbol", ".") == ',' ? ',' : '.',
        .width = vectorized ? 0 : reader->signal_count,
        .packed = {.open = true, .seekable = true},
    };
    AX_TRY(ax_ini_number(reader, header, "SkipLines", 0, 1e15, &it.skip_lines));
    AX_TRY(ax_ini_number(reader, header, "SkipColumns", 0, 1e15, &it.skip_columns));
    AX_TRY(ax_scratch_file(&it.packed.descriptor, reader->error));
    ax_status status = convert(reader, &it, vectorized);
    ax_lines_free(&it.lines);
    ax_source_close(&reader->source);
    reader->source = it.packed;
    return status;
}
