/* Keeps track of which triggers have given a sampler's epoch or a rejection, so that the others can be
 * reported. */
#ifndef AX_CLI_RUN_ANSWERS_H
#define AX_CLI_RUN_ANSWERS_H

#include <axdsp.h>

#include "base/arena.h"

/* Zeroed, it has no trigger. */
typedef struct {
    ax_arena arena;
    struct ax_sent_trigger {
        double time;
        double end; /* of its period, or NaN if it has none */
        bool is_answered;
    } * triggers;
    size_t count;
    size_t first_open; /* all before it are answered */
} ax_answers;

/* Adds a trigger whose reply has come. */
AX_MUST_CHECK ax_status ax_answers_expect(ax_answers *answers, const axdsp_trigger *trigger, ax_error *error);

/* Marks the triggers that a reply answers. It is the reply `to_newest` trigger, or else to other input. */
void ax_answers_take(ax_answers *answers, const axdsp_reply *reply, bool to_newest);

/* Whether any trigger is unanswered. If so, says which in `text`. */
bool ax_answers_complain(const ax_answers *answers, const char *input, char *text, size_t size);

#endif
