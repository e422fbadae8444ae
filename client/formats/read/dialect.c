/* Finds a table's separator and decimal mark: those under which most of its digits are parts of numbers.
 * Where two readings are equally good and give different numbers, the user must choose. */
#include <string.h>

#include "formats/read/text_table.h"

static const size_t JUDGED_LINES = 400; /* the sample's last, since titles come first */

typedef struct {
    ax_dialect dialect;
    size_t digits;         /* within cells that are numbers or times */
    bool proven, grouped;  /* as in ax_cell_value, for any cell */
    const ax_line *marked; /* the first line with a number that has a mark in it */
} reading;

static reading try_dialect(const ax_table *table, const ax_sample_row *row, ax_dialect dialect, bool is_given)
{
    reading result = {.dialect = dialect};
    for (; row < table->end; row++) {
        const ax_line *line = &row->line;
        if (!is_given && dialect.separator != ' ' && !strchr(line->text, dialect.separator))
            continue;
        reading with_line = result;
        size_t cells = 0, words = 0;
        ax_cell cell;
        for (const char *cursor = line->text; ax_next_cell(&cursor, dialect.separator, &cell); cells++) {
            ax_cell_value value = ax_read_cell(cell, dialect);
            words += value.kind == AX_CELL_TEXT;
            if (value.kind != AX_CELL_NUMBER && value.kind != AX_CELL_CLOCK)
                continue;
            for (size_t i = 0; i < cell.length; i++)
                with_line.digits += cell.text[i] >= '0' && cell.text[i] <= '9';
            with_line.proven |= value.proves_mark;
            with_line.grouped |= value.grouped;
            if (!with_line.marked && (value.has_mark || value.grouped))
                with_line.marked = line;
        }
        /* Almost any line can be cut at its spaces, so a title with a number in it must not count. */
        bool is_prose = dialect.separator == ' ' && 2 * words > cells;
        if (is_given || ((cells > 1 || !dialect.separator) && !is_prose))
            result = with_line;
    }
    return result;
}

/* Lines such as 12,5 are two integers or one number. A header of two names settles it, and so does a
 * part that no integer would have, as in 12,05 or -0,5. */
static ax_status settle_lone_comma(ax_recording *reader, ax_table *table, const reading *as_decimal)
{
    ax_dialect columns = {.separator = ',', .decimal = '.'};
    bool is_decimal = false, is_columns = false;
    for (const ax_sample_row *row = table->sample; row < table->end; row++) {
        const ax_line *line = &row->line;
        ax_line_census census = ax_count_cells(line->text, columns);
        const char *comma = strchr(line->text, ',');
        if (census.cells != 2)
            continue;
        if (census.of_kind[AX_CELL_TEXT] == 2)
            is_columns |= row + 1 < table->end && &row[1].line == as_decimal->marked;
        else if (census.of_kind[AX_CELL_NUMBER] == 2 &&
                 ax_count_cells(line->text, as_decimal->dialect).of_kind[AX_CELL_NUMBER] == 0)
            is_columns = true;
        else if (census.of_kind[AX_CELL_NUMBER] == 2)
            is_decimal |=
                (comma[1] == '0' && comma[2] >= '0' && comma[2] <= '9') || strstr(line->text, "-0,");
    }
    if (is_decimal == is_columns)
        return ax_recording_fail(reader,
                                 "line %zu: \"%.40s\" may be two columns or one number; give "
                                 "--separator , or --decimal ,",
                                 as_decimal->marked->number, as_decimal->marked->text);
    table->dialect = is_decimal ? as_decimal->dialect : columns;
    table->dialect.grouping = is_decimal && as_decimal->grouped;
    return AX_OK;
}

/* 1,234 and 1.234 may each be near one or above a thousand. A point is taken as decimal, unless semicolons
 * suggest a country where it parts thousands. */
