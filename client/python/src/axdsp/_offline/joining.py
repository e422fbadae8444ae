"""Joins the chunks of one output as they come, so that they are never held twice."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
import numpy.typing as npt

from axdsp.array import Axis, AxisArray, CoordinateAxis, LinearAxis, Trigger
from axdsp.errors import Error

# For an output without a chunk dimension, the one along which its chunks are stacked.
STACKED = "chunk"


class Joiner:
    def __init__(self, name: str) -> None:
        self._name = name
        self._first: AxisArray | None = None
        self._samples = bytearray()  # With the chunk dimension first. It grows in place.
        self._lengths: list[int] = []
        self._offsets: list[float] = []
        self._coordinates: dict[str, list[npt.NDArray[Any]]] = {}
        self._triggers: list[Trigger] = []

    def add(self, chunk: AxisArray | Trigger) -> None:
        if isinstance(chunk, Trigger):
            self._triggers.append(chunk)
            return
        if not chunk.chunk_dim:
            chunk = dataclasses.replace(
                chunk, data=chunk.data[None], dims=[STACKED, *chunk.dims], chunk_dim=STACKED
            )
        rows = np.ascontiguousarray(np.moveaxis(chunk.data, chunk.dims.index(chunk.chunk_dim or ""), 0))
        first = self._first = self._first or dataclasses.replace(chunk, data=rows[:0].copy())
        if (chunk.dims, rows.shape[1:], rows.dtype) != (first.dims, first.data.shape[1:], first.data.dtype):
            message = f"output {self._name} gave chunks of different shapes, which cannot be joined"
            raise Error("FAILED_PRECONDITION", "layout_change", f"{message}; use a session to get each")
        self._samples += rows.reshape(-1).view(np.uint8).data
        self._lengths.append(len(rows))
        for name, axis in chunk.axes.items():
            if isinstance(axis, CoordinateAxis) and chunk.chunk_dim in axis.dims:
                self._coordinates.setdefault(name, []).append(axis.data)
            elif isinstance(axis, LinearAxis) and name == chunk.chunk_dim:
                self._offsets.append(axis.offset)

    def result(self) -> AxisArray | list[Trigger] | None:
        """None if the output gave nothing."""
        if not (first := self._first):
            return self._triggers or None
        dim = first.chunk_dim or ""
        shape = (sum(self._lengths), *first.data.shape[1:])
        data = np.moveaxis(np.ndarray(shape, first.data.dtype, self._samples), 0, first.dims.index(dim))
        if dim == STACKED and len(self._lengths) == 1:
            return dataclasses.replace(first, data=data[0, ...], dims=first.dims[1:], chunk_dim=None)
        axes = {name: self._joined_axis(name, axis, dim) for name, axis in first.axes.items()}
        return dataclasses.replace(first, data=data, axes=axes)

    def _joined_axis(self, name: str, axis: Axis, dim: str) -> Axis:
        if isinstance(axis, CoordinateAxis):
            if name not in self._coordinates:
                return axis
            values = np.concatenate(self._coordinates[name], axis.dims.index(dim))
            return CoordinateAxis(values, axis.dims, axis.unit)
        if name != dim:
            return axis
        starts = np.cumsum([0, *self._lengths[:-1]])
        jumps = np.array(self._offsets) - (axis.offset + starts * axis.gain)
        if np.abs(jumps).max() <= 0.01 * abs(axis.gain):
            return axis
        # The chunks do not follow each other, as with a sampler's, so each row needs its own time.
        times = axis.offset + np.arange(sum(self._lengths)) * axis.gain + np.repeat(jumps, self._lengths)
        return CoordinateAxis(times, [dim], axis.unit)
