/* Each chunk is a new Python object, and its labels may have been edited in place, so its layout is
 * recognised by content: all that decides it is gathered in a signature, and compared with known ones. */
#include "python_input.h"

#include "codec/layout_codec.h"

enum {
    MOST_PARTS = 160,
    MOST_ROW_AXES = 4,
};

/* A list of spans, so that a channel map is compared where it lies. */
typedef struct {
    size_t count, size;
    struct {
        ax_bytes bytes;
        uint64_t word; /* what a part of up to eight bytes points to */
    } parts[MOST_PARTS];
} signature;

typedef struct ax_known_layout {
    const ax_layout *layout;
    size_t size;
    char signature[];
} known_layout;

/* An AxisArray while it is read. */
typedef struct {
    ax_python_reading *reading;
    PyArrayObject *data;
    const char *chunk_dim; /* NULL if there is none */
    ax_chunk *chunk;
    ax_row_axis *row_axes;
    signature signature;
} array_reading;

/* ---- The signature ---- */

static void sign_bytes(array_reading *array, const void *bytes, size_t size)
{
    signature *own = &array->signature;
    if (!ax_reading_expect(array->reading, own->count < MOST_PARTS))
        return;
    own->parts[own->count++].bytes = (ax_bytes){bytes, size};
    own->size += size;
}

static void sign_word(array_reading *array, uint64_t word)
{
    uint64_t *room = &array->signature.parts[ax_size_min(array->signature.count, MOST_PARTS - 1)].word;
    *room = word;
    sign_bytes(array, room, sizeof word);
}

static void sign_number(array_reading *array, PyObject *object)
{
    double number = ax_reading_number(array->reading, object);
    uint64_t word;
    memcpy(&word, &number, sizeof word);
    sign_word(array, word);
}

static const char *sign_text(array_reading *array, PyObject *object)
{
    const char *text = ax_reading_text(array->reading, object);
    sign_bytes(array, text, strlen(text) + 1);
    return text;
}

static bool matches(const signature *own, const known_layout *known)
{
    const char *at = known->signature;
    if (known->size != own->size)
        return false;
    for (size_t i = 0; i < own->count; at += own->parts[i++].bytes.size) {
        if (memcmp(at, own->parts[i].bytes.data, own->parts[i].bytes.size) != 0)
            return false;
    }
    return true;
}

/* ---- Dimensions and axes ---- */

/* Signs a list or tuple of at most AX_MAX_RANK names. */
static ax_names sign_names(array_reading *array, PyObject *list, const char **names)
{
    bool is_list = PyList_CheckExact(list);
    if (!ax_reading_expect(array->reading,
                           (is_list || PyTuple_CheckExact(list)) && PySequence_Size(list) <= AX_MAX_RANK))
        return (ax_names){0, names};
    size_t count = (size_t)PySequence_Size(list);
    sign_word(array, count);
    for (size_t i = 0; i < count; i++)
        names[i] = sign_text(array, (is_list ? PyList_GetItem : PyTuple_GetItem)(list, (Py_ssize_t)i));
    return (ax_names){count, names};
}

static bool is_among(const char *name, ax_names names)
{
    for (size_t i = 0; name && i < names.count; i++) {
        if (strcmp(name, names.items[i]) == 0)
            return true;
    }
    return false;
}

static void read_dims(array_reading *array, PyObject *object, ax_names streaming_dims)
{
    ax_python_reading *reading = array->reading;
    const char *room[AX_MAX_RANK];
    ax_names dims = sign_names(array, ax_reading_attribute(reading, object, ax_python.names.dims), room);
    PyObject *declared = ax_reading_optional(reading, object, ax_python.names.chunk_dim);
    if (declared == Py_None)
        declared = ax_reading_optional(reading, object, ax_python.names.stream_dim);
    sign_word(array, declared != Py_None);
    if (declared != Py_None)
        ax_reading_expect(reading, is_among(array->chunk_dim = sign_text(array, declared), dims));
    for (size_t i = 0; !array->chunk_dim && i < streaming_dims.count; i++) {
        if (is_among(streaming_dims.items[i], dims))
            array->chunk_dim = streaming_dims.items[i];
    }
    if (!ax_reading_expect(reading, dims.count == (size_t)PyArray_NDIM(array->data)))
        return;
    for (size_t i = 0; i < dims.count; i++) {
        size_t length = (size_t)PyArray_DIM(array->data, (int)i);
        if (array->chunk_dim && strcmp(dims.items[i], array->chunk_dim) == 0)
            array->chunk->rows = length;
        else
            sign_word(array, length);
    }
    ax_reading_expect(reading, array->chunk->rows <= UINT32_MAX);
}

