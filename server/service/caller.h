/* Who is calling on one nng connection or one gRPC call: it holds the token in force. */
#ifndef AX_SERVICE_CALLER_H
#define AX_SERVICE_CALLER_H

#include "service/service.h"

/* For one thread at a time. */
typedef struct {
    ax_service *service;
    ax_queue queue; /* of its requests that belong to no session */
    ax_membership membership;
    ax_grant grant;
    ax_error failure;    /* why the grant is empty */
    bool has_subscribed; /* written by its requests, while its queue is held */
} ax_caller;

/* `connection` is any address that all the callers of one connection share and no others do, by which a
 * subject's connections are counted. */
AX_MUST_CHECK ax_caller *ax_caller_new(ax_service *service, const void *connection, ax_error *error);

/* None of its requests may be unfinished, but this may be called from the last one's `done`. Accepts NULL. */
void ax_caller_free(ax_caller *caller);

/* For gRPC's authorization metadata, without "Bearer ". A bad token is reported by the requests that
 * follow. A signature that the server has verified lately is not verified again. */
void ax_caller_set_token(ax_caller *caller, const char *token, size_t size);

/* Puts `token` in force, unless it is NULL or "", and checks the one that is. The subject lasts until the
 * caller's next token. */
AX_MUST_CHECK ax_status ax_caller_identify(ax_caller *caller, const char *token, ax_subject **subject,
                                           ax_error *error);

/* Whether the token in force would be accepted now, for a call that the front answers itself. */
AX_MUST_CHECK ax_status ax_caller_check(ax_caller *caller, ax_error *error);

#endif
