/* The summary at the end of a run. */
#include "cli/run/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "formats/common/system.h"

/* Where a part went, or NULL if nowhere. */
static const char *path_of(const ax_file_writer *writer, const ax_written_part *part)
{
    return part->sink && part->layout ? ax_files_path(writer->files, part->sink) : NULL;
}

static double longest_input(const ax_run *run)
{
    double seconds = 0;
    for (size_t i = 0; i < run->inputs.count; i++)
        seconds = fmax(seconds, run->feeds[i].seconds_sent);
    return seconds;
}

static void print_words(const ax_run *run, bool interrupted)
{
    for (const ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++) {
        if (feed->of_triggers)
            ax_say("read   %s: %zu triggers", feed->name, feed->triggers_sent);
        for (size_t i = 0; i < feed->file_count && (!interrupted || i == 0 || feed->files[i].rows > 0); i++)
            ax_say("read   %s: %" PRIu64 " rows of %s%s%s", feed->files[i].path, feed->files[i].rows,
                   ax_describe_layout(feed->files[i].layout).text, *feed->files[i].unit ? ", in " : "",
                   feed->files[i].unit);
    }
    for (size_t i = 0; i < run->outputs.count; i++) {
        const ax_file_writer *writer = &run->writers[i];
        for (const ax_written_part *part = writer->parts; part < writer->parts + writer->part_count; part++) {
            const char *path = path_of(writer, part);
            ax_say("%s %s: %" PRIu64 " rows%s%s", path ? "wrote " : "made  ",
                   path ? path : run->outputs.items[i], part->rows, part->layout ? " of " : "",
                   part->layout ? ax_describe_layout(part->layout).text : "");
        }
    }
    char events[300] = "";
    for (size_t kind = 0; kind < AX_ENTRY_KINDS; kind++)
        if (kind == AX_ENTRY_RESET || (run->journal.counts[kind] > 0 && kind != AX_ENTRY_NOTICE))
            ax_text_append(events, sizeof events, "%s%" PRIu64 " %s", kind ? ", " : "",
                           run->journal.counts[kind],
                           run->journal.counts[kind] == 1 ? ax_names_of_entries[kind].one
                                                          : ax_names_of_entries[kind].many);
    ax_say("%.6g s of signal in %.2f s; %s", longest_input(run), ax_now() - run->began, events);
}

static json_t *json_of_inputs(const ax_run *run)
{
    json_t *inputs = json_array();
    for (const ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++) {
        if (feed->of_triggers)
            ax_json_append(&inputs, json_pack("{so sI}", "name", ax_json_text(feed->name), "triggers",
                                              (json_int_t)feed->triggers_sent));
        for (size_t i = 0; i < feed->file_count; i++) {
            const ax_feed_file *file = &feed->files[i];
            ax_json_append(&inputs,
                           json_pack("{so so ss sI so so so}", "name", ax_json_text(feed->name), "file",
                                     ax_json_text(file->path), "format", file->format, "rows",
                                     (json_int_t)file->rows, "start", ax_json_number(file->start), "unit",
                                     ax_json_text(file->unit), "layout", ax_json_layout(file->layout)));
        }
    }
    return inputs;
}

static json_t *json_of_outputs(const ax_run *run)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < run->outputs.count; i++) {
        const ax_file_writer *writer = &run->writers[i];
        for (const ax_written_part *part = writer->parts; part < writer->parts + writer->part_count; part++)
            ax_json_append(&outputs,
                           json_pack("{so so sI so so}", "name", ax_json_text(run->outputs.items[i]), "file",
                                     ax_json_text(path_of(writer, part)), "rows", (json_int_t)part->rows,
                                     "start", ax_json_number(part->rows ? part->start : NAN), "layout",
                                     ax_json_layout(part->layout)));
    }
    return outputs;
}

static ax_status print_json(const ax_run *run, bool interrupted)
{
    json_t *counts = json_object();
    json_t *summary =
        json_pack("{so so sI sf sf sf sb sb so}", "inputs", json_of_inputs(run), "outputs",
                  json_of_outputs(run), "requests", (json_int_t)run->journal.requests, "signal_seconds",
                  longest_input(run), "elapsed_seconds", ax_now() - run->began, "compute_seconds",
                  (double)run->journal.compute_nanos * 1e-9, "interrupted", interrupted, "finished",
                  run->is_finished, "counts", counts);
    for (size_t kind = 0; summary && kind < AX_ENTRY_KINDS; kind++) {
        if (json_object_set_new(counts, ax_names_of_entries[kind].key,
                                json_integer((json_int_t)run->journal.counts[kind])) != 0 ||
            json_object_set(summary, ax_names_of_entries[kind].key, run->journal.lists[kind]) != 0) {
            json_decref(summary);
            summary = NULL;
        }
    }
    return ax_print_json(summary, run->error);
}

ax_status ax_run_summarise(const ax_run *run, bool interrupted)
{
    if (!run->journal.quiet)
        print_words(run, interrupted);
    return ax_run_option(run, "json") ? print_json(run, interrupted) : AX_OK;
}
