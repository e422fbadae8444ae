/* What a client's sessions share. */
#ifndef AX_CLIENT_CLIENT_H
#define AX_CLIENT_CLIENT_H

#include <pthread.h>

#include "channel.h"
#include "private_server.h"

struct axdsp_client {
    atomic_size_t references; /* the handle, and each session */

    /* These never change. Of the options' text, only tls_server_name is kept. */
    ax_arena arena;
    axdsp_client_options options; /* with defaults filled in, but for replay_bytes */
    size_t address_count;
    const ax_address *addresses;
    ax_tls_context *tls;
    ax_private_server server;

    atomic_size_t preferred; /* the address that answered last */

    pthread_mutex_t token_mutex;
    char *token;
    atomic_uint token_version; /* 0 until there is a token */

    /* For the calls that need no session. */
    ax_channel channel;
    ax_result result;
};

void ax_client_release(axdsp_client *client);

/* If the token has changed since `*version`, updates that and gives a copy in the arena. */
AX_MUST_CHECK ax_status ax_client_newer_token(axdsp_client *client, unsigned *version, ax_arena *arena,
                                              const char **token, ax_error *error);

/* Whether another attempt, here or on another replica, may succeed. */
bool ax_failure_may_pass(const ax_error *error);

/* Connects the channel to each address in turn, from `first`, and calls `attempt` there, until that succeeds
 * or fails for good. It goes round again, with back-off, until `deadline`, which may have passed already. */
typedef ax_status ax_attempt(void *context, ax_error *error);
AX_MUST_CHECK ax_status ax_client_try_addresses(ax_channel *channel, size_t first, double deadline,
                                                ax_attempt *attempt, void *context, ax_error *error);

#endif
