/* The calls that need no session. */
#include "client.h"
#include "convert.h"

typedef struct {
    axdsp_client *client;
    ax_packed_request *request;
} query;

static ax_status attempt_query(void *context, ax_error *error)
{
    query *asked = context;
    return ax_channel_exchange(&asked->client->channel, (ax_header){0}, asked->request,
                               &asked->client->result, error);
}

/* These calls change nothing, so one whose connection has closed, as an idle one does, is made again. */
static ax_status ask(axdsp_client *client, const ax_request *request, ax_error *error)
{
    AX_TRY(ax_require(client, "client", error));
    query asked = {client, NULL};
    ax_status status = ax_channel_pack(&client->channel, request, &asked.request, error);
    if (status == AX_OK)
        status = attempt_query(&asked, error);
    if (status == AX_UNAVAILABLE)
        status =
            ax_client_try_addresses(&client->channel, client->preferred, 0, attempt_query, &asked, error);
    ax_budget_free(asked.request);
    return status;
}

axdsp_status axdsp_ping(axdsp_client *client, bool *draining, axdsp_error *error)
{
    ax_error cause;
    ax_status status = ask(client, &(ax_request){.call = AX_CALL_PING}, &cause);
    if (status == AX_OK && draining)
        *draining = client->result.response.ping.draining;
    return ax_publish_status(status, &cause, error);
}

axdsp_status axdsp_get_server_info(axdsp_client *client, const axdsp_server_info **info, axdsp_error *error)
{
    ax_error cause;
    ax_status status = ask(client, &(ax_request){.call = AX_CALL_GET_SERVER_INFO}, &cause);
    if (info)
        *info = status == AX_OK ? (const axdsp_server_info *)&client->result.response.server_info : NULL;
    return ax_publish_status(status, &cause, error);
}

axdsp_status axdsp_list_processors(axdsp_client *client, const char *name, const axdsp_processor_list **list,
                                   axdsp_error *error)
{
    ax_error cause;
    ax_status status =
        ask(client, &(ax_request){.call = AX_CALL_LIST_PROCESSORS, .processor_name = name}, &cause);
    if (list)
        *list = status == AX_OK ? (const axdsp_processor_list *)&client->result.response.processors : NULL;
    return ax_publish_status(status, &cause, error);
}

static ax_status import_inputs(const axdsp_named_layout *inputs, size_t count, ax_arena *arena,
                               ax_check_request *check, ax_error *error)
{
    if (count)
        AX_TRY(ax_require(inputs, "inputs", error));
    ax_named_layout *imported = ax_arena_alloc(arena, count, sizeof *imported, error);
    if (!imported)
        return error->code;
    for (size_t i = 0; i < count; i++)
        imported[i] = (ax_named_layout){inputs[i].name, (const ax_layout *)inputs[i].layout, inputs[i].rows};
    check->input_count = count;
    check->inputs = imported;
    return AX_OK;
}

static ax_status export_report(ax_result *result, const axdsp_check_report **exported, ax_error *error)
{
    const ax_check_report *from = &result->response.check;
    axdsp_check_report *report = ax_arena_alloc(
        &result->arena, 1, sizeof *report + from->output_count * sizeof *report->outputs, error);
    if (!report)
        return error->code;
    axdsp_named_layout *outputs = (axdsp_named_layout *)(report + 1);
    for (size_t i = 0; i < from->output_count; i++)
        outputs[i] =
            (axdsp_named_layout){from->outputs[i].name, (const axdsp_layout *)from->outputs[i].layout};
    *report = (axdsp_check_report){
        .stage_count = from->stage_count,
        .stages = (const axdsp_stage_report *)from->stages,
        .inputs = ax_export_names(from->inputs),
        .output_count = from->output_count,
        .outputs = outputs,
        .notice_count = from->notice_count,
        .notices = ax_export_notices(from->notices, from->notice_count, &result->arena, error),
    };
    if (!report->notices)
        return error->code;
    *exported = report;
    return AX_OK;
}

axdsp_status axdsp_check(axdsp_client *client, const axdsp_pipeline *pipeline,
                         const axdsp_session_options *options, const axdsp_named_layout *inputs,
                         size_t input_count, const axdsp_check_report **report, axdsp_error *error)
{
    ax_error cause;
    ax_arena arena = {0};
    ax_request request = {.call = AX_CALL_CHECK};
    const axdsp_check_report *exported = NULL;
    bool is_done = ax_import_pipeline(pipeline, &request.check.pipeline, &cause) == AX_OK &&
                   ax_import_options(options, &request.check.options, &cause) == AX_OK &&
                   import_inputs(inputs, input_count, &arena, &request.check, &cause) == AX_OK &&
                   ask(client, &request, &cause) == AX_OK &&
                   export_report(&client->result, &exported, &cause) == AX_OK;
    ax_arena_free(&arena);
    if (report)
        *report = exported;
    return ax_publish_status(is_done ? AX_OK : cause.code, &cause, error);
}
