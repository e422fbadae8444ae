/* Starts a host, and answers the calls that need no session. */
#include "host/host.h"

#include <math.h>
#include <sodium.h>
#include <sys/utsname.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include "base/text.h"
#include "host/checksum.h"
#include "host/registry.h"

#define DEFAULT_IDLE_SECONDS 300.0

/* What GetServerInfo lists. A client sends nothing newer than the first release unless it is named here. */
static const char *const known_calls[] = {
    "open",          "process",    "update",           "reset",
    "snapshot",      "read_state", "load_state",       "ping",
    "close",         "check",      "list_processors",  "get_server_info",
    "finish",        "fit",        "read_calibration", "load_calibration",
    "list_sessions", "subscribe"};
static const char *const known_options[] = {
    "on_layout_change", "gap_tolerance", "on_gap",       "rate_tolerance",   "non_finite", "max_streams",
    "streaming_dims",   "window",        "idle_timeout", "reply_layout_ids", "updates",    "keep_calibration",
    "channels",         "name"};

static void name_numerics(ax_host *host)
{
    struct utsname system;
    ax_text_format(host->numerics_id, sizeof host->numerics_id, AX_VERSION "-%s-%s",
                   uname(&system) == 0 ? system.machine : "unknown",
                   ax_simd_fuses(host->engine.simd) ? "fma" : "nofma");
#ifdef __GLIBC__
    ax_text_append(host->numerics_id, sizeof host->numerics_id, "-glibc%s", gnu_get_libc_version());
#endif
}

ax_status ax_host_start(ax_host *host, ax_plugin_request plugins, ax_error *error)
{
    host->engine.catalog = ax_registry();
    name_numerics(host);
    ax_checksum_prepare();
    if (sodium_init() < 0)
        return ax_error_set(error, AX_INTERNAL, "sodium", "libsodium could not start");
    return ax_plugins_load(&host->plugins, plugins, &host->engine.catalog, error);
}

void ax_host_stop(ax_host *host)
{
    ax_plugins_unload(&host->plugins);
}

ax_status ax_host_check_name(const char *name, ax_error *error)
{
    size_t length = 0;
    while ((unsigned char)name[length] >= ' ' && name[length] != 0x7f)
        length++;
    if (name[length] || length > AX_MAX_SESSION_NAME)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "a session's name may have up to %d bytes, and no control character",
                            AX_MAX_SESSION_NAME);
    return AX_OK;
}

ax_status ax_host_settle_options(const ax_host *host, ax_session_options *options, ax_error *error)
{
    AX_TRY(ax_host_check_name(options->name ? options->name : "", error));
    if (!(options->idle_timeout >= 0))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "idle_timeout is %g, but must be a positive number of seconds",
                            options->idle_timeout);
    if (options->window > host->max_window)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "window_limit",
                            "window is %u, but this server allows %zu at most (--max-window)",
                            options->window, host->max_window);
    options->window += options->window == 0;
    double wanted = options->idle_timeout > 0 ? options->idle_timeout : DEFAULT_IDLE_SECONDS;
    options->idle_timeout = fmin(wanted, host->max_idle_timeout);
    return AX_OK;
}

ax_status ax_host_note_unknown_options(const ax_unknown_options *unknown, ax_transaction *transaction,
                                       const ax_notice **notices, size_t *count)
{
    if (!unknown->count)
        return AX_OK;
    ax_arena *arena = transaction->arena;
    ax_error *error = transaction->error;
    ax_notice *all = ax_arena_alloc(arena, *count + unknown->count, sizeof *all, error);
    if (!all)
        return error->code;
    for (size_t i = 0; i < *count; i++)
        all[i] = (*notices)[i];
    *notices = all;
    for (size_t i = 0; i < unknown->count; i++) {
        ax_notice *notice = &all[(*count)++];
        *notice = (ax_notice){
            "unknown_option", "",
            ax_arena_format(arena, error,
                            "field %u of SessionOptions has no effect, since axdsp %s does not know it",
                            unknown->fields[i], AX_VERSION)};
        if (!notice->message)
            return error->code;
        AX_TRY(ax_map_set(arena, &notice->values, "field",
                          (ax_value){AX_VALUE_INTEGER, .integer = unknown->fields[i]}, error));
    }
    return AX_OK;
}

static ax_status check(const ax_host *host, ax_budget *budget, const ax_check_request *request,
                       ax_transaction *transaction, ax_check_report *report)
{
    ax_session_options options = request->options;
    AX_TRY(ax_host_settle_options(host, &options, transaction->error));
    ax_engine_host allowed = host->engine;
    allowed.budget = budget;
    AX_TRY(ax_engine_check(&allowed, &request->pipeline, request->inputs, request->input_count, transaction,
                           report));
    return ax_host_note_unknown_options(&request->unknown_options, transaction, &report->notices,
                                        &report->notice_count);
}

ax_status ax_host_answer(const ax_host *host, ax_budget *budget, const ax_request *request,
                         ax_transaction *transaction, ax_response *response)
{
    *response = (ax_response){.call = request->call};
    switch (request->call) {
    case AX_CALL_CHECK:
        return check(host, budget, &request->check, transaction, &response->check);
    case AX_CALL_LIST_PROCESSORS:
        return ax_catalog_describe(host->engine.catalog, request->processor_name, transaction->arena,
                                   &response->processors.items, &response->processors.count,
                                   transaction->error);
    case AX_CALL_GET_SERVER_INFO:
        response->server_info = (ax_server_info){.version = AX_VERSION,
                                                 .numerics_id = host->numerics_id,
                                                 .simd = ax_simd_name(host->engine.simd),
                                                 .calls = {AX_COUNT(known_calls), known_calls},
                                                 .options = {AX_COUNT(known_options), known_options}};
        return AX_OK;
    default:
        return ax_error_set(transaction->error, AX_INTERNAL, "wrong_call", "call %d needs a session",
                            (int)request->call);
    }
}
