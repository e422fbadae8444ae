"""Inlets that give AxisArrays, outlets that take them, and the loop between."""

from __future__ import annotations

import contextlib
import itertools
import logging
import time
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import pylsl
from pylsl.util import LostError

from axdsp._events import log_events
from axdsp.array import Axis, AxisArray, CoordinateAxis, LinearAxis
from axdsp.client import Session
from axdsp.errors import Error, invalid

_log = logging.getLogger("axdsp")

_DTYPES = {
    pylsl.cf_float32: np.float32,
    pylsl.cf_double64: np.float64,
    pylsl.cf_int8: np.int8,
    pylsl.cf_int16: np.int16,
    pylsl.cf_int32: np.int32,
    pylsl.cf_int64: np.int64,
}
_MAX_CHUNK_BYTES = 1 << 20
_POLL_SECONDS = 0.2  # Python handles signals only between calls into liblsl.
_CONNECT_SECONDS = 10
_SILENT_SECONDS = 10  # A machine that loses power closes no connection.


def _look_for(field: str, value: str) -> list[pylsl.StreamInfo]:
    # Matched here rather than by a query, in which a quote in the value would be syntax.
    return [
        stream
        for stream in pylsl.resolve_streams(1.0)
        if getattr(stream, field)() == value
        and (field == "name" or not stream.source_id().startswith("axdsp:"))
    ]


def find_stream(field: str, value: str, wait: float, session: Session) -> pylsl.StreamInfo:
    """The one stream whose name or type is `value`. Other bridges' outlets are not found by type."""
    deadline = time.monotonic() + wait
    while True:
        session.ping()
        found = _look_for(field, value)
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(sorted(f"{stream.name()!r} on {stream.hostname()}" for stream in found))
            raise invalid("ambiguous_stream", f"{len(found)} streams have the {field} {value!r}: {names}")
        if time.monotonic() >= deadline:
            raise Error("NOT_FOUND", "no_stream", f"no stream with the {field} {value!r} came in {wait:g} s")


