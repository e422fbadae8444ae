/* Finds which device wrote a table, what rate it states, and which of its columns are signals. */
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/text_table.h"

#define ELECTRODES(prefix)                                                                                   \
    prefix "[AFCTPO][0-9z] " prefix "[AFCTPO][FCPOTp0-9][0-9z] " prefix "[AFCTPO][FCPOT]10"

#define OPENBCI .signals = "EXG*", .markers = "Marker*", .counter = "Sample?Index"

static const ax_device devices[] = {
    {"%OpenBCI Raw E", OPENBCI, .count_key = "Number of channels ="},
    {"EXG Channel 0", OPENBCI}, /* saved again without its comments */
    {"EEG.Counter", .signals = ELECTRODES("EEG."), .markers = "MarkerValueInt EEG.MarkerHardware",
     .rate_key = "eeg_"},
    {"labels:COUNTER", .signals = ELECTRODES(""), .markers = "MARKER MARKER_HARDWARE",
     .rate_key = "sampling:", .labels_key = "labels:", .counter = "COUNTER"},
    {"RAW_TP9", .signals = "RAW_*", .markers = "Elements", .has_event_rows = true},
    {NULL}, /* any other table */
};

static const char INDEX_NAMES[] = "index idx sample samples sampleindex sample?index row # epoch "
                                  "sample?# sample?number unnamed:?0";

/* Takes the word at `*text`. Gives the hertz in that unit, `otherwise` if there is no word, or else 0. */
static double take_unit(const char **text, double otherwise)
{
    const char *start = *text + strspn(*text, " \t([");
    size_t length = 0;
    while (isalpha((unsigned char)start[length]) || start[length] == '/' ||
           (unsigned char)start[length] > 127)
        length++;
    if (length == 0)
        return otherwise;
    char word[24];
    ax_text_format(word, sizeof word, "%.*s", (int)ax_size_min(length, sizeof word), start);
    *text = start + length;
    double factor = *word == 'k' || *word == 'K' ? 1e3 : *word == 'M' ? 1e6 : 1;
    const char *rest = word + (factor > 1);
    return !*rest || ax_word_is_among(rest, "hz hertz sps s/s samples/s samples/sec samples/second") ? factor
                                                                                                     : 0;
}

/* Reads what follows a key, such as " = 250 Hz" or " (kHz): 2". Gives 0 for whatever leaves a doubt, since
 * the user is then asked. */
static double parse_rate(const char *text, ax_dialect dialect)
{
    double factor = take_unit(&text, 1), rate;
    text += strspn(text, " \t:=,;\")]");
    char *end, digits[32];
    (void)strtod(text, &end);
    size_t length = (size_t)(end - text);
    ax_text_format(digits, sizeof digits, "%.*s", (int)ax_size_min(length, sizeof digits), text);
    bool goes_on = *end && strchr(",.' *", *end) && isdigit((unsigned char)end[1]);
    ax_cell_value as_thousands = ax_read_cell((ax_cell){digits, strlen(digits)}, (ax_dialect){0, ',', true});
    if (goes_on || (dialect.decimal == ',' && as_thousands.grouped) || !ax_parse_either_mark(digits, &rate))
        return 0;
    text = end;
    return factor > 0 && rate > 0 ? rate * take_unit(&text, factor) : 0;
}

/* Keeps in `rates` the first that is stated, and then one that disagrees with it by more than rounding. */
static void find_stated_rates(const char *line, ax_dialect dialect, double rates[2])
{
    static const char *const keys[] = {
        "sample rate", "sampling rate", "sampling frequency", "sample_rate", "sampling_rate",
        "samplerate",  "samplingrate",  "samplingfrequency",  "srate",       "sfreq",
        "fs"};
    for (size_t i = 0; i < AX_COUNT(keys); i++) {
        for (const char *key = line; (key = strcasestr(key, keys[i])); key++) {
            double rate =
                key == line || strchr(" \t#%/\",;", key[-1]) ? parse_rate(key + strlen(keys[i]), dialect) : 0;
            if (rate > 0 && fabs(rate - rates[0]) > 1e-5 * rate)
                rates[rates[0] > 0] = rate;
        }
    }
}

/* What follows `key` in a comment or in one of the first few other lines, or NULL. */
static const char *find_key(const ax_table *table, const char *key)
{
    const char *found = NULL;
    for (size_t i = 0; key && !found && i < table->comment_count; i++)
        found = strcasestr(table->comments[i].text, key);
    for (const ax_sample_row *row = table->sample;
         key && !found && row < table->end && row - table->sample < 4; row++)
        found = strcasestr(row->line.text, key);
    return found ? found + strlen(key) : NULL;
}

