/* Lines of text, whatever their encoding and line ends. */
#include "formats/read/lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
    LONGEST_LINE = 32 << 20,
    MOST_JOINED_LINES = 20,
    DOS_END_OF_FILE = 0x1A,
};

static size_t encode_utf8(uint32_t code, char *out)
{
    if (code < 0x80) {
        *out = (char)code;
        return 1;
    }
    size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(0xFF00 >> size | (code & 0x1F));
    return size;
}

char *ax_clean_text(ax_arena *arena, const char *bytes, size_t size, ax_error *error)
{
    static const uint16_t windows_1252[32] = {0x20AC, '?',    0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021,
                                              0x02C6, 0x2030, 0x0160, 0x2039, 0x0152, '?',    0x017D, '?',
                                              '?',    0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                              0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, '?',    0x017E, 0x0178};
    const uint8_t *in = (const uint8_t *)bytes;
    for (; size > 0 && *in <= ' '; size--)
        in++;
    while (size > 0 && in[size - 1] <= ' ')
        size--;
    bool is_utf8 = ax_text_is_valid((const char *)in, size);
    char *text = ax_arena_alloc(arena, size + 1, is_utf8 ? 1 : 3, error), *out = text;
    if (!text)
        return NULL;
    for (size_t i = 0; i < size; i++) {
        if (in[i] < ' ' || in[i] == 0x7F)
            *out++ = ' ';
        else if (is_utf8 || in[i] < 0x80)
            *out++ = (char)in[i];
        else
            out += encode_utf8(in[i] < 0xA0 ? windows_1252[in[i] - 0x80] : in[i], out);
    }
    *out = '\0';
    return text;
}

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
        const char *mark;
        size_t size, unit;
        bool big_endian;
    } marks[] = {{"\xFF\xFE\0\0", 4, 4, false},
                 {"\0\0\xFE\xFF", 4, 4, true},
                 {"\xEF\xBB\xBF", 3, 1, false},
                 {"\xFF\xFE", 2, 2, false},
                 {"\xFE\xFF", 2, 2, true}};
    ax_source *source = lines->source;
    AX_TRY(ax_source_fill(source, 4, 0, error));
    const uint8_t *start = source->bytes;
    lines->unit = 1;
    for (size_t i = 0; i < AX_COUNT(marks); i++) {
        if (source->available >= marks[i].size && memcmp(start, marks[i].mark, marks[i].size) == 0) {
            lines->unit = marks[i].unit;
            lines->big_endian = marks[i].big_endian;
            ax_source_consume(source, marks[i].size);
            return AX_OK;
        }
    }
    /* Without a mark, UTF-16 shows by a zero in every other byte. */
    if (source->available >= 4 && !start[0] == !start[2] && !start[1] == !start[3] &&
        !start[0] != !start[1]) {
        lines->unit = 2;
        lines->big_endian = !start[0];
    }
    return AX_OK;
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

static uint32_t take_unit(ax_lines *lines)
{
    uint32_t code = 0;
    for (size_t i = 0; i < lines->unit; i++)
        code = code << 8 | lines->source->bytes[lines->big_endian ? i : lines->unit - 1 - i];
    ax_source_consume(lines->source, lines->unit);
    return code;
}

/* Appends a run of ordinary bytes at once, which is all that most files need. */
static ax_status take_plain_run(ax_lines *lines, ax_error *error)
{
    const ax_source *source = lines->source;
    size_t run = 0;
    while (run < source->available && (source->bytes[run] >= ' ' || source->bytes[run] == '\t'))
        run++;
    lines->after_return &= run == 0;
    AX_TRY(append(lines, source->bytes, run, error));
    ax_source_consume(lines->source, run);
    return AX_OK;
}

/* Appends one line of the file. `*found` is false at the end. */
static ax_status take_line(ax_lines *lines, bool *found, ax_error *error)
{
    size_t before = lines->length;
    uint32_t high_half = 0;
    for (;;) {
        if (lines->unit == 1)
            AX_TRY(take_plain_run(lines, error));
        AX_TRY(ax_source_fill(lines->source, lines->unit, 0, error));
        bool ended = lines->source->available < lines->unit;
        uint32_t code = ended ? '\n' : take_unit(lines);
        bool completes_return = code == '\n' && lines->after_return;
        lines->after_return = code == '\r';
        if ((code == '\r' || code == '\n') && (ended || !completes_return)) {
            *found = !ended || lines->length > before;
            lines->number += *found;
            lines->lacks_last_end |= ended && *found;
            return append(lines, "", 0, error);
        }
        if (code == 0)
            return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file",
                                "line %zu is not text; for raw binary give --dtype, --channels and --rate",
                                lines->number + 1);
        if (code >> 10 == 0x36)
            high_half = code;
        if (completes_return || code == DOS_END_OF_FILE || code == 0xFEFF || code >> 10 == 0x36)
            continue;
        if (code >> 10 == 0x37)
            code = 0x10000 + ((high_half & 0x3FF) << 10 | (code & 0x3FF));
        char bytes[4] = {(char)code};
        AX_TRY(append(lines, bytes, lines->unit == 1 ? 1 : encode_utf8(code, bytes), error));
    }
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
    AX_TRY(take_line(lines, &found, error));
    if (!found)
        return AX_OK;
    while (lines->joins_quotes && ends_within_quotes(lines->buffer) && !ax_line_is_comment(lines->buffer)) {
        AX_TRY(append(lines, " ", 1, error));
        AX_TRY(take_line(lines, &found, error));
        if (!found || lines->number > line->number + MOST_JOINED_LINES)
            return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file", "line %zu: a quote is never closed",
                                line->number);
    }
    line->text = lines->buffer;
    line->length = lines->length;
    return AX_OK;
}

void ax_lines_free(ax_lines *lines)
{
    free(lines->buffer);
    lines->buffer = NULL;
    lines->capacity = 0;
}
