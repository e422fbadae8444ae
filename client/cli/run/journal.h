/* What happens during a run: told as it happens, and kept, within bounds, for the summary and the plot. */
#ifndef AX_CLI_RUN_JOURNAL_H
#define AX_CLI_RUN_JOURNAL_H

#include "cli/common/console.h"
#include "formats/plot/plot.h"

typedef enum {
    AX_ENTRY_RESET,
    AX_ENTRY_REMAP,
    AX_ENTRY_UNCALIBRATED,
    AX_ENTRY_GAP,
    AX_ENTRY_NON_FINITE,
    AX_ENTRY_NOTICE,
    AX_ENTRY_RECOVERY,
    AX_ENTRY_FIT,
    AX_ENTRY_KINDS,
} ax_entry_kind;

typedef struct {
    const char *key, *one, *many; /* in JSON, and in words */
} ax_entry_names;
extern const ax_entry_names ax_names_of_entries[AX_ENTRY_KINDS];

enum {
    AX_MOST_MARKS = 200
};

typedef struct {
    bool quiet;
    bool is_training; /* so that it is no news that a stage lacks calibration */
    uint64_t counts[AX_ENTRY_KINDS];
    json_t *lists[AX_ENTRY_KINDS]; /* the first so many of each kind */
    json_t *non_finite_seen;       /* a set of "file/position/input" */
    json_t *uncalibrated;          /* for each stage, the channels that were last told of */
    ax_plot_mark marks[AX_MOST_MARKS];
    size_t mark_count;
    uint64_t requests, compute_nanos;
} ax_journal;

void ax_journal_open(ax_journal *journal, bool quiet);
void ax_journal_close(ax_journal *journal);

/* Where a chunk or a trigger came from. */
typedef struct {
    double time;
    const char *input, *file;
    size_t file_number;         /* among its input's */
    const axdsp_layout *layout; /* NULL for a trigger */
} ax_chunk_origin;

void ax_journal_reply(ax_journal *journal, const ax_chunk_origin *origin, const axdsp_reply *reply);
void ax_journal_fit(ax_journal *journal, const char *stage, const axdsp_fit_result *fit);

/* `time` is NaN for notices that belong to no chunk. */
void ax_journal_notices(ax_journal *journal, double time, size_t count, const axdsp_notice *notices,
                        const axdsp_map *values);
void ax_journal_note(ax_journal *journal, const char *kind, const char *format, ...) AX_PRINTF(3, 4);

/* A note at the end of a run, which is told and kept however many came before it. */
void ax_journal_closing_note(ax_journal *journal, const char *kind, const char *text);

/* For axdsp_client_options, with the journal as its context. */
void ax_journal_recovery(void *journal, const axdsp_event *event);

#endif
