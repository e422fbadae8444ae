/* Finds a table's header and first row among its titles, and what each column holds. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/text_table.h"

enum {
    SURELY_NUMBERED = 5, /* so many cells hardly count up by chance */
    COMPARED_ROWS = 20,  /* with a first line that may be a header */
};

#define NO_UNITS "- -- – — n/a"
static const char UNITS[] = NO_UNITS
    " "
    "s ms us µs μs sec v mv uv µv μv nv a ma ua µa t ft g hz db % c °c n pa mmhg m mm "
    "deg rad counts a.u. au volts microvolts seconds msec usec ns min h kpa bpm ohm kohm m/s m/s2 m/s^2 "
    "deg/s rad/s";

/* The value that more than half of the later rows have, if there is one (Boyer and Moore's vote). */
static size_t count_columns(const ax_table *table)
{
    size_t leader = 0, lead = 0;
    for (size_t i = 0; i < table->sample_count; i++) {
        ax_line_census census = ax_count_cells(table->sample[i].text, table->dialect);
        if (census.of_kind[AX_CELL_NUMBER] == 0 && (leader || census.of_kind[AX_CELL_MISSING] == 0))
            continue;
        if (lead == 0)
            leader = census.cells;
        lead = census.cells == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

/* Text such as "(12.5)", "5%" or "12 mV" is a number in a form that is not read, and must not pass as a name
 * or a remark. "2back" and "10Hz" are names. */
static bool is_dressed_number(ax_cell cell, bool may_have_unit)
{
    char text[64], *digits = text;
    ax_text_format(text, sizeof text, "%.*s", (int)ax_size_min(cell.length, sizeof text), cell.text);
    while (*digits && (strchr("+-($=\"' ", *digits) || (unsigned char)*digits > 127))
        digits++;
    const char *rest = digits + strspn(digits, "0123456789.,'"), *word = rest + strspn(rest, ")%-*?\"' ");
    if (strcspn(digits, "0123456789") >= (size_t)(rest - digits) || ax_cell_is_date(cell))
        return false;
    int signs = (strcspn(digits, ".,") < (size_t)(rest - digits)) + (*rest == ' ') +
                (ax_word_is_among(word, UNITS) || (unsigned char)*word > 127);
    return !*word || (may_have_unit && signs >= 2);
}

/* Judges each column by the rows that have a number in them, and notes which have any value at all. */
static ax_status find_kinds(ax_recording *reader, ax_table *table)
{
    size_t(*votes)[AX_CELL_TEXT + 1] = ax_recording_alloc(reader, reader->signal_count, sizeof *votes);
    if (!votes || !(table->kinds = ax_recording_alloc(reader, reader->signal_count, sizeof *table->kinds)))
        return reader->error->code;
    for (size_t i = 0; i < table->sample_count; i++) {
        const char *cursor = table->sample[i].text;
        ax_line_census census = ax_count_cells(cursor, table->dialect);
        if (census.cells != reader->signal_count ||
            (census.of_kind[AX_CELL_NUMBER] == 0 && census.of_kind[AX_CELL_TEXT] > 0))
            continue;
        ax_cell cell;
        for (size_t column = 0; ax_next_cell(&cursor, table->dialect.separator, &cell); column++) {
            ax_cell_kind kind = ax_read_cell(cell, table->dialect).kind;
            votes[column][kind == AX_CELL_TEXT && is_dressed_number(cell, true) ? AX_CELL_NUMBER : kind]++;
        }
    }
    for (size_t column = 0; column < reader->signal_count; column++) {
        const size_t *count = votes[column];
        size_t numbers = count[AX_CELL_NUMBER];
        table->kinds[column] = count[AX_CELL_CLOCK] > numbers         ? AX_COLUMN_CLOCK
                               : count[AX_CELL_TEXT] > numbers        ? AX_COLUMN_TEXT
                               : numbers + count[AX_CELL_MISSING] > 0 ? AX_COLUMN_NUMBERS
                                                                      : AX_COLUMN_PADDING;
    }
    return AX_OK;
}

/* Counts only the cells of columns that should hold numbers or times. */
static ax_line_census count_numeric_columns(const ax_recording *reader, const ax_table *table,
                                            const char *line)
{
    ax_line_census census = {0};
    for (ax_cell cell; ax_next_cell(&line, table->dialect.separator, &cell); census.cells++)
        if (census.cells >= reader->signal_count || table->kinds[census.cells] != AX_COLUMN_TEXT)
            census.of_kind[ax_read_cell(cell, table->dialect).kind]++;
    return census;
}

static size_t count_values(ax_line_census census)
{
    return census.of_kind[AX_CELL_NUMBER] + census.of_kind[AX_CELL_CLOCK];
}

/* Whether a line that is no clean row is nevertheless a faulty one, rather than a title or a header. */
static bool is_faulty_row(const ax_recording *reader, const ax_table *table, const char *line)
{
    ax_line_census census = count_numeric_columns(reader, table, line);
    ax_cell first, cell;
    for (const char *cursor = line;
         census.of_kind[AX_CELL_TEXT] > 0 && ax_next_cell(&cursor, table->dialect.separator, &cell);) {
        bool is_dressed =
            ax_read_cell(cell, table->dialect).kind == AX_CELL_TEXT && is_dressed_number(cell, false);
        census.of_kind[AX_CELL_NUMBER] += is_dressed;
        census.of_kind[AX_CELL_TEXT] -= is_dressed;
    }
    if (!ax_next_cell(&line, table->dialect.separator, &first))
        return false;
    char label[32];
    double scale;
    ax_text_format(label, sizeof label, "%.*s", (int)ax_size_min(first.length, sizeof label), first.text);
    if (ax_label_is_time(label, &scale))
        return false;
    ax_cell_kind kind = ax_read_cell(first, table->dialect).kind;
    bool starts_as_number =
        kind == AX_CELL_NUMBER || (kind == AX_CELL_CLOCK && table->kinds[0] == AX_COLUMN_CLOCK);
    if (census.cells != reader->signal_count)
        return count_values(census) > census.of_kind[AX_CELL_TEXT] && starts_as_number;
    return count_values(census) > 0 && count_values(census) >= census.of_kind[AX_CELL_TEXT] &&
           (starts_as_number || census.of_kind[AX_CELL_EMPTY] == 0);
}

/* Whether a line is 0,1,2... or 1,2,3..., perhaps after an empty cell, as pandas names its columns. */
static bool counts_columns(const char *line, char separator, bool *after_empty_cell)
{
    ax_cell cell;
    size_t count = 0, first = 0;
    for (*after_empty_cell = false; ax_next_cell(&line, separator, &cell);) {
        if (count == 0 && cell.length == 0 && !*after_empty_cell) {
            *after_empty_cell = true;
            continue;
        }
        if (count == 0)
            first = cell.text[0] == '1';
        if (cell.length == 0 || strspn(cell.text, "0123456789") < cell.length ||
            strtoul(cell.text, NULL, 10) != first + count++)
            return false;
    }
    return count >= 2;
}

/* Whether the cells of a line go on counting from where those of the line before it ended. */
static bool counts_on(const ax_table *table, const ax_line *line, size_t columns)
{
    double step = ax_table_value(table, line + 1, 0) - ax_table_value(table, line, 0);
    return step == (double)columns &&
           ax_table_value(table, line + 1, 1) == ax_table_value(table, line, 1) + step;
}

/* Whole numbers above rows of fractions may name electrodes. A row of zeros is how many signals start. */
static void note_whole_numbers(ax_recording *reader, const ax_table *table)
{
    const ax_line *line = &table->sample[table->first_row];
    char separator = table->dialect.separator;
    size_t names = 0, numbers = 0, fractions = 0;
    ax_cell cell;
    for (const char *cursor = line->text; ax_next_cell(&cursor, separator, &cell);) {
        if (strspn(cell.text, "0123456789") < cell.length)
            return;
        names += strspn(cell.text, "0") < cell.length;
    }
    for (size_t i = 1; i <= COMPARED_ROWS && table->first_row + i < table->sample_count; i++) {
        for (const char *cursor = line[i].text; ax_next_cell(&cursor, separator, &cell);) {
            ax_cell_value read = ax_read_cell(cell, table->dialect);
            numbers += read.kind == AX_CELL_NUMBER;
            fractions += read.has_mark;
        }
    }
    if (names > 0 && 2 * fractions > numbers)
        ax_recording_note(
            reader,
            "line %zu has only whole numbers, unlike the rows below, but is read as a row; if it "
            "is a header, give --header yes",
            line->number);
}

static ax_status pass_numbered_header(ax_recording *reader, ax_table *table)
{
    const ax_line *line = &table->sample[table->first_row];
    bool after_empty_cell;
    if (table->first_row + 1 >= table->sample_count)
        return AX_OK;
    if (!counts_columns(line->text, table->dialect.separator, &after_empty_cell)) {
        note_whole_numbers(reader, table);
        return AX_OK;
    }
    size_t fractions = 0, cells = 0;
    ax_cell cell;
    for (const char *cursor = line[1].text; ax_next_cell(&cursor, table->dialect.separator, &cell); cells++)
        fractions += ax_read_cell(cell, table->dialect).has_mark;
    if (after_empty_cell && table->kinds[0] != AX_COLUMN_PADDING) {
        table->first_row++;
    } else if (cells >= SURELY_NUMBERED && !counts_on(table, line, cells)) {
        table->first_row++;
        ax_recording_note(
            reader, "line %zu numbers the columns, and is taken as the header; --header no makes it a row",
            line->number);
    } else if (fractions > 0) {
        return ax_recording_fail(reader,
                                 "line %zu: \"%.40s\" may be a header or a row; give --header yes or no",
                                 line->number, line->text);
    }
    return AX_OK;
}

static bool is_blank(const ax_table *table, size_t index)
{
    ax_line_census census = ax_count_cells(table->sample[index].text, table->dialect);
    return census.of_kind[AX_CELL_EMPTY] == census.cells;
}

/* Whether the lower of two rows of words holds units: all of it is known as such, or half and none of that
 * could be a name like "a", or it has something else below the name of the time column. */
static bool gives_units(const ax_table *table, const char *upper, const char *lower)
{
    size_t cells = 0, units = 0, clear_units = 0;
    char separator = table->dialect.separator;
    for (ax_cell name, cell;
         ax_next_cell(&upper, separator, &name) && ax_next_cell(&lower, separator, &cell);) {
        char label[64], word[64];
        double scale;
        ax_text_format(label, sizeof label, "%.*s", (int)ax_size_min(name.length, sizeof label), name.text);
        ax_text_format(word, sizeof word, "%.*s", (int)ax_size_min(cell.length, sizeof word), cell.text);
        if (cell.length == 0)
            continue;
        if (cells++ == 0 && name.length > 1 && ax_label_is_time(label, &scale) &&
            !ax_label_is_time(word, &scale))
            return true;
        bool is_unit = strchr("([", word[0]) || ax_word_is_among(word, UNITS) || strcmp(word, "?V") == 0;
        units += is_unit;
        clear_units += is_unit && cell.length > 1;
    }
    return cells > 0 && (units == cells || 2 * clear_units >= cells);
}

/* The nearest line before `index` that is not blank, or NULL. */
static const ax_line *line_before(const ax_table *table, size_t index)
{
    while (index > 0 && is_blank(table, index - 1))
        index--;
    return index > 0 ? &table->sample[index - 1] : NULL;
}

/* A spreadsheet pads a title such as "2024" to a row with empty cells. That shows only by a whole header
 * further down, before any whole row. */
static size_t find_clean_row(const ax_recording *reader, const ax_table *table)
{
    size_t first = table->sample_count;
    for (size_t i = 0; i < table->sample_count; i++) {
        ax_line_census census = count_numeric_columns(reader, table, table->sample[i].text);
        size_t values = count_values(census) + census.of_kind[AX_CELL_MISSING];
        if (census.cells != reader->signal_count)
            continue;
        if (census.of_kind[AX_CELL_TEXT] == census.cells)
            first = table->sample_count;
        if (census.of_kind[AX_CELL_TEXT] == 0 && values > 0)
            first = ax_size_min(first, i);
        if (first < table->sample_count &&
            (values > 1 || census.of_kind[AX_CELL_EMPTY] == 0 || i > first + 10))
            break;
    }
    if (first < table->sample_count)
        return first;
    /* No row is clean, so the reading will name the first fault. */
    for (first = 0; first < table->sample_count - 1; first++) {
        ax_line_census census = ax_count_cells(table->sample[first].text, table->dialect);
        if (census.of_kind[AX_CELL_NUMBER] > 0 && census.cells == reader->signal_count)
            break;
    }
    return first;
}

/* Most rows may have another width than the first ones. The fault is then where they change. */
static ax_status check_width(ax_recording *reader, const ax_table *table)
{
    const ax_line *first = &table->sample[table->first_row], *line = first;
    size_t width = ax_count_cells(first->text, table->dialect).cells, cells = width;
    while (width != reader->signal_count && cells == width && ++line < table->sample + table->sample_count)
        cells = ax_count_cells(line->text, table->dialect).cells;
    if (line < first + 2 || cells != reader->signal_count || table->kinds[cells - 1] != AX_COLUMN_NUMBERS)
        return AX_OK;
    return ax_recording_fail(reader, "line %zu has %zu cells, but the rows before it have %zu", line->number,
                             cells, width);
}

static ax_status find_first_row(ax_recording *reader, ax_table *table)
{
    const char *header = reader->options.header;
    bool wants_header = header && strcmp(header, "yes") == 0;
    size_t first = find_clean_row(reader, table);
    const ax_line *before;
    while (!wants_header && (before = line_before(table, first)) &&
           is_faulty_row(reader, table, before->text))
        first = (size_t)(before - table->sample);
    table->first_row = first;
    AX_TRY(check_width(reader, table));
    before = line_before(table, first);
    bool has_names = before && ax_count_cells(before->text, table->dialect).cells == reader->signal_count;
    if (wants_header && !has_names)
        table->first_row++;
    return header || has_names ? AX_OK : pass_numbered_header(reader, table);
}

/* Splits "Fz (µV)" or "Fz [µV]" into label and unit. */
static void split_unit(ax_recorded_signal *signal, char *label)
{
    size_t length = strlen(label);
    char *opening = length > 3 ? strrchr(label, label[length - 1] == ')' ? '(' : '[') : NULL;
    if (!opening || opening == label || !strchr(")]", label[length - 1]))
        return;
    char closing = label[length - 1];
    label[length - 1] = '\0';
    if (!ax_word_is_among(opening + 1, UNITS)) {
        label[length - 1] = closing;
        return;
    }
    signal->unit = opening + 1;
    opening[opening[-1] == ' ' ? -1 : 0] = '\0';
}

static ax_status read_names(ax_recording *reader, char separator, const char *line, size_t column,
                            bool are_units)
{
    for (ax_cell cell; column < reader->signal_count && ax_next_cell(&line, separator, &cell);) {
        bool bracketed = are_units && cell.length >= 2 && strchr("([", cell.text[0]);
        char *text = ax_recording_text(reader, cell.text + bracketed, cell.length - 2 * (size_t)bracketed);
        if (!text)
            return reader->error->code;
        for (char *quote = text; (quote = strstr(quote, "\"\"")); quote++)
            memmove(quote, quote + 1, strlen(quote));
        ax_recorded_signal *signal = &reader->signals[column++];
        if (are_units) {
            signal->unit = ax_word_is_among(text, NO_UNITS) ? "" : text;
            continue;
        }
        text += text[0] == '\'' && text[1] && strchr("=+-@", text[1]); /* as our own CSV guards formulas */
        signal->label = text;
        split_unit(signal, text);
    }
    return AX_OK;
}

/* The cells up to the last one that is not empty. */
static size_t count_names(const ax_table *table, const char *line)
{
    size_t cells = 0, names = 0;
    for (ax_cell cell; ax_next_cell(&line, table->dialect.separator, &cell);) {
        cells++;
        names = cell.length > 0 ? cells : names;
    }
    return names;
}

/* NumPy writes its header as a comment, and BioSPPy as "Labels:= ...". */
static ax_status read_commented_names(ax_recording *reader, const ax_table *table)
{
    const char *names = NULL;
    size_t first_line = table->sample[table->first_row].number;
    for (size_t i = 0; i < table->comment_count && table->comments[i].number < first_line; i++) {
        const char *text = table->comments[i].text + strspn(table->comments[i].text, " #%/");
        if (strncasecmp(text, "Labels:=", 8) == 0)
            return read_names(reader, table->dialect.separator, text + 8 + strspn(text + 8, " \t"), 0, false);
        ax_line_census census = ax_count_cells(text, table->dialect);
        bool fits = census.cells == reader->signal_count && census.of_kind[AX_CELL_TEXT] == census.cells;
        names = fits && census.cells > 1 && !strpbrk(text, ":=") ? text : NULL;
    }
    return names ? read_names(reader, table->dialect.separator, names, 0, false) : AX_OK;
}

static bool numbers_rows(const ax_table *table)
{
    for (size_t row = 0; row < 3; row++)
        if (table->first_row + row >= table->sample_count ||
            ax_table_value(table, &table->sample[table->first_row + row], 0) != (double)(row + 1))
            return false;
    return true;
}

static ax_status find_header(ax_recording *reader, ax_table *table)
{
    const char *labels = table->device_labels;
    if (labels && !(labels = ax_recording_text(reader, labels, strcspn(labels, ",;\t\""))))
        return reader->error->code;
    if (labels)
        return read_names(reader, ' ', labels, 0, false);
    const ax_line *header = line_before(table, table->first_row);
    const ax_line *above = header ? line_before(table, (size_t)(header - table->sample)) : NULL;
    bool has_two_rows = above && reader->signal_count > 1 &&
                        count_names(table, above->text) >= count_names(table, header->text) &&
                        ax_count_cells(above->text, table->dialect).cells == reader->signal_count;
    if (has_two_rows && gives_units(table, above->text, header->text)) {
        AX_TRY(read_names(reader, table->dialect.separator, header->text, 0, true));
        header = above;
    } else if (has_two_rows && !is_blank(table, (size_t)(header - table->sample) - 1)) {
        ax_recording_note(reader, "line %zu is taken as the header, and the one above it as a title",
                          header->number);
    }
    size_t columns = reader->signal_count, names = header ? count_names(table, header->text) : 0;
    while (columns > names && columns > 1 && table->kinds[columns - 1] == AX_COLUMN_PADDING)
        columns--;
    size_t cells = header ? ax_count_cells(header->text, table->dialect).cells : 0;
    /* R gives no name to its column of row numbers. */
    if (names > 1 && cells == names && names + 1 == columns && numbers_rows(table) &&
        !reader->options.header) {
        reader->signals[0].label = "";
        return read_names(reader, table->dialect.separator, header->text, 1, false);
    }
    bool is_title = (names == 1 && columns > 1) || (table->dialect.separator == ' ' && names != columns);
    if (!header || is_title || (reader->options.header && strcmp(reader->options.header, "no") == 0)) {
        if (header && strncasecmp(header->text, "sep=", 4) != 0)
            ax_recording_note(reader, "line %zu is taken as a title, not as a header", header->number);
        return read_commented_names(reader, table);
    }
    if (names > columns || cells < columns)
        return ax_recording_fail(reader,
                                 "line %zu has %zu names, but the rows have %zu cells; if it is a title, "
                                 "give --header no",
                                 header->number, names, columns);
    return read_names(reader, table->dialect.separator, header->text, 0, false);
}

static bool is_index(const char *label)
{
    return ax_word_is_among(label, "index idx sample samples sample_index sampleindex row # epoch") ||
           strcasecmp(label, "sample #") == 0 || strcasecmp(label, "sample index") == 0 ||
           strcasecmp(label, "sample number") == 0 || strcmp(label, "Unnamed: 0") == 0;
}

static void assign_roles(ax_recording *reader, ax_table *table)
{
    size_t first = 0, end = reader->signal_count;
    while (first < end && table->kinds[first] == AX_COLUMN_PADDING)
        first++;
    while (first < end && table->kinds[end - 1] == AX_COLUMN_PADDING)
        end--;
    for (size_t i = 0; i < reader->signal_count; i++) {
        ax_recorded_signal *signal = &reader->signals[i];
        bool named = signal->label && *signal->label;
        /* An empty column with a name, or with no header and between others, is a channel of NaN. */
        if (table->kinds[i] == AX_COLUMN_PADDING && (named || (!signal->label && i >= first && i < end)))
            table->kinds[i] = AX_COLUMN_NUMBERS;
        signal->unreadable = table->kinds[i] != AX_COLUMN_NUMBERS;
        if (!table->device->sign)
            ax_signal_detect_status(signal, AX_MARKS_CHANGES);
        signal->auxiliary |=
            named ? is_index(signal->label) : signal->label && i == 0 && reader->signal_count > 1;
        if (reader->options.plain_array && !named && signal->auxiliary)
            signal->unreadable = true;
        if (table->kinds[i] == AX_COLUMN_TEXT && !table->device->sign)
            ax_recording_note(reader, "column %zu%s%s holds text, and is left out", i + 1, named ? ", " : "",
                              named ? signal->label : "");
    }
}

ax_status ax_table_find_columns(ax_recording *reader, ax_table *table)
{
    size_t columns = count_columns(table);
    if (columns == 0) {
        const ax_line *last = &table->sample[table->sample_count - 1];
        return ax_recording_fail(reader, "has no row of numbers; line %zu is \"%.60s\"", last->number,
                                 last->text);
    }
    AX_TRY(ax_recording_list_signals(reader, columns, 0));
    AX_TRY(find_kinds(reader, table));
    AX_TRY(find_first_row(reader, table));
    if (table->first_row == table->sample_count)
        return ax_recording_fail(reader, "has a header and no rows");
    AX_TRY(find_header(reader, table));
    AX_TRY(ax_table_read_preamble(reader, table));
    assign_roles(reader, table);
    return AX_OK;
}
