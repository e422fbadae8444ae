"""Times contenders in interleaved rounds, and compares two of them in a row of the table."""

from __future__ import annotations

import gc
import itertools
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

ROUNDS = 7


@dataclass(frozen=True)
class Timing:
    """In microseconds."""

    median: float
    p99: float
    p999: float
    mean: float

    @classmethod
    def of(cls, seconds: Iterable[float]) -> Timing:
        times = 1e6 * np.fromiter(seconds, float)
        return cls(*np.percentile(times, [50, 99, 99.9]), times.mean())

    def per(self, count: float) -> Timing:
        return Timing(*(value / count for value in astuple(self)))


# Runs one round.
Contender = Callable[[], Timing]


def interleave(
    contenders: Mapping[str, Contender], rounds: int = ROUNDS, warm_up: int = 1
) -> dict[str, Timing]:
    """Lets the contenders take turns. Each statistic is the median of its values in the rounds."""
    results = [{name: run() for name, run in contenders.items()} for _ in range(warm_up + rounds)][warm_up:]
    return {
        name: Timing(*map(statistics.median, zip(*(astuple(each[name]) for each in results), strict=True)))
        for name in contenders
    }


def calls(function: Callable[[Any], Any], arguments: Iterable[Any], count: int) -> Contender:
    """Each round calls the function with the next `count` arguments, which are made before the clock runs."""
    source = iter(arguments)

    def run() -> Timing:
        batch, times = list(itertools.islice(source, count)), []
        gc.disable()
        for argument in batch:
            start = time.perf_counter()
            function(argument)
            times.append(time.perf_counter() - start)
        gc.enable()
        return Timing.of(times)

    return run


@dataclass(frozen=True)
class Row:
    """`ratio` is the peer's time over ours, by one statistic. It should be at least `target`."""

    work: str
    ours: Timing
    peer: str
    theirs: Timing
    target: float | None = None
    statistic: str = "median"

    @property
    def ratio(self) -> float:
        return getattr(self.theirs, self.statistic) / getattr(self.ours, self.statistic)

    @property
    def holds(self) -> bool:
        return self.target is None or self.ratio >= self.target


@dataclass(frozen=True)
class Figure:
    """A result that has no peer. It should be at most `limit`, or at least `floor`."""

    work: str
    value: float
    unit: str
    limit: float | None = None
    floor: float | None = None

    @property
    def holds(self) -> bool:
        return (self.limit is None or self.value <= self.limit) and (
            self.floor is None or self.value >= self.floor
        )


def race(
    work: str,
    ours: Contender,
    peers: Mapping[str, tuple[Contender, float | None]],
    statistic: str = "median",
    rounds: int = ROUNDS,
) -> list[Row]:
    """A row for each peer, which comes with its target."""
    timings = interleave({"": ours} | {name: peer for name, (peer, _) in peers.items()}, rounds)
    return [
        Row(work, timings[""], name, timings[name], target, statistic) for name, (_, target) in peers.items()
    ]
