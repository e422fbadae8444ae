/* Every flag of axdsp-server. */
#include "flags.h"

#include "config.h"

#define FLAG(name, member, kind) name, offsetof(ax_config, member), kind
#define SWITCH(name, member) FLAG(name, member, AX_FLAG_SWITCH), NULL, NULL
#define COUNT(name, member) FLAG(name, member, AX_FLAG_COUNT), "N"
#define BYTES(name, member) FLAG(name, member, AX_FLAG_BYTES), "BYTES"
#define SECONDS(name, member) FLAG(name, member, AX_FLAG_NUMBER), "SECONDS"

#define KIB 1024.0
#define MIB (KIB * 1024)
#define GIB (MIB * 1024)
#define MOST_MEMORY (GIB * 1048576)
#define YEAR 31536000.0

static const ax_flag general[] = {
    {FLAG("listen", listen, AX_FLAG_LIST), "URL", "tcp://127.0.0.1:7420",
     "tcp://HOST:PORT, tls+tcp://HOST:PORT or ipc://PATH. Port 0 picks a free one."},
    {FLAG("admin", admin, AX_FLAG_TEXT), "HOST:PORT", NULL, "Serve health, metrics and the status page."},
    {COUNT("workers", workers), NULL, "Worker threads. By default, one for each usable CPU.", 1, 1024},
    {FLAG("simd", simd, AX_FLAG_SIMD), "LEVEL", "auto",
     "The instruction set: auto, baseline, avx2, avx512 or neon."},
    {SECONDS("drain-timeout", drain_timeout), "20", "How long SIGTERM waits for clients to leave.", 0, YEAR},
    {SWITCH("exit-on-eof", exit_on_eof),
     "Stop when standard input closes, and remove the ipc socket's directory if it is empty."},
    {FLAG("log-level", log_level, AX_FLAG_CHOICE), "debug|info|warning|error", "info",
     "The least that is logged."},
    {FLAG("log-format", log_format, AX_FLAG_CHOICE), "text|json", "text", "The form of a log line."},
    {COUNT("log-rate", log_rate), "20", "Lines a second for each kind of event; 0 for no limit.", 0, 1e9},
    {0},
};

static const ax_flag security[] = {
    {FLAG("tls-cert", tls_cert, AX_FLAG_TEXT), "FILE", NULL, "The certificate chain for tls+tcp, as PEM."},
    {FLAG("tls-key", tls_key, AX_FLAG_TEXT), "FILE", NULL, "Its private key."},
    {FLAG("tls-client-ca", tls_client_ca, AX_FLAG_TEXT), "FILE", NULL,
     "Require client certificates that these authorities signed."},
    {FLAG("token-key", token_keys, AX_FLAG_LIST), "FILE", NULL,
     "Require tokens that one of these public keys verifies."},
    {FLAG("token-audience", token_audience, AX_FLAG_TEXT), "NAME", "axdsp",
     "The audience that a token must name."},
    {FLAG("snapshot-key", snapshot_keys, AX_FLAG_LIST), "FILE", NULL,
     "Seal snapshots with the first key, and accept any of them."},
    {SWITCH("insecure", insecure), "Listen beyond loopback without TLS or authentication."},
    {0},
};

static const ax_flag session_limits[] = {
    {COUNT("max-sessions", max_sessions), "1024", "Sessions at once.", 1, 1e6},
    {COUNT("max-sessions-per-subject", max_sessions_per_subject), "256", "Sessions of one token subject.", 1,
     1e6},
    {BYTES("max-memory", max_memory), NULL,
     "All sessions and buffers. By default, three quarters of the cgroup's or machine's memory.", MIB,
     MOST_MEMORY},
    {BYTES("max-subject-memory", max_subject_memory), NULL,
     "The sessions of one token subject. By default, half of --max-memory.", 64 * KIB, MOST_MEMORY},
    {BYTES("max-session-memory", max_session_memory), "256MiB",
     "One session, with its cached replies and the request that it is running.", 64 * KIB, MOST_MEMORY},
    {COUNT("max-stages", max_stages), "128", "Stages in a pipeline.", 1, 4096},
    {BYTES("max-pipeline-bytes", max_pipeline_bytes), "64KiB", "A pipeline's text.", 1, GIB},
    {COUNT("max-streams", max_streams), "256", "A session's max_streams.", 1, 65536},
    {COUNT("max-window", max_window), "1024", "A session's window.", 1, 65536},
    {FLAG("max-work", max_work, AX_FLAG_NUMBER), "N", "2e10", "Multiply-adds that one request may cost.", 1,
     1e18},
    {SECONDS("max-idle-timeout", max_idle_timeout), "3600", "A session's idle_timeout.", 0.001, YEAR},
    {0},
};

static const ax_flag connection_limits[] = {
    {COUNT("max-connections", max_connections), "4096", "Connections at once.", 1, 1e6},
    {COUNT("max-connections-per-subject", max_connections_per_subject), "1024",
     "Connections of one token subject.", 1, 1e6},
    {COUNT("max-calls", max_calls), "128", "gRPC calls at once on one connection.", 1, 65536},
    {BYTES("max-header-bytes", max_header_bytes), "16KiB", "The metadata of one gRPC call.", KIB, MIB},
    {COUNT("max-control-rate", max_control_rate), "1000",
     "HTTP/2 resets, pings and the like, a second on one connection.", 1, 1e9},
    {BYTES("max-message-bytes", max_message_bytes), "16MiB", "A request or a reply.", 4 * KIB, GIB / 2},
    {BYTES("max-discard-bytes", max_discard_bytes), "1GiB",
     "An oversize request up to this gets an error; a larger one ends its connection.", 4 * KIB, MOST_MEMORY},
    {COUNT("max-pending-requests", max_pending_requests), "64",
     "Unanswered requests at which a connection or call is no longer read.", 1, 65536},
    {BYTES("max-pending-bytes", max_pending_bytes), "8MiB", "Their size, with their replies, likewise.", KIB,
     MOST_MEMORY},
    {SECONDS("handshake-timeout", handshake_timeout), "10", "For TLS and the protocol's greeting.", 0.001,
     YEAR},
    {SECONDS("connection-timeout", connection_timeout), "600", "For a connection that does nothing.", 0.001,
     YEAR},
    {SECONDS("read-timeout", read_timeout), "60", "For the rest of a message that has begun.", 0.001, YEAR},
    {SECONDS("write-timeout", write_timeout), "60", "For a client that accepts no bytes.", 0.001, YEAR},
    {0},
};

const ax_flag_group ax_flag_groups[] = {
    {"General", general},
    {"Security", security},
    {"Limits on sessions", session_limits, .holds_limits = true},
    {"Limits on connections", connection_limits, .holds_limits = true},
    {0},
};
