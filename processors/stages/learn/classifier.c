/* Names a classifier's outputs, and scores it. */
#include "stages/learn/classifier.h"

#include <string.h>

ax_status ax_set_class_output(ax_stage *stage, const ax_learner *learner, size_t count)
{
    ax_names names = ax_model_outputs(stage);
    return ax_set_prediction_output(stage, learner->layout, "class", count,
                                    names.count ? names : ax_numbered_names(stage, "", count));
}

void ax_normalise_odds(double *values, size_t count)
{
    double largest = values[ax_find_largest(values, count)], total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i] = exp(values[i] - largest);
    for (size_t i = 0; i < count; i++)
        values[i] /= total;
}

ax_status ax_name_classes(ax_stage *stage, const ax_learner *learner, ax_names classes)
{
    if (ax_is_calibrated(stage) && ax_names_equal(classes, ax_model_outputs(stage)))
        return AX_OK;
    AX_TRY(ax_set_model_outputs(stage, classes));
    return ax_set_class_output(stage, learner, classes.count);
}

ax_status ax_score_classifier(ax_stage *stage, const ax_learner *learner, const ax_training_set *set,
                              ax_fit_result *result)
{
    enum {
        BATCH = 256
    };
    size_t classes = set->classes.count, width = learner->width, right = 0;
    size_t most = ax_size_min(set->all.count, BATCH);
    double *rows = ax_zeros(stage, most, width), *odds = ax_zeros(stage, most, classes);
    AX_TRY(ax_spend(stage, (double)set->all.count * (double)classes * (double)(width + 100)));
    for (size_t truth = 0; truth < classes; truth++) {
        const ax_row_set *own = &set->by_class[truth];
        for (size_t done = 0, count; done < own->count; done += count) {
            count = ax_size_min(own->count - done, most);
            for (size_t i = 0; i < count; i++)
                memcpy(rows + i * width, own->rows[done + i], width * sizeof *rows);
            AX_TRY(learner->method->predict(stage, learner, (ax_features){rows, count, width}, odds));
            for (const double *each = odds; each < odds + count * classes; each += classes)
                right += each[truth] > 0 && ax_find_largest(each, classes) == truth;
        }
    }
    result->score = (double)right / (double)set->all.count;
    return AX_OK;
}
