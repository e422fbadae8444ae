/* Joins the coordinates of two inputs, column by column. */
#include "stages/combine/joined_axis.h"

#include <string.h>

static const char label_name[] = "label";

/* Beside a table, a plain list is its column of labels. */
static const ax_column *column_of(const ax_coords *coords, const char *name)
{
    return ax_coords_column(coords, !ax_coords_is_table(coords) && strcmp(name, label_name) == 0 ? "" : name);
}

/* As Python prints it, since users' labels were made there. */
static const char *cell_text(ax_stage *stage, const ax_column *column, size_t index, const char *suffix)
{
    ax_cell_buffer buffer;
    const char *text = ax_column_text(column, index, buffer);
    bool is_whole = ax_dtype_is_real(column->dtype) && text[strspn(text, "-0123456789")] == '\0';
    return ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%s%s%s", text, is_whole ? ".0" : "",
                           suffix);
}

static ax_status fill_texts(ax_stage *stage, const char **texts, const ax_column *column, size_t count,
                            const char *suffix)
{
    for (size_t i = 0; i < count && ax_status_of(stage) == AX_OK; i++) {
        if (column)
            texts[i] = cell_text(stage, column, i, suffix ? suffix : "");
        else
            texts[i] =
                suffix ? ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%zu%s", i, suffix) : "";
    }
    return ax_status_of(stage);
}

/* A side that lacks the column gets zeros or empty text or, with suffixes, its positions as labels. */
static ax_status join_column(ax_stage *stage, const ax_coords *const sides[], const char *const suffixes[],
                             ax_column *joined)
{
    const ax_column *a = column_of(sides[0], joined->name), *b = column_of(sides[1], joined->name);
    joined->dtype = suffixes || (!a && !b) ? AX_TEXT
                    : a && b               ? ax_dtype_common(a->dtype, b->dtype)
                                           : (a ? a : b)->dtype;
    size_t size = ax_dtype_size(joined->dtype);
    char *next = ax_arena_zeroed(ax_arena_of(stage), sides[0]->shape[0] + sides[1]->shape[0], size,
                                 ax_error_of(stage));
    joined->values = next;
    for (unsigned side = 0; next && side < 2; next += sides[side++]->shape[0] * size) {
        const ax_column *column = side ? b : a;
        if (joined->dtype == AX_TEXT)
            AX_TRY(fill_texts(stage, (const char **)(void *)next, column, sides[side]->shape[0],
                              suffixes ? suffixes[side] : NULL));
        else if (column)
            ax_dtype_convert(joined->dtype, next, column->dtype, column->values, sides[side]->shape[0]);
    }
    return ax_status_of(stage);
}

static void name_column(ax_coords *coords, ax_column *columns, const char *name)
{
    if (!ax_coords_column(coords, name))
        columns[coords->column_count++] = (ax_column){.name = name};
}

const ax_coords *ax_join_coords(ax_stage *stage, const ax_coords *const sides[], const char *const suffixes[])
{
    bool is_table = ax_coords_is_table(sides[0]) || ax_coords_is_table(sides[1]);
    const char *labels = is_table ? label_name : "";
    size_t most = sides[0]->column_count + sides[1]->column_count + 1,
           length = sides[0]->shape[0] + sides[1]->shape[0];
    ax_column *columns = ax_spend(stage, 500.0 * (double)most * (double)length) == AX_OK
                             ? ax_scratch(stage, most, sizeof *columns)
                             : NULL;
    ax_coords *joined = columns ? ax_coords_draft(ax_arena_of(stage), sides[0], ax_error_of(stage)) : NULL;
    if (!joined)
        return NULL;
    joined->shape[0] = length;
    joined->columns = columns;
    joined->column_count = 0;
    for (unsigned side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side]->column_count; i++)
            name_column(joined, columns,
                        sides[side]->columns[i].name[0] ? sides[side]->columns[i].name : labels);
    }
    if (suffixes)
        name_column(joined, columns, labels);
    for (size_t i = 0; i < joined->column_count; i++) {
        if (join_column(stage, sides, strcmp(columns[i].name, labels) == 0 ? suffixes : NULL, &columns[i]) !=
            AX_OK)
            return NULL;
    }
    return joined;
}

