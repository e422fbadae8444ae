"""Pipelines as objects, for programs that build them, and the options of a session."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict


@dataclass(frozen=True)
class Stage:
    """One use of a processor.

    Attributes:
        processor: Such as "butterworth_filter".
        settings: Values by name. An array may be given in place.
        name: Empty means the processor's name, with _2, _3 and so on for repeats.
        inputs: The signals that it reads. Empty means the previous stage's.
        outputs: The signals that it writes. Empty means one, named as the stage is.
        bypass: It passes its input on unchanged.
    """

    processor: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    bypass: bool = False


@dataclass(frozen=True)
class Pipeline:
    """A graph of stages. For a plain chain, a list of stages will do.

    Attributes:
        stages: Each comes after those that it reads.
        inputs: Empty means one, called "input".
        outputs: The signal for each output's name. Empty means the last stage's, as "output".
    """

    stages: Sequence[Stage]
    inputs: Sequence[str] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)


PipelineLike = str | Sequence[Stage] | Pipeline


class Options(TypedDict, total=False):
    """How a session treats its stream. docs/python.md gives the defaults."""

    on_layout_change: Literal["reset", "reject", "remap"]
    gap_tolerance: float | None
    on_gap: Literal["reset", "reject"]
    rate_tolerance: float
    non_finite: Literal["pass", "hold", "reject"]
    max_streams: int
    streaming_dims: Sequence[str]
    window: int
    idle_timeout: float
    name: str
    threads: int
