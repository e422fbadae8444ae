/* What happens during a run, and the summary at its end. */
#include "cli/run/journal.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

enum {
    MOST_TOLD = 20, /* of each kind */
    MOST_KEPT = 1000,
};

static const struct {
    const char *key, *one, *many;
} kinds[AX_EVENT_KINDS] = {
    {"resets", "reset", "resets"},
    {"gaps", "gap", "gaps"},
    {"non_finite", "channel with non-finite values", "channels with non-finite values"},
    {"notices", "notice", "notices"},
    {"recoveries", "recovery", "recoveries"},
};

void ax_journal_open(ax_journal *journal, bool quiet)
{
    *journal = (ax_journal){.quiet = quiet, .non_finite_seen = json_object()};
    for (size_t kind = 0; kind < AX_EVENT_KINDS; kind++)
        journal->lists[kind] = json_array();
}

void ax_journal_close(ax_journal *journal)
{
    for (size_t kind = 0; kind < AX_EVENT_KINDS; kind++)
        json_decref(journal->lists[kind]);
    json_decref(journal->non_finite_seen);
}

/* Counts an event. Returns whether to tell of it. */
static bool count_event(ax_journal *journal, ax_event_kind kind)
{
    if (++journal->counts[kind] == MOST_TOLD + 1 && !journal->quiet)
        ax_say("further %s are only counted", kinds[kind].many);
    return journal->counts[kind] <= MOST_TOLD && !journal->quiet;
}

static void keep(ax_journal *journal, ax_event_kind kind, json_t *event)
{
    if (json_array_size(journal->lists[kind]) < MOST_KEPT)
        ax_json_append(&journal->lists[kind], event);
    else
        json_decref(event);
}

static void mark(ax_journal *journal, double time, const char *reset_reason)
{
    if (journal->mark_count < AX_MOST_MARKS)
        journal->marks[journal->mark_count++] = (ax_plot_mark){time, reset_reason};
}

static const char *file_of(const ax_feed *feed)
{
    const ax_recording *reader = ax_feed_reader(feed);
    return reader ? reader->name : feed->name;
}

/* Stages that reset together are one event. That a stage begins with no state is none. */
static bool note_resets(ax_journal *journal, const ax_feed *feed, double time, const axdsp_reply *reply)
{
    const axdsp_stage_reset *cause = NULL;
    char stages[300] = "";
    for (size_t i = 0; i < reply->reset_count; i++) {
        const axdsp_stage_reset *reset = &reply->resets[i];
        if (reset->reason == AXDSP_RESET_FIRST)
            continue;
        cause = cause ? cause : reset;
        ax_text_append(stages, sizeof stages, "%s%s", *stages ? ", " : "", reset->stage);
        keep(journal, AX_EVENT_RESET,
             json_pack("{so so so so ss so}", "time", ax_json_number(time), "input", ax_json_text(feed->name),
                       "file", ax_json_text(file_of(feed)), "stage", ax_json_text(reset->stage), "reason",
                       axdsp_reset_reason_name(reset->reason), "detail", ax_json_text(reset->detail)));
    }
    if (!cause)
        return false;
    mark(journal, time, axdsp_reset_reason_name(cause->reason));
    if (count_event(journal, AX_EVENT_RESET))
        ax_say("reset at %.3f s in %s (%s): %s; restarted %s", time, file_of(feed),
               axdsp_reset_reason_name(cause->reason), cause->detail, stages);
    return true;
}

/* Each channel of each file is told of once. */
static void note_non_finite(ax_journal *journal, const ax_feed *feed, double time, uint64_t position)
{
    char key[200];
    ax_text_format(key, sizeof key, "%zu/%" PRIu64 "/%s", feed->current, position, feed->name);
    if (json_object_get(journal->non_finite_seen, key) || position >= feed->view.width)
        return;
    json_object_set_new(journal->non_finite_seen, key, json_true());
    ax_label label = ax_view_column_label(&feed->view, position);
    keep(journal, AX_EVENT_NON_FINITE,
         json_pack("{so so so sI so}", "time", ax_json_number(time), "input", ax_json_text(feed->name),
                   "file", ax_json_text(file_of(feed)), "channel", (json_int_t)position, "label",
                   ax_json_text(label.text)));
    if (count_event(journal, AX_EVENT_NON_FINITE))
        ax_say("non-finite values in channel %s of %s, first in the chunk at %.3f s", label.text,
               file_of(feed), time);
}

