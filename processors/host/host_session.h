/* One session as typed calls. It has no socket, thread or lock, and only snapshots involve protobuf.
 *
 * A session is for one thread at a time. Each call takes a transaction, which the caller commits, or rolls
 * back after any failure, its own included. Ids, epochs and the numbering of requests are the caller's. */
#ifndef AX_HOST_HOST_SESSION_H
#define AX_HOST_HOST_SESSION_H

#include "auth/keys.h"
#include "codec/layout_table.h"
#include "host/host.h"

typedef struct {
    const ax_host *host;
    ax_engine_host allowed; /* the host's, with the session's budget; may be changed before opening */
    ax_engine *engine;      /* NULL until it is open */

    /* The layout ids in use on the wire. They travel in snapshots, so an embedded session keeps them too. */
    ax_layout_table request_layouts, reply_layouts;
} ax_host_session;

/* Whose snapshots are taken and restored. */
typedef struct {
    const char *subject;     /* "" for nobody in particular */
    const ax_key_list *keys; /* the first seals and any unseals; NULL or none leaves snapshots in the clear */
} ax_snapshot_owner;

/* `host` and `budget` outlive the session. The budget pays for all that the session keeps. */
void ax_host_session_init(ax_host_session *session, const ax_host *host, ax_budget *budget);

/* For any session that was initialised, open or not. No transaction may be open on it. */
void ax_host_session_close(ax_host_session *session);

/* Starts the request's pipeline, or restores its snapshot, which must be whole. The response is that of
 * ax_host_session_describe, with notices and the number that the session expects next. */
AX_MUST_CHECK ax_status ax_host_session_open(ax_host_session *session, const ax_open_request *request,
                                             ax_snapshot_owner owner, ax_transaction *transaction,
                                             ax_open_response *response);

/* Fills in what an open session says of itself: its options, names, layout ids and numerics id. */
AX_MUST_CHECK ax_status ax_host_session_describe(const ax_host_session *session, ax_transaction *transaction,
                                                 ax_open_response *response);

/* Serves process, update, reset, read_state and load_state. A change's `sequence` repeats the header's. */
AX_MUST_CHECK ax_status ax_host_session_apply(ax_host_session *session, const ax_request *request,
                                              ax_transaction *transaction, ax_response *response);

/* Saves the whole session, to go on at `next_sequence`. `*bytes` is charged to `budget`, outlasts the
 * transaction, and is freed with ax_budget_free. */
AX_MUST_CHECK ax_status ax_host_session_snapshot(const ax_host_session *session, uint64_t next_sequence,
                                                 ax_snapshot_owner owner, ax_budget *budget,
                                                 ax_transaction *transaction, uint8_t **bytes, size_t *size);

#endif
