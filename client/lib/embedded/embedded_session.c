/* Runs each request as it is sent, and keeps its outcome until it is received.
 *
 * The engine works in the arena of the request's own result. So outputs stay where the engine wrote them, and
 * the caller's last result is still whole while it serves as the next argument. */
#include "embedded/embedded_session.h"

#include <inttypes.h>

#include "embedded/admission.h"
#include "embedded/thread_modes.h"
#include "host/reply_digest.h"

typedef struct outcome {
    struct outcome *next;
    ax_budget budget; /* its own, or results that wait to be received would starve the next request */
    ax_result result;
    ax_error refusal;    /* AX_OK if there was none */
    bool has_been_tried; /* false behind a refused request */
} outcome;

typedef struct {
    axdsp_session handle;
    ax_embedded_shared *shared;
    ax_stored_session *stored;
    uint64_t epoch;
    ax_admission admission;
    ax_layout_cache output_layouts;

    axdsp_session_options options; /* those of the handle's info */

    outcome *opened; /* holds the handle's info */
    outcome *given;  /* the caller's result */
    outcome *spare;  /* used again, so that a steady stream allocates nothing */
    outcome *oldest_pending, *newest_pending;
    size_t pending_count;
    bool has_pending_refusal;
} embedded_session;

/* Nobody owns an embedded session, and it has no keys. */
static const ax_snapshot_owner no_owner = {.subject = ""};

ax_embedded_shared *ax_embedded_shared_new(ax_map limits, ax_plugin_request plugins, ax_error *error)
{
    ax_embedded_shared *shared = ax_budget_alloc(NULL, 1, sizeof *shared, error);
    if (!shared)
        return NULL;
    *shared = (ax_embedded_shared){.references = 1, .store.host = &shared->host};
    if (ax_embedded_host_start(&shared->host, limits, plugins, error) == AX_OK)
        return shared;
    ax_embedded_shared_release(shared);
    return NULL;
}

void ax_embedded_shared_release(ax_embedded_shared *shared)
{
    if (--shared->references)
        return;
    ax_session_store_clear(&shared->store);
    ax_embedded_host_stop(&shared->host);
    ax_budget_free(shared);
}

/* ---- Outcomes ---- */

static outcome *take_outcome(embedded_session *self, ax_error *error)
{
    outcome *taken = self->spare;
    if (taken) {
        self->spare = taken->next;
    } else if ((taken = ax_budget_alloc(NULL, 1, sizeof *taken, error))) {
        *taken = (outcome){.budget = ax_embedded_host_budget(&self->shared->host)};
        taken->result.arena.budget = &taken->budget;
    } else {
        return NULL;
    }
    taken->next = NULL;
    return taken;
}

/* Makes it the caller's result, which ends the one before. */
static ax_status give(embedded_session *self, outcome *done, ax_error *error)
{
    if (self->given) {
        ax_result_clear(&self->given->result);
        self->given->next = self->spare;
        self->spare = self->given;
    }
    self->given = done;
    done->next = NULL;
    if (done->refusal.code != AX_OK)
        *error = done->refusal;
    return done->refusal.code;
}

static void free_outcomes(outcome *first)
{
    for (outcome *next; first; first = next) {
        next = first->next;
        ax_result_free(&first->result);
        ax_budget_free(first);
    }
}

/* ---- Running a request ---- */

static ax_status require_possession(const embedded_session *self, ax_error *error)
{
    if (self->stored->is_closed)
        return ax_error_set(error, AX_NOT_FOUND, "session_closed", "the session was closed");
    if (self->epoch != self->stored->epoch)
        return ax_error_set(error, AX_ABORTED, "stale_epoch",
                            "this handle is of epoch %" PRIu64 ", but a resume has taken the session over",
                            self->epoch);
    return AX_OK;
}

static ax_status serve_open(embedded_session *self, const ax_open_request *request,
                            ax_transaction *transaction, ax_open_response *response)
{
    ax_stored_session *stored = self->stored;
    if (request->kind == AX_OPEN_RESUME) {
        response->next_sequence = stored->next_sequence;
        AX_TRY(ax_host_session_describe(&stored->host, transaction, response));
    } else {
        AX_TRY(ax_host_session_open(&stored->host, request, no_owner, transaction, response));
    }
    response->session_id = stored->id;
    response->max_message_bytes = self->admission.max_message_bytes;
    return AX_OK;
}

