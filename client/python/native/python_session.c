/* A call is one transaction. Its Python result is made before the commit, so that a call which cannot give
 * one has changed nothing. */
#include "python_session.h"

#include <structmember.h>

#include "codec/codec.h"
#include "embedded/embedded_host.h"
#include "embedded/thread_modes.h"
#include "embedded/thread_pool.h"
#include "host/host_session.h"
#include "python_input.h"
#include "python_output.h"

enum {
    BLOCK_BYTES = 32 << 10,
    APART_BYTES = 16 << 10, /* an output of this size is handed over; copying a smaller one is quicker */
    KEPT_BYTES = 256 << 20,
    /* A call this small and quick keeps the GIL, since winning it back from a busy thread takes 5 ms. */
    TINY_BYTES = 4 << 10,
    TINY_NANOSECONDS = 20000,
};

typedef struct {
    PyObject base;
    PyObject *host_capsule;
    ax_embedded_host *host;
    ax_budget budget, arena_budget; /* of what it keeps, and of a call's working memory */
    ax_arena arena;
    ax_host_session session;
    ax_thread_pool pool;
    ax_python_inputs inputs;
    ax_python_outputs outputs;
    uint64_t sequence; /* of the latest change */
    PyObject *reply;   /* to it, for a caller that was interrupted */
    bool was_quick;    /* the latest chunk */
    bool is_busy, is_closed;
} python_session;

/* One call, from begin_call to end_call. */
typedef struct {
    python_session *self;
    ax_error error;
    ax_transaction transaction;
    ax_request request;
    ax_response response;
} python_call;

static void release_memory(python_session *self)
{
    ax_python_inputs_clear(&self->inputs);
    ax_python_outputs_clear(&self->outputs);
    ax_host_session_close(&self->session);
    ax_thread_pool_stop(&self->pool);
    ax_arena_free(&self->arena);
}

static bool begin_call(python_call *call, PyObject *object)
{
    python_session *self = (python_session *)object;
    if (self->is_closed || self->is_busy) {
        ax_error_set(&call->error, AX_FAILED_PRECONDITION, self->is_closed ? "closed" : "busy",
                     self->is_closed ? "the session is closed" : "the session is in the middle of a call");
        ax_python_raise(&call->error);
        return false;
    }
    self->is_busy = true;
    call->self = self;
    call->transaction = (ax_transaction){.arena = &self->arena, .error = &call->error};
    return true;
}

static void end_call(python_call *call, bool has_succeeded)
{
    python_session *self = call->self;
    if (has_succeeded)
        ax_transaction_commit(&call->transaction);
    else
        ax_transaction_rollback(&call->transaction);
    ax_arena_rewind(&self->arena, ax_size_min(KEPT_BYTES, self->budget.limit / 4));
    self->is_busy = false;
    if (self->is_closed)
        release_memory(self);
}

static bool is_change(ax_call call)
{
    return call == AX_CALL_PROCESS || call == AX_CALL_UPDATE || call == AX_CALL_RESET ||
           call == AX_CALL_LOAD_STATE || call == AX_CALL_FINISH || call == AX_CALL_FIT ||
           call == AX_CALL_LOAD_CALIBRATION;
}

/* ---- Without the GIL ---- */

static ax_status take_snapshot(python_call *call)
{
    python_session *self = call->self;
    uint8_t *bytes;
    size_t size;
    AX_TRY(ax_host_session_snapshot(&self->session, self->sequence + 1, (ax_snapshot_owner){""},
                                    self->budget.parent, &call->transaction, &bytes, &size));
    call->response = (ax_response){.call = AX_CALL_SNAPSHOT, .snapshot.part = {{bytes, size}, 0, size}};
    AX_TRY(ax_transaction_on_rollback(&call->transaction, ax_budget_free, bytes));
    return ax_transaction_on_commit(&call->transaction, ax_budget_free, bytes);
}

static ax_status open_session(python_call *call)
{
    python_session *self = call->self;
    call->response.call = AX_CALL_OPEN;
    AX_TRY(ax_host_session_open(&self->session, &call->request.open, (ax_snapshot_owner){""},
                                &call->transaction, &call->response.open));
    call->response.open.max_message_bytes = (uint64_t)self->host->limits.max_message_bytes;
    self->sequence = call->response.open.next_sequence - 1;
    self->inputs.streaming_dims = ax_engine_options(self->session.engine)->streaming_dims;
    return AX_OK;
}

