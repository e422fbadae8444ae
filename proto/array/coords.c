/* Builds and compares the values of coordinate axes. */
#include "array/coords.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

size_t ax_coords_count(const ax_coords *coords)
{
    size_t count = 1;
    for (size_t i = 0; i < coords->rank; i++)
        count = ax_size_multiply(count, coords->shape[i]);
    return count;
}

bool ax_coords_is_table(const ax_coords *coords)
{
    return coords->column_count != 1 || coords->columns[0].name[0] != '\0';
}

const ax_column *ax_coords_column(const ax_coords *coords, const char *name)
{
    for (size_t i = 0; i < coords->column_count; i++) {
        if (strcmp(coords->columns[i].name, name) == 0)
            return &coords->columns[i];
    }
    return NULL;
}

int ax_coords_find_dim(const ax_coords *coords, const char *dim)
{
    for (size_t i = 0; i < coords->rank; i++) {
        if (strcmp(coords->dims[i], dim) == 0)
            return (int)i;
    }
    return -1;
}

static bool columns_equal(const ax_column *a, const ax_column *b, size_t count)
{
    if (a->dtype != b->dtype || strcmp(a->name, b->name) != 0)
        return false;
    if (a->dtype != AX_TEXT)
        return count == 0 || memcmp(a->values, b->values, count * ax_dtype_size(a->dtype)) == 0;
    const char *const *a_texts = a->values, *const *b_texts = b->values;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(a_texts[i], b_texts[i]) != 0)
            return false;
    }
    return true;
}

bool ax_coords_equal(const ax_coords *a, const ax_coords *b)
{
    if (a == b)
        return true;
    bool equal = a->rank == b->rank && a->column_count == b->column_count && strcmp(a->unit, b->unit) == 0;
    for (size_t i = 0; equal && i < a->rank; i++)
        equal = a->shape[i] == b->shape[i] && strcmp(a->dims[i], b->dims[i]) == 0;
    for (size_t i = 0; equal && i < a->column_count; i++)
        equal = columns_equal(&a->columns[i], &b->columns[i], ax_coords_count(a));
    return equal;
}

const char *ax_column_text(const ax_column *column, size_t index, ax_cell_buffer buffer)
{
    const size_t size = sizeof(ax_cell_buffer);
    ax_dtype part = ax_dtype_of_part(column->dtype);
    if (column->dtype == AX_TEXT)
        return ((const char *const *)column->values)[index];
    if (column->dtype == AX_I64)
        ax_text_format(buffer, size, "%" PRId64, ((const int64_t *)column->values)[index]);
    else if (column->dtype == AX_U64)
        ax_text_format(buffer, size, "%" PRIu64, ((const uint64_t *)column->values)[index]);
    else if (part != column->dtype)
        ax_text_format(buffer, size, "%.17g%+.17gj", ax_dtype_read(part, column->values, 2 * index),
                       ax_dtype_read(part, column->values, 2 * index + 1));
    else
        ax_text_format(buffer, size, "%s",
                       ax_text_of_number(ax_dtype_read(part, column->values, index)).text);
    return buffer;
}

ax_coords *ax_coords_list(ax_arena *arena, const char *dim, const char *unit, ax_dtype dtype,
                          const void *values, size_t count, ax_error *error)
{
    ax_column *column = ax_arena_copy(arena, &(ax_column){"", dtype, values}, 1, sizeof *column, error);
    if (!column)
        return NULL;
    ax_coords list = {.unit = unit ? unit : "",
                      .rank = 1,
                      .dims = {dim},
                      .shape = {count},
                      .column_count = 1,
                      .columns = column};
    return ax_coords_draft(arena, &list, error);
}

ax_coords *ax_coords_draft(ax_arena *arena, const ax_coords *coords, ax_error *error)
{
    ax_coords *draft = ax_arena_copy(arena, coords, 1, sizeof *draft, error);
    if (draft) {
        draft->frozen = NULL;
        draft->fingerprint = 0;
    }
    return draft;
}

ax_coords *ax_coords_take(ax_arena *arena, const ax_coords *coords, const char *dim, const size_t *indices,
                          size_t count, ax_error *error)
{
    ax_coords *taken = ax_coords_draft(arena, coords, error);
    ax_column *columns =
        taken ? ax_arena_copy(arena, coords->columns, coords->column_count, sizeof *columns, error) : NULL;
    if (!columns)
        return NULL;
    size_t along = (size_t)ax_coords_find_dim(coords, dim);
    size_t outer = 1, inner = 1;
    for (size_t i = 0; i < coords->rank; i++) {
        if (i != along)
            *(i < along ? &outer : &inner) *= coords->shape[i];
    }
    taken->shape[along] = count;
    taken->columns = columns;
    for (size_t c = 0; c < coords->column_count; c++) {
        size_t cell = inner * ax_dtype_size(columns[c].dtype);
        const char *from = columns[c].values;
        char *to = ax_arena_alloc(arena, ax_coords_count(taken), ax_dtype_size(columns[c].dtype), error);
        if (!to)
            return NULL;
        columns[c].values = to;
        for (size_t o = 0; cell && count && o < outer; o++) {
            for (size_t i = 0; i < count; i++, to += cell)
                memcpy(to, from + (o * coords->shape[along] + indices[i]) * cell, cell);
        }
    }
    return taken;
}
