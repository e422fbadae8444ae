/* The engine's side of a processor's handle. */
#ifndef AX_ENGINE_STAGE_H
#define AX_ENGINE_STAGE_H

#include "engine/instance.h"

/* A chunk on a signal. */
typedef struct ax_message {
    ax_emission emission;
    const void *converted; /* its data in the type for arithmetic, once some stage has wanted that */
    struct ax_message *next;
} ax_message;

/* A signal during one request: its chunks, and the layout that its source now has. */
typedef struct {
    const ax_layout *layout;
    ax_message *first, *last;
} ax_signal;

/* Its first failure is in the job's error. */
struct ax_stage {
    ax_job *job;
    const ax_node *node;
    ax_instance *instance;          /* NULL in `check` and `expand` */
    const ax_instance *predecessor; /* in `configure` */
    ax_state_scope scope;           /* in `configure` */
    ax_signal *outputs;             /* in `run` */
    bool other_input_follows;       /* in `run` */
    ax_map source_attrs;            /* in `run` */
    const char *expansion;          /* after `expand` */
};

static inline ax_stage ax_stage_begin(ax_job *job, const ax_node *node, ax_instance *instance)
{
    job->error->code = AX_OK;
    return (ax_stage){.job = job, .node = node, .instance = instance};
}

/* The outcome of a callback that returned `status`. */
AX_MUST_CHECK ax_status ax_stage_end(ax_stage *stage, ax_status status);

/* Puts a stage's name before the error's message. */
ax_status ax_blame_stage(ax_error *error, const char *name);

/* Adds a copy of `chunk` to a signal, or returns NULL with an error. */
AX_MUST_CHECK ax_message *ax_signal_add(ax_job *job, ax_signal *signal, const ax_chunk *chunk);

#endif
