/* The public calls that read sessions from outside: listing them, and subscribing to one. */
#include "api/importer.h"
#include "base/clock.h"
#include "codec/item_codec.h"
#include "common/exporter.h"
#include "remote/following.h"
#include "remote/remote_client.h"

/* A recorder that fetched each request by itself would wake two threads beside every one of the session's. */
static const double recorder_pause = 0.01;

struct axdsp_subscription {
    ax_following following;
    unsigned generation; /* see ax_fork_generation */
    bool gives_bytes;
    size_t given; /* of the batch's items */
    ax_result item;
    ax_layout_table layouts;
    ax_layout_cache handles;
};

static ax_status require_server(axdsp_client *client, ax_error *error)
{
    AX_TRY(ax_require(client, "client", error));
    if (!ax_remote_replicas(client))
        return ax_error_set(error, AX_UNIMPLEMENTED, "unknown_call",
                            "only sessions on a server can be listed or subscribed to");
    return AX_OK;
}

static axdsp_status publish(ax_status status, ax_error *cause, axdsp_error *error)
{
    if (status == AX_INVALID_ARGUMENT && strcmp(cause->reason, "unknown_call") == 0)
        status = ax_error_set(cause, AX_UNIMPLEMENTED, "unknown_call",
                              "the server is too old for the calls list_sessions and subscribe");
    return ax_publish_status(status, cause, error);
}

/* ---- Listing ---- */

static const axdsp_session_summary *export_session(ax_exporter *exporter, const ax_listed_session *session)
{
    axdsp_stage_summary *stages = ax_export_list(exporter, session->stage_count, sizeof *stages);
    for (size_t i = 0; stages && i < session->stage_count; i++) {
        const ax_listed_stage *stage = &session->stages[i];
        stages[i] = (axdsp_stage_summary){ax_export_text(exporter, stage->spec.name),
                                          ax_export_text(exporter, stage->spec.processor),
                                          ax_export_names(exporter, stage->spec.inputs),
                                          ax_export_names(exporter, stage->spec.outputs),
                                          stage->spec.bypass,
                                          stage->compute_seconds,
                                          stage->sample_rate,
                                          stage->width};
    }
    axdsp_pipeline_output *outputs = ax_export_list(exporter, session->output_count, sizeof *outputs);
    for (size_t i = 0; outputs && i < session->output_count; i++)
        outputs[i] = (axdsp_pipeline_output){ax_export_text(exporter, session->outputs[i].name),
                                             ax_export_text(exporter, session->outputs[i].signal)};
    axdsp_session_summary summary = {
        .name = ax_export_text(exporter, session->name),
        .inputs = ax_export_names(exporter, session->inputs),
        .stage_count = session->stage_count,
        .stages = stages,
        .output_count = session->output_count,
        .outputs = outputs,
        .age = session->age,
        .idle = session->idle,
        .chunks = session->chunks,
        .chunk_rate = session->chunk_rate,
        .load = session->load,
        .layout = ax_export_text(exporter, session->layout),
        .sample_rate = session->sample_rate,
        .subscribers = session->subscribers,
    };
    return ax_export_struct(exporter, &summary, sizeof summary);
}

static ax_status add_sessions(ax_result *into, ax_session_list sessions, axdsp_session_list *list)
{
    ax_exporter exporter = {&into->transaction, .copies = true};
    const axdsp_session_summary **items =
        ax_export_list(&exporter, list->count + sessions.count, sizeof(axdsp_session_summary *));
    for (size_t i = 0; items && i < list->count + sessions.count; i++)
        items[i] =
            i < list->count ? list->items[i] : export_session(&exporter, &sessions.items[i - list->count]);
    *list = (axdsp_session_list){list->count + sessions.count, items};
    return exporter.status;
}

/* A replica that is down has no sessions, so only a refusal, or no answer at all, is a failure. */
static ax_status gather(ax_replicas *replicas, ax_packed_request *request, ax_result *into, ax_result *answer,
                        ax_error *error)
{
    ax_result_begin(into, error);
    axdsp_session_list *list = ax_arena_zeroed(&into->arena, 1, sizeof *list, error);
    if (!list)
        return error->code;
    for (size_t i = 0; i < replicas->count; i++) {
        ax_status status = ax_ask_replica(replicas, i, request, answer, error);
        if (status == AX_UNAVAILABLE || status == AX_DEADLINE_EXCEEDED)
            continue;
        AX_TRY(status);
        AX_TRY(add_sessions(into, answer->response.sessions, list));
        into->exported = list;
    }
    return into->exported ? AX_OK : error->code;
}

axdsp_status axdsp_list_sessions(axdsp_client *client, const char *name, const axdsp_session_list **list,
                                 axdsp_error *error)
{
    ax_error cause;
    ax_packed_request *request = NULL;
    ax_result answer = {0};
    ax_channel packer = {0};
    ax_status status = require_server(client, &cause);
    if (status == AX_OK)
        status = ax_channel_pack(&packer, &(ax_request){AX_CALL_LIST_SESSIONS, .session_name = name},
                                 &request, &cause);
    if (status == AX_OK)
        status = gather(ax_remote_replicas(client), request, ax_remote_result(client), &answer, &cause);
    ax_channel_free(&packer);
    ax_budget_free(request);
    ax_result_free(&answer);
    if (list)
        *list = status == AX_OK ? ax_remote_result(client)->exported : NULL;
    return publish(status, &cause, error);
}

/* ---- Subscribing ---- */