static ax_status settle_mark(ax_recording *reader, ax_table *table, char separator)
{
    reading point = try_dialect(table, table->sample, (ax_dialect){separator, '.', true}, true);
    reading comma = try_dialect(table, table->sample, (ax_dialect){separator, ',', true}, true);
    const char *given = reader->options.decimal;
    bool is_comma = given                          ? *given == ','
                    : comma.digits != point.digits ? comma.digits > point.digits
                                                   : comma.proven && !point.proven;
    const reading *best = is_comma ? &comma : &point;
    bool in_doubt =
        point.digits == comma.digits && !point.proven && !comma.proven &&
        ((point.grouped && !comma.grouped) || (comma.grouped && !point.grouped && separator == ';'));
    if (in_doubt && !given)
        return ax_recording_fail(reader,
                                 "line %zu: in \"%.40s\" the %s may mark decimals or thousands; give "
                                 "--decimal . or --decimal ,",
                                 best->marked->number, best->marked->text, point.grouped ? "comma" : "point");
    table->dialect = best->dialect;
    table->dialect.grouping = best->grouped || given;
    return AX_OK;
}

static char named_separator(const char *name)
{
    if (strcmp(name, "tab") == 0 || strcmp(name, "\\t") == 0)
        return '\t';
    return strcmp(name, "space") == 0 ? ' ' : strcmp(name, "none") == 0 ? '\0' : name[0];
}

static ax_status choose_dialect(ax_recording *reader, ax_table *table)
{
    const ax_read_options *options = &reader->options;
    if (options->separator)
        return settle_mark(reader, table, named_separator(options->separator));
    static const char separators[] = {'\t', ';', '|', ',', ' ', '\0'}; /* the first wins a tie */
    const ax_sample_row *judged =
        table->end - ax_size_min((size_t)(table->end - table->sample), JUDGED_LINES);
    reading best = {.dialect = {.decimal = '.'}};
    for (size_t i = 0; i < sizeof separators; i++) {
        for (const char *mark = ".,"; *mark; mark++) {
            if (options->decimal && *options->decimal != *mark)
                continue;
            reading next = try_dialect(table, judged, (ax_dialect){separators[i], *mark, true}, false);
            bool yields = *mark == ',' && best.dialect.separator == ',' && next.digits == best.digits;
            if (next.digits > best.digits || (options->decimal && yields && !separators[i]))
                best = next;
        }
    }
    char separator = best.dialect.separator;
    if (!options->decimal && (separator == ',' || separator == '\0')) {
        reading as_decimal = try_dialect(table, table->sample, (ax_dialect){'\0', ',', true}, false);
        reading as_columns = try_dialect(table, table->sample, (ax_dialect){',', '.', true}, false);
        if (as_decimal.marked && as_columns.digits > 0 && 2 * as_decimal.digits > as_columns.digits &&
            (!as_columns.marked || as_decimal.grouped))
            return settle_lone_comma(reader, table, &as_decimal);
    }
    return settle_mark(reader, table, separator);
}

ax_status ax_table_find_dialect(ax_recording *reader, ax_table *table)
{
    AX_TRY(choose_dialect(reader, table));
    for (ax_sample_row *row = table->sample; row < table->end; row++) {
        const char *cursor = row->line.text;
        row->count = ax_count_cells(cursor, table->dialect).cells;
        if (!(row->cells = ax_recording_alloc(reader, row->count + 2, sizeof *row->cells)))
            return reader->error->code;
        for (size_t i = 0; i < row->count + 2; i++) {
            ax_cell cell = {"", 0};
            (void)ax_next_cell(&cursor, table->dialect.separator, &cell);
            row->cells[i].read = ax_read_cell(cell, table->dialect);
            row->of_kind[row->cells[i].read.kind] += i < row->count;
            if (!(row->cells[i].text = ax_recording_text(reader, cell.text, cell.length)))
                return reader->error->code;
        }
    }
    return AX_OK;
}
