/* What happens during a run: told as it happens, and kept, within bounds, for the summary and the plot. */
#ifndef AX_CLI_RUN_JOURNAL_H
#define AX_CLI_RUN_JOURNAL_H

#include "cli/common/console.h"
#include "cli/run/feed.h"
#include "formats/plot/plot.h"
#include "formats/write/file_writer.h"

typedef enum {
    AX_EVENT_RESET,
    AX_EVENT_GAP,
    AX_EVENT_NON_FINITE,
    AX_EVENT_NOTICE,
    AX_EVENT_RECOVERY,
    AX_EVENT_KINDS,
} ax_event_kind;

enum {
    AX_MOST_MARKS = 200
};

typedef struct {
    bool quiet;
    uint64_t counts[AX_EVENT_KINDS];
    json_t *lists[AX_EVENT_KINDS]; /* the first so many of each kind */
    json_t *non_finite_seen;       /* a set of "input/file/position" */
    ax_plot_mark marks[AX_MOST_MARKS];
    size_t mark_count;
    uint64_t requests, compute_nanos;
} ax_journal;

void ax_journal_open(ax_journal *journal, bool quiet);
void ax_journal_close(ax_journal *journal);

/* The reply to a chunk that started at `time`, from the feed's current file. */
void ax_journal_reply(ax_journal *journal, const ax_feed *feed, double time, const axdsp_reply *reply);

/* `time` is NaN for a notice that belongs to no chunk. */
void ax_journal_notice(ax_journal *journal, double time, const axdsp_notice *notice);
void ax_journal_note(ax_journal *journal, const char *kind, const char *format, ...) AX_PRINTF(3, 4);

/* A note at the end of a run, which is told and kept however many came before it. */
void ax_journal_closing_note(ax_journal *journal, const char *kind, const char *text);

/* For axdsp_client_options, with the journal as its context. */
void ax_journal_recovery(void *journal, const axdsp_event *event);

typedef struct {
    const ax_feed *feeds;
    size_t feed_count;
    const ax_file_writer *writers; /* one for each of `outputs` */
    axdsp_names outputs;
    double elapsed;
    bool interrupted;
} ax_outcome;

/* To standard error, unless the journal is quiet. */
void ax_journal_print_summary(const ax_journal *journal, const ax_outcome *outcome);
AX_MUST_CHECK ax_status ax_journal_print_json(const ax_journal *journal, const ax_outcome *outcome,
                                              ax_error *error);

#endif
