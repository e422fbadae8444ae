"""Seeded streams of ezmsg AxisArrays, which both the reference and axdsp accept."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ezmsg.util.messages.axisarray import AxisArray

LENGTHS = {"ch": 5, "feat": 3, "bank": 2}
UNEVEN = (7, 13, 31, 1, 50)


@dataclass(frozen=True)
class Form:
    """A dtype and an order of dimensions. Parametrize over FORMS with ids=str."""

    dtype: str = "float64"
    dims: tuple[str, ...] = ("time", "ch")

    def __str__(self) -> str:
        return "-".join((self.dtype, *self.dims))


# Every dtype, with the chunk dimension first and not, and with one to three other dimensions.
FORMS = (
    Form("float64", ("time", "ch")),
    Form("float32", ("time", "ch")),
    Form("int16", ("time", "ch")),
    Form("float32", ("ch", "time")),
    Form("float64", ("feat", "time", "ch")),
    Form("int16", ("ch", "feat", "time")),
    Form("float32", ("time", "bank", "ch", "feat")),
)


def labels(dim: str, names: Iterable[Any], unit: str = "") -> AxisArray.CoordinateAxis:
    """A coordinate axis along one dimension."""
    return AxisArray.CoordinateAxis(data=np.array(list(names)), dims=[dim], unit=unit)


def signal(
    data: Any,
    rate: float = 1000.0,
    dims: Sequence[str] = ("time", "ch"),
    *,
    offset: float = 0.0,
    prefix: str = "c",
    key: str = "s1",
    axes: Mapping[str, Any] | None = None,
) -> AxisArray:
    """Wraps data as one message along `time`. Channels are labelled c0, c1, ... unless `axes` overrides."""
    data = np.asarray(data)
    all_axes: dict[str, Any] = {"time": AxisArray.TimeAxis(fs=rate, offset=offset)}
    if "ch" in dims:
        all_axes["ch"] = labels("ch", (f"{prefix}{i}" for i in range(data.shape[dims.index("ch")])))
    return AxisArray(data, list(dims), axes={**all_axes, **(axes or {})}, key=key, stream_dim="time")


def noise(
    form: Form = FORMS[0],
    rows: int = 300,
    rate: float = 1000.0,
    *,
    seed: int = 0,
    mean: float = 0.0,
    offset: float = 2.5,
    **lengths: int,
) -> AxisArray:
    """Unit noise around `mean`, times 1000 for an integer dtype. `ch=8` sets the length of a dimension.

    `ch` has labels, `feat` a linear axis (10, 12, ... Hz) and any other dimension no axis.
    """
    shape = [{"time": rows, **LENGTHS, **lengths}[dim] for dim in form.dims]
    generator = np.random.default_rng(seed)
    data = mean + generator.standard_normal(shape)
    kind = np.dtype(form.dtype).kind
    if kind == "c":
        data = data + 1j * generator.standard_normal(shape)
    if kind in "iu":
        data = np.round(data * 1000)
    axes = {"feat": AxisArray.LinearAxis(unit="Hz", gain=2.0, offset=10.0)} if "feat" in form.dims else {}
    message = signal(data.astype(form.dtype), rate, form.dims, offset=offset, axes=axes)
    return replace(message, attrs={"subject": "S1", "trial": 3})


def take(message: AxisArray, start: int, stop: int) -> AxisArray:
    """Rows `start` to `stop` of the chunk dimension, with their stamps and per-row coordinates."""
    dim = message.stream_dim or "time"

    def rows_of(array: Any) -> Any:
        index = tuple(slice(start, stop) if name == dim else slice(None) for name in array.dims)
        return replace(array, data=array.data[index].copy())

    axes = dict(message.axes)
    for name, axis in axes.items():
        if dim in getattr(axis, "dims", ()):
            axes[name] = rows_of(axis)
        elif name == dim:
            axes[name] = replace(axis, offset=axis.offset + start * axis.gain)
    return replace(rows_of(message), axes=axes)


def cut(message: AxisArray, lengths: int | Sequence[int] = UNEVEN) -> list[AxisArray]:
    """Cuts a message into chunks of these lengths, in a cycle. A length of 0 gives an empty chunk."""
    total = message.data.shape[message.dims.index(message.stream_dim or "time")]
    cycle = itertools.cycle([lengths] if isinstance(lengths, int) else lengths)
    chunks, start = [], 0
    while start < total:
        stop = min(start + next(cycle), total)
        chunks.append(take(message, start, stop))
        start = stop
    return chunks


def changing_stream(jitter: bool = True) -> list[AxisArray]:
    """Ten messages: 1 and 2 vary in length, 3 relabels, 5 adds a channel, 6 changes the rate, 7 the key,
    8 the dims and 9 the length again. Without `jitter`, only the last differs in length."""
    messages, start = [], 0.0
    for i, rows in enumerate([32, *((48, 16) if jitter else (32, 32)), 32, 32, 32, 32, 32, 32, 64]):
        rate = 100.0 if i < 6 else 200.0
        data = np.sin(0.37 * (np.arange(rows)[:, None] + 100 * i) + np.arange(4 if i < 5 else 5))
        messages.append(
            signal(
                data if i < 8 else data[..., None],
                rate,
                ("time", "ch") if i < 8 else ("time", "ch", "feat"),
                offset=start,
                prefix="a" if i < 3 else "b",
                key="s1" if i < 7 else "s2",
            )
        )
        start += rows / rate
    return messages


def windowed_stream(chunk_dim: str | None = "win", advancing: bool = True) -> list[AxisArray]:
    """Six (win, time, ch) messages: 1 and 2 vary in windows, 3 relabels and 5 has longer windows."""
    messages, done = [], 0
    for i, windows in enumerate([2, 3, 1, 2, 2, 2]):
        shape = (windows, 32 if i < 5 else 64, 4)
        data = np.sin(0.37 * (np.arange(np.prod(shape)).reshape(shape) + 100 * i))
        win = AxisArray.TimeAxis(fs=100.0, offset=done * 0.01 if advancing else 0.0)
        message = signal(data, 100.0, ("win", "time", "ch"), prefix="a" if i < 3 else "b", axes={"win": win})
        messages.append(replace(message, stream_dim=chunk_dim))
        done += windows
    return messages


def with_channel_map(message: AxisArray) -> AxisArray:
    """Gives `ch` a table: labels A1, A2, ... in banks of four, x alternating 0 and 1.5, and a number."""
    count = message.data.shape[message.dims.index("ch")]
    rows = [(f"{chr(65 + i // 4)}{i % 4 + 1}", chr(65 + i // 4), i % 2 * 1.5, 10 + i) for i in range(count)]
    table = np.array(rows, dtype=[("label", "U4"), ("bank", "U1"), ("x", "f8"), ("number", "i4")])
    return replace(message, axes={**message.axes, "ch": AxisArray.CoordinateAxis(data=table, dims=["ch"])})
