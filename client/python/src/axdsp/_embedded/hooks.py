"""The classes that the native module makes, and the functions that it calls when a chunk brings news."""

from __future__ import annotations

from typing import Any

import numpy as np

from axdsp._codec.layouts import encode_layout, join_columns
from axdsp.array import ArrayLike, AxisArray, CoordinateAxis, LinearAxis, Trigger
from axdsp.errors import Error
from axdsp.results import FitReply, Reply
from axdsp.v1.service_pb2 import StreamResponse

__all__ = ["AxisArray", "LinearAxis", "Trigger"]


class QuietMetadata:
    """Stands for a ReplyMetadata whose lists are all empty."""

    __slots__ = ("compute_nanos", "layout_hash", "offset_jump", "sequence")
    resets = non_finite_channels = notices = remaps = uncalibrated = ()


def describe_layout(array: ArrayLike, chunk_dim: str | None) -> bytes:
    return encode_layout(array, chunk_dim).SerializeToString()


def make_coordinates(columns: dict[str, Any], shape: list[int], dims: list[str], unit: str) -> CoordinateAxis:
    """A column is an array, or a list of text."""
    arrays = {name: np.array(c, dtype=str) if isinstance(c, list) else c for name, c in columns.items()}
    return CoordinateAxis(join_columns(arrays, shape), dims, unit)


def make_error(code: str, reason: str, message: bytes) -> Error:
    return Error(code, reason, message.decode(errors="replace"))


def make_reply(encoded: bytes, outputs: dict[str, list[AxisArray]]) -> Reply:
    ((field, response),) = StreamResponse.FromString(encoded).ListFields()
    return FitReply(response) if field.name == "fit" else Reply(response.metadata, outputs)
