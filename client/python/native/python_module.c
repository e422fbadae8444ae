/* _axdsp, the module behind axdsp.connect("embedded"). axdsp/_embedded is its only user. */
#include "python_session.h"

#include <string.h>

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

/* Reads strings that each end with a NUL. */
static ax_status split_names(const char *joined, Py_ssize_t size, ax_transaction *transaction,
                             ax_names *names)
{
    const char **items = ax_arena_alloc(transaction->arena, (size_t)size, sizeof *items, transaction->error);
    *names = (ax_names){0, items};
    for (const char *next = joined; items && next < joined + size; next += strlen(next) + 1)
        items[names->count++] = next;
    return items ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

static ax_status make_host(ax_bytes encoded_limits, ax_plugin_request plugins, ax_transaction *transaction,
                           ax_embedded_host **host)
{
    ax_map limits = {0};
    AX_TRY(ax_decode(&(ax_decoder){.transaction = transaction}, &ax_map_type, encoded_limits, &limits));
    if (!(*host = ax_budget_alloc(NULL, 1, sizeof **host, transaction->error)))
        return AX_RESOURCE_EXHAUSTED;
    ax_status status = ax_embedded_host_start(*host, limits, plugins, transaction->error);
    if (status != AX_OK)
        free_host(*host);
    return status;
}

static PyObject *start_host(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *limits, *files, *options;
    Py_ssize_t size, files_size, options_size;
    if (!PyArg_ParseTuple(arguments, "y#y#y#", &limits, &size, &files, &files_size, &options, &options_size))
        return NULL;
    ax_error error;
    ax_arena arena = {0};
    ax_transaction transaction = {.arena = &arena, .error = &error};
    ax_embedded_host *host = NULL;
    ax_plugin_request plugins;
    ax_status status = split_names(files, files_size, &transaction, &plugins.files);
    if (status == AX_OK)
        status = split_names(options, options_size, &transaction, &plugins.options);
    if (status == AX_OK)
        status = make_host((ax_bytes){limits, (size_t)size}, plugins, &transaction, &host);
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
