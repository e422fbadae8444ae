/* Every flag of axdsp-server, and the rules that span several. */
#include "platform/flags.h"

#include <string.h>

#include "base/machine.h"
#include "link/url.h"
#include "platform/realtime.h"

/* A number's row ends with its least and its greatest value, after the help. */
#define FLAG(name, member, kind, argument) name, kind, argument, .offset = offsetof(ax_config, member)
#define SWITCH(name, member) FLAG(name, member, AX_OPTION_SWITCH, NULL)
#define COUNT(name, member) FLAG(name, member, AX_OPTION_COUNT, "N")
#define BYTES(name, member) FLAG(name, member, AX_OPTION_BYTES, "BYTES")
#define SECONDS(name, member) FLAG(name, member, AX_OPTION_NUMBER, "SECONDS")
#define URLS(name, member) FLAG(name, member, AX_OPTION_NAME, "URL"), .repeats = true
#define FILES(name, member) FLAG(name, member, AX_OPTION_FILE, "FILE"), .repeats = true

#define KIB 1024.0
#define MIB (KIB * 1024)
#define GIB (MIB * 1024)
#define MOST_MEMORY (GIB * 1048576)
#define YEAR 31536000.0

static const char default_url[] = "tcp://127.0.0.1:7420";

static const ax_option general[] = {
    {URLS("listen", listen), .preset = default_url,
     .help = "tcp://HOST:PORT, tls+tcp://HOST:PORT or ipc://PATH. Port 0 picks a free one."},
    {FLAG("admin", admin, AX_OPTION_NAME, "HOST:PORT"), .help = "Serve health, metrics and the status page."},
    {COUNT("workers", workers), .help = "Worker threads. By default, one for each usable CPU.", 1, 1024},
    {FLAG("simd", simd_name, AX_OPTION_NAME, "LEVEL"), .preset = "auto",
     .help = "The instruction set: auto, baseline, avx2, avx512 or neon."},
    {FILES("plugin", plugins),
     .help = "Add the stages of a plug-in: a file, or the name of one that comes with axdsp, such as onnx."},
    {FLAG("plugin-option", plugin_options, AX_OPTION_NAME, "NAME=VALUE"), .repeats = true,
     .help = "An option for a plug-in, such as models=FOLDER for onnx."},
    {SECONDS("drain-timeout", drain_timeout), .preset = "20",
     .help = "How long SIGTERM waits for clients to leave.", 0, YEAR},
    {SWITCH("exit-on-eof", exit_on_eof),
     .help = "Stop when standard input closes, and remove the ipc socket's directory if it is empty."},
    {FLAG("log-level", log_level, AX_OPTION_CHOICE, "debug|info|warning|error"), .preset = "info",
     .help = "The least that is logged."},
    {FLAG("log-format", log_format, AX_OPTION_CHOICE, "text|json"), .preset = "text",
     .help = "The form of a log line."},
    {COUNT("log-rate", log_rate), .preset = "20",
     .help = "Lines a second for each kind of event; 0 for no limit.", 0, 1e9},
    {0},
};

static const ax_option closed_loops[] = {
    {URLS("lane", lanes),
     .help = "Like --listen, but each connection gets a thread of its own, for the shortest round trips. "
             "With a lane, --listen has no default."},
    {SECONDS("spin", spin), .preset = "0",
     .help = "How long a lane polls for the next request before it sleeps.", 0, 60},
    {FLAG("lane-cpus", lane_cpu_list, AX_OPTION_NAME, "LIST"),
     .help = "Pin each lane to one of these CPUs, such as 2 or 2,4-7."},
    {FLAG("realtime", realtime, AX_OPTION_COUNT, "PRIORITY"),
     .help = "Run lanes under SCHED_FIFO at this priority.", 1, 99},
    {SWITCH("lock-memory", lock_memory), .help = "Keep all of the server's memory in RAM."},
    {0},
};

static const ax_option security[] = {
    {FLAG("tls-cert", tls_cert, AX_OPTION_FILE, "FILE"),
     .help = "The certificate chain for tls+tcp, as PEM."},
    {FLAG("tls-key", tls_key, AX_OPTION_FILE, "FILE"), .help = "Its private key."},
    {FLAG("tls-client-ca", tls_client_ca, AX_OPTION_FILE, "FILE"),
     .help = "Require client certificates that these authorities signed."},
    {FILES("token-key", token_keys), .help = "Require tokens that one of these public keys verifies."},
    {FLAG("token-audience", token_audience, AX_OPTION_NAME, "NAME"), .preset = "axdsp",
     .help = "The audience that a token must name."},
    {FILES("snapshot-key", snapshot_keys),
     .help = "Seal snapshots with the first key, and accept any of them."},
    {SWITCH("insecure", insecure), .help = "Listen beyond loopback without TLS or authentication."},
    {0},
};

