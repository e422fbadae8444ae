/* The open call: a new session, a resume or a restore. A repeated open_id gets the first one's reply. */
#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "calls/calls.h"
#include "observe/log.h"
#include "observe/metrics.h"
#include "snapshot/content.h"
#include "snapshot/seal.h"

enum {
    LEAST_OPEN_ID_BYTES = 16
};

static ax_status key_of(ax_exchange *exchange, ax_bytes open_id, ax_open_key *key)
{
    *key = (ax_open_key){0};
    if (open_id.size == 0)
        return AX_OK;
    if (open_id.size < LEAST_OPEN_ID_BYTES)
        return ax_error_set(exchange->error, AX_INVALID_ARGUMENT, "bad_open_id",
                            "open_id has %zu bytes, but must be empty or at least %d random ones",
                            open_id.size, LEAST_OPEN_ID_BYTES);
    const char *subject = exchange->subject->name;
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof key->words);
    crypto_generichash_update(&state, (const uint8_t *)subject, strlen(subject) + 1);
    crypto_generichash_update(&state, open_id.data, open_id.size);
    crypto_generichash_final(&state, (uint8_t *)key->words, sizeof key->words);
    return AX_OK;
}

static ax_status list_names(ax_exchange *exchange, const ax_pipeline *pipeline, ax_open_response *open)
{
    const char **names = ax_arena_alloc(&exchange->arena, pipeline->stage_count + pipeline->output_count,
                                        sizeof *names, exchange->error);
    if (!names)
        return exchange->error->code;
    open->inputs = pipeline->inputs;
    open->stages = (ax_names){pipeline->stage_count, names};
    for (size_t index = 0; index < pipeline->stage_count; index++)
        *names++ = pipeline->stages[index].name;
    open->outputs = (ax_names){pipeline->output_count, names};
    for (size_t index = 0; index < pipeline->output_count; index++)
        *names++ = pipeline->outputs[index].name;
    return AX_OK;
}

/* `notice` may be NULL. */
static ax_status describe(ax_exchange *exchange, const ax_session *session, uint64_t epoch,
                          const ax_notice *notice)
{
    ax_response response = {.call = AX_CALL_OPEN};
    ax_open_response *open = &response.open;
    *open = (ax_open_response){.session_id = session->id,
                               .epoch = epoch,
                               .next_sequence = session->replies.next_sequence,
                               .options = *ax_engine_options(session->engine),
                               .notice_count = notice != NULL,
                               .notices = notice,
                               .numerics_id = exchange->dispatcher->numerics_id,
                               .max_message_bytes = exchange->dispatcher->config->max_message_bytes,
                               .max_layout_id = AX_MAX_LAYOUT_ID};
    AX_TRY(list_names(exchange, ax_engine_pipeline(session->engine), open));
    AX_TRY(ax_layout_table_list(&session->reply_layouts, &exchange->arena, &open->output_layouts,
                                &open->output_layout_count, exchange->error));
    return ax_exchange_reply(exchange, &response);
}

/* ---- Resuming ---- */

static ax_status resume(ax_exchange *exchange, ax_open_key key)
{
    AX_TRY(ax_exchange_require_session(exchange));
    ax_session *session = exchange->session;
    for (size_t index = 0; index < AX_RECENT_RESUMES; index++) {
        if (!ax_open_key_matches(session->resume_keys[index], key))
            continue;
        /* A late repeat must not take the session back from its newer holder. */
        if (index != session->epoch % AX_RECENT_RESUMES)
            return ax_error_set(exchange->error, AX_ABORTED, "stale_epoch",
                                "this resume has taken effect, and a later one has taken the session over");
        exchange->reply = ax_reply_retain(session->resume_reply);
        return AX_OK;
    }
    if (exchange->envelope.header.epoch)
        AX_TRY(ax_exchange_check_epoch(exchange));
    AX_TRY(describe(exchange, session, session->epoch + 1, NULL));
    AX_TRY(ax_session_keep_reply(session, &session->resume_reply, exchange->reply, exchange->error));
    session->resume_keys[++session->epoch % AX_RECENT_RESUMES] = key;
    session->last_active = ax_metrics_now();
    ax_metrics_add(AX_METRIC_SESSIONS_RESUMED, 1);
    ax_log(AX_LOG_INFO, "session_resumed", "session %" PRIu64 " was resumed, in epoch %" PRIu64,
           session->number, session->epoch);
    return AX_OK;
}

