/* What a table's titles and comments say: its rate, and whether OpenBCI's GUI wrote it. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/text_table.h"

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

/* OpenBCI's GUI names its EXG channels from release 5. Before that, a comment gives their number. */
ax_status ax_table_read_preamble(ax_recording *reader, ax_table *table)
{
    size_t exg_count = 0;
    double other_rate = 0;
    for (size_t i = 0; i < table->comment_count + table->first_row; i++) {
        const char *line =
            i < table->first_row ? table->sample[i].text : table->comments[i - table->first_row].text;
        const char *count = strstr(line, "Number of channels =");
        find_stated_rates(table, line, &other_rate);
        table->is_openbci |= strstr(line, "%OpenBCI Raw E") != NULL;
        exg_count = count ? strtoul(strchr(count, '=') + 1, NULL, 10) : exg_count;
    }
    if (other_rate > 0 && reader->options.rate == 0)
        return ax_recording_fail(reader, "states both %.9g Hz and %.9g Hz; choose with --rate HZ",
                                 table->stated_rate, other_rate);
    if (other_rate > 0)
        table->stated_rate = 0;
    if (exg_count == 0)
        exg_count = reader->signal_count >= 20 ? 16 : reader->signal_count >= 12 ? 8 : 4;
    for (size_t i = 0; table->is_openbci && i < reader->signal_count; i++) {
        ax_recorded_signal *signal = &reader->signals[i];
        signal->auxiliary = signal->label ? strncmp(signal->label, "EXG", 3) != 0 : i == 0 || i > exg_count;
        signal->unit = signal->auxiliary ? NULL : "µV";
    }
    return AX_OK;
}