static ax_status serve_snapshot(const ax_stored_session *stored, ax_result *result,
                                ax_transaction *transaction)
{
    uint8_t *bytes;
    size_t size;
    AX_TRY(ax_host_session_snapshot(&stored->host, stored->next_sequence, no_owner, stored->budget.parent,
                                    transaction, &bytes, &size));
    result->response.snapshot.part.data = (ax_bytes){bytes, size};
    AX_TRY(ax_transaction_on_rollback(&result->transaction, ax_budget_free, bytes));
    return ax_transaction_on_commit(&result->transaction, ax_budget_free, bytes);
}

static ax_status serve(embedded_session *self, ax_request *request, ax_result *result,
                       ax_transaction *transaction)
{
    ax_stored_session *stored = self->stored;
    result->response = (ax_response){.call = request->call};
    if (request->call != AX_CALL_OPEN)
        AX_TRY(require_possession(self, transaction->error));
    /* A snapshot checks itself, and a server would get it in parts, whatever its size. */
    if (request->call != AX_CALL_OPEN || request->open.kind == AX_OPEN_NEW)
        AX_TRY(ax_admit(&self->admission, request, transaction));
    request->header.sequence = stored->next_sequence;
    switch (request->call) {
    case AX_CALL_OPEN:
        return serve_open(self, &request->open, transaction, &result->response.open);
    case AX_CALL_SNAPSHOT:
        return serve_snapshot(stored, result, transaction);
    case AX_CALL_PING:
        return AX_OK;
    default:
        AX_TRY(ax_host_session_apply(&stored->host, request, transaction, &result->response));
        return self->handle.digest
                   ? ax_reply_digest(&result->response.change, transaction, self->handle.digest)
                   : AX_OK;
    }
}

/* What can no longer fail, once a request has taken effect. */
static void conclude(embedded_session *self, const ax_response *response)
{
    ax_stored_session *stored = self->stored;
    if (ax_call_is_numbered(response->call))
        stored->next_sequence++;
    if (response->call != AX_CALL_OPEN)
        return;
    if (!stored->epoch)
        stored->idle_timeout = response->open.options.idle_timeout;
    self->epoch = ++stored->epoch;
    stored->next_sequence = response->open.next_sequence;
    self->handle.sequence = stored->next_sequence - 1;
}

static void run(embedded_session *self, ax_request request, outcome *into)
{
    ax_result *result = &into->result;
    ax_error *error = &into->refusal;
    ax_result_begin(result, error);
    /* The result of an open lasts as long as the handle, and must not keep a copy of the weights. */
    ax_arena passing = {.budget = &into->budget};
    ax_transaction transaction = {request.call == AX_CALL_OPEN ? &passing : &result->arena, error};
    ax_environment callers;
    ax_environment_enter(&callers, self->shared->host.locale);
    pthread_mutex_lock(&self->stored->mutex);
    if (serve(self, &request, result, &transaction) == AX_OK &&
        ax_result_export(result, AX_RESPONSE_BORROWED, &self->output_layouts, error) == AX_OK) {
        ax_transaction_commit(&transaction);
        conclude(self, &result->response);
        error->code = AX_OK;
    } else {
        ax_transaction_rollback(&transaction);
        ax_transaction_rollback(&result->transaction);
        ax_result_free(result);
    }
    pthread_mutex_unlock(&self->stored->mutex);
    ax_environment_leave(&callers);
    ax_arena_free(&passing);
}

/* ---- The calls ---- */

static ax_status send_request(axdsp_session *session, const ax_request *request, ax_error *error)
{
    embedded_session *self = (embedded_session *)session;
    outcome *sent = take_outcome(self, error);
    if (!sent)
        return error->code;
    sent->has_been_tried = !self->has_pending_refusal;
    if (sent->has_been_tried)
        run(self, *request, sent);
    else
        ax_error_earlier_refusal(&sent->refusal);
    self->has_pending_refusal = sent->refusal.code != AX_OK;
    *(self->pending_count++ ? &self->newest_pending->next : &self->oldest_pending) = sent;
    self->newest_pending = sent;
    return AX_OK;
}