/* One number for each row, such as its time. */
static void read_row_axis(array_reading *array, const char *name, const char *unit, PyArrayObject *values)
{
    ax_chunk *chunk = array->chunk;
    ax_arena *arena = array->reading->arena;
    ax_dtype dtype = ax_dtype_of_numpy(values);
    if (!array->row_axes)
        chunk->row_axes = array->row_axes =
            ax_reading_alloc(array->reading, MOST_ROW_AXES, sizeof *array->row_axes);
    if (!ax_reading_expect(array->reading, dtype != AX_TEXT && dtype != AX_BOOL && *name &&
                                               PyArray_ISNOTSWAPPED(values) && PyArray_NDIM(values) == 1 &&
                                               (size_t)PyArray_SIZE(values) == chunk->rows &&
                                               chunk->row_axis_count < MOST_ROW_AXES))
        return;
    ax_error ignored;
    const void *copy =
        ax_arena_copy(arena, PyArray_DATA(values), chunk->rows, ax_dtype_size(dtype), &ignored);
    const ax_coords *coords =
        copy ? ax_coords_list(arena, array->chunk_dim, unit, dtype, copy, chunk->rows, &ignored) : NULL;
    if (ax_reading_expect(array->reading, coords) && array->row_axes)
        array->row_axes[chunk->row_axis_count++] = (ax_row_axis){name, coords};
}

static void sign_coordinates(array_reading *array, PyArrayObject *values)
{
    ax_python_reading *reading = array->reading;
    Py_hash_t dtype = PyObject_Hash((PyObject *)PyArray_DESCR(values));
    if (!ax_reading_expect(reading, dtype != -1))
        return;
    sign_word(array, (uint64_t)dtype);
    sign_word(array, (uint64_t)PyArray_NDIM(values));
    for (int i = 0; i < PyArray_NDIM(values); i++)
        sign_word(array, (uint64_t)PyArray_DIM(values, i));
    if (!PyDataType_REFCHK(PyArray_DESCR(values))) {
        sign_bytes(array, PyArray_DATA(values), (size_t)PyArray_NBYTES(values));
        return;
    }
    /* Its bytes are only pointers. */
    PyObject *list = ax_reading_hold(reading, PyArray_ToList(values));
    if (reading->is_plain)
        sign_text(array, ax_reading_hold(reading, PyObject_Repr(list)));
}

static void read_axis(array_reading *array, const char *name, PyObject *axis)
{
    ax_python_reading *reading = array->reading;
    const char *unit = sign_text(array, ax_reading_attribute(reading, axis, ax_python.names.unit));
    PyObject *gain = ax_reading_optional(reading, axis, ax_python.names.gain);
    sign_word(array, gain != Py_None);
    if (gain != Py_None) {
        sign_number(array, gain);
        PyObject *offset = ax_reading_attribute(reading, axis, ax_python.names.offset);
        if (is_among(array->chunk_dim, (ax_names){1, &name}))
            array->chunk->offset = ax_reading_number(reading, offset);
        else
            sign_number(array, offset);
        return;
    }

    const char *room[AX_MAX_RANK];
    ax_names dims = sign_names(array, ax_reading_attribute(reading, axis, ax_python.names.dims), room);
    PyObject *values = ax_reading_attribute(reading, axis, ax_python.names.data);
    if (reading->is_plain)
        values = ax_reading_hold(reading, PyArray_FROM_OF(values, NPY_ARRAY_C_CONTIGUOUS));
    if (!reading->is_plain)
        return;
    if (!is_among(array->chunk_dim, dims.count ? dims : (ax_names){1, &name}))
        sign_coordinates(array, (PyArrayObject *)values);
    else if (ax_reading_expect(reading, dims.count <= 1))
        read_row_axis(array, name, unit, (PyArrayObject *)values);
}

