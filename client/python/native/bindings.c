/* Finds the Python objects that the native module uses, and makes the simplest of them. */
#define AX_OWNS_NUMPY_FUNCTIONS
#include "bindings.h"

#include "array/value.h"

ax_python_objects ax_python;

static const struct {
    int number;
    char kind;
} numpy_types[] = {
    [AX_F32] = {NPY_FLOAT32, 'f'},     [AX_F64] = {NPY_FLOAT64, 'f'}, [AX_C64] = {NPY_COMPLEX64, 'c'},
    [AX_C128] = {NPY_COMPLEX128, 'c'}, [AX_I8] = {NPY_INT8, 'i'},     [AX_I16] = {NPY_INT16, 'i'},
    [AX_I32] = {NPY_INT32, 'i'},       [AX_I64] = {NPY_INT64, 'i'},   [AX_U8] = {NPY_UINT8, 'u'},
    [AX_U16] = {NPY_UINT16, 'u'},      [AX_U32] = {NPY_UINT32, 'u'},  [AX_U64] = {NPY_UINT64, 'u'},
    [AX_BOOL] = {NPY_BOOL, 'b'},
};

#define INTERN_NAME(name) &&(ax_python.names.name = PyUnicode_InternFromString(#name))
#define FIND_HOOK(name) &&(ax_python.name = PyObject_GetAttrString(hooks, #name))

bool ax_python_bind(void)
{
    import_array1(false);
    PyObject *hooks = PyImport_ImportModule("axdsp._embedded.hooks");
    bool is_bound = hooks AX_EACH_ATTRIBUTE(INTERN_NAME) AX_EACH_HOOK(FIND_HOOK);
    Py_XDECREF(hooks);
    return is_bound;
}

PyObject *ax_python_raise(const ax_error *error)
{
    PyObject *exception = PyObject_CallFunction(ax_python.make_error, "ssy", ax_status_name(error->code),
                                                error->reason, error->message);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return NULL;
}

PyObject *ax_python_instance(PyObject *class, const ax_python_slot *slots, size_t count)
{
    PyObject *instance = PyType_GenericAlloc((PyTypeObject *)class, 0);
    for (size_t i = 0; i < count; i++) {
        if (instance && (!slots[i].value || PyObject_GenericSetAttr(instance, slots[i].name, slots[i].value)))
            Py_CLEAR(instance);
        Py_XDECREF(slots[i].value);
    }
    return instance;
}

int ax_numpy_type(ax_dtype dtype)
{
    return numpy_types[dtype].number;
}

ax_dtype ax_dtype_of_numpy(PyArrayObject *array)
{
    if (!PyTypeNum_ISNUMBER(PyArray_TYPE(array)))
        return AX_TEXT;
    for (ax_dtype dtype = AX_F32; dtype <= AX_BOOL; dtype++) {
        if (numpy_types[dtype].kind == PyArray_DESCR(array)->kind &&
            ax_dtype_size(dtype) == (size_t)PyArray_ITEMSIZE(array))
            return dtype;
    }
    return AX_TEXT;
}

PyObject *ax_numpy_array(ax_dtype dtype, size_t rank, const size_t *shape, void *data)
{
    npy_intp lengths[AX_MAX_RANK];
    for (size_t i = 0; i < rank; i++)
        lengths[i] = (npy_intp)shape[i];
    return PyArray_New(&PyArray_Type, (int)rank, lengths, ax_numpy_type(dtype), NULL, data, 0,
                       data ? NPY_ARRAY_CARRAY : 0, NULL);
}
