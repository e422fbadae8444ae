/* Lines of text, whatever their encoding and line ends. */
#include "formats/read/lines.h"

#include <string.h>

enum {
    LONGEST_LINE = 32 << 20,
    LONG_LINE = 64 << 10,
    MOST_JOINED_LINES = 20,
    LONGEST_RUN = 251, /* a prime, so that runs come to end at a space even if cells have one width */
};

static const char STOPS[] = "\n\r\x1A"; /* with its NUL; the third is DOS's end of file, which is dropped */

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
    if (*text >= '0' && *text <= '9')
        return false;
    text += strspn(text, " ");
    text += *text == '"';
    size_t marks = strspn(text, "#");
    /* A lone # names a column, and a spreadsheet shows a row of them for a number that does not fit. */
    bool is_cell =
        text[marks] && strchr(",;", text[marks]) && (marks == 1 || text[marks + strspn(text + marks, ",;")]);
    return (marks > 0 && !is_cell && !is_spreadsheet_error(text)) || *text == '%' ||
           strncmp(text, "```", 3) == 0 || strncmp(text, "//", 2) == 0;
}

/* UTF-16 and UTF-32 show by their byte-order mark, or UTF-16 by a zero in every other byte. */
static ax_status open_decoder(ax_lines *lines, ax_error *error)
{
    AX_TRY(ax_source_fill(lines->source, 4, 0, error));
    const uint8_t *start = lines->source->available >= 4 ? lines->source->bytes : (const uint8_t *)"text";
    bool is_little = memcmp(start, "\xFF\xFE", 2) == 0 || (!start[1] && !start[3]);
    bool is_big = memcmp(start, "\xFE\xFF", 2) == 0 || (!start[0] && !start[2]);
    bool is_utf32 = memcmp(start, "\xFF\xFE\0\0", 4) == 0 || memcmp(start, "\0\0\xFE\xFF", 4) == 0;
    lines->unit = is_utf32 ? 4 : is_little || is_big ? 2 : 1;
    const char *name = is_utf32 ? (is_little ? "UTF-32LE" : "UTF-32BE") : is_little ? "UTF-16LE" : "UTF-16BE";
    return lines->unit > 1 ? ax_decoder_open(name, &lines->decoder, error) : AX_OK;
}

static ax_status append(ax_lines *lines, const void *bytes, size_t size, ax_error *error)
{
    if (lines->line.size + size > LONGEST_LINE)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file", "line %zu is longer than %d MiB",
                            lines->number + 1, LONGEST_LINE >> 20);
    AX_TRY(ax_byte_queue_append(&lines->line, bytes, size, error));
    AX_TRY(ax_byte_queue_append(&lines->line, "", 1, error));
    lines->line.size--;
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

/* Appends one line of the file, in runs up to each stop. `*found` is false at the end. */
static ax_status take_line(ax_lines *lines, ax_line *line, bool *found, ax_error *error)
{
    size_t before = lines->line.size;
    for (;;) {
        AX_TRY(refill(lines, error));
        *found = lines->unread_size > 0 || lines->line.size > before;
        if (lines->unread_size == 0) {
            lines->lacks_last_end |= *found;
            break;
        }
        line->goes_on =
            lines->cuts_long_lines && lines->line.size > LONG_LINE && strchr(" \t", *lines->unread);
        if (line->goes_on)
            return AX_OK;
        const char *run = lines->unread;
        size_t most = ax_size_min(lines->unread_size, LONGEST_RUN), size = most;
        for (size_t i = 0; i < sizeof STOPS; i++) {
            const char *stop = memchr(run, STOPS[i], size);
            size = stop ? (size_t)(stop - run) : size;
        }
        AX_TRY(append(lines, run, size, error));
        char stop = size < most ? run[size++] : ' ';
        lines->unread += size;
        lines->unread_size -= size;
        bool completes_return = *run == '\n' && lines->after_return;
        lines->after_return = stop == '\r';
        if (stop == '\r' || (stop == '\n' && !completes_return))
            break;
        if (stop == '\0')
            return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file",
                                "line %zu is not text; for raw binary give --dtype, --channels and --rate",
                                lines->number + 1);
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
        AX_TRY(open_decoder(lines, error));
    bool found;
    lines->line.size = 0;
    *line = (ax_line){.number = lines->number + 1};
    AX_TRY(take_line(lines, line, &found, error));
    while (found) {
        /* Any line may begin with a byte-order mark, since files that were joined keep theirs. */
        size_t mark = strncmp((const char *)lines->line.bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        line->text = (const char *)lines->line.bytes + mark;
        line->length = lines->line.size - mark;
        if (!lines->joins_quotes || !ends_within_quotes(line->text) || ax_line_is_comment(line->text))
            break;
        AX_TRY(append(lines, " ", 1, error));
        AX_TRY(take_line(lines, line, &found, error));
        if (!found || lines->number > line->number + MOST_JOINED_LINES)
            return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file", "line %zu: a quote is never closed",
                                line->number);
    }
    return AX_OK;
}

void ax_lines_free(ax_lines *lines)
{
    if (lines->decoder)
        iconv_close(lines->decoder);
    ax_byte_queue_free(&lines->line);
    *lines = (ax_lines){0};
}