static ax_status subscribe(ax_importer *importer, axdsp_client *client, ax_subscribe_request request,
                           const axdsp_subscribe_options *given, axdsp_subscription **subscription)
{
    ax_error *error = importer->error;
    AX_TRY(require_server(client, error));
    axdsp_subscribe_options options;
    AX_IMPORT_SIZED(importer, axdsp_subscribe_options, given, &options);
    if ((request.has_pipeline = options.pipeline != NULL))
        request.pipeline = ax_import_pipeline(importer, options.pipeline);
    request.queue_bytes = options.queue_bytes;
    request.feed = (ax_feed_kind)options.feed;
    AX_TRY(importer->status);
    axdsp_subscription *self = *subscription = ax_budget_alloc(NULL, 1, sizeof *self, error);
    if (!self)
        return error->code;
    *self = (axdsp_subscription){{.channel.replicas = ax_remote_replicas(client)},
                                 ax_fork_generation(),
                                 options.feed != AXDSP_FEED_CHUNKS};
    self->following.pause = self->gives_bytes ? recorder_pause : 0;
    self->following.channel.replicas->references++;
    return ax_following_begin(&self->following, &request, error);
}

axdsp_status axdsp_subscribe(axdsp_client *client, const char *name, const char *stage,
                             const axdsp_subscribe_options *options, axdsp_subscription **subscription,
                             axdsp_error *error)
{
    ax_error cause;
    if (!subscription)
        return ax_publish_status(ax_require(subscription, "subscription", &cause), &cause, error);
    *subscription = NULL;
    ax_arena arena = {0};
    ax_subscribe_request request = {.name = ax_import_text(name), .stage = stage, .layout_ids = true};
    ax_status status = subscribe(&(ax_importer){&arena, &cause}, client, request, options, subscription);
    ax_arena_free(&arena);
    if (status != AX_OK) {
        axdsp_unsubscribe(*subscription);
        *subscription = NULL;
    }
    return publish(status, &cause, error);
}

static ax_status export_item(axdsp_subscription *self, const ax_item *item, ax_bytes bytes,
                             const axdsp_item **exported, ax_error *error)
{
    ax_result *result = &self->item;
    result->response = (ax_response){
        AX_CALL_UPDATE, .change = item->metadata ? *item->metadata : (ax_change_response){item->sequence}};
    AX_TRY(ax_result_export(result, AX_RESPONSE_OWNED, NULL, error));
    ax_exporter exporter = {&result->transaction, &self->handles};
    axdsp_chunk *chunks = ax_export_list(&exporter, item->chunk_count, sizeof *chunks);
    for (size_t i = 0; chunks && i < item->chunk_count; i++)
        chunks[i] = ax_export_chunk(&exporter, 0, &item->chunks[i]);
    axdsp_item whole = {
        .sequence = item->sequence,
        .time = item->time,
        .dropped = item->dropped,
        .starts = item->starts,
        .ended = ax_export_text(&exporter, item->ended),
        .chunk_count = item->chunk_count,
        .chunks = chunks,
        .report = result->exported,
        .has_offset = item->has_offset,
        .offset = item->offset,
    };
    if (item->trigger)
        whole.trigger =
            ax_export_chunk(&exporter, 1, &(ax_chunk){ax_layout_of_triggers(), 1, .trigger = item->trigger})
                .trigger;
    if (self->gives_bytes)
        whole.encoded = (axdsp_bytes){bytes.size, bytes.data};
    *exported = ax_export_struct(&exporter, &whole, sizeof whole);
    return exporter.status;
}

static size_t batch_size(const axdsp_subscription *self)
{
    const ax_response *batch = &self->following.batch.response;
    return batch->call == AX_CALL_SUBSCRIBE ? batch->subscribe.count : 0;
}

static ax_status next_item(axdsp_subscription *self, double seconds, const axdsp_item **exported,
                           ax_error *error)
{
    if (self->generation != ax_fork_generation())
        return ax_error_set(error, AX_FAILED_PRECONDITION, "forked",
                            "the subscription belongs to the process that this one was forked from");
    ax_following *following = &self->following;
    ax_result_begin(&self->item, error);
    if (self->given == batch_size(self)) {
        self->given = 0;
        AX_TRY(ax_following_fetch(following, ax_clock_seconds() + (seconds > 0 ? seconds : 0), error));
    }
    if (self->given == batch_size(self))
        return AX_OK;
    ax_bytes bytes = following->batch.response.subscribe.items[self->given].bytes;
    ax_decoder decoder = {&self->item.transaction, .layouts = &self->layouts,
                          .max_dense_bytes = following->channel.replicas->options.max_reply_bytes,
                          .copies_bytes = true};
    ax_item item;
    AX_TRY(ax_decode(&decoder, &ax_item_type, bytes, &item));
    AX_TRY(export_item(self, &item, bytes, exported, error));
    self->given++;
    following->last_sequence = *item.ended ? 0 : item.sequence;
    return AX_OK;
}

axdsp_status axdsp_next_item(axdsp_subscription *subscription, double seconds, const axdsp_item **item,
                             axdsp_error *error)
{
    ax_error cause;
    const axdsp_item *next = NULL;
    ax_status status = subscription ? next_item(subscription, seconds, &next, &cause)
                                    : ax_require(subscription, "subscription", &cause);
    if (item)
        *item = status == AX_OK ? next : NULL;
    return publish(status, &cause, error);
}

bool axdsp_subscription_is_live(const axdsp_subscription *subscription)
{
    return subscription && subscription->following.is_live;
}

void axdsp_unsubscribe(axdsp_subscription *subscription)
{
    if (!subscription)
        return;
    ax_following_free(&subscription->following);
    ax_replicas_release(subscription->following.channel.replicas);
    ax_result_free(&subscription->item);
    ax_layout_table_clear(&subscription->layouts);
    ax_layout_cache_clear(&subscription->handles);
    ax_budget_free(subscription);
}
