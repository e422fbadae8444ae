/* Two hash tables and a list by age, under one lock that is never held while a session is freed. */
#include "service/session_table.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "platform/event_log.h"
#include "platform/metrics.h"

enum {
    REMEMBERED_ENDINGS = 4096,
    MOST_VISITED = 4096,
};

typedef struct {
    uint64_t mark;       /* of the id and the subject */
    uint64_t idle_nanos; /* 0 if it was closed */
} ending;

typedef struct {
    ax_served_session *by_id, *by_key;
} bucket;

struct ax_session_table {
    pthread_mutex_t lock;
    ax_served_session *oldest, *newest;
    uint64_t added, ended;
    ending endings[REMEMBERED_ENDINGS]; /* ending n lies at n % REMEMBERED_ENDINGS */
    size_t bucket_count;
    bucket buckets[];
};

static ax_served_session **chain_of_id(ax_session_table *table, const char *id)
{
    return &table->buckets[XXH3_64bits(id, AX_SESSION_ID_LENGTH) % table->bucket_count].by_id;
}

static ax_served_session **chain_of_key(ax_session_table *table, ax_open_key key)
{
    return &table->buckets[key.words[0] % table->bucket_count].by_key;
}

static uint64_t mark_of(const char *id, const ax_subject *subject)
{
    return XXH3_64bits_withSeed(id, strlen(id), XXH3_64bits(subject->name, strlen(subject->name)));
}

ax_session_table *ax_session_table_new(size_t max_sessions, ax_error *error)
{
    ax_session_table *table = calloc(1, sizeof *table + max_sessions * sizeof(bucket));
    if (!table) {
        ax_error_no_memory(error);
        return NULL;
    }
    pthread_mutex_init(&table->lock, NULL);
    table->bucket_count = max_sessions;
    return table;
}

void ax_session_table_free(ax_session_table *table)
{
    while (table && table->oldest) {
        ax_served_session *session = table->oldest;
        table->oldest = session->newer;
        ax_directory_remove_session(session->directory, &session->audience, NULL);
        ax_session_release(session);
    }
    free(table);
}

/* ---- Under the lock ---- */

static ax_served_session *retain(ax_served_session *session)
{
    if (session)
        session->references++;
    return session;
}

static ax_served_session *with_key(ax_session_table *table, ax_open_key key)
{
    ax_served_session *session = *chain_of_key(table, key);
    while (session && !ax_open_key_matches(session->open_key, key))
        session = session->next_by_key;
    return session;
}

static void link_session(ax_session_table *table, ax_served_session *session)
{
    session->number = ++table->added;
    session->older = table->newest;
    *(table->newest ? &table->newest->newer : &table->oldest) = session;
    table->newest = session;
    ax_served_session **chain = chain_of_id(table, session->id);
    session->next_by_id = *chain;
    *chain = session;
    if (ax_open_key_is_set(session->open_key)) {
        chain = chain_of_key(table, session->open_key);
        session->next_by_key = *chain;
        *chain = session;
    }
    ax_metrics_add(AX_METRIC_SESSIONS, 1);
}

static void unlink_session(ax_session_table *table, ax_served_session *session, bool has_expired)
{
    *(session->older ? &session->older->newer : &table->oldest) = session->newer;
    *(session->newer ? &session->newer->older : &table->newest) = session->older;
    ax_served_session **link = chain_of_id(table, session->id);
    while (*link != session)
        link = &(*link)->next_by_id;
    *link = session->next_by_id;
    if (ax_open_key_is_set(session->open_key)) {
        for (link = chain_of_key(table, session->open_key); *link != session;)
            link = &(*link)->next_by_key;
        *link = session->next_by_key;
    }
    table->endings[table->ended++ % REMEMBERED_ENDINGS] =
        (ending){mark_of(session->id, session->subject), has_expired ? session->idle_nanos : 0};
    ax_metrics_add(AX_METRIC_SESSIONS, -1);
    ax_metrics_add(has_expired ? AX_METRIC_SESSIONS_EXPIRED : AX_METRIC_SESSIONS_CLOSED, 1);
}

/* ---- Taking the lock ---- */

ax_served_session *ax_session_table_add(ax_session_table *table, ax_served_session *session)
{
    pthread_mutex_lock(&table->lock);
    ax_served_session *earlier = retain(with_key(table, session->open_key));
    if (!earlier)
        link_session(table, retain(session));
    pthread_mutex_unlock(&table->lock);
    return earlier;
}

