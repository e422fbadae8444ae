"""Finds LSL streams, and reads them as chunks or as triggers on this machine's LSL clock."""

from __future__ import annotations

import logging
import math
import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pylsl

from axdsp.array import Axis, AxisArray, CoordinateAxis, LinearAxis, Trigger
from axdsp.errors import Error, invalid
from axdsp.lsl.buffers import buffer_length
from axdsp.lsl.stamps import Timeline
from axdsp.lsl.units import Channel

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
_MAX_CHUNK_SECONDS = 0.5
POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10
_LAG_SECONDS = 1.0  # A longer backlog is reported,
_LAG_REPEAT_SECONDS = 10.0  # this often.

# What to process, and the time of its last row.
Arrival = tuple[AxisArray | Trigger, float]


@dataclass(frozen=True)
class Wanted:
    """A stream as the command line asks for it. `field` is "name" or "type"."""

    field: str
    value: str
    is_markers: bool = False

    def look(self) -> list[pylsl.StreamInfo]:
        """Takes a second. Other bridges' outlets are not found by type."""
        # Matched here rather than by a query, in which a quote in the value would be syntax.
        return [
            stream
            for stream in pylsl.resolve_streams(1.0)
            if getattr(stream, self.field)() == self.value
            and (self.field == "name" or not stream.source_id().startswith("axdsp:"))
        ]

    def find(self, wait: float, stop: threading.Event) -> pylsl.StreamInfo:
        deadline, which = time.monotonic() + wait, f"the {self.field} {self.value!r}"
        while len(found := self.look()) != 1:
            if found:
                names = ", ".join(sorted(f"{stream.name()!r} on {stream.hostname()}" for stream in found))
                raise invalid("ambiguous_stream", f"{len(found)} streams have {which}: {names}")
            if time.monotonic() >= deadline or stop.is_set():
                raise Error("NOT_FOUND", "no_stream", f"no stream with {which} came in {wait:g} s")
        return found[0]


def _describe_channels(info: pylsl.StreamInfo) -> list[Channel]:
    """A description that does not list exactly the stream's channels says nothing sure of any."""
    channels, node = [], info.desc().child("channels").child("channel")
    while not node.empty():
        channels.append(Channel(*(node.child_value(field) for field in ("label", "unit", "type"))))
        node = node.next_sibling("channel")
    return channels if len(channels) == info.channel_count() else [Channel()] * info.channel_count()


class Inlet:
    """One stream, for as long as its outlet lives. As such, it gives each sample as a trigger.

    Attributes:
        identity: What tells it from another device's stream, and stays when its device restarts.
    """

    def __init__(self, found: pylsl.StreamInfo, sample_bytes: int = 64) -> None:
        self.name: str = found.name()
        self.type: str = found.type()
        self.rate: float = found.nominal_srate()
        # liblsl's own recovery would pass a restarted device on under its old labels, and so hide the change.
        self._inlet = pylsl.StreamInlet(
            found,
            max_buflen=buffer_length(self.rate, sample_bytes),
            recover=False,
            processing_flags=pylsl.proc_clocksync,
        )
        self._uid: str = found.uid()
        self.channels = _describe_channels(self._inlet.info(_CONNECT_SECONDS))
        self.identity = (
            self.name,
            self.type,
            found.source_id() or found.hostname(),
            self.rate,
            self.channels,
        )
        self._inlet.time_correction(_CONNECT_SECONDS)  # The first takes a while, in which data would pile up.

    def open(self) -> None:
        """Samples are kept from now on."""
        self._inlet.open_stream(_CONNECT_SECONDS)

    def is_replaced(self) -> bool:
        """Whether other streams now have its name. Takes a second, unless data comes."""
        resolver = pylsl.ContinuousResolver()
        end = time.monotonic() + 1
        while time.monotonic() < end:
            if self._inlet.samples_available():
                return False
            time.sleep(0.002)
        found = [stream.uid() for stream in resolver.results() if stream.name() == self.name]
        return bool(found) and self._uid not in found

    def example(self) -> AxisArray | None:
        return None

    def pull(self) -> list[Arrival]:
        """What has arrived, or nothing after a short wait. Raises pylsl's LostError."""
        try:
            values, stamp = self._inlet.pull_sample(POLL_SECONDS)
        except UnicodeDecodeError:
            _log.warning("a marker of %r is left out, because it is not text in UTF-8", self.name)
            return []
        return [] if values is None else [(Trigger(stamp, None, values if values[1:] else values[0]), stamp)]


class SignalInlet(Inlet):
    """Gives a numeric stream as (time, ch) chunks."""

    def __init__(self, found: pylsl.StreamInfo, gap_tolerance: float | None, dejitter: bool) -> None:
        if found.channel_format() not in _DTYPES:
            message = f"the stream {found.name()!r} carries text, not numbers; --markers takes it as triggers"
            raise invalid("bad_dtype", message)
        dtype = np.dtype(_DTYPES[found.channel_format()])
        sample_bytes = found.channel_count() * dtype.itemsize
        super().__init__(found, sample_bytes)
        labels = [channel.label for channel in self.channels]
        self._axes: dict[str, Axis] = {"ch": CoordinateAxis(labels)} if all(labels) else {}
        rows = min(_MAX_CHUNK_BYTES / sample_bytes, _MAX_CHUNK_SECONDS * self.rate or math.inf)
        self._buffer = np.empty((max(2, int(rows)), found.channel_count()), dtype)
        self._timeline = Timeline(self.rate, gap_tolerance, dejitter) if self.rate else None
        self._lag_reported: float | None = None

    def example(self) -> AxisArray:
        clock = LinearAxis(1 / self.rate, 0, "s") if self.rate else CoordinateAxis([0.0], unit="s")
        return self._chunk(np.zeros_like(self._buffer[:1]), clock)

    def pull(self) -> list[Arrival]:
        _, first = self._inlet.pull_chunk(POLL_SECONDS, 1, self._buffer[:1])
        if not len(first):
            return []
        _, rest = self._inlet.pull_chunk(0.0, len(self._buffer) - 1, self._buffer[1:])
        stamps = np.concatenate([first, rest])
        data = self._buffer[: len(stamps)].copy()
        self._watch_lag(stamps[-1])
        if not self._timeline:
            return [(self._chunk(data, CoordinateAxis(stamps, unit="s")), stamps[-1])]
        period = 1 / self.rate
        return [
            (self._chunk(data[rows], LinearAxis(period, start, "s")), start + period * (len(data[rows]) - 1))
            for rows, start in self._timeline.runs(stamps)
        ]

    def _chunk(self, data: npt.NDArray[Any], clock: Axis) -> AxisArray:
        return AxisArray(data, ["time", "ch"], {"time": clock, **self._axes}, {}, self.name, "time")

    def _watch_lag(self, latest_stamp: float) -> None:
        """A device's stamps may be on another clock, so the backlog is counted where there is a rate."""
        waiting, now = self._inlet.samples_available(), pylsl.local_clock()
        lag = waiting / self.rate if self.rate else (now - latest_stamp if waiting else 0)
        if lag > _LAG_SECONDS:
            if self._lag_reported is None or now - self._lag_reported > _LAG_REPEAT_SECONDS:
                self._lag_reported = now
                _log.warning(
                    "lagging %.1f s behind %r; a full buffer drops the oldest samples", lag, self.name
                )
        elif self._lag_reported is not None and not waiting:
            self._lag_reported = None
            _log.warning("caught up with %r", self.name)
