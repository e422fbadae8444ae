/* Chooses among a recording's events. */
#include "cli/run/event_choice.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "formats/read/recording.h"

ax_status ax_event_choice_open(ax_event_choice *choice, const char *list, ax_arena *arena, ax_error *error)
{
    *choice = (ax_event_choice){0};
    if (list && (!(choice->wanted = ax_split_list(arena, list, &choice->count, error)) ||
                 !(choice->has_matched = ax_arena_zeroed(arena, choice->count, sizeof(bool), error))))
        return error->code;
    return AX_OK;
}

static void remember_label(ax_event_choice *choice, const char *label)
{
    if (choice->label_count == AX_MOST_LABELS_NAMED)
        return;
    char *fresh = choice->labels[choice->label_count];
    ax_text_format(fresh, sizeof choice->labels[0], "%s", label);
    size_t known = 0;
    while (strcmp(choice->labels[known], fresh) != 0)
        known++;
    choice->label_count += known == choice->label_count;
}

bool ax_event_is_chosen(ax_event_choice *choice, const char *label)
{
    bool is_chosen = choice->count == 0;
    remember_label(choice, label);
    for (size_t i = 0; i < choice->count; i++)
        if (strcmp(choice->wanted[i], label) == 0 || fnmatch(choice->wanted[i], label, 0) == 0)
            is_chosen = choice->has_matched[i] = true;
    return is_chosen;
}

bool ax_event_choice_complains(const ax_event_choice *choice, char *text, size_t size)
{
    ax_text_format(text, size, "%s", choice->label_count ? "" : "the recording has no events");
    if (*text)
        return true;
    for (size_t i = 0; i < choice->count; i++)
        if (!choice->has_matched[i])
            ax_text_append(text, size, "%s\"%.60s\"", *text ? ", " : "--only-events: no event matches ",
                           choice->wanted[i]);
    for (size_t i = 0; *text && i < choice->label_count; i++)
        ax_text_append(text, size, "%s\"%s\"", i ? ", " : "; its labels include ", choice->labels[i]);
    return *text;
}