ax_served_session *ax_session_table_find(ax_session_table *table, const char *id, const ax_subject *subject)
{
    if (strlen(id) != AX_SESSION_ID_LENGTH)
        return NULL;
    ax_served_session **chain = chain_of_id(table, id);
    pthread_mutex_lock(&table->lock);
    ax_served_session *session = *chain;
    while (session && (crypto_verify_32((const uint8_t *)session->id, (const uint8_t *)id) != 0 ||
                       session->subject != subject))
        session = session->next_by_id;
    retain(session);
    pthread_mutex_unlock(&table->lock);
    return session;
}

ax_served_session *ax_session_table_find_opened(ax_session_table *table, ax_open_key key)
{
    pthread_mutex_lock(&table->lock);
    ax_served_session *session = retain(with_key(table, key));
    pthread_mutex_unlock(&table->lock);
    return session;
}

bool ax_session_table_explain(ax_session_table *table, const char *id, const ax_subject *subject,
                              ax_error *error)
{
    uint64_t mark = mark_of(id, subject);
    ending found = {~mark};
    pthread_mutex_lock(&table->lock);
    for (size_t index = ax_size_min(table->ended, REMEMBERED_ENDINGS); index && found.mark != mark;)
        found = table->endings[--index];
    pthread_mutex_unlock(&table->lock);
    if (found.mark != mark)
        ax_error_set(error, AX_NOT_FOUND, "unknown_session", "%s",
                     *id ? "this server has no such session" : "the request's header has no session_id");
    else if (found.idle_nanos)
        ax_error_set(error, AX_NOT_FOUND, "session_expired",
                     "the session expired after %g s without a request (its idle_timeout); a ping renews it",
                     (double)found.idle_nanos * 1e-9);
    else
        ax_error_set(error, AX_NOT_FOUND, "session_closed", "the session was closed");
    return found.mark == mark;
}

void ax_session_table_close(ax_session_table *table, ax_served_session *session)
{
    pthread_mutex_lock(&table->lock);
    unlink_session(table, session, false);
    pthread_mutex_unlock(&table->lock);
    session->is_closed = true;
    ax_directory_remove_session(session->directory, &session->audience,
                                session->is_handed_over ? NULL : "closed");
    ax_log(AX_LOG_INFO, "session_closed", "session %" PRIu64 " was closed", session->number);
    ax_session_release(session);
}

void ax_session_table_expire(ax_session_table *table, uint64_t now)
{
    ax_served_session *expired = NULL;
    pthread_mutex_lock(&table->lock);
    for (ax_served_session *session = table->oldest; session; session = session->newer) {
        /* References are only taken under the lock, and a request renews the session before it lets go. */
        if (session->references == 1 && now >= session->last_active + session->idle_nanos) {
            unlink_session(table, session, true);
            session->next_by_id = expired;
            expired = session;
        }
    }
    pthread_mutex_unlock(&table->lock);
    while (expired) {
        ax_served_session *session = expired;
        expired = session->next_by_id;
        ax_directory_remove_session(session->directory, &session->audience,
                                    session->is_handed_over ? NULL : "expired");
        ax_log(AX_LOG_INFO, "session_expired", "session %" PRIu64 " expired after %g s", session->number,
               (double)session->idle_nanos * 1e-9);
        ax_session_release(session);
    }
}

bool ax_session_table_needs(ax_session_table *table, const void *connection)
{
    pthread_mutex_lock(&table->lock);
    const ax_served_session *session = table->oldest;
    while (session && (session->connection != connection || session->is_handed_over))
        session = session->newer;
    pthread_mutex_unlock(&table->lock);
    return session != NULL;
}

void ax_session_table_visit(ax_session_table *table, ax_summary_visitor *visit, void *context)
{
    ax_served_session *sessions[MOST_VISITED];
    size_t count = 0;
    pthread_mutex_lock(&table->lock);
    for (ax_served_session *session = table->oldest; session && count < MOST_VISITED;
         session = session->newer)
        sessions[count++] = retain(session);
    pthread_mutex_unlock(&table->lock);
    for (size_t index = 0; index < count; index++) {
        ax_served_session *session = sessions[index];
        uint64_t last_active = session->last_active;
        ax_session_summary summary = {.number = session->number,
                                      .idle = (double)(ax_clock_now() - last_active) * 1e-9,
                                      .queued = ax_queue_length(&session->queue),
                                      .memory_bytes = session->budget.used};
        ax_activity_visit(&session->activity, summary, visit, context);
        ax_session_release(session);
    }
}
