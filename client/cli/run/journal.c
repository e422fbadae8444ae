/* What happens during a run. */
#include "cli/run/journal.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

enum {
    MOST_TOLD = 20, /* of each kind */
    MOST_KEPT = 1000,
    MOST_LISTED = 6, /* channels in a sentence */
};

const ax_entry_names ax_names_of_entries[AX_ENTRY_KINDS] = {
    {"resets", "reset", "resets"},
    {"remaps", "remap", "remaps"},
    {"uncalibrated", "lack of calibration", "lacks of calibration"},
    {"gaps", "gap", "gaps"},
    {"non_finite", "channel with non-finite values", "channels with non-finite values"},
    {"notices", "notice", "notices"},
    {"recoveries", "recovery", "recoveries"},
    {"fits", "fit", "fits"},
};

void ax_journal_open(ax_journal *journal, bool quiet)
{
    *journal = (ax_journal){.quiet = quiet, .non_finite_seen = json_object(), .uncalibrated = json_object()};
    for (size_t kind = 0; kind < AX_ENTRY_KINDS; kind++)
        journal->lists[kind] = json_array();
}

void ax_journal_close(ax_journal *journal)
{
    for (size_t kind = 0; kind < AX_ENTRY_KINDS; kind++)
        json_decref(journal->lists[kind]);
    json_decref(journal->non_finite_seen);
    json_decref(journal->uncalibrated);
}

/* Counts an entry. Returns whether to tell of it. */
static bool count_entry(ax_journal *journal, ax_entry_kind kind)
{
    if (++journal->counts[kind] == MOST_TOLD + 1 && !journal->quiet)
        ax_say("further %s are only counted", ax_names_of_entries[kind].many);
    return journal->counts[kind] <= MOST_TOLD && !journal->quiet;
}

static void keep(ax_journal *journal, ax_entry_kind kind, json_t *event)
{
    if (json_array_size(journal->lists[kind]) < MOST_KEPT)
        ax_json_append(&journal->lists[kind], event);
    else
        json_decref(event);
}

static void mark(ax_journal *journal, double time, const char *kind, const char *reason)
{
    if (journal->mark_count < AX_MOST_MARKS)
        journal->marks[journal->mark_count++] = (ax_plot_mark){time, kind, reason};
}

/* Stages that reset together are one event. That a stage begins with no state is none. */
static bool note_resets(ax_journal *journal, const ax_chunk_origin *origin, const axdsp_reply *reply)
{
    const axdsp_stage_reset *cause = NULL;
    char stages[300] = "";
    for (size_t i = 0; i < reply->reset_count; i++) {
        const axdsp_stage_reset *reset = &reply->resets[i];
        if (reset->reason == AXDSP_RESET_FIRST)
            continue;
        cause = cause ? cause : reset;
        ax_text_append(stages, sizeof stages, "%s%s", *stages ? ", " : "", reset->stage);
        keep(journal, AX_ENTRY_RESET,
             json_pack("{so so so so ss so}", "time", ax_json_number(origin->time), "input",
                       ax_json_text(origin->input), "file", ax_json_text(origin->file), "stage",
                       ax_json_text(reset->stage), "reason", axdsp_reset_reason_name(reset->reason), "detail",
                       ax_json_text(reset->detail)));
    }
    if (!cause)
        return false;
    mark(journal, origin->time, "reset", axdsp_reset_reason_name(cause->reason));
    if (count_entry(journal, AX_ENTRY_RESET))
        ax_say("reset at %.3f s in %s (%s): %s; restarted %s", origin->time, origin->file,
               axdsp_reset_reason_name(cause->reason), cause->detail, stages);
    return true;
}

/* Such as "none", "C3, C4" or "C3, C4, Cz, Fz, Pz, Oz and 58 more". */
static ax_label list_names(axdsp_names names)
{
    ax_label out = {""};
    for (size_t i = 0; i < names.count && i < MOST_LISTED; i++)
        ax_text_append(out.text, sizeof out.text, "%s%.32s", i ? ", " : "", names.items[i]);
    if (names.count > MOST_LISTED)
        ax_text_append(out.text, sizeof out.text, " and %zu more", names.count - MOST_LISTED);
    return names.count > 0 ? out : (ax_label){"none"};
}

