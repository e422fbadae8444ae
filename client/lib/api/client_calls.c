/* The public calls on a client: connecting, asking what needs no session, and starting sessions. */
#include <string.h>

#include "api/importer.h"
#include "common/forks.h"
#include "common/layout_handle.h"
#include "embedded/embedded_client.h"
#include "remote/remote_client.h"

/* ---- Connecting ---- */

static ax_status connect_to(ax_importer *importer, const char *address, const axdsp_client_options *given,
                            axdsp_client **client)
{
    ax_error *error = importer->error;
    AX_TRY(ax_require(client, "client", error));
    *client = NULL;
    AX_TRY(ax_fork_watch(error));
    axdsp_client_options options;
    AX_IMPORT_SIZED(importer, axdsp_client_options, given, &options);
    ax_remote_lists lists = {
        .addresses =
            address && *address ? (ax_names){1, &address} : ax_import_names(importer, options.addresses),
        .server_arguments = ax_import_names(importer, options.server_arguments),
        .limits = ax_import_map(importer, options.limits),
    };
    ax_plugin_request plugins = {ax_import_names(importer, options.plugins),
                                 ax_import_names(importer, options.plugin_options)};
    AX_TRY(importer->status);
    if (lists.addresses.count == 1 && strcmp(lists.addresses.items[0], "embedded") == 0)
        return ax_embedded_connect(lists.limits, plugins, client, error);
    if (plugins.files.count || plugins.options.count)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "only an embedded client loads plug-ins; a server's --plugin gives it its own");
    return ax_remote_connect(&options, &lists, client, error);
}

axdsp_status axdsp_connect(const char *address, const axdsp_client_options *options, axdsp_client **client,
                           axdsp_error *error)
{
    ax_error cause;
    ax_arena arena = {0};
    ax_status status = connect_to(&(ax_importer){&arena, &cause}, address, options, client);
    ax_arena_free(&arena);
    return ax_publish_status(status, &cause, error);
}

void axdsp_disconnect(axdsp_client *client)
{
    if (client)
        client->calls->disconnect(client);
}

axdsp_status axdsp_set_token(axdsp_client *client, const char *token, axdsp_error *error)
{
    ax_error cause;
    ax_status status = client ? client->calls->set_token(client, ax_import_text(token), &cause)
                              : ax_require(client, "client", &cause);
    return ax_publish_status(status, &cause, error);
}

/* ---- Calls that need no session ---- */

/* Gives the answer, or NULL after a failure, which goes to `cause`. */
static const void *ask(axdsp_client *client, const ax_request *request, ax_error *cause)
{
    const void *answer;
    bool is_answered = ax_require(client, "client", cause) == AX_OK &&
                       client->calls->ask(client, request, &answer, cause) == AX_OK;
    return is_answered ? answer : NULL;
}

axdsp_status axdsp_ping(axdsp_client *client, bool *draining, axdsp_error *error)
{
    ax_error cause;
    const bool *answer = ask(client, &(ax_request){.call = AX_CALL_PING}, &cause);
    if (answer && draining)
        *draining = *answer;
    return ax_publish_answer(answer, &cause, error);
}

axdsp_status axdsp_get_server_info(axdsp_client *client, const axdsp_server_info **info, axdsp_error *error)
{
    ax_error cause;
    const axdsp_server_info *answer = ask(client, &(ax_request){.call = AX_CALL_GET_SERVER_INFO}, &cause);
    if (info)
        *info = answer;
    return ax_publish_answer(answer, &cause, error);
}

axdsp_status axdsp_list_processors(axdsp_client *client, const char *name, const axdsp_processor_list **list,
                                   axdsp_error *error)
{
    ax_error cause;
    const axdsp_processor_list *answer =
        ask(client, &(ax_request){.call = AX_CALL_LIST_PROCESSORS, .processor_name = name}, &cause);
    if (list)
        *list = answer;
    return ax_publish_answer(answer, &cause, error);
}

