/* Matches epochs and rejections to the triggers that caused them, by their times. */
#include "cli/run/answers.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/epoch.h"

enum {
    MOST_NAMED = 20
};

ax_status ax_answers_expect(ax_answers *answers, const axdsp_trigger *trigger, ax_error *error)
{
    struct ax_sent_trigger *grown =
        ax_arena_grow(&answers->arena, answers->triggers, answers->count, sizeof *grown, error);
    if (!grown)
        return error->code;
    answers->triggers = grown;
    grown[answers->count++] =
        (struct ax_sent_trigger){trigger->timestamp, trigger->has_period ? trigger->period[1] : NAN};
    return AX_OK;
}

/* Marks one open trigger at `time`, whose period, if it has one, ends at `end` unless that is NaN. Returns
 * whether there is any trigger at that time. Answers come soon, so the search starts from the newest. */
static bool answer_at(ax_answers *answers, double time, double end)
{
    size_t first = answers->count;
    while (first > 0 && answers->triggers[first - 1].time >= time)
        first--;
    size_t i = first;
    for (; i < answers->count && answers->triggers[i].time == time; i++) {
        struct ax_sent_trigger *trigger = &answers->triggers[i];
        if (!trigger->is_answered && (isnan(end) || isnan(trigger->end) || trigger->end == end))
            return trigger->is_answered = true;
    }
    return i > first;
}

/* A sampler that does not estimate alignment gives each trigger a later time, but keeps their order. */
static void answer_oldest(ax_answers *answers, double time)
{
    while (answers->first_open < answers->count && answers->triggers[answers->first_open].is_answered)
        answers->first_open++;
    if (answers->first_open < answers->count && answers->triggers[answers->first_open].time <= time)
        answers->triggers[answers->first_open].is_answered = true;
}

/* An older server gives no time. Its sampler judges triggers in order, each as soon as it can. */
static void take_rejection(ax_answers *answers, axdsp_map values, bool to_newest)
{
    const axdsp_value *time = axdsp_map_find(values, "time");
    if (time && time->kind == AXDSP_VALUE_NUMBER) {
        if (!answer_at(answers, time->number, NAN))
            answer_oldest(answers, time->number);
    } else if (to_newest) {
        answers->triggers[answers->count - 1].is_answered = true;
    } else {
        answer_oldest(answers, INFINITY);
    }
}

void ax_answers_take(ax_answers *answers, const axdsp_reply *reply, bool to_newest)
{
    bool counted = false; /* several outputs may show the same epoch */
    for (size_t i = 0; i < reply->output_count; i++) {
        bool may_count = !counted;
        for (size_t j = 0; j < reply->outputs[i].chunk_count; j++) {
            ax_epoch epoch;
            if (!ax_epoch_of_chunk(&reply->outputs[i].chunks[j], &epoch) ||
                answer_at(answers, epoch.time, epoch.end) || !may_count)
                continue;
            answer_oldest(answers, epoch.time);
            counted = true;
        }
    }
    for (size_t i = 0; i < reply->notice_count; i++)
        if (strcmp(reply->notices[i].kind, "trigger_rejected") == 0)
            take_rejection(answers, reply->notice_values[i], to_newest);
}

bool ax_answers_complain(const ax_answers *answers, const char *input, char *text, size_t size)
{
    char times[MOST_NAMED * 24] = "";
    size_t count = 0;
    for (size_t i = 0; i < answers->count; i++)
        if (!answers->triggers[i].is_answered && count++ < MOST_NAMED)
            ax_text_append(times, sizeof times, "%s%.15g", *times ? ", " : "", answers->triggers[i].time);
    ax_text_format(
        text, size,
        "%.60s: %zu of %zu triggers gave neither an epoch in the output nor a rejection, at %s s%s; "
        "does the signal end before their periods do?",
        input, count, answers->count, times, count > MOST_NAMED ? " and later" : "");
    return count > 0;
}
