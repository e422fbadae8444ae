/* The sessions command: the caller's sessions on a server. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "formats/common/table_view.h"

static json_t *json_of_names(axdsp_names names)
{
    json_t *list = json_array();
    for (size_t i = 0; i < names.count; i++)
        ax_json_append(&list, ax_json_text(names.items[i]));
    return list;
}

static json_t *json_of_session(const axdsp_session_summary *session)
{
    json_t *stages = json_array(), *outputs = json_array();
    for (size_t i = 0; i < session->stage_count; i++) {
        const axdsp_stage_summary *stage = &session->stages[i];
        ax_json_append(&stages,
                       json_pack("{ss ss so so sb so so sI}", "name", stage->name, "processor",
                                 stage->processor, "inputs", json_of_names(stage->inputs), "outputs",
                                 json_of_names(stage->outputs), "bypass", stage->bypass, "compute_seconds",
                                 ax_json_number(stage->compute_seconds), "sample_rate",
                                 ax_json_number(stage->sample_rate), "width", (json_int_t)stage->width));
    }
    for (size_t i = 0; i < session->output_count; i++)
        ax_json_append(&outputs, json_pack("{ss ss}", "name", session->outputs[i].name, "signal",
                                           session->outputs[i].signal));
    return json_pack("{ss so so so so so sI so so ss so sI}", "name", session->name, "inputs",
                     json_of_names(session->inputs), "stages", stages, "outputs", outputs, "age",
                     ax_json_number(session->age), "idle", ax_json_number(session->idle), "chunks",
                     (json_int_t)session->chunks, "chunk_rate", ax_json_number(session->chunk_rate), "load",
                     ax_json_number(session->load), "layout", session->layout, "sample_rate",
                     ax_json_number(session->sample_rate), "subscribers", (json_int_t)session->subscribers);
}

static void print_session(const axdsp_session_summary *session)
{
    printf("%s: %.0f s old, %" PRIu64 " chunks, %.0f a second, %.1f%% of a core, subscribers: %zu\n",
           *session->name ? ax_printable(session->name).text : "(no name)", session->age, session->chunks,
           session->chunk_rate, 100 * session->load, session->subscribers);
    if (*session->layout)
        printf("  %s at %.6g Hz\n", ax_printable(session->layout).text, session->sample_rate);
    for (size_t i = 0; i < session->stage_count; i++) {
        const axdsp_stage_summary *stage = &session->stages[i];
        printf("  %-28s", ax_printable(stage->name).text);
        if (stage->bypass)
            printf(" bypassed\n");
        else
            printf(" %9.1f us  %6zu wide at %.6g Hz\n", 1e6 * stage->compute_seconds, stage->width,
                   stage->sample_rate);
    }
}

static ax_status print_list(const axdsp_session_list *list, bool as_json, ax_error *error)
{
    if (as_json) {
        json_t *sessions = json_array();
        for (size_t i = 0; i < list->count; i++)
            ax_json_append(&sessions, json_of_session(list->items[i]));
        return ax_print_json(sessions, error);
    }
    if (list->count == 0)
        ax_say("there are no sessions");
    for (size_t i = 0; i < list->count; i++)
        print_session(list->items[i]);
    return AX_OK;
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    if (!ax_option_text(arguments, "server"))
        return ax_usage_error(error, "sessions needs --server");
    axdsp_client *client;
    AX_TRY(ax_connect(arguments, (axdsp_client_options){0}, &client, error));
    const axdsp_session_list *list;
    axdsp_error cause;
    ax_status status = axdsp_list_sessions(client, arguments->operand_count ? arguments->operands[0] : NULL,
                                           &list, &cause) == AXDSP_OK
                           ? print_list(list, ax_option_text(arguments, "json"), error)
                           : ax_adopt(cause.code, &cause, error);
    axdsp_disconnect(client);
    return status;
}

static const ax_option options[] = {
    {"json", AX_OPTION_SWITCH, NULL, "Print JSON, with the signals that join the stages."},
    {0},
};

const ax_command ax_sessions_command = {
    .name = "sessions",
    .synopsis = "[NAME] --server URL [OPTION]...",
    .summary = "List your sessions on a server",
    .description = "Lists the sessions of your token's subject, with each stage's time for a chunk and the "
                   "rate of its output.",
    .max_operands = 1,
    .groups = {{"Report", options}, {"Connection", ax_connection_options}},
    .examples = {{"See what is running", "axdsp sessions --server tcp://localhost:7420"}},
    .run = run,
};
