/* All that a processor is written against. docs/adding-a-processor.md walks through one.
 *
 * A processor is a table of settings, `configure` and `run`. The engine owns its memory, and saves,
 * restores, undoes and resets whatever it declares as state. */
#ifndef AX_API_PROCESSOR_H
#define AX_API_PROCESSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "api/history.h"
#include "api/setting.h"
#include "array/chunk.h"
#include "array/hash.h"
#include "array/simd.h"

enum {
    AX_MAX_PORTS = 2
};

/* A processor's handle on the engine, for the length of one call. It remembers the first failure: after
 * one, the functions below do nothing and return NULL, so several may share one check. */
typedef struct ax_stage ax_stage;

/* ---- Failing ---- */

/* Refuses the request as INVALID_ARGUMENT. The engine adds the stage's name; the message names the
 * setting, the value and what is allowed. */
ax_status ax_fail(ax_stage *stage, const char *format, ...) AX_PRINTF(2, 3);
ax_status ax_fail_as(ax_stage *stage, ax_status code, const char *reason, const char *format, ...)
    AX_PRINTF(4, 5);

/* AX_OK, or the first failure. */
ax_status ax_status_of(const ax_stage *stage);

/* For functions that take an arena and an error. The arena lasts until the request ends, and an error
 * that is set here is the stage's failure. */
ax_arena *ax_arena_of(ax_stage *stage);
ax_error *ax_error_of(ax_stage *stage);

/* ---- In `configure` and `run` ---- */

/* Memory, not cleared, that lasts until the request ends. */
AX_MUST_CHECK void *ax_scratch(ax_stage *stage, size_t count, size_t size);

/* Tells the caller of something that is no error. `kind` is a literal, stable word for programs. */
void ax_notify(ax_stage *stage, const char *kind, const char *format, ...) AX_PRINTF(3, 4);

/* Call before work that grows faster than the data: a design, a transform, a long kernel. Refuses the
 * request if it would pass its limit. One operation is about a multiply-add in a vector kernel; count a
 * scalar step as 8 and a call of the maths library as 100. */
AX_MUST_CHECK ax_status ax_spend(ax_stage *stage, double operations);

ax_simd ax_simd_of(const ax_stage *stage);

/* ---- In `configure` ---- */

/* Zeroed memory that `run` only reads, and that is never saved: coefficients, plans, indices. */
AX_MUST_CHECK void *ax_derived(ax_stage *stage, size_t count, size_t size);

/* The arena behind ax_derived, for functions that build such things. */
ax_arena *ax_derived_arena(ax_stage *stage);

/* Zeroed state. Restoring may fill it with any bits, so it must never be used as an index or a size.
 * `name` is a literal, and part of the snapshot format, as are the type and the order of the elements. */
AX_MUST_CHECK void *ax_state(ax_stage *stage, const char *name, ax_dtype dtype, size_t count);

/* State that is safe as an index: restoring refuses any value outside [min, max], which includes 0. */
AX_MUST_CHECK int64_t *ax_counter(ax_stage *stage, const char *name, size_t count, int64_t min, int64_t max);

/* Past rows, of which the newest `capacity` outlast each `run`. A history has its memory from the start.
 * A queue takes it as it fills, which suits a capacity that is seldom reached. If only the dtype changes
 * in a rebuild, the rows are converted where that truncates nothing. */
AX_MUST_CHECK ax_history *ax_history_new(ax_stage *stage, const char *name, ax_dtype dtype, size_t width,
                                         size_t capacity);
AX_MUST_CHECK ax_history *ax_queue_new(ax_stage *stage, const char *name, ax_dtype dtype, size_t width,
                                       size_t capacity);

/* Says that a history, which may be NULL, holds no samples, so that losing its rows needs no notice. */
void ax_mark_bookkeeping(ax_stage *stage, ax_history *history);

/* What the state declared from here on depends on. State that goes while the stage's own hash stands is
 * not reported as a reset: the engine gives a notice for rows that a history loses, and the stage for
 * anything else that matters. */
typedef enum {
    AX_KEEP_WITH_KEY,     /* the stage's own hash of every input; the default */
    AX_KEEP_WITH_LAYOUT,  /* the default hash of every input, for state that a narrowed hash does not cover */
    AX_KEEP_WITH_INPUT_0, /* the default hash of one input */
    AX_KEEP_WITH_INPUT_1,
} ax_state_scope;
void ax_scope_state(ax_stage *stage, ax_state_scope scope);

/* States an output's layout, as dense or as sparse on the wire, and returns it frozen. */
const ax_layout *ax_set_output(ax_stage *stage, unsigned port, const ax_layout *draft);
const ax_layout *ax_set_sparse_output(ax_stage *stage, unsigned port, const ax_layout *draft);

/* Instead of all else: chunks pass unchanged, in their own dtype, and `run` is not called. State that was
 * declared before this call is kept meanwhile. */
ax_status ax_pass_through(ax_stage *stage);

/* The length of the chunks to come. Only for a stage whose key has `length_counts`. */
size_t ax_chunk_rows(const ax_stage *stage);

/* Seconds by which the output lags the input. */
void ax_set_delay(ax_stage *stage, double seconds);

/* With these settings, the output depends on how the input is cut. */
void ax_mark_chunk_sensitive(ax_stage *stage);

