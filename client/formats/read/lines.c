/* Lines of text, whatever their encoding and line ends. */
#include "formats/read/lines.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_LINE = 32 << 20,
    LONG_LINE = 64 << 10,
    MOST_JOINED_LINES = 20,
    DOS_END_OF_FILE = 0x1A,
};

/* In any language: #DIV/0!, #NAME?, #ЗНАЧ!, #N/A, #NV. */
static bool is_spreadsheet_error(const char *text)
{
    size_t length = strcspn(text, ",;|\t \"");
    if (length > 1 && strchr("!?", text[length - 1]) && strcspn(text, "abcdefghijklmnopqrstuvwxyz") >= length)
        return true;
    return (length == 4 && text[2] == '/') || (length == 3 && strncmp(text, "#NV", 3) == 0);
}

bool ax_line_is_comment(const char *text)
{
    text += strspn(text, " ");
    text += *text == '"';
    size_t marks = strspn(text, "#");
    /* A lone # names a column, and a spreadsheet shows a row of them for a number that does not fit. */
    bool is_cell =
        text[marks] && strchr(",;", text[marks]) && (marks == 1 || text[marks + strspn(text + marks, ",;")]);
    return (marks > 0 && !is_cell && !is_spreadsheet_error(text)) || *text == '%' ||
           strncmp(text, "```", 3) == 0 || strncmp(text, "//", 2) == 0;
}

static ax_status detect_encoding(ax_lines *lines, ax_error *error)
{
    static const struct {
        const char *mark, *name;
        size_t size, unit;
    } marks[] = {{"\xFF\xFE\0\0", "UTF-32LE", 4, 4},
                 {"\0\0\xFE\xFF", "UTF-32BE", 4, 4},
                 {"\xEF\xBB\xBF", NULL, 3, 1},
                 {"\xFF\xFE", "UTF-16LE", 2, 2},
                 {"\xFE\xFF", "UTF-16BE", 2, 2}};
    ax_source *source = lines->source;
    AX_TRY(ax_source_fill(source, 4, 0, error));
    const uint8_t *start = source->bytes;
    for (size_t i = 0; i < AX_COUNT(marks); i++) {
        if (source->available >= marks[i].size && memcmp(start, marks[i].mark, marks[i].size) == 0) {
            lines->unit = marks[i].unit;
            ax_source_consume(source, marks[i].size);
            return marks[i].name ? ax_decoder_open(marks[i].name, &lines->decoder, error) : AX_OK;
        }
    }
    /* Without a mark, UTF-16 shows by a zero in every other byte. */
    bool is_utf16 =
        source->available >= 4 && !start[0] == !start[2] && !start[1] == !start[3] && !start[0] != !start[1];
    lines->unit = is_utf16 ? 2 : 1;
    return is_utf16 ? ax_decoder_open(start[0] ? "UTF-16LE" : "UTF-16BE", &lines->decoder, error) : AX_OK;
}

static ax_status append(ax_lines *lines, const void *bytes, size_t size, ax_error *error)
{
    if (lines->length + size >= lines->capacity) {
        if (lines->length + size > LONGEST_LINE)
            return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file", "line %zu is longer than %d MiB",
                                lines->number + 1, LONGEST_LINE >> 20);
        size_t capacity = 2 * (lines->length + size) + 256;
        char *larger = realloc(lines->buffer, capacity);
        if (!larger)
            return ax_error_no_memory(error);
        lines->buffer = larger;
        lines->capacity = capacity;
    }
    memcpy(lines->buffer + lines->length, bytes, size);
    lines->length += size;
    lines->buffer[lines->length] = '\0';
    return AX_OK;
}

