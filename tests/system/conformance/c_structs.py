"""Loads libaxdsp through its own header, and turns the Python client's objects into C's structs and back."""

import re
from types import SimpleNamespace

import cffi
import numpy as np

import axdsp
from support import paths


def _declarations():
    header = re.sub(r"/\*.*?\*/", "", (paths.ROOT / "client/include/axdsp.h").read_text(), flags=re.DOTALL)
    return re.sub(r'^#.*|^extern "C" {$|^}$|AXDSP_API|AXDSP_MUST_CHECK', "", header, flags=re.MULTILINE)


ffi = cffi.FFI()
ffi.cdef(_declarations())
# It lies in the build that this process can load, as the native module does.
lib = ffi.dlopen(str(paths.NATIVE_FOLDER.parents[1] / "libaxdsp.so.0"))
DTYPES = [ffi.string(lib.axdsp_dtype_name(number)).decode() for number in range(lib.AXDSP_BOOL + 1)]


class Arguments:
    """Makes structs, and keeps all that they point to for as long as it lives."""

    def __init__(self):
        self._kept = []

    def new(self, kind, content):
        self._kept.append(ffi.new(kind, content))
        return self._kept[-1]

    def sized(self, kind, **fields):
        return self.new(f"{kind} *", {"struct_size": ffi.sizeof(kind), **fields})

    def text(self, text):
        return ffi.NULL if text is None else self.new("char[]", text.encode())

    def names(self, names):
        return [len(names), self.new("char *[]", [self.text(str(name)) for name in names])]

    def bytes(self, data):
        return [len(data), self.new("char[]", data)]

    def tensor(self, array):
        array = np.asarray(array)
        return [DTYPES.index(array.dtype.name), array.ndim, array.shape, self.bytes(array.tobytes())[1]]

    def value(self, value):
        match value:
            case None:
                return {}
            case bool():
                return {"kind": lib.AXDSP_VALUE_BOOL, "boolean": value}
            case int():
                return {"kind": lib.AXDSP_VALUE_INTEGER, "integer": value}
            case float():
                return {"kind": lib.AXDSP_VALUE_NUMBER, "number": value}
            case str():
                return {"kind": lib.AXDSP_VALUE_TEXT, "text": self.text(value)}
            case dict():
                return {"kind": lib.AXDSP_VALUE_MAP, "map": self.map(value)}
            case list():
                items = self.new("axdsp_value[]", [self.value(item) for item in value])
                return {"kind": lib.AXDSP_VALUE_LIST, "list": [len(value), items]}
        return {"kind": lib.AXDSP_VALUE_TENSOR, "tensor": self.new("axdsp_tensor *", self.tensor(value))}

    def map(self, values):
        entries = [[self.text(name), self.value(value)] for name, value in (values or {}).items()]
        return [len(entries), self.new("axdsp_named_value[]", entries)]

    def updates(self, settings, bypass):
        updates = [
            [self.text(name), self.map(settings.get(name)), name in bypass, bypass.get(name, False)]
            for name in {**settings, **bypass}
        ]
        return self.new("axdsp_stage_update[]", updates)

    def _axis(self, name, axis):
        fields = {"name": self.text(name), "unit": self.text(axis.unit)}
        if isinstance(axis, axdsp.LinearAxis):
            return fields | {"gain": axis.gain, "offset": axis.offset}
        labels = self.new("axdsp_column *", {"values": self.names(axis.data)[1]})
        return fields | {"column_count": 1, "columns": labels}

    def layout(self, array):
        spec = {
            "key": self.text(array.key),
            "dtype": DTYPES.index(array.data.dtype.name),
            "rank": len(array.dims),
            "dims": [self.text(dim) for dim in array.dims],
            "shape": array.data.shape,
            "chunk_dim": self.text(array.chunk_dim),
            "axis_count": len(array.axes),
            "axes": [self._axis(*each) for each in array.axes.items()],
        }
        layout = call(lib.axdsp_layout_new, self.new("axdsp_layout_spec *", spec), result="axdsp_layout *")
        self._kept.append(ffi.gc(layout, lib.axdsp_layout_release))
        return layout

    def chunk(self, chunk):
        """An array's data is not copied, so pass its strides too."""
        if isinstance(chunk, axdsp.Trigger):
            times = [
                chunk.timestamp is not None,
                bool(chunk.period),
                chunk.timestamp or 0,
                chunk.period or (),
            ]
            return self.new(
                "axdsp_chunk *", {"trigger": self.new("axdsp_trigger *", [*times, self.value(chunk.value)])}
            )
        fields = {
            "layout": self.layout(chunk),
            "rows": chunk.data.shape[chunk.dims.index(chunk.chunk_dim)],
            "offset": chunk.axes[chunk.chunk_dim].offset,
            "data": ffi.cast("void *", chunk.data.ctypes.data),
            "attrs": self.map(chunk.attrs),
        }
        return self.new("axdsp_chunk *", fields)