/* Stages that remap together count once, and the first one speaks for them. */
static void note_remaps(ax_journal *journal, const ax_chunk_origin *origin, const axdsp_reply *reply)
{
    const axdsp_stage_remap *first = reply->remaps;
    char stages[300] = "";
    for (const axdsp_stage_remap *remap = first; remap < first + reply->remap_count; remap++) {
        ax_text_append(stages, sizeof stages, "%s%s", *stages ? ", " : "", remap->stage);
        keep(journal, AX_ENTRY_REMAP,
             json_pack("{so so so so so so so}", "time", ax_json_number(origin->time), "input",
                       ax_json_text(origin->input), "file", ax_json_text(origin->file), "stage",
                       ax_json_text(remap->stage), "kept", ax_json_names(remap->kept), "added",
                       ax_json_names(remap->added), "removed", ax_json_names(remap->removed)));
    }
    mark(journal, origin->time, "remap", NULL);
    if (count_entry(journal, AX_ENTRY_REMAP))
        ax_say("remap at %.3f s in %s: %zu channels kept their state in %s; added %s; removed %s",
               origin->time, origin->file, first->kept.count, stages, list_names(first->added).text,
               list_names(first->removed).text);
}

static bool same_names(const json_t *told, axdsp_names names)
{
    bool same = told && json_array_size(told) == names.count;
    for (size_t i = 0; same && i < names.count; i++)
        same = strcmp(json_string_value(json_array_get(told, i)), names.items[i]) == 0;
    return same;
}

/* Every reply lists what lacks calibration, but only a change is news. */
static void note_uncalibrated(ax_journal *journal, const ax_chunk_origin *origin,
                              const axdsp_uncalibrated *lack)
{
    if (same_names(json_object_get(journal->uncalibrated, lack->stage), lack->channels))
        return;
    json_object_set_new(journal->uncalibrated, lack->stage, ax_json_names(lack->channels));
    keep(journal, AX_ENTRY_UNCALIBRATED,
         json_pack("{so so so so}", "time", ax_json_number(origin->time), "file", ax_json_text(origin->file),
                   "stage", ax_json_text(lack->stage), "channels", ax_json_names(lack->channels)));
    if (count_entry(journal, AX_ENTRY_UNCALIBRATED))
        ax_say("uncalibrated at %.3f s in %s: %s has no calibration%s%s", origin->time, origin->file,
               lack->stage, lack->channels.count ? " for " : "",
               lack->channels.count ? list_names(lack->channels).text : "");
}

/* Each channel of each file is told of once. */
static void note_non_finite(ax_journal *journal, const ax_chunk_origin *origin, uint64_t position)
{
    char key[200];
    ax_text_format(key, sizeof key, "%zu/%" PRIu64 "/%s", origin->file_number, position, origin->input);
    if (json_object_get(journal->non_finite_seen, key) || !origin->layout ||
        position >= axdsp_layout_width(origin->layout))
        return;
    json_object_set_new(journal->non_finite_seen, key, json_true());
    ax_table_view view = {0};
    ax_view_set_layout(&view, origin->layout);
    ax_label label = ax_view_column_label(&view, position);
    ax_view_free(&view);
    keep(journal, AX_ENTRY_NON_FINITE,
         json_pack("{so so so sI so}", "time", ax_json_number(origin->time), "input",
                   ax_json_text(origin->input), "file", ax_json_text(origin->file), "channel",
                   (json_int_t)position, "label", ax_json_text(label.text)));
    if (count_entry(journal, AX_ENTRY_NON_FINITE))
        ax_say("non-finite values in channel %s of %s, first in the chunk at %.3f s", label.text,
               origin->file, origin->time);
}

