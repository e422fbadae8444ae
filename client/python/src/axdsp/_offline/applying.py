"""axdsp.apply."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from axdsp._codec.layouts import DEFAULT_STREAMING_DIMS
from axdsp._offline import sources
from axdsp._offline.joining import STACKED, Joiner
from axdsp._offline.notices import log_notices
from axdsp._offline.sources import Signal, Source
from axdsp.array import AxisArray, LinearAxis
from axdsp.client import connect_embedded
from axdsp.errors import Error, invalid
from axdsp.pipeline import PipelineLike
from axdsp.results import PipelineReport, Reply

Check = Callable[[Mapping[str, AxisArray]], PipelineReport]


def apply(
    pipeline: PipelineLike,
    data: Any,
    rate: float | None = None,
    arrays: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """Runs a whole recording through a pipeline in this process, piece by piece, and finishes it.

    Args:
        data: Samples as (time, ch) or (time), an AxisArray, or an mne.io.Raw, whose annotations feed a
            trigger input. For several inputs, a dict by name of any of these and of lists of Trigger.
        rate: In Hz, for samples.
        arrays: The values that bare words in the pipeline's text refer to.
        options: Those of `axdsp.open`.

    Returns:
        The joined output as an AxisArray, or for several outputs a dict of them. Notices are logged.
    """
    dims = options.get("streaming_dims") or DEFAULT_STREAMING_DIMS
    given = data if isinstance(data, Mapping) else {"": data}
    named = {
        n: _source_of(each, rate, [dims] if isinstance(dims, str) else dims) for n, each in given.items()
    }
    with connect_embedded(options) as client, client.open(pipeline, arrays, **options) as session:

        def check(inputs: Mapping[str, AxisArray]) -> PipelineReport:
            return client.check(pipeline, inputs, arrays, **options)

        named = _assign_inputs(named, session.inputs, check)
        signals = {name: source for name, source in named.items() if isinstance(source, Signal)}
        rows = sources.piece_rows(signals)
        report = check(
            {name: signal.read(0, min(rows[name], signal.rows)) for name, signal in signals.items()}
        )
        if _takes_a_chunk_as_a_whole(report):
            rows = {name: max(signal.rows, 1) for name, signal in signals.items()}

        joiners = {name: Joiner(name) for name in session.outputs}
        log_notices(session.notices)
        for name, chunk in sources.in_order(named, rows):
            _collect(session.process(chunk, input=name), joiners)
        _collect(session.finish(), joiners)

    results = {name: joiner.result() or _empty(report.outputs[name]) for name, joiner in joiners.items()}
    for result in results.values():
        for signal in signals.values() if isinstance(result, AxisArray) else ():
            result.attrs.update(signal.attrs)  # type: ignore[union-attr]
    return results if len(results) != 1 else results.popitem()[1]


def _source_of(data: Any, rate: float | None, streaming_dims: Sequence[str]) -> Source:
    if isinstance(data, list | tuple) and all(hasattr(each, "timestamp") for each in data):
        return data
    # A program that has a Raw has imported MNE, and no other needs to.
    if (mne := sys.modules.get("mne")) and isinstance(data, mne.io.BaseRaw):
        from axdsp._offline.raws import from_raw

        signal = from_raw(data)
    elif hasattr(data, "axes") and hasattr(data, "key") and hasattr(data, "dims"):
        signal = sources.from_array(data, streaming_dims)
    else:
        return sources.from_samples(data, rate)
    if rate is not None:
        row = signal.read(0, 1)
        clock = row.axes.get(row.chunk_dim or "")
        if not (isinstance(clock, LinearAxis) and math.isclose(clock.gain * rate, 1)):
            raise invalid(
                "bad_axis", f"rate is {rate}, but the {type(data).__name__} has another; leave it out"
            )
    return signal


def _assign_inputs(named: dict[str, Source], inputs: list[str], check: Check) -> dict[str, Source]:
    """A recording without a name goes to the input that takes arrays, and its events to the other."""
    source = named.get("")
    if source is not None and len(inputs) == 1:
        return {inputs[0]: source}
    if isinstance(source, Signal) and source.events and len(inputs) == 2:
        first, second = inputs if _takes_arrays(inputs[0], source, check) else inputs[::-1]
        return {first: source, second: source.events()}
    if named.keys() != set(inputs):
        example = ", ".join(f'"{name}": ...' for name in inputs)
        raise invalid("bad_input", f"data must be a dict with each of the pipeline's inputs: {{{example}}}")
    return named


def _takes_arrays(name: str, signal: Signal, check: Check) -> bool:
    try:
        check({name: signal.read(0, 1)})
    except Error as error:
        return error.reason != "bad_layout" or "triggers" not in error.message
    return True


def _takes_a_chunk_as_a_whole(report: PipelineReport) -> bool:
    """As `spectrum` does without a window before it. Its one chunk must then be the whole recording."""
    for stage in report.stages:
        if stage.processor in ("window", "sampler"):  # They cut the chunks that later stages see.
            return False
        if stage.chunk_sensitive and any(output and output.chunk_dim is None for output in stage.outputs):
            return True
    return False


def _collect(reply: Reply, joiners: Mapping[str, Joiner]) -> None:
    log_notices(reply.notices)
    for name, chunks in reply.outputs.items():
        for chunk in chunks:
            joiners[name].add(chunk)


def _empty(template: AxisArray | None) -> AxisArray:
    if template is None:
        return AxisArray(np.empty(0), ["time"], chunk_dim="time")
    if template.chunk_dim:
        return dataclasses.replace(template, data=template.data.copy())
    data = np.empty((0, *template.data.shape), template.data.dtype)
    return dataclasses.replace(template, data=data, dims=[STACKED, *template.dims], chunk_dim=STACKED)
