/* Reads labels from a .npy array or a text file. */
#include "formats/read/label_list.h"

#include <string.h>
#include <sys/stat.h>

#include "formats/read/cells.h"
#include "formats/read/lines.h"
#include "formats/read/npy_array.h"

typedef struct {
    ax_recording *reader; /* has only a source, an arena and an error */
    ax_arena *arena;
    axdsp_value *items;
    size_t count, words;
} label_list;

/* `label` is NULL after an error. */
static ax_status add_label(label_list *list, const char *label)
{
    if (list->count == AX_MAX_WIDTH)
        return ax_recording_fail(list->reader, "has more than %d labels", AX_MAX_WIDTH);
    if (!label || !(list->items = ax_arena_grow(list->arena, list->items, list->count, sizeof *list->items,
                                                list->reader->error)))
        return list->reader->error->code;
    list->items[list->count++] = (axdsp_value){.kind = AXDSP_VALUE_TEXT, .text = label};
    return AX_OK;
}

static ax_status read_npy(label_list *list)
{
    ax_npy_array array;
    AX_TRY(ax_npy_open(list->reader, &list->reader->source, &array));
    for (size_t i = 0; !array.holds_numbers && array.rank == 1 && i < array.shape[0]; i++, list->words++) {
        const char *label = NULL;
        AX_TRY(ax_npy_next_text(list->reader, &array, list->arena, &label));
        AX_TRY(add_label(list, label));
    }
    return AX_OK;
}

/* Stops with no words at the first sign of a table or of numbers. A line that cannot be read is left for the
 * reader of numbers to report. */
static ax_status read_text(label_list *list, ax_lines *lines)
{
    size_t rows = 0;
    for (ax_line line; ax_lines_next(lines, &line, list->reader->error) == AX_OK && line.text;) {
        if (ax_line_is_comment(line.text) || !line.text[strspn(line.text, " \t,;")])
            continue;
        const char *separator = strpbrk(line.text, "\t;,"), *cursor = line.text;
        for (ax_cell cell; ax_next_cell(&cursor, separator ? *separator : '\0', &cell);) {
            list->words += cell.length > 0 && !strchr("+-.0123456789", *cell.text) &&
                           ax_read_cell(cell, (ax_dialect){.decimal = '.'}).kind == AX_CELL_TEXT;
            if (cell.length > 0)
                AX_TRY(
                    add_label(list, ax_clean_text(list->arena, cell.text, cell.length, list->reader->error)));
        }
        if ((++rows > 1 && list->count > rows) || list->count > 2 * list->words + 16) {
            list->words = 0;
            break;
        }
    }
    return AX_OK;
}

static ax_status read_list(label_list *list, const char *path)
{
    ax_source *source = &list->reader->source;
    AX_TRY(ax_source_open(source, path, list->reader->error));
    AX_TRY(ax_source_fill(source, 8, 0, list->reader->error));
    if (source->available >= 8 && ax_npy_recognise(source->bytes))
        return read_npy(list);
    ax_lines lines = {.source = source};
    ax_status status = read_text(list, &lines);
    ax_lines_free(&lines);
    return status;
}

ax_status ax_read_labels(const char *path, ax_arena *arena, axdsp_value *labels, ax_error *error)
{
    *labels = (axdsp_value){.kind = AXDSP_VALUE_NONE};
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return AX_OK;
    ax_recording reader = {.error = error};
    label_list list = {&reader, arena};
    ax_status status = read_list(&list, path);
    ax_source_close(&reader.source);
    ax_arena_free(&reader.arena);
    if (2 * list.words > list.count)
        *labels = (axdsp_value){.kind = AXDSP_VALUE_LIST, .list = {.count = list.count, .items = list.items}};
    return status == AX_OK ? AX_OK : ax_error_prefix(error, "%s: ", path);
}
