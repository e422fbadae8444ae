/* An axdsp-server that runs as this process's child, on a socket that only its user can reach. */
#ifndef AX_CLIENT_PRIVATE_SERVER_H
#define AX_CLIENT_PRIVATE_SERVER_H

#include <sys/types.h>

#include "array/pipeline.h"

/* Zeroed, it is not running. */
typedef struct {
    pid_t process;
    int lifeline; /* the server's standard input: it ends when this closes, however that comes about */
    int output;
    char directory[96];
    char url[128];
} ax_private_server;

/* Returns once the server listens. `arena` is for scratch. */
AX_MUST_CHECK ax_status ax_private_server_start(ax_private_server *server, ax_names more_arguments,
                                                ax_arena *arena, ax_error *error);

/* Waits for its end, and removes its directory. */
void ax_private_server_stop(ax_private_server *server);

#endif
