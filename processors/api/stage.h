/* What a processor may ask of the engine, apart from state: errors, notices, memory and outputs. */
#ifndef AX_API_STAGE_H
#define AX_API_STAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "array/report.h"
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

/* Like ax_fail, for a setting that does not fit the input's channels. In a running stream, the engine adds
 * how to change both at once. */
ax_status ax_fail_to_fit(ax_stage *stage, const char *format, ...) AX_PRINTF(2, 3);

/* AX_OK, or the first failure. */
ax_status ax_status_of(const ax_stage *stage);

/* For functions that take an arena and an error. The arena lasts until the request ends, and an error
 * that is set here is the stage's failure. */
ax_arena *ax_arena_of(ax_stage *stage);
ax_error *ax_error_of(ax_stage *stage);

/* ---- In `configure` and `run` ---- */

/* Memory, not cleared, that lasts until this stage has taken all of the request's chunks, and then for as
 * long as a chunk that it emitted points into it. */
AX_MUST_CHECK void *ax_scratch(ax_stage *stage, size_t count, size_t size);

/* For heavy work that a chunk may repeat: ends the scratch that was taken since the mark. In between, the
 * stage must not emit, or add rows to a history. */
const void *ax_scratch_mark(const ax_stage *stage);
void ax_scratch_release(ax_stage *stage, const void *mark);

/* Tells the caller of something that is no error. `kind` is a literal, stable word for programs. */
void ax_notify(ax_stage *stage, const char *kind, const char *format, ...) AX_PRINTF(3, 4);

/* Gives the last notice one of the numbers or names in its message, for programs. `name` is a literal; the
 * rest is copied. */
void ax_notice_value(ax_stage *stage, const char *name, ax_value value);
void ax_notice_number(ax_stage *stage, const char *name, double number);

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

/* Fills `result` from a `recipe`, which holds all that the result depends on, and has no pointers and no
 * padding. It spends what it costs. */
typedef ax_status ax_designer(ax_stage *stage, const void *recipe, void *result);

/* Calls `design`, unless the process has lately done so for the same recipe, in any stream or session. */
AX_MUST_CHECK ax_status ax_design_once(ax_stage *stage, ax_designer *design, const void *recipe,
                                       size_t recipe_bytes, void *result, size_t result_bytes);

/* The first input as it was before this change of layout, if the setting of that name is still the same.
 * Otherwise NULL, as for a stream's first chunk. */
const ax_layout *ax_layout_before(const ax_stage *stage, const char *setting);

/* States an output's layout, as dense or as sparse on the wire, and returns it frozen. */
const ax_layout *ax_set_output(ax_stage *stage, unsigned port, const ax_layout *draft);
const ax_layout *ax_set_sparse_output(ax_stage *stage, unsigned port, const ax_layout *draft);

/* States that an output gives triggers. */
void ax_set_trigger_output(ax_stage *stage, unsigned port);

/* Lineage. When channels change that an output is made of but whose labels it does not show, as behind a
 * sum over them, later stages reset. The engine finds such channels by comparing layouts, and takes every
 * output to be made of all of every input. These three refine that. */

/* Each channel of the output is made of others too, though it keeps its label, as behind a common average.
 * Unless the policy is "remap", a channel that comes or goes then resets later stages, even behind a slicer.
 */
void ax_mark_mixing(ax_stage *stage);

/* The outputs are made only of this part of an input. Leave out of `draft` each dimension whose labels the
 * output shows in another form, such as joined to others. */
void ax_narrow_lineage(ax_stage *stage, unsigned port, const ax_layout *draft);

/* An output has none of this input's samples, as when that only gives times or training targets. */
void ax_exclude_lineage(ax_stage *stage, unsigned output, unsigned port);

/* What it declared with ax_state or ax_counter is made of no samples, like a clock, so "remap" keeps it. */
void ax_mark_state_shared(ax_stage *stage);

/* Instead of all else: chunks pass unchanged, in their own dtype, and `run` is not called. State that was
 * declared before this call is kept meanwhile. */
ax_status ax_pass_through(ax_stage *stage);

