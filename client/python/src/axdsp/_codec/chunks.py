"""Chunks in both directions, with the tables of layout ids that let a layout travel once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from axdsp._codec import layouts
from axdsp._codec.fields import field_prefix, lift_out
from axdsp._codec.values import decode_value, encode_named, encode_value, to_bytes
from axdsp.array import ArrayLike, AxisArray, Chunk, Trigger, TriggerLike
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


def _encode_trigger(trigger: TriggerLike) -> array_pb2.AxisArray:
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
    array = np.asarray(values)
    return array.dtype, array.shape, repr(array.tolist()) if array.dtype.hasobject else array.tobytes()


class ChunkEncoder:
    """Encodes the requests of one session, which must be sent in the order in which they were made."""

    def __init__(self, streaming_dims: Sequence[str], max_layout_id: int) -> None:
        self._streaming_dims = list(streaming_dims or layouts.DEFAULT_STREAMING_DIMS)
        self._max_layout_id = max_layout_id
        self._ids: dict[tuple[object, ...], int] = {}
        self._latest: tuple[object, ...] = ()
        self._latest_id = 0

    def forget(self) -> None:
        """To be called when a request was not accepted, since the ids that it gave are not bound."""
        self._ids.clear()
        self._latest = ()

    def encode(self, chunk: Chunk, input_name: str | None) -> bytes:
        """A ProcessRequest without its header. The samples are copied once, so the caller may reuse them."""
        if not hasattr(chunk, "axes"):
            if not hasattr(chunk, "period"):
                raise invalid(
                    "bad_chunk",
                    f"a chunk must be an AxisArray or a Trigger, not a {type(chunk).__name__}; "
                    "AxisArray.from_samples(data, rate) makes one",
                )
            return _whole_request(_encode_trigger(chunk), input_name)

        array = cast("ArrayLike", chunk)
        data = array.data
        is_sparse = hasattr(data, "asformat")
        if not is_sparse and (not isinstance(data, np.ndarray) or isinstance(data, np.ma.MaskedArray)):
            raise invalid("bad_chunk", f"the data must be a plain NumPy array, not a {type(data).__name__}")
        message = self._describe(array)
        if is_sparse or getattr(array, "sparse", False):
            message.sparse.MergeFrom(_encode_sparse(data))
            message.sparse.SetInParent()
            return _whole_request(message, input_name)

        if not (data.flags.c_contiguous and data.dtype.isnative and np.little_endian):
            data = np.ascontiguousarray(data, data.dtype.newbyteorder("<"))
        head = message.SerializeToString() + field_prefix(_DENSE_FIELD, data.nbytes)
        named = service_pb2.ProcessRequest(input=input_name).SerializeToString() if input_name else b""
        return b"".join((named, field_prefix(_CHUNK_FIELD, len(head) + data.nbytes), head, data))

    def _describe(self, array: ArrayLike) -> array_pb2.AxisArray:
        """Everything but the payload."""
        dims, shape = array.dims, list(array.data.shape)
        declared = layouts.declared_chunk_dim(array)
        chunk_dim = declared or layouts.find_chunk_dim(array, self._streaming_dims)
        if len(dims) != len(shape) or (declared and declared not in dims):
            layouts.check_dims(array)
        message = array_pb2.AxisArray()
        if chunk_dim:
            message.rows = shape.pop(dims.index(chunk_dim))

        signature = [array.key, declared, array.data.dtype, *dims, *shape]
        for name, axis in array.axes.items():
            if layouts.is_linear(name, axis):
                if name == chunk_dim:
                    message.offset = axis.offset
                signature.append((name, axis.unit, axis.gain, 0 if name == chunk_dim else axis.offset))
            elif chunk_dim in (axis.dims or (name,)):
                message.row_axes.append(layouts.encode_coordinates(name, axis, array))
            else:
                signature.append((name, axis.unit, tuple(axis.dims), _contents(axis.data)))
        if array.attrs:
            message.attrs.extend(encode_named(array.attrs, "attr"))

        # Comparing with the latest layout is much quicker than hashing a channel map.
        if (identity := tuple(signature)) != self._latest:
            if identity not in self._ids:
                message.layout.CopyFrom(layouts.encode_layout(array, chunk_dim))
                if len(self._ids) >= self._max_layout_id:
                    self._ids.clear()
                self._ids[identity] = len(self._ids) + 1
            self._latest, self._latest_id = identity, self._ids[identity]
        message.layout_id = self._latest_id
        return message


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
        for output in response.outputs:
            arrays = outputs[output.name] = []
            for chunk in output.chunks:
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