void ax_table_find_device(ax_table *table)
{
    for (table->device = devices; table->device->sign && !find_key(table, table->device->sign);)
        table->device++;
    table->device_labels = find_key(table, table->device->labels_key);
    size_t names = 0;
    for (ax_sample_row *row = table->sample; table->device->has_event_rows && row < table->end; row++) {
        names = strcasestr(row->line.text, table->device->sign) ? row->count : names;
        row->of_kind[AX_CELL_EMPTY] += row->count + 1 == names;
        row->count += row->count + 1 == names;
    }
}

static bool matches_any(const char *label, const char *patterns)
{
    char all[256], *rest = all;
    ax_text_format(all, sizeof all, "%s", patterns);
    for (const char *pattern; (pattern = strsep(&rest, " "));)
        if (fnmatch(pattern, label, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* Where the columns have no names, the signals are those after the counter. */
static void assign_by_device(ax_recording *reader, ax_table *table, size_t column)
{
    const ax_device *device = table->device;
    ax_recorded_signal *signal = &reader->signals[column];
    const char *stated = find_key(table, device->count_key);
    size_t columns = reader->signal_count, count = stated ? strtoul(stated, NULL, 10) : 0;
    count = count ? count : columns >= 20 ? 16 : columns >= 12 ? 8 : 4;
    signal->auxiliary =
        signal->label ? !matches_any(signal->label, device->signals) : column == 0 || column > count;
    signal->unit = signal->auxiliary ? NULL : "µV";
    signal->marks =
        signal->label && matches_any(signal->label, device->markers) ? AX_MARKS_CHANGES : AX_MARKS_NOTHING;
    if (device->counter && !reader->options.time_column && !signal->unreadable &&
        (signal->label ? matches_any(signal->label, device->counter) : column == 0))
        table->counter_column = column;
    signal->unreadable |= signal->marks && device->has_event_rows;
}

static void assign_by_name(ax_recording *reader, const ax_table *table, size_t column)
{
    ax_recorded_signal *signal = &reader->signals[column];
    bool named = signal->label && *signal->label;
    ax_signal_detect_status(signal, AX_MARKS_CHANGES);
    signal->auxiliary |= named ? matches_any(signal->label, INDEX_NAMES)
                               : signal->label && column == 0 && reader->signal_count > 1;
    signal->unreadable |= reader->options.plain_array && !named && signal->auxiliary;
    if (table->kinds[column] == AX_COLUMN_TEXT)
        ax_recording_note(reader, "column %zu%s%s holds text, and is left out", column + 1, named ? ", " : "",
                          named ? signal->label : "");
}

static ax_status read_stated_rate(ax_recording *reader, ax_table *table)
{
    const char *rate = find_key(table, table->device->rate_key);
    double rates[2] = {rate ? fmax(strtod(rate, NULL), 0) : 0};
    for (const ax_sample_row *row = table->sample; !rate && row < table->first_row; row++)
        find_stated_rates(row->line.text, table->dialect, rates);
    for (size_t i = 0; !rate && i < table->comment_count; i++)
        find_stated_rates(table->comments[i].text, table->dialect, rates);
    if (rates[1] > 0 && reader->options.rate == 0)
        return ax_recording_fail(reader, "states both %.9g Hz and %.9g Hz; choose with --rate HZ", rates[0],
                                 rates[1]);
    table->stated_rate = rates[1] > 0 ? 0 : rates[0];
    return AX_OK;
}

ax_status ax_table_assign_roles(ax_recording *reader, ax_table *table)
{
    size_t first = 0, end = reader->signal_count;
    table->counter_column = AX_NO_COLUMN;
    while (first < end && table->kinds[first] == AX_COLUMN_PADDING)
        first++;
    while (first < end && table->kinds[end - 1] == AX_COLUMN_PADDING)
        end--;
    for (size_t i = 0; i < reader->signal_count; i++) {
        /* An empty column with a name, or with no header and between others, is a channel of NaN. */
        const char *label = reader->signals[i].label;
        if (table->kinds[i] == AX_COLUMN_PADDING && (label ? *label : i >= first && i < end))
            table->kinds[i] = AX_COLUMN_NUMBERS;
        reader->signals[i].unreadable = table->kinds[i] != AX_COLUMN_NUMBERS;
        if (table->device->sign)
            assign_by_device(reader, table, i);
        else
            assign_by_name(reader, table, i);
    }
    return read_stated_rate(reader, table);
}
