/* Merges all feeds into one series of deliveries, in the order in which they are to be sent. Regular files
 * are read ahead by another thread, which owns the feeds and the sketches until the supply is closed. */
#ifndef AX_CLI_RUN_SUPPLY_H
#define AX_CLI_RUN_SUPPLY_H

#include "cli/run/event_choice.h"
#include "cli/run/feed.h"
#include "formats/common/errand.h"
#include "formats/plot/sketch.h"

/* A note, a chunk or a trigger. */
typedef struct {
    const char *note_kind, *note; /* NULL unless it is a note */
    ax_feed *feed;                /* NULL for an event that no input takes */
    ax_feed_file *file;           /* NULL for a trigger */
    axdsp_chunk chunk;
    size_t bytes;
    double seconds;  /* of its feed's signal, up to its end */
    double end;      /* the time of the row that should follow it */
    double progress; /* as of ax_feed_progress */
} ax_delivery;

typedef struct {
    ax_arena arena;
    ax_delivery *deliveries;
    size_t count, bytes;
    bool is_last;
    ax_error failure; /* which follows the deliveries, unless its code is AX_OK */
} ax_delivery_batch;

/* How to cut and order the input. */
typedef struct {
    size_t chunk_rows; /* 0 to choose them */
    double growth;     /* how many bytes the pipeline makes of each that goes in */
    bool realtime;
    bool triggers_lead; /* a trigger goes before the chunk that holds its time, and not after it */
} ax_pacing;

typedef struct {
    ax_feed *feeds;
    size_t feed_count;
    ax_pacing pacing;
    ax_event_choice events;
    ax_sketch *sketches; /* one for each feed, or NULL */
    /* Called while a pipe has nothing to read. */
    ax_status (*while_idle)(void *context, ax_error *error);
    void *idle_context;

    /* The rest starts zeroed. */
    bool has_started, reads_ahead;
    ax_delivery_batch batches[2];
    size_t current, taken; /* the batch that is being handed out, and how far */
    ax_errand errand;      /* fills the other one */
} ax_supply;

/* Gives the next delivery, which lasts until the next call, or NULL at the end or after an interruption. */
AX_MUST_CHECK ax_status ax_supply_next(ax_supply *supply, const ax_delivery **delivery, ax_error *error);
void ax_supply_close(ax_supply *supply);

/* How many rows of the current file of feeds[index] go into one chunk. */
size_t ax_paced_rows(const ax_pacing *pacing, const ax_feed *feeds, size_t feed_count, size_t index);

#endif
