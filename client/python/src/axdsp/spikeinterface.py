"""A pipeline as a lazy SpikeInterface recording."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
from spikeinterface.core import BaseRecording, BaseRecordingSegment
from spikeinterface.preprocessing.basepreprocessor import BasePreprocessor, BasePreprocessorSegment

from axdsp import client
from axdsp._offline.margins import find_margins
from axdsp._offline.notices import log_notices
from axdsp._offline.sources import PIECE_BYTES
from axdsp.array import AxisArray, CoordinateAxis, LinearAxis
from axdsp.errors import invalid
from axdsp.results import PipelineReport

__all__ = ["PreprocessedRecording", "preprocess"]


def preprocess(
    recording: BaseRecording, pipeline: str, arrays: Mapping[str, Any] | None = None, **options: Any
) -> PreprocessedRecording:
    """A recording whose traces are those of `recording` after the pipeline. `options` are `axdsp.open`'s.

    Each range is computed by itself, with as much around it as the stages remember, so any process may ask
    for any range. A pipeline whose memory never fades is refused.
    """
    return PreprocessedRecording(recording, pipeline, arrays, options)


def _channel_map(recording: BaseRecording) -> npt.NDArray[Any]:
    columns = {"label": np.asarray(recording.channel_ids).astype(str)}
    if recording.has_channel_location():
        columns["x"], columns["y"] = recording.get_channel_locations().astype(float).T
    if recording.has_probe():
        # Shanks are numbered across all probes.
        contacts = recording.get_probegroup().to_numpy(complete=True)
        contacts = contacts[contacts["device_channel_indices"] >= 0]
        contacts = contacts[np.argsort(contacts["device_channel_indices"])]
        names = [name for name in ("probe_index", "shank_ids") if name in contacts.dtype.names]
        shanks = [str(each) for each in contacts[names].tolist()]
        columns["shank"] = np.unique(shanks, return_inverse=True)[1]
    if (shifts := recording.get_property("inter_sample_shift")) is not None:
        columns["sample_shift"] = shifts.astype(float)
    table: npt.NDArray[Any] = np.rec.fromarrays(list(columns.values()), names=list(columns))  # type: ignore[call-overload]
    return np.asarray(table)


class _Runner:
    """Computes ranges of one recording's segments."""

    def __init__(
        self, recording: BaseRecording, pipeline: str, arrays: Any, options: Mapping[str, Any]
    ) -> None:
        self.open = functools.partial(client.open, pipeline, arrays, **options)
        self._rate = recording.get_sampling_frequency()
        self._channels = _channel_map(recording)
        # A filter removes an offset, so the stages get samples that have none.
        self._zero = None
        if recording.has_scaleable_traces() and recording.get_channel_offsets().any():
            self._zero = (-recording.get_channel_offsets() / recording.get_channel_gains()).astype(np.float32)

        row = self._chunk_of(np.zeros((1, len(self._channels)), recording.get_dtype()), 0)
        rest = dict(options)
        with client.connect_embedded(rest) as local, local.open(pipeline, arrays, **rest) as session:
            self.report = local.check(pipeline, row, arrays, **rest)
            self.output, self.factor = _output_of(self.report, self._rate)
            session.process(row)
            margins = find_margins(self.report, session)
        log_notices(self.report.notices)
        self._before, self._after = (math.ceil(each * self._rate) for each in (margins.before, margins.after))

    def _chunk_of(self, samples: npt.NDArray[Any], start: int) -> AxisArray:
        samples = samples if self._zero is None else samples - self._zero
        return AxisArray.from_samples(samples, self._rate, offset=start / self._rate, labels=self._channels)

    def traces(self, source: BaseRecordingSegment, start: int, stop: int) -> npt.NDArray[Any]:
        """`start` and `stop` count the output's rows."""
        traces = np.empty((max(stop - start, 0), self.output.data.shape[1]), self.output.data.dtype)
        if not len(traces):
            return traces
        skipped = min(math.ceil(self._before / self.factor), start)
        first = (start - skipped) * self.factor
        samples = source.get_traces(
            first, min(stop * self.factor + self._after, source.get_num_samples()), slice(None)
        )
        step = max(PIECE_BYTES // (4 * samples.shape[1]), 16)
        at = -skipped
        with self.open() as session:
            for row in range(0, len(samples) + step, step):
                piece = samples[row : row + step]
                reply = (
                    session.process(self._chunk_of(piece, first + row)) if len(piece) else session.finish()
                )
                for chunk in next(iter(reply.outputs.values())):
                    wanted = chunk.data[max(-at, 0) : len(traces) - at]
                    traces[max(at, 0) :][: len(wanted)] = wanted
                    at += len(chunk.data)
                    if at >= len(traces):
                        return traces
        raise invalid("bad_pipeline", f"the pipeline gave {at} of the {len(traces)} rows of a range")


def _output_of(report: PipelineReport, rate: float) -> tuple[AxisArray, int]:
    """The one output, and the whole number by which it is slower than the input."""
    output = next(iter(report.outputs.values())) if len(report.outputs) == 1 else None
    clock = output.axes.get("time") if output and output.dims == ["time", "ch"] else None
    factor = clock.gain * rate if isinstance(clock, LinearAxis) else 0
    if not output or factor < 0.5 or not math.isclose(factor, round(factor)):
        message = "a recording needs one output of (time, ch), at the input's rate or a whole fraction of it"
        raise invalid("bad_pipeline", message)
    return output, round(factor)


class _Traces:
    """What both kinds of segment have."""

    runner: _Runner
    source: BaseRecordingSegment

    def get_num_samples(self) -> int:
        return int(-(-self.source.get_num_samples() // self.runner.factor))

    def get_traces(self, start_frame: int | None, end_frame: int | None, channel_indices: Any) -> Any:
        rows = self.get_num_samples()
        traces = self.runner.traces(
            self.source, start_frame or 0, rows if end_frame is None else min(end_frame, rows)
        )
        return traces if channel_indices is None else traces[:, channel_indices]


class _Segment(_Traces, BasePreprocessorSegment):  # type: ignore[misc]
    """Has its source's times."""


class _SlowerSegment(_Traces, BaseRecordingSegment):  # type: ignore[misc]
    """Has times of its own."""


def _segment_of(source: BaseRecordingSegment, runner: _Runner, rate: float) -> BaseRecordingSegment:
    segment: _Traces
    if runner.factor == 1:
        segment = _Segment(source)
    elif (times := source.get_times_kwargs()).get("time_vector") is not None:
        segment = _SlowerSegment(time_vector=times["time_vector"][:: runner.factor])
    else:
        segment = _SlowerSegment(sampling_frequency=rate, t_start=times.get("t_start"))
    segment.source, segment.runner = source, runner
    return segment


class PreprocessedRecording(BasePreprocessor):  # type: ignore[misc]
    """What `preprocess` returns. It has the probe, gains and properties of the channels that remain."""

    def __init__(
        self,
        recording: BaseRecording,
        pipeline: str,
        arrays: Mapping[str, Any] | None,
        options: Mapping[str, Any],
    ) -> None:
        runner = _Runner(recording, pipeline, arrays, options)
        ids = {str(each): each for each in recording.channel_ids}
        axis = runner.output.axes.get("ch")
        values = axis.data if isinstance(axis, CoordinateAxis) else np.array([None])
        labels = (values["label"] if values.dtype.names else values).tolist()
        if not set(labels) <= ids.keys():
            raise invalid("bad_pipeline", "the pipeline makes new channels, which have no place on the probe")
        kept = recording if labels == list(ids) else recording.select_channels([ids[each] for each in labels])

        rate = recording.get_sampling_frequency() / runner.factor
        super().__init__(kept, sampling_frequency=rate, dtype=runner.output.data.dtype)
        if self.has_scaleable_traces():
            self.set_channel_offsets(0.0)
        if any(stage.facts.keys() & {"sos", "taps"} for stage in runner.report.stages):
            self.annotate(is_filtered=True)
        for source in recording._recording_segments:
            self.add_recording_segment(_segment_of(source, runner, rate))
        # From these, SpikeInterface makes the recording again in each of its worker processes.
        self._kwargs = {
            "recording": recording,
            "pipeline": pipeline,
            "arrays": arrays,
            "options": dict(options),
        }
