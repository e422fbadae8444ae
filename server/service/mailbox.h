/* The bounded queue between a session and one subscriber, and the request that waits at it. For any thread.
 * Its lock is held only to move pointers, so a reader cannot hold up a session. */
#ifndef AX_SERVICE_MAILBOX_H
#define AX_SERVICE_MAILBOX_H

#include "codec/item_codec.h"
#include "platform/workers.h"

/* Whether an item of a feed of chunks is worth sending, after one with this many stages uncalibrated. */
static inline bool ax_item_has_news(const ax_item *item, size_t uncalibrated_count)
{
    const ax_report *report = item->metadata ? &item->metadata->report : NULL;
    return !report || item->chunk_count || item->trigger || report->reset_count || report->notice_count ||
           report->remap_count || report->offset_jump != 0 ||
           report->uncalibrated_count != uncalibrated_count;
}

/* An encoded item. */
typedef struct ax_letter {
    struct ax_letter *next;
    uint64_t dropped; /* as in the item */
    size_t chunk_count;
    bool stands_alone; /* from here on, no item quotes a layout id of an earlier one */
    bool is_state;
    size_t size;
    uint8_t bytes[];
} ax_letter;

/* The item, with its reply encoded apart if it has one, since that has layout ids of its own. `tables` is
 * NULL or has a table for each of those parts. Returns NULL on failure. */
AX_MUST_CHECK ax_letter *ax_letter_new(ax_item item, ax_encoder encoder, ax_layout_table *tables,
                                       ax_budget *budget);

/* Frees a list. */
void ax_letters_free(ax_letter *first);

/* A request that is held. Waking it pushes it to its queue. */
typedef struct {
    ax_queue *queue;
    ax_workers *workers;
    ax_queue_item *item; /* NULL if none is held */
    _Atomic bool *cancelled;
    uint64_t *until; /* by ax_clock_now; set to 0 if it is to be answered even without items */
} ax_waiter;

/* Start with {.lock = PTHREAD_MUTEX_INITIALIZER, .limit = l}. */
typedef struct {
    pthread_mutex_t lock;
    size_t limit;
    ax_letter *first, *last;
    atomic_size_t bytes, state_bytes; /* of all letters, and of those among them that hold a state */
    uint64_t dropped;                 /* before the first letter */
    ax_waiter waiter;
    atomic_bool is_live;
    ax_error failure;
} ax_mailbox;

void ax_mailbox_free(ax_mailbox *mailbox);

/* Takes the letter over. Unless `room` is 0, the letter stands alone, and the oldest are dropped until it
 * fits the limit with that many bytes to spare. */
void ax_mailbox_put(ax_mailbox *mailbox, ax_letter *letter, size_t room);

/* Gives the oldest letters up to `most_bytes`, but at least one, with any loss added to the first one's
 * `dropped`. Once there are none, it gives any failure. */
AX_MUST_CHECK ax_status ax_mailbox_take(ax_mailbox *mailbox, size_t most_bytes, ax_letter **letters,
                                        ax_error *error);

void ax_mailbox_set_live(ax_mailbox *mailbox, bool is_live);

/* Ends the subscription: no request is held from now on. The first failure stays. */
void ax_mailbox_fail(ax_mailbox *mailbox, const ax_error *failure);

/* Holds a request until there is something to say. One that was held before is answered. */
void ax_mailbox_hold(ax_mailbox *mailbox, ax_waiter waiter);

/* Wakes a request that is cancelled, or whose wait is over by `now`. Returns whether one is still held. */
bool ax_mailbox_check_waiter(ax_mailbox *mailbox, uint64_t now);

#endif
