/* The server's settings, from flags and AXDSP_* variables. docs/server.md explains each. */
#ifndef AX_PLATFORM_CONFIG_H
#define AX_PLATFORM_CONFIG_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

#include "array/simd.h"
#include "usage/arguments.h"

/* Constant once parsed. Text that was not given is NULL, times are seconds, and no limit is 0. */
typedef struct {
    ax_option_list listen; /* URLs; empty only if there are lanes */
    const char *admin;     /* HOST:PORT */
    size_t workers;
    const char *simd_name;
    ax_simd simd; /* what that name means on this CPU */
    bool exit_on_eof;
    int log_level;   /* 0 to 3: debug, info, warning, error */
    int log_format;  /* 0 for text, 1 for JSON */
    size_t log_rate; /* lines a second */

    ax_option_list lanes; /* URLs */
    double spin;
    const char *lane_cpu_list;
    cpu_set_t lane_cpus; /* what that list says; empty without one */
    size_t realtime;     /* a SCHED_FIFO priority, or 0 */
    bool lock_memory;

    ax_option_list plugins, plugin_options;

    const char *tls_cert, *tls_key, *tls_client_ca;
    ax_option_list token_keys, snapshot_keys; /* files */
    const char *token_audience;
    bool insecure;

    size_t max_connections, max_lanes;
    size_t max_connections_per_subject;
    size_t max_calls;            /* gRPC calls at once on one connection */
    size_t max_header_bytes;     /* of one gRPC call's metadata */
    size_t max_control_rate;     /* HTTP/2 resets, pings and the like, a second on one connection */
    size_t max_message_bytes;    /* in either direction */
    size_t max_discard_bytes;    /* an oversize request up to this is answered; beyond, the connection ends */
    size_t max_pending_requests; /* whose replies have not left, on one nng connection or gRPC call */
    size_t max_pending_bytes;    /* of those requests and replies; reading stops at or past this */
    double handshake_timeout;    /* for TLS and the protocol's greeting */
    double connection_timeout;   /* with no request pending and no byte received */
    double read_timeout;         /* for the rest of a message that has begun */
    double write_timeout;        /* for a peer that accepts no bytes */
    double drain_timeout;

    size_t max_sessions, max_sessions_per_subject;
    size_t max_subscriptions, max_subscriptions_per_subject, max_queue_bytes;
    size_t max_memory, max_subject_memory, max_session_memory; /* bytes */
    size_t max_stages, max_pipeline_bytes, max_streams, max_window;
    double max_work;         /* operations in one request */
    double max_idle_timeout; /* of a session */

    bool wants_help, wants_version;
    ax_arena arena; /* holds what was copied from the environment */
} ax_config;

#endif
