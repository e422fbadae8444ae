/* Makes, reads and frees subscriptions. */
#include "service/subscription.h"

#include <string.h>

#include "base/text.h"

enum {
    USUAL_QUEUE_BYTES = 16 << 20,
    LEAST_QUEUE_BYTES = 4 << 10,
    MOST_BATCH_BYTES = 3 << 20, /* below what stock gRPC clients receive by default */
    RESPONSE_OVERHEAD_BYTES = 64,
};

static ax_status check(const ax_subscribe_request *request, ax_error *error)
{
    if (!*request->name)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "a subscription needs the name of a session");
    AX_TRY(ax_host_check_name(request->name, error));
    if (strlen(request->stage) > AX_MAX_SESSION_NAME)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_stage", "no stage has so long a name");
    if (request->feed != AX_FEED_CHUNKS && (request->has_pipeline || *request->stage))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "a feed of requests has neither a stage nor a pipeline");
    return AX_OK;
}

static size_t queue_bytes_for(const ax_subscribe_request *request, const ax_config *config)
{
    size_t most = ax_size_min(config->max_queue_bytes, config->max_subject_memory / 4);
    return ax_size_max(ax_size_min(request->queue_bytes ? request->queue_bytes : USUAL_QUEUE_BYTES, most),
                       LEAST_QUEUE_BYTES);
}

static void set_up(ax_subscription *self, const ax_subscribe_request *request, const ax_host *host,
                   ax_budget *server_budget)
{
    const ax_config *config = self->subject->all->config;
    size_t max_item_bytes = config->max_message_bytes - RESPONSE_OVERHEAD_BYTES;
    ax_text_format(self->name, sizeof self->name, "%s", request->name);
    ax_text_format(self->stage, sizeof self->stage, "%s", request->stage);
    self->budget = (ax_budget){"a subscription's pipeline (--max-session-memory)", config->max_session_memory,
                               &self->subject->budget};
    self->publisher = (ax_publisher){
        .mailbox = &self->mailbox,
        .feed = request->feed,
        .uses_layout_ids = request->layout_ids || request->has_pipeline,
        .max_item_bytes = max_item_bytes,
        .state_budget = &self->subject->budget,
        .arena.budget = server_budget,
        .last_sequence = request->after_sequence,
    };
    self->viewer = (ax_viewer){.uses_layout_ids = request->layout_ids, .max_item_bytes = max_item_bytes};
    ax_host_session_init(&self->viewer.session, host, &self->budget);
}

ax_subscription *ax_subscription_new(const ax_subscribe_request *request, const ax_host *host,
                                     ax_subject *subject, ax_budget *server_budget,
                                     ax_transaction *transaction)
{
    ax_error *error = transaction->error;
    size_t queue_bytes = queue_bytes_for(request, subject->all->config);
    if (check(request, error) != AX_OK ||
        ax_subject_claim(subject, queue_bytes, AX_CLAIM_NEW, error) != AX_OK)
        return NULL;
    ax_subscription *self = ax_budget_alloc(&subject->budget, 1, sizeof *self, error);
    if (!self) {
        ax_subject_unclaim(subject, queue_bytes);
        return NULL;
    }
    *self = (ax_subscription){.subject = ax_subject_retain(subject),
                              .references = 1,
                              .mailbox = {.lock = PTHREAD_MUTEX_INITIALIZER, .limit = queue_bytes},
                              .reading = PTHREAD_MUTEX_INITIALIZER};
    set_up(self, request, host, server_budget);
    /* It refers to the subscription, so it ends before that is freed or seen by other threads. */
    ax_transaction opening = {.arena = transaction->arena, .error = error};
    ax_status status =
        request->has_pipeline ? ax_viewer_open(&self->viewer, &request->pipeline, &opening) : AX_OK;
    (status == AX_OK ? ax_transaction_commit : ax_transaction_rollback)(&opening);
    if (status == AX_OK)
        return self;
    ax_subscription_release(self);
    return NULL;
}

void ax_subscription_release(ax_subscription *self)
{
    if (!self || --self->references)
        return;
    ax_subject *subject = self->subject;
    ax_subject_unclaim(subject, self->mailbox.limit);
    ax_host_session_close(&self->viewer.session);
    ax_reply_release(self->reply);
    ax_arena_free(&self->publisher.arena);
    ax_mailbox_free(&self->mailbox);
    pthread_mutex_destroy(&self->reading);
    ax_budget_free(self);
    ax_subject_release(subject);
}

ax_status ax_subscription_read(ax_subscription *self, ax_letter **letters, ax_error *error)
{
    size_t most = ax_size_min(self->publisher.max_item_bytes, MOST_BATCH_BYTES);
    if (!self->viewer.session.engine)
        return ax_mailbox_take(&self->mailbox, most, letters, error);
    /* The pipeline's output may be larger than its input, so a batch leaves room. */
    AX_TRY(ax_mailbox_take(&self->mailbox, most / 4, letters, error));
    return ax_viewer_run(&self->viewer, letters, error);
}