static ax_status serve(python_call *call)
{
    python_session *self = call->self;
    ax_request *request = &call->request;
    request->header.sequence = self->sequence + 1;
    if (!self->session.engine && request->call == AX_CALL_OPEN)
        return open_session(call);
    if (!self->session.engine)
        return ax_embedded_host_answer(self->host, &self->budget, request, &call->transaction,
                                       &call->response);
    if (request->call == AX_CALL_SNAPSHOT)
        return take_snapshot(call);
    return ax_host_session_apply(&self->session, request, &call->transaction, &call->response);
}

static ax_status run(python_call *call, bool keeps_gil)
{
    PyThreadState *thread = keeps_gil ? NULL : PyEval_SaveThread();
    ax_environment callers;
    ax_environment_enter(&callers, call->self->host->locale);
    ax_status status = serve(call);
    ax_environment_leave(&callers);
    if (thread)
        PyEval_RestoreThread(thread);
    return status;
}

/* ---- Results ---- */

/* The StreamResponse as bytes, without any outputs. */
static PyObject *encode_response(python_call *call)
{
    ax_encoded encoded;
    if (is_change(call->response.call))
        call->response.change.report.output_count = 0;
    if (ax_response_encode(&(ax_encoder){.transaction = &call->transaction}, &call->response, AX_STREAMED,
                           &encoded) != AX_OK)
        return ax_python_raise(&call->error);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)encoded.size);
    if (bytes)
        ax_encoded_copy(&encoded, PyBytes_AsString(bytes));
    return bytes;
}

static bool has_news(const ax_report *report)
{
    return report->reset_count || report->non_finite_count || report->notice_count || report->remap_count ||
           report->uncalibrated_count;
}

static PyObject *make_quiet_reply(const ax_change_response *change, PyObject *outputs)
{
    const ax_python_slot facts[] = {
        {ax_python.names.sequence, PyLong_FromUnsignedLongLong(change->sequence)},
        {ax_python.names.layout_hash, PyLong_FromUnsignedLongLong(change->report.layout_hash)},
        {ax_python.names.offset_jump, PyFloat_FromDouble(change->report.offset_jump)},
        {ax_python.names.compute_nanos, PyLong_FromUnsignedLongLong(change->compute_nanos)},
    };
    const ax_python_slot slots[] = {
        {ax_python.names._metadata, ax_python_instance(ax_python.QuietMetadata, facts, AX_COUNT(facts))},
        {ax_python.names.outputs, outputs},
        {ax_python.names.recoveries, PyTuple_New(0)},
    };
    return ax_python_instance(ax_python.Reply, slots, AX_COUNT(slots));
}

static PyObject *make_reply(python_call *call)
{
    python_session *self = call->self;
    const ax_change_response *change = &call->response.change;
    PyObject *outputs = ax_python_outputs_make(&self->outputs, &change->report, &self->arena);
    if (!outputs)
        return NULL;
    PyObject *reply = call->response.call == AX_CALL_PROCESS && !has_news(&change->report)
                          ? make_quiet_reply(change, outputs)
                          : PyObject_CallFunction(ax_python.make_reply, "NN", encode_response(call), outputs);
    if (reply) {
        PyObject *earlier = self->reply;
        self->reply = Py_NewRef(reply);
        self->sequence++;
        Py_XDECREF(earlier);
    }
    return reply;
}

/* ---- Methods ---- */

static PyObject *run_chunk(python_call *call)
{
    python_session *self = call->self;
    bool is_tiny = self->was_quick && ax_chunk_bytes(&call->request.process.chunk) <= TINY_BYTES;
    if (run(call, is_tiny) != AX_OK)
        return ax_python_raise(&call->error);
    self->was_quick = call->response.change.compute_nanos <= TINY_NANOSECONDS;
    return make_reply(call);
}

static PyObject *session_process(PyObject *object, PyObject *const *arguments, Py_ssize_t count)
{
    python_call call;
    ax_python_reading reading;
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "process takes a chunk and the name of its input");
    if (!begin_call(&call, object))
        return NULL;
    ax_reading_start(&reading, &call.self->arena);
    call.request = (ax_request){.call = AX_CALL_PROCESS};
    ax_process_request *request = &call.request.process;
    request->input = arguments[1] == Py_None ? "" : ax_reading_text(&reading, arguments[1]);
    const ax_embedded_limits *limits = &call.self->host->limits;
    PyObject *result = NULL;
    if (ax_python_input_read(&call.self->inputs, &reading, &call.transaction, arguments[0],
                             &request->chunk) != AX_OK)
        ax_python_raise(&call.error);
    else if (reading.is_plain && (double)ax_chunk_bytes(&request->chunk) <= limits->max_message_bytes)
        result = run_chunk(&call);
    else if (!PyErr_Occurred())
        result = Py_NewRef(Py_None);
    /* A commit may still read the chunk. */
    end_call(&call, result && result != Py_None);
    ax_reading_end(&reading);
    return result;
}