class Inlet:
    """Reads a numeric stream as (time, ch) chunks, stamped on this machine's LSL clock."""

    def __init__(self, found: pylsl.StreamInfo, dejitter: bool) -> None:
        self.name: str = found.name()
        self.type: str = found.type()
        if found.channel_format() not in _DTYPES:
            raise invalid("bad_dtype", f"the stream {self.name!r} carries text, not numbers")
        self._rate: float = found.nominal_srate()
        flags = pylsl.proc_clocksync | (pylsl.proc_dejitter if dejitter else 0)
        # liblsl's own recovery would pass a restarted device on under its old labels, and so hide the change.
        self._inlet = pylsl.StreamInlet(found, recover=False, processing_flags=flags)
        self._uid: str = found.uid()
        self._axes: dict[str, Axis] = {}
        channels = found.channel_count()
        labels = self._inlet.info(_CONNECT_SECONDS).get_channel_labels()
        if labels and len(labels) == channels and all(labels):
            self._axes["ch"] = CoordinateAxis(labels)
        dtype = np.dtype(_DTYPES[found.channel_format()])
        self._buffer = np.empty((max(2, _MAX_CHUNK_BYTES // (channels * dtype.itemsize)), channels), dtype)
        self._inlet.open_stream(_CONNECT_SECONDS)

    def example(self) -> AxisArray:
        return self._chunk(np.zeros_like(self._buffer[:1]), np.zeros(1))

    def is_replaced(self) -> bool:
        """Whether other streams now have its name. Takes a second, so an irregular stream is not asked."""
        found = [stream.uid() for stream in _look_for("name", self.name)] if self._rate else []
        return bool(found) and self._uid not in found

    def pull(self) -> tuple[AxisArray, float] | None:
        """What has arrived and the time of its last row, or None after a short wait. Valid until the next."""
        _, first = self._inlet.pull_chunk(_POLL_SECONDS, 1, self._buffer[:1])
        if not len(first):
            return None
        _, rest = self._inlet.pull_chunk(0.0, len(self._buffer) - 1, self._buffer[1:])
        stamps = np.concatenate([first, rest])
        return self._chunk(self._buffer[: len(stamps)], stamps), stamps[-1]

    def _chunk(self, data: npt.NDArray[Any], stamps: npt.NDArray[np.float64]) -> AxisArray:
        clock = LinearAxis(1 / self._rate, stamps[0], "s") if self._rate else CoordinateAxis(stamps, unit="s")
        return AxisArray(data, ["time", "ch"], {"time": clock, **self._axes}, {}, self.name, "time")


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


class Outlet:
    """Publishes one output. All its dimensions but the chunk dimension are flattened into channels."""

    def __init__(self, name: str, source: Inlet, layout: AxisArray | None) -> None:
        if layout is None or layout.data.dtype.kind == "c":
            raise invalid(
                "bad_pipeline", f"{name} cannot be an LSL stream: it needs one input, and real numbers"
            )
        self._name = name
        names = [_element_names(layout, dim) for dim in layout.dims if dim != layout.chunk_dim]
        self._labels = ["/".join(parts) for parts in itertools.product(*names)]
        clock = layout.axes.get(layout.chunk_dim or "")
        self._rate = 1 / clock.gain if isinstance(clock, LinearAxis) and clock.gain > 0 else 0.0
        self._dtype = np.result_type(layout.data.dtype, np.float32)
        form = pylsl.cf_float32 if self._dtype == np.float32 else pylsl.cf_double64
        # Inlets reconnect by this id, and must not take other channels for the ones that they know.
        self.source_id = f"axdsp:{name}:{zlib.crc32(repr((self._labels, self._rate, form)).encode()):08x}"
        self._info = pylsl.StreamInfo(name, source.type, len(self._labels), self._rate, form, self.source_id)
        if names:
            self._info.set_channel_labels(self._labels)

    def publish(self) -> None:
        self._outlet = pylsl.StreamOutlet(self._info)

    def __str__(self) -> str:
        rate = f"{self._rate:g} Hz" if self._rate else "an irregular rate"
        return f"{self._name}: {len(self._labels)} channels at {rate}"

    def push(self, chunk: AxisArray, input_time: float) -> None:
        """`input_time` stamps the rows of an output that has no times of its own."""
        dim = chunk.chunk_dim
        rows = np.moveaxis(chunk.data, chunk.dims.index(dim), 0) if dim else chunk.data[np.newaxis]
        if rows.size != len(rows) * len(self._labels):
            message = f"{self._name} changed its shape to {chunk.data.shape}, which an LSL stream cannot"
            raise invalid("bad_pipeline", f"{message}; put a window before the stage that consumes time")
        clock = chunk.axes.get(dim or "")
        if isinstance(clock, LinearAxis):
            stamps = clock.offset + clock.gain * np.arange(len(rows))
        else:
            stamps = clock.data if clock else np.full(len(rows), input_time)
        samples = np.ascontiguousarray(rows.reshape(len(rows), len(self._labels)), self._dtype)
        self._outlet.push_chunk(samples, stamps.tolist())


def run(inlet: Inlet, session: Session, outlets: Mapping[str, Outlet]) -> None:
    """Runs until the stream is lost."""
    with contextlib.suppress(LostError):
        _relay(inlet, session, outlets)
    _log.warning("lost the stream %r; waiting for it to return", inlet.name)


def _relay(inlet: Inlet, session: Session, outlets: Mapping[str, Outlet]) -> None:
    last_request = time.monotonic()
    non_finite: list[int] = []
    while True:
        if pulled := inlet.pull():
            chunk, input_time = pulled
            reply = session.process(chunk)
            log_events(reply)
            if reply.non_finite_channels != non_finite:
                non_finite = reply.non_finite_channels
                _log.warning("channels with NaN or infinity: %s", non_finite or "none")
            for name, outputs in reply.outputs.items():
                for output in outputs:
                    outlets[name].push(output, input_time)
        elif time.monotonic() - last_request > min(_SILENT_SECONDS, session.idle_timeout / 3):
            session.ping()
            if inlet.is_replaced():
                return
        else:
            continue
        last_request = time.monotonic()
