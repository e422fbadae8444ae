/* What a program allows its sessions, and the calls that need no session. The server and the embedded
 * library each have a host, and reach the engine only through it, so a session behaves alike in both.
 *
 * Requests and responses are the plain structs of codec/messages.h. A response lies in the transaction's
 * arena and may point into a session, so it must be used before the transaction ends. */
#ifndef AX_HOST_HOST_H
#define AX_HOST_HOST_H

#include "codec/messages.h"
#include "engine/engine.h"
#include "host/plugin/loader.h"
#include "host/registry.h"

/* The program sets the limits and calls ax_host_start. After that it is constant, and any thread may use
 * it. */
typedef struct {
    ax_engine_host engine; /* but for `budget` and `on_stage`, which are a session's own */
    size_t max_window;
    double max_idle_timeout;

    ax_plugins plugins;
    char numerics_id[96]; /* all that the bits of an output depend on, such as 1.0.0-x86_64-fma-glibc2.36 */
} ax_host;

/* Stop it whatever the result, once its last session is closed. A zeroed host may be stopped too. */
AX_MUST_CHECK ax_status ax_host_start(ax_host *host, ax_plugin_request plugins, ax_error *error);
void ax_host_stop(ax_host *host);

enum {
    AX_MAX_SESSION_NAME = 128 /* bytes */
};

AX_MUST_CHECK ax_status ax_host_check_name(const char *name, ax_error *error);

/* Checks the options that are not the engine's business, and fills in their defaults. */
AX_MUST_CHECK ax_status ax_host_settle_options(const ax_host *host, ax_session_options *options,
                                               ax_error *error);

/* Adds a notice for each option that a request set and this release does not know. */
AX_MUST_CHECK ax_status ax_host_note_unknown_options(const ax_unknown_options *unknown,
                                                     ax_transaction *transaction, const ax_notice **notices,
                                                     size_t *count);

/* Answers check, list_processors and get_server_info; the last one's `workers` and `limits` are left to
 * the caller. `budget` stands for a session's while a pipeline is checked. */
AX_MUST_CHECK ax_status ax_host_answer(const ax_host *host, ax_budget *budget, const ax_request *request,
                                       ax_transaction *transaction, ax_response *response);

#endif
