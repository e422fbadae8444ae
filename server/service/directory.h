/* All sessions and all subscriptions, which it brings together by subject and name. For any thread.
 *
 * Locks are taken in this order: the directory's, an audience's, a mailbox's. */
#ifndef AX_SERVICE_DIRECTORY_H
#define AX_SERVICE_DIRECTORY_H

#include "service/subscription.h"

/* Start with {.lock = PTHREAD_MUTEX_INITIALIZER, .config = c}. */
typedef struct {
    pthread_mutex_t lock;
    const ax_config *config;
    ax_audience *sessions; /* newest first */
    ax_subscription *subscriptions;
    bool is_closed;
    /* Subscribers' requests have threads of their own, so that no session waits behind one. NULL until the
     * first subscription. */
    ax_workers *_Atomic workers;
} ax_directory;

/* Ends every subscription, so that no request stays held, and refuses new ones. */
void ax_directory_close(ax_directory *directory);

/* Whether the subject has a session of this name. */
bool ax_directory_has_name(ax_directory *directory, const ax_subject *subject, const char *name);

/* Lists a session, which takes its name from any older one. */
void ax_directory_add_session(ax_directory *directory, ax_audience *audience);

/* `ended` is as for ax_publisher_detach. It may be called again, and for a session that was never added. */
void ax_directory_remove_session(ax_directory *directory, ax_audience *audience, const char *ended);

/* The subject's sessions, oldest first; those of one name unless that is empty. */
AX_MUST_CHECK ax_status ax_directory_list(ax_directory *directory, const ax_subject *subject,
                                          const char *name, ax_arena *arena, ax_session_list *list,
                                          ax_error *error);

/* A new reference, or NULL. `caller` is any address that stands for who asks. */
AX_MUST_CHECK ax_subscription *ax_directory_find(ax_directory *directory, const ax_subject *subject,
                                                 const uint8_t *key, const void *caller);

/* Adds a subscription, with a reference of its own. */
AX_MUST_CHECK ax_status ax_directory_subscribe(ax_directory *directory, ax_subscription *subscription,
                                               const void *caller, ax_error *error);

/* Accepts one that has been removed already. */
void ax_directory_unsubscribe(ax_directory *directory, ax_subscription *subscription);

/* The subscriptions that this caller asked for last will end soon, unless another asks for them. */
void ax_directory_forget_caller(ax_directory *directory, const void *caller);

/* Answers the requests whose wait is over, and ends the subscriptions that nobody reads. With `needs_room`,
 * those whose caller has gone end at once. */
void ax_directory_sweep(ax_directory *directory, bool needs_room);

#endif
