"""The layout hash, as docs/layout-hash.md defines it."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence

import numpy as np
import xxhash

from axdsp._codec.layouts import DEFAULT_STREAMING_DIMS, encode_layout, find_chunk_dim
from axdsp._codec.values import DTYPES
from axdsp.array import ArrayLike
from axdsp.v1 import array_pb2

_CHUNK, _CHUNK_LINEAR, _NO_AXIS, _LINEAR, _COORDINATE = (bytes([tag]) for tag in range(5))
_REAL, _LARGE_INTEGER, _COMPLEX, _TEXT = (bytes([tag]) for tag in range(4))
_NAN_BITS = 0x7FF8000000000000


def _count(value: int) -> bytes:
    return (value % 2**64).to_bytes(8, "little")


def _real(value: float) -> bytes:
    return _count(_NAN_BITS) if math.isnan(value) else struct.pack("<d", value or 0.0)


def _text(value: str) -> bytes:
    encoded = value.encode()
    return _count(len(encoded)) + encoded


def _element(value: str | complex) -> bytes:
    if isinstance(value, str):
        return _TEXT + _text(value)
    if isinstance(value, complex):
        return _COMPLEX + _real(value.real) + _real(value.imag)
    if isinstance(value, int) and abs(value) > 2**53:
        return _LARGE_INTEGER + _count(value)
    return _REAL + _real(value)


def _coordinates(axis: array_pb2.Axis, lengths: dict[str, int]) -> Iterator[bytes]:
    yield _text(axis.unit) + _count(len(axis.coordinate.dims))
    for dim in axis.coordinate.dims:
        yield _text(dim) + _count(lengths[dim])
    yield _count(len(axis.coordinate.columns))
    for column in axis.coordinate.columns:
        yield _text(column.name)
        values = np.frombuffer(column.data, DTYPES[column.dtype]).tolist() if column.dtype else column.texts
        yield from map(_element, values)


def _layout(layout: array_pb2.Layout, chunk_dims: Sequence[str]) -> Iterator[bytes]:
    lengths = dict(zip(layout.dims, layout.shape, strict=True))
    axes = {axis.name: axis for axis in layout.axes}
    yield _text(layout.key) + _count(len(layout.dims))
    for dim, length in lengths.items():
        yield _text(dim)
        axis = axes.get(dim, array_pb2.Axis())
        if dim in chunk_dims:
            yield _CHUNK_LINEAR + _real(axis.linear.gain) if axis.HasField("linear") else _CHUNK
        elif axis.HasField("linear"):
            yield _LINEAR + _count(length) + _real(axis.linear.gain) + _real(axis.linear.offset)
        elif axis.HasField("coordinate"):
            fingerprint = xxhash.xxh3_64_intdigest(b"".join(_coordinates(axis, lengths)))
            yield _COORDINATE + _count(length) + _count(fingerprint)
        else:
            yield _NO_AXIS + _count(length)


def layout_hash(array: ArrayLike, streaming_dims: Sequence[str] = DEFAULT_STREAMING_DIMS) -> int:
    """The `layout_hash` that a session with these streaming_dims would reply with."""
    layout = encode_layout(array, find_chunk_dim(array, streaming_dims))
    chunk_dims = [layout.chunk_dim] if layout.chunk_dim else streaming_dims
    return xxhash.xxh3_64_intdigest(b"".join(_layout(layout, chunk_dims)))
