/* All that a processor is written against. docs/adding-a-processor.md walks through one.
 *
 * A processor is a table of settings, `configure` and `run`. The engine owns its memory, and saves,
 * restores, undoes and resets whatever it declares as state. */
#ifndef AX_API_PROCESSOR_H
#define AX_API_PROCESSOR_H

#include "api/setting.h"
#include "api/stage.h"
#include "api/state.h"

/* What the engine converts an input to before the stage sees its layout or its data. */
typedef enum {
    AX_TAKES_REAL,    /* float32 or float64: integers are converted, and complex data is refused */
    AX_TAKES_COMPLEX, /* the same, but complex data is accepted */
    AX_TAKES_ANY,     /* any dtype, as it is */
    AX_TAKES_TRIGGERS,
} ax_input_kind;

/* Makes the engine give a stage the channels with these labels, in this order, whatever the input's. */
typedef struct {
    ax_names labels;      /* none for no binding */
    int dim;              /* along which they lie */
    bool missing_is_zero; /* otherwise a missing channel is refused */
    bool refuses_extra;   /* otherwise channels with other labels are left out */
    bool is_square;       /* the next dimension has the same channels, as in a covariance, and follows */
} ax_binding;

/* What a stage's state is keyed on, and how it sees an input. It starts as the default hash, with no
 * binding, and with the binding's `dim` at the dimension of channels. */
typedef struct {
    ax_hash_rule rule;
    bool length_counts; /* configure again, and reset, whenever the number of rows changes */
    ax_binding binding;
    bool binds_to_model; /* the labels are the model's: its channels, or on the second input its outputs */
} ax_state_key;

typedef struct {
    const char *name;     /* set by AX_PROCESSOR */
    const char *summary;  /* one sentence */
    const char *details;  /* the manual's paragraph: what it computes, its state, its traps */
    const char *chunking; /* when its output depends on chunking; NULL if it never does */

    /* Optional: what else people may call it, in small letters and without underscores, ended by NULL. */
    const char *const *keywords;

    /* Pipeline text, ended by NULL. The manual shows the first, and the registry tests run them all, on
     * (time, ch) noise of unit variance at 1 kHz with labels c0, c1, ... and at least 3 channels. An input
     * called `triggers` gets triggers. */
    const char *const *examples;

    const ax_setting *settings; /* ended by a zeroed row */
    size_t settings_size, instance_size;
    const void *settings_start; /* optional: what the struct of settings holds before the table fills it */

    unsigned inputs;          /* 0 means 1 */
    unsigned optional_inputs; /* how many of the last ones may be left unconnected */
    unsigned outputs;         /* 0 means 1; all but the first may be left unread */
    ax_input_kind takes[AX_MAX_PORTS];

    bool stateless;         /* declares no state, and reports no resets */
    uint32_t state_version; /* raise it, and write `migrate`, when the state changes */

    /* Optional: rules that span settings. */
    ax_status (*check)(ax_stage *stage, const void *settings);

    /* Optional: narrows or extends the key for one input, from settings and layout alone. */
    void (*key)(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);

    /* Fills a zeroed instance, declares its state and sets its outputs. It runs again, on a new instance,
     * whenever settings or layouts change at all. The settings and layouts outlive the instance. With two
     * inputs, either layout is NULL until its first chunk; an output may stay unset while one is. */
    ax_status (*configure)(ax_stage *stage, const void *settings, void *instance,
                           const ax_layout *const in[]);

    /* Takes one chunk, by rows and never empty, and emits any number. Whatever it changes is declared
     * state. It does not call malloc, block, read a clock, or keep a pointer. */
    ax_status (*run)(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);

    /* Optional: the stream has ended. Emits the rows that the stage still holds, and gives a notice for what
     * it must drop. The engine then resets the stage. Either input may still be unknown. */
    ax_status (*finish)(ax_stage *stage, const void *instance);

    /* Only for a learner: solves for a model from what `run` has gathered, and writes it to the calibration.
     * It may set the outputs again. */
    ax_status (*fit)(ax_stage *stage, const void *instance, ax_fit_result *result);

    /* Optional, for the rare output layout that depends on state: `run` sets the output again when that
     * changes, and this does so after a new instance's state has been filled. */
    ax_status (*resume)(ax_stage *stage, const void *instance);

    /* Turns state of an older state_version into that of the present one, with new blocks in scratch memory.
     * State from a load may lack some blocks, and any block may have any size. */
    ax_status (*migrate)(ax_stage *stage, const void *settings, ax_stage_state *state);

    /* A composite has this instead of key, configure and run. It calls ax_expand once. */
    ax_status (*expand)(ax_stage *stage, const void *settings);
} ax_processor;

static inline unsigned ax_processor_inputs(const ax_processor *processor)
{
    return processor->inputs ? processor->inputs : 1;
}

static inline unsigned ax_processor_outputs(const ax_processor *processor)
{
    return processor->outputs ? processor->outputs : 1;
}

/* Defines the processor that the family's meson.build lists under this name. */
#define AX_PROCESSOR(id, ...) const ax_processor ax_processor_##id = {.name = #id, __VA_ARGS__}

#endif
