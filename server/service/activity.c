/* Rates are taken over the present period and the one before, so they fall to 0 when a session stops. */
#include "service/activity.h"

#include <string.h>

#include "base/text.h"
#include "platform/metrics.h"

#define PERIOD_NANOS UINT64_C(1000000000)

/* Leaves out blank lines and lines of comment, which would crowd out the stages. A text that does not fit
 * fills the buffer, which is longer than the page shows, so the page marks it as cut. */
static void keep_lines_of_code(char *buffer, size_t size, const char *text)
{
    *buffer = '\0';
    for (size_t room = size - 1; *text && room > 0; text += *text == '\n') {
        size_t length = strcspn(text, "\n");
        if (!strchr("#\n", text[strspn(text, " \t\r")])) {
            ax_text_append(buffer, size, "%s%.*s", *buffer ? "\n" : "", (int)ax_size_min(length, room), text);
            room = size - 1 - strlen(buffer);
        }
        text += length;
    }
}

void ax_activity_begin(ax_activity *activity, const ax_pipeline *pipeline, uint64_t now)
{
    ax_activity_record *record = &activity->record;
    record->opened = record->present.start = record->previous.start = now;
    for (size_t index = 0; index < pipeline->stage_count; index++)
        ax_text_append(record->pipeline, sizeof record->pipeline, "%s%s", index ? ", " : "",
                       pipeline->stages[index].name);
    if (pipeline->text && *pipeline->text)
        keep_lines_of_code(record->pipeline, sizeof record->pipeline, pipeline->text);
}

static void advance_period(ax_activity_record *record, uint64_t now)
{
    if (now < record->present.start + PERIOD_NANOS)
        return;
    bool was_recent = now < record->present.start + 2 * PERIOD_NANOS;
    record->previous = was_recent ? record->present : (ax_activity_period){.start = now - PERIOD_NANOS};
    record->present = (ax_activity_period){.start = now};
}

static void describe_layout(ax_activity_record *record, const ax_layout *layout)
{
    double gain = ax_layout_gain(layout);
    record->layout_hash = layout->hash;
    record->dtype = layout->dtype;
    record->sample_rate = gain != 0 ? 1 / gain : 0;
    ax_text_format(record->layout, sizeof record->layout, "%s %s", ax_dtype_name(layout->dtype),
                   ax_layout_summarise(layout).text);
    if (*layout->key)
        ax_text_append(record->layout, sizeof record->layout, " key \"%s\"", layout->key);
}

void ax_activity_note_chunk(ax_activity *activity, const ax_layout *layout, uint64_t arrived,
                            uint64_t started, uint64_t now)
{
    ax_activity_record *record = &activity->record;
    pthread_mutex_lock(&activity->lock);
    bool is_same = layout->hash == record->layout_hash && layout->dtype == record->dtype;
    if (!is_same && layout->form != AX_FORM_TRIGGER)
        describe_layout(record, layout);
    advance_period(record, now);
    record->chunks++;
    record->present.chunks++;
    record->present.busy += now - started;
    record->present.latency += now - arrived;
    record->present.worst_latency = ax_size_max(record->present.worst_latency, now - arrived);
    pthread_mutex_unlock(&activity->lock);
}

static void set_uncalibrated(ax_activity_record *record, const char *stage)
{
    ax_metrics_add(AX_METRIC_UNCALIBRATED_SESSIONS, (*stage != '\0') - (*record->uncalibrated != '\0'));
    ax_text_format(record->uncalibrated, sizeof record->uncalibrated, "%s", stage);
}

void ax_activity_end(ax_activity *activity)
{
    set_uncalibrated(&activity->record, "");
    pthread_mutex_destroy(&activity->lock);
}

void ax_activity_note_report(ax_activity *activity, const ax_report *report, uint64_t now)
{
    ax_activity_record *record = &activity->record;
    const char *uncalibrated = report->uncalibrated_count ? report->uncalibrated[0].stage : "";
    if (!report->reset_count && !report->remap_count && strcmp(uncalibrated, record->uncalibrated) == 0)
        return;
    pthread_mutex_lock(&activity->lock);
    record->remaps += report->remap_count;
    set_uncalibrated(record, uncalibrated);
    for (size_t index = 0; index < report->reset_count; index++) {
        const ax_stage_reset *reset = &report->resets[index];
        struct ax_recent_reset *recent = &record->recent[record->resets++ % AX_RECENT_RESETS];
        *recent = (struct ax_recent_reset){.time = now, .reason = reset->reason};
        ax_text_format(recent->stage, sizeof recent->stage, "%s", reset->stage ? reset->stage : "");
        ax_text_format(recent->detail, sizeof recent->detail, "%s", reset->detail ? reset->detail : "");
    }
    pthread_mutex_unlock(&activity->lock);
}

static void summarise_rates(const ax_activity_record *record, uint64_t now, ax_session_summary *summary)
{
    const ax_activity_period *present = &record->present, *previous = &record->previous;
    double chunks = (double)(present->chunks + previous->chunks);
    double nanos = (double)(now - previous->start) + 1;
    summary->chunk_rate = chunks / nanos * 1e9;
    summary->load = (double)(present->busy + previous->busy) / nanos;
    summary->latency = chunks > 0 ? (double)(present->latency + previous->latency) / chunks * 1e-9 : 0;
    summary->worst_latency = (double)ax_size_max(present->worst_latency, previous->worst_latency) * 1e-9;
}

void ax_activity_visit(ax_activity *activity, ax_session_summary summary, ax_summary_visitor *visit,
                       void *context)
{
    pthread_mutex_lock(&activity->lock);
    ax_activity_record record = activity->record;
    pthread_mutex_unlock(&activity->lock);
    uint64_t now = ax_clock_now();
    advance_period(&record, now);
    summarise_rates(&record, now, &summary);

    ax_reset_summary resets[AX_RECENT_RESETS];
    summary.reset_count = ax_size_min(record.resets, AX_RECENT_RESETS);
    for (size_t index = 0; index < summary.reset_count; index++) {
        const struct ax_recent_reset *recent = &record.recent[(record.resets - 1 - index) % AX_RECENT_RESETS];
        resets[index] = (ax_reset_summary){.age = (double)(now - recent->time) * 1e-9,
                                           .stage = recent->stage,
                                           .reason = recent->reason,
                                           .detail = recent->detail};
    }
    summary.resets = resets;
    summary.total_resets = record.resets;
    summary.remaps = record.remaps;
    summary.uncalibrated = record.uncalibrated;
    summary.pipeline = record.pipeline;
    summary.layout = record.layout;
    summary.sample_rate = record.sample_rate;
    summary.age = (double)(now - record.opened) * 1e-9;
    summary.chunks = record.chunks;
    visit(context, &summary);
}
