"""Element types, tensors and typed values."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from axdsp.errors import invalid
from axdsp.v1 import array_pb2

DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(name.removeprefix("D_TYPE_").lower()).newbyteorder("<")
    for name, number in array_pb2.DType.items()
    if number != array_pb2.D_TYPE_UNSPECIFIED
}
_DTYPE_NUMBERS: dict[np.dtype[Any], Any] = {dtype: number for number, dtype in DTYPES.items()}

# Far above what a server accepts; it stops a value that contains itself.
_MAX_DEPTH = 30


def encode_dtype(dtype: np.dtype[Any], what: str) -> array_pb2.DType:
    number: array_pb2.DType | None = None
    if dtype.kind in "fciub":
        number = _DTYPE_NUMBERS.get(dtype.newbyteorder("<"))
    if number is None:
        allowed = ", ".join(known.name for known in DTYPES.values())
        raise invalid("bad_dtype", f"{what} has dtype {dtype}; it must be one of {allowed}")
    return number


def to_bytes(array: npt.NDArray[Any]) -> bytes:
    """The elements, little-endian and row-major."""
    return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()


def encode_tensor(value: npt.ArrayLike, what: str) -> array_pb2.Tensor:
    array = np.asarray(value)
    return array_pb2.Tensor(dtype=encode_dtype(array.dtype, what), shape=array.shape, data=to_bytes(array))


def decode_tensor(tensor: array_pb2.Tensor) -> npt.NDArray[Any]:
    return np.ndarray(tuple(tensor.shape), DTYPES[tensor.dtype], bytearray(tensor.data))


def encode_value(value: Any, what: str, depth: int = 0) -> array_pb2.Value:
    """`what` names the value in an error."""
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case None:
            return array_pb2.Value()
        case bool():
            return array_pb2.Value(boolean=value)
        case int() if -(2**63) <= value < 2**63:
            return array_pb2.Value(integer=value)
        case int():
            raise invalid("bad_value", f"{what} does not fit a signed 64-bit integer")
        case float():
            return array_pb2.Value(number=value)
        case str():
            return array_pb2.Value(text=value)
        case bytes() | bytearray():
            return array_pb2.Value(blob=bytes(value))
    return _encode_container(value, what, depth + 1)


def _encode_container(value: Any, what: str, depth: int) -> array_pb2.Value:
    if depth > _MAX_DEPTH:
        raise invalid("bad_value", f"{what} is nested more than {_MAX_DEPTH} deep")
    if isinstance(value, np.ndarray) and value.dtype.kind in "UOT":
        return encode_value(value.tolist(), what, depth)
    if isinstance(value, np.ndarray) and value.dtype.kind == "S":
        return encode_value(np.char.decode(value, "utf-8"), what, depth)
    if isinstance(value, np.ndarray | complex):
        return array_pb2.Value(tensor=encode_tensor(value, what))
    if isinstance(value, list | tuple | range):
        return array_pb2.Value(list=array_pb2.ValueList(items=[encode_value(v, what, depth) for v in value]))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {member.name: getattr(value, member.name) for member in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return array_pb2.Value(map=array_pb2.ValueMap(entries=encode_named(value, f"{what}, entry", depth)))
    raise invalid(
        "bad_value",
        f"{what} is a {type(value).__name__}; use None, numbers, text, bytes, arrays, lists or dicts",
    )


def encode_named(values: Mapping[Any, Any], what: str, depth: int = 0) -> list[array_pb2.NamedValue]:
    entries = []
    for name, value in values.items():
        if not isinstance(name, str):
            raise invalid("bad_value", f"{what} {name!r} must have a string for its name")
        entries.append(array_pb2.NamedValue(name=name, value=encode_value(value, f"{what} {name!r}", depth)))
    return entries


def decode_value(value: array_pb2.Value) -> Any:
    match kind := value.WhichOneof("kind"):
        case None:
            return None
        case "list":
            return [decode_value(item) for item in value.list.items]
        case "map":
            return decode_named(value.map.entries)
        case "tensor" if not value.tensor.data and all(value.tensor.shape):
            # A stage's report describes its arrays without their data.
            return {"dtype": DTYPES[value.tensor.dtype].name, "shape": tuple(value.tensor.shape)}
        case "tensor":
            return decode_tensor(value.tensor)
    return getattr(value, kind)


def decode_named(entries: Iterable[array_pb2.NamedValue]) -> dict[str, Any]:
    return {entry.name: decode_value(entry.value) for entry in entries}
