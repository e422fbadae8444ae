"""Publishes a pipeline's outputs as LSL streams."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Sequence

import numpy as np
import pylsl

from axdsp.array import AxisArray, CoordinateAxis, LinearAxis, Trigger
from axdsp.errors import invalid
from axdsp.lsl.buffers import buffer_length
from axdsp.lsl.units import Channel


def _element_names(layout: AxisArray, dim: str) -> list[str]:
    axis = layout.axes.get(dim)
    positions = range(layout.data.shape[layout.dims.index(dim)])
    if isinstance(axis, LinearAxis):
        return [f"{axis.offset + axis.gain * i:g}{axis.unit}" for i in positions]
    if isinstance(axis, CoordinateAxis) and axis.data.ndim == 1:
        columns = axis.data.dtype.names
        if not columns or "label" in columns:
            return [str(value) for value in (axis.data["label"] if columns else axis.data).tolist()]
    return [str(i + 1) for i in positions]


def flatten_channels(layout: AxisArray, describe: Callable[[Sequence[str]], list[Channel]]) -> list[Channel]:
    """One for each element of a row. `describe` gives the units and types for labels of the dimension ch."""
    dims = [dim for dim in layout.dims if dim != layout.chunk_dim]
    elements = list(itertools.product(*(_element_names(layout, dim) for dim in dims)))
    described = describe([parts[dims.index("ch")] if "ch" in dims else "" for parts in elements])
    return [
        Channel("/".join(parts), channel.unit, channel.type)
        for parts, channel in zip(elements, described, strict=True)
    ]


class Outlet:
    """Publishes one output. Without a layout, that is triggers, which go out as markers.

    Inlets reconnect by `source_id`, and must not take other data for what they know. So it covers all that
    describes the stream, and `provenance`: what made it, and from what.
    """

    def __init__(
        self, name: str, kind: str, layout: AxisArray | None, channels: list[Channel], provenance: object
    ) -> None:
        self._name, self._channels = name, channels
        self._rate, self._dtype, form = 0.0, np.dtype(object), pylsl.cf_string
        if layout:
            if layout.data.dtype.kind == "c":
                raise invalid("bad_pipeline", f"{name} cannot be an LSL stream: it needs real numbers")
            clock = layout.axes.get(layout.chunk_dim or "")
            self._rate = 1 / clock.gain if isinstance(clock, LinearAxis) and clock.gain > 0 else 0.0
            self._dtype = np.result_type(layout.data.dtype, np.float32)
            form = pylsl.cf_float32 if self._dtype == np.float32 else pylsl.cf_double64
        digest = hashlib.sha256(repr((provenance, kind, channels, self._rate, form)).encode()).hexdigest()
        self.source_id = f"axdsp:{name}:{digest[:16]}"
        self._info = pylsl.StreamInfo(name, kind, len(channels), self._rate, form, self.source_id)

    def publish(self) -> None:
        listed = self._info.desc().append_child("channels")
        for channel in self._channels:
            node = listed.append_child("channel")
            for field, value in vars(channel).items():
                if value:
                    node.append_child_value(field, value)
        length = buffer_length(self._rate, len(self._channels) * self._dtype.itemsize)
        self._outlet = pylsl.StreamOutlet(self._info, max_buffered=length)

    def __str__(self) -> str:
        rate = f"{self._rate:g} Hz" if self._rate else "an irregular rate"
        return f"{self._name}: {len(self._channels)} channels at {rate}"

    def push(self, chunk: AxisArray | Trigger, input_time: float) -> None:
        """`input_time` stamps the rows of an output that has no times of its own."""
        if isinstance(chunk, Trigger):
            values = chunk.value if len(self._channels) > 1 else [chunk.value]
            self._outlet.push_sample([str(value) for value in values], chunk.timestamp or input_time)
            return
        dim = chunk.chunk_dim
        rows = np.moveaxis(chunk.data, chunk.dims.index(dim), 0) if dim else chunk.data[np.newaxis]
        if rows.size != len(rows) * len(self._channels):
            message = f"{self._name} changed its shape to {chunk.data.shape}, which an LSL stream cannot"
            raise invalid("bad_pipeline", f"{message}; put a window before the stage that consumes time")
        clock = chunk.axes.get(dim or "")
        if isinstance(clock, LinearAxis):
            stamps = clock.offset + clock.gain * np.arange(len(rows))
        elif clock and clock.data.dtype.kind == "f":
            stamps = clock.data
        else:  # Such as averages, whose rows have labels.
            stamps = np.full(len(rows), input_time)
        samples = np.ascontiguousarray(rows.reshape(len(rows), len(self._channels)), self._dtype)
        self._outlet.push_chunk(samples, stamps.tolist())