/* Takes more text from the source once that in hand is used up. At the end there is still none. */
static ax_status refill(ax_lines *lines, ax_error *error)
{
    ax_source *source = lines->source;
    for (size_t least = 1; lines->unread_size == 0; least = source->available + 1) {
        AX_TRY(ax_source_fill(source, least, 0, error));
        if (source->available < least)
            break;
        const char *bytes = (const char *)source->bytes;
        size_t left = lines->decoder ? source->available : 0;
        lines->unread = lines->decoder ? lines->decoded : bytes;
        lines->unread_size = !lines->decoder ? source->available
                                             : ax_decoder_convert(lines->decoder, lines->unit, bytes, &left,
                                                                  lines->decoded, sizeof lines->decoded);
        ax_source_consume(source, source->available - left);
    }
    return AX_OK;
}

/* Appends the text in hand up to its first control character, and gives that, or else a space. */
static ax_status take_run(ax_lines *lines, char *control, ax_error *error)
{
    size_t run = 0;
    while (run < lines->unread_size && ((uint8_t)lines->unread[run] >= ' ' || lines->unread[run] == '\t'))
        run++;
    lines->after_return &= run == 0;
    AX_TRY(append(lines, lines->unread, run, error));
    *control = run < lines->unread_size ? lines->unread[run++] : ' ';
    lines->unread += run;
    lines->unread_size -= run;
    return AX_OK;
}

/* Appends one line of the file. `*found` is false at the end. */
static ax_status take_line(ax_lines *lines, ax_line *line, bool *found, ax_error *error)
{
    size_t before = lines->length;
    for (char control; true;) {
        AX_TRY(refill(lines, error));
        *found = lines->unread_size > 0 || lines->length > before;
        if (lines->unread_size == 0) {
            lines->lacks_last_end |= *found;
            break;
        }
        line->goes_on = lines->cuts_long_lines && lines->length > LONG_LINE && strchr(" \t", *lines->unread);
        if (line->goes_on)
            return AX_OK;
        AX_TRY(take_run(lines, &control, error));
        bool completes_return = control == '\n' && lines->after_return;
        lines->after_return = control == '\r';
        if (control == '\r' || (control == '\n' && !completes_return))
            break;
        if (control == '\0')
            return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file",
                                "line %zu is not text; for raw binary give --dtype, --channels and --rate",
                                lines->number + 1);
        if (!completes_return && control != ' ' && control != DOS_END_OF_FILE)
            AX_TRY(append(lines, &control, 1, error));
    }
    lines->number += *found;
    return AX_OK;
}

/* A quote counts only where a cell may begin, so that a title such as `3.5" disk` opens nothing. */
static bool ends_within_quotes(const char *line)
{
    bool within = false;
    for (const char *quote = line; (quote = strchr(quote, '"')); quote++) {
        if (within && quote[1] == '"')
            quote++;
        else
            within = !within && (quote == line || strchr(",;|\t", quote[-1]));
    }
    return within;
}

ax_status ax_lines_next(ax_lines *lines, ax_line *line, ax_error *error)
{
    if (lines->unit == 0)
        AX_TRY(detect_encoding(lines, error));
    bool found;
    lines->length = 0;
    *line = (ax_line){.number = lines->number + 1};
    AX_TRY(take_line(lines, line, &found, error));
    if (!found)
        return AX_OK;
    while (lines->joins_quotes && ends_within_quotes(lines->buffer) && !ax_line_is_comment(lines->buffer)) {
        AX_TRY(append(lines, " ", 1, error));
        AX_TRY(take_line(lines, line, &found, error));
        if (!found || lines->number > line->number + MOST_JOINED_LINES)
            return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file", "line %zu: a quote is never closed",
                                line->number);
    }
    /* Files that were joined keep their byte-order marks. */
    size_t mark = strncmp(lines->buffer, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    line->text = lines->buffer + mark;
    line->length = lines->length - mark;
    return AX_OK;
}

void ax_lines_free(ax_lines *lines)
{
    if (lines->decoder)
        iconv_close(lines->decoder);
    free(lines->buffer);
    *lines = (ax_lines){0};
}
