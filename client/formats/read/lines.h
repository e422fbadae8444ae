/* Lines of text, whatever their encoding and line ends. */
#ifndef AX_FORMATS_READ_LINES_H
#define AX_FORMATS_READ_LINES_H

#include "base/byte_queue.h"
#include "formats/common/decoding.h"
#include "formats/read/source.h"

/* Start with {.source = s}. UTF-16 and UTF-32 become UTF-8; other bytes pass as they are. */
typedef struct {
    ax_source *source;
    bool joins_quotes;    /* a line end within a quoted cell counts as a space */
    bool cuts_long_lines; /* they come in parts, which are cut at spaces */

    size_t unit;        /* bytes in a code unit, or 0 before the first line */
    iconv_t decoder;    /* NULL where the bytes pass as they are */
    const char *unread; /* taken from the source, but not yet part of a line */
    size_t unread_size;
    char decoded[4096];
    bool after_return;
    bool lacks_last_end; /* the file's last line has been read, and no line end followed it */
    size_t number;
    ax_byte_queue line; /* a NUL follows it */
} ax_lines;

typedef struct {
    const char *text; /* ends with a NUL, and lasts until the next line; NULL at the end */
    size_t length;
    size_t number; /* from 1 */
    bool goes_on;  /* this is a part, and not the last */
} ax_line;

AX_MUST_CHECK ax_status ax_lines_next(ax_lines *lines, ax_line *line, ax_error *error);
void ax_lines_free(ax_lines *lines);

/* Whether a line begins with #, %, // or a Markdown fence. A spreadsheet's error, such as #N/A, is a cell. */
bool ax_line_is_comment(const char *text);

#endif