def call(function, *arguments, result=None):
    """Passes the place for a result of the given type, and for an error, which it raises."""
    error, places = ffi.new("axdsp_error *"), [ffi.new(f"{result} *")] if result else []
    if status := function(*arguments, *places, error):
        raise axdsp.Error(
            text_of(lib.axdsp_status_name(status)), text_of(error.reason), text_of(error.message)
        )
    return places[0][0] if places else None


def text_of(text):
    return ffi.string(text).decode()


def names_of(names):
    return [text_of(names.items[index]) for index in range(names.count)]


def bytes_of(data):
    return ffi.buffer(data.bytes, data.size)[:]


def _elements_of(data, dtype, shape):
    count = int(np.prod(shape))
    if dtype == lib.AXDSP_TEXT:
        return np.array(names_of(SimpleNamespace(count=count, items=ffi.cast("char **", data))))
    size = count * lib.axdsp_dtype_size(dtype)
    return np.frombuffer(ffi.buffer(data, size)[:] if size else b"", DTYPES[dtype]).reshape(shape)


def tensor_of(tensor):
    return _elements_of(tensor.data, tensor.dtype, list(tensor.shape)[: tensor.rank])


def value_of(value):
    readers = {
        lib.AXDSP_VALUE_NONE: lambda: None,
        lib.AXDSP_VALUE_BOOL: lambda: value.boolean,
        lib.AXDSP_VALUE_INTEGER: lambda: value.integer,
        lib.AXDSP_VALUE_NUMBER: lambda: value.number,
        lib.AXDSP_VALUE_LIST: lambda: [value_of(value.list.items[i]) for i in range(value.list.count)],
        lib.AXDSP_VALUE_MAP: lambda: map_of(value.map),
        lib.AXDSP_VALUE_TENSOR: lambda: tensor_of(value.tensor),
    }
    return readers.get(value.kind, lambda: text_of(value.text))()


def map_of(values):
    return {text_of(values.entries[i].name): value_of(values.entries[i].value) for i in range(values.count)}


def array_of(layout, chunk=None):
    """Without a chunk, an array of no rows."""
    spec = ffi.new("axdsp_layout_spec *")
    lib.axdsp_layout_describe(layout, spec)
    chunk_dim, (rows, offset) = text_of(spec.chunk_dim), (chunk.rows, chunk.offset) if chunk else (0, 0.0)
    shape = {text_of(spec.dims[i]): spec.shape[i] for i in range(spec.rank)} | {chunk_dim: rows}
    axes = {}
    for axis in list(spec.axes)[: spec.axis_count]:
        name, unit = text_of(axis.name), text_of(axis.unit)
        if axis.column_count:
            labels = _elements_of(axis.columns.values, axis.columns.dtype, [shape[name]])
            axes[name] = axdsp.CoordinateAxis(labels, [name], unit)
        else:
            axes[name] = axdsp.LinearAxis(axis.gain, offset if name == chunk_dim else axis.offset, unit)
    data = _elements_of(chunk.data if chunk else None, spec.dtype, list(shape.values()))
    return axdsp.AxisArray(
        data, list(shape), axes, map_of(chunk.attrs) if chunk else {}, text_of(spec.key), chunk_dim
    )


def _chunk_of(chunk):
    if not (trigger := chunk.trigger):
        return array_of(chunk.layout, chunk)
    timestamp = trigger.timestamp if trigger.has_timestamp else None
    return axdsp.Trigger(
        timestamp, tuple(trigger.period) if trigger.has_period else None, value_of(trigger.value)
    )


def each_of(pointer, count):
    return [pointer[index] for index in range(count)]


def notices_of(holder):
    pairs = ((holder.notices[i], holder.notice_values[i]) for i in range(holder.notice_count))
    return [
        axdsp.Notice(text_of(n.kind), text_of(n.stage), text_of(n.message), map_of(values))
        for n, values in pairs
    ]


def reply_of(reply):
    fit = (
        {"rows": reply.fit.rows, "score": reply.fit.score, "facts": map_of(reply.fit.facts)}
        if reply.fit
        else {}
    )
    return SimpleNamespace(
        sequence=reply.sequence,
        layout_hash=reply.layout_hash,
        offset_jump=reply.offset_jump,
        non_finite_channels=each_of(reply.non_finite_channels, reply.non_finite_count),
        notices=notices_of(reply),
        outputs={
            text_of(each.name): [_chunk_of(chunk) for chunk in each_of(each.chunks, each.chunk_count)]
            for each in each_of(reply.outputs, reply.output_count)
        },
        resets=[
            axdsp.Reset(*map(text_of, (r.stage, lib.axdsp_reset_reason_name(r.reason), r.detail, r.key)))
            for r in each_of(reply.resets, reply.reset_count)
        ],
        remaps=[
            axdsp.Remap(text_of(r.stage), text_of(r.key), *map(names_of, (r.kept, r.added, r.removed)))
            for r in each_of(reply.remaps, reply.remap_count)
        ],
        uncalibrated=[
            axdsp.Uncalibrated(text_of(u.stage), text_of(u.key), names_of(u.channels))
            for u in each_of(reply.uncalibrated, reply.uncalibrated_count)
        ],
        **fit,
    )