void ax_journal_reply(ax_journal *journal, const ax_chunk_origin *origin, const axdsp_reply *reply)
{
    journal->requests++;
    journal->compute_nanos += reply->compute_nanos;
    if (reply->offset_jump != 0) {
        keep(journal, AX_ENTRY_GAP,
             json_pack("{so so so so}", "time", ax_json_number(origin->time), "input",
                       ax_json_text(origin->input), "file", ax_json_text(origin->file), "jump",
                       ax_json_number(reply->offset_jump)));
        if (count_entry(journal, AX_ENTRY_GAP))
            ax_say("gap at %.3f s in %s: time jumps by %+.6g s", origin->time, origin->file,
                   reply->offset_jump);
    }
    if (!note_resets(journal, origin, reply) && reply->offset_jump != 0)
        mark(journal, origin->time, "gap", NULL);
    if (reply->remap_count > 0)
        note_remaps(journal, origin, reply);
    if (reply->uncalibrated_count == 0)
        json_object_clear(journal->uncalibrated);
    for (size_t i = 0; i < reply->uncalibrated_count && !journal->is_training; i++)
        note_uncalibrated(journal, origin, &reply->uncalibrated[i]);
    for (size_t i = 0; i < reply->non_finite_count; i++)
        note_non_finite(journal, origin, reply->non_finite_channels[i]);
    ax_journal_notices(journal, origin->time, reply->notice_count, reply->notices, reply->notice_values);
}

void ax_journal_fit(ax_journal *journal, const char *stage, const axdsp_fit_result *fit)
{
    keep(journal, AX_ENTRY_FIT,
         json_pack("{so sI so so}", "stage", ax_json_text(stage), "rows", (json_int_t)fit->rows, "score",
                   ax_json_number(fit->score), "facts", ax_json_map(fit->facts)));
    if (count_entry(journal, AX_ENTRY_FIT))
        ax_say("fitted %s on %" PRIu64 " rows, with a score of %.4g on those", stage, fit->rows, fit->score);
}

static json_t *json_of_notice(double time, const axdsp_notice *notice, axdsp_map values)
{
    return json_pack("{so so so so so}", "time", ax_json_number(time), "kind", ax_json_text(notice->kind),
                     "stage", ax_json_text(notice->stage), "message", ax_json_text(notice->message), "values",
                     ax_json_map(values));
}

void ax_journal_notices(ax_journal *journal, double time, size_t count, const axdsp_notice *notices,
                        const axdsp_map *values)
{
    for (size_t i = 0; i < count; i++) {
        keep(journal, AX_ENTRY_NOTICE, json_of_notice(time, &notices[i], values[i]));
        char when[60] = "";
        if (!isnan(time))
            ax_text_format(when, sizeof when, " at %.3f s", time);
        if (count_entry(journal, AX_ENTRY_NOTICE))
            ax_say("note%s: %s%s%s", when, notices[i].stage, *notices[i].stage ? ": " : "",
                   notices[i].message);
    }
}

void ax_journal_note(ax_journal *journal, const char *kind, const char *format, ...)
{
    char text[800];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    ax_journal_notices(journal, NAN, 1, &(axdsp_notice){kind, "", text}, &(axdsp_map){0});
}

void ax_journal_closing_note(ax_journal *journal, const char *kind, const char *text)
{
    journal->counts[AX_ENTRY_NOTICE]++;
    ax_json_append(&journal->lists[AX_ENTRY_NOTICE],
                   json_of_notice(NAN, &(axdsp_notice){kind, "", text}, (axdsp_map){0}));
    if (!journal->quiet)
        ax_say("note: %s", text);
}

void ax_journal_recovery(void *context, const axdsp_event *event)
{
    ax_journal *journal = context;
    const char *kind = event->kind == AXDSP_EVENT_RESUMED ? "resumed" : "restored";
    const char *cause = event->cause ? event->cause->message : "";
    keep(journal, AX_ENTRY_RECOVERY,
         json_pack("{ss so so so}", "kind", kind, "address", ax_json_text(event->address), "pause",
                   ax_json_number(event->pause), "cause", ax_json_text(cause)));
    if (count_entry(journal, AX_ENTRY_RECOVERY))
        ax_say("session %s on %s after %.0f ms, with nothing lost (%s)", kind, event->address,
               1000 * event->pause, cause);
    ax_journal_notices(journal, NAN, event->notice_count, event->notices, event->notice_values);
}
