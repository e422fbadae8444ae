/* _axdsp, the module behind axdsp.connect("embedded"). axdsp/_embedded is its only user. */
#include "python_session.h"

#include "codec/codec.h"
#include "codec/value_codec.h"
#include "embedded/embedded_host.h"

static void free_host(ax_embedded_host *host)
{
    ax_embedded_host_stop(host);
    ax_budget_free(host);
}

static void free_capsule(PyObject *capsule)
{
    free_host(PyCapsule_GetPointer(capsule, AX_HOST_CAPSULE));
}

static ax_status make_host(ax_bytes encoded_limits, ax_transaction *transaction, ax_embedded_host **host)
{
    ax_map limits = {0};
    AX_TRY(ax_decode(&(ax_decoder){.transaction = transaction}, &ax_map_type, encoded_limits, &limits));
    if (!(*host = ax_budget_alloc(NULL, 1, sizeof **host, transaction->error)))
        return AX_RESOURCE_EXHAUSTED;
    ax_status status = ax_embedded_host_start(*host, limits, transaction->error);
    if (status != AX_OK)
        free_host(*host);
    return status;
}

static PyObject *start_host(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *limits;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &limits, &size))
        return NULL;
    ax_error error;
    ax_arena arena = {0};
    ax_transaction transaction = {.arena = &arena, .error = &error};
    ax_embedded_host *host;
    ax_status status = make_host((ax_bytes){limits, (size_t)size}, &transaction, &host);
    ax_transaction_rollback(&transaction);
    ax_arena_free(&arena);
    if (status != AX_OK)
        return ax_python_raise(&error);
    PyObject *capsule = PyCapsule_New(host, AX_HOST_CAPSULE, free_capsule);
    if (!capsule)
        free_host(host);
    return capsule;
}

PyMODINIT_FUNC PyInit__axdsp(void); /* NOLINT(bugprone-reserved-identifier): Python chooses the name */

PyMODINIT_FUNC PyInit__axdsp(void)
{
    static PyMethodDef functions[] = {{"start_host", start_host, METH_VARARGS, NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_axdsp", .m_size = -1, .m_methods = functions};
    PyObject *class = ax_python_bind() ? ax_python_session_class() : NULL;
    PyObject *module = class ? PyModule_Create(&definition) : NULL;
    if (module && PyModule_AddObjectRef(module, "Session", class))
        Py_CLEAR(module);
    Py_XDECREF(class);
    return module;
}