void ax_journal_reply(ax_journal *journal, const ax_feed *feed, double time, const axdsp_reply *reply)
{
    journal->requests++;
    journal->compute_nanos += reply->compute_nanos;
    if (reply->offset_jump != 0) {
        keep(journal, AX_EVENT_GAP,
             json_pack("{so so so so}", "time", ax_json_number(time), "input", ax_json_text(feed->name),
                       "file", ax_json_text(file_of(feed)), "jump", ax_json_number(reply->offset_jump)));
        if (count_event(journal, AX_EVENT_GAP))
            ax_say("gap at %.3f s in %s: time jumps by %+.6g s", time, file_of(feed), reply->offset_jump);
    }
    if (!note_resets(journal, feed, time, reply) && reply->offset_jump != 0)
        mark(journal, time, NULL);
    for (size_t i = 0; i < reply->non_finite_count; i++)
        note_non_finite(journal, feed, time, reply->non_finite_channels[i]);
    for (size_t i = 0; i < reply->notice_count; i++)
        ax_journal_notice(journal, time, &reply->notices[i]);
}

static json_t *json_of_notice(double time, const axdsp_notice *notice)
{
    return json_pack("{so so so so}", "time", ax_json_number(time), "kind", ax_json_text(notice->kind),
                     "stage", ax_json_text(notice->stage), "message", ax_json_text(notice->message));
}

void ax_journal_notice(ax_journal *journal, double time, const axdsp_notice *notice)
{
    keep(journal, AX_EVENT_NOTICE, json_of_notice(time, notice));
    char when[60] = "";
    if (!isnan(time))
        ax_text_format(when, sizeof when, " at %.3f s", time);
    if (count_event(journal, AX_EVENT_NOTICE))
        ax_say("note%s: %s%s%s", when, notice->stage, *notice->stage ? ": " : "", notice->message);
}

void ax_journal_note(ax_journal *journal, const char *kind, const char *format, ...)
{
    char text[800];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    ax_journal_notice(journal, NAN, &(axdsp_notice){kind, "", text});
}

void ax_journal_closing_note(ax_journal *journal, const char *kind, const char *text)
{
    journal->counts[AX_EVENT_NOTICE]++;
    ax_json_append(&journal->lists[AX_EVENT_NOTICE], json_of_notice(NAN, &(axdsp_notice){kind, "", text}));
    if (!journal->quiet)
        ax_say("note: %s", text);
}

void ax_journal_recovery(void *context, const axdsp_event *event)
{
    ax_journal *journal = context;
    const char *kind = event->kind == AXDSP_EVENT_RESUMED ? "resumed" : "restored";
    const char *cause = event->cause ? event->cause->message : "";
    keep(journal, AX_EVENT_RECOVERY,
         json_pack("{ss so so so}", "kind", kind, "address", ax_json_text(event->address), "pause",
                   ax_json_number(event->pause), "cause", ax_json_text(cause)));
    if (count_event(journal, AX_EVENT_RECOVERY))
        ax_say("session %s on %s after %.0f ms, with nothing lost (%s)", kind, event->address,
               1000 * event->pause, cause);
    for (size_t i = 0; i < event->notice_count; i++)
        ax_journal_notice(journal, NAN, &event->notices[i]);
}

/* Where a part went, or NULL if nowhere. */
static const char *path_of(const ax_file_writer *writer, const ax_part *part)
{
    return part->sink && part->layout ? ax_files_path(writer->files, part->sink) : NULL;
}

static double longest_input(const ax_outcome *outcome)
{
    double seconds = 0;
    for (size_t i = 0; i < outcome->feed_count; i++)
        seconds = fmax(seconds, outcome->feeds[i].seconds);
    return seconds;
}