/* `run` may get int16 as it came, though `configure` saw float32. A stage that converts it piece by piece
 * saves a pass through memory. */
void ax_accept_int16(ax_stage *stage);

/* The length of the chunks to come. Only for a stage whose key has `length_counts`. */
size_t ax_chunk_rows(const ax_stage *stage);

/* Seconds by which the output lags the input. */
void ax_set_delay(ax_stage *stage, double seconds);

/* A server sets memory aside for a stream's later chunks. It expects a stage's output to keep pace with its
 * input, and its scratch to be at most a copy of either. A stage that differs says so with these three. */

/* Output comes in blocks of this many rows, or has as many for each trigger. A fraction means either whole
 * number next to it. */
void ax_expect_blocks(ax_stage *stage, double rows);

/* Adds to the scratch that `run` may take. The rows are those of the first input. */
void ax_expect_scratch(ax_stage *stage, size_t bytes, size_t bytes_per_row);

/* It emits only views, which take no memory. */
void ax_expect_views(ax_stage *stage);

/* A stream whose later chunks would pass the work limit is refused with its first. So a stage states what
 * `run` is sure to cost beyond a pass over its input, with these two. Rows are those of the first input. */

/* The engine spends this many more operations for each row, before it calls `run`. */
void ax_spend_per_row(ax_stage *stage, double operations);

/* `run` itself spends this many more, each time that `rows` rows have come. With INFINITY, it does so once
 * in a request. */
void ax_expect_work(ax_stage *stage, double operations, double rows);

/* The stage holds output back in its histories, so a reset that empties them needs a notice too. */
void ax_mark_holding_back(ax_stage *stage);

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

/* ---- In `run` and `finish` ---- */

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

/* Emits a trigger. What its value points to must last as ax_scratch does. */
AX_MUST_CHECK ax_status ax_emit_trigger(ax_stage *stage, unsigned port, const ax_trigger *trigger);

/* For `finish`: a chunk of no rows, at the time that follows the first input's last row. */
ax_chunk ax_end_of_input(const ax_stage *stage);

/* A stage with two inputs that one request reaches by both gets their chunks in turn, starting with the
 * first input's. While more are to come, this is true and its histories are not trimmed. */
bool ax_other_input_follows(const ax_stage *stage);

/* The attrs of the request's own chunk, if that feeds every input of the stage; otherwise none. */
ax_map ax_source_attrs(const ax_stage *stage);

/* Work on items, such as rows or channels, that do not depend on each other. */
typedef struct {
    size_t count;
    double operations;    /* in all, as for ax_spend */
    size_t step;          /* each part starts at a multiple of this; 0 counts as 1 */
    size_t ample;         /* a part of fewer items is slow, and is made only if a thread would have none */
    size_t scratch_bytes; /* that a part needs */
} ax_work;

/* The work on the channels of rows. A part is whole vectors and cache lines, and as wide as it can be. */
static inline ax_work ax_work_on_channels(size_t channels, double operations)
{
    return (ax_work){channels, operations, .step = 32, .ample = channels};
}

/* Does the items from `first` to before `end`, with the same bits wherever those lie. Other parts may be
 * running on other threads, so it writes only its own items and `scratch`, and does not use the stage. */
typedef void ax_part(const void *job, size_t first, size_t end, void *scratch);

/* Spends the operations, and returns when the work is done. If it is heavy and the session has several
 * threads, they share it. Otherwise the calling thread does it as one part. */
AX_MUST_CHECK ax_status ax_share(ax_stage *stage, ax_part *part, const void *job, ax_work work);

/* ---- In `expand` ---- */

/* Gives the stages that a composite stands for, as pipeline text. In it, `$name` as a value is the
 * composite's own setting of that name, and `$name` in place of a `name=value` pair is all the pairs of a
 * map setting, or none for none. A later pair overrides an earlier one. Never format users' text into it.
 * Lines and stages are named as in any pipeline; those names are part of the snapshot format. */
ax_status ax_expand(ax_stage *stage, const char *format, ...) AX_PRINTF(2, 3);

/* How many inputs the pipeline connects to this stage. Valid in every callback. */
unsigned ax_connected_inputs(const ax_stage *stage);

#endif
