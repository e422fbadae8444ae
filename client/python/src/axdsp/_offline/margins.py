"""How much of a recording around a range decides a pipeline's output within it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from axdsp.array import AxisArray, LinearAxis
from axdsp.client import Session
from axdsp.errors import invalid
from axdsp.results import PipelineReport, StageReport

# The past counts as forgotten once its weight is below this, which leaves room for a large artefact.
_FADED = 1e-9
_LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class Margins:
    """In seconds."""

    before: float
    after: float


def _gain_of(array: AxisArray | None) -> float:
    clock = array.axes.get(array.chunk_dim or "") if array else None
    return clock.gain if isinstance(clock, LinearAxis) else math.inf


def _memory_of(stage: StageReport) -> float:
    """Seconds for which a stage with state remembers its input."""
    facts, gain = stage.facts, _gain_of(stage.outputs[0])
    if "settling_time" in facts:
        return float(facts["settling_time"])
    if "sos" in facts:
        sections = np.reshape(facts["sos"], (-1, 6))
        radius = max(max(np.abs(np.roots(section[3:])), default=0) for section in sections)
        rows = math.log(_FADED) / math.log(max(radius, _FADED)) if radius < 1 else math.inf
        return gain * (rows + 2 * len(sections))
    if "taps" in facts:
        return gain * int(np.size(facts["taps"]))
    if stage.processor == "downsample":  # Its state is a phase, which the caller keeps by where it starts.
        return 0
    if stage.processor in ("ewma", "detrend") and stage.settings["accumulate"]:
        return -math.log(_FADED) * float(stage.settings["time_constant"])
    return math.inf


def _has_state(stage: StageReport, session: Session) -> bool:
    """A part of a composite, such as decimate/downsample, has its blocks among the composite's."""
    owner, _, part = stage.name.partition("/")
    return any(block.startswith(part and f"{part}/") for block in session.read_state(owner).blocks)


def find_margins(report: PipelineReport, session: Session) -> Margins:
    """`session` has run a row of the report's input. Refuses a pipeline that no margin would make exact."""
    before = after = 0.0
    for stage in report.stages:
        if stage.chunk_sensitive:
            cause = "depends on how its input is cut into chunks"
        else:
            before += _memory_of(stage) if _has_state(stage, session) else 0
            after += max(stage.delay, 0)
            if before <= _LONGEST_SECONDS:
                continue
            cause = "has a memory that never fades"
        raise invalid(
            "unbounded_memory",
            f"stage {stage.name} {cause}, so a range cannot be computed by itself; "
            "run the whole recording with axdsp.apply or axdsp run",
        )
    return Margins(before, after)
