/* An axdsp-server that runs as this process's child, on a socket that only its user can reach. */
#ifndef AX_CLIENT_REMOTE_PRIVATE_SERVER_H
#define AX_CLIENT_REMOTE_PRIVATE_SERVER_H

#include <sys/types.h>

#include "array/pipeline.h"
#include "common/forks.h"

/* Zeroed, it is not running. It must not move while it is. */
typedef struct {
    pid_t process;
    unsigned generation; /* of the process that started it: see ax_fork_generation */
    ax_descriptor
        lifeline; /* the server's standard input: it ends when this closes, however that comes about */
    ax_descriptor output;
    char directory[96];
    char url[128];
} ax_private_server;

/* Returns once the server listens. `arena` is for scratch. */
AX_MUST_CHECK ax_status ax_private_server_start(ax_private_server *server, ax_names more_arguments,
                                                ax_map limits, ax_arena *arena, ax_error *error);

/* Waits for its end, and removes its directory. In a forked child it leaves both alone. */
void ax_private_server_stop(ax_private_server *server);

#endif