static ax_status decode_request(python_call *call, ax_call kind, ax_bytes message)
{
    python_session *self = call->self;
    ax_decoder decoder = {.transaction = &call->transaction,
                          .budget = &self->budget,
                          .layouts = &self->session.request_layouts,
                          .streaming_dims = self->inputs.streaming_dims,
                          .max_dense_bytes = (size_t)self->host->limits.max_message_bytes};
    ax_envelope envelope;
    AX_TRY(ax_envelope_decode(message, kind, &self->arena, &envelope, &call->error));
    return ax_request_decode(&decoder, &envelope, &call->request);
}

static PyObject *session_call(PyObject *object, PyObject *arguments)
{
    python_call call;
    int kind;
    PyObject *bytes, *result;
    if (!PyArg_ParseTuple(arguments, "iS", &kind, &bytes))
        return NULL;
    if (kind <= AX_CALL_NONE || kind >= AX_CALL_COUNT || kind == AX_CALL_ERROR)
        return PyErr_Format(PyExc_ValueError, "there is no call %d", kind);
    if (!begin_call(&call, object))
        return NULL;
    ax_bytes message = {PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)};
    if (decode_request(&call, (ax_call)kind, message) != AX_OK || run(&call, false) != AX_OK)
        result = ax_python_raise(&call.error);
    else
        result = is_change((ax_call)kind) ? make_reply(&call) : encode_response(&call);
    end_call(&call, result);
    return result;
}

static PyObject *session_set_threads(PyObject *object, PyObject *arguments)
{
    python_call call;
    unsigned long long threads;
    if (!PyArg_ParseTuple(arguments, "K", &threads) || !begin_call(&call, object))
        return NULL;
    bool is_set = ax_thread_pool_resize(&call.self->pool, threads, &call.error) == AX_OK;
    end_call(&call, is_set);
    return is_set ? Py_NewRef(Py_None) : ax_python_raise(&call.error);
}

/* A call that another thread is making goes on to its end. */
static PyObject *session_close(PyObject *object, PyObject *unused)
{
    (void)unused;
    python_session *self = (python_session *)object;
    bool is_idle = !self->is_busy && !self->is_closed;
    self->is_closed = true;
    if (is_idle)
        release_memory(self);
    Py_RETURN_NONE;
}

static PyObject *session_new(PyTypeObject *class, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    PyObject *capsule;
    ax_embedded_host *host =
        PyArg_ParseTuple(arguments, "O", &capsule) ? PyCapsule_GetPointer(capsule, AX_HOST_CAPSULE) : NULL;
    python_session *self = host ? (python_session *)PyType_GenericAlloc(class, 0) : NULL;
    if (!self)
        return NULL;
    self->host_capsule = Py_NewRef(capsule);
    self->host = host;
    self->budget = ax_embedded_host_budget(host);
    self->arena_budget = ax_embedded_host_budget(host);
    self->arena =
        (ax_arena){.budget = &self->arena_budget, .block_size = BLOCK_BYTES, .apart_size = APART_BYTES};
    self->inputs.budget = &self->budget;
    ax_host_session_init(&self->session, &host->host, &self->budget);
    self->session.allowed.crew = &self->pool.crew;
    return &self->base;
}

static void session_free(PyObject *object)
{
    python_session *self = (python_session *)object;
    PyTypeObject *class = Py_TYPE(object);
    release_memory(self);
    Py_XDECREF(self->reply);
    Py_DECREF(self->host_capsule);
    PyObject_Free(object);
    Py_DECREF(class);
}

PyObject *ax_python_session_class(void)
{
    /* _axdsp.pyi describes these. */
    static PyMethodDef methods[] = {
        {"process", (PyCFunction)(void (*)(void))session_process, METH_FASTCALL, NULL},
        {"call", session_call, METH_VARARGS, NULL},
        {"set_threads", session_set_threads, METH_VARARGS, NULL},
        {"close", session_close, METH_NOARGS, NULL},
        {0},
    };
    static PyMemberDef members[] = {
        {"sequence", T_ULONGLONG, offsetof(python_session, sequence), READONLY},
        {"reply", T_OBJECT, offsetof(python_session, reply)},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_new, session_new},
        {Py_tp_dealloc, session_free},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {0},
    };
    static PyType_Spec spec = {"_axdsp.Session", sizeof(python_session), 0, Py_TPFLAGS_DEFAULT, slots};
    return PyType_FromSpec(&spec);
}