static void read_axes(array_reading *array, PyObject *axes)
{
    ax_python_reading *reading = array->reading;
    PyObject *name, *axis;
    ax_reading_expect(reading, PyDict_Check(axes));
    for (Py_ssize_t at = 0; reading->is_plain && PyDict_Next(axes, &at, &name, &axis);) {
        const char *text = sign_text(array, name);
        read_axis(array, text, ax_reading_hold(reading, Py_NewRef(axis)));
    }
}

/* ---- Known layouts ---- */

static void forget(known_layout *known)
{
    if (known)
        ax_layout_release(known->layout);
    ax_budget_free(known);
}

void ax_python_inputs_clear(ax_python_inputs *inputs)
{
    for (size_t i = 0; i < AX_KNOWN_LAYOUTS; i++)
        forget(inputs->known[i]);
    memset((void *)inputs->known, 0, sizeof inputs->known);
}

/* The package's codec describes a new layout, and the server's codec checks it. */
static const ax_layout *decode_layout(const ax_python_inputs *inputs, array_reading *array,
                                      ax_transaction *transaction, PyObject *object)
{
    PyObject *described = ax_reading_hold(
        array->reading, PyObject_CallFunction(ax_python.describe_layout, "Oz", object, array->chunk_dim));
    if (!ax_reading_expect(array->reading, PyBytes_Check(described)))
        return NULL;
    ax_decoder decoder = {.transaction = transaction, .budget = inputs->budget};
    ax_bytes message = {PyBytes_AsString(described), (size_t)PyBytes_Size(described)};
    const ax_layout *layout;
    if (ax_layout_decode(&decoder, message, AX_FORM_DENSE, &layout) != AX_OK)
        return NULL;
    ax_layout draft = *layout;
    if (draft.chunk_dim == AX_NO_DIM)
        ax_layout_guess_chunk_dim(&draft, inputs->streaming_dims.items, inputs->streaming_dims.count);
    return ax_layout_freeze(&draft, inputs->budget, &layout, transaction->error) == AX_OK ? layout : NULL;
}

static known_layout *learn_layout(const ax_python_inputs *inputs, array_reading *array,
                                  ax_transaction *transaction, PyObject *object)
{
    const signature *own = &array->signature;
    known_layout *known = ax_budget_alloc(inputs->budget, 1, sizeof *known + own->size, transaction->error);
    if (!known)
        return NULL;
    known->size = 0;
    for (size_t i = 0; i < own->count; known->size += own->parts[i++].bytes.size)
        memcpy(known->signature + known->size, own->parts[i].bytes.data, own->parts[i].bytes.size);
    /* Another thread may edit the labels while Python code describes them. */
    if ((known->layout = decode_layout(inputs, array, transaction, object)) && matches(own, known))
        return known;
    forget(known);
    return NULL;
}

static const ax_layout *find_layout(ax_python_inputs *inputs, array_reading *array,
                                    ax_transaction *transaction, PyObject *object)
{
    size_t index = 0;
    while (index < AX_KNOWN_LAYOUTS && inputs->known[index] &&
           !matches(&array->signature, inputs->known[index]))
        index++;
    known_layout *found = index < AX_KNOWN_LAYOUTS ? inputs->known[index] : NULL;
    if (!found && !(found = learn_layout(inputs, array, transaction, object)))
        return NULL;
    if (index == AX_KNOWN_LAYOUTS)
        forget(inputs->known[--index]);
    memmove((void *)(inputs->known + 1), (void *)inputs->known, index * sizeof(known_layout *));
    inputs->known[0] = found;
    return found->layout;
}

/* ---- Samples ---- */

static ax_status gather_samples(array_reading *array, ax_error *error)
{
    PyArrayObject *data = array->data;
    ax_dtype dtype = array->chunk->layout->dtype;
    void *ordered = ax_arena_alloc(array->reading->arena, ax_chunk_bytes(array->chunk), 1, error);
    if (!(array->chunk->data = ordered))
        return error->code;
    const size_t *shape = (const size_t *)PyArray_DIMS(data);
    if (PyArray_NDIM(data) == 2 && PyArray_IS_F_CONTIGUOUS(data) && PyArray_ISNOTSWAPPED(data)) {
        const void *columns = PyArray_DATA(data);
        ax_transpose(ordered, columns, shape[1], shape[0], ax_dtype_size(dtype));
        return AX_OK;
    }
    PyObject *target = ax_numpy_array(dtype, (size_t)PyArray_NDIM(data), shape, ordered);
    ax_reading_expect(array->reading, target && PyArray_CopyInto((PyArrayObject *)target, data) == 0);
    Py_XDECREF(target);
    return AX_OK;
}

