/* How a learner declares, writes and applies the arrays of its model, which are all float64. */
#ifndef AX_SUPPORT_MODEL_H
#define AX_SUPPORT_MODEL_H

#include "api/processor.h"

/* Rows in float64, which lie `step` values apart. */
typedef struct {
    const double *values;
    size_t count, step;
} ax_features;

/* ---- In `configure` ---- */

/* Declares calibration, as all state is from here on. */
AX_MUST_CHECK double *ax_model_array(ax_stage *stage, const char *name, size_t rows, size_t columns);

/* For an array with a row for each class, of which there may be any number. */
AX_MUST_CHECK ax_history *ax_model_rows(ax_stage *stage, const char *name, size_t columns);

/* How many values a block has in the model that the stage will be filled with; 0 if there is none. */
size_t ax_model_values(const ax_stage *stage, const char *block);

/* The output has the chunk dimension of `in`, and `dim`. `labels` may be empty. */
AX_MUST_CHECK ax_status ax_set_prediction_output(ax_stage *stage, const ax_layout *in, const char *dim,
                                                 size_t length, ax_names labels);

/* Such as pca0, pca1 and pca2, until the request ends. */
ax_names ax_numbered_names(ax_stage *stage, const char *prefix, size_t count);

/* ---- In `solve` ---- */

#define ax_refuse_fit(stage, ...) ax_fail_as(stage, AX_FAILED_PRECONDITION, __VA_ARGS__)

/* For `resume`: what would refuse a fit, refuses the model that was loaded. */
ax_status ax_judge_loaded_model(ax_stage *stage, ax_status status);

/* Replaces an array of the model. Call ax_require_model first, on the weights. */
AX_MUST_CHECK ax_status ax_write_model(ax_stage *stage, double *array, const double *values, size_t count);
AX_MUST_CHECK ax_status ax_write_model_rows(ax_stage *stage, ax_history *array, const double *values,
                                            size_t rows);

/* Refuses weights that are all 0, or not finite. */
AX_MUST_CHECK ax_status ax_require_model(ax_stage *stage, const double *weights, size_t count);

AX_MUST_CHECK ax_status ax_add_fit_fact(ax_stage *stage, ax_fit_result *result, const char *name,
                                        double number);

/* Gives the notice for the channels along `dim` that have a flag. The `count` flags are one for each channel,
 * or for each element of one or more rows. A learner that sums its rows needs no call. */
void ax_notice_constants(ax_stage *stage, const ax_layout *in, int dim, const bool *is_constant,
                         size_t count);

/* ---- In `predict` ---- */

/* Replaces rows with their differences from a mean, in scratch memory. */
AX_MUST_CHECK ax_status ax_centre_rows(ax_stage *stage, ax_features *rows, const double *mean, size_t width);

/* out = weights (outputs x width) times a row. What is not finite reaches only the outputs that weigh it. */
void ax_weigh_row(const ax_stage *stage, double *out, const double *weights, size_t outputs,
                  const double *row, size_t width);

/* The same for many outputs: out = rows times weights (width x width), for the columns from `first` to `end`,
 * which weigh only each other. `out` has rows of `width`. */
AX_MUST_CHECK ax_status ax_mix_rows(ax_stage *stage, double *out, const double *weights, size_t width,
                                    ax_features rows, size_t first, size_t end);

#endif
