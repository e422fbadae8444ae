/* Cuts a line of a table into cells, and reads what a cell holds. */
#include "formats/read/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/status.h"
#include "formats/common/system.h"

enum {
    LONGEST_NUMBER = 400,
    LONGEST_DATE = sizeof "September 30, 2024",
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The size of the space at `text`, which may be a no-break one in UTF-8 or Windows-1252, or 0. */
static inline size_t space_size(const char *text)
{
    if (*text == ' ' || *text == '\t' || *text == '\xA0')
        return 1;
    if (text[0] == '\xC2' && text[1] == '\xA0')
        return 2;
    return text[0] == '\xE2' && text[1] == '\x80' && (text[2] == '\xAF' || text[2] == '\x89') ? 3 : 0;
}

static inline ax_cell trim(const char *start, const char *end)
{
    while (start < end && space_size(start))
        start += space_size(start);
    while (end > start &&
           (end[-1] == ' ' || end[-1] == '\t' || (end - start > 1 && space_size(end - 2) == 2)))
        end -= end[-1] == '\xA0' ? 2 : 1;
    return (ax_cell){start, end > start ? (size_t)(end - start) : 0};
}

static bool ends_cell(char c, char separator)
{
    return c == '\0' || c == separator || (separator == ' ' && c == '\t');
}

static const char *skip_blanks(const char *text, char separator)
{
    while (*text == ' ' || (*text == '\t' && separator != '\t'))
        text++;
    return text;
}

/* The closing quote of a cell that opens with one, or NULL. A doubled quote stands for itself. */
static const char *find_closing_quote(const char *opening, char separator)
{
    const char *quote = opening + 1;
    while ((quote = strchr(quote, *opening)) && quote[1] == *opening)
        quote += 2;
    if (!quote)
        return NULL;
    return ends_cell(separator == ' ' ? quote[1] : *skip_blanks(quote + 1, separator), separator) ? quote
                                                                                                  : NULL;
}

bool ax_next_cell(const char **cursor, char separator, ax_cell *cell)
{
    if (!*cursor)
        return false;
    const char *start = skip_blanks(*cursor, separator);
    if (separator == ' ' && !*start)
        return false;
    const char *closing = *start == '"' || *start == '\'' ? find_closing_quote(start, separator) : NULL;
    const char *end = closing ? closing : start;
    while (!ends_cell(*end, separator))
        end++;
    *cell = closing ? trim(start + 1, closing) : trim(start, end);
    *cursor = *end ? end + 1 : NULL;
    return true;
}

char *ax_undouble_quotes(char *text)
{
    for (char *quote = text; quote && (quote = strstr(quote, "\"\"")); quote++)
        memmove(quote, quote + 1, strlen(quote));
    return text;
}

/* The size of a mark between thousands at `text`, which three digits and no more must follow, or 0. */
static size_t group_mark_size(const char *text, const char *end, char decimal)
{
    size_t size = *text == (decimal == '.' ? ',' : '.') || *text == '\'' ? 1
                  : strncmp(text, "’", 3) == 0                           ? 3
                  : *text == '\t'                                        ? 0
                                                                         : space_size(text);
    const char *group = text + size;
    bool three = end - group >= 3 && is_digit(group[0]) && is_digit(group[1]) && is_digit(group[2]);
    return size && three && (group + 3 == end || !is_digit(group[3])) ? size : 0;
}

typedef struct {
    uint64_t whole;  /* all the digits as one integer, which wraps after 19 of them */
    int significant; /* how many there are, from the first that is not 0 */
} digit_run;

static const char *take_digits(const char *text, const char *end, digit_run *run)
{
    for (; text < end && is_digit(*text); text++) {
        run->whole = run->whole * 10 + (uint64_t)(*text - '0');
        run->significant += run->whole != 0;
    }
    return text;
}

/* The digits from `text` to `end` times 10^exponent, correctly rounded. Most need one exact operation. */
static inline double convert_digits(digit_run run, const char *text, const char *end, int exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (run.significant < 19 && run.whole >> 53 == 0 && abs(exponent) < (int)AX_COUNT(powers))
        return exponent < 0 ? (double)run.whole / powers[-exponent] : (double)run.whole * powers[exponent];
    char digits[LONGEST_NUMBER + 16], *out = digits;
    for (; text < end; out += is_digit(*text++))
        *out = *text;
    memcpy(out, exponent < 0 ? "e-00000" : "e+00000", sizeof "e+00000");
    for (int place = 6, rest = abs(exponent); rest > 0; place--, rest /= 10)
        out[place] = (char)('0' + rest % 10);
    return strtod(digits, NULL);
}

static const char *parse_sign(const char *text, bool *negative)
{
    bool typeset = *text == '\xE2' && (strncmp(text, "−", 3) == 0 || strncmp(text, "–", 3) == 0);
    *negative = typeset || *text == '-';
    return text + (typeset ? 3 : *text == '-' || *text == '+');
}

/* Returns where it stopped, which is `text` if there is no exponent. */
static const char *parse_exponent(const char *text, const char *end, int *exponent)
{
    bool negative;
    if (text == end || !strchr("eEdD", *text))
        return text;
    const char *digit = parse_sign(text + 1, &negative);
    if (digit >= end || !is_digit(*digit))
        return text;
    for (; digit < end && is_digit(*digit) && *exponent < 1000; digit++)
        *exponent = *exponent * 10 + (*digit - '0');
    *exponent = negative ? -*exponent : *exponent;
    return digit;
}

/* [DATE ]H:MM:SS[.F][ AM|PM][Z|+HH:MM], or M:SS.F. Only a date that starts with its year is
 * unambiguous; any other is passed over, and the table's clock counts the midnights. */
static bool parse_clock(const char *text, ax_cell_value *out)
{
    struct tm parts = {.tm_year = 70, .tm_mday = 1}, date = parts;
    const char *clock = strchr(text, ':');
    while (clock > text && is_digit(clock[-1]))
        clock--;
    if (clock > text && (!strchr(" T", clock[-1]) || strpbrk(text, "0123456789") == clock))
        return false;
    if (strspn(text, "0123456789") == 4 &&
        (strptime(text, "%Y-%m-%d", &date) || strptime(text, "%Y/%m/%d", &date)))
        parts = date;
    size_t date_length = (size_t)(clock - text);
    if (date_length > LONGEST_DATE || strcspn(text, "\t;|") < date_length)
        return false;
    text = clock;
    const char *seconds = strchr(text, ':') + 1;
    bool has_no_hours = date_length == 0 && strspn(seconds, "0123456789") == 2 &&
                        (seconds[2] == '.' || seconds[2] == ',') && is_digit(seconds[3]);
    if (!is_digit(*text) || !(text = strptime(text, has_no_hours ? "%M:%S" : "%H:%M:%S", &parts)))
        return false;
    double fraction = 0;
    if (*text == '.' || *text == ',')
        for (text++; is_digit(*text); text++)
            fraction += (*text - '0') * pow(10, -++out->decimals);
    text += *text == ' ';
    if (ax_word_is_among(text, "am pm"))
        parts.tm_hour = parts.tm_hour % 12 + (ax_word_is_among(text, "pm") ? 12 : 0);
    else if (*text && !ax_word_is_among(text, "utc") && (!(text = strptime(text, "%z", &parts)) || *text))
        return false;
    long zone = parts.tm_gmtoff;
    out->value = (double)(timegm(&parts) - zone) + fraction;
    return true;
}

static ax_cell_value read_word(ax_cell cell)
{
    char text[64] = "";
    ax_cell_value out = {.kind = cell.length > 0 ? AX_CELL_TEXT : AX_CELL_EMPTY, .value = NAN};
    if (cell.length == 0 || cell.length >= sizeof text)
        return out;
    memcpy(text, cell.text, cell.length);
    bool negative;
    const char *unsigned_text = parse_sign(text, &negative);
    if (ax_word_is_among(unsigned_text, "inf infinity"))
        out = (ax_cell_value){.kind = AX_CELL_NUMBER, .value = negative ? -INFINITY : INFINITY};
    else if (ax_word_is_among(unsigned_text, "nan nan(ind) na n/a #n/a <na> null none nat"))
        out.kind = AX_CELL_MISSING;
    else if (strchr(text, ':') && parse_clock(text, &out))
        out.kind = AX_CELL_CLOCK;
    return out;
}

ax_cell_value ax_read_cell(ax_cell cell, ax_dialect dialect)
{
    digit_run run = {0};
    bool negative, grouped = false;
    const char *end = cell.text + cell.length, *start = parse_sign(cell.text, &negative);
    const char *at = take_digits(start, end, &run);
    bool may_group = at > start && at - start <= 3 && *start != '0';
    for (size_t size; dialect.grouping && may_group && (size = group_mark_size(at, end, dialect.decimal));) {
        at = take_digits(at + size, end, &run);
        grouped = true;
    }
    bool has_mark = at < end && *at == dialect.decimal;
    const char *last = take_digits(at + has_mark, end, &run);
    int decimals = (int)(last - at - has_mark), exponent = 0;
    bool lacks_digits = decimals == 0 && (at == start || (has_mark && dialect.decimal == ','));
    if (lacks_digits || cell.length > LONGEST_NUMBER || parse_exponent(last, end, &exponent) != end)
        return read_word(cell);
    double value = convert_digits(run, start, last, exponent - decimals);
    bool proves_mark = has_mark && (decimals != 3 || !may_group || grouped || last != end);
    ax_cell_value number = {negative ? -value : value,
                            (int16_t)(decimals - exponent),
                            (int16_t)run.significant,
                            AX_CELL_NUMBER,
                            has_mark,
                            grouped,
                            proves_mark};
    return isinf(value) ? read_word(cell) : number;
}

ax_cell ax_cell_at(const char *line, char separator, size_t column)
{
    for (ax_cell cell; ax_next_cell(&line, separator, &cell);)
        if (column-- == 0)
            return cell;
    return (ax_cell){"", 0};
}

ax_line_census ax_count_cells(const char *line, ax_dialect dialect)
{
    ax_line_census census = {0};
    for (ax_cell cell; ax_next_cell(&line, dialect.separator, &cell); census.cells++)
        census.of_kind[ax_read_cell(cell, dialect).kind]++;
    return census;
}

bool ax_parse_either_mark(const char *text, double *number)
{
    ax_cell cell = trim(text, text + strlen(text));
    ax_cell_value read = ax_read_cell(cell, (ax_dialect){.decimal = strchr(text, ',') ? ',' : '.'});
    *number = read.value;
    return read.kind == AX_CELL_NUMBER && isfinite(read.value);
}