/* ---- Building a session ---- */

/* Once the session has its engine. `pipeline` is what the status page shows. */
static ax_status complete(ax_exchange *exchange, ax_session *session, const ax_pipeline *pipeline,
                          uint64_t next_sequence, const ax_notice *notice)
{
    const ax_session_options *options = ax_engine_options(session->engine);
    AX_TRY(ax_reply_cache_init(&session->replies, &session->budget, options->window, next_sequence,
                               exchange->error));
    session->idle_nanos = (uint64_t)(options->idle_timeout * 1e9) + 1;
    session->last_active = ax_metrics_now();
    ax_activity_begin(&session->activity, pipeline, session->last_active);
    AX_TRY(describe(exchange, session, session->epoch, notice));
    if (!ax_open_key_is_set(session->open_key))
        return AX_OK;
    session->opening.digest = ax_exchange_digest(exchange);
    return ax_session_keep_reply(session, &session->opening.reply, exchange->reply, exchange->error);
}

static ax_status build_new(ax_exchange *exchange, ax_session *session, const ax_open_request *request)
{
    ax_session_options options = request->options;
    AX_TRY(ax_session_settle_options(exchange->dispatcher->config, &options, exchange->error));
    ax_engine_host host = ax_session_host(session);
    AX_TRY(ax_engine_new(&host, &request->pipeline, &options, &exchange->transaction, &session->engine));
    const char *text = request->pipeline.text;
    return complete(exchange, session,
                    text && *text ? &request->pipeline : ax_engine_pipeline(session->engine), 1, NULL);
}

static ax_status unseal(ax_exchange *exchange, ax_bytes snapshot, ax_bytes *content)
{
    ax_key_list keys;
    ax_keyring_copy_snapshot_keys(&exchange->dispatcher->keyring, &keys);
    ax_status status = ax_snapshot_unseal(&keys, exchange->subject->name, snapshot, &exchange->arena, content,
                                          exchange->error);
    sodium_memzero(&keys, sizeof keys);
    return status;
}

static ax_status build_restored(ax_exchange *exchange, ax_session *session, ax_bytes snapshot)
{
    ax_bytes encoded;
    ax_snapshot_content content;
    AX_TRY(unseal(exchange, snapshot, &encoded));
    AX_TRY(ax_snapshot_decode(encoded, &session->budget, &exchange->transaction, &content));
    AX_TRY(ax_session_restore(session, &content, &exchange->transaction));

    const char *ours = exchange->dispatcher->numerics_id;
    ax_notice notice = {.kind = "numerics_changed"};
    notice.message =
        ax_arena_format(&exchange->arena, exchange->error,
                        "the snapshot was taken under numerics_id %s and this server's is %s, so "
                        "outputs may differ from an unbroken run's in their last bits",
                        content.numerics_id, ours);
    if (!notice.message)
        return exchange->error->code;
    return complete(exchange, session, ax_engine_pipeline(session->engine), content.next_sequence,
                    strcmp(content.numerics_id, ours) != 0 ? &notice : NULL);
}

/* Takes over the reference to `earlier`. */
static ax_status repeat_reply(ax_exchange *exchange, ax_session *earlier)
{
    ax_reply_release(exchange->reply);
    bool is_repeat = earlier->opening.digest == ax_exchange_digest(exchange);
    exchange->reply = is_repeat ? ax_reply_retain(earlier->opening.reply) : NULL;
    ax_session_release(earlier);
    if (!is_repeat)
        return ax_error_set(exchange->error, AX_ALREADY_EXISTS, "open_id_reused",
                            "a different request has opened a session with this open_id");
    ax_metrics_add(AX_METRIC_REPEATS, 1);
    return AX_OK;
}

