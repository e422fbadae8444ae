"""Turns the results of `axdsp.apply` into MNE's objects.

A result that came from a Raw knows its channels' types, units and positions. For any other, give `info`.
Samples are never scaled, so they must be in MNE's units, such as volts.
"""

from __future__ import annotations

from typing import Any

import mne
import numpy as np
import numpy.typing as npt

from axdsp._offline.raws import ANNOTATIONS, CHANNEL_CODES, CHANNELS, describe_channels
from axdsp.array import AxisArray, CoordinateAxis, LinearAxis
from axdsp.errors import invalid

__all__ = ["to_epochs", "to_evoked", "to_raw"]


def to_raw(result: AxisArray, info: mne.Info | None = None) -> mne.io.RawArray:
    """From (time, ch), with the annotations of the Raw that it came from."""
    data, clock = _samples_of(result, "ch", "time"), _clock_of(result)
    raw = mne.io.RawArray(data, _info_of(result, info), verbose="error")
    if annotations := result.attrs.get(ANNOTATIONS):
        onsets, durations, labels = zip(*annotations, strict=True)
        shifted = mne.Annotations(np.subtract(onsets, clock.offset), durations, labels)
        raw.set_annotations(shifted, emit_warning=False)
    return raw


def to_epochs(result: AxisArray, info: mne.Info | None = None) -> mne.EpochsArray:
    """From the output of the stage `epochs`. Labels are numbered from 1, in sorted order."""
    data, clock = _samples_of(result, "epoch", "ch", "time"), _clock_of(result)
    labels, codes = np.unique(_column_of(result, "label"), return_inverse=True)
    samples = np.rint(_column_of(result, "epoch") / clock.gain).astype(int)
    events = np.column_stack([samples, np.zeros_like(samples), codes + 1])
    event_id = {str(label): code for code, label in enumerate(labels, 1)}
    return mne.EpochsArray(data, _info_of(result, info), events, clock.offset, event_id, verbose="error")


def to_evoked(result: AxisArray, info: mne.Info | None = None) -> dict[str, mne.EvokedArray]:
    """From the output of the stage `average`, by label. Of a running average, the last rows count."""
    data, clock = _samples_of(result, "label", "ch", "time"), _clock_of(result)
    described = _info_of(result, info)
    rows = zip(data, _column_of(result, "label").tolist(), _column_of(result, "count").tolist(), strict=True)
    latest = {label: (mean, count) for mean, label, count in rows}
    return {
        label: mne.EvokedArray(mean, described, clock.offset, label, count, verbose="error")
        for label, (mean, count) in latest.items()
    }


def _samples_of(result: AxisArray, *dims: str) -> npt.NDArray[Any]:
    if sorted(result.dims) != sorted(dims):
        raise invalid("bad_shape", f"the result has the dims {result.dims}, and this needs {list(dims)}")
    if not result.data.size:
        raise invalid("bad_shape", f"the result is empty, with the shape {result.data.shape}")
    # A copy, since MNE works in place.
    ordered = result.data.transpose([result.dims.index(dim) for dim in dims])
    return ordered.astype(np.result_type(ordered, np.float64), order="C")


def _clock_of(result: AxisArray) -> LinearAxis:
    if not isinstance(clock := result.axes.get("time"), LinearAxis):
        raise invalid("bad_axis", "MNE needs evenly spaced samples, and the result's time axis is not linear")
    return clock


def _column_of(result: AxisArray, name: str) -> npt.NDArray[Any]:
    if not isinstance(axis := result.axes.get(name), CoordinateAxis):
        raise invalid("bad_axis", f"the result lacks the coordinates {name!r}")
    return axis.data


def _labels_of(result: AxisArray, info: mne.Info | None) -> list[str]:
    count = result.data.shape[result.dims.index("ch")]
    if isinstance(axis := result.axes.get("ch"), CoordinateAxis):
        return [str(label) for label in (axis.data["label"] if axis.data.dtype.names else axis.data)]
    if info is not None and len(info.ch_names) != count:
        raise invalid(
            "bad_shape", f"the result has {count} unlabelled channels, and info has {info['nchan']}"
        )
    return [str(index) for index in range(count)] if info is None else list(info.ch_names)


def _info_of(result: AxisArray, given: mne.Info | None) -> mne.Info:
    """A new channel, such as a bipolar pair, has the type of the old ones if they agree, and is else misc."""
    known = result.attrs.get(CHANNELS, {}) if given is None else describe_channels(given)
    types = {tuple(channel[code] for code in CHANNEL_CODES) for channel in known.values()}
    common = dict(zip(CHANNEL_CODES, types.pop(), strict=True)) if len(types) == 1 else {}
    info = mne.create_info(_labels_of(result, given), 1 / _clock_of(result).gain, "misc")
    for channel in info["chs"]:
        source = known.get(channel["ch_name"], common)
        channel.update({code: source[code] for code in CHANNEL_CODES if code in source})
        channel["loc"][:] = source.get("loc", np.nan)
    info["bads"] = [label for label in info.ch_names if known.get(label, {}).get("bad")]
    return info
