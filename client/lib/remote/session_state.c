/* What a session takes from an OpenResponse. */
#include "remote/session_state.h"

#include <string.h>

ax_header ax_session_header(const ax_remote_session *session)
{
    return (ax_header){.session_id = session->handle.info.id,
                       .epoch = session->opened.response.open.epoch,
                       .acknowledged = session->handle.sequence};
}

ax_status ax_session_examine(ax_result *opened, ax_layout_table *table, ax_error *error)
{
    const ax_open_response *open = &opened->response.open;
    if (!*open->session_id)
        return ax_error_set(error, AX_INTERNAL, "bad_reply", "the server's reply names no session");
    AX_TRY(ax_result_export(opened, AX_RESPONSE_OWNED, NULL, error));
    ax_transaction transaction = {.arena = &opened->arena, .error = error};
    ax_status status = AX_OK;
    for (size_t i = 0; table && i < open->output_layout_count && status == AX_OK; i++)
        status = ax_layout_table_bind(table, &transaction, &open->output_layouts[i]);
    (status == AX_OK ? ax_transaction_commit : ax_transaction_rollback)(&transaction);
    return status;
}

void ax_session_adopt(ax_remote_session *session, ax_result *opened)
{
    ax_result former = session->opened;
    session->opened = *opened;
    *opened = former;
    session->handle.info = *(const axdsp_session_info *)session->opened.exported;
    session->handle.info.address = ax_channel_replica(&session->channel)->address.text;
}

bool ax_session_is_lost(const ax_error *error)
{
    return error->code == AX_NOT_FOUND &&
           (strcmp(error->reason, "unknown_session") == 0 || strcmp(error->reason, "session_expired") == 0);
}

bool ax_session_may_recover(const ax_remote_session *session, const ax_error *error)
{
    if (ax_session_has_failover(session))
        return ax_failure_may_pass(error) || ax_session_is_lost(error);
    return session->channel.replicas->options.recovery == AXDSP_RECOVER_RESUME &&
           error->code == AX_UNAVAILABLE && !ax_channel_is_open(&session->channel);
}
