/* A subject lasts while a caller, a request or a session holds it. A steady request takes no lock here. */
#include "service/subjects.h"

#include <string.h>

#include "base/text.h"

enum {
    /* This fraction of the memory is kept from sessions, so that requests to close them still get through. */
    RESERVED_SHARE = 8,
    OVERDRAFT_SHARE = 32, /* of a limit, by which running streams may pass it */
    PASSING_SHARE = 16,   /* and by which a request of theirs may, while it runs */
    STRANGERS_SHARE = 32,
    TINY_BYTES = 4096,        /* such as a request to close, which no subject's limit may stop */
    SMALL_BYTES = 256 * 1024, /* such as a list of processors, which may borrow from the allowances */
};

void ax_subjects_init(ax_subjects *subjects, const ax_config *config, ax_budget *server_budget)
{
    *subjects = (ax_subjects){
        .config = config,
        .budget = {.name = "all sessions (7/8 of --max-memory)",
                   .limit = config->max_memory - config->max_memory / RESERVED_SHARE,
                   .parent = server_budget,
                   .overdraft = config->max_memory / PASSING_SHARE},
        .strangers = {.name = "callers without a token (1/32 of --max-memory)",
                      .limit = config->max_memory / STRANGERS_SHARE,
                      .parent = server_budget},
        .anonymous = {.in_transit = {.limit = PTRDIFF_MAX, .parent = server_budget},
                      .budget = {.name = "all sessions", .limit = PTRDIFF_MAX, .parent = &subjects->budget},
                      .all = subjects,
                      .references = 1},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

static ax_subject *find_or_add(ax_subjects *subjects, const char *name, ax_error *error)
{
    for (ax_subject *subject = subjects->named; subject; subject = subject->next)
        if (strcmp(subject->name, name) == 0)
            return subject;
    ax_subject *subject = ax_budget_alloc(subjects->budget.parent, 1, sizeof *subject, error);
    if (!subject)
        return NULL;
    *subject = (ax_subject){.budget = {.name = "a subject (--max-subject-memory)",
                                       .limit = subjects->config->max_subject_memory,
                                       .parent = &subjects->budget,
                                       .overdraft = subjects->config->max_subject_memory / PASSING_SHARE},
                            .in_transit = {.limit = PTRDIFF_MAX, .parent = subjects->budget.parent},
                            .all = subjects,
                            .next = subjects->named};
    ax_text_format(subject->name, sizeof subject->name, "%s", name);
    return subjects->named = subject;
}

static bool has_connection(const ax_subject *subject, const void *connection)
{
    for (const ax_membership *member = subject->members; member; member = member->next)
        if (member->connection == connection)
            return true;
    return false;
}

static ax_status add_member(ax_subject *subject, ax_membership *membership, ax_error *error)
{
    if (!has_connection(subject, membership->connection)) {
        if (subject->connections == subject->all->config->max_connections_per_subject)
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "connection_limit",
                                "this subject has %zu connections already (--max-connections-per-subject)",
                                subject->connections);
        subject->connections++;
    }
    subject->references++;
    membership->subject = subject;
    membership->next = subject->members;
    subject->members = membership;
    return AX_OK;
}

ax_status ax_subjects_join(ax_subjects *subjects, const char *name, ax_membership *membership,
                           ax_error *error)
{
    pthread_mutex_lock(&subjects->lock);
    ax_subject *subject = find_or_add(subjects, name, error);
    ax_status status = subject ? add_member(subject, membership, error) : error->code;
    pthread_mutex_unlock(&subjects->lock);
    return status;
}

void ax_subjects_leave(ax_membership *membership)
{
    ax_subject *subject = membership->subject;
    if (!subject)
        return;
    pthread_mutex_lock(&subject->all->lock);
    ax_membership **link = &subject->members;
    while (*link != membership)
        link = &(*link)->next;
    *link = membership->next;
    subject->connections -= !has_connection(subject, membership->connection);
    pthread_mutex_unlock(&subject->all->lock);
    membership->subject = NULL;
    ax_subject_release(subject);
}

ax_subject *ax_subject_retain(ax_subject *subject)
{
    subject->references++;
    return subject;
}

void ax_subject_release(ax_subject *subject)
{
    subject->references--;
}

void ax_subjects_collect(ax_subjects *subjects)
{
    pthread_mutex_lock(&subjects->lock);
    for (ax_subject **link = &subjects->named; *link;) {
        ax_subject *subject = *link;
        if (subject->references == 0 && subject->budget.used == 0 && subject->in_transit.used == 0) {
            *link = subject->next;
            ax_budget_free(subject);
        } else {
            link = &subject->next;
        }
    }
    pthread_mutex_unlock(&subjects->lock);
}

ax_budget *ax_subject_payer(ax_subject *subject, size_t bytes, bool is_steady)
{
    if (bytes <= TINY_BYTES)
        return subject->in_transit.parent;
    size_t overdraft = ax_size_min(subject->budget.limit, subject->all->budget.limit) / OVERDRAFT_SHARE;
    bool is_covered = subject->in_transit.used + bytes <= subject->message_allowances + overdraft;
    return is_covered && (is_steady || bytes <= SMALL_BYTES) ? &subject->in_transit : &subject->budget;
}

static ax_status claim_of(ax_budget *level, size_t bytes, ax_claimant claimant, ax_error *error)
{
    size_t limit = level->limit + (claimant == AX_CLAIM_ADMITTED ? level->limit / OVERDRAFT_SHARE : 0);
    size_t used = level->used;
    do {
        if (used + bytes > limit)
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "memory_limit",
                                "keeping %zu more bytes for this stream's chunks and replies would pass the "
                                "memory limit of %s, which is %zu bytes",
                                bytes, level->name, level->limit);
    } while (!atomic_compare_exchange_weak(&level->used, &used, used + bytes));
    return AX_OK;
}

ax_status ax_subject_claim(ax_subject *subject, size_t bytes, ax_claimant claimant, ax_error *error)
{
    AX_TRY(claim_of(&subject->budget, bytes, claimant, error));
    ax_status status = claim_of(&subject->all->budget, bytes, claimant, error);
    if (status != AX_OK)
        subject->budget.used -= bytes;
    return status;
}

void ax_subject_unclaim(ax_subject *subject, size_t bytes)
{
    subject->all->budget.used -= bytes;
    subject->budget.used -= bytes;
}

ax_status ax_subject_add_session(ax_subject *subject, ax_error *error)
{
    ax_subjects *subjects = subject->all;
    ax_status status = AX_OK;
    pthread_mutex_lock(&subjects->lock);
    if (subject != &subjects->anonymous && subject->sessions == subjects->config->max_sessions_per_subject) {
        status = ax_error_set(error, AX_RESOURCE_EXHAUSTED, "session_limit",
                              "this subject has %zu sessions already (--max-sessions-per-subject)",
                              subject->sessions);
    } else if (subjects->sessions == subjects->config->max_sessions) {
        status = ax_error_set(error, AX_RESOURCE_EXHAUSTED, "session_limit",
                              "the server has %zu sessions already (--max-sessions)", subjects->sessions);
    } else {
        subjects->sessions++;
        subject->sessions++;
        subject->references++;
    }
    pthread_mutex_unlock(&subjects->lock);
    return status;
}

void ax_subject_remove_session(ax_subject *subject)
{
    pthread_mutex_lock(&subject->all->lock);
    subject->all->sessions--;
    subject->sessions--;
    pthread_mutex_unlock(&subject->all->lock);
    ax_subject_release(subject);
}