/* Facts for `axdsp check`. `name` is a literal; the rest is copied. With 1 row, numbers are a vector. */
void ax_fact_integer(ax_stage *stage, const char *name, int64_t value);
void ax_fact_number(ax_stage *stage, const char *name, double value);
void ax_fact_numbers(ax_stage *stage, const char *name, const double *values, size_t rows, size_t columns);

/* Seconds from one row to the next. Fails, returning 0, unless the chunk dimension is regularly sampled. */
double ax_require_gain(ax_stage *stage, const ax_layout *layout);

/* For the `axis` setting of a stage that works along the chunk dimension: fails unless there is one, and
 * `axis` is NULL or names it. */
AX_MUST_CHECK ax_status ax_require_chunk_dim(ax_stage *stage, const ax_layout *layout, const char *axis);

/* The dimension that `setting` names. Fails, returning AX_NO_DIM, if there is none of that name. */
int ax_require_dim(ax_stage *stage, const ax_layout *layout, const char *setting, const char *name);

/* Snaps a number of samples to a whole one that is within 1e-6 of it, relatively. */
double ax_snap_count(double count);

/* ---- In `run` ---- */

/* A chunk on its way out. The stage may still change any field but the layout, and may lower `rows`. */
typedef struct {
    ax_chunk chunk;
    void *data; /* where chunk.data points; not cleared */
} ax_emission;

/* Emits `rows` rows, with the offset and attrs of `in` but not its row axes. No rows is no chunk. */
AX_MUST_CHECK ax_emission *ax_emit(ax_stage *stage, unsigned port, const ax_chunk *in, size_t rows);

/* Emits on port 0 one row for each of `in`, with its row axes too, and returns the data to fill. */
AX_MUST_CHECK void *ax_emit_like(ax_stage *stage, const ax_chunk *in);

/* Emits `in` under the output's layout without copying. Its rows must be of the same size. */
AX_MUST_CHECK ax_emission *ax_emit_view(ax_stage *stage, unsigned port, const ax_chunk *in);

/* For a stage with two inputs that one request reaches by both. It gets the first input's chunks and then
 * the second's; until the last of those, this is true and its histories are not trimmed. */
bool ax_other_input_follows(const ax_stage *stage);

/* The attrs of the request's own chunk, if that feeds every input of the stage; otherwise none. */
ax_map ax_source_attrs(const ax_stage *stage);

/* ---- In `expand` ---- */

/* Gives the stages that a composite stands for, as pipeline text. In it, `$name` as a value is the
 * composite's own setting of that name, and `$name` in place of a `name=value` pair is all the pairs of a
 * map setting, or none for none. A later pair overrides an earlier one. Never format users' text into it.
 * Lines and stages are named as in any pipeline; those names are part of the snapshot format. */
ax_status ax_expand(ax_stage *stage, const char *format, ...) AX_PRINTF(2, 3);

/* ---- The descriptor ---- */

/* What the engine converts an input to before the stage sees its layout or its data. */
typedef enum {
    AX_TAKES_REAL,    /* float32 or float64: integers are converted, and complex data is refused */
    AX_TAKES_COMPLEX, /* the same, but complex data is accepted */
    AX_TAKES_ANY,     /* any dtype, as it is */
    AX_TAKES_TRIGGERS,
} ax_input_kind;

/* What a stage's state is keyed on. It starts as the default hash. */
typedef struct {
    ax_hash_rule rule;
    bool length_counts; /* configure again, and reset, whenever the number of rows changes */
} ax_state_key;

typedef struct {
    const char *name;     /* set by AX_PROCESSOR */
    const char *summary;  /* one sentence */
    const char *details;  /* the manual's paragraph: what it computes, its state, its traps */
    const char *chunking; /* when its output depends on chunking; NULL if it never does */

    /* Pipeline text, ended by NULL. The manual shows the first, and the registry tests run them all, on
     * (time, ch) noise of unit variance at 1 kHz with labels c0, c1, ... and at least 3 channels. An input
     * called `triggers` gets triggers. */
    const char *const *examples;

    const ax_setting *settings; /* ended by a zeroed row */
    size_t settings_size, instance_size;

    unsigned inputs;          /* 0 means 1 */
    unsigned optional_inputs; /* how many of the last ones may be left unconnected */
    unsigned outputs;         /* 0 means 1; all but the first may be left unread */
    ax_input_kind takes[AX_MAX_PORTS];

    bool stateless;         /* declares no state, and reports no resets */
    uint32_t state_version; /* raise it when the meaning of the state changes */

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

    /* Optional, for the rare output layout that depends on state: `run` sets the output again when that
     * changes, and this does so after a new instance's state has been filled. */
    ax_status (*resume)(ax_stage *stage, const void *instance);

    /* A composite has this instead of key, configure and run. It calls ax_expand once. */
    ax_status (*expand)(ax_stage *stage, const void *settings);
} ax_processor;

/* How many inputs the pipeline connects to this stage. Valid in every callback. */
unsigned ax_connected_inputs(const ax_stage *stage);

/* Defines the processor that the family's meson.build lists under this name. */
#define AX_PROCESSOR(id, ...) const ax_processor ax_processor_##id = {.name = #id, __VA_ARGS__}

#endif
