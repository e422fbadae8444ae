/* Turns values, axes and chunks into Python's. Each function returns a new reference, or NULL. */
#include "python_output.h"

enum {
    LONG_COPY_BYTES = 64 << 10 /* worth letting other threads run */
};

/* These two take over the item, which may be NULL. On failure they release and clear the container. */
static void put_in_list(PyObject **list, size_t index, PyObject *item)
{
    if (!item || PyList_SetItem(*list, (Py_ssize_t)index, item))
        Py_CLEAR(*list);
}

static void put_in_dict(PyObject **dict, const char *name, PyObject *item)
{
    if (!item || PyDict_SetItemString(*dict, name, item))
        Py_CLEAR(*dict);
    Py_XDECREF(item);
}

static PyObject *make_text(const char *text)
{
    return PyUnicode_FromString(text ? text : "");
}

static PyObject *make_texts(const char *const *texts, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++)
        put_in_list(&list, i, make_text(texts[i]));
    return list;
}

static PyObject *copy_array(ax_dtype dtype, size_t rank, const size_t *shape, const void *data)
{
    PyArrayObject *array = (PyArrayObject *)ax_numpy_array(dtype, rank, shape, NULL);
    size_t size = array ? (size_t)PyArray_NBYTES(array) : 0;
    PyThreadState *thread = size >= LONG_COPY_BYTES ? PyEval_SaveThread() : NULL;
    if (size)
        memcpy(PyArray_DATA(array), data, size);
    if (thread)
        PyEval_RestoreThread(thread);
    return (PyObject *)array;
}

/* ---- Values ---- */

static PyObject *make_value(const ax_value *value);

static PyObject *make_map(ax_map map)
{
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < map.count; i++)
        put_in_dict(&dict, map.entries[i].name, make_value(&map.entries[i].value));
    return dict;
}

static PyObject *make_list(const ax_value *items, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++)
        put_in_list(&list, i, make_value(&items[i]));
    return list;
}

static PyObject *make_value(const ax_value *value)
{
    switch (value->kind) {
    case AX_VALUE_BOOL:
        return PyBool_FromLong(value->boolean);
    case AX_VALUE_INTEGER:
        return PyLong_FromLongLong(value->integer);
    case AX_VALUE_NUMBER:
        return PyFloat_FromDouble(value->number);
    case AX_VALUE_TEXT:
    case AX_VALUE_WORD:
        return make_text(value->text);
    case AX_VALUE_BLOB:
        return PyBytes_FromStringAndSize(value->blob.bytes, (Py_ssize_t)value->blob.size);
    case AX_VALUE_LIST:
        return make_list(value->list.items, value->list.count);
    case AX_VALUE_MAP:
        return make_map(value->map);
    case AX_VALUE_TENSOR:
        return copy_array(value->tensor->dtype, value->tensor->rank, value->tensor->shape,
                          value->tensor->data);
    default:
        Py_RETURN_NONE;
    }
}

static PyObject *make_trigger(const ax_trigger *trigger)
{
    PyObject *value = make_value(&trigger->value);
    if (!value)
        return NULL;
    return PyObject_CallFunction(
        ax_python.Trigger, "NNN",
        trigger->has_timestamp ? PyFloat_FromDouble(trigger->timestamp) : Py_NewRef(Py_None),
        trigger->has_period ? Py_BuildValue("dd", trigger->period[0], trigger->period[1])
                            : Py_NewRef(Py_None),
        value);
}

/* ---- Axes ---- */

static PyObject *make_linear_axis(PyObject *gain, double offset, PyObject *unit)
{
    const ax_python_slot slots[] = {{ax_python.names.gain, gain},
                                    {ax_python.names.offset, PyFloat_FromDouble(offset)},
                                    {ax_python.names.unit, unit}};
    return ax_python_instance(ax_python.LinearAxis, slots, AX_COUNT(slots));
}

static PyObject *make_coordinates(const ax_coords *coords)
{
    size_t count = ax_coords_count(coords);
    PyObject *columns = PyDict_New();
    for (size_t i = 0; columns && i < coords->column_count; i++) {
        const ax_column *column = &coords->columns[i];
        put_in_dict(&columns, column->name,
                    column->dtype == AX_TEXT ? make_texts((const char *const *)column->values, count)
                                             : copy_array(column->dtype, 1, &count, column->values));
    }
    PyObject *shape = columns ? PyList_New((Py_ssize_t)coords->rank) : NULL;
    for (size_t i = 0; shape && i < coords->rank; i++)
        put_in_list(&shape, i, PyLong_FromSize_t(coords->shape[i]));
    return PyObject_CallFunction(ax_python.make_coordinates, "NNNs", columns, shape,
                                 make_texts(coords->dims, coords->rank), coords->unit ? coords->unit : "");
}

static void put_axis(PyObject **axes, const char *name, const ax_axis *axis)
{
    if (*axes && axis->kind == AX_AXIS_LINEAR)
        put_in_dict(axes, name,
                    make_linear_axis(PyFloat_FromDouble(axis->gain), axis->offset, make_text(axis->unit)));
    else if (*axes && axis->kind == AX_AXIS_COORDINATE)
        put_in_dict(axes, name, make_coordinates(axis->coords));
}

/* ---- Templates ---- */

static void clear_template(ax_output_template *template)
{
    ax_layout_release(template->layout);
    Py_XDECREF(template->dims);
    Py_XDECREF(template->axes);
    Py_XDECREF(template->key);
    Py_XDECREF(template->gain);
    Py_XDECREF(template->unit);
    *template = (ax_output_template){0};
}

