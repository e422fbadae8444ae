/* Finds the columns that settings name, and prints numeric ones. */
#include "support/labels.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const ax_column *ax_require_field(ax_stage *stage, const ax_dim *dim, const char *setting, const char *field)
{
    const ax_coords *coords = ax_dim_coords(dim);
    if (!coords || !ax_coords_is_table(coords)) {
        ax_fail(stage, "%s names the column \"%s\", but the axis of \"%s\" is not a table", setting, field,
                dim->name);
        return NULL;
    }
    const ax_column *column = ax_coords_column(coords, field);
    if (!column) {
        char names[200] = "";
        for (size_t i = 0; i < coords->column_count; i++)
            ax_text_append(names, sizeof names, "%s%s", i ? ", " : "", coords->columns[i].name);
        ax_fail(stage, "%s names the column \"%s\", but the axis of \"%s\" has only %s", setting, field,
                dim->name, names);
    }
    return column;
}

/* The fewest digits that read back as the same number, with a point unless there is an exponent. */
static const char *real_text(double value, ax_dtype dtype, ax_cell_buffer buffer)
{
    enum {
        MOST_DECIMALS = 16,
        LEAST_PLAIN_EXPONENT = -4,
        MOST_PLAIN_EXPONENT = 15,
    };
    int decimals = 0;
    for (; decimals <= MOST_DECIMALS; decimals++) {
        ax_text_format(buffer, sizeof(ax_cell_buffer), "%.*e", decimals, value);
        if ((dtype == AX_F32 ? strtof(buffer, NULL) : strtod(buffer, NULL)) == value)
            break;
    }
    long exponent = strtol(strchr(buffer, 'e') + 1, NULL, 10);
    if (exponent >= LEAST_PLAIN_EXPONENT && exponent <= MOST_PLAIN_EXPONENT)
        ax_text_format(buffer, sizeof(ax_cell_buffer), "%.*f",
                       decimals > exponent ? decimals - (int)exponent : 1, strtod(buffer, NULL));
    return buffer;
}

const char *const *ax_column_labels(ax_stage *stage, const ax_column *column, size_t count)
{
    const double printing_cost = 20000;
    if (column->dtype == AX_TEXT)
        return column->values;
    if (ax_spend(stage, printing_cost * (double)count) != AX_OK)
        return NULL;
    const char **labels = ax_scratch(stage, count, sizeof *labels);
    for (size_t i = 0; labels && i < count; i++) {
        ax_cell_buffer buffer;
        double value = ax_dtype_read(column->dtype, column->values, i);
        const char *text = NULL;
        if (column->dtype == AX_BOOL)
            text = value != 0 ? "True" : "False";
        else if (ax_dtype_is_real(column->dtype) && isfinite(value))
            text = real_text(value, column->dtype, buffer);
        else
            text = ax_column_text(column, i, buffer);
        labels[i] = ax_arena_text(ax_arena_of(stage), text, ax_error_of(stage));
        if (!labels[i])
            return NULL;
    }
    return labels;
}

static int compare_places(const void *a, const void *b)
{
    const ax_label_place *first = a, *second = b;
    int order = strcmp(first->label, second->label);
    return order ? order : (first->index > second->index) - (first->index < second->index);
}

const ax_label_place *ax_sort_labels(ax_stage *stage, const char *const *labels, size_t count)
{
    const double sorting_cost = 2000;
    ax_label_place *places = ax_spend(stage, sorting_cost * (double)count) == AX_OK
                                 ? ax_scratch(stage, count, sizeof *places)
                                 : NULL;
    for (size_t i = 0; places && i < count; i++)
        places[i] = (ax_label_place){labels[i], i};
    if (places)
        qsort(places, count, sizeof *places, compare_places);
    return places;
}

int ax_compare_labels(const char *a, const char *b)
{
    size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
    size_t a_rank = a[a_digits] ? SIZE_MAX : a_digits, b_rank = b[b_digits] ? SIZE_MAX : b_digits;
    return a_rank != b_rank ? (a_rank < b_rank ? -1 : 1) : strcmp(a, b);
}
