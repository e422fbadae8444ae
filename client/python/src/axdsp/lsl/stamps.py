"""Cuts a regular stream at the gaps in its time stamps, and smooths the stamps between them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

Stamps = npt.NDArray[np.float64]

# Without a tolerance, a longer jump counts as a gap rather than as jitter.
GAP_SECONDS = 0.1
# Unsmoothed stamps are followed across any jump above this, so that none hides inside a chunk.
_JUMP_SECONDS = 0.005

_HALF_LIFE_SECONDS = 30.0
# Holds the drift near its last value until the fit spans about a second. In seconds cubed.
_DRIFT_INERTIA = 0.1


class _Line:
    """A least-squares line through how late the stamps are, against nominal time, that forgets the past."""

    def __init__(self, drift: float) -> None:
        self.drift = self._prior_drift = drift
        self._weight = self._time = self._lateness = self._spread = self._covariance = 0.0

    def add(self, times: Stamps, lateness: Stamps, seconds: float) -> None:
        """The points weigh `seconds` in all."""
        kept = 0.5 ** (seconds / _HALF_LIFE_SECONDS)
        old, mean_time, mean_lateness = self._weight * kept, float(times.mean()), float(lateness.mean())
        self._weight = old + seconds
        share = seconds / self._weight
        time_step, lateness_step = mean_time - self._time, mean_lateness - self._lateness
        within = float(np.mean((times - mean_time) * (lateness - mean_lateness)))
        self._spread = kept * self._spread + seconds * float(times.var()) + old * share * time_step**2
        self._covariance = (
            kept * self._covariance + seconds * within + old * share * time_step * lateness_step
        )
        self._time += share * time_step
        self._lateness += share * lateness_step
        self.drift = (self._covariance + _DRIFT_INERTIA * self._prior_drift) / (self._spread + _DRIFT_INERTIA)

    def at(self, time: float) -> float:
        return self._lateness + self.drift * (time - self._time)


class Timeline:
    """Follows one stream's stamps from pull to pull."""

    def __init__(self, rate: float, tolerance: float | None, smooths: bool) -> None:
        self._period = 1 / rate
        self._smooths = smooths
        gap = max(GAP_SECONDS, self._period / 2) if tolerance is None else tolerance
        self._threshold = gap if smooths else min(gap, max(_JUMP_SECONDS, self._period / 2))
        self._latest = math.inf
        self._line = _Line(0.0)
        self._rows = 0  # Since the last gap.

    def runs(self, stamps: Stamps) -> Iterator[tuple[slice, float]]:
        """Each run of rows without a gap, and the time of its first row."""
        is_gap = np.abs(np.diff(stamps, prepend=self._latest) - self._period) > self._threshold
        self._latest = float(stamps[-1])
        cuts = (np.flatnonzero(is_gap[1:]) + 1).tolist()
        for start, end in itertools.pairwise([0, *cuts, len(stamps)]):
            run = stamps[start:end]
            yield slice(start, end), self._smoothed(run, is_gap[start]) if self._smooths else float(run[0])

    def _smoothed(self, run: Stamps, follows_gap: bool) -> float:
        start = self._rows * self._period
        # Losses that were each too short for a gap may add up to one.
        if follows_gap or abs(run[0] - start - self._line.at(start)) > self._threshold:
            self._line, self._rows, start = _Line(self._line.drift), 0, 0.0
        times = start + self._period * np.arange(len(run), dtype=np.float64)
        self._line.add(times, run - times, len(run) * self._period)
        self._rows += len(run)
        return start + self._line.at(start)
