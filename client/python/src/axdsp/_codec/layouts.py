"""Layouts and their axes. Arrays are read by attribute, so that ezmsg's need no conversion."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from axdsp._codec.values import DTYPES, decode_named, encode_dtype, to_bytes
from axdsp.array import ArrayLike, Axis, AxisArray, CoordinateAxis, LinearAxis
from axdsp.errors import invalid
from axdsp.v1 import array_pb2

DEFAULT_STREAMING_DIMS = ("time",)


def declared_chunk_dim(array: ArrayLike) -> str | None:
    return getattr(array, "chunk_dim", None) or getattr(array, "stream_dim", None)


def find_chunk_dim(array: ArrayLike, streaming_dims: Sequence[str]) -> str | None:
    """The dimension along which the server will append this array."""
    return declared_chunk_dim(array) or next((dim for dim in streaming_dims if dim in array.dims), None)


def is_linear(name: str, axis: Any) -> bool:
    if hasattr(axis, "gain"):
        return True
    if hasattr(axis, "dims"):
        return False
    raise invalid("bad_axis", f"axis {name!r} is a {type(axis).__name__}, not a LinearAxis or CoordinateAxis")


def check_dims(array: ArrayLike) -> None:
    dims, shape, declared = array.dims, array.data.shape, declared_chunk_dim(array)
    if len(dims) != len(shape):
        raise invalid("bad_shape", f"dims {list(dims)} do not fit data of shape {shape}")
    if declared and declared not in dims:
        raise invalid("bad_shape", f"chunk_dim {declared!r} is not one of dims {list(dims)}")


def _encode_column(name: str, values: npt.NDArray[Any], what: str) -> array_pb2.Column:
    if values.dtype.kind not in "USOT":
        return array_pb2.Column(name=name, dtype=encode_dtype(values.dtype, what), data=to_bytes(values))
    try:
        texts = [text.decode() if isinstance(text, bytes) else text for text in values.ravel().tolist()]
        return array_pb2.Column(name=name, texts=texts)
    except (TypeError, ValueError) as error:
        raise invalid("bad_axis", f"{what} holds something that is not text in UTF-8") from error


def encode_coordinates(name: str, axis: Any, array: ArrayLike) -> array_pb2.Axis:
    what = f"axis {name!r}"
    dims = list(axis.dims or [name])
    if absent := [dim for dim in dims if dim not in array.dims]:
        raise invalid("bad_axis", f"{what} runs along {absent[0]!r}, which is not one of {list(array.dims)}")
    # The wire carries no shape for coordinates, so only this end can see that one is transposed.
    shape = tuple(array.data.shape[array.dims.index(dim)] for dim in dims)
    values = np.asarray(axis.data)
    if values.shape != shape:
        raise invalid("bad_axis", f"{what} has shape {values.shape}, but its dims {dims} have shape {shape}")
    if values.dtype.names:
        columns = [_encode_column(c, values[c], f"column {c!r} of {what}") for c in values.dtype.names]
    else:
        columns = [_encode_column("", values, what)]
    coordinate = array_pb2.CoordinateAxis(dims=dims, columns=columns)
    return array_pb2.Axis(name=name, unit=axis.unit, coordinate=coordinate)


def encode_layout(array: ArrayLike, chunk_dim: str | None = None) -> array_pb2.Layout:
    """The layout of an array, without whatever changes from chunk to chunk along `chunk_dim`, if given."""
    check_dims(array)
    layout = array_pb2.Layout(
        key=array.key,
        dims=array.dims,
        shape=[0 if dim == chunk_dim else n for dim, n in zip(array.dims, array.data.shape, strict=True)],
        dtype=encode_dtype(array.data.dtype, "the data"),
        chunk_dim=declared_chunk_dim(array),
    )
    for name, axis in array.axes.items():
        if is_linear(name, axis):
            linear = array_pb2.LinearAxis(gain=axis.gain, offset=0 if name == chunk_dim else axis.offset)
            layout.axes.add(name=name, unit=axis.unit, linear=linear)
        elif chunk_dim not in (axis.dims or [name]):
            layout.axes.append(encode_coordinates(name, axis, array))
    return layout


def _decode_column(column: array_pb2.Column) -> npt.NDArray[Any]:
    if column.dtype == array_pb2.D_TYPE_UNSPECIFIED:
        return np.array(list(column.texts), dtype=str)
    return np.frombuffer(column.data, DTYPES[column.dtype])


def join_columns(columns: dict[str, npt.NDArray[Any]], shape: Sequence[int]) -> npt.NDArray[Any]:
    """Read-only coordinates: the column without a name, or else a structured array of all."""
    values = columns.get("")
    if values is None:
        count = len(next(iter(columns.values())))
        values = np.empty(count, [(name, column.dtype) for name, column in columns.items()])
        for name, column in columns.items():
            values[name] = column
    values = values.reshape(shape)
    values.flags.writeable = False
    return values


def _decode_axis(axis: array_pb2.Axis, lengths: dict[str, int]) -> Axis:
    if axis.HasField("linear"):
        return LinearAxis(axis.linear.gain, axis.linear.offset, axis.unit)
    columns = {column.name: _decode_column(column) for column in axis.coordinate.columns}
    dims = list(axis.coordinate.dims) or [axis.name]
    return CoordinateAxis(join_columns(columns, [lengths[dim] for dim in dims]), dims, axis.unit)


class ReplyLayout:
    """A layout from the server, decoded once and then used for every chunk that quotes it."""

    def __init__(self, layout: array_pb2.Layout) -> None:
        self._key = layout.key
        self._dims = list(layout.dims)
        self._shape = list(layout.shape)
        self._dtype = DTYPES[layout.dtype]
        self._chunk_dim = layout.chunk_dim
        self._position = self._dims.index(layout.chunk_dim) if layout.chunk_dim else None
        self._declared = None if layout.chunk_dim_guessed else layout.chunk_dim or None
        if self._position is not None:
            self._shape[self._position] = 0
        lengths = dict(zip(self._dims, self._shape, strict=True))
        self._axes = {axis.name: _decode_axis(axis, lengths) for axis in layout.axes}
        chunk_axis = self._axes.get(layout.chunk_dim)
        self._clock = chunk_axis if isinstance(chunk_axis, LinearAxis) else None

    def template(self) -> AxisArray:
        """An array of zeros with this layout and no rows."""
        data = np.broadcast_to(np.zeros((), self._dtype), self._shape)
        return AxisArray(data, self._dims.copy(), self._axes.copy(), {}, self._key, self._declared)

    def fill(self, chunk: array_pb2.AxisArray, dense: bytes | memoryview) -> AxisArray:
        """The array that a chunk with this layout stands for. Its data is writable, and its own."""
        shape = self._shape
        if self._position is not None:
            shape = shape.copy()
            shape[self._position] = chunk.rows
        axes = self._axes.copy()
        if self._clock:
            axes[self._chunk_dim] = LinearAxis(self._clock.gain, chunk.offset, self._clock.unit)
        for axis in chunk.row_axes[:]:
            axes[axis.name] = _decode_axis(axis, dict(zip(self._dims, shape, strict=True)))
        if sparse := chunk.HasField("sparse"):
            data = np.zeros(shape, self._dtype)
            indices = np.fromiter(chunk.sparse.indices, np.intp, len(chunk.sparse.indices))
            data.put(indices, np.frombuffer(chunk.sparse.values, self._dtype))
        else:
            data = np.ndarray(shape, self._dtype, bytearray(dense))
        attrs = decode_named(chunk.attrs[:])
        return AxisArray(data, self._dims.copy(), axes, attrs, self._key, self._declared, sparse)