static const ax_option session_limits[] = {
    {COUNT("max-sessions", max_sessions), .preset = "1024", .help = "Sessions at once.", 1, 1e6},
    {COUNT("max-sessions-per-subject", max_sessions_per_subject), .preset = "256",
     .help = "Sessions of one token subject.", 1, 1e6},
    {BYTES("max-memory", max_memory),
     .help = "All sessions and buffers. By default, three quarters of the cgroup's or machine's memory.", MIB,
     MOST_MEMORY},
    {BYTES("max-subject-memory", max_subject_memory),
     .help = "The sessions and messages of one token subject. By default, half of --max-memory.", 64 * KIB,
     MOST_MEMORY},
    {BYTES("max-session-memory", max_session_memory), .preset = "256MiB",
     .help = "One session, with its cached replies and the working memory of its first chunk. Later "
             "chunks may work in three times as much.",
     64 * KIB, MOST_MEMORY},
    {COUNT("max-subscriptions", max_subscriptions), .preset = "256", .help = "Subscriptions.", 1, 65536},
    {COUNT("max-subscriptions-per-subject", max_subscriptions_per_subject), .preset = "64",
     .help = "Subscriptions of one token subject.", 1, 65536},
    {BYTES("max-queue-bytes", max_queue_bytes), .preset = "256MiB",
     .help = "What may wait for one subscriber. It is also held to a quarter of --max-subject-memory.",
     4 * KIB, MOST_MEMORY},
    {COUNT("max-stages", max_stages), .preset = "128", .help = "Stages in a pipeline.", 1, 4096},
    {BYTES("max-pipeline-bytes", max_pipeline_bytes), .preset = "64KiB", .help = "A pipeline's text.", 1,
     GIB},
    {COUNT("max-streams", max_streams), .preset = "256", .help = "A session's max_streams.", 1, 65536},
    {COUNT("max-window", max_window), .preset = "1024", .help = "A session's window.", 1, 65536},
    {FLAG("max-work", max_work, AX_OPTION_NUMBER, "N"), .preset = "2e10",
     .help = "Multiply-adds that one request may cost.", 1, 1e18},
    {SECONDS("max-idle-timeout", max_idle_timeout), .preset = "3600", .help = "A session's idle_timeout.",
     0.001, YEAR},
    {0},
};

static const ax_option connection_limits[] = {
    {COUNT("max-connections", max_connections), .preset = "4096", .help = "Connections at once.", 1, 1e6},
    {COUNT("max-connections-per-subject", max_connections_per_subject), .preset = "1024",
     .help = "Connections of one token subject.", 1, 1e6},
    {COUNT("max-lanes", max_lanes), .preset = "64", .help = "Connections at once on --lane listeners.", 1,
     4096},
    {COUNT("max-calls", max_calls), .preset = "128", .help = "gRPC calls at once on one connection.", 1,
     65536},
    {BYTES("max-header-bytes", max_header_bytes), .preset = "16KiB", .help = "The metadata of one gRPC call.",
     KIB, MIB},
    {COUNT("max-control-rate", max_control_rate), .preset = "1000",
     .help = "HTTP/2 resets, pings and the like, a second on one connection.", 1, 1e9},
    {BYTES("max-message-bytes", max_message_bytes), .preset = "128MiB", .help = "A request or a reply.",
     4 * KIB, GIB / 2},
    {BYTES("max-discard-bytes", max_discard_bytes), .preset = "1GiB",
     .help = "An oversize request up to this gets an error; a larger one ends its connection.", 4 * KIB,
     MOST_MEMORY},
    {COUNT("max-pending-requests", max_pending_requests), .preset = "64",
     .help = "Unanswered requests at which a connection or call is no longer read.", 1, 65536},
    {BYTES("max-pending-bytes", max_pending_bytes), .preset = "8MiB",
     .help = "Their size, with their replies, likewise.", KIB, MOST_MEMORY},
    {SECONDS("handshake-timeout", handshake_timeout), .preset = "10",
     .help = "For TLS and the protocol's greeting.", 0.001, YEAR},
    {SECONDS("connection-timeout", connection_timeout), .preset = "600",
     .help = "For a connection that does nothing.", 0.001, YEAR},
    {SECONDS("read-timeout", read_timeout), .preset = "60",
     .help = "For the rest of a message that has begun.", 0.001, YEAR},
    {SECONDS("write-timeout", write_timeout), .preset = "60", .help = "For a client that accepts no bytes.",
     0.001, YEAR},
    {0},
};

