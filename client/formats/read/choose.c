/* Chooses which of a file's signals are read, and settles their rate and labels. */
#include "formats/read/choose.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/events.h"

static bool is_status(const char *label)
{
    /* Depth electrodes have names such as STN1 and STI2, so STI needs all three of its digits. */
    static const char *const patterns[] = {"status",
                                           "trigger",
                                           "triggers",
                                           "trigger[- _0-9]*",
                                           "trig",
                                           "trig[0-9]*",
                                           "trig[- _][0-9]*",
                                           "stim",
                                           "stimulus",
                                           "sti[0-9][0-9][0-9]",
                                           "sti[- _][0-9][0-9][0-9]",
                                           "din",
                                           "din[0-9]*",
                                           "din[- _][0-9]*",
                                           "marker*",
                                           "mkr",
                                           "mkr[-+ _0-9]*",
                                           "event",
                                           "events",
                                           "event[ _0-9]*",
                                           "event-[0-9]*"};
    for (size_t i = 0; i < AX_COUNT(patterns); i++)
        if (fnmatch(patterns[i], label, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

void ax_signal_detect_status(ax_recorded_signal *signal, ax_marks marks)
{
    if (!signal->label || !is_status(signal->label))
        return;
    signal->auxiliary = true;
    /* Columns such as "Event Date" and "MarkerIndex" only describe the event of another column. */
    static const char *const descriptions[] = {"date", "time", "duration", "index"};
    for (size_t i = 0; i < AX_COUNT(descriptions); i++)
        if (strcasestr(signal->label, descriptions[i]))
            return;
    signal->marks = marks;
}

ax_status ax_recording_list_signals(ax_recording *reader, size_t count, double rate)
{
    if (count == 0 || count > AX_MAX_WIDTH)
        return ax_recording_fail(reader, "has %zu channels; 1 to %d can be read", count, AX_MAX_WIDTH);
    if (!(reader->signals = ax_recording_alloc(reader, count, sizeof *reader->signals)))
        return reader->error->code;
    reader->signal_count = count;
    for (size_t i = 0; i < count; i++)
        reader->signals[i] = (ax_recorded_signal){.rate = rate, .scale = 1};
    return AX_OK;
}

static void add_choice(ax_recording *reader, bool *taken, size_t signal)
{
    if (!taken[signal])
        reader->chosen[reader->width++] = signal;
    taken[signal] = true;
}

static bool add_matches(ax_recording *reader, bool *taken, const char *wanted, bool as_pattern)
{
    bool found = false;
    for (size_t i = 0; i < reader->signal_count; i++) {
        const char *label = reader->signals[i].label ? reader->signals[i].label : "";
        if (!reader->signals[i].unreadable &&
            (as_pattern ? fnmatch(wanted, label, 0) : strcmp(wanted, label)) == 0) {
            add_choice(reader, taken, i);
            found = true;
        }
    }
    return found;
}

/* Positions count from 0, and a range FIRST:END leaves END out, as in the slicer stage. */
static bool add_positions(ax_recording *reader, bool *taken, const char *wanted)
{
    if (!*wanted || wanted[strspn(wanted, "0123456789:")])
        return false;
    char *rest;
    size_t first = strtoul(wanted, &rest, 10), end = first + 1;
    if (*rest == ':')
        end = *++rest ? strtoul(rest, &rest, 10) : reader->signal_count;
    if (*rest || first >= end || end > reader->signal_count)
        return false;
    size_t before = reader->width;
    for (size_t i = first; i < end; i++)
        if (!reader->signals[i].unreadable)
            add_choice(reader, taken, i);
    return reader->width > before || taken[first];
}

static ax_status refuse_name(ax_recording *reader, const char *option, const char *wanted)
{
    ax_suggestion suggestion = {.typed = wanted};
    char labels[200] = "";
    for (size_t i = 0; i < reader->signal_count; i++) {
        const char *label = reader->signals[i].label;
        if (label && !reader->signals[i].unreadable) {
            ax_suggestion_consider(&suggestion, label);
            ax_text_append(labels, sizeof labels, "%s%s", *labels ? ", " : " (", label);
        }
    }
    return ax_recording_fail(reader, "%s\"%s\" is none of its %zu channels%s%s%s", option, wanted,
                             reader->signal_count, labels, *labels ? ")" : "", suggestion.hint);
}

/* Adds the signals of a list to the choice, unless they are `taken` already. */
static ax_status choose_listed(ax_recording *reader, const char *option, const char *list, bool *taken)
{
    size_t count;
    const char **wanted = ax_split_list(&reader->arena, list, &count, reader->error);
    if (!wanted)
        return reader->error->code;
    for (size_t i = 0; i < count; i++)
        if (!add_matches(reader, taken, wanted[i], false) && !add_positions(reader, taken, wanted[i]) &&
            !add_matches(reader, taken, wanted[i], true))
            return refuse_name(reader, option, wanted[i]);
    return AX_OK;
}

static ax_status choose_ordinary(ax_recording *reader, bool *taken)
{
    char left_out[200] = "";
    size_t unlisted = 0;
    for (size_t i = 0; i < reader->signal_count; i++) {
        const ax_recorded_signal *signal = &reader->signals[i];
        if (signal->unreadable || taken[i])
            continue;
        if (!signal->auxiliary || reader->options.plain_array)
            add_choice(reader, taken, i);
        else if (strlen(left_out) > sizeof left_out * 2 / 3)
            unlisted++;
        else if (signal->label && *signal->label)
            ax_text_append(left_out, sizeof left_out, "%s%s", *left_out ? ", " : "", signal->label);
        else
            ax_text_append(left_out, sizeof left_out, "%scolumn %zu", *left_out ? ", " : "", i + 1);
    }
    if (unlisted > 0)
        ax_text_append(left_out, sizeof left_out, " and %zu more", unlisted);
    if (reader->width == 0)
        return ax_recording_fail(reader, "has no signal to read%s%s",
                                 *left_out ? " unless you --select " : "", left_out);
    if (*left_out)
        ax_recording_note(reader, "left out, unless --select names them: %s", left_out);
    return AX_OK;
}

static ax_status choose_signals(ax_recording *reader)
{
    const ax_read_options *options = &reader->options;
    bool *taken = ax_recording_alloc(reader, reader->signal_count, sizeof *taken);
    if (!taken ||
        !(reader->chosen = ax_recording_alloc(reader, reader->signal_count, sizeof *reader->chosen)))
        return reader->error->code;
    if (options->exclude)
        AX_TRY(choose_listed(reader, "", options->exclude, taken));
    reader->width = 0; /* those stay taken, and so cannot be chosen again */
    AX_TRY(options->select ? choose_listed(reader, "--select: ", options->select, taken)
                           : choose_ordinary(reader, taken));
    return reader->width > 0 ? AX_OK
                             : ax_recording_fail(reader, "has no signal left beside %s", options->exclude);
}

static bool same_rate(double a, double b)
{
    return fabs(a - b) <= 1e-6 * fabs(a);
}

static ax_status refuse_mixed_rates(ax_recording *reader)
{
    char groups[300] = "";
    double seen[8];
    size_t seen_count = 0;
    for (size_t i = 0; i < reader->width && seen_count < AX_COUNT(seen); i++) {
        const ax_recorded_signal *signal = &reader->signals[reader->chosen[i]];
        size_t known = 0, others = 0;
        while (known < seen_count && seen[known] != signal->rate)
            known++;
        if (known < seen_count)
            continue;
        seen[seen_count++] = signal->rate;
        for (size_t j = i + 1; j < reader->width; j++)
            others += reader->signals[reader->chosen[j]].rate == signal->rate;
        ax_text_append(groups, sizeof groups, "%s%.9g Hz (%s", *groups ? ", " : "", signal->rate,
                       signal->label);
        ax_text_append(groups, sizeof groups, others ? " and %zu more)" : ")", others);
    }
    return ax_recording_fail(reader, "has signals at several rates: %s; choose with --rate or --select",
                             groups);
}

/* Among several rates, --rate chooses. Otherwise it overrides the file. */
static ax_status settle_rate(ax_recording *reader)
{
    double given = reader->options.rate, stated = reader->signals[reader->chosen[0]].rate;
    bool mixed = false;
    size_t kept = 0;
    for (size_t i = 0; i < reader->width; i++)
        mixed |= reader->signals[reader->chosen[i]].rate != stated;
    if (mixed && given == 0 && reader->frame_rate > 0) {
        stated = reader->frame_rate;
        mixed = false;
        ax_recording_note(reader,
                          "has signals at several rates, which are averaged down to %.9g Hz; to read some at "
                          "their own rate, choose them with --select or --rate",
                          stated);
    }
    for (size_t i = 0; mixed && i < reader->width; i++) {
        double rate = reader->signals[reader->chosen[i]].rate;
        if (kept > 0 ? rate == stated : same_rate(given, rate)) {
            stated = rate;
            reader->chosen[kept++] = reader->chosen[i];
        }
    }
    if (mixed && kept == 0)
        return refuse_mixed_rates(reader);
    if (mixed) {
        ax_recording_note(reader, "left out %zu signals at other rates than %g Hz", reader->width - kept,
                          stated);
        reader->width = kept;
    }
    reader->rate = given > 0 && !same_rate(given, stated) ? given : stated;
    if (reader->rate == 0)
        return ax_recording_fail(reader, "does not state its sampling rate; give it with --rate HZ");
    if (!(reader->rate > 1e-12 && reader->rate < 1e15))
        return ax_recording_fail(reader, "has an impossible sampling rate, %g Hz", reader->rate);
    if (stated > 0 && reader->rate != stated && !reader->options.plain_array)
        ax_recording_note(reader, "says %.9g Hz, but is read at the %.9g Hz of --rate", stated, given);
    return AX_OK;
}

static ax_status settle_labels(ax_recording *reader)
{
    const char **labels = ax_recording_alloc(reader, reader->width, sizeof *labels);
    if (!labels || !(reader->units = ax_recording_alloc(reader, reader->width, sizeof *reader->units)))
        return reader->error->code;
    for (size_t i = 0; i < reader->width; i++) {
        const ax_recorded_signal *signal = &reader->signals[reader->chosen[i]];
        reader->units[i] = signal->unit ? signal->unit : "";
        if (signal->label && *signal->label) {
            labels[i] = signal->label;
            reader->labels = labels;
        }
    }
    for (size_t i = 0; reader->labels && i < reader->width; i++)
        if (!labels[i] &&
            !(labels[i] = ax_arena_format(&reader->arena, reader->error, "ch%zu", reader->chosen[i])))
            return reader->error->code;
    if (!reader->options.labels)
        return AX_OK;
    size_t count;
    if (!(reader->labels = ax_split_list(&reader->arena, reader->options.labels, &count, reader->error)))
        return reader->error->code;
    if (count != reader->width)
        return ax_recording_fail(reader, "--labels gives %zu labels for %zu channels", count, reader->width);
    return AX_OK;
}

/* A channel with no stated unit contradicts none. */
static void note_mixed_units(ax_recording *reader)
{
    char groups[300] = "";
    const char *seen[8];
    size_t seen_count = 0;
    for (size_t i = 0; i < reader->width && seen_count < AX_COUNT(seen); i++) {
        const char *unit = reader->units[i];
        size_t known = 0, others = 0;
        while (known < seen_count && !ax_same_unit(seen[known], unit))
            known++;
        if (!*unit || known < seen_count)
            continue;
        seen[seen_count++] = unit;
        for (size_t j = i + 1; j < reader->width; j++)
            others += ax_same_unit(reader->units[j], unit);
        ax_text_append(groups, sizeof groups, "%s%s (%s", *groups ? ", " : "", unit,
                       reader->labels ? reader->labels[i] : "a channel");
        ax_text_append(groups, sizeof groups, others ? " and %zu more)" : ")", others);
    }
    if (seen_count > 1)
        ax_recording_note(reader, "has channels in different units: %s; nothing is converted", groups);
}

ax_status ax_recording_choose(ax_recording *reader)
{
    if (reader->rank > 2 && (reader->options.select || reader->options.exclude || reader->options.labels))
        return ax_recording_fail(reader, "has %zu dimensions, and --select and --labels need two",
                                 reader->rank);
    AX_TRY(choose_signals(reader));
    AX_TRY(settle_rate(reader));
    AX_TRY(settle_labels(reader));
    note_mixed_units(reader);
    if (reader->rank == 0) {
        reader->rank = 2;
        reader->dims[0] = "time";
        reader->dims[1] = "ch";
    }
    if (reader->rank == 2)
        reader->shape[1 - reader->time_dim] = reader->width;
    return ax_events_find_markers(reader);
}
