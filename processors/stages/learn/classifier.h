/* What the stages share that give a probability for each class. */
#ifndef AX_STAGES_LEARN_CLASSIFIER_H
#define AX_STAGES_LEARN_CLASSIFIER_H

#include "support/learner.h"

/* For the examples: windows, and a class for each sample. */
#define AX_WINDOWS_AND_CLASSES                                                                               \
    "inputs signal, cue; classes = cue | slicer(selection=\":1\") | expr(formula=\"x > 0\"); "               \
    "windows = signal | slicer(selection=\":3\") | window(window_dur=0.02, window_shift=0.01, "              \
    "zero_pad_until=none)"

/* For `resume`: the output is `count` classes, named by the model's outputs, or else from "0". */
AX_MUST_CHECK ax_status ax_set_class_output(ax_stage *stage, const ax_learner *learner, size_t count);

/* Turns logarithms of unnormalised probabilities into probabilities. */
void ax_normalise_odds(double *values, size_t count);

/* For `solve`, just before it writes the model: makes these classes the output. */
AX_MUST_CHECK ax_status ax_name_classes(ax_stage *stage, const ax_learner *learner, ax_names classes);

/* And after: scores the fraction of the rows that it gets right. */
AX_MUST_CHECK ax_status ax_score_classifier(ax_stage *stage, const ax_learner *learner,
                                            const ax_training_set *set, ax_fit_result *result);

#endif
