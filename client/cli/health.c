/* The health command: one question to a running server, for scripts and container probes. */
#include <stdio.h>

#include "admin_probe.h"
#include "console.h"
#include "formats/common/system.h"
#include "formats/common/table_view.h"
#include "options.h"

enum {
    TIMEOUT_SECONDS = 3
};

static const char *const default_address = "tcp://127.0.0.1:7420";

/* A server that asks for a token has shown that it is alive, unless it has turned down one that we gave. */
static ax_status probe(const ax_arguments *arguments, axdsp_client *client, ax_error *error)
{
    const axdsp_server_info *info = NULL;
    axdsp_error failure;
    bool draining = false,
         has_token = ax_option_text(arguments, "token") || ax_option_text(arguments, "token-file");
    double began = ax_now();
    axdsp_status status = axdsp_ping(client, &draining, &failure);
    double round_trip = ax_now() - began;
    if (status == AXDSP_OK)
        status = axdsp_get_server_info(client, &info, &failure);
    if (status != AXDSP_UNAUTHENTICATED || has_token)
        AX_TRY(ax_adopt(status, &failure, error));
    const char *state = draining ? "draining" : info ? "serving" : "alive";
    if (ax_option_text(arguments, "json")) {
        json_t *server =
            info ? json_pack("{so so so sI so}", "version", ax_json_text(info->version), "numerics_id",
                             ax_json_text(info->numerics_id), "simd", ax_json_text(info->simd), "workers",
                             (json_int_t)info->workers, "limits", ax_json_map(info->limits))
                 : json_null();
        AX_TRY(ax_print_json(
            json_pack("{ss sf so}", "status", state, "round_trip_seconds", round_trip, "server", server),
            error));
    } else if (info) {
        printf("%s: axdsp-server %s, %s, %u workers, answered in %.2f ms\n", state, info->version, info->simd,
               info->workers, 1000 * round_trip);
    } else {
        printf("%s: it needs a token to say more\n", state);
    }
    return draining ? ax_error_set(error, AX_UNAVAILABLE, "draining", "the server is stopping") : AX_OK;
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    const char *admin = ax_option_text(arguments, "admin");
    if (admin && !ax_option_text(arguments, "server") && !ax_option_text(arguments, "json")) {
        AX_TRY(ax_probe_admin(admin, ax_option_number(arguments, "timeout", TIMEOUT_SECONDS), error));
        puts("serving");
        return AX_OK;
    }
    axdsp_client_options defaults = {
        .addresses = {1, &default_address}, .timeout = TIMEOUT_SECONDS, .recovery = AXDSP_RECOVER_NONE};
    axdsp_client *client;
    AX_TRY(ax_connect(arguments, defaults, &client, error));
    ax_status status = probe(arguments, client, error);
    axdsp_disconnect(client);
    return status;
}

static const ax_option options[] = {
    {"json", AX_OPTION_SWITCH, NULL, "Print the answer as JSON, with the server's limits."},
    {"admin", AX_OPTION_TEXT, "HOST:PORT",
     "Ask this admin port instead, which needs neither TLS nor a token. --server and --json override it.",
     .variable = "AXDSP_ADMIN"},
    {0},
};

const ax_command ax_health_command = {
    .name = "health",
    .synopsis = "[--server URL] [OPTION]...",
    .summary = "Ask whether a server is serving",
    .description =
        "Exits with 0 if the server answers within 3 seconds and is not stopping, and otherwise with "
        "1. It starts no server of its own: the default address is tcp://127.0.0.1:7420.",
    .groups = {{"Options", options}, {"Connection", ax_connection_options}},
    .examples = {{"Probe a server", "axdsp health --server tcp://dsp.example.org:7420"}},
    .run = run,
};