const ax_command ax_server_command = {
    .name = "axdsp-server",
    .synopsis = "[FLAG]...",
    .summary = "run signal-processing pipelines for nng and gRPC clients",
    .description = "Serves both protocols on one port, and prints \"listening on URL\" for each address once "
                   "it is ready.",
    .groups = {{"General", general},
               {"Closed loops", closed_loops},
               {"Security", security},
               {"Limits on sessions", session_limits},
               {"Limits on connections", connection_limits}},
    .sections = {{"Environment", "Every flag is also a variable: --max-sessions is AXDSP_MAX_SESSIONS. The "
                                 "variable of a flag that may be repeated is a list with commas."},
                 {"Signals", "SIGTERM drains the server, and a second one stops it at once. SIGHUP reloads "
                             "keys and certificates."}},
    .variable_prefix = "AXDSP_",
    .last_wins = true,
};

/* Sets *has_tls if any of the URLs uses it. */
static ax_status check_listeners(const ax_config *config, const char *flag, const ax_option_list *urls,
                                 bool *has_tls, ax_error *error)
{
    bool authenticates = config->token_keys.count || config->tls_client_ca;
    for (size_t index = 0; index < urls->count; index++) {
        const char *text = urls->items[index];
        ax_url url;
        /* tcp://:PORT would mean every interface, so it gets the advice below. */
        if (ax_url_parse(text, AX_URL_TO_LISTEN, &url, error) != AX_OK && !strstr(text, "tcp://:"))
            return ax_error_prefix(error, "%s: ", flag);
        *has_tls |= url.is_tls;
        if (url.is_tls && !(config->tls_cert && config->tls_key))
            return ax_usage_error(error, "%s %s needs --tls-cert and --tls-key", flag, text);
        if (!config->insecure && !ax_url_is_local(&url) && !(url.is_tls && authenticates))
            return ax_usage_error(error,
                                  "%s %s is not on loopback, so it needs TLS (tls+tcp://, --tls-cert, "
                                  "--tls-key) and authentication (--token-key or --tls-client-ca), or else "
                                  "--insecure",
                                  flag, text);
    }
    return AX_OK;
}

ax_status ax_config_parse(ax_config *config, char **words, ax_error *error)
{
    *config = (ax_config){0};
    ax_arguments arguments;
    AX_TRY(ax_parse_arguments(&ax_server_command, words, &config->arena, &arguments, error));
    config->wants_help = arguments.wants_help;
    config->wants_version = arguments.wants_version;
    if (config->wants_help || config->wants_version)
        return AX_OK;
    AX_TRY(ax_store_options(&arguments, config, error));
    if (ax_simd_parse(config->simd_name, &config->simd, error) != AX_OK)
        return ax_error_prefix(error, "--simd: ");
    if (!config->workers)
        config->workers = ax_machine_cpus("");
    if (!config->max_memory)
        config->max_memory = ax_machine_memory("") / 4 * 3;
    if (!config->max_subject_memory)
        config->max_subject_memory = config->max_memory / 2;
    if (config->lane_cpu_list)
        AX_TRY(ax_realtime_parse_cpus(config->lane_cpu_list, &config->lane_cpus, error));
    if (config->lanes.count && config->listen.items[0] == default_url)
        config->listen.count = 0;
    bool has_tls = false;
    AX_TRY(check_listeners(config, "--lane", &config->lanes, &has_tls, error));
    AX_TRY(check_listeners(config, "--listen", &config->listen, &has_tls, error));
    if (!has_tls && (config->tls_cert || config->tls_key || config->tls_client_ca))
        return ax_usage_error(
            error, "the --tls flags would protect nothing: no --listen or --lane URL is tls+tcp://");
    return AX_OK;
}

void ax_config_free(ax_config *config)
{
    ax_arena_free(&config->arena);
}

ax_status ax_config_limits(const ax_config *config, ax_arena *arena, ax_map *limits, ax_error *error)
{
    *limits = (ax_map){0};
    AX_EACH_OPTION (&ax_server_command, group, flag) {
        if (group->options != session_limits && group->options != connection_limits)
            continue;
        const void *field = (const char *)config + flag->offset;
        ax_value value = {.kind = flag->kind == AX_OPTION_NUMBER ? AX_VALUE_NUMBER : AX_VALUE_INTEGER};
        if (value.kind == AX_VALUE_NUMBER)
            value.number = *(const double *)field;
        else
            value.integer = (int64_t) * (const size_t *)field;
        AX_TRY(ax_map_set(arena, limits, flag->name, value, error));
    }
    return AX_OK;
}
