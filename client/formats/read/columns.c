/* Finds a table's header and first row among its titles, and what each column holds. */
#include <string.h>

#include "formats/common/system.h"
#include "formats/read/text_table.h"

enum {
    SURELY_NUMBERED = 5, /* so many cells hardly count up by chance */
    COMPARED_ROWS = 20,  /* with a first line that may be a header */
};

#define NO_UNITS "- -- – — n/a"
static const char UNITS[] = NO_UNITS
    " s ms us µs μs sec v mv uv µv μv nv a ma ua µa t ft g hz db % c °c n pa mmhg m mm deg rad counts "
    "a.u. au volts microvolts seconds msec usec ns min h kpa bpm ohm kohm m/s m/s2 m/s^2 deg/s rad/s";

/* The width that more than half of the later rows have, if there is one (Boyer and Moore's vote). */
static size_t count_columns(const ax_table *table)
{
    size_t leader = 0, lead = 0;
    for (const ax_sample_row *row = table->sample; row < table->end; row++) {
        if (row->of_kind[AX_CELL_NUMBER] == 0 && (leader || row->of_kind[AX_CELL_MISSING] == 0))
            continue;
        leader = lead == 0 ? row->count : leader;
        lead = row->count == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

/* Text such as "(12.5)", "5%" or "12 mV" is a number in a form that is not read, and must not pass as a name
 * or a remark. "2back", "10Hz" and a date are no numbers. */
static bool is_dressed_number(const ax_sample_cell *cell, bool may_have_unit)
{
    const char *digits = cell->text;
    while (*digits && (strchr("+-($=\"' ", *digits) || (unsigned char)*digits > 127))
        digits++;
    size_t length = strspn(digits, "0123456789.,'"), whole = strcspn(digits, ".,");
    const char *word = digits + length + strspn(digits + length, ")%-*?\"' ");
    bool is_date = length >= 6 && whole < length && digits[whole] == '.' && strchr(digits + whole + 1, '.');
    if (cell->read.kind != AX_CELL_TEXT || strcspn(digits, "0123456789") >= length || is_date)
        return false;
    bool is_unit = ax_word_is_among(word, UNITS) || (unsigned char)*word > 127;
    return !*word || (may_have_unit && (whole < length) + (digits[length] == ' ') + is_unit >= 2);
}

/* Judges a column by the rows that have a number in them, and by whether it has any value at all. */
static ax_column_kind find_kind(const ax_recording *reader, const ax_table *table, size_t column)
{
    size_t votes[AX_CELL_TEXT + 1] = {0};
    for (const ax_sample_row *row = table->sample; row < table->end; row++)
        if (row->count == reader->signal_count &&
            (row->of_kind[AX_CELL_NUMBER] || !row->of_kind[AX_CELL_TEXT]))
            votes[is_dressed_number(&row->cells[column], true) ? AX_CELL_NUMBER
                                                               : row->cells[column].read.kind]++;
    size_t numbers = votes[AX_CELL_NUMBER];
    return votes[AX_CELL_CLOCK] > numbers         ? AX_COLUMN_CLOCK
           : votes[AX_CELL_TEXT] > numbers        ? AX_COLUMN_TEXT
           : numbers + votes[AX_CELL_MISSING] > 0 ? AX_COLUMN_NUMBERS
                                                  : AX_COLUMN_PADDING;
}

/* What a row holds in the columns that should hold numbers or times. */
typedef struct {
    size_t values, missing, empty, words, dressed; /* the dressed numbers are among the words */
} row_contents;

static row_contents contents_of(const ax_recording *reader, const ax_table *table, const ax_sample_row *row)
{
    size_t kinds[AX_CELL_TEXT + 1] = {0}, dressed = 0;
    for (size_t i = 0; i < row->count; i++) {
        bool counts = i >= reader->signal_count || table->kinds[i] != AX_COLUMN_TEXT;
        kinds[row->cells[i].read.kind] += counts;
        dressed += counts && is_dressed_number(&row->cells[i], false);
    }
    return (row_contents){kinds[AX_CELL_NUMBER] + kinds[AX_CELL_CLOCK], kinds[AX_CELL_MISSING],
                          kinds[AX_CELL_EMPTY], kinds[AX_CELL_TEXT], dressed};
}

/* Whether a line that is no clean row is nevertheless a faulty one, rather than a title or a header. */
static bool is_faulty_row(const ax_recording *reader, const ax_table *table, const ax_sample_row *row)
{
    row_contents has = contents_of(reader, table, row);
    size_t values = has.values + has.dressed, words = has.words - has.dressed;
    ax_cell_kind first = row->cells[0].read.kind;
    bool starts_well =
        first == AX_CELL_NUMBER || (first == AX_CELL_CLOCK && *table->kinds == AX_COLUMN_CLOCK);
    if (ax_label_is_time(row->cells[0].text, &(double){0}))
        return false;
    if (row->count != reader->signal_count)
        return values > words && starts_well;
    return values > 0 && values >= words && (starts_well || has.empty == 0);
}

/* The nearest line before `row` that is not blank, or NULL. */
static ax_sample_row *row_before(const ax_table *table, ax_sample_row *row)
{
    while (row && row > table->sample && row[-1].of_kind[AX_CELL_EMPTY] == row[-1].count)
        row--;
    return row && row > table->sample ? row - 1 : NULL;
}

/* A spreadsheet pads a title such as "2024" to a row with empty cells. That shows only by a whole header
 * further down, before any whole row. If no row is clean, the reading will name the first fault. */
static ax_sample_row *find_clean_row(const ax_recording *reader, const ax_table *table)
{
    ax_sample_row *first = NULL, *numeric = NULL;
    for (ax_sample_row *row = table->sample; row < table->end; row++) {
        if (row->count != reader->signal_count)
            continue;
        row_contents has = contents_of(reader, table, row);
        numeric = !numeric && row->of_kind[AX_CELL_NUMBER] > 0 ? row : numeric;
        first = has.words == row->count ? NULL : first;
        first = !first && has.words == 0 && has.values + has.missing > 0 ? row : first;
        if (first && (has.values + has.missing > 1 || has.empty == 0 || row - first > 10))
            break;
    }
    return first ? first : numeric ? numeric : table->end - 1;
}

/* A first row of whole numbers may be a header. pandas names its columns 0,1,2..., perhaps after an empty
 * cell, and electrodes may have any numbers. A row of zeros is how many signals start. */
static ax_status judge_whole_numbers(ax_recording *reader, ax_table *table)
{
    const ax_sample_row *row = table->first_row;
    size_t skipped = !*row->cells[0].text, count = row->count - skipped, numbers = 0, fractions = 0,
           next_fractions = 0;
    const ax_sample_cell *cells = row->cells + skipped;
    bool counts_up = count >= 2 && cells[0].read.value <= 1, has_names = false;
    for (size_t i = 0; i < count; i++) {
        if (!*cells[i].text || cells[i].text[strspn(cells[i].text, "0123456789")])
            return AX_OK;
        counts_up &= cells[i].read.value == cells[0].read.value + (double)i;
        has_names |= cells[i].read.value != 0;
    }
    for (const ax_sample_row *later = row + 1; later < table->end && later - row <= COMPARED_ROWS; later++) {
        numbers += later->of_kind[AX_CELL_NUMBER];
        for (size_t i = 0; i < later->count; i++)
            fractions += later->cells[i].read.has_mark;
        next_fractions = later == row + 1 ? fractions : next_fractions;
    }
    bool counts_on = counts_up && row[1].count > 1 &&
                     row[1].cells[0].read.value == row->cells[0].read.value + (double)count &&
                     row[1].cells[1].read.value == row->cells[1].read.value + (double)count;
    if (counts_up && skipped && table->kinds[0] != AX_COLUMN_PADDING) {
        table->first_row++;
    } else if (counts_up && row[1].count >= SURELY_NUMBERED && !counts_on) {
        table->first_row++;
        ax_recording_note(
            reader, "line %zu numbers the columns, and is taken as the header; --header no makes it a row",
            row->line.number);
    } else if (counts_up && next_fractions > 0) {
        return ax_recording_fail(reader,
                                 "line %zu: \"%.40s\" may be a header or a row; give --header yes or no",
                                 row->line.number, row->line.text);
    } else if (!counts_up && has_names && 2 * fractions > numbers) {
        ax_recording_note(
            reader,
            "line %zu has only whole numbers, unlike the rows below, but is read as a row; if it "
            "is a header, give --header yes",
            row->line.number);
    }
    return AX_OK;
}

static ax_status find_first_row(ax_recording *reader, ax_table *table)
{
    const char *header = reader->options.header;
    bool wants_header = header && strcmp(header, "yes") == 0;
    ax_sample_row *first = find_clean_row(reader, table), *before;
    while ((before = row_before(table, first)) && !wants_header && is_faulty_row(reader, table, before))
        first = before;
    /* Most rows may have another width than the first ones. The fault is then where they change. */
    const ax_sample_row *changed = first;
    while (changed < table->end - 1 && changed->count == first->count)
        changed++;
    if (changed - first > 1 && changed->count == reader->signal_count && first->count != changed->count &&
        table->kinds[changed->count - 1] == AX_COLUMN_NUMBERS)
        return ax_recording_fail(reader, "line %zu has %zu cells, but the rows before it have %zu",
                                 changed->line.number, changed->count, first->count);
    bool has_names = before && before->count == reader->signal_count;
    table->first_row = first + (wants_header && !has_names);
    if (table->first_row == table->end)
        return ax_recording_fail(reader, "has a header and no rows");
    return header || has_names || first + 1 == table->end ? AX_OK : judge_whole_numbers(reader, table);
}

/* Splits "Fz (µV)" or "Fz [µV]" into label and unit. */
static void set_label(ax_recorded_signal *signal, char *label)
{
    label += label[0] == '\'' && label[1] && strchr("=+-@", label[1]); /* as our own CSV guards formulas */
    signal->label = label;
    char *last = label + strlen(label) - (*label != '\0'), closing = *last;
    char *opening = closing == ')' ? strrchr(label, '(') : closing == ']' ? strrchr(label, '[') : NULL;
    if (!opening || opening == label)
        return;
    *last = '\0';
    if (ax_word_is_among(opening + 1, UNITS)) {
        signal->unit = opening + 1;
        opening[opening[-1] == ' ' ? -1 : 0] = '\0';
    } else {
        *last = closing;
    }
}

static ax_status read_names(ax_recording *reader, const char *line, char separator, size_t column)
{
    for (ax_cell cell; column < reader->signal_count && ax_next_cell(&line, separator, &cell); column++) {
        char *label = ax_recording_text(reader, cell.text, cell.length);
        if (!label)
            return reader->error->code;
        set_label(&reader->signals[column], ax_undouble_quotes(label));
    }
    return AX_OK;
}

/* Takes the lower of two rows of words as units if all of it is known as such, or half and none of that could
 * be a name like "a", or if it has something else below the name of the time column. */
static bool read_units(ax_recording *reader, const ax_sample_row *upper, const ax_sample_row *lower)
{
    size_t count = ax_size_min(upper->count, lower->count), words = 0, units = 0, clear_units = 0;
    bool is_below_time = false;
    for (size_t i = 0; i < count; i++) {
        const char *name = upper->cells[i].text, *word = lower->cells[i].text;
        bool is_unit =
            *word && (strchr("([", *word) || ax_word_is_among(word, UNITS) || strcmp(word, "?V") == 0);
        is_below_time |= *word && words++ == 0 && strlen(name) > 1 && ax_label_is_time(name, &(double){0}) &&
                         !ax_label_is_time(word, &(double){0});
        units += is_unit;
        clear_units += is_unit && word[1];
    }
    bool has_units = is_below_time || (words > 0 && (units == words || 2 * clear_units >= words));
    for (size_t i = 0; has_units && i < count; i++) {
        char *unit = lower->cells[i].text;
        unit += *unit && strchr("([", *unit);
        unit[unit > lower->cells[i].text ? strcspn(unit, ")]") : strlen(unit)] = '\0';
        reader->signals[i].unit = ax_word_is_among(unit, NO_UNITS) ? "" : unit;
    }
    return has_units;
}

/* The cells up to the last one that is not empty. */
static size_t count_names(const ax_sample_row *row)
{
    size_t names = row ? row->count : 0;
    while (names > 0 && !*row->cells[names - 1].text)
        names--;
    return names;
}

/* NumPy writes its header as a comment, and BioSPPy as "Labels:= ...". */
static ax_status read_commented_names(ax_recording *reader, const ax_table *table)
{
    const char *names = NULL;
    for (size_t i = 0; i < table->comment_count && table->comments[i].number < table->first_row->line.number;
         i++) {
        const char *text = table->comments[i].text + strspn(table->comments[i].text, " #%/");
        if (strncasecmp(text, "Labels:=", 8) == 0)
            return read_names(reader, text + 8 + strspn(text + 8, " \t"), table->dialect.separator, 0);
        ax_line_census census = ax_count_cells(text, table->dialect);
        bool fits = census.cells == reader->signal_count && census.of_kind[AX_CELL_TEXT] == census.cells;
        names = fits && census.cells > 1 && !strpbrk(text, ":=") ? text : NULL;
    }
    return names ? read_names(reader, names, table->dialect.separator, 0) : AX_OK;
}

static ax_status find_header(ax_recording *reader, ax_table *table)
{
    const ax_sample_row *rows = table->first_row;
    ax_sample_row *header = row_before(table, table->first_row), *above = row_before(table, header);
    size_t columns = reader->signal_count;
    bool has_two_rows =
        above && columns > 1 && count_names(above) >= count_names(header) && above->count == columns;
    if (has_two_rows && read_units(reader, above, header))
        header = above;
    else if (has_two_rows && above + 1 == header)
        ax_recording_note(reader, "line %zu is taken as the header, and the one above it as a title",
                          header->line.number);
    size_t names = count_names(header), cells = header ? header->count : 0;
    while (columns > names && columns > 1 && table->kinds[columns - 1] == AX_COLUMN_PADDING)
        columns--;
    /* R gives no name to its column of row numbers. */
    if (names > 1 && cells == names && names + 1 == columns && !reader->options.header &&
        table->end - rows >= 3 && rows[0].cells->read.value == 1 && rows[1].cells->read.value == 2 &&
        rows[2].cells->read.value == 3) {
        reader->signals[0].label = "";
        return read_names(reader, header->line.text, table->dialect.separator, 1);
    }
    bool is_title = (names == 1 && columns > 1) || (table->dialect.separator == ' ' && names != columns);
    if (!header || is_title || (reader->options.header && strcmp(reader->options.header, "no") == 0)) {
        if (header && strncasecmp(header->line.text, "sep=", 4) != 0)
            ax_recording_note(reader, "line %zu is taken as a title, not as a header", header->line.number);
        return read_commented_names(reader, table);
    }
    if (names > columns || cells < columns)
        return ax_recording_fail(reader,
                                 "line %zu has %zu names, but the rows have %zu cells; if it is a title, "
                                 "give --header no",
                                 header->line.number, names, columns);
    return read_names(reader, header->line.text, table->dialect.separator, 0);
}

ax_status ax_table_find_columns(ax_recording *reader, ax_table *table)
{
    size_t columns = count_columns(table);
    if (columns == 0)
        return ax_recording_fail(reader, "has no row of numbers; line %zu is \"%.60s\"",
                                 table->end[-1].line.number, table->end[-1].line.text);
    AX_TRY(ax_recording_list_signals(reader, columns, 0));
    if (!(table->kinds = ax_recording_alloc(reader, columns, sizeof *table->kinds)))
        return reader->error->code;
    for (size_t i = 0; i < columns; i++)
        table->kinds[i] = find_kind(reader, table, i);
    AX_TRY(find_first_row(reader, table));
    const char *labels = table->device_labels;
    if (labels && !(labels = ax_recording_text(reader, labels, strcspn(labels, ",;\t\""))))
        return reader->error->code;
    return labels ? read_names(reader, labels, ' ', 0) : find_header(reader, table);
}
