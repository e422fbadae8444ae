"""The signals and the pipeline that several groups measure."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ezmsg.baseproc import BaseAsyncTransformer
from ezmsg.event.peak import OutputFormat, ThresholdCrossingTransformer
from ezmsg.sigproc.affinetransform import CommonRereferenceTransformer
from ezmsg.sigproc.aggregate import AggregationFunction
from ezmsg.sigproc.binned_aggregate import BinnedAggregateTransformer
from ezmsg.sigproc.butterworthfilter import ButterworthFilterTransformer
from ezmsg.sigproc.math.pow import PowTransformer

from support.streams import Form, cut, noise

REFERENCE = "ezmsg-sigproc"
LAP_BYTES = 1 << 19  # of different chunks, which take turns as a device's buffers do


def result_of(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """For one that has nothing to wait for, and so needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as result:
        return result.value
    raise RuntimeError("the reference waits for more")


def without_loop(step: Any) -> Callable[[Any], Any]:
    """A plain call of an asynchronous stage starts an event loop, which no ezmsg graph pays for per chunk."""
    if not isinstance(step, BaseAsyncTransformer):
        return step
    count = itertools.count()
    return lambda message: result_of(step.__acall__(message)) if next(count) else step(message)


def spike_chain(threshold: float = -3.5, with_power: bool = True) -> str:
    counts = f"""
filtered = input | common_rereference | butterworth_filter(order=4, cuton=250)
counts = filtered | threshold_crossing(threshold={threshold}, output_format=dense)
                  | binned_aggregate(bin_duration=0.02, operation=sum)
"""
    power = "power = filtered | pow(exponent=2) | binned_aggregate(bin_duration=0.02, operation=mean)\n"
    return counts + power if with_power else counts


def reference_spike_chain(with_power: bool = True) -> Callable[[Any], Any]:
    average = CommonRereferenceTransformer()
    high_pass = ButterworthFilterTransformer(order=4, cuton=250, coef_type="sos")
    threshold = ThresholdCrossingTransformer(threshold=-3.5, output_format=OutputFormat.DENSE)
    counts = BinnedAggregateTransformer(bin_duration=0.02, operation=AggregationFunction.SUM)
    square = PowTransformer(exponent=2)
    power = BinnedAggregateTransformer(bin_duration=0.02, operation=AggregationFunction.MEAN)

    def run(message: Any) -> Any:
        filtered = high_pass(average(message))
        binned = counts(threshold(filtered))
        return (binned, power(square(filtered))) if with_power else binned

    return run


def _later(message: Any, seconds: float) -> Any:
    if hasattr(message, "timestamp"):
        return replace(message, timestamp=message.timestamp + seconds)
    axis = message.axes[message.stream_dim]
    return replace(
        message, axes=message.axes | {message.stream_dim: replace(axis, offset=axis.offset + seconds)}
    )


@dataclass(frozen=True)
class Lap:
    """A stretch of a stream that repeats. A step has one message for each input, under the input's name."""

    steps: Sequence[dict[str, Any]]
    seconds: float

    @classmethod
    def of(cls, chunks: Sequence[Any]) -> Lap:
        dim = chunks[0].stream_dim
        rows = sum(chunk.data.shape[chunk.dims.index(dim)] for chunk in chunks)
        return cls([{"": chunk} for chunk in chunks], rows * chunks[0].axes[dim].gain)

    def map(self, change: Callable[[Any], Any]) -> Lap:
        return Lap.of([change(step[""]) for step in self.steps])

    def all_steps(self) -> Iterator[list[Any]]:
        for lap in itertools.count():
            for step in self.steps:
                yield [_later(message, lap * self.seconds) for message in step.values()]

    def messages(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.all_steps())


def noise_lap(
    channels: int, rate: float = 30000, rows: int = 30, form: Form | None = None, **more: Any
) -> Lap:
    """Labelled unit noise; by default, milliseconds of float32."""
    count = min(max(LAP_BYTES // (4 * channels * rows), 1), 64)
    return Lap.of(
        cut(noise(form or Form("float32"), count * rows, rate, offset=0, ch=channels, **more), rows)
    )
