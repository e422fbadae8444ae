/* The open sessions, by id and by open_id, and what became of those that ended lately. For any thread. */
#ifndef AX_SERVICE_SESSION_TABLE_H
#define AX_SERVICE_SESSION_TABLE_H

#include "service/served_session.h"

typedef struct ax_session_table ax_session_table;

AX_MUST_CHECK ax_session_table *ax_session_table_new(size_t max_sessions, ax_error *error);

/* Ends every session. Accepts NULL. */
void ax_session_table_free(ax_session_table *table);

/* Adds the session, with a reference of the table's own, and returns NULL. But if another has the same
 * open key, returns a new reference to that one instead. */
AX_MUST_CHECK ax_served_session *ax_session_table_add(ax_session_table *table, ax_served_session *session);

/* New references, or NULL. Another subject's session is not found. */
AX_MUST_CHECK ax_served_session *ax_session_table_find(ax_session_table *table, const char *id,
                                                       const ax_subject *subject);
AX_MUST_CHECK ax_served_session *ax_session_table_find_opened(ax_session_table *table, ax_open_key key);

/* Sets the NOT_FOUND error for an id that is not found. Returns whether the subject once had that session. */
bool ax_session_table_explain(ax_session_table *table, const char *id, const ax_subject *subject,
                              ax_error *error);

/* For whoever holds the session's queue, and a reference. */
void ax_session_table_close(ax_session_table *table, ax_served_session *session);

/* Ends the sessions that have no request pending and have been idle for too long. */
void ax_session_table_expire(ax_session_table *table, uint64_t now);

/* Whether a session that this connection used last has yet to be handed over. */
bool ax_session_table_needs(ax_session_table *table, const void *connection);

void ax_session_table_visit(ax_session_table *table, ax_summary_visitor *visit, void *context);

#endif
