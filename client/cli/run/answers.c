/* Matches epochs and rejections to the triggers that caused them, by their times. */
#include "cli/run/answers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/epoch.h"

enum {
    MOST_NAMED = 20
};

static const double TIME_SLACK = 1e-14; /* relative; a rejection gives its time in 15 digits */

/* The first trigger that was sent and is not before `time`. */
static size_t find_first_from(const ax_feed *feed, double time)
{
    size_t low = 0, high = feed->next_trigger;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (feed->triggers[middle].timestamp < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Marks one open trigger at `time`, whose period, if it has one, ends at `end` unless that is NaN. Returns
 * whether there is any trigger at that time. */
static bool answer_at(ax_feed *feed, double time, double end)
{
    double slack = TIME_SLACK * fabs(time);
    size_t first = find_first_from(feed, time - slack), i = first;
    for (; i < feed->next_trigger && feed->triggers[i].timestamp <= time + slack; i++) {
        const axdsp_trigger *trigger = &feed->triggers[i];
        if (!feed->answered[i] && (isnan(end) || !trigger->has_period || trigger->period[1] == end)) {
            feed->answered[i] = true;
            return true;
        }
    }
    return i > first;
}

/* A sampler that does not estimate alignment gives each trigger a later time, but keeps their order. */
static void answer_oldest(ax_feed *feed, double time)
{
    while (feed->first_open < feed->next_trigger && feed->answered[feed->first_open])
        feed->first_open++;
    if (feed->first_open < feed->next_trigger && feed->triggers[feed->first_open].timestamp <= time)
        feed->answered[feed->first_open] = true;
}

static void take_rejection(ax_feed *feed, const axdsp_notice *notice)
{
    static const char opening[] = "the trigger at ";
    const char *text = strstr(notice->message, opening);
    if (strcmp(notice->kind, "trigger_rejected") != 0 || !text)
        return;
    double time = strtod(text + strlen(opening), NULL);
    if (!answer_at(feed, time, NAN))
        answer_oldest(feed, time + TIME_SLACK * fabs(time));
}

void ax_answers_take(ax_feed *feed, const axdsp_reply *reply)
{
    bool counted = false; /* several outputs may show the same epoch */
    for (size_t i = 0; i < reply->output_count; i++) {
        bool may_count = !counted;
        for (size_t j = 0; j < reply->outputs[i].chunk_count; j++) {
            ax_epoch epoch;
            if (!ax_epoch_of_chunk(&reply->outputs[i].chunks[j], &epoch) ||
                answer_at(feed, epoch.time, epoch.end) || !may_count)
                continue;
            answer_oldest(feed, epoch.time);
            counted = true;
        }
    }
    for (size_t i = 0; i < reply->notice_count; i++)
        take_rejection(feed, &reply->notices[i]);
}

void ax_answers_report(const ax_feed *feed, ax_journal *journal)
{
    char times[MOST_NAMED * 24] = "", text[sizeof times + 300];
    size_t count = 0;
    for (size_t i = 0; i < feed->next_trigger; i++)
        if (!feed->answered[i] && count++ < MOST_NAMED)
            ax_text_append(times, sizeof times, "%s%.15g", *times ? ", " : "", feed->triggers[i].timestamp);
    if (count == 0)
        return;
    ax_text_format(
        text, sizeof text,
        "%.60s: %zu of %zu triggers gave neither an epoch in the output nor a rejection, at %s s%s; "
        "does the signal end before their periods do?",
        feed->name, count, feed->next_trigger, times, count > MOST_NAMED ? " and later" : "");
    ax_journal_closing_note(journal, "trigger_unanswered", text);
}
