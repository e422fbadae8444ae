/* Chooses among a recording's events as --only-events says, and tells when nothing matches. */
#ifndef AX_CLI_RUN_EVENT_CHOICE_H
#define AX_CLI_RUN_EVENT_CHOICE_H

#include "base/arena.h"

enum {
    AX_MOST_LABELS_NAMED = 12
};

/* Zeroed, it chooses all events. */
typedef struct {
    size_t count;
    const char **wanted; /* labels and patterns */
    bool *has_matched;
    size_t label_count;
    char labels[AX_MOST_LABELS_NAMED][48]; /* the first that were seen */
} ax_event_choice;

/* `list` may be NULL. */
AX_MUST_CHECK ax_status ax_event_choice_open(ax_event_choice *choice, const char *list, ax_arena *arena,
                                             ax_error *error);
bool ax_event_is_chosen(ax_event_choice *choice, const char *label);

/* Whether there was no event at all, or none for an item of the list. If so, says that in `text`. */
bool ax_event_choice_complains(const ax_event_choice *choice, char *text, size_t size);

#endif
