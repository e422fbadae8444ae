/* What a table's titles and comments say: its rate, and which device wrote it. */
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

static const ax_device devices[] = {
    {"%OpenBCI Raw E", .signals = "EXG*", .markers = "Marker*",
     .count_key = "Number of channels =", .counts_packets = true},
    {"EEG.Counter", .signals = ELECTRODES("EEG."), .markers = "MarkerValueInt EEG.MarkerHardware",
     .rate_key = "eeg_"},
    {"labels:COUNTER", .signals = ELECTRODES(""), .markers = "MARKER MARKER_HARDWARE",
     .rate_key = "sampling:", .labels_key = "labels:", .counts_packets = true},
    {"RAW_TP9", .signals = "RAW_*", .markers = "Elements", .has_event_rows = true},
    {NULL}, /* any other table */
};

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

/* Keeps the first rate that is stated, and in `other` one that disagrees with it by more than rounding. */
static void find_stated_rates(ax_table *table, const char *line, double *other)
{
    static const char *const keys[] = {
        "sample rate", "sampling rate", "sampling frequency", "sample_rate", "sampling_rate",
        "samplerate",  "samplingrate",  "samplingfrequency",  "srate",       "sfreq",
        "fs"};
    for (size_t i = 0; i < AX_COUNT(keys); i++) {
        for (const char *key = line; (key = strcasestr(key, keys[i])); key++) {
            if (key > line && !strchr(" \t#%/\",;", key[-1]))
                continue;
            double rate = parse_rate(key + strlen(keys[i]), table->dialect);
            if (table->stated_rate == 0)
                table->stated_rate = rate;
            else if (rate > 0 && fabs(rate - table->stated_rate) > 1e-5 * rate)
                *other = rate;
        }
    }
}

/* What follows `key` in the first comment or other line of the first few that has it, or NULL. */
static const char *find_key(const ax_table *table, const char *key)
{
    for (size_t i = 0; key && i < table->comment_count + ax_size_min(table->sample_count, 4); i++) {
        const ax_line *line =
            i < table->comment_count ? &table->comments[i] : &table->sample[i - table->comment_count];
        if (strstr(line->text, key))
            return strstr(line->text, key) + strlen(key);
    }
    return NULL;
}

ax_status ax_table_find_device(ax_recording *reader, ax_table *table)
{
    for (table->device = devices; table->device->sign && !find_key(table, table->device->sign);)
        table->device++;
    table->device_labels = find_key(table, table->device->labels_key);
    /* The rows of samples lack the last cell, which holds the events. */
    size_t names = ax_count_cells(table->sample[0].text, table->dialect).cells;
    for (ax_line *line = table->sample;
         table->device->has_event_rows && line < table->sample + table->sample_count; line++)
        if (ax_count_cells(line->text, table->dialect).cells + 1 == names &&
            !(line->text = ax_arena_format(&reader->arena, reader->error, "%s%c", line->text,
                                           table->dialect.separator)))
            return reader->error->code;
    return AX_OK;
}

static bool matches_any(const char *label, const char *patterns)
{
    char all[256], *rest = all;
    ax_text_format(all, sizeof all, "%s", patterns);
    for (const char *pattern; (pattern = strsep(&rest, " "));)
        if (fnmatch(pattern, label, 0) == 0)
            return true;
    return false;
}

/* Where the columns have no names, the signals are those after the counter, and a comment may count them. */
static void assign_columns(ax_recording *reader, ax_table *table)
{
    const ax_device *device = table->device;
    const char *stated = find_key(table, device->count_key);
    size_t columns = reader->signal_count, count = stated ? strtoul(stated, NULL, 10) : 0;
    count = count ? count : columns >= 20 ? 16 : columns >= 12 ? 8 : 4;
    for (size_t i = 0; i < columns; i++) {
        ax_recorded_signal *signal = &reader->signals[i];
        signal->auxiliary =
            signal->label ? !matches_any(signal->label, device->signals) : i == 0 || i > count;
        signal->unit = signal->auxiliary ? NULL : "µV";
        signal->marks = signal->label && matches_any(signal->label, device->markers) ? AX_MARKS_CHANGES
                                                                                     : AX_MARKS_NOTHING;
        if (signal->marks && device->has_event_rows)
            table->kinds[i] = AX_COLUMN_TEXT;
    }
}

ax_status ax_table_read_preamble(ax_recording *reader, ax_table *table)
{
    const char *rate = find_key(table, table->device->rate_key);
    double other_rate = 0;
    table->stated_rate = rate ? strtod(rate, NULL) : 0;
    for (size_t i = 0; !rate && i < table->comment_count + table->first_row; i++)
        find_stated_rates(
            table, (i < table->first_row ? table->sample[i] : table->comments[i - table->first_row]).text,
            &other_rate);
    if (other_rate > 0 && reader->options.rate == 0)
        return ax_recording_fail(reader, "states both %.9g Hz and %.9g Hz; choose with --rate HZ",
                                 table->stated_rate, other_rate);
    table->stated_rate = other_rate > 0 ? 0 : table->stated_rate;
    if (table->device->sign)
        assign_columns(reader, table);
    return AX_OK;
}
