"""Converts between ezmsg's AxisArray and this package's. Dense samples are shared, not copied."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ezmsg.util.messages import axisarray

from axdsp.array import Axis, AxisArray, CoordinateAxis, LinearAxis, Trigger

_MOST_SHARED_AXES = 128


def _axis_from_ezmsg(axis: Any) -> Axis:
    if isinstance(axis, axisarray.LinearAxis):
        return LinearAxis(axis.gain, axis.offset, axis.unit)
    return CoordinateAxis(axis.data, axis.dims, axis.unit)


def from_ezmsg(message: axisarray.AxisArray) -> AxisArray:
    """Sessions take ezmsg's arrays as they are, so this is only needed to have one type throughout."""
    data: Any = message.data
    is_sparse = hasattr(data, "todense")
    return AxisArray(
        data.todense() if is_sparse else data,
        list(message.dims),
        {name: _axis_from_ezmsg(axis) for name, axis in message.axes.items()},
        dict(message.attrs),
        message.key,
        message.stream_dim,
        is_sparse,
    )


def _axis_to_ezmsg(name: str, axis: Axis) -> axisarray.AxisBase:
    if isinstance(axis, LinearAxis):
        return axisarray.LinearAxis(unit=axis.unit, gain=axis.gain, offset=axis.offset)
    return axisarray.CoordinateAxis(data=axis.data, dims=list(axis.dims or [name]), unit=axis.unit)


def _trigger_to_ezmsg(timestamp: Any, period: Sequence[float] | None, value: Any) -> Any:
    from ezmsg.baseproc import SampleTriggerMessage

    return SampleTriggerMessage(timestamp, None if period is None else (period[0], period[1]), value)


def _attrs_to_ezmsg(attrs: dict[str, Any]) -> dict[str, Any]:
    trigger = attrs.get("trigger")
    if not (isinstance(trigger, dict) and trigger.keys() == {"timestamp", "period", "value"}):
        return dict(attrs)
    return attrs | {"trigger": _trigger_to_ezmsg(**trigger)}


def _with_axes(array: AxisArray, axes: dict[str, axisarray.AxisBase]) -> axisarray.AxisArray:
    data = array.data
    if array.sparse:
        import sparse

        data = sparse.COO.from_numpy(data)
    attrs = _attrs_to_ezmsg(array.attrs) if array.attrs else {}
    return axisarray.AxisArray(data, list(array.dims), axes, attrs, array.key, array.chunk_dim)


def to_ezmsg(array: AxisArray) -> axisarray.AxisArray:
    """Sparse events become a sparse.COO, and an epoch's trigger a SampleTriggerMessage."""
    return _with_axes(array, {name: _axis_to_ezmsg(name, axis) for name, axis in array.axes.items()})


class Converter:
    """Like `to_ezmsg` for a session's outputs. Shared coordinates stay shared, for ezmsg's caches."""

    def __init__(self) -> None:
        self._shared: dict[int, tuple[Axis, axisarray.AxisBase]] = {}

    def convert(self, chunk: AxisArray | Trigger) -> Any:
        if isinstance(chunk, Trigger):
            return _trigger_to_ezmsg(chunk.timestamp, chunk.period, chunk.value)
        axes: dict[str, axisarray.AxisBase] = {}
        for name, axis in chunk.axes.items():
            if isinstance(axis, LinearAxis):
                axes[name] = axisarray.LinearAxis(axis.unit, axis.gain, axis.offset)
                continue
            # The entry holds the axis, so its id cannot pass to another.
            if not (entry := self._shared.get(id(axis))):
                if len(self._shared) >= _MOST_SHARED_AXES:
                    self._shared.clear()
                entry = self._shared[id(axis)] = axis, _axis_to_ezmsg(name, axis)
            axes[name] = entry[1]
        return _with_axes(chunk, axes)
