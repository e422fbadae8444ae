/* Reads attributes, text, numbers, and the lists and dicts that are made of them. */
#include "python_reading.h"

#include <math.h>

enum {
    MOST_PLAIN_DEPTH = 4,
    MOST_PLAIN_ITEMS = 256,
};

void ax_reading_start(ax_python_reading *reading, ax_arena *arena)
{
    reading->arena = arena;
    reading->is_plain = true;
    reading->held_count = 0;
}

void ax_reading_end(ax_python_reading *reading)
{
    while (reading->held_count)
        Py_DECREF(reading->held[--reading->held_count]);
}

bool ax_reading_expect(ax_python_reading *reading, bool condition)
{
    if (!condition) {
        reading->is_plain = false;
        if (PyErr_ExceptionMatches(PyExc_Exception))
            PyErr_Clear();
    }
    return reading->is_plain;
}

PyObject *ax_reading_hold(ax_python_reading *reading, PyObject *object)
{
    if (ax_reading_expect(reading, object && reading->held_count < AX_MOST_HELD_OBJECTS))
        return reading->held[reading->held_count++] = object;
    Py_XDECREF(object);
    return Py_None;
}

PyObject *ax_reading_attribute(ax_python_reading *reading, PyObject *object, PyObject *name)
{
    return reading->is_plain ? ax_reading_hold(reading, PyObject_GetAttr(object, name)) : Py_None;
}

PyObject *ax_reading_optional(ax_python_reading *reading, PyObject *object, PyObject *name)
{
    /* Asking first is much quicker than raising AttributeError. */
    bool is_present = reading->is_plain && PyObject_HasAttr(object, name);
    return is_present ? ax_reading_attribute(reading, object, name) : Py_None;
}

void *ax_reading_alloc(ax_python_reading *reading, size_t count, size_t size)
{
    ax_error ignored;
    void *memory = ax_arena_zeroed(reading->arena, count, size, &ignored);
    return ax_reading_expect(reading, memory) ? memory : NULL;
}

const char *ax_reading_text(ax_python_reading *reading, PyObject *object)
{
    Py_ssize_t size = 0;
    const char *text = reading->is_plain ? PyUnicode_AsUTF8AndSize(object, &size) : NULL;
    if (!ax_reading_expect(reading, text && strlen(text) == (size_t)size) || !text)
        return "";
    char *copy = ax_reading_alloc(reading, (size_t)size + 1, 1);
    return copy ? memcpy(copy, text, (size_t)size) : "";
}

double ax_reading_number(ax_python_reading *reading, PyObject *object)
{
    if (!ax_reading_expect(reading, PyFloat_Check(object) || PyLong_CheckExact(object) ||
                                        PyArray_IsScalar(object, Floating) ||
                                        PyArray_IsScalar(object, Integer)))
        return 0;
    double number = PyFloat_AsDouble(object);
    return ax_reading_expect(reading, isfinite(number) && !(number == -1 && PyErr_Occurred())) ? number : 0;
}

static ax_value read_value(ax_python_reading *reading, PyObject *object, int depth);

static ax_map read_map(ax_python_reading *reading, PyObject *dict, int depth)
{
    if (!ax_reading_expect(reading, PyDict_CheckExact(dict) && PyDict_Size(dict) <= MOST_PLAIN_ITEMS))
        return (ax_map){0};
    size_t size = (size_t)PyDict_Size(dict), count = 0;
    ax_named_value *entries = size ? ax_reading_alloc(reading, size, sizeof *entries) : NULL;
    PyObject *name, *value;
    for (Py_ssize_t at = 0; entries && reading->is_plain && PyDict_Next(dict, &at, &name, &value); count++) {
        entries[count].name = ax_reading_text(reading, name);
        if (ax_reading_expect(reading, *entries[count].name))
            entries[count].value = read_value(reading, value, depth + 1);
    }
    return (ax_map){count, entries};
}

static ax_value read_list(ax_python_reading *reading, PyObject *list, int depth)
{
    size_t count = (size_t)PySequence_Size(list);
    ax_value *items = count <= MOST_PLAIN_ITEMS ? ax_reading_alloc(reading, count, sizeof *items) : NULL;
    for (size_t i = 0; ax_reading_expect(reading, items) && items && i < count; i++) {
        PyObject *item = (PyList_CheckExact(list) ? PyList_GetItem : PyTuple_GetItem)(list, (Py_ssize_t)i);
        items[i] = read_value(reading, item, depth + 1);
    }
    return (ax_value){.kind = AX_VALUE_LIST, .list = {count, items}};
}

/* Only exact types are read, so no Python code runs that could change a container on the way. */
static ax_value read_value(ax_python_reading *reading, PyObject *object, int depth)
{
    if (object == Py_None || !ax_reading_expect(reading, depth <= MOST_PLAIN_DEPTH))
        return (ax_value){0};
    if (PyBool_Check(object))
        return (ax_value){.kind = AX_VALUE_BOOL, .boolean = object == Py_True};
    if (PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type))
        return (ax_value){.kind = AX_VALUE_NUMBER, .number = PyFloat_AsDouble(object)};
    if (PyUnicode_CheckExact(object))
        return (ax_value){.kind = AX_VALUE_TEXT, .text = ax_reading_text(reading, object)};
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object))
        return read_list(reading, object, depth);
    if (!PyLong_CheckExact(object))
        return (ax_value){.kind = AX_VALUE_MAP, .map = read_map(reading, object, depth)};
    int overflows;
    int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflows);
    ax_reading_expect(reading, !overflows);
    return (ax_value){.kind = AX_VALUE_INTEGER, .integer = integer};
}

ax_value ax_reading_value(ax_python_reading *reading, PyObject *object)
{
    return read_value(reading, object, 0);
}

ax_map ax_reading_map(ax_python_reading *reading, PyObject *object)
{
    return read_map(reading, object, 0);
}
