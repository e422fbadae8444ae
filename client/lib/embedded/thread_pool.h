/* The threads that help one embedded session with its heavy kernels. */
#ifndef AX_CLIENT_EMBEDDED_THREAD_POOL_H
#define AX_CLIENT_EMBEDDED_THREAD_POOL_H

#include "host/host.h"

enum {
    AX_MOST_THREADS = 1024
};

/* Start with zeros, which means the calling thread alone. It is for one caller at a time. */
typedef struct {
    ax_crew crew;               /* for the session's ax_engine_host */
    struct ax_helpers *helpers; /* NULL until some work has been heavy enough */
} ax_thread_pool;

/* `threads` counts the caller's own, and 0 means 1. It starts none yet. */
AX_MUST_CHECK ax_status ax_thread_pool_resize(ax_thread_pool *pool, uint64_t threads, ax_error *error);

/* Ends its threads, and waits for them. A forked child, which has none of them, only frees the memory. */
void ax_thread_pool_stop(ax_thread_pool *pool);

#endif
