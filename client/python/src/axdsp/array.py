"""What flows through a pipeline: labelled arrays and triggers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt

from axdsp.errors import invalid


@dataclass(frozen=True, slots=True)
class LinearAxis:
    """An axis on which element i lies at offset + i * gain."""

    gain: float = 1.0
    offset: float = 0.0
    unit: str = ""


@dataclass(frozen=True, slots=True, eq=False, init=False)
class CoordinateAxis:
    """An axis that lists its values: labels, numbers, or a structured array such as a channel map.

    Empty dims mean the dimension that has the axis's name. Replies with one layout share their
    coordinates, which are therefore read-only.
    """

    data: npt.NDArray[Any]
    dims: list[str]
    unit: str

    def __init__(self, data: npt.ArrayLike, dims: Sequence[str] = (), unit: str = "") -> None:
        object.__setattr__(self, "data", np.asarray(data))
        object.__setattr__(self, "dims", list(dims))
        object.__setattr__(self, "unit", unit)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CoordinateAxis):
            return NotImplemented
        mine = (self.dims, self.unit, self.data.dtype.names, self.data.tolist())
        return mine == (other.dims, other.unit, other.data.dtype.names, other.data.tolist())


Axis = LinearAxis | CoordinateAxis


@dataclass(slots=True, eq=False)
class AxisArray:
    """One chunk of a stream.

    Attributes:
        data: The samples, in up to 8 dimensions.
        dims: A name for each dimension.
        axes: Axes by name. A dimension need not have one.
        attrs: Values that pass through every stage: None, numbers, text, bytes, arrays, lists and dicts.
        key: The name of the stream.
        chunk_dim: The dimension along which chunks append. If None, the session guesses "time".
        sparse: Only the elements that are not zero travel. `data` is an ordinary array all the same.
    """

    data: npt.NDArray[Any]
    dims: list[str]
    axes: dict[str, Axis] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    key: str = ""
    chunk_dim: str | None = None
    sparse: bool = False

    @classmethod
    def from_samples(
        cls,
        data: npt.ArrayLike,
        rate: float,
        *,
        offset: float = 0.0,
        labels: npt.ArrayLike | None = None,
        key: str = "",
    ) -> AxisArray:
        """A (time, ch) or (time) chunk, sampled at `rate` Hz, whose first row is at `offset` seconds."""
        samples = np.asarray(data)
        if samples.ndim not in (1, 2):
            raise invalid("bad_shape", f"samples must be (time, ch) or (time), not of shape {samples.shape}")
        if not 0 < rate < np.inf:
            raise invalid("bad_axis", f"the rate must be positive and finite, not {rate}")
        axes: dict[str, Axis] = {"time": LinearAxis(1 / rate, offset, "s")}
        if labels is not None:
            axes["ch"] = CoordinateAxis(labels, ["ch"])
        return cls(samples, ["time", "ch"][: samples.ndim], axes, key=key, chunk_dim="time")


@dataclass(frozen=True, slots=True)
class Trigger:
    """Asks a sampler for an epoch.

    Attributes:
        timestamp: On the clock of the signal's offsets. None means the next sample.
        period: The epoch's start and end, in seconds from the timestamp. None means the sampler's own.
        value: Anything that an attr may be. It comes back with the epoch.
    """

    timestamp: float | None = None
    period: tuple[float, float] | None = None
    value: Any = None


class ArrayLike(Protocol):
    """An AxisArray of this package or of ezmsg."""

    @property
    def data(self) -> Any: ...
    @property
    def dims(self) -> Sequence[str]: ...
    @property
    def axes(self) -> Mapping[str, Any]: ...
    @property
    def attrs(self) -> Mapping[str, Any]: ...
    @property
    def key(self) -> str: ...


class TriggerLike(Protocol):
    """A Trigger, or ezmsg's SampleTriggerMessage."""

    @property
    def timestamp(self) -> float | None: ...
    @property
    def period(self) -> tuple[float, float] | None: ...
    @property
    def value(self) -> Any: ...


Chunk = ArrayLike | TriggerLike
