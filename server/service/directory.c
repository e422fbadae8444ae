/* Two lists under one lock. They are searched only when a session or a subscriber comes, goes or asks. */
#include "service/directory.h"

#include <sodium.h>
#include <string.h>

#include "platform/metrics.h"

/* How long a subscription lasts without a request: while its connection is open, and once that has closed. */
static const double idle_seconds = 300, orphan_seconds = 3;

/* ---- Under the lock ---- */

static ax_audience *named(const ax_directory *directory, const ax_subject *subject, const char *name)
{
    ax_audience *audience = *name ? directory->sessions : NULL;
    while (audience && (audience->subject != subject || strcmp(audience->name, name) != 0))
        audience = audience->next;
    return audience;
}

static ax_status attach(ax_subscription *subscription, ax_audience *audience, ax_error *error)
{
    const char *signal = NULL;
    if (subscription->publisher.feed == AX_FEED_CHUNKS)
        AX_TRY(ax_profile_find_signal(&audience->profile, subscription->stage, &signal, error));
    subscription->audience = audience;
    ax_audience_add(audience, &subscription->publisher, signal);
    return AX_OK;
}

static void detach(ax_subscription *subscription, const char *ended)
{
    if (subscription->audience)
        ax_audience_remove(subscription->audience, &subscription->publisher, ended);
    subscription->audience = NULL;
}

static void detach_all(ax_directory *directory, const ax_audience *audience, const char *ended)
{
    for (ax_subscription *each = directory->subscriptions; each && audience->count; each = each->next)
        if (each->audience == audience)
            detach(each, ended);
}

/* Moves the subscription at `link` to a list for unlock_and_release. */
static void unlink_subscription(ax_subscription **link, ax_subscription **gone)
{
    static const ax_error ended = {AX_NOT_FOUND, "unknown_subscription", "the subscription has ended"};
    ax_subscription *subscription = *link;
    *link = subscription->next;
    subscription->next = *gone;
    *gone = subscription;
    ax_mailbox_fail(&subscription->mailbox, &ended);
    detach(subscription, NULL);
    ax_metrics_add(AX_METRIC_SUBSCRIPTIONS, -1);
}

static void unlock_and_release(ax_directory *directory, ax_subscription *gone)
{
    pthread_mutex_unlock(&directory->lock);
    for (ax_subscription *next; gone; gone = next) {
        next = gone->next;
        ax_subscription_release(gone);
    }
}

static ax_status admit(ax_directory *directory, const ax_subscription *subscription, ax_error *error)
{
    const ax_config *config = directory->config;
    const ax_subject *subject = subscription->subject;
    size_t all = 0, own = 0;
    for (const ax_subscription *each = directory->subscriptions; each; each = each->next, all++) {
        own += each->subject == subject;
        if (each->subject == subject && memcmp(each->key, subscription->key, sizeof each->key) == 0)
            return ax_error_set(error, AX_ABORTED, "subscription_exists",
                                "another request has just begun this subscription; ask again");
    }
    if (directory->is_closed)
        return ax_error_set(error, AX_UNAVAILABLE, "draining", "the server is stopping");
    if (all >= config->max_subscriptions)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "subscription_limit",
                            "the server has %zu subscriptions already (--max-subscriptions)", all);
    if (*subject->name && own >= config->max_subscriptions_per_subject)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "subscription_limit",
                            "this subject has %zu subscriptions already (--max-subscriptions-per-subject)",
                            own);
    ax_workers *workers = directory->workers;
    if (!workers)
        AX_TRY(ax_workers_start((config->workers + 1) / 2, &workers, error));
    directory->workers = workers;
    return AX_OK;
}

typedef struct {
    ax_listed_session *session;
    ax_arena *arena;
    ax_error *error;
} description;

static void describe_activity(void *context, const ax_session_summary *summary)
{
    const description *into = context;
    ax_listed_session *session = into->session;
    session->age = summary->age;
    session->chunks = summary->chunks;
    session->chunk_rate = summary->chunk_rate;
    session->load = summary->load;
    session->sample_rate = summary->sample_rate;
    session->layout = ax_arena_text(into->arena, summary->layout, into->error);
}

static ax_status describe(const ax_audience *audience, description into)
{
    uint64_t last_active = *audience->last_active;
    *into.session = (ax_listed_session){.name = ax_arena_text(into.arena, audience->name, into.error),
                                        .idle = (double)(ax_clock_now() - last_active) * 1e-9,
                                        .subscribers = audience->count};
    ax_activity_visit(audience->activity, (ax_session_summary){0}, describe_activity, &into);
    if (!into.session->name || !into.session->layout)
        return into.error->code;
    return ax_profile_describe(&audience->profile, into.arena, into.session, into.error);
}

static bool is_listed(const ax_audience *audience, const ax_subject *subject, const char *name)
{
    return audience->subject == subject && (!*name || strcmp(audience->name, name) == 0);
}

/* ---- Sessions ---- */

bool ax_directory_has_name(ax_directory *directory, const ax_subject *subject, const char *name)
{
    pthread_mutex_lock(&directory->lock);
    bool is_taken = named(directory, subject, name) != NULL;
    pthread_mutex_unlock(&directory->lock);
    return is_taken;
}

