/* An undo log, so that a request takes effect whole or not at all. */
#ifndef AX_BASE_TRANSACTION_H
#define AX_BASE_TRANSACTION_H

#include <stddef.h>

#include "base/arena.h"
#include "base/status.h"

/* Start with {.arena = a, .error = e}, and end with exactly one commit or rollback before the arena is
 * rewound. Record a change before making it: recording can fail, but ending cannot. */
typedef struct {
    ax_arena *arena; /* holds the log, and whatever else lasts until the request ends */
    ax_error *error; /* explains any failure within the transaction */
    struct ax_transaction_entry *oldest, *newest;
} ax_transaction;

typedef void ax_transaction_action(void *object);

/* A rollback will put these bytes back as they are now. */
AX_MUST_CHECK ax_status ax_transaction_save(ax_transaction *transaction, void *address, size_t size);

/* A commit will call `action`, to free what was replaced, say. */
AX_MUST_CHECK ax_status ax_transaction_on_commit(ax_transaction *transaction, ax_transaction_action *action,
                                                 void *object);

/* A rollback will call `action`, to free what was made. If this fails, it calls `action` at once. */
AX_MUST_CHECK ax_status ax_transaction_on_rollback(ax_transaction *transaction, ax_transaction_action *action,
                                                   void *object);

/* Stores `fresh` in the pointer at `slot`, and takes it over, on failure too. `release` is called for the
 * old object on commit, or for the fresh one on rollback. Either may be NULL. */
AX_MUST_CHECK ax_status ax_transaction_replace(ax_transaction *transaction, void *slot, void *fresh,
                                               ax_transaction_action *release);

/* A commit runs its entries oldest first, and a rollback newest first. */
void ax_transaction_commit(ax_transaction *transaction);
void ax_transaction_rollback(ax_transaction *transaction);

#endif
