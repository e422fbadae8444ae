"""Chunks in both directions, with the tables of layout ids that let a layout travel once."""

from __future__ import annotations

import functools
import marshal
import struct
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from axdsp._codec import layouts
from axdsp._codec.fields import FIXED64, field_prefix, lift_out
from axdsp._codec.values import decode_value, encode_named, encode_value, to_bytes
from axdsp.array import AxisArray, Chunk, Trigger, TriggerLike
from axdsp.errors import Error, invalid
from axdsp.v1 import array_pb2, pipeline_pb2, service_pb2

WithOutputs = service_pb2.ProcessResponse | service_pb2.FinishResponse

_CHUNK_FIELD = service_pb2.ProcessRequest.CHUNK_FIELD_NUMBER
_DENSE_FIELD = array_pb2.AxisArray.DENSE_FIELD_NUMBER
_PATH_TO_SAMPLES = (
    service_pb2.StreamResponse.PROCESS_FIELD_NUMBER,
    service_pb2.ProcessResponse.OUTPUTS_FIELD_NUMBER,
    service_pb2.Output.CHUNKS_FIELD_NUMBER,
    _DENSE_FIELD,
)
# In a smaller reply, finding the samples in Python takes longer than letting the stubs copy them.
_LIFT_FROM_BYTES = 1 << 17

_OFFSET = struct.Struct("<Bd")
_OFFSET_TAG = array_pb2.AxisArray.OFFSET_FIELD_NUMBER << 3 | FIXED64
_SCALARS = {type(None), bool, int, float, str}
_MARSHAL_VERSION = 2  # Later ones write an object differently when it is shared.


def _encode_trigger(trigger: TriggerLike) -> array_pb2.AxisArray:
    if not hasattr(trigger, "period"):
        raise invalid(
            "bad_chunk",
            f"a chunk must be an AxisArray or a Trigger, not a {type(trigger).__name__}; "
            "AxisArray.from_samples(data, rate) makes one",
        )
    period = trigger.period
    return array_pb2.AxisArray(
        trigger=array_pb2.Trigger(
            timestamp=trigger.timestamp,
            period=None if period is None else array_pb2.Period(start=period[0], end=period[1]),
            value=encode_value(trigger.value, "the trigger's value"),
        )
    )


def _decode_trigger(trigger: array_pb2.Trigger) -> Trigger:
    return Trigger(
        trigger.timestamp if trigger.HasField("timestamp") else None,
        (trigger.period.start, trigger.period.end) if trigger.HasField("period") else None,
        decode_value(trigger.value),
    )


def _encode_sparse(data: Any) -> array_pb2.Sparse:
    if isinstance(data, np.ndarray):
        indices = np.flatnonzero(data)
        return array_pb2.Sparse(indices=indices.tolist(), values=to_bytes(data.ravel()[indices]))
    events = data.asformat("coo")
    if getattr(events, "fill_value", 0) != 0:
        raise invalid("bad_value", f"a sparse array must be filled with 0, not {events.fill_value}")
    indices = np.ravel_multi_index(tuple(events.coords), events.shape)
    order = np.argsort(indices)
    return array_pb2.Sparse(indices=indices[order].tolist(), values=to_bytes(events.data[order]))


def _contents(values: Any) -> object:
    """Something that compares equal for equal coordinates. Identity would miss labels edited in place."""
    array = values if type(values) is np.ndarray else np.asarray(values)
    return array.dtype, array.shape, repr(array.tolist()) if array.dtype.hasobject else array.tobytes()


@functools.lru_cache(maxsize=256)
def _frame(
    input_name: str | None, layout_id: int, rows: int | None, inner: int, samples: int
) -> tuple[bytes, bytes]:
    """What comes before and after `inner` bytes of a dense chunk's other fields. Its samples follow."""
    counts = array_pb2.AxisArray(layout_id=layout_id, rows=rows).SerializeToString()
    after = field_prefix(_DENSE_FIELD, samples)
    named = service_pb2.ProcessRequest(input=input_name).SerializeToString()
    return named + field_prefix(_CHUNK_FIELD, len(counts) + inner + len(after) + samples) + counts, after