void ax_python_outputs_clear(ax_python_outputs *outputs)
{
    for (size_t i = 0; i < AX_OUTPUT_TEMPLATES; i++)
        clear_template(&outputs->templates[i]);
}

static bool fill_template(ax_output_template *template, const ax_layout *layout)
{
    const char *names[AX_MAX_RANK];
    template->axes = PyDict_New();
    for (int i = 0; i < layout->rank; i++)
        put_axis(&template->axes, names[i] = layout->dims[i].name, &layout->dims[i].axis);
    for (int i = 0; i < layout->extra_count; i++)
        put_axis(&template->axes, layout->extras[i].name, &layout->extras[i].axis);
    if (!template->axes || !(template->dims = make_texts(names, (size_t)layout->rank)) ||
        !(template->key = make_text(layout->key)))
        return false;
    const ax_axis *clock = layout->chunk_dim == AX_NO_DIM ? NULL : &layout->dims[layout->chunk_dim].axis;
    if (clock && clock->kind == AX_AXIS_LINEAR &&
        !((template->gain = PyFloat_FromDouble(clock->gain)) && (template->unit = make_text(clock->unit))))
        return false;
    /* While it is retained, no other layout can have its address. */
    template->layout = ax_layout_retain(layout);
    return true;
}

static const ax_output_template *find_template(ax_python_outputs *outputs, const ax_layout *layout)
{
    for (size_t i = 0; i < AX_OUTPUT_TEMPLATES; i++) {
        if (outputs->templates[i].layout == layout)
            return &outputs->templates[i];
    }
    ax_output_template *oldest = &outputs->templates[outputs->next++ % AX_OUTPUT_TEMPLATES];
    clear_template(oldest);
    return fill_template(oldest, layout) ? oldest : NULL;
}

/* ---- Chunks ---- */

static void free_block(PyObject *capsule)
{
    ax_budget_free(PyCapsule_GetPointer(capsule, NULL));
}

static PyObject *make_samples(const ax_chunk *chunk, ax_arena *arena)
{
    const ax_layout *layout = chunk->layout;
    size_t shape[AX_MAX_RANK], rank = (size_t)layout->rank;
    for (int i = 0; i < layout->rank; i++)
        shape[i] = i == layout->chunk_dim ? chunk->rows : layout->dims[i].length;
    void *block = ax_arena_detach(arena, chunk->data, ax_chunk_bytes(chunk));
    if (!block)
        return copy_array(layout->dtype, rank, shape, chunk->data);
    PyObject *owner = PyCapsule_New(block, NULL, free_block);
    PyObject *array = owner ? ax_numpy_array(layout->dtype, rank, shape, (void *)chunk->data) : NULL;
    if (!owner)
        ax_budget_free(block);
    else if (!array)
        Py_DECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)array, owner))
        Py_CLEAR(array);
    return array;
}

static PyObject *make_axes(const ax_output_template *template, const ax_chunk *chunk)
{
    PyObject *axes = PyDict_Copy(template->axes);
    if (axes && template->gain) {
        PyObject *clock =
            make_linear_axis(Py_NewRef(template->gain), chunk->offset, Py_NewRef(template->unit));
        if (!clock || PyDict_SetItem(axes, PyList_GetItem(template->dims, chunk->layout->chunk_dim), clock))
            Py_CLEAR(axes);
        Py_XDECREF(clock);
    }
    for (size_t i = 0; axes && i < chunk->row_axis_count; i++)
        put_in_dict(&axes, chunk->row_axes[i].name, make_coordinates(chunk->row_axes[i].coords));
    return axes;
}

static PyObject *make_chunk(ax_python_outputs *outputs, const ax_chunk *chunk, ax_arena *arena)
{
    const ax_layout *layout = chunk->layout;
    if (layout->form == AX_FORM_TRIGGER)
        return make_trigger(chunk->trigger);
    const ax_output_template *template = find_template(outputs, layout);
    PyObject *axes = template ? make_axes(template, chunk) : NULL;
    if (!axes)
        return NULL;
    bool is_declared = layout->chunk_dim != AX_NO_DIM && !layout->chunk_dim_guessed;
    const ax_python_slot slots[] = {
        {ax_python.names.data, make_samples(chunk, arena)},
        {ax_python.names.dims, PyList_GetSlice(template->dims, 0, layout->rank)},
        {ax_python.names.axes, axes},
        {ax_python.names.attrs, make_map(chunk->attrs)},
        {ax_python.names.key, Py_NewRef(template->key)},
        {ax_python.names.chunk_dim,
         Py_NewRef(is_declared ? PyList_GetItem(template->dims, layout->chunk_dim) : Py_None)},
        {ax_python.names.sparse, PyBool_FromLong(layout->form == AX_FORM_SPARSE)},
    };
    return ax_python_instance(ax_python.AxisArray, slots, AX_COUNT(slots));
}

PyObject *ax_python_outputs_make(ax_python_outputs *outputs, const ax_report *report, ax_arena *arena)
{
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < report->output_count; i++) {
        const ax_output *output = &report->outputs[i];
        PyObject *list = PyList_New((Py_ssize_t)output->chunk_count);
        for (size_t k = 0; list && k < output->chunk_count; k++)
            put_in_list(&list, k, make_chunk(outputs, &output->chunks[k], arena));
        put_in_dict(&dict, output->name, list);
    }
    return dict;
}