static ax_status read_samples(array_reading *array, ax_error *error)
{
    ax_chunk *chunk = array->chunk;
    PyArrayObject *data = array->data;
    /* Python code has run since the shape was read, and could have changed the array. */
    if (!ax_reading_expect(array->reading, chunk->layout && chunk->layout->rank == PyArray_NDIM(data) &&
                                               chunk->layout->dtype == ax_dtype_of_numpy(data) &&
                                               ax_chunk_bytes(chunk) == (size_t)PyArray_NBYTES(data)) ||
        !chunk->layout)
        return AX_OK;
    chunk->data = PyArray_DATA(data);
    if (!PyArray_IS_C_CONTIGUOUS(data) || !PyArray_ISNOTSWAPPED(data))
        AX_TRY(gather_samples(array, error));
    /* A view can make a bool of any byte. */
    uint8_t bits = 0;
    for (size_t i = 0, count = chunk->layout->dtype == AX_BOOL ? ax_chunk_bytes(chunk) : 0; i < count; i++)
        bits |= ((const uint8_t *)chunk->data)[i];
    ax_reading_expect(array->reading, bits <= 1);
    return AX_OK;
}

static void read_trigger(ax_python_reading *reading, PyObject *object, ax_chunk *chunk)
{
    ax_trigger *trigger = ax_reading_alloc(reading, 1, sizeof *trigger);
    if (!trigger)
        return;
    chunk->layout = ax_layout_of_triggers();
    chunk->trigger = trigger;
    PyObject *timestamp = ax_reading_attribute(reading, object, ax_python.names.timestamp);
    if ((trigger->has_timestamp = timestamp != Py_None))
        trigger->timestamp = ax_reading_number(reading, timestamp);
    PyObject *period = ax_reading_attribute(reading, object, ax_python.names.period);
    trigger->has_period = period != Py_None;
    if (trigger->has_period && ax_reading_expect(reading, PyTuple_Check(period) && PyTuple_Size(period) == 2))
        for (int end = 0; end < 2; end++)
            trigger->period[end] = ax_reading_number(reading, PyTuple_GetItem(period, end));
    trigger->value = ax_reading_value(reading, ax_reading_attribute(reading, object, ax_python.names.value));
}

ax_status ax_python_input_read(ax_python_inputs *inputs, ax_python_reading *reading,
                               ax_transaction *transaction, PyObject *object, ax_chunk *chunk)
{
    *chunk = (ax_chunk){.rows = 1};
    if (!PyObject_HasAttr(object, ax_python.names.axes)) {
        read_trigger(reading, object, chunk);
        return AX_OK;
    }
    PyObject *data = ax_reading_attribute(reading, object, ax_python.names.data);
    PyObject *sparse = ax_reading_optional(reading, object, ax_python.names.sparse);
    /* Of the subclasses of ndarray, a masked array alone is more than its samples. */
    bool is_array =
        PyArray_CheckExact(data) || (PyArray_Check(data) && !PyObject_HasAttr(data, ax_python.names.mask));
    if (!ax_reading_expect(reading, is_array && (sparse == Py_None || sparse == Py_False)))
        return AX_OK;

    array_reading array; /* not zeroed, for its size */
    array.reading = reading;
    array.data = (PyArrayObject *)data;
    array.chunk_dim = NULL;
    array.chunk = chunk;
    array.row_axes = NULL;
    array.signature.count = array.signature.size = 0;
    sign_word(&array, ax_dtype_of_numpy(array.data));
    sign_text(&array, ax_reading_attribute(reading, object, ax_python.names.key));
    read_dims(&array, object, inputs->streaming_dims);
    read_axes(&array, ax_reading_attribute(reading, object, ax_python.names.axes));
    chunk->attrs = ax_reading_map(reading, ax_reading_attribute(reading, object, ax_python.names.attrs));
    if (!reading->is_plain)
        return AX_OK;
    chunk->layout = find_layout(inputs, &array, transaction, object);
    return read_samples(&array, transaction->error);
}
