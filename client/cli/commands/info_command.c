/* The info command: what a recording holds. It reads all of it, since gaps and events may lie anywhere. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "cli/common/console.h"
#include "cli/common/input_options.h"
#include "formats/common/system.h"
#include "formats/common/table_view.h"

enum {
    BLOCK_BYTES = 512 << 10,
    MOST_SHOWN = 20,    /* gaps, and kinds of events, in words */
    MOST_KEPT = 100000, /* of either, and of single events, in JSON */
};

typedef struct {
    ax_recording *reader;
    uint64_t rows, gap_count, event_count;
    double start, end;
    json_t *gaps, *events;
    json_t *labels; /* how many events have each label, in the order of their first */
} inventory;

static void count_event(inventory *it, const ax_recorded_event *event)
{
    json_t *count = json_object_get(it->labels, event->label);
    if (count)
        json_integer_set(count, json_integer_value(count) + 1);
    else if (json_object_size(it->labels) < MOST_KEPT)
        json_object_set_new(it->labels, event->label, json_integer(1));
    if (it->event_count++ < MOST_KEPT)
        ax_json_append(&it->events,
                       json_pack("{so so so}", "time", ax_json_number(event->time), "duration",
                                 ax_json_number(event->duration), "label", ax_json_text(event->label)));
}

static ax_status read_all(inventory *it, ax_error *error)
{
    ax_recording *reader = it->reader;
    size_t rows = ax_size_max(1, BLOCK_BYTES / (reader->width * ax_dtype_size(reader->dtype)));
    for (;;) {
        ax_sample_block block;
        AX_TRY(ax_recording_read(reader, rows, false, &block, error));
        if (block.rows == 0)
            return it->gaps && it->events && it->labels ? AX_OK : ax_error_no_memory(error);
        if (it->rows == 0)
            it->start = block.time;
        else if (fabs(block.time - it->end) * reader->rate > 0.5 && it->gap_count++ < MOST_KEPT)
            ax_json_append(&it->gaps, json_pack("{so so}", "time", ax_json_number(block.time), "jump",
                                                ax_json_number(block.time - it->end)));
        it->rows += block.rows;
        it->end = block.time + (double)block.rows / reader->rate;
        for (size_t i = 0; i < block.event_count; i++)
            count_event(it, &block.events[i]);
    }
}

static const char *label_of(const ax_recording *reader, size_t channel)
{
    return reader->labels ? reader->labels[channel] : NULL;
}

static json_t *json_of_inventory(const inventory *it)
{
    const ax_recording *reader = it->reader;
    json_t *channels = json_array(), *notes = json_array();
    for (size_t i = 0; i < reader->width; i++)
        ax_json_append(&channels, json_pack("{so so}", "label", ax_json_text(label_of(reader, i)), "unit",
                                            ax_json_text(reader->units[i])));
    for (size_t i = 0; i < reader->note_count; i++)
        ax_json_append(&notes, ax_json_text(reader->notes[i]));
    return json_pack("{so ss ss so sI so so so sO sO sO s{sI sI} so}", "file", ax_json_text(reader->path),
                     "format", ax_recording_format(reader), "dtype",
                     axdsp_dtype_name((axdsp_dtype)reader->dtype), "rate", ax_json_number(reader->rate),
                     "rows", (json_int_t)it->rows, "start", ax_json_number(it->start), "seconds",
                     ax_json_number((double)it->rows / reader->rate), "channels", channels, "gaps", it->gaps,
                     "events", it->events, "event_labels", it->labels, "counts", "gaps",
                     (json_int_t)it->gap_count, "events", (json_int_t)it->event_count, "notes", notes);
}

/* A line for each stretch of channels that share a unit, wrapped as needed. */
static void print_channels(const ax_recording *reader)
{
    printf("channels  %zu, %s\n", reader->width, axdsp_dtype_name((axdsp_dtype)reader->dtype));
    for (size_t first = 0, end; first < reader->width; first = end) {
        const char *unit = reader->units[first];
        for (end = first + 1; end < reader->width && ax_same_unit(reader->units[end], unit);)
            end++;
        int at = printf("  %s%s:", *unit ? "in " : "with no unit", ax_printable(unit).text);
        for (size_t i = first; reader->labels && i < end; i++) {
            at = at > 88 ? printf("\n   ") - 1 : at;
            at += printf(" %s%s", ax_printable(reader->labels[i]).text, i + 1 < end ? "," : "");
        }
        printf(reader->labels ? "\n" : " %zu without labels\n", end - first);
    }
}

static void print_inventory(const inventory *it)
{
    const ax_recording *reader = it->reader;
    for (size_t i = 0; i < reader->note_count; i++)
        ax_say("note: %s: %s", reader->name, reader->notes[i]);
    printf("file      %s (%s)\n", ax_printable(reader->name).text, ax_recording_format(reader));
    printf("rate      %.9g Hz\n", reader->rate);
    printf("length    %.9g s, %" PRIu64 " rows, starting at %.15g s\n", (double)it->rows / reader->rate,
           it->rows, it->start);
    print_channels(reader);
    printf("gaps      %" PRIu64 "\n", it->gap_count);
    for (size_t i = 0; i < it->gap_count && i < MOST_SHOWN; i++) {
        const json_t *gap = json_array_get(it->gaps, i);
        printf("  at %.3f s, time jumps by %+.6g s\n", json_number_value(json_object_get(gap, "time")),
               json_number_value(json_object_get(gap, "jump")));
    }
    printf("events    %" PRIu64 "\n", it->event_count);
    size_t shown = 0;
    for (void *entry = json_object_iter(it->labels); entry && shown++ < MOST_SHOWN;
         entry = json_object_iter_next(it->labels, entry))
        printf("  %6" JSON_INTEGER_FORMAT "  %s\n", json_integer_value(json_object_iter_value(entry)),
               ax_printable(json_object_iter_key(entry)).text);
    if (it->gap_count > MOST_SHOWN || json_object_size(it->labels) > MOST_SHOWN)
        printf("Only the first %d gaps and labels are shown; --json lists more.\n", MOST_SHOWN);
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    if (arguments->operand_count == 0)
        return ax_usage_error(error, "info needs a recording, or - for standard input");
    ax_read_options options = ax_read_options_of(arguments);
    options.events = true;
    inventory it = {0};
    AX_TRY(ax_recording_open(arguments->operands[0], &options, &it.reader, error));
    it.gaps = json_array();
    it.events = json_array();
    it.labels = json_object();
    ax_status status = read_all(&it, error);
    if (status == AX_OK && ax_option_text(arguments, "json"))
        status = ax_print_json(json_of_inventory(&it), error);
    else if (status == AX_OK)
        print_inventory(&it);
    json_decref(it.gaps);
    json_decref(it.events);
    json_decref(it.labels);
    ax_recording_close(it.reader);
    return status;
}

static const ax_option options[] = {
    {"json", AX_OPTION_SWITCH, NULL, "Print JSON, with the time of each event."},
    {0},
};

const ax_command ax_info_command = {
    .name = "info",
    .synopsis = "INPUT [OPTION]...",
    .summary = "List what a recording holds",
    .description = "Reads a recording as run would, and lists its channels, rate, length, gaps and events.",
    .max_operands = 1,
    .groups = {{"Report", options},
               {"Input", ax_input_options},
               {"Text input, where it is ambiguous", ax_text_options}},
    .examples = {{"Find the labels of its events", "axdsp info rest.edf"}},
    .run = run,
};
