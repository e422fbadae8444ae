/* What a remote client's sessions share: the servers, and how to reach them. */
#ifndef AX_CLIENT_REMOTE_REPLICAS_H
#define AX_CLIENT_REMOTE_REPLICAS_H

#include "axdsp.h"
#include "remote/connection.h"
#include "remote/private_server.h"

/* The lists among a client's options, in their internal forms. */
typedef struct {
    ax_names addresses, server_arguments;
    ax_map limits;
} ax_remote_lists;

typedef struct {
    ax_address address;
    _Atomic double shunned_until; /* it has not answered, and is tried last until then */
} ax_replica;

typedef struct {
    atomic_size_t references; /* the client, and each session */

    /* These never change. */
    ax_arena arena;
    axdsp_client_options
        options; /* with defaults filled in, but for replay_bytes; its text and lists are gone */
    ax_connection_settings settings;
    size_t count;
    ax_replica *items;
    ax_private_server server;

    atomic_size_t preferred; /* the position of the one that answered last */

    char *token;               /* under ax_fork_lock */
    atomic_uint token_version; /* 0 until there is a token */
} ax_replicas;

/* Starts a private server if there is no address. NULL on failure. */
AX_MUST_CHECK ax_replicas *ax_replicas_new(const axdsp_client_options *options, const ax_remote_lists *lists,
                                           ax_error *error);
void ax_replicas_release(ax_replicas *replicas);

AX_MUST_CHECK ax_status ax_replicas_set_token(ax_replicas *replicas, const char *token, ax_error *error);

/* If the token has changed since `*version`, updates that and gives a copy in the arena. */
AX_MUST_CHECK ax_status ax_replicas_newer_token(ax_replicas *replicas, unsigned *version, ax_arena *arena,
                                                const char **token, ax_error *error);

/* Remembers that a replica has not answered, or asks whether that was so lately. */
void ax_replica_shun(ax_replica *replica);
bool ax_replica_is_shunned(const ax_replica *replica);

#endif
