/* The open call: a new session, a resume or a restore. A repeated open_id gets the first one's reply. */
#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "base/text.h"
#include "platform/event_log.h"
#include "platform/metrics.h"
#include "service/serve.h"

enum {
    LEAST_OPEN_ID_BYTES = 16
};

static ax_status key_of(ax_server_request *request, ax_bytes open_id, ax_open_key *key)
{
    *key = (ax_open_key){0};
    if (open_id.size == 0)
        return AX_OK;
    if (open_id.size < LEAST_OPEN_ID_BYTES)
        return ax_error_set(&request->error, AX_INVALID_ARGUMENT, "bad_open_id",
                            "open_id has %zu bytes, but must be empty or at least %d random ones",
                            open_id.size, LEAST_OPEN_ID_BYTES);
    const char *subject = request->subject->name;
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof key->words);
    crypto_generichash_update(&state, (const uint8_t *)subject, strlen(subject) + 1);
    crypto_generichash_update(&state, open_id.data, open_id.size);
    crypto_generichash_final(&state, (uint8_t *)key->words, sizeof key->words);
    return AX_OK;
}

/* Adds what the server knows to what the host has said of the session. */
static ax_status reply_open(ax_server_request *request, const ax_served_session *session, uint64_t epoch,
                            ax_open_response open)
{
    open.session_id = session->id;
    open.epoch = epoch;
    open.max_message_bytes = request->service->config->max_message_bytes;
    return ax_server_request_reply(request, &(ax_response){.call = AX_CALL_OPEN, .open = open});
}

/* ---- Resuming ---- */

static ax_status resume(ax_server_request *request, ax_open_key key)
{
    AX_TRY(ax_server_request_require_session(request));
    ax_served_session *session = request->session;
    for (size_t index = 0; index < AX_RECENT_RESUMES; index++) {
        if (!ax_open_key_matches(session->resume_keys[index], key))
            continue;
        /* A late repeat must not take the session back from its newer holder. */
        if (index != session->epoch % AX_RECENT_RESUMES)
            return ax_error_set(&request->error, AX_ABORTED, "stale_epoch",
                                "this resume has taken effect, and a later one has taken the session over");
        request->encoded = ax_reply_retain(session->resume_reply);
        return AX_OK;
    }
    if (request->envelope.header.epoch)
        AX_TRY(ax_server_request_check_epoch(request));
    ax_open_response open = {.next_sequence = session->replies.next_sequence};
    AX_TRY(ax_host_session_describe(&session->hosted, &request->transaction, &open));
    AX_TRY(reply_open(request, session, session->epoch + 1, open));
    AX_TRY(ax_session_keep_reply(session, &session->resume_reply, request->encoded, &request->error));
    session->resume_keys[++session->epoch % AX_RECENT_RESUMES] = key;
    session->last_active = ax_clock_now();
    session->connection = request->caller->membership.connection;
    session->is_handed_over = false;
    ax_metrics_add(AX_METRIC_SESSIONS_RESUMED, 1);
    ax_log(AX_LOG_INFO, "session_resumed", "session %" PRIu64 " was resumed, in epoch %" PRIu64,
           session->number, session->epoch);
    return AX_OK;
}

/* ---- Building a session ---- */

static ax_status open_hosted(ax_server_request *request, ax_served_session *session,
                             const ax_open_request *asked, ax_open_response *open)
{
    ax_key_list keys;
    ax_keyring_copy_snapshot_keys(&request->service->keyring, &keys);
    ax_status status =
        ax_host_session_open(&session->hosted, asked, (ax_snapshot_owner){request->subject->name, &keys},
                             &request->transaction, open);
    sodium_memzero(&keys, sizeof keys);
    return status;
}

static ax_status prepare_audience(ax_server_request *request, ax_served_session *session, bool is_restored,
                                  ax_open_response *open)
{
    ax_audience *audience = &session->audience;
    audience->is_restored = is_restored;
    audience->next_sequence = open->next_sequence;
    ax_text_format(audience->name, sizeof audience->name, "%s", open->options.name);
    AX_TRY(ax_profile_init(&audience->profile, ax_engine_pipeline(session->hosted.engine), &session->budget,
                           &request->error));
    if (is_restored || !ax_directory_has_name(session->directory, session->subject, audience->name))
        return AX_OK;
    ax_notice *notices =
        ax_arena_alloc(&request->arena, open->notice_count + 1, sizeof *notices, &request->error);
    if (!notices)
        return request->error.code;
    for (size_t index = 0; index < open->notice_count; index++)
        notices[index] = open->notices[index];
    notices[open->notice_count++] = (ax_notice){
        .kind = "name_taken", .message = "an older session had this name; it goes on without one"};
    open->notices = notices;
    return AX_OK;
}

static ax_status build(ax_server_request *request, ax_served_session *session, const ax_open_request *asked)
{
    ax_open_response open;
    AX_TRY(open_hosted(request, session, asked, &open));
    AX_TRY(prepare_audience(request, session, asked->kind == AX_OPEN_RESTORE, &open));
    AX_TRY(ax_reply_cache_init(&session->replies, ax_session_keeper(session), open.options.window,
                               open.next_sequence, &request->error));
    session->idle_nanos = (uint64_t)(open.options.idle_timeout * 1e9) + 1;
    session->last_active = ax_clock_now();
    bool has_text = asked->kind == AX_OPEN_NEW && asked->pipeline.text && *asked->pipeline.text;
    ax_activity_begin(&session->activity,
                      has_text ? &asked->pipeline : ax_engine_pipeline(session->hosted.engine),
                      session->last_active);
    AX_TRY(reply_open(request, session, session->epoch, open));
    if (!ax_open_key_is_set(session->open_key))
        return AX_OK;
    session->opening.digest = ax_server_request_digest(request);
    return ax_session_keep_reply(session, &session->opening.reply, request->encoded, &request->error);
}

