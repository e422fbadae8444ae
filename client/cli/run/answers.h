/* Keeps track of which triggers have given an epoch or a rejection, so that the others can be reported. */
#ifndef AX_CLI_RUN_ANSWERS_H
#define AX_CLI_RUN_ANSWERS_H

#include "cli/run/journal.h"

/* Marks the feed's triggers that a reply answers. */
void ax_answers_take(ax_feed *feed, const axdsp_reply *reply);

/* Notes the triggers that were sent and never answered, if there are any. */
void ax_answers_report(const ax_feed *feed, ax_journal *journal);

#endif