class ChunkEncoder:
    """Encodes the requests of one session, which must be sent in the order in which they were made.

    A steady chunk builds no message, since one takes longer than the server needs to run a small chunk.
    """

    def __init__(self, streaming_dims: Sequence[str], max_layout_id: int) -> None:
        self._streaming_dims = list(streaming_dims or layouts.DEFAULT_STREAMING_DIMS)
        self._max_layout_id = max_layout_id
        self._ids: dict[tuple[object, ...], int] = {}
        # By input: the signature of its latest layout, and that layout's id.
        self._latest: dict[str | None, tuple[list[object], int]] = {}
        self._plain_attrs = b"", b""  # The latest that were all scalars: as marshal writes them, and encoded.

    def forget(self) -> None:
        """To be called when a request was not accepted, since the ids that it gave are not bound."""
        self._ids, self._latest = {}, {}

    def encode(self, chunk: Chunk, input_name: str | None) -> bytes:
        """A ProcessRequest without its header. The samples are copied once, so the caller may reuse them."""
        array: Any = chunk
        if not hasattr(array, "axes"):
            return _whole_request(_encode_trigger(array), input_name)
        data = array.data
        is_sparse = (type(data) is not np.ndarray and _is_sparse(data)) or getattr(array, "sparse", False)
        layout_id, rows, fields = self._describe(array, input_name)
        if array.attrs:
            fields += self._encode_attrs(array.attrs)
        if is_sparse:
            message = array_pb2.AxisArray(layout_id=layout_id, rows=rows, sparse=_encode_sparse(data))
            message.MergeFromString(fields)
            return _whole_request(message, input_name)
        if not (data.flags.c_contiguous and data.dtype.isnative and np.little_endian):
            data = np.ascontiguousarray(data, data.dtype.newbyteorder("<"))
        before, after = _frame(input_name, layout_id, rows, len(fields), data.nbytes)
        return b"".join((before, fields, after, data))

    def _describe(self, array: Any, input_name: str | None) -> tuple[int, int | None, bytes]:
        """The id of its layout, its rows, and the fields for its offset, row axes and any new layout."""
        dims, data = array.dims, array.data
        declared = layouts.declared_chunk_dim(array)
        chunk_dim = declared or layouts.find_chunk_dim(array, self._streaming_dims)
        shape = list(data.shape)
        if len(dims) != len(shape) or (declared and declared not in dims):
            layouts.check_dims(array)
        rows = shape.pop(dims.index(chunk_dim)) if chunk_dim else None
        signature, fields = [array.key, declared, data.dtype, *dims, *shape], b""
        for name, axis in array.axes.items():
            if not (hasattr(axis, "gain") or layouts.is_linear(name, axis)):
                if chunk_dim in (axis.dims or (name,)):
                    row_axes = [layouts.encode_coordinates(name, axis, array)]
                    fields += array_pb2.AxisArray(row_axes=row_axes).SerializeToString()
                else:
                    signature.append((name, axis.unit, _contents(axis.data), *axis.dims))
            elif name == chunk_dim:
                fields += _encode_offset(axis.offset)
                signature.append((name, axis.unit, axis.gain))
            else:
                signature.append((name, axis.unit, axis.gain, axis.offset))

        # Comparing with the latest layout is much quicker than hashing a channel map.
        latest = self._latest.get(input_name)
        if latest and latest[0] == signature:
            return latest[1], rows, fields
        if (identity := tuple(signature)) not in self._ids:
            fields += array_pb2.AxisArray(layout=layouts.encode_layout(array, chunk_dim)).SerializeToString()
            if len(self._ids) >= self._max_layout_id:
                self.forget()
            self._ids[identity] = len(self._ids) + 1
        self._latest[input_name] = signature, self._ids[identity]
        return self._ids[identity], rows, fields

    def _encode_attrs(self, attrs: Any) -> bytes:
        try:
            # Unlike ==, these bytes tell 1 from 1.0 and True.
            written = marshal.dumps(attrs, _MARSHAL_VERSION) if self._plain_attrs[0] else None
        except ValueError:
            written = None
        if written == self._plain_attrs[0]:
            return self._plain_attrs[1]
        encoded = array_pb2.AxisArray(attrs=encode_named(attrs, "attr")).SerializeToString()
        is_plain = type(attrs) is dict and {type(item) for item in (*attrs, *attrs.values())} <= _SCALARS
        self._plain_attrs = marshal.dumps(attrs, _MARSHAL_VERSION) if is_plain else b"", encoded
        return encoded