static ax_status publish(ax_exchange *exchange, ax_session *session, bool is_restored)
{
    /* The same request may have come on another connection meanwhile. */
    ax_session *earlier = ax_session_table_add(exchange->dispatcher->sessions, session);
    if (earlier)
        return repeat_reply(exchange, earlier);
    ax_metrics_add(is_restored ? AX_METRIC_SESSIONS_RESTORED : AX_METRIC_SESSIONS_OPENED, 1);
    const char *subject = exchange->subject->name;
    ax_log(AX_LOG_INFO, is_restored ? "session_restored" : "session_opened", "session %" PRIu64 " was %s%s%s",
           session->number, is_restored ? "restored" : "opened", *subject ? " by " : "", subject);
    return AX_OK;
}

/* `snapshot` is the whole of it, if the request is a restore. */
static ax_status start_session(ax_exchange *exchange, const ax_open_request *request, ax_open_key key,
                               ax_bytes snapshot)
{
    ax_session *session = ax_session_new(exchange->subject, exchange->error);
    if (!session)
        return exchange->error->code;
    session->open_key = key;
    bool is_restored = request->kind == AX_OPEN_RESTORE;
    ax_status status =
        is_restored ? build_restored(exchange, session, snapshot) : build_new(exchange, session, request);
    /* The transaction refers to the session, so it ends before that is freed or seen by other threads. */
    if (status == AX_OK) {
        ax_exchange_commit(exchange);
        status = publish(exchange, session, is_restored);
    } else {
        ax_exchange_rollback(exchange);
    }
    ax_session_release(session);
    return status;
}

/* ---- A snapshot in parts ---- */

static ax_status take_part(ax_exchange *exchange, const ax_open_request *request, ax_open_key key,
                           bool is_last)
{
    const ax_snapshot_part *part = &request->restore;
    ax_upload *upload =
        ax_uploads_take(&exchange->dispatcher->uploads, exchange->subject, key, part, exchange->error);
    if (!upload)
        return exchange->error->code;
    ax_response waiting = {.call = AX_CALL_OPEN,
                           .open.max_message_bytes = exchange->dispatcher->config->max_message_bytes};
    size_t received = upload->received;
    ax_status status = ax_upload_add(upload, part, exchange->error);
    if (status == AX_OK)
        status = is_last ? start_session(exchange, request, key, (ax_bytes){upload->bytes, upload->size})
                         : ax_exchange_reply(exchange, &waiting);
    if (status != AX_OK)
        upload->received = received;
    else if (is_last)
        upload->received = 0;
    ax_uploads_put_back(&exchange->dispatcher->uploads, upload);
    return status;
}

ax_status ax_serve_open(ax_exchange *exchange)
{
    ax_request request;
    ax_open_key key;
    AX_TRY(ax_exchange_decode(exchange, &request));
    const ax_open_request *open = &request.open;
    AX_TRY(key_of(exchange, open->open_id, &key));
    if (open->kind == AX_OPEN_RESUME)
        return resume(exchange, key);

    const ax_snapshot_part *part = &open->restore;
    bool is_part = open->kind == AX_OPEN_RESTORE &&
                   (part->offset || (part->total_size && part->total_size != part->data.size));
    bool is_last = !is_part || ax_size_add(part->offset, part->data.size) >= part->total_size;
    ax_session *earlier = is_last ? ax_session_table_find_opened(exchange->dispatcher->sessions, key) : NULL;
    if (earlier)
        return repeat_reply(exchange, earlier);
    AX_TRY(ax_exchange_require_no_drain(exchange));
    return is_part ? take_part(exchange, open, key, is_last) : start_session(exchange, open, key, part->data);
}