static const ax_named_layout *import_inputs(ax_importer *importer, const axdsp_named_layout *inputs,
                                            size_t count)
{
    ax_named_layout *list = ax_import_list(importer, inputs, count, sizeof *list);
    for (size_t i = 0; list && i < count; i++)
        list[i] = (ax_named_layout){inputs[i].name, inputs[i].layout ? inputs[i].layout->inner : NULL,
                                    inputs[i].rows};
    return list;
}

axdsp_status axdsp_check(axdsp_client *client, const axdsp_pipeline *pipeline,
                         const axdsp_session_options *options, const axdsp_named_layout *inputs,
                         size_t input_count, const axdsp_check_report **report, axdsp_error *error)
{
    ax_error cause;
    ax_arena arena = {0};
    ax_importer importer = {&arena, &cause};
    ax_request request = {.call = AX_CALL_CHECK,
                          .check = {ax_import_pipeline(&importer, pipeline), input_count,
                                    import_inputs(&importer, inputs, input_count),
                                    ax_import_options(&importer, options)}};
    const axdsp_check_report *answer = importer.status == AX_OK ? ask(client, &request, &cause) : NULL;
    ax_arena_free(&arena);
    if (report)
        *report = answer;
    return ax_publish_answer(answer, &cause, error);
}

/* ---- Starting a session ---- */

/* Starts, unless reading the arguments has failed with `status`. */
static axdsp_status start(axdsp_client *client, const ax_request *request, ax_status status, ax_error *cause,
                          axdsp_session **session, axdsp_error *error)
{
    if (!session)
        return ax_publish_status(ax_require(session, "session", cause), cause, error);
    *session = NULL;
    if (status == AX_OK)
        status = client ? client->calls->open(client, request, session, cause)
                        : ax_require(client, "client", cause);
    if (*session)
        (*session)->generation = ax_fork_generation();
    return ax_publish_status(status, cause, error);
}

axdsp_status axdsp_open(axdsp_client *client, const axdsp_pipeline *pipeline,
                        const axdsp_session_options *options, axdsp_session **session, axdsp_error *error)
{
    ax_error cause;
    ax_arena arena = {0};
    ax_importer importer = {&arena, &cause};
    ax_request request = {.call = AX_CALL_OPEN,
                          .open = {.pipeline = ax_import_pipeline(&importer, pipeline),
                                   .options = ax_import_options(&importer, options)}};
    axdsp_session_options given;
    AX_IMPORT_SIZED(&importer, axdsp_session_options, options, &given);
    /* Before a server hears of it, since a session that is opened takes its name from any other. */
    if (importer.status == AX_OK && given.threads > 1 && client && !client->calls->has_threads)
        importer.status = ax_error_no_threads(&cause);
    axdsp_status status = start(client, &request, importer.status, &cause, session, error);
    ax_arena_free(&arena);
    if (status == AXDSP_OK && (status = axdsp_set_threads(*session, given.threads, error)) != AXDSP_OK) {
        axdsp_close(*session, NULL);
        *session = NULL;
    }
    return status;
}

axdsp_status axdsp_resume(axdsp_client *client, const char *session_id, axdsp_session **session,
                          axdsp_error *error)
{
    ax_error cause;
    ax_request request = {
        AX_CALL_OPEN, {.session_id = ax_import_text(session_id)}, .open.kind = AX_OPEN_RESUME};
    return start(client, &request, AX_OK, &cause, session, error);
}

axdsp_status axdsp_restore(axdsp_client *client, axdsp_bytes snapshot, axdsp_session **session,
                           axdsp_error *error)
{
    ax_error cause;
    ax_request request = {AX_CALL_OPEN,
                          .open = {.kind = AX_OPEN_RESTORE, .restore.data = {snapshot.bytes, snapshot.size}}};
    return start(client, &request, ax_require(snapshot.bytes, "the snapshot", &cause), &cause, session,
                 error);
}
