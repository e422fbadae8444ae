/* The engine of one session: a pipeline, its options, and a chain of stage instances for each stream.
 *
 * An engine is for one thread at a time. Every call that changes it takes a transaction, which the caller
 * commits, or rolls back after any failure, its own included. Results live in the transaction's arena and
 * may point into the engine, so they must be used before the transaction ends. Errors go to its error. */
#ifndef AX_ENGINE_ENGINE_H
#define AX_ENGINE_ENGINE_H

#include "base/transaction.h"
#include "engine/plan/environment.h"

typedef struct ax_engine ax_engine;

/* The engine copies what it needs. On success the caller owns it, however the transaction ends. */
AX_MUST_CHECK ax_status ax_engine_new(const ax_engine_host *host, const ax_pipeline *pipeline,
                                      const ax_session_options *options, ax_transaction *transaction,
                                      ax_engine **engine);

/* Accepts NULL. No transaction may be open on the engine. */
void ax_engine_free(ax_engine *engine);

/* The options, with max_streams and streaming_dims filled in. */
const ax_session_options *ax_engine_options(const ax_engine *engine);

/* The pipeline as a list of stages, with every name and setting filled in. Valid until an update. */
const ax_pipeline *ax_engine_pipeline(const ax_engine *engine);

/* For the stream of the chunk that has just run. */
ax_forecast ax_engine_forecast(const ax_engine *engine);

/* From now on, a report also has the chunks of these signals, each an input or an output of a stage in
 * ax_engine_pipeline. The names are borrowed until the next such call. */
void ax_engine_tap(ax_engine *engine, ax_names signals);

/* Runs a chunk, in the order as sent. Its layout is frozen, with any chunk dimension already guessed;
 * passing the same pointer each time is fastest. `input` may be NULL or "" if there is only one. */
AX_MUST_CHECK ax_status ax_engine_process(ax_engine *engine, ax_transaction *transaction, const char *input,
                                          const ax_chunk *chunk, ax_report *report);

/* The same, with updates that take effect together with the chunk. */
AX_MUST_CHECK ax_status ax_engine_process_updated(ax_engine *engine, ax_transaction *transaction,
                                                  const char *input, const ax_chunk *chunk,
                                                  const ax_stage_update *updates, size_t update_count,
                                                  ax_report *report);

AX_MUST_CHECK ax_status ax_engine_update(ax_engine *engine, ax_transaction *transaction,
                                         const ax_stage_update *updates, size_t count, ax_report *report);

/* In the calls that follow, a NULL `key` is an unset one. A `stage` of NULL or "" means all for a reset, and
 * the only learner for a fit. */
AX_MUST_CHECK ax_status ax_engine_reset(ax_engine *engine, ax_transaction *transaction, const char *stage,
                                        const char *key, bool keep_calibration, ax_report *report);
AX_MUST_CHECK ax_status ax_engine_finish(ax_engine *engine, ax_transaction *transaction, const char *key,
                                         ax_report *report);
AX_MUST_CHECK ax_status ax_engine_fit(ax_engine *engine, ax_transaction *transaction, const char *stage,
                                      const char *key, ax_fit_result *result, ax_report *report);
AX_MUST_CHECK ax_status ax_engine_read_state(const ax_engine *engine, ax_transaction *transaction,
                                             const char *stage, const char *key, ax_stage_state *state);
AX_MUST_CHECK ax_status ax_engine_load_state(ax_engine *engine, ax_transaction *transaction,
                                             const char *stage, const char *key, const ax_stage_state *state,
                                             ax_report *report);
AX_MUST_CHECK ax_status ax_engine_read_calibration(const ax_engine *engine, ax_transaction *transaction,
                                                   const char *key, ax_calibration_set *calibration);
AX_MUST_CHECK ax_status ax_engine_load_calibration(ax_engine *engine, ax_transaction *transaction,
                                                   const char *key, const ax_calibration_set *calibration,
                                                   ax_report *report);

/* Configures a pipeline for given inputs, without data and without leaving an engine behind. */
AX_MUST_CHECK ax_status ax_engine_check(const ax_engine_host *host, const ax_pipeline *pipeline,
                                        const ax_named_layout *inputs, size_t input_count,
                                        ax_transaction *transaction, ax_check_report *report);

/* Describes the processor called `name`, or all of them, in the order of the catalog, for NULL or "". */
AX_MUST_CHECK ax_status ax_catalog_describe(ax_catalog catalog, const char *name, ax_arena *arena,
                                            const ax_processor_info **processors, size_t *count,
                                            ax_error *error);

#endif
