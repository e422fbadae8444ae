"""An MNE Raw as a signal with events, and its description as attrs that `axdsp.mne` reads back."""

from __future__ import annotations

from typing import Any

import mne
import numpy as np

from axdsp._offline.sources import Signal
from axdsp.array import AxisArray, Trigger
from axdsp.errors import invalid

CHANNELS, ANNOTATIONS = "mne_channels", "mne_annotations"
CHANNEL_CODES = ("kind", "coil_type", "unit", "unit_mul", "coord_frame")


def describe_channels(info: Any) -> dict[str, dict[str, Any]]:
    """Each channel's type, unit and position, by its label."""
    return {
        channel["ch_name"]: {
            **{code: int(channel[code]) for code in CHANNEL_CODES},
            "loc": channel["loc"].tolist(),
            "bad": channel["ch_name"] in info["bads"],
        }
        for channel in info["chs"]
    }


def _annotations_of(raw: Any) -> list[tuple[float, float, str]]:
    """Onsets count from the first sample."""
    return [
        (float(each["onset"] - raw.first_time), float(each["duration"]), str(each["description"]))
        for each in raw.annotations
    ]


def _events_of(raw: Any) -> list[Trigger]:
    """At the samples that mne.events_from_annotations chooses, or without annotations mne.find_events."""
    rate = raw.info["sfreq"]
    annotations = raw.annotations
    # MNE counts from the first sample only if the annotations have a date, which decides how halves round.
    rows = raw.time_as_index(annotations.onset, use_rounding=True, origin=annotations.orig_time)
    rows -= raw.first_samp if annotations.orig_time is None else 0
    triggers = [
        Trigger(row / rate, value=str(label))
        for row, label in zip(rows.tolist(), annotations.description, strict=True)
        if not label.lower().startswith(("bad", "edge"))
    ]
    if triggers or "stim" not in raw.get_channel_types():
        return triggers
    events = mne.find_events(raw, shortest_event=1, verbose="error")
    return [Trigger((sample - raw.first_samp) / rate, value=code) for sample, _, code in events.tolist()]


def from_raw(raw: Any) -> Signal:
    """Stimulus channels are left out, since a filter or a reference would mix their codes into the signal."""
    picks = np.flatnonzero(np.array(raw.get_channel_types()) != "stim")
    if not picks.size:
        raise invalid("bad_shape", "the Raw has only stimulus channels")
    labels, rate = np.array(raw.ch_names)[picks], raw.info["sfreq"]

    def read(start: int, stop: int) -> AxisArray:
        samples = raw.get_data(picks, start, stop, verbose="error")
        return AxisArray.from_samples(samples.T, rate, offset=start / rate, labels=labels)

    attrs = {CHANNELS: describe_channels(mne.pick_info(raw.info, picks)), ANNOTATIONS: _annotations_of(raw)}
    return Signal(int(raw.n_times), read, attrs, lambda: _events_of(raw))