static ax_status receive_reply(axdsp_session *session, const axdsp_reply **reply, ax_error *error)
{
    embedded_session *self = (embedded_session *)session;
    outcome *oldest = self->oldest_pending;
    self->oldest_pending = oldest->next;
    self->pending_count--;
    if (oldest->has_been_tried && oldest->refusal.code != AX_OK)
        self->has_pending_refusal = false;
    AX_TRY(give(self, oldest, error));
    *reply = oldest->result.exported;
    session->sequence = (*reply)->sequence;
    return AX_OK;
}

static bool wait_for_reply(axdsp_session *session, double seconds)
{
    (void)session, (void)seconds;
    return true;
}

static size_t count_pending(const axdsp_session *session)
{
    return ((const embedded_session *)session)->pending_count;
}

static ax_status call(axdsp_session *session, const ax_request *request, const void **answer, ax_error *error)
{
    embedded_session *self = (embedded_session *)session;
    outcome *done = take_outcome(self, error);
    if (!done)
        return error->code;
    run(self, *request, done);
    *answer = done->result.exported;
    return give(self, done, error);
}

static ax_status close_session(axdsp_session *session, ax_error *error)
{
    embedded_session *self = (embedded_session *)session;
    pthread_mutex_lock(&self->stored->mutex);
    ax_status status = self->stored->is_closed ? AX_OK : require_possession(self, error);
    if (status == AX_OK)
        self->stored->is_closed = true;
    pthread_mutex_unlock(&self->stored->mutex);
    return status;
}

static void detach(axdsp_session *session)
{
    embedded_session *self = (embedded_session *)session;
    free_outcomes(self->opened);
    free_outcomes(self->given);
    free_outcomes(self->spare);
    free_outcomes(self->oldest_pending);
    ax_layout_cache_clear(&self->admission.layouts);
    ax_layout_cache_clear(&self->output_layouts);
    if (self->stored)
        ax_session_store_release(&self->shared->store, self->stored);
    ax_embedded_shared_release(self->shared);
    ax_budget_free(self);
}

static ax_status set_threads(axdsp_session *session, uint64_t threads, ax_error *error)
{
    embedded_session *self = (embedded_session *)session;
    pthread_mutex_lock(&self->stored->mutex);
    ax_status status = require_possession(self, error);
    if (status == AX_OK)
        status = ax_thread_pool_resize(&self->stored->pool, threads, error);
    if (status == AX_OK)
        self->options.threads = self->stored->pool.crew.threads;
    pthread_mutex_unlock(&self->stored->mutex);
    return status;
}

static const ax_session_calls calls = {send_request, receive_reply, wait_for_reply, count_pending,
                                       call,         close_session, detach,         set_threads};

static ax_status start(embedded_session *self, const ax_request *request, ax_error *error)
{
    ax_session_store *store = &self->shared->store;
    self->stored = request->open.kind == AX_OPEN_RESUME
                       ? ax_session_store_find(store, request->header.session_id, error)
                       : ax_session_store_add(store, error);
    if (!self->stored || !(self->opened = take_outcome(self, error)))
        return error->code;
    run(self, *request, self->opened);
    if (self->opened->refusal.code != AX_OK)
        return (*error = self->opened->refusal).code;
    axdsp_session_info *info = &self->handle.info;
    *info = *(const axdsp_session_info *)self->opened->result.exported;
    info->address = "embedded";
    self->options = *info->options;
    pthread_mutex_lock(&self->stored->mutex);
    self->options.threads = ax_size_max(self->stored->pool.crew.threads, 1);
    pthread_mutex_unlock(&self->stored->mutex);
    info->options = &self->options;
    self->admission.streaming_dims =
        (ax_names){info->options->streaming_dims.count, info->options->streaming_dims.items};
    return AX_OK;
}

ax_status ax_embedded_session_open(ax_embedded_shared *shared, const ax_request *request,
                                   axdsp_session **session, ax_error *error)
{
    embedded_session *self = ax_budget_alloc(NULL, 1, sizeof *self, error);
    if (!self)
        return error->code;
    *self = (embedded_session){.handle.calls = &calls,
                               .shared = shared,
                               .admission.max_message_bytes = (size_t)shared->host.limits.max_message_bytes};
    shared->references++;
    ax_status status = start(self, request, error);
    if (status == AX_OK)
        *session = &self->handle;
    else
        detach(&self->handle);
    return status;
}
