"""What the calls return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy.typing as npt

from axdsp._codec.values import decode_named
from axdsp.array import AxisArray
from axdsp.v1 import service_pb2


@dataclass(frozen=True)
class Reset:
    """A stage lost the state that it held for the stream `key`.

    The reason is one of first, key, dims, shape, labels, rate, axis, dtype, gap, settings and requested.
    The bridges add lost, for a session that they had to start afresh.
    """

    stage: str
    reason: str
    detail: str
    key: str


@dataclass(frozen=True)
class Notice:
    """Something to know that is no error.

    Attributes:
        kind: A stable word for programs.
        stage: Empty if it concerns the session.
        values: The numbers and names in the message, such as `time` or `rows`.
    """

    kind: str
    stage: str
    message: str
    values: dict[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Remap:
    """A stage's state went with its channels' labels. Added channels start afresh."""

    stage: str
    key: str
    kept: list[str]
    added: list[str]
    removed: list[str]


@dataclass(frozen=True)
class Uncalibrated:
    """A stage lacks calibration for these channels. One without a label is named by its position."""

    stage: str
    key: str
    channels: list[str]


@dataclass(frozen=True)
class Recovery:
    """The session outlived a failure, with nothing lost.

    Attributes:
        kind: "resumed" on the server that held it, or "restored" from a snapshot.
        address: Where it runs now.
        cause: What went wrong.
        replayed: How many requests were run again to catch up.
        seconds: The length of the pause.
        notices: From the new server, for instance that its arithmetic differs from the old one's.
    """

    kind: Literal["resumed", "restored"]
    address: str
    cause: str
    replayed: int
    seconds: float
    notices: list[Notice]


def _reason_name(reason: int) -> str:
    known = service_pb2.ResetReason.DESCRIPTOR.values_by_number.get(reason)
    return str(known.name).removeprefix("RESET_REASON_").lower() if known else "unspecified"


class Reply:
    """The answer to a request that changes state. Its metadata is read only when asked for.

    Attributes:
        outputs: For each output of the pipeline, the chunks that it gave, if any.
        recoveries: The failures that the session outlived since the previous reply.
    """

    __slots__ = ("_metadata", "outputs", "recoveries")

    def __init__(self, metadata: service_pb2.ReplyMetadata, outputs: dict[str, list[AxisArray]]) -> None:
        self._metadata = metadata
        self.outputs = outputs
        self.recoveries: tuple[Recovery, ...] = ()

    @property
    def sequence(self) -> int:
        """The number of the request, from 1."""
        return self._metadata.sequence

    @property
    def layout_hash(self) -> int:
        """The hash of the input chunk's layout."""
        return self._metadata.layout_hash

    @property
    def resets(self) -> list[Reset]:
        """The stages that started afresh, and why."""
        return [Reset(r.stage, _reason_name(r.reason), r.detail, r.key) for r in self._metadata.resets]

    @property
    def offset_jump(self) -> float:
        """The chunk's offset less the expected one; 0 if they agree."""
        return self._metadata.offset_jump

    @property
    def non_finite_channels(self) -> list[int]:
        """The positions in a flattened row that held NaN or infinity."""
        return list(self._metadata.non_finite_channels)

    @property
    def notices(self) -> list[Notice]:
        return [Notice(n.kind, n.stage, n.message, decode_named(n.values)) for n in self._metadata.notices]

    @property
    def remaps(self) -> list[Remap]:
        """The stages whose state followed their channels, under on_layout_change="remap"."""
        return [
            Remap(r.stage, r.key, list(r.kept), list(r.added), list(r.removed)) for r in self._metadata.remaps
        ]

    @property
    def uncalibrated(self) -> list[Uncalibrated]:
        """All that lacks calibration after this request."""
        return [Uncalibrated(u.stage, u.key, list(u.channels)) for u in self._metadata.uncalibrated]

    @property
    def compute_seconds(self) -> float:
        """The time that the server spent in the pipeline."""
        return self._metadata.compute_nanos * 1e-9

    def __repr__(self) -> str:
        shapes = {name: [chunk.data.shape for chunk in chunks] for name, chunks in self.outputs.items()}
        return f"<Reply {self.sequence}: outputs {shapes}, resets {self.resets}, notices {self.notices}>"


class FitReply(Reply):
    """The answer to `fit`.

    Attributes:
        rows: The training rows that the model rests on.
        score: How well it fits those rows, by the measure that the learner's manual names.
        facts: Whatever else the learner tells, such as the rows that it left out.
    """

    __slots__ = ("facts", "rows", "score")

    def __init__(self, response: service_pb2.FitResponse) -> None:
        super().__init__(response.metadata, {})
        self.rows = response.rows
        self.score = response.score
        self.facts = decode_named(response.facts)


@dataclass(frozen=True, eq=False)
class StageState:
    """What one stage has learned. On loading, each field but `blocks` is checked unless it is empty or 0.

    Attributes:
        channels: The labels that the blocks belong to. With them, it loads into channels in any order, and
            `layout_hash` is not checked.
        outputs: The names of a learner's outputs: its targets' labels, or its classes.
    """

    blocks: dict[str, npt.NDArray[Any]]
    processor: str = ""
    state_version: int = 0
    layout_hash: int = 0
    channels: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class StageReport:
    """What a stage makes of its input. A layout is shown as an array of zeros with no rows.

    Attributes:
        settings: Every setting, with defaults filled in. An array is given by its dtype and shape.
        outputs: Empty while the layout of an input is unknown. One that gives triggers is None.
        facts: Sample counts, actual rates, coefficients and the like.
        delay: Seconds by which the output lags the input.
        chunk_sensitive: The output depends on how the input is cut into chunks.
    """

    name: str
    processor: str
    settings: dict[str, Any]
    outputs: list[AxisArray | None]
    facts: dict[str, Any]
    delay: float
    chunk_sensitive: bool


@dataclass(frozen=True, eq=False)
class PipelineReport:
    """The result of checking a pipeline. An output is None if it gives triggers, or its layout is unknown."""

    stages: list[StageReport]
    inputs: list[str]
    outputs: dict[str, AxisArray | None]
    notices: list[Notice]


@dataclass(frozen=True)
class SettingInfo:
    """One setting. `default` is pipeline text, or None if it is required; changing a live one keeps state."""

    name: str
    type: str
    default: str | None
    min: float | None
    max: float | None
    choices: list[str]
    unit: str
    help: str
    live: bool
    nullable: bool


@dataclass(frozen=True)
class ProcessorInfo:
    """One kind of stage. `chunking` says when its output depends on chunking, and is empty if never."""

    name: str
    family: str
    summary: str
    details: str
    settings: list[SettingInfo]
    min_inputs: int
    max_inputs: int
    max_outputs: int
    chunking: str
    examples: list[str]
    stateless: bool
    state_version: int


@dataclass(frozen=True)
class ServerInfo:
    """A server's release and limits. Servers with the same numerics_id give the same bits.

    `calls` and `options` name what it has. The first release lists none.
    """

    version: str
    numerics_id: str
    simd: str
    workers: int
    limits: dict[str, Any]
    calls: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
