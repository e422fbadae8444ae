/* What every file of the native module needs from Python: its headers, NumPy's, and the package's objects. */
#ifndef AX_PYTHON_BINDINGS_H
#define AX_PYTHON_BINDINGS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define PY_ARRAY_UNIQUE_SYMBOL ax_numpy_functions
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#ifndef AX_OWNS_NUMPY_FUNCTIONS
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "array/dtype.h"
#include "base/status.h"

/* The attributes that are read or set for each chunk. */
#define AX_EACH_ATTRIBUTE(apply)                                                                             \
    apply(attrs) apply(axes) apply(chunk_dim) apply(compute_nanos) apply(data) apply(dims) apply(gain)       \
        apply(key) apply(layout_hash) apply(mask) apply(offset) apply(offset_jump) apply(outputs)            \
            apply(period) apply(recoveries) apply(sequence) apply(sparse) apply(stream_dim) apply(timestamp) \
                apply(unit) apply(value) apply(_metadata)

/* The classes and functions of axdsp/_embedded/hooks.py. */
#define AX_EACH_HOOK(apply)                                                                                  \
    apply(AxisArray) apply(LinearAxis) apply(QuietMetadata) apply(Reply) apply(Trigger)                      \
        apply(describe_layout) apply(make_coordinates) apply(make_error) apply(make_reply)

#define AX_OBJECT_MEMBER(name) PyObject *name;

/* Set once, when the module is imported. */
typedef struct {
    struct {
        AX_EACH_ATTRIBUTE(AX_OBJECT_MEMBER)
    } names;
    AX_EACH_HOOK(AX_OBJECT_MEMBER)
} ax_python_objects;
extern ax_python_objects ax_python;

/* Returns false with an exception set. */
bool ax_python_bind(void);

/* Raises axdsp.Error, and returns NULL. */
PyObject *ax_python_raise(const ax_error *error);

/* An instance of a class that has slots, made without calling its __init__, which would cost as much as a
 * small chunk's arithmetic. It takes over each value. If one is NULL, so is the result. */
typedef struct {
    PyObject *name, *value;
} ax_python_slot;
PyObject *ax_python_instance(PyObject *class, const ax_python_slot *slots, size_t count);

/* NumPy's number for a dtype other than AX_TEXT. */
int ax_numpy_type(ax_dtype dtype);

/* The dtype of an array in either byte order, or AX_TEXT if axdsp has none like it. */
ax_dtype ax_dtype_of_numpy(PyArrayObject *array);

/* An array on `data`, which must outlast it, or on new memory if that is NULL. */
PyObject *ax_numpy_array(ax_dtype dtype, size_t rank, const size_t *shape, void *data);

#endif
