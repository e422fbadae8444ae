/* One subscriber's place on the server: a publisher fills its mailbox, and its requests empty it. */
#ifndef AX_SERVICE_SUBSCRIPTION_H
#define AX_SERVICE_SUBSCRIPTION_H

#include "service/audience.h"
#include "service/replies.h"
#include "service/viewer.h"

enum {
    AX_SUBSCRIPTION_KEY_BYTES = 16
};

typedef struct ax_subscription {
    /* Constant. */
    uint8_t key[AX_SUBSCRIPTION_KEY_BYTES]; /* a digest of its id */
    ax_subject *subject;
    char name[AX_MAX_SESSION_NAME + 1], stage[AX_MAX_SESSION_NAME + 1];
    ax_budget budget; /* of its pipeline */

    /* For any thread. */
    atomic_size_t references; /* the directory's, and one for each request */
    ax_mailbox mailbox;

    /* Under the directory's lock. */
    struct ax_subscription *next;
    ax_audience *audience; /* NULL while there is no session of its name */
    const void *caller;    /* that asked last; NULL once that has gone */
    uint64_t last_asked;

    ax_publisher publisher; /* under its audience's lock, while it has one */

    pthread_mutex_t reading; /* of the rest */
    uint64_t position;
    ax_reply *reply;  /* that led to `position` */
    ax_error failure; /* after which items would be missing unannounced */
    ax_viewer viewer; /* without an engine if there is no pipeline */
} ax_subscription;

/* A subscription with one reference. Its whole queue is charged to the subject now, so that filling it later
 * takes nothing from a session. NULL on failure. */
AX_MUST_CHECK ax_subscription *ax_subscription_new(const ax_subscribe_request *request, const ax_host *host,
                                                   ax_subject *subject, ax_budget *server_budget,
                                                   ax_transaction *transaction);

/* Accepts NULL. */
void ax_subscription_release(ax_subscription *subscription);

/* With `reading` held. Gives the next letters, which may be none. After a failure too, the caller frees them.
 */
AX_MUST_CHECK ax_status ax_subscription_read(ax_subscription *subscription, ax_letter **letters,
                                             ax_error *error);

#endif
