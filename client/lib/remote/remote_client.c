/* A remote client's life, and its calls that need no session. */
#include "remote/remote_client.h"

#include "remote/attempts.h"
#include "remote/remote_session.h"

typedef struct {
    axdsp_client handle;
    ax_channel channel;
    ax_result result;
} remote_client;

typedef struct {
    remote_client *client;
    ax_packed_request *request;
} query;

static ax_status attempt_query(void *context, ax_error *error)
{
    query *asked = context;
    return ax_channel_exchange(&asked->client->channel, (ax_header){0}, asked->request,
                               &asked->client->result, error);
}

/* These calls change nothing, so one whose connection has closed, as an idle one does, is made again. */
static ax_status deliver(query *asked, ax_error *error)
{
    ax_channel *channel = &asked->client->channel;
    bool is_inherited = channel->connection.socket.number < 0;
    if (is_inherited || ax_replica_is_shunned(ax_channel_replica(channel)))
        ax_connection_close(&channel->connection);
    ax_status status = attempt_query(asked, error);
    if (status != AX_UNAVAILABLE)
        return status;
    return ax_try_replicas(channel, channel->replicas->preferred, 0, attempt_query, asked, error);
}

static ax_status ask(axdsp_client *handle, const ax_request *request, const void **answer, ax_error *error)
{
    remote_client *client = (remote_client *)handle;
    query asked = {client, NULL};
    ax_status status = ax_channel_pack(&client->channel, request, &asked.request, error);
    if (status == AX_OK)
        status = deliver(&asked, error);
    ax_budget_free(asked.request);
    AX_TRY(status);
    AX_TRY(ax_result_export(&client->result, AX_RESPONSE_OWNED, NULL, error));
    *answer = client->result.exported;
    return AX_OK;
}

static ax_status set_token(axdsp_client *handle, const char *token, ax_error *error)
{
    return ax_replicas_set_token(((remote_client *)handle)->channel.replicas, token, error);
}

static ax_status open_session(axdsp_client *handle, const ax_request *request, axdsp_session **session,
                              ax_error *error)
{
    return ax_remote_session_open(((remote_client *)handle)->channel.replicas, request, session, error);
}

static void disconnect(axdsp_client *handle)
{
    remote_client *client = (remote_client *)handle;
    ax_channel_free(&client->channel);
    ax_result_free(&client->result);
    if (client->channel.replicas)
        ax_replicas_release(client->channel.replicas);
    ax_budget_free(client);
}

static const ax_client_calls calls = {ask, set_token, open_session, disconnect};

ax_replicas *ax_remote_replicas(axdsp_client *handle)
{
    return handle->calls == &calls ? ((remote_client *)handle)->channel.replicas : NULL;
}

ax_result *ax_remote_result(axdsp_client *handle)
{
    return &((remote_client *)handle)->result;
}

ax_status ax_remote_connect(const axdsp_client_options *options, const ax_remote_lists *lists,
                            axdsp_client **handle, ax_error *error)
{
    remote_client *client = ax_budget_alloc(NULL, 1, sizeof *client, error);
    if (!client)
        return error->code;
    *client =
        (remote_client){.handle.calls = &calls, .channel.replicas = ax_replicas_new(options, lists, error)};
    ax_status status =
        client->channel.replicas ? ax_try_replicas(&client->channel, 0, 0, NULL, NULL, error) : error->code;
    if (status == AX_OK)
        *handle = &client->handle;
    else
        disconnect(&client->handle);
    return status;
}