def _is_sparse(data: object) -> bool:
    """Refuses data that is neither sparse nor a plain array."""
    if hasattr(data, "asformat"):
        return True
    if not isinstance(data, np.ndarray) or isinstance(data, np.ma.MaskedArray):
        raise invalid("bad_chunk", f"the data must be a plain NumPy array, not a {type(data).__name__}")
    return False


def _encode_offset(offset: float) -> bytes:
    try:
        return _OFFSET.pack(_OFFSET_TAG, offset)
    except struct.error:
        raise invalid("bad_chunk", f"the offset must be a number, not {offset!r}") from None


def _whole_request(chunk: array_pb2.AxisArray, input_name: str | None) -> bytes:
    return service_pb2.ProcessRequest(input=input_name, chunk=chunk).SerializeToString()


def parse_reply(reply: bytes | memoryview, lifted: list[memoryview]) -> service_pb2.StreamResponse:
    """A large reply's dense payloads are left where they are, and listed in `lifted` instead."""
    if len(reply) >= _LIFT_FROM_BYTES:
        reply = lift_out(memoryview(reply), _PATH_TO_SAMPLES, lifted)
    return service_pb2.StreamResponse.FromString(reply)  # type: ignore[arg-type]


class ChunkDecoder:
    """Decodes the replies of one session. It must see them all, in order."""

    def __init__(self, known: Iterable[pipeline_pb2.NamedLayout]) -> None:
        self._layouts = {named.layout_id: layouts.ReplyLayout(named.layout) for named in known}

    def decode(self, response: WithOutputs, lifted: list[memoryview]) -> dict[str, list[AxisArray]]:
        """Empties `lifted`, which comes from parse_reply."""
        outputs: dict[str, list[AxisArray]] = {}
        # Slices, because the stubs end each iteration with an exception, which is slow.
        for output in response.outputs[:]:
            arrays = outputs[output.name] = []
            for chunk in output.chunks[:]:
                if chunk.HasField("trigger"):
                    # Only an output that hands on a trigger input has these; all others keep a plain type.
                    arrays.append(cast("AxisArray", _decode_trigger(chunk.trigger)))
                    continue
                dense = lifted.pop(0) if lifted and chunk.HasField("dense") else chunk.dense
                arrays.append(self._layout_of(chunk).fill(chunk, dense))
        return outputs

    def skip(self, response: WithOutputs) -> None:
        """Takes note of the layouts in a reply that nobody will read."""
        for output in response.outputs:
            for chunk in output.chunks:
                if not chunk.HasField("trigger"):
                    self._layout_of(chunk)

    def _layout_of(self, chunk: array_pb2.AxisArray) -> layouts.ReplyLayout:
        if chunk.HasField("layout"):
            layout = self._layouts[chunk.layout_id] = layouts.ReplyLayout(chunk.layout)
            return layout
        try:
            return self._layouts[chunk.layout_id]
        except KeyError:
            message = f"a reply quotes layout {chunk.layout_id}, which the server never sent"
            raise Error("INTERNAL", "unknown_layout_id", message) from None
