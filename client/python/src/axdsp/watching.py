"""What a subscriber gets, and what a server tells of its sessions."""

from __future__ import annotations

from dataclasses import dataclass

from axdsp.array import AxisArray, Trigger
from axdsp.results import Notice, Remap, Reset, Uncalibrated


@dataclass(frozen=True)
class Item:
    """What one request did at the stage that is read, or else the end of the session.

    Attributes:
        chunks: What the stage gave, after any pipeline of the subscription's own.
        resets: Those of the whole session, as are `notices`, `remaps` and `uncalibrated`.
        dropped: How many chunks were lost just before this item.
        sequence: The number of the request.
        time: When it ran, in seconds since 1970.
        offset: That of the chunk that the request brought, on whichever input.
        offset_jump: That offset less the expected one.
        trigger: The trigger that the request brought.
        starts: It is the first item from this session, or from a restored one.
        ended: Empty, or else "closed", "expired" or "replaced".
    """

    chunks: list[AxisArray]
    resets: list[Reset]
    notices: list[Notice]
    dropped: int
    remaps: list[Remap]
    uncalibrated: list[Uncalibrated]
    sequence: int
    time: float
    offset: float | None
    offset_jump: float
    trigger: Trigger | None
    starts: bool
    ended: str


@dataclass(frozen=True)
class StageSummary:
    """A stage of a running session.

    Attributes:
        inputs: The signals that it reads.
        outputs: The signals that it writes.
        compute_seconds: Its recent mean time for one of the session's chunks.
        sample_rate: That of its first output, or 0 while that is unknown.
        width: The elements in a row of that output.
    """

    name: str
    processor: str
    inputs: list[str]
    outputs: list[str]
    bypass: bool
    compute_seconds: float
    sample_rate: float
    width: int


@dataclass(frozen=True)
class SessionSummary:
    """A running session.

    Attributes:
        name: Empty if it has none.
        outputs: The signal for each output's name.
        age: The seconds since it was opened or restored.
        idle: The seconds since its last request.
        chunk_rate: Recent chunks a second.
        load: The share of one core that they took.
        layout: That of the last chunk, in words.
    """

    name: str
    inputs: list[str]
    stages: list[StageSummary]
    outputs: dict[str, str]
    age: float
    idle: float
    chunks: int
    chunk_rate: float
    load: float
    layout: str
    sample_rate: float
    subscribers: int