static ax_dtype dtype_of_attrs(const ax_value pair[])
{
    if (ax_value_text(&pair[0]) || ax_value_text(&pair[1]))
        return AX_TEXT;
    if (pair[0].kind == AX_VALUE_NUMBER || pair[1].kind == AX_VALUE_NUMBER)
        return AX_F64;
    return pair[0].kind == AX_VALUE_INTEGER || pair[1].kind == AX_VALUE_INTEGER ? AX_I64 : AX_BOOL;
}

/* A side that lacks the attr gets empty text, NaN, 0 or false. */
static ax_status write_attr(ax_stage *stage, const ax_value *value, ax_dtype dtype, void *cell)
{
    int64_t integer =
        value->kind == AX_VALUE_INTEGER ? value->integer : value->kind == AX_VALUE_BOOL && value->boolean;
    if (dtype == AX_TEXT && ax_value_text(value))
        *(const char **)cell = value->text;
    else if (dtype == AX_TEXT)
        *(const char **)cell =
            value->kind == AX_VALUE_NONE
                ? ""
                : ax_arena_text(ax_arena_of(stage), ax_value_summarise(value).text, ax_error_of(stage));
    else if (dtype == AX_F64 && (value->kind == AX_VALUE_NUMBER || value->kind == AX_VALUE_NONE))
        *(double *)cell = value->kind == AX_VALUE_NUMBER ? value->number : NAN;
    else
        ax_dtype_convert(dtype, cell, AX_I64, &integer, 1);
    return ax_status_of(stage);
}

static ax_status fill_attr_column(ax_stage *stage, const ax_value pair[], const size_t lengths[],
                                  ax_column *column)
{
    column->dtype = dtype_of_attrs(pair);
    size_t size = ax_dtype_size(column->dtype);
    char *next = ax_scratch(stage, lengths[0] + lengths[1], size);
    column->values = next;
    for (unsigned side = 0; next && side < 2; next += lengths[side++] * size) {
        if (lengths[side])
            AX_TRY(write_attr(stage, &pair[side], column->dtype, next));
        for (size_t i = 1; i < lengths[side]; i++)
            memcpy(next + i * size, next, size);
    }
    return ax_status_of(stage);
}

const ax_coords *ax_add_attr_columns(ax_stage *stage, const ax_coords *coords, const char *dim,
                                     const size_t lengths[], ax_map differences)
{
    const ax_coords bare = {.unit = "", .rank = 1, .dims = {dim}, .shape = {lengths[0] + lengths[1]}};
    const ax_coords *base = coords ? coords : &bare;
    if (base->column_count + differences.count > AX_MAX_COLUMNS)
        ax_fail(stage, "%zu attrs differ between its inputs, and an axis has room for %d columns",
                differences.count, AX_MAX_COLUMNS);
    ax_column *columns = ax_scratch(stage, AX_MAX_COLUMNS, sizeof *columns);
    ax_coords *wider = columns ? ax_coords_draft(ax_arena_of(stage), base, ax_error_of(stage)) : NULL;
    if (!wider)
        return NULL;
    wider->columns = columns;
    for (size_t i = 0; i < base->column_count; i++) {
        columns[i] = base->columns[i];
        columns[i].name = columns[i].name[0] ? columns[i].name : label_name;
    }
    for (size_t i = 0; i < differences.count; i++) {
        const ax_named_value *attr = &differences.entries[i];
        /* What each channel says of itself stands. */
        if (ax_coords_column(wider, attr->name) || attr->value.kind != AX_VALUE_LIST ||
            attr->value.list.count != 2)
            continue;
        columns[wider->column_count].name = attr->name;
        if (fill_attr_column(stage, attr->value.list.items, lengths, &columns[wider->column_count++]) !=
            AX_OK)
            return NULL;
    }
    return wider;
}
