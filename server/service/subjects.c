/* A subject lasts while a caller, a request or a session holds it. A steady request does not come here. */
#include "service/subjects.h"

#include <string.h>

#include "base/text.h"

enum {
    /* This fraction of the memory is kept from sessions, so that requests to close them still get through. */
    RESERVED_SHARE = 8
};

void ax_subjects_init(ax_subjects *subjects, const ax_config *config, ax_budget *server_budget)
{
    *subjects = (ax_subjects){
        .config = config,
        .budget = {.name = "all sessions (7/8 of --max-memory)",
                   .limit = config->max_memory - config->max_memory / RESERVED_SHARE,
                   .parent = server_budget},
        .anonymous = {.budget = {.name = "all sessions", .limit = PTRDIFF_MAX, .parent = &subjects->budget},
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
                                       .parent = &subjects->budget},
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
    pthread_mutex_lock(&subject->all->lock);
    subject->references++;
    pthread_mutex_unlock(&subject->all->lock);
    return subject;
}

void ax_subject_release(ax_subject *subject)
{
    ax_subjects *subjects = subject->all;
    pthread_mutex_lock(&subjects->lock);
    if (--subject->references == 0) {
        ax_subject **link = &subjects->named;
        while (*link != subject)
            link = &(*link)->next;
        *link = subject->next;
        ax_budget_free(subject);
    }
    pthread_mutex_unlock(&subjects->lock);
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
