/* Cuts a line of a table into cells, and reads what a cell holds. */
#include "formats/read/cells.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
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
static size_t space_size(const char *text)
{
    if (*text == ' ' || *text == '\t' || *text == '\xA0')
        return 1;
    if (text[0] == '\xC2' && text[1] == '\xA0')
        return 2;
    return text[0] == '\xE2' && text[1] == '\x80' && (text[2] == '\xAF' || text[2] == '\x89') ? 3 : 0;
}

static ax_cell trim(const char *start, const char *end)
{
    while (start < end && space_size(start))
        start += space_size(start);
    while (end > start) {
        if (end[-1] == ' ' || end[-1] == '\t')
            end--;
        else if (end - start >= 2 && end[-2] == '\xC2' && end[-1] == '\xA0')
            end -= 2;
        else
            break;
    }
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

/* The digits times 10^exponent, correctly rounded. A short number needs only one exact operation. */
static double convert_digits(char *digits, size_t count, long exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (count <= 15 && labs(exponent) < (long)AX_COUNT(powers)) {
        int64_t whole = 0;
        for (size_t i = 0; i < count; i++)
            whole = whole * 10 + (digits[i] - '0');
        return exponent < 0 ? (double)whole / powers[-exponent] : (double)whole * powers[exponent];
    }
    char *out = digits + count;
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    for (long place = 100000; place > 0; place /= 10)
        *out++ = (char)('0' + labs(exponent) / place % 10);
    *out = '\0';
    return strtod(digits, NULL);
}

static const char *parse_sign(const char *text, bool *negative)
{
    bool typeset = *text == '\xE2' && (strncmp(text, "−", 3) == 0 || strncmp(text, "–", 3) == 0);
    *negative = typeset || *text == '-';
    return text + (typeset ? 3 : *text == '-' || *text == '+');
}

/* Returns where it stopped, which is `text` if there is no exponent. */
static const char *parse_exponent(const char *text, const char *end, long *exponent)
{
    bool negative;
    if (text == end || !strchr("eEdD", *text))
        return text;
    const char *digit = parse_sign(text + 1, &negative);
    if (digit >= end || !is_digit(*digit))
        return text;
    for (; digit < end && is_digit(*digit) && *exponent < 10000; digit++)
        *exponent = *exponent * 10 + (*digit - '0');
    *exponent = negative ? -*exponent : *exponent;
    return digit;
}

static bool parse_number(ax_cell cell, ax_dialect dialect, ax_cell_value *out)
{
    char digits[LONGEST_NUMBER + 16];
    size_t count = 0, mark;
    bool negative;
    const char *end = cell.text + cell.length, *at = parse_sign(cell.text, &negative);
    while (at < end && is_digit(*at))
        digits[count++] = *at++;
    bool may_group = count >= 1 && count <= 3 && digits[0] != '0';
    for (; dialect.grouping && may_group && at < end && (mark = group_mark_size(at, end, dialect.decimal));
         at += mark + 3, count += 3) {
        memcpy(digits + count, at + mark, 3);
        out->grouped = true;
    }
    size_t whole_digits = count;
    out->has_mark = at < end && *at == dialect.decimal;
    for (at += out->has_mark; at < end && is_digit(*at);)
        digits[count++] = *at++;
    long decimals = (long)(count - whole_digits), exponent = 0;
    if (count == 0 || (out->has_mark && decimals == 0 && dialect.decimal == ',') ||
        parse_exponent(at, end, &exponent) != end)
        return false;
    out->proves_mark = out->has_mark && (decimals != 3 || !may_group || out->grouped || at != end);
    out->decimals = (int)(decimals - exponent);
    size_t zeros = 0;
    while (zeros < count && digits[zeros] == '0')
        zeros++;
    out->digits = (int)(count - zeros);
    out->value = convert_digits(digits, count, exponent - decimals);
    out->value = negative ? -out->value : out->value;
    return isfinite(out->value);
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
    char text[64];
    ax_cell_value out = {.kind = AX_CELL_TEXT, .value = NAN};
    if (cell.length >= sizeof text)
        return out;
    memcpy(text, cell.text, cell.length);
    text[cell.length] = '\0';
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
    ax_cell_value out = {.kind = AX_CELL_NUMBER};
    if (cell.length == 0)
        return (ax_cell_value){.kind = AX_CELL_EMPTY, .value = NAN};
    return cell.length <= LONGEST_NUMBER && parse_number(cell, dialect, &out) ? out : read_word(cell);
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
