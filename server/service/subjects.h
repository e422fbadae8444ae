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
    ax_budget budget;

    /* Under the lock of `all`. */
    struct ax_subjects *all;
    size_t references, sessions, connections;
    ax_membership *members;
    struct ax_subject *next;
} ax_subject;

typedef struct ax_subjects {
    const ax_config *config;
    ax_budget budget;     /* of all sessions */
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

/* Counts a session against the subject's limit and the server's. A session holds its subject. */
AX_MUST_CHECK ax_status ax_subject_add_session(ax_subject *subject, ax_error *error);
void ax_subject_remove_session(ax_subject *subject);

#endif
