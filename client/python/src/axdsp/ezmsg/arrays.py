"""Converts between ezmsg's AxisArray and this package's. Dense samples are shared, not copied."""

from __future__ import annotations

from typing import Any

from ezmsg.util.messages import axisarray

from axdsp.array import Axis, AxisArray, CoordinateAxis, LinearAxis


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


def _attrs_to_ezmsg(attrs: dict[str, Any]) -> dict[str, Any]:
    trigger = attrs.get("trigger")
    if not (isinstance(trigger, dict) and trigger.keys() == {"timestamp", "period", "value"}):
        return dict(attrs)
    from ezmsg.baseproc import SampleTriggerMessage

    period = None if trigger["period"] is None else tuple(trigger["period"])
    return attrs | {"trigger": SampleTriggerMessage(trigger["timestamp"], period, trigger["value"])}


def to_ezmsg(array: AxisArray) -> axisarray.AxisArray:
    """Sparse events become a sparse.COO, and an epoch's trigger a SampleTriggerMessage."""
    data = array.data
    if array.sparse:
        import sparse

        data = sparse.COO.from_numpy(data)
    return axisarray.AxisArray(
        data,
        list(array.dims),
        {name: _axis_to_ezmsg(name, axis) for name, axis in array.axes.items()},
        _attrs_to_ezmsg(array.attrs),
        array.key,
        array.chunk_dim,
    )