/* A restored session may be larger than the one that was saved, since it shares fewer layouts. It keeps what
 * that takes past the limit, and a little to go on with. */
static ax_status rebuild(ax_server_request *request, ax_served_session *session, const ax_open_request *asked)
{
    ax_budget *budget = &session->budget;
    const char *name = budget->name;
    size_t limit = budget->limit;
    budget->name = "a session being restored (5/4 of --max-session-memory)";
    budget->limit = ax_size_add(limit, limit / 4);
    ax_server_request_allow_snapshot(request);
    AX_TRY(build(request, session, asked));
    budget->name = name;
    budget->limit = budget->overdraft = ax_size_max(limit, budget->used) + limit / 32;
    return AX_OK;
}

/* Takes over the reference to `earlier`. */
static ax_status repeat_reply(ax_server_request *request, ax_served_session *earlier)
{
    ax_reply_release(request->encoded);
    bool is_repeat = earlier->opening.digest == ax_server_request_digest(request);
    request->encoded = is_repeat ? ax_reply_retain(earlier->opening.reply) : NULL;
    ax_session_release(earlier);
    if (!is_repeat)
        return ax_error_set(&request->error, AX_ALREADY_EXISTS, "open_id_reused",
                            "a different request has opened a session with this open_id");
    ax_metrics_add(AX_METRIC_REPEATS, 1);
    return AX_OK;
}

static ax_status publish(ax_server_request *request, ax_served_session *session)
{
    bool is_restored = session->is_restored;
    /* The same request may have come on another connection meanwhile. */
    ax_served_session *earlier = ax_session_table_add(request->service->sessions, session);
    if (earlier)
        return repeat_reply(request, earlier);
    ax_directory_add_session(session->directory, &session->audience);
    ax_metrics_add(is_restored ? AX_METRIC_SESSIONS_RESTORED : AX_METRIC_SESSIONS_OPENED, 1);
    const char *subject = request->subject->name;
    ax_log(AX_LOG_INFO, is_restored ? "session_restored" : "session_opened", "session %" PRIu64 " was %s%s%s",
           session->number, is_restored ? "restored" : "opened", *subject ? " by " : "", subject);
    return AX_OK;
}

/* `snapshot` is the whole of it, if the request is a restore. */
static ax_status start_session(ax_server_request *request, const ax_open_request *asked, ax_open_key key,
                               ax_bytes snapshot)
{
    ax_served_session *session = ax_session_new(&request->service->host, request->subject, &request->error);
    if (!session)
        return request->error.code;
    session->is_restored = asked->kind == AX_OPEN_RESTORE;
    session->open_key = key;
    session->directory = &request->service->directory;
    session->connection = request->caller->membership.connection;
    ax_open_request whole = *asked;
    if (session->is_restored)
        whole.restore.data = snapshot;
    ax_status status =
        session->is_restored ? rebuild(request, session, &whole) : build(request, session, &whole);
    /* The transaction refers to the session, so it ends before that is freed or seen by other threads. */
    if (status == AX_OK) {
        ax_server_request_commit(request);
        status = publish(request, session);
    } else {
        ax_server_request_rollback(request);
    }
    ax_session_release(session);
    return status;
}

/* ---- A snapshot in parts ---- */

static ax_status take_part(ax_server_request *request, const ax_open_request *asked, ax_open_key key,
                           bool is_last)
{
    const ax_snapshot_part *part = &asked->restore;
    ax_upload *upload =
        ax_uploads_take(&request->service->uploads, request->subject, key, part, &request->error);
    if (!upload)
        return request->error.code;
    ax_response waiting = {.call = AX_CALL_OPEN,
                           .open.max_message_bytes = request->service->config->max_message_bytes};
    size_t received = upload->received;
    ax_status status = ax_upload_add(upload, part, &request->error);
    if (status == AX_OK)
        status = is_last ? start_session(request, asked, key, (ax_bytes){upload->bytes, upload->size})
                         : ax_server_request_reply(request, &waiting);
    if (status != AX_OK)
        upload->received = received;
    else if (is_last)
        upload->received = 0;
    ax_uploads_put_back(&request->service->uploads, upload);
    return status;
}

ax_status ax_serve_open(ax_server_request *request)
{
    ax_request decoded;
    ax_open_key key;
    AX_TRY(ax_server_request_decode(request, &decoded));
    const ax_open_request *open = &decoded.open;
    AX_TRY(key_of(request, open->open_id, &key));
    if (open->kind == AX_OPEN_RESUME)
        return resume(request, key);

    const ax_snapshot_part *part = &open->restore;
    bool is_part = open->kind == AX_OPEN_RESTORE &&
                   (part->offset || (part->total_size && part->total_size != part->data.size));
    bool is_last = !is_part || ax_size_add(part->offset, part->data.size) >= part->total_size;
    ax_served_session *earlier =
        is_last ? ax_session_table_find_opened(request->service->sessions, key) : NULL;
    if (earlier)
        return repeat_reply(request, earlier);
    AX_TRY(ax_server_request_require_no_drain(request));
    return is_part ? take_part(request, open, key, is_last) : start_session(request, open, key, part->data);
}
