/* A token's signature is checked when it arrives, and its key, audience and expiry on every request. */
#include "service/caller.h"

#include <string.h>

static bool requires_tokens(const ax_caller *caller)
{
    return caller->service->config->token_keys.count > 0;
}

ax_caller *ax_caller_new(ax_service *service, const void *connection, ax_error *error)
{
    ax_caller *caller = ax_budget_alloc(&service->budget, 1, sizeof *caller, error);
    if (caller)
        *caller = (ax_caller){
            .service = service,
            .queue = AX_EMPTY_QUEUE,
            .membership.connection = connection,
            .failure = {AX_UNAUTHENTICATED, "token_missing",
                        "this server requires a token, in the header or as authorization: Bearer"},
        };
    return caller;
}

void ax_caller_set_token(ax_caller *caller, const char *token, size_t size)
{
    ax_error failure;
    if (requires_tokens(caller) &&
        ax_keyring_verify(&caller->service->keyring, token, size, &caller->grant, &failure) != AX_OK)
        caller->failure = failure;
}

void ax_caller_free(ax_caller *caller)
{
    if (!caller)
        return;
    if (caller->has_subscribed)
        ax_directory_forget_caller(&caller->service->directory, caller);
    ax_subjects_leave(&caller->membership);
    pthread_mutex_destroy(&caller->queue.lock);
    ax_budget_free(caller);
}

ax_status ax_caller_identify(ax_caller *caller, const char *token, ax_subject **subject, ax_error *error)
{
    ax_service *service = caller->service;
    if (!requires_tokens(caller)) {
        *subject = &service->subjects.anonymous;
        return AX_OK;
    }
    if (token && *token)
        ax_caller_set_token(caller, token, strlen(token));
    if (!caller->grant.generation) {
        *error = caller->failure;
        return error->code;
    }
    const ax_claims *claims = &caller->grant.claims;
    AX_TRY(ax_keyring_confirm(&service->keyring, &caller->grant, error));
    AX_TRY(ax_claims_check(claims, service->config->token_audience, ax_claims_now(), error));
    ax_membership *membership = &caller->membership;
    if (!membership->subject || strcmp(membership->subject->name, claims->subject) != 0) {
        ax_subjects_leave(membership);
        AX_TRY(ax_subjects_join(&service->subjects, claims->subject, membership, error));
    }
    *subject = membership->subject;
    return AX_OK;
}

ax_status ax_caller_check(ax_caller *caller, ax_error *error)
{
    ax_subject *subject;
    return ax_caller_identify(caller, NULL, &subject, error);
}