void ax_journal_print_summary(const ax_journal *journal, const ax_outcome *outcome)
{
    if (journal->quiet)
        return;
    for (const ax_feed *feed = outcome->feeds; feed < outcome->feeds + outcome->feed_count; feed++) {
        if (feed->of_triggers)
            ax_say("read   %s: %zu triggers", feed->name, feed->next_trigger);
        for (size_t i = 0; i < feed->file_count && i <= feed->current; i++)
            ax_say("read   %s: %" PRIu64 " rows of %s%s%s", feed->files[i].path, feed->files[i].rows,
                   ax_describe_layout(feed->files[i].layout).text, *feed->files[i].unit ? ", in " : "",
                   feed->files[i].unit);
    }
    for (size_t i = 0; i < outcome->outputs.count; i++) {
        const ax_file_writer *writer = &outcome->writers[i];
        for (const ax_part *part = writer->parts; part < writer->parts + writer->part_count; part++) {
            const char *path = path_of(writer, part);
            ax_say("%s %s: %" PRIu64 " rows%s%s", path ? "wrote " : "made  ",
                   path ? path : outcome->outputs.items[i], part->rows, part->layout ? " of " : "",
                   part->layout ? ax_describe_layout(part->layout).text : "");
        }
    }
    char events[300] = "";
    for (size_t kind = 0; kind < AX_EVENT_KINDS; kind++)
        if (kind == AX_EVENT_RESET || (journal->counts[kind] > 0 && kind != AX_EVENT_NOTICE))
            ax_text_append(events, sizeof events, "%s%" PRIu64 " %s", kind ? ", " : "", journal->counts[kind],
                           journal->counts[kind] == 1 ? kinds[kind].one : kinds[kind].many);
    ax_say("%.6g s of signal in %.2f s; %s", longest_input(outcome), outcome->elapsed, events);
}

static json_t *json_of_inputs(const ax_outcome *outcome)
{
    json_t *inputs = json_array();
    for (const ax_feed *feed = outcome->feeds; feed < outcome->feeds + outcome->feed_count; feed++) {
        if (feed->of_triggers)
            ax_json_append(&inputs, json_pack("{so sI}", "name", ax_json_text(feed->name), "triggers",
                                              (json_int_t)feed->next_trigger));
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

static json_t *json_of_outputs(const ax_outcome *outcome)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < outcome->outputs.count; i++) {
        const ax_file_writer *writer = &outcome->writers[i];
        for (const ax_part *part = writer->parts; part < writer->parts + writer->part_count; part++)
            ax_json_append(&outputs,
                           json_pack("{so so sI so so}", "name", ax_json_text(outcome->outputs.items[i]),
                                     "file", ax_json_text(path_of(writer, part)), "rows",
                                     (json_int_t)part->rows, "start",
                                     ax_json_number(part->rows ? part->start : NAN), "layout",
                                     ax_json_layout(part->layout)));
    }
    return outputs;
}

ax_status ax_journal_print_json(const ax_journal *journal, const ax_outcome *outcome, ax_error *error)
{
    json_t *counts = json_object();
    json_t *summary = json_pack("{so so sI sf sf sf sb so}", "inputs", json_of_inputs(outcome), "outputs",
                                json_of_outputs(outcome), "requests", (json_int_t)journal->requests,
                                "signal_seconds", longest_input(outcome), "elapsed_seconds", outcome->elapsed,
                                "compute_seconds", (double)journal->compute_nanos * 1e-9, "interrupted",
                                outcome->interrupted, "counts", counts);
    for (size_t kind = 0; summary && kind < AX_EVENT_KINDS; kind++) {
        if (json_object_set_new(counts, kinds[kind].key, json_integer((json_int_t)journal->counts[kind])) !=
                0 ||
            json_object_set(summary, kinds[kind].key, journal->lists[kind]) != 0) {
            json_decref(summary);
            summary = NULL;
        }
    }
    return ax_print_json(summary, error);
}
