/* The classes' names lie end to end in a queue of bytes, in order of arrival, and are numbered so. */
#include "support/kept_rows.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "support/algebra.h"
#include "support/labels.h"

enum {
    KEPT_HEADER = 2,
    MOST_CLASSES = 256,
    MOST_NAME_BYTES = 1 << 16,
};

ax_status ax_kept_rows_open(ax_stage *stage, ax_kept_rows *self)
{
    ax_scope_state(stage, AX_KEEP_AS_CALIBRATION);
    /* The bound is not the queue's capacity, so that lowering it keeps the model. */
    self->rows = ax_queue_new(stage, "gathered_rows", AX_F64, KEPT_HEADER + self->width, SIZE_MAX);
    self->names = ax_queue_new(stage, "gathered_classes", AX_U8, 1, MOST_NAME_BYTES);
    return ax_status_of(stage);
}

static size_t list_names(const ax_kept_rows *self, const char *names[MOST_CLASSES])
{
    size_t bytes = ax_history_rows(self->names), count = 0;
    const char *text = ax_history_data(self->names);
    for (size_t at = 0, start = 0; at < bytes && count < MOST_CLASSES; at++) {
        if (text[at] == '\0') {
            names[count++] = text + start;
            start = at + 1;
        }
    }
    return count;
}

ax_status ax_kept_rows_add(ax_stage *stage, const ax_kept_rows *self, const double *values,
                           const char *class_name, double time)
{
    const char *names[MOST_CLASSES];
    size_t count = list_names(self, names), number = ax_names_find((ax_names){count, names}, class_name);
    size_t name_bytes = number == count ? strlen(class_name) + 1 : 0;
    if (number == MOST_CLASSES || ax_history_rows(self->names) + name_bytes > MOST_NAME_BYTES)
        return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                          "it takes up to %d classes, whose names have %d bytes in all, and \"%.64s\" is one "
                          "too many",
                          MOST_CLASSES, MOST_NAME_BYTES, class_name);
    if (name_bytes)
        AX_TRY(ax_history_push(stage, self->names, class_name, name_bytes));
    AX_TRY(ax_spend(stage, 2 * (double)self->width + 8 * (double)ax_history_rows(self->names)));
    double *row = ax_history_extend(stage, self->rows, 1);
    if (!row)
        return ax_status_of(stage);
    row[0] = time;
    row[1] = (double)number;
    memcpy(row + KEPT_HEADER, values, self->width * sizeof *row);
    size_t held = ax_history_rows(self->rows);
    ax_history_drop(self->rows, ax_size_excess(held, self->most));
    return AX_OK;
}

/* Adds the rows of one class to the end of `all`, and returns that part. */
static ax_row_set add_class(const ax_kept_rows *self, size_t number, ax_row_set *all)
{
    size_t count = ax_history_rows(self->rows), step = KEPT_HEADER + self->width;
    const double *rows = ax_history_data(self->rows);
    ax_row_set part = {0, all->rows + all->count, all->weights + all->count};
    for (size_t i = 0; i < count; i++) {
        const double *row = rows + i * step;
        if (row[1] != (double)number)
            continue;
        double halvings = isnan(self->half_life) ? 0 : (rows[(count - 1) * step] - row[0]) / self->half_life;
        part.rows[part.count] = row + KEPT_HEADER;
        part.weights[part.count++] = fmax(exp2(-halvings), FLT_MIN);
    }
    all->count += part.count;
    return part;
}

/* Infinite for a name that is no number. */
static double value_of(const char *name)
{
    char *end;
    double value = strtod(name, &end);
    return end > name && !*end && isfinite(value) ? value : INFINITY;
}

/* Numbers come first, by value, so that the classes -1 and 1 are in scikit-learn's order. */
static bool comes_after(const char *name, const char *other)
{
    double value = value_of(name), other_value = value_of(other);
    return value != other_value ? value > other_value : ax_compare_labels(name, other) > 0;
}

ax_status ax_kept_rows_read(ax_stage *stage, const ax_kept_rows *self, ax_training_set *set)
{
    const char *names[MOST_CLASSES];
    size_t rows = ax_history_rows(self->rows), name_count = list_names(self, names), count = 0;
    const char **sorted = ax_scratch(stage, name_count, sizeof *sorted);
    set->all = (ax_row_set){0, ax_scratch(stage, rows, sizeof(double *)), ax_zeros(stage, 1, rows)};
    set->by_class = ax_scratch(stage, name_count, sizeof *set->by_class);
    AX_TRY(ax_spend(stage, (double)rows * (100 + 8 * (double)name_count)));
    for (size_t number = 0; number < name_count; number++) {
        ax_row_set part = add_class(self, number, &set->all);
        if (part.count == 0)
            continue;
        size_t place = count++;
        for (; place > 0 && comes_after(sorted[place - 1], names[number]); place--) {
            sorted[place] = sorted[place - 1];
            set->by_class[place] = set->by_class[place - 1];
        }
        sorted[place] = names[number];
        set->by_class[place] = part;
    }
    set->classes = (ax_names){count, sorted};
    return AX_OK;
}

double ax_row_set_weight(const ax_row_set *set)
{
    double weight = 0;
    for (size_t i = 0; i < set->count; i++)
        weight += set->weights[i];
    return weight;
}

double *ax_row_set_mean(ax_stage *stage, const ax_row_set *set, size_t width)
{
    double *mean = ax_zeros(stage, 1, width), weight = ax_row_set_weight(set);
    if (ax_spend(stage, 8 * (double)set->count * (double)width) != AX_OK)
        return NULL;
    const double *first = set->rows[0];
    for (size_t row = 1; row < set->count; row++) {
        for (size_t i = 0; i < width; i++)
            mean[i] += set->weights[row] * (set->rows[row][i] - first[i]);
    }
    for (size_t i = 0; i < width; i++)
        mean[i] = first[i] + mean[i] / weight;
    return mean;
}
