"""The native module reads and makes chunks by itself, so each kind is compared with a server's answer."""

import enum
import gc
import sys
import types
from dataclasses import replace

import numpy as np
import pytest

import axdsp
from axdsp import AxisArray, CoordinateAxis, LinearAxis, Trigger
from support import fixtures

SAMPLES = np.random.default_rng(0).standard_normal((12, 3))
BASE = AxisArray.from_samples(SAMPLES, 100, offset=2, labels=["a", "b", "c"])


def exactly(value):
    """A form that is equal only for the same types and bits."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes(), value.flags.writeable
    if isinstance(value, dict):
        return [(name, exactly(item)) for name, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), list(map(exactly, value))
    if isinstance(value, AxisArray | CoordinateAxis | LinearAxis | Trigger):
        return type(value), [exactly(getattr(value, name)) for name in value.__slots__]
    return type(value), repr(value)


def answer(session, chunk, **options):
    try:
        reply = session.process(chunk, **options)
    except axdsp.Error as error:
        return error.code, error.reason, error.message
    facts = reply.sequence, reply.layout_hash, reply.offset_jump, reply.non_finite_channels
    return facts, reply.resets, reply.notices, reply.remaps, reply.uncalibrated, exactly(reply.outputs)


def assert_alike(client, embedded, pipeline, chunks, **options):
    with client.open(pipeline, **options) as served, embedded.open(pipeline, **options) as own:
        answers = [(answer(served, chunk), answer(own, chunk)) for chunk in chunks]
    for expected, given in answers:
        assert given == expected
    return [expected for expected, _ in answers]


def with_axes(**axes):
    return replace(BASE, axes=BASE.axes | axes)


def unaligned(samples):
    return np.frombuffer(b"x" + samples.tobytes(), samples.dtype, offset=1).reshape(samples.shape)


class Colour(str, enum.Enum):
    RED = "red"


TABLE = np.array([("a", 1.5, 1), ("b", 2.5, 1), ("é", 3.5, 2)], [("label", "U2"), ("x", "f4"), ("n", "i2")])
DTYPES = ["f4", "f8", "c8", "c16", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "q", ">f4", ">i2"]
STRIDED = [
    np.asfortranarray(SAMPLES),
    np.asfortranarray(SAMPLES.astype(">f4")),
    SAMPLES[::-1],
    SAMPLES[::2, ::-1],
    np.broadcast_to(SAMPLES[0], (7, 3)),
    unaligned(SAMPLES),
    SAMPLES[:0],
    SAMPLES.view(np.recarray),
]
SOUND = [
    *(replace(BASE, data=(5 * abs(SAMPLES)).astype(dtype)) for dtype in DTYPES),
    *(replace(BASE, data=data) for data in STRIDED),
    replace(BASE, data=SAMPLES.T, dims=("ch", "time")),
    replace(BASE, data=np.where(SAMPLES > 1, np.nan, SAMPLES)),
    replace(BASE, data=np.where(SAMPLES > 1, SAMPLES, 0), sparse=True),
    replace(BASE, chunk_dim=None, key="ключ"),
    AxisArray(SAMPLES, ["x", "y"]),
    AxisArray(np.array(3.0), []),
    AxisArray(np.zeros((4, 0)), ["time", "ch"]),
    with_axes(time=LinearAxis(np.float32(0.5), np.int64(3), "ms"), other=LinearAxis(2, 1)),
    with_axes(time=CoordinateAxis(np.arange(24.0)[::2], unit="s")),
    with_axes(flag=CoordinateAxis(SAMPLES[:, 0] > 0, ["time"]), word=CoordinateAxis(["w"] * 12, ["time"])),
    with_axes(grid=CoordinateAxis(SAMPLES, ["time", "ch"])),
    with_axes(ch=CoordinateAxis(TABLE)),
    with_axes(ch=CoordinateAxis(np.array(["a", "b", "z"], object))),
    with_axes(ch=CoordinateAxis(np.array([b"a", b"b", b"y"]))),
    with_axes(ch=CoordinateAxis(np.array([1, 2, 3], ">i4"), unit="mm")),
    replace(
        BASE,
        attrs={
            "n": None,
            "b": True,
            "i": -(2**63),
            "x": np.float64("nan"),
            "s": "µ",
            "l": [1, (2, {"k": 3})],
        },
    ),
    replace(
        BASE, attrs={"a": np.eye(2), "y": b"\0", "e": Colour.RED, "f": np.float32(2), "deep": [[[[[[1]]]]]]}
    ),
    Trigger(),
    Trigger(1.5, (-1, 2), {"label": "left"}),
    Trigger(np.float32(2), [0, 1], np.int16(3)),
]
UNSOUND = [
    None,
    SAMPLES,
    types.SimpleNamespace(period=None, timestamp="soon", value=None),
    *(
        replace(BASE, data=data)
        for data in (SAMPLES.tolist(), np.ma.array(SAMPLES), SAMPLES[0], SAMPLES[:, :2])
    ),
    *(replace(BASE, data=SAMPLES.astype(dtype)) for dtype in ("f2", "g", "O", "U3", "m8[s]")),
    replace(BASE, data=np.full((2, 3), 7, np.uint8).view(bool)),
    *(replace(BASE, dims=dims) for dims in (["time", "time"], ["time", ""], ["time", 3], ["time", "c\0h"])),
    AxisArray(np.zeros((1,) * 9), list("abcdefghi")),
    *(replace(BASE, key=key) for key in (3, "a\0b", "\ud800")),
    replace(BASE, chunk_dim="win"),
    with_axes(ch="labels"),
    *(with_axes(time=LinearAxis(*each)) for each in ((np.nan, 0), (1, np.inf), ("1", 0), (1, 0, 5))),
    with_axes(time=CoordinateAxis(np.arange(11.0))),
    with_axes(ch=CoordinateAxis(np.array([1, 2, "c"], object))),
    with_axes(ch=CoordinateAxis(["a", "b", "c"], ["nowhere"])),
    with_axes(**{f"extra{i}": LinearAxis() for i in range(60)}),
    *(replace(BASE, attrs=attrs) for attrs in ({1: 2}, {"a": 2**63}, {"a": object()}, {"a": "\0"})),
    Trigger(np.nan),
    Trigger(0, (0, np.inf)),
]


@pytest.mark.parametrize("pipeline", ["", "abs | transpose"])
def test_every_kind_of_chunk_gets_a_servers_answer(client, embedded, pipeline):
    # Twice running, since the second time its layout is known.
    answers = assert_alike(client, embedded, pipeline, [chunk for chunk in SOUND for _ in range(2)] + SOUND)
    assert pipeline or not [each for each in answers if isinstance(each[0], str)]


def test_a_bad_chunk_gets_a_servers_refusal_and_changes_nothing(client, embedded):
    answers = assert_alike(client, embedded, "ewma", [each for bad in UNSOUND for each in (BASE, bad)])
    assert {each[0] for each in answers[1::2]} == {"INVALID_ARGUMENT"}


def test_every_processor_gives_a_servers_bits(client, embedded):
    for text in (processor.examples[0] for processor in client.processors()):
        with client.open(text) as served, embedded.open(text) as own:
            for index in range(3):
                for port, name in enumerate(own.inputs):
                    chunk = Trigger(index / 10) if name == "triggers" else fixtures.chunk_of(index, port)
                    assert answer(own, chunk, input=name) == answer(served, chunk, input=name), text


def test_streaming_dims_choose_the_chunk_dimension(client, embedded):
    chunks = [AxisArray(SAMPLES[:rows], ["win", "time"], {"win": LinearAxis(1, rows)}) for rows in (3, 5)]
    assert_alike(client, embedded, "ewma", chunks, streaming_dims=["win", "time"])


@pytest.mark.parametrize(
    "labels", [np.array(["a", "b", "c"]), np.array(["a", "b", "c"], object), TABLE.copy()]
)
def test_labels_that_are_edited_in_place_are_seen(embedded, labels):
    chunk = with_axes(ch=CoordinateAxis(labels))
    with embedded.open("ewma") as session:
        session.process(chunk)
        (labels["label"] if labels.dtype.names else labels)[2] = "z"
        assert [reset.reason for reset in session.process(chunk).resets] == ["labels"]


def test_more_streams_than_the_module_remembers(client, embedded):
    chunks = [replace(BASE, key=str(index % 70), data=SAMPLES + index) for index in range(150)]
    assert_alike(client, embedded, "ewma", chunks, max_streams=70)


@pytest.mark.parametrize("rows", [4, 4000])
@pytest.mark.parametrize(
    "pipeline",
    [
        "",
        "abs",
        "a = input | abs; b = a | downsample; outputs a, b",
        "window(window_dur=0.02, window_shift=0.01)",
    ],
)
def test_the_caller_owns_the_outputs(client, pipeline, rows):
    random = np.random.default_rng(1)
    chunks = [AxisArray.from_samples(random.random((rows, 8)), 100, offset=i * rows / 100) for i in range(3)]

    def arrays_from(session):
        replies = map(session.process, chunks)
        return [each.data for reply in replies for outputs in reply.outputs.values() for each in outputs]

    with client.open(pipeline) as served, axdsp.open(pipeline) as own:
        expected, given = arrays_from(served), arrays_from(own)
    del own
    gc.collect()
    for chunk in chunks:
        chunk.data[:] = -1
    assert given
    for array, wanted in zip(given, expected, strict=True):
        np.testing.assert_array_equal(array, wanted, strict=True)
        array[:] = -2
    assert all((chunk.data == -1).all() for chunk in chunks)


def test_large_chunks_are_copied_neither_in_nor_out():
    """A copy would need room for the samples again. Outputs that are kept cost the session nothing."""
    samples = np.ones((1 << 14, 16), np.float32)
    with axdsp.open("abs", limits={"max_session_memory": samples.nbytes * 3 // 2}) as session:
        kept = [
            session.process(AxisArray.from_samples(samples, 1)).outputs["output"][0].data for _ in range(5)
        ]
        assert not any(each.flags.owndata for each in kept)
        with pytest.raises(axdsp.Error, match="memory limit"):
            session.process(AxisArray.from_samples(samples[::-1], 1))


def test_calls_leak_no_objects(embedded):
    chunks = SOUND + UNSOUND
    with embedded.open("") as session:

        def blocks_after(laps):
            for chunk in chunks * laps:
                answer(session, chunk)
            gc.collect()
            sys._clear_type_cache()  # It holds on to names.
            return sys.getallocatedblocks(), sys.getrefcount(SAMPLES), sys.getrefcount(BASE.axes["ch"])

        (blocks, *references), (later_blocks, *later_references) = [blocks_after(20) for _ in range(3)][1:]
    assert later_references == references
    assert later_blocks - blocks < 20
