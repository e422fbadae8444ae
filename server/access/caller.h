/* What the dispatcher knows of one nng connection or gRPC call. dispatch.h has the front ends' side. */
#ifndef AX_SERVER_ACCESS_CALLER_H
#define AX_SERVER_ACCESS_CALLER_H

#include "access/keyring.h"
#include "access/subjects.h"
#include "dispatch.h"
#include "work/workers.h"

struct ax_caller {
    ax_dispatcher *dispatcher;
    ax_queue queue; /* of its requests that belong to no session */
    ax_membership membership;
    ax_grant grant;
    ax_error failure; /* why the grant is empty */
};

/* Puts `token` in force, unless it is NULL or "", and checks the one that is. The subject lasts until the
 * caller's next token. */
AX_MUST_CHECK ax_status ax_caller_identify(ax_caller *caller, const char *token, ax_subject **subject,
                                           ax_error *error);

#endif
