/* Tells each of a session's publishers what the session does. */
#include "service/audience.h"

bool ax_audience_wants_state(ax_audience *audience, uint64_t next_sequence)
{
    if (audience->count == 0)
        return false;
    pthread_mutex_lock(&audience->lock);
    const ax_publisher *publisher = audience->publishers;
    while (publisher && !ax_publisher_wants_state(publisher, next_sequence))
        publisher = publisher->next;
    pthread_mutex_unlock(&audience->lock);
    return publisher != NULL;
}

/* Returns the new count. */
static size_t add_signal(const char **signals, size_t count, const char *signal)
{
    for (size_t i = 0; i < count; i++)
        if (signals[i] == signal)
            return count;
    signals[count] = signal;
    return count + 1;
}

bool ax_audience_prepare(ax_audience *audience, const ax_host_session *session, uint64_t next_sequence,
                         ax_arena *arena)
{
    ax_engine_tap(session->engine, (ax_names){0});
    if (audience->count == 0)
        return false;
    pthread_mutex_lock(&audience->lock);
    ax_error error;
    const char **signals = ax_arena_alloc(arena, audience->count, sizeof *signals, &error);
    size_t count = 0;
    for (ax_publisher *publisher = audience->publishers; publisher; publisher = publisher->next) {
        publisher->is_prepared = true;
        if (ax_publisher_wants_state(publisher, next_sequence))
            ax_publisher_take_state(publisher, session, next_sequence);
        else if (publisher->signal && signals)
            count = add_signal(signals, count, publisher->signal);
        else if (publisher->signal)
            ax_mailbox_fail(publisher->mailbox, &error);
    }
    pthread_mutex_unlock(&audience->lock);
    ax_engine_tap(session->engine, (ax_names){count, signals});
    return true;
}

void ax_audience_publish(ax_audience *audience, const ax_request *request, const ax_response *response)
{
    ax_publication publication = {request, response, ax_wall_clock()};
    pthread_mutex_lock(&audience->lock);
    for (ax_publisher *publisher = audience->publishers; publisher; publisher = publisher->next)
        if (publisher->is_prepared)
            ax_publisher_publish(publisher, &publication);
    pthread_mutex_unlock(&audience->lock);
}

void ax_audience_add(ax_audience *audience, ax_publisher *publisher, const char *signal)
{
    pthread_mutex_lock(&audience->lock);
    publisher->is_prepared = false;
    publisher->next = audience->publishers;
    audience->publishers = publisher;
    audience->count++;
    ax_publisher_attach(publisher, signal, audience->is_restored);
    pthread_mutex_unlock(&audience->lock);
}

void ax_audience_remove(ax_audience *audience, ax_publisher *publisher, const char *ended)
{
    pthread_mutex_lock(&audience->lock);
    ax_publisher **link = &audience->publishers;
    while (*link != publisher)
        link = &(*link)->next;
    *link = publisher->next;
    audience->count--;
    ax_publisher_detach(publisher, ended, audience->next_sequence);
    pthread_mutex_unlock(&audience->lock);
}