static void add_session(ax_directory *directory, ax_audience *audience)
{
    ax_audience *older = named(directory, audience->subject, audience->name);
    if (older) {
        detach_all(directory, older, audience->is_restored ? NULL : "replaced");
        *older->name = '\0';
    }
    audience->link = &directory->sessions;
    if ((audience->next = directory->sessions))
        audience->next->link = &audience->next;
    directory->sessions = audience;
    ax_error error;
    for (ax_subscription *each = directory->subscriptions; each; each = each->next)
        if (each->subject == audience->subject && strcmp(each->name, audience->name) == 0 &&
            attach(each, audience, &error) != AX_OK)
            ax_mailbox_fail(&each->mailbox, &error);
}

void ax_directory_add_session(ax_directory *directory, ax_audience *audience)
{
    pthread_mutex_lock(&directory->lock);
    if (!audience->has_ended)
        add_session(directory, audience);
    pthread_mutex_unlock(&directory->lock);
}

void ax_directory_remove_session(ax_directory *directory, ax_audience *audience, const char *ended)
{
    pthread_mutex_lock(&directory->lock);
    detach_all(directory, audience, ended);
    if (audience->link && (*audience->link = audience->next))
        audience->next->link = audience->link;
    audience->link = NULL;
    audience->has_ended = true;
    pthread_mutex_unlock(&directory->lock);
}

ax_status ax_directory_list(ax_directory *directory, const ax_subject *subject, const char *name,
                            ax_arena *arena, ax_session_list *list, ax_error *error)
{
    pthread_mutex_lock(&directory->lock);
    size_t count = 0;
    for (const ax_audience *each = directory->sessions; each; each = each->next)
        count += is_listed(each, subject, name);
    ax_listed_session *items = ax_arena_alloc(arena, count, sizeof *items, error);
    *list = (ax_session_list){count, items};
    ax_status status = items ? AX_OK : AX_RESOURCE_EXHAUSTED;
    for (const ax_audience *each = directory->sessions; each && status == AX_OK; each = each->next)
        if (is_listed(each, subject, name))
            status = describe(each, (description){&items[--count], arena, error});
    pthread_mutex_unlock(&directory->lock);
    return status;
}

/* ---- Subscriptions ---- */

static ax_subscription *note_asked(ax_subscription *subscription, const void *caller)
{
    subscription->references++;
    subscription->caller = caller;
    subscription->last_asked = ax_clock_now();
    return subscription;
}

ax_subscription *ax_directory_find(ax_directory *directory, const ax_subject *subject, const uint8_t *key,
                                   const void *caller)
{
    pthread_mutex_lock(&directory->lock);
    ax_subscription *found = directory->subscriptions;
    while (found && (found->subject != subject || crypto_verify_16(found->key, key) != 0))
        found = found->next;
    if (found)
        note_asked(found, caller);
    pthread_mutex_unlock(&directory->lock);
    return found;
}

ax_status ax_directory_subscribe(ax_directory *directory, ax_subscription *subscription, const void *caller,
                                 ax_error *error)
{
    pthread_mutex_lock(&directory->lock);
    ax_status status = admit(directory, subscription, error);
    ax_audience *audience = named(directory, subscription->subject, subscription->name);
    if (status == AX_OK && audience)
        status = attach(subscription, audience, error);
    if (status == AX_OK) {
        subscription->next = directory->subscriptions;
        directory->subscriptions = note_asked(subscription, caller);
        ax_metrics_add(AX_METRIC_SUBSCRIPTIONS, 1);
    }
    pthread_mutex_unlock(&directory->lock);
    return status;
}

void ax_directory_unsubscribe(ax_directory *directory, ax_subscription *subscription)
{
    pthread_mutex_lock(&directory->lock);
    ax_subscription **link = &directory->subscriptions, *gone = NULL;
    while (*link && *link != subscription)
        link = &(*link)->next;
    if (*link)
        unlink_subscription(link, &gone);
    unlock_and_release(directory, gone);
}

void ax_directory_forget_caller(ax_directory *directory, const void *caller)
{
    pthread_mutex_lock(&directory->lock);
    for (ax_subscription *each = directory->subscriptions; each; each = each->next) {
        if (each->caller == caller) {
            each->caller = NULL;
            each->last_asked = ax_clock_now();
        }
    }
    pthread_mutex_unlock(&directory->lock);
}

void ax_directory_sweep(ax_directory *directory, bool needs_room)
{
    pthread_mutex_lock(&directory->lock);
    uint64_t now = ax_clock_now();
    ax_subscription *gone = NULL;
    for (ax_subscription **link = &directory->subscriptions; *link;) {
        ax_subscription *each = *link;
        bool is_held = ax_mailbox_check_waiter(&each->mailbox, now);
        double patience = each->caller ? idle_seconds : needs_room ? 0 : orphan_seconds;
        if (directory->is_closed || (!is_held && ax_has_elapsed(each->last_asked, patience, now)))
            unlink_subscription(link, &gone);
        else
            link = &each->next;
    }
    unlock_and_release(directory, gone);
}

void ax_directory_close(ax_directory *directory)
{
    pthread_mutex_lock(&directory->lock);
    directory->is_closed = true;
    pthread_mutex_unlock(&directory->lock);
    ax_directory_sweep(directory, true);
}
