/* The state of one stream: what is known of each input, and an instance for each node of the plan. */
#ifndef AX_ENGINE_RUN_CHAIN_H
#define AX_ENGINE_RUN_CHAIN_H

#include "engine/run/inlet.h"

/* What was learned from rehearsing the stages that follow the length of their chunks. */
typedef struct {
    bool is_current; /* neither the plan nor an input's layout has changed since */
    size_t bytes;    /* that they hold */
    ax_forecast forecast;
} ax_rehearsed_stages;

typedef struct {
    bool is_current;  /* no stage has been rebuilt since */
    bool is_admitted; /* it has been held to the limits, and no stage has changed its size since */
    ax_forecast forecast;
    ax_rehearsed_stages rehearsed;
} ax_foresight;

typedef struct ax_chain {
    struct ax_chain *next;
    size_t instance_count;
    ax_instance **instances; /* NULL for a node that knows no layout yet */
    ax_foresight foresight;
    size_t inlet_count;
    ax_inlet inlets[];
} ax_chain;

/* Adds an empty chain at the end of a list. */
AX_MUST_CHECK ax_status ax_chain_add(ax_context *context, const ax_plan *plan, ax_chain **chains,
                                     ax_chain **chain);

/* Takes an ax_chain. */
void ax_chain_free(void *chain);

/* Makes its next chunk renew the whole forecast. */
AX_MUST_CHECK ax_status ax_chain_forget_rehearsals(ax_context *context, ax_chain *chain);

/* Puts its instances in the order of a new plan's nodes, and lets go of those that have none. */
AX_MUST_CHECK ax_status ax_chain_follow_plan(ax_context *context, ax_chain *chain, const ax_plan *earlier,
                                             const ax_plan *plan);

/* The key of the chain's first input, or "". */
const char *ax_chain_key(const ax_chain *chain);

/* In these, a `key` of NULL is that of any chain. */
bool ax_chain_has_key(const ax_chain *chain, const char *key);

/* Fails unless `key` is NULL or that of one of the chains. */
AX_MUST_CHECK ax_status ax_chains_require_key(const ax_chain *chains, const char *key, ax_error *error);

/* The one chain that `key` means, which is NULL if there are none yet. */
AX_MUST_CHECK ax_status ax_chains_choose(ax_chain *chains, const char *key, ax_chain **chosen,
                                         ax_error *error);

#endif
