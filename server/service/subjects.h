/* The subjects of tokens, and each one's share of the server. Any thread may call these. */
#ifndef AX_SERVICE_SUBJECTS_H
#define AX_SERVICE_SUBJECTS_H

#include <pthread.h>

#include "auth/claims.h"
#include "platform/config.h"

/* One caller's tie to its subject. */
typedef struct ax_membership {
    const void *connection;
    struct ax_subject *subject; /* NULL while it has none */
    struct ax_membership *next;
} ax_membership;

/* There is one for each name at a time, so equal pointers mean the same subject. */
typedef struct ax_subject {
    char name[AX_MAX_CLAIM_BYTES + 1]; /* "" on a server without tokens */
    ax_budget budget;                  /* its sessions, their allowances, and all that no allowance covers */
    ax_budget in_transit; /* messages that allowances have paid for, so only the server is charged again */
    atomic_size_t references;         /* from none to one only under the lock of `all` */
    atomic_size_t message_allowances; /* the part of its sessions' allowances that is for messages */

    /* Under the lock of `all`. */
    struct ax_subjects *all;
    size_t sessions, connections;
    ax_membership *members;
    struct ax_subject *next;
} ax_subject;

typedef struct ax_subjects {
    const ax_config *config;
    ax_budget budget;     /* of all sessions */
    ax_budget strangers;  /* messages that are arriving from callers who have shown no valid token */
    ax_subject anonymous; /* of every caller on a server without tokens; has no limits of its own */
    pthread_mutex_t lock;
    size_t sessions;
    ax_subject *named;
} ax_subjects;

void ax_subjects_init(ax_subjects *subjects, const ax_config *config, ax_budget *server_budget);

/* Makes a membership that has no subject hold the one of this name, within its limit of connections. */
AX_MUST_CHECK ax_status ax_subjects_join(ax_subjects *subjects, const char *name, ax_membership *membership,
                                         ax_error *error);

/* Accepts a membership that has no subject. */
void ax_subjects_leave(ax_membership *membership);

ax_subject *ax_subject_retain(ax_subject *subject);
void ax_subject_release(ax_subject *subject);

/* Frees the subjects that nobody holds, and to which nothing is charged any more. Memory that a subject pays
 * for thus needs no reference to it. */
void ax_subjects_collect(ax_subjects *subjects);

/* Who pays for a message, a reply or a snapshot of this size while it is on its way. One that `is_steady`
 * belongs to a stream that is running, and may use the allowances of the subject's sessions. */
ax_budget *ax_subject_payer(ax_subject *subject, size_t bytes, bool is_steady);

typedef enum {
    AX_CLAIM_NEW,
    AX_CLAIM_ADMITTED, /* a stream that is running, which may pass the limits a little */
} ax_claimant;

/* Counts bytes against the subject's limit and that of all sessions, but not against the server's, which pays
 * for such memory when it is allocated. */
AX_MUST_CHECK ax_status ax_subject_claim(ax_subject *subject, size_t bytes, ax_claimant claimant,
                                         ax_error *error);
void ax_subject_unclaim(ax_subject *subject, size_t bytes);

/* Counts a session against the subject's limit and the server's. A session holds its subject. */
AX_MUST_CHECK ax_status ax_subject_add_session(ax_subject *subject, ax_error *error);
void ax_subject_remove_session(ax_subject *subject);

#endif
