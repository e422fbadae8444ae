"""Recordings that can be read in pieces, and the order in which the pieces of several are sent."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from axdsp._codec import layouts
from axdsp.array import ArrayLike, Axis, AxisArray, Chunk, CoordinateAxis, LinearAxis, TriggerLike
from axdsp.errors import invalid

# Large enough to hide the cost of a call, and small enough for a stage's input and output to share a cache.
PIECE_BYTES = 1 << 19
_LONGEST_LEAD_SECONDS = 0.5


@dataclass(frozen=True)
class Signal:
    """`read(start, stop)` gives those rows. `attrs` and `events` are what else the recording holds."""

    rows: int
    read: Callable[[int, int], AxisArray]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    events: Callable[[], Sequence[TriggerLike]] | None = None


Source = Signal | Sequence[TriggerLike]


def from_samples(samples: Any, rate: float | None) -> Signal:
    """Anything with a shape and slices will do, such as a memory map or an HDF5 dataset."""
    if rate is None:
        raise invalid("bad_axis", "an array of samples needs its rate, in Hz")
    if isinstance(samples, np.ma.MaskedArray):
        raise invalid("bad_chunk", "a masked array would lose its mask; use data.filled(np.nan)")
    if not isinstance(samples, np.ndarray) and not (hasattr(samples, "shape") and hasattr(samples, "dtype")):
        samples = np.asarray(samples)
    if len(samples.shape) not in (1, 2):
        raise invalid("bad_shape", f"samples must be (time, ch) or (time), not of shape {samples.shape}")
    AxisArray.from_samples((), rate)  # Checks the rate before it divides.
    return Signal(
        samples.shape[0],
        lambda start, stop: AxisArray.from_samples(samples[start:stop], rate, offset=start / rate),
    )


def from_array(array: ArrayLike, streaming_dims: Sequence[str]) -> Signal:
    layouts.check_dims(array)
    dim = layouts.find_chunk_dim(array, streaming_dims)

    def read(start: int, stop: int) -> AxisArray:
        def rows_of(values: Any, dims: Sequence[str]) -> Any:
            return values[tuple(slice(start, stop) if each == dim else slice(None) for each in dims) or ...]

        axes: dict[str, Axis] = dict(array.axes)
        for name, axis in array.axes.items():
            if layouts.is_linear(name, axis):
                offset = axis.offset + start * axis.gain if name == dim else axis.offset
                axes[name] = LinearAxis(axis.gain, offset, axis.unit)
            elif dim in (dims := axis.dims or [name]):
                axes[name] = CoordinateAxis(rows_of(np.asarray(axis.data), dims), dims, axis.unit)
        data, is_sparse = rows_of(array.data, array.dims), getattr(array, "sparse", False)
        return AxisArray(data, list(array.dims), axes, dict(array.attrs), array.key, dim, is_sparse)

    return Signal(array.data.shape[array.dims.index(dim)] if dim else 1, read)


def _clock_of(chunk: AxisArray) -> Axis | None:
    return chunk.axes.get(chunk.chunk_dim or "")


def _end_of(chunk: AxisArray, stop: int) -> float:
    """When the piece ends, or without a clock the number of its last row."""
    clock = _clock_of(chunk)
    if isinstance(clock, LinearAxis):
        return clock.offset + clock.gain * int(chunk.data.shape[chunk.dims.index(chunk.chunk_dim or "")])
    if clock and clock.data.size and clock.data.dtype.kind in "fiu":
        return float(clock.data.flat[-1])
    return stop


def piece_rows(signals: Mapping[str, Signal]) -> dict[str, int]:
    """The pieces of several signals are short and equally long, since a stage must hold the one ahead."""
    gains, seconds = {}, _LONGEST_LEAD_SECONDS if len(signals) > 1 else math.inf
    for name, signal in signals.items():
        row = signal.read(0, 1)
        clock = _clock_of(row)
        gains[name] = abs(clock.gain) if isinstance(clock, LinearAxis) and clock.gain else 1.0
        row_bytes = max(math.prod(row.data.shape), 1) * max(row.data.dtype.itemsize, 4)
        seconds = min(seconds, gains[name] * max(PIECE_BYTES // row_bytes, 16))
    return {name: max(round(seconds / gain), 1) for name, gain in gains.items()}


def in_order(sources: Mapping[str, Source], rows: Mapping[str, int]) -> Iterator[tuple[str, Chunk]]:
    """Each piece with the name of its input. A trigger comes before the piece in which it falls."""

    def pieces(name: str, source: Source) -> Iterator[tuple[float, str, Chunk]]:
        if not isinstance(source, Signal):
            timed = [(-math.inf if each.timestamp is None else each.timestamp, name, each) for each in source]
            yield from sorted(timed, key=lambda entry: entry[0])
            return
        for start in range(0, max(source.rows, 1), rows[name]):
            stop = min(start + rows[name], source.rows)
            yield _end_of(chunk := source.read(start, stop), stop), name, chunk

    merged = heapq.merge(*(pieces(*entry) for entry in sources.items()), key=lambda entry: entry[0])
    return ((name, chunk) for _, name, chunk in merged)
