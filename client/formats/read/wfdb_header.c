/* Parses the .hea header of a WFDB record. */
#include "formats/read/wfdb_header.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/read/lines.h"

enum {
    DEFAULT_GAIN = 200,
    DEFAULT_FRAME_RATE = 250,
    MOST_SAMPLES_IN_A_FRAME = 1 << 16,
};

typedef struct {
    ax_recording *reader;
    ax_arena *arena;
    ax_lines lines;
    char *rest;        /* of the line in hand */
    const char *fault; /* the first word of that line that could not be read */
} header_text;

static ax_status next_line(header_text *text)
{
    do {
        ax_line line;
        AX_TRY(ax_lines_next(&text->lines, &line, text->reader->error));
        if (!line.text)
            return ax_recording_fail(text->reader, "is no whole WFDB header: it ends after line %zu",
                                     text->lines.number);
        if (!(text->rest = ax_clean_text(text->arena, line.text, line.length, text->reader->error)))
            return text->reader->error->code;
    } while (*text->rest == '#' || *text->rest == '\0');
    return AX_OK;
}

static ax_status check_line(const header_text *text)
{
    return text->fault ? ax_recording_fail(text->reader, "line %zu: \"%.40s\" cannot be read",
                                           text->lines.number, text->fault)
                       : AX_OK;
}

/* Gives "" at the end of the line. */
static char *next_word(header_text *text)
{
    char *word = text->rest;
    text->rest += strcspn(word, " ");
    if (*text->rest)
        *text->rest++ = '\0';
    text->rest += strspn(text->rest, " ");
    return word;
}

/* The number that follows `mark` in a word, or that starts the word if the mark is NUL. */
static double number_in(header_text *text, const char *word, char mark, double least, double most,
                        double otherwise)
{
    const char *start = mark ? memchr(word, mark, strcspn(word, mark == '/' ? "" : "/")) : word;
    if (!start || !*start)
        return otherwise;
    start += mark != '\0';
    char digits[48] = "", *end;
    size_t length = strcspn(start, "x:/()");
    strncat(digits, start, ax_size_min(length, sizeof digits - 1));
    double number = strtod(digits, &end);
    if (end > digits && (!*end || *end == '+') && number >= least && number <= most)
        return number;
    text->fault = text->fault ? text->fault : word;
    return otherwise;
}

/* FILE FORMAT[xPER_FRAME][:SKEW][+OFFSET] GAIN[(BASELINE)][/UNIT] BITS ZERO FIRST CHECKSUM BLOCK LABEL, of
 * which the line may end anywhere after the format. */
static ax_status parse_signal(header_text *text, ax_wfdb_signal *signal)
{
    AX_TRY(next_line(text));
    const char *words[8];
    for (size_t i = 0; i < AX_COUNT(words); i++)
        words[i] = next_word(text);
    const char *slash = strchr(words[2], '/');
    double gain = number_in(text, words[2], '\0', -1e300, 1e300, 0);
    double zero = number_in(text, words[4], '\0', INT32_MIN, INT32_MAX, 0);
    *signal = (ax_wfdb_signal){.file = words[0], .unit = slash ? slash + 1 : "mV", .label = text->rest};
    signal->format = (int)number_in(text, words[1], '\0', 0, 1000, -1);
    signal->per_frame = (size_t)fmax(number_in(text, words[1], 'x', 0, MOST_SAMPLES_IN_A_FRAME, 1), 1);
    signal->skew = (uint64_t)number_in(text, words[1], ':', 0, 1e15, 0);
    signal->offset = (uint64_t)number_in(text, words[1], '+', 0, 1e15, 0);
    signal->gain = gain != 0 ? gain : DEFAULT_GAIN;
    signal->baseline = number_in(text, words[2], '(', -1e300, 1e300, zero);
    signal->first_value = (int32_t)number_in(text, words[5], '\0', INT32_MIN, INT32_MAX, zero);
    signal->checksum = (uint16_t)(int64_t)number_in(text, words[6], '\0', -1e18, 1e18, 0);
    text->fault = signal->format < 0 && !text->fault ? words[0] : text->fault;
    return check_line(text);
}

/* NAME FRAMES */
static ax_status parse_segment(header_text *text, ax_wfdb_segment *segment)
{
    AX_TRY(next_line(text));
    segment->name = next_word(text);
    segment->frames = (uint64_t)number_in(text, next_word(text), '\0', 0, 1e12, 0);
    return check_line(text);
}

/* The first line is NAME[/SEGMENTS] SIGNALS RATE[/...] FRAMES, and then a date that is not needed. */
static ax_status parse_lines(header_text *text, ax_wfdb_header *header)
{
    AX_TRY(next_line(text));
    *header = (ax_wfdb_header){0};
    header->segment_count = (size_t)number_in(text, next_word(text), '/', 1, AX_MAX_WIDTH, 0);
    header->signal_count = (size_t)number_in(text, next_word(text), '\0', 0, AX_MAX_WIDTH, 0);
    header->frame_rate = number_in(text, next_word(text), '\0', 0, 1e12, DEFAULT_FRAME_RATE);
    header->frames = (uint64_t)number_in(text, next_word(text), '\0', 0, 1e12, 0);
    AX_TRY(check_line(text));
    ax_error *error = text->reader->error;
    for (size_t i = 0; i < header->segment_count; i++) {
        if (!(header->segments =
                  ax_arena_grow(text->arena, header->segments, i, sizeof *header->segments, error)))
            return error->code;
        AX_TRY(parse_segment(text, &header->segments[i]));
    }
    for (size_t i = 0; header->segment_count == 0 && i < header->signal_count; i++) {
        if (!(header->signals =
                  ax_arena_grow(text->arena, header->signals, i, sizeof *header->signals, error)))
            return error->code;
        AX_TRY(parse_signal(text, &header->signals[i]));
    }
    return AX_OK;
}

ax_status ax_wfdb_parse_header(ax_recording *reader, ax_source *source, ax_arena *arena,
                               ax_wfdb_header *header)
{
    header_text text = {reader, arena, {.source = source}};
    ax_status status = parse_lines(&text, header);
    ax_lines_free(&text.lines);
    return status;
}
