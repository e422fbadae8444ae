/* The health command: one question to a running server, for scripts and container probes. */
#include <math.h>
#include <nng/nng.h>
#include <stdio.h>
#include <string.h>
/* This one needs nng.h before it. */
#include <nng/supplemental/http/http.h>

#include "base/text.h"
#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "formats/common/system.h"
#include "formats/common/table_view.h"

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

static int await(nng_aio *operation)
{
    nng_aio_wait(operation);
    return nng_aio_result(operation);
}

/* Step by step, because nng_http_client_transact of nng 1.5 uses its client after it has reported the end. */
static int exchange(nng_http_client *client, nng_http_req *request, nng_http_res *response,
                    nng_aio *operation)
{
    nng_http_client_connect(client, operation);
    int failure = await(operation);
    if (failure)
        return failure;
    nng_http_conn *connection = nng_aio_get_output(operation, 0);
    nng_http_conn_write_req(connection, request, operation);
    if (!(failure = await(operation))) {
        nng_http_conn_read_res(connection, response, operation);
        failure = await(operation);
    }
    nng_http_conn_close(connection);
    return failure;
}

/* Returns 0 and the HTTP status of the answer, or else nng's error. */
static int get_page(const char *address, double timeout_seconds, unsigned *http_status)
{
    nng_url *url = NULL;
    nng_http_client *client = NULL;
    nng_http_req *request = NULL;
    nng_http_res *response = NULL;
    nng_aio *operation = NULL;
    int failure;
    if (!(failure = nng_url_parse(&url, address)) && !(failure = nng_http_client_alloc(&client, url)) &&
        !(failure = nng_http_req_alloc(&request, url)) && !(failure = nng_http_res_alloc(&response)) &&
        !(failure = nng_aio_alloc(&operation, NULL, NULL))) {
        nng_aio_set_timeout(operation, (nng_duration)fmin(ceil(1000 * timeout_seconds), INT32_MAX));
        failure = exchange(client, request, response, operation);
        *http_status = nng_http_res_get_status(response);
        nng_aio_free(operation);
    }
    if (client)
        nng_http_client_free(client);
    if (response)
        nng_http_res_free(response);
    if (request)
        nng_http_req_free(request);
    nng_url_free(url);
    return failure;
}

static ax_status probe_admin(const char *address, double timeout_seconds, ax_error *error)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || strchr(address, '/'))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_address",
                            "--admin must be HOST:PORT, not \"%s\"", address);
    char url[400];
    unsigned http_status = 0;
    ax_text_format(url, sizeof url, "http://%s/readyz", address);
    int failure = get_page(url, timeout_seconds, &http_status);
    nng_fini();
    if (failure)
        return ax_error_set(error, AX_UNAVAILABLE, "unreachable", "%s: %s", address, nng_strerror(failure));
    if (http_status != NNG_HTTP_STATUS_OK)
        return ax_error_set(error, AX_UNAVAILABLE, "not_ready", "the server is not ready: /readyz gave %u",
                            http_status);
    return AX_OK;
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    const char *admin = ax_option_text(arguments, "admin");
    if (admin && !ax_option_text(arguments, "server") && !ax_option_text(arguments, "json")) {
        AX_TRY(probe_admin(admin, ax_option_number(arguments, "timeout", TIMEOUT_SECONDS), error));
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
