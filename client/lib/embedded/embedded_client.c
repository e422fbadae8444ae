/* An embedded client's life, and its calls that need no session. */
#include "embedded/embedded_client.h"

#include "embedded/admission.h"
#include "embedded/embedded_session.h"
#include "embedded/thread_modes.h"

typedef struct {
    axdsp_client handle;
    ax_embedded_shared *shared;
    ax_budget budget;
    /* The caller's result, and the one before it. An answer may be the next call's argument. */
    ax_result results[2];
    unsigned newest;
} embedded_client;

static ax_status answer(embedded_client *self, ax_request request, ax_transaction *transaction,
                        ax_result *result)
{
    const ax_embedded_host *host = &self->shared->host;
    AX_TRY(ax_admit(&(ax_admission){.max_message_bytes = (size_t)host->limits.max_message_bytes}, &request,
                    transaction));
    AX_TRY(ax_embedded_host_answer(host, &self->budget, &request, transaction, &result->response));
    return ax_result_export(result, AX_RESPONSE_BORROWED, NULL, transaction->error);
}

static ax_status ask(axdsp_client *client, const ax_request *request, const void **exported, ax_error *error)
{
    embedded_client *self = (embedded_client *)client;
    ax_result *former = &self->results[self->newest], *result = &self->results[self->newest ^= 1];
    ax_result_begin(result, error);
    ax_transaction transaction = {.arena = &result->arena, .error = error};
    ax_environment callers;
    ax_environment_enter(&callers, self->shared->host.locale);
    ax_status status = answer(self, *request, &transaction, result);
    (status == AX_OK ? ax_transaction_commit : ax_transaction_rollback)(&transaction);
    ax_environment_leave(&callers);
    ax_result_free(former);
    *exported = result->exported;
    return status;
}

static ax_status ignore_token(axdsp_client *client, const char *token, ax_error *error)
{
    (void)client, (void)token, (void)error;
    return AX_OK;
}

static void disconnect(axdsp_client *client)
{
    embedded_client *self = (embedded_client *)client;
    ax_result_free(&self->results[0]);
    ax_result_free(&self->results[1]);
    ax_embedded_shared_release(self->shared);
    ax_budget_free(self);
}

static ax_status open_session(axdsp_client *client, const ax_request *request, axdsp_session **session,
                              ax_error *error)
{
    return ax_embedded_session_open(((embedded_client *)client)->shared, request, session, error);
}

static const ax_client_calls calls = {ask, ignore_token, open_session, disconnect, .has_threads = true};

ax_status ax_embedded_connect(ax_map limits, ax_plugin_request plugins, axdsp_client **client,
                              ax_error *error)
{
    embedded_client *self = ax_budget_alloc(NULL, 1, sizeof *self, error);
    if (!self)
        return error->code;
    *self =
        (embedded_client){.handle.calls = &calls, .shared = ax_embedded_shared_new(limits, plugins, error)};
    if (!self->shared) {
        ax_budget_free(self);
        return error->code;
    }
    self->budget = ax_embedded_host_budget(&self->shared->host);
    self->results[0].arena.budget = self->results[1].arena.budget = &self->budget;
    *client = &self->handle;
    return AX_OK;
}
