"""Runs a stream through axdsp and through the reference, live, and compares all that comes out.

@pytest.mark.parametrize("form", FORMS, ids=str)
def test_square(client, form):
    check(client, stage("pow", exponent=2), PowTransformer(exponent=2), cut(noise(form)))
"""

from __future__ import annotations

import enum
import json
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any
from unittest import mock

import numpy as np
from ezmsg.baseproc.stateful import BaseStatefulProcessor
from ezmsg.util.messages.axisarray import AxisArray

# The largest error over the RMS of the output, by the size in bytes of a real part.
TOLERANCES = {4: 1e-5, 8: 1e-9}

Reference = Callable[[AxisArray], Any]


def literal(value: Any) -> str:
    """A Python value as pipeline text. One of the reference's enums gives its name in lower case."""
    if isinstance(value, np.ndarray | np.generic):
        return literal(value.tolist())
    if isinstance(value, enum.Enum):
        return literal(value.name.lower())
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name}={literal(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, float) and np.isinf(value):
        return str(value)
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def stage(processor: str, /, **settings: Any) -> str:
    """One stage as pipeline text."""
    return f"{processor}({literal(settings)[1:-1]})"


@dataclass
class Run:
    """What axdsp made of a stream: a reply for each chunk."""

    replies: list[Any]
    output: str = "output"

    @property
    def chunks(self) -> list[Any]:
        return [chunk for reply in self.replies for chunk in reply.outputs[self.output]]

    @property
    def data(self) -> Any:
        """All of the output, joined along its chunk dimension, or stacked if it has none."""
        chunks = self.chunks
        arrays = [dense(chunk.data) for chunk in chunks]
        if chunks[0].chunk_dim is None:
            return np.stack(arrays)
        return np.concatenate(arrays, axis=list(chunks[0].dims).index(chunks[0].chunk_dim))

    @property
    def stamps(self) -> Any:
        """The time of each row of the output."""
        return np.concatenate([_stamps(chunk, chunk.chunk_dim) for chunk in self.chunks])

    def reset_points(self, stage_name: str | None = None) -> list[int]:
        """The chunks at which a stage, or any stage, reset."""
        return [
            i
            for i, reply in enumerate(self.replies)
            if any(stage_name in (None, reset.stage) for reset in reply.resets)
        ]


def run(client: Any, pipeline: str, chunks: Iterable[Any], output: str = "output", **options: Any) -> Run:
    """Streams chunks through a new session. `options` are those of `client.open`."""
    with client.open(pipeline, **options) as session:
        return Run([session.process(chunk) for chunk in chunks], output)


def dense(data: Any) -> Any:
    return data.todense() if hasattr(data, "todense") else np.asarray(data)


def widen(message: AxisArray) -> AxisArray:
    """The message in float64 or complex128. Events, which are bool or sparse, stay as they are."""
    if not isinstance(message.data, np.ndarray) or message.data.dtype == bool:
        return message
    return replace(message, data=message.data.astype(np.result_type(message.data, np.float64)))


@contextmanager
def _recording_resets(resets: list[object]) -> Iterator[None]:
    """Collects each processor of the reference, inner ones too, that gives up a state that it had."""
    original = BaseStatefulProcessor.__call__

    def call(processor: Any, message: Any) -> Any:
        before = processor._hash
        result = original(processor, message)
        if before not in (-1, processor._hash):
            resets.append(processor)
        return result

    with mock.patch.object(BaseStatefulProcessor, "__call__", call), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def run_reference(
    reference: Reference | Sequence[Reference], chunks: Iterable[AxisArray], widened: bool = True
) -> tuple[list[list[AxisArray]], list[int]]:
    """The non-empty outputs for each chunk, and the chunks at which any state was lost.

    `reference` is a processor, a function, or a list of those to chain. None of them sees an empty chunk.
    """
    outputs, points = [], []
    resets: list[object] = []
    with _recording_resets(resets):
        for i, chunk in enumerate(chunks):
            messages = _not_empty(widen(chunk) if widened else chunk)
            for step in reference if isinstance(reference, Sequence) else [reference]:
                messages = [result for message in messages for result in _not_empty(step(message))]
            outputs.append(messages)
            if resets:
                points.append(i)
                resets.clear()
    return outputs, points


def _not_empty(result: Any) -> list[AxisArray]:
    messages = result if isinstance(result, list) else [result]
    return [message for message in messages if message is not None and 0 not in message.data.shape]


def assert_close(actual: Any, expected: Any, tolerance: float | None = None) -> None:
    """The largest error is within `tolerance` times the RMS, and non-finite values agree in place and kind.

    By default the tolerance follows the dtype of `actual`, and is 0 for integers and bool.
    """
    actual, expected = dense(actual), dense(expected)
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    if tolerance is None:
        tolerance = TOLERANCES[actual.real.dtype.itemsize] if actual.dtype.kind in "fc" else 0
    if tolerance == 0:
        np.testing.assert_array_equal(actual, expected)
        return
    expected = expected.astype(np.result_type(expected, np.float64))
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite], "where the reference is not finite")
    if finite.any():
        error = np.abs(actual[finite] - expected[finite]).max()
        peak = np.abs(expected[finite]).max() or 1
        rms = peak * np.sqrt(np.mean(np.abs(expected[finite] / peak) ** 2))
        assert error <= tolerance * rms, f"error {error:.3g} on an RMS of {rms:.3g} exceeds {tolerance:g}"


