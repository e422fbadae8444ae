/* Turns the values and layouts of axdsp.h into jansson's. */
#include "formats/common/json_values.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/table_view.h"

json_t *ax_json_text(const char *text)
{
    if (!text)
        return json_null();
    if (ax_text_is_valid(text, strlen(text)))
        return json_string(text);
    char valid[4096];
    ax_text_format(valid, sizeof valid, "%s", text);
    return json_string(valid);
}

json_t *ax_json_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

void ax_json_append(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

/* The elements from `*next` on, as nested arrays along the dimensions from `dim`. */
static json_t *nest_elements(const axdsp_tensor *tensor, size_t dim, size_t *next)
{
    if (dim == tensor->rank)
        return ax_json_number(ax_dtype_read((ax_dtype)tensor->dtype, tensor->data, (*next)++));
    json_t *array = json_array();
    for (size_t i = 0; i < tensor->shape[dim]; i++)
        ax_json_append(&array, nest_elements(tensor, dim + 1, next));
    return array;
}

static json_t *json_of_tensor(const axdsp_tensor *tensor)
{
    if (tensor->data && !ax_dtype_is_complex((ax_dtype)tensor->dtype))
        return nest_elements(tensor, 0, &(size_t){0});
    json_t *shape = json_array();
    for (size_t dim = 0; dim < tensor->rank; dim++)
        ax_json_append(&shape, json_integer((json_int_t)tensor->shape[dim]));
    return json_pack("{ss so}", "dtype", axdsp_dtype_name(tensor->dtype), "shape", shape);
}

json_t *ax_json_value(const axdsp_value *value)
{
    switch (value->kind) {
    case AXDSP_VALUE_BOOL:
        return json_boolean(value->boolean);
    case AXDSP_VALUE_INTEGER:
        return json_integer(value->integer);
    case AXDSP_VALUE_NUMBER:
        return ax_json_number(value->number);
    case AXDSP_VALUE_TEXT:
    case AXDSP_VALUE_WORD:
        return ax_json_text(value->text);
    case AXDSP_VALUE_MAP:
        return ax_json_map(value->map);
    case AXDSP_VALUE_TENSOR:
        return json_of_tensor(value->tensor);
    case AXDSP_VALUE_LIST: {
        json_t *array = json_array();
        for (size_t i = 0; i < value->list.count; i++)
            ax_json_append(&array, ax_json_value(&value->list.items[i]));
        return array;
    }
    default:
        return json_null();
    }
}

json_t *ax_json_map(axdsp_map map)
{
    json_t *object = json_object();
    for (size_t i = 0; i < map.count; i++) {
        if (json_object_set_new(object, map.entries[i].name, ax_json_value(&map.entries[i].value)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

json_t *ax_json_names(axdsp_names names)
{
    json_t *array = json_array();
    for (size_t i = 0; i < names.count; i++)
        ax_json_append(&array, ax_json_text(names.items[i]));
    return array;
}

json_t *ax_json_layout(const axdsp_layout *layout)
{
    if (!layout)
        return json_null();
    ax_table_view view = {0};
    ax_view_set_layout(&view, layout);
    json_t *dims = json_array(), *shape = json_array();
    for (size_t dim = 0; dim < view.spec.rank; dim++) {
        ax_json_append(&dims, ax_json_text(view.spec.dims[dim]));
        ax_json_append(&shape,
                       dim == view.chunk_dim ? json_null() : json_integer((json_int_t)view.spec.shape[dim]));
    }
    json_t *object =
        json_pack("{ss so so so so}", "dtype", axdsp_dtype_name(view.spec.dtype), "dims", dims, "shape",
                  shape, "chunk_dim", ax_json_text(view.timed ? view.spec.chunk_dim : NULL), "rate",
                  ax_json_number(view.gain != 0 ? 1 / view.gain : NAN));
    ax_view_free(&view);
    return object;
}
