/* A pipeline, checked and flattened: primitive stages in running order, joined by numbered signals. */
#ifndef AX_ENGINE_PLAN_PLAN_H
#define AX_ENGINE_PLAN_PLAN_H

#include "engine/plan/context.h"
#include "engine/plan/settings.h"
#include "engine/plan/wiring.h"

/* A primitive stage. A composite has a node for each stage inside it, and a bypassed stage has none. */
typedef struct {
    const char *name;  /* "outer/inner" inside a composite */
    const char *owner; /* the stage that the user wrote */
    ax_settings *settings;
    unsigned input_count;
    size_t inputs[AX_MAX_PORTS];
    unsigned fed_by[AX_MAX_PORTS]; /* bit i: the pipeline's input i reaches this port */
    size_t first_output;           /* its signals are consecutive */
    size_t stage;                  /* the owner's position in the pipeline */
} ax_node;

/* Immutable. The pipeline's inputs are its first signals. */
typedef struct {
    ax_arena arena;               /* holds this struct too */
    ax_pipeline pipeline;         /* as stages, with every name and setting filled in */
    ax_settings **stage_settings; /* one for each of those */
    size_t node_count;
    ax_node *nodes;
    size_t signal_count;
    size_t *output_signals;
    ax_names signal_names; /* those that the user can name */
    size_t *named_signals; /* the number of each */
    size_t *last_readers;  /* for each signal, the last node that reads it; AX_ALL_STEPS for an output */
    unsigned read_inputs;  /* bit i: some node reads input i */
} ax_plan;

AX_MUST_CHECK ax_status ax_plan_new(ax_context *context, const ax_pipeline *pipeline, ax_plan **plan);

/* The same pipeline after updates. Nodes of stages that are not updated keep their settings' identity. */
AX_MUST_CHECK ax_status ax_plan_update(ax_context *context, const ax_plan *earlier,
                                       const ax_stage_update *updates, size_t count, ax_plan **plan);

/* Takes an ax_plan, or NULL. */
void ax_plan_free(void *plan);

/* The index of the node called `name`, or node_count. */
size_t ax_plan_find_node(const ax_plan *plan, const char *name);

/* The number of a signal that is among signal_names. */
static inline size_t ax_plan_signal(const ax_plan *plan, const char *name)
{
    return plan->named_signals[ax_names_find(plan->signal_names, name)];
}

/* These fail with the nearest name. An input of NULL or "" is the only one. */
AX_MUST_CHECK ax_status ax_plan_find_stage(const ax_plan *plan, const char *name, size_t *index,
                                           ax_error *error);
AX_MUST_CHECK ax_status ax_plan_find_input(const ax_plan *plan, const char *name, size_t *index,
                                           ax_error *error);

#endif