def _stamps(message: Any, dim: str) -> Any:
    axis = message.axes[dim]
    if not hasattr(axis, "gain"):
        return np.asarray(axis.data)
    return axis.offset + axis.gain * np.arange(message.data.shape[list(message.dims).index(dim)])


def _assert_same_values(actual: Any, expected: Any, name: str) -> None:
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.dtype.names == expected.dtype.names, f"columns of axis {name}"
    if expected.dtype.names:
        for column in expected.dtype.names:
            _assert_same_values(actual[column], expected[column], f"{name}.{column}")
    elif expected.dtype.kind == "f":
        assert actual.shape == expected.shape, f"shape of axis {name}"
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12, err_msg=f"axis {name}")
    else:
        assert actual.tolist() == expected.tolist(), f"axis {name}: {actual}, expected {expected}"


def _assert_same_axis(actual: Any, expected: Any, name: str) -> None:
    assert actual.unit == expected.unit, f"axis {name}: unit {actual.unit!r}, expected {expected.unit!r}"
    assert hasattr(actual, "gain") == hasattr(expected, "gain"), f"axis {name}: {actual}, expected {expected}"
    if hasattr(expected, "gain"):
        np.testing.assert_allclose(actual.gain, expected.gain, rtol=1e-12, err_msg=f"gain of {name}")
        np.testing.assert_allclose(actual.offset, expected.offset, 1e-14, 1e-9, err_msg=f"offset of {name}")
    else:
        assert list(actual.dims or [name]) == list(expected.dims), f"dims of axis {name}"
        _assert_same_values(actual.data, expected.data, name)


def assert_same_description(actual: Any, expected: AxisArray, ignore: Collection[str] = ()) -> None:
    """Compares all but the values. `ignore` names axes, or "key", "attrs" or "chunk_dim"."""
    assert list(actual.dims) == list(expected.dims), f"dims {actual.dims}, expected {expected.dims}"
    assert actual.data.shape == expected.data.shape, f"shape {actual.data.shape}, not {expected.data.shape}"
    declared = None if getattr(actual, "chunk_dim_guessed", False) else actual.chunk_dim
    for field, ours, theirs in (
        ("key", actual.key, expected.key),
        ("attrs", dict(actual.attrs), expected.attrs),
        ("chunk_dim", declared, expected.stream_dim),
        ("axes", set(actual.axes) - set(ignore), set(expected.axes) - set(ignore)),
    ):
        if field not in ignore:
            np.testing.assert_equal(ours, theirs, field)
    for name in set(expected.axes) - set(ignore):
        _assert_same_axis(actual.axes[name], expected.axes[name], name)


def arithmetic_dtype(given: Any, expected: Any) -> Any:
    """Our dtype where the reference, on input widened from `given`, returns `expected`."""
    if np.dtype(expected).kind not in "fc":
        return np.dtype(expected)
    real = np.finfo(np.result_type(given, np.float32)).dtype
    return np.result_type(real, np.complex64) if np.dtype(expected).kind == "c" else real


def check(
    client: Any,
    pipeline: str,
    reference: Reference | Sequence[Reference],
    chunks: Sequence[AxisArray],
    *,
    tolerance: float | None = None,
    dtype: Any = None,
    resets: Sequence[int] | None = None,
    ignore: Collection[str] = (),
    widened: bool = True,
    **options: Any,
) -> Run:
    """Demands the reference's output from axdsp, chunk for chunk, and returns axdsp's replies.

    tolerance: replaces the one for the output's dtype; give the reason beside it.
    dtype: of the output, where it is not that of arithmetic on the input, as for a stage that moves data.
    resets: all of our reset points, 0 included, where they are not the reference's.
    ignore: see assert_same_description.
    widened: false gives the reference the input in its own dtype.
    options: `output`, `arrays` and the session's options.
    """
    ours = run(client, pipeline, chunks, **options)
    theirs, their_resets = run_reference(reference, chunks, widened)
    assert any(theirs), "the reference gave no output to compare"
    for i, (chunk, reply, messages) in enumerate(zip(chunks, ours.replies, theirs, strict=True)):
        results = reply.outputs[ours.output]
        try:
            assert len(results) == len(messages), f"{len(results)} outputs, expected {len(messages)}"
            for actual, expected in zip(results, messages, strict=True):
                assert_same_description(actual, expected, ignore)
                wanted = arithmetic_dtype(chunk.data.dtype, expected.data.dtype) if dtype is None else dtype
                assert actual.data.dtype == wanted, f"dtype {actual.data.dtype}, expected {wanted}"
        except AssertionError as failure:
            raise AssertionError(f"{pipeline}, chunk {i}: {failure}") from failure
    assert_close(
        np.concatenate([dense(chunk.data).ravel() for chunk in ours.chunks]),
        np.concatenate([dense(message.data).ravel() for messages in theirs for message in messages]),
        tolerance,
    )
    if resets is None:
        later = [i for i, reply in enumerate(ours.replies) if any(r.reason != "first" for r in reply.resets)]
        assert later == their_resets, f"resets after the first at {later}, expected {their_resets}"
    else:
        assert ours.reset_points() == list(resets), f"resets at {ours.reset_points()}, expected {resets}"
    return ours
