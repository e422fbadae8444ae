"""Arrays of every kind pass through an empty pipeline unchanged, and bad ones are refused."""

from dataclasses import replace

import numpy as np
import pytest

import axdsp
from axdsp import AxisArray, CoordinateAxis, LinearAxis
from support.relay import Relay
from support.samples import LOW_PASS, noise, only, refused

DTYPES = ["f4", "f8", "c8", "c16", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", ">f4", ">i2"]
CHANNEL_MAP = np.array(
    [("Fz", 0.5, 1, True), ("µ3", -1.5, 2, False), ("", np.inf, 2**60, True)],
    [("label", "U8"), ("x", "f4"), ("bank", "i8"), ("good", "?")],
)
BLOCK = np.arange(24.0).reshape(4, 3, 2)
TIME = LinearAxis(0.004, 12.5, "s")
ARRAYS = {
    "channel map": replace(noise(0), axes={"time": TIME, "ch": CoordinateAxis(CHANNEL_MAP, ["ch"], "mm")}),
    "no axes": AxisArray(BLOCK, ["time", "ch", "band"], chunk_dim="time"),
    "guessed": AxisArray(BLOCK, ["ch", "time", "band"], {"time": TIME, "band": LinearAxis(5, 70, "Hz")}),
    "chunk dimension last": AxisArray(BLOCK.T, ["band", "ch", "win"], {"win": TIME}, chunk_dim="win"),
    "no chunk dimension": AxisArray(BLOCK[::2, :, 0], ["freq", "ch"], key="ключ"),
    "no dimension": AxisArray(np.array(2.5), []),
    "row axes": AxisArray(
        BLOCK,
        ["time", "ch", "band"],
        {
            "time": CoordinateAxis([0.1, 0.2, 0.4, 0.8], ["time"], "s"),
            "note": CoordinateAxis(["", "blink", "", ""], ["time"]),
            "gain": CoordinateAxis(BLOCK[:, :, 0].T, ["ch", "time"]),
            "depth": CoordinateAxis(BLOCK[0], ["ch", "band"]),
        },
        chunk_dim="time",
    ),
    "sparse": AxisArray(BLOCK * (BLOCK % 5 == 0), ["ch", "time", "band"], {"time": TIME}, sparse=True),
    "no events": replace(noise(0), data=np.zeros((20, 3), bool), sparse=True),
}


@pytest.fixture
def echo(client):
    with client.open("") as session:
        yield lambda chunk: only(session.process(chunk))


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual.data, expected.data, strict=True)
    for field in ("dims", "axes", "key", "chunk_dim", "sparse"):
        assert getattr(actual, field) == getattr(expected, field), field


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_comes_back_with_the_hash_that_we_compute(either_client, name):
    with either_client.open("") as session:
        for _ in range(2):  # With its layout, and then with the id alone.
            reply = session.process(ARRAYS[name])
            assert_same(only(reply), ARRAYS[name])
            assert reply.layout_hash == axdsp.layout_hash(ARRAYS[name])


def test_the_manuals_hash_vectors():
    table = np.array([("C3", -1.5), ("C4", 2)], [("label", "U4"), ("x", "f8")])
    for dim, length, axis, expected in [
        ("ch", 2, None, 0xAB50341CD1821390),
        ("freq", 5, LinearAxis(5, 70), 0x2AA8724805B83A35),
        ("ch", 2, CoordinateAxis(["C3", "C4"]), 0x4B4D3DAFD574E2C6),
        ("ch", 2, CoordinateAxis(table), 0x983C8E03F4FCCEA7),
    ]:
        axes = {"time": LinearAxis(0.004)} | ({dim: axis} if axis else {})
        assert axdsp.layout_hash(AxisArray(np.zeros((1, length)), ["time", dim], axes, key="eeg")) == expected


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(echo, dtype):
    data = np.arange(6).reshape(3, 2).astype(dtype)
    output = echo(AxisArray.from_samples(data, 100)).data
    np.testing.assert_array_equal(output, data)
    assert output.dtype == np.dtype(dtype).newbyteorder("=")
    assert output.flags.writeable and output.flags.aligned


def test_a_15_mib_chunk(either_client):
    chunk = AxisArray.from_samples(np.arange(15 << 18, dtype=np.int32).reshape(-1, 64), 1000)
    with either_client.open("") as session:
        assert_same(only(session.process(chunk)), chunk)
        assert session.process(replace(chunk, data=chunk.data[:0])).sequence == 2


def test_a_large_reply_with_outputs_of_every_kind(either_client):
    chunk = replace(noise(0, rows=20_000), attrs={"trial": 3})
    text = """
        first = input | abs
        events = input | threshold_crossing(threshold=3)
        nothing = input | binned_aggregate(bin_duration=100)
        last = input | scale(scale=2)
    """
    with either_client.open(text) as session:
        reply = session.process(chunk)
        session.process(replace(chunk, data=-chunk.data))  # It must not overwrite the earlier reply.
    np.testing.assert_array_equal(only(reply, "first").data, abs(chunk.data))
    np.testing.assert_array_equal(only(reply, "last").data, 2 * chunk.data)
    assert only(reply, "events").sparse and only(reply, "events").data.any()
    assert (reply.outputs["nothing"], only(reply, "last").attrs) == ([], {"trial": 3})


def test_attrs_keep_their_types(echo):
    attrs = {"n": None, "yes": True, "count": -(2**63), "x": 0.1, "who": "Zoë", "raw": b"\0\1", "none": []}
    attrs["nested"] = {"list": [1, "two", {"three": 3.0}], "empty": {}}
    output = echo(replace(noise(0), attrs=attrs | {"scalar": np.int16(3), "matrix": np.eye(2, dtype="f4")}))
    np.testing.assert_array_equal(output.attrs.pop("matrix"), np.eye(2, dtype="f4"), strict=True)
    assert repr(output.attrs) == repr(attrs | {"scalar": 3})
    assert echo(noise(1)).attrs == {}


def test_a_layout_travels_once(server):
    labels = [f"electrode {i}" for i in range(256)]
    with Relay(server.port) as relay, axdsp.connect(f"tcp://127.0.0.1:{relay.port}") as client:
        session = client.open("")
        session.process(noise(0, 1, labels))
        before = dict(relay.counts)
        assert only(session.process(noise(1, 2, labels))).axes["ch"].data.tolist() == labels
        for direction, count in relay.counts.items():
            assert count - before[direction] < 2 * 256 * 8 + 200


@pytest.mark.parametrize("dtype", ["U4", object, "S4"])
def test_labels_edited_in_place_are_noticed(client, dtype):
    labels = np.array(["a", "b", "c"], dtype)
    chunk = noise(0, labels=labels)
    with client.open(LOW_PASS) as session:
        session.process(chunk)
        labels[1] = "new"
        reply = session.process(chunk)
    assert [reset.reason for reset in reply.resets] == ["labels"]
    assert only(reply).axes["ch"].data.tolist() == ["a", "new", "c"]


def test_more_layouts_than_ids(client):
    with client.open("") as session:
        chunks = [noise(0, 1, [str(i)]) for i in np.random.default_rng(1).integers(0, 400, 1200)]
        for chunk, reply in zip(chunks, session.stream(chunks), strict=True):
            assert_same(only(reply), chunk)


def test_other_streaming_dims(client):
    chunks = [AxisArray(BLOCK[:n], ["win", "time", "ch"], {"win": LinearAxis(1, n)}) for n in (1, 3)]
    with client.open("", streaming_dims=["win", "time"]) as session:
        for chunk in chunks:
            reply = session.process(chunk)
            assert_same(only(reply), chunk)
            assert reply.layout_hash == axdsp.layout_hash(chunks[0], ["win", "time"])


def _looping():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data": np.zeros((20, 3), np.float16)}, "float16"),
        ({"data": np.zeros((20, 3), object)}, "object"),
        ({"data": [[1, 2, 3]]}, "list"),
        ({"data": np.ma.masked_all((20, 3))}, "MaskedArray"),
        ({"data": np.zeros(20)}, "dims"),
        ({"data": np.zeros((20, 4))}, "axis 'ch'"),
        ({"chunk_dim": "win"}, "win"),
        ({"key": None, "dims": ["time", 3], "axes": {}}, "cannot be sent"),
        ({"axes": {"ch": ["a", "b", "c"]}}, "LinearAxis"),
        ({"axes": {"ch": CoordinateAxis([None, 1, 2])}}, "text"),
        ({"axes": {"g": CoordinateAxis(np.zeros((3, 20)), ["time", "ch"])}}, "shape"),
        ({"attrs": {"device": object()}}, "device"),
        ({"attrs": {"big": 2**63}}, "64-bit"),
        ({"attrs": {"loop": _looping()}}, "nested"),
    ],
)
def test_a_bad_chunk_names_its_cause_and_costs_nothing(echo, changes, words):
    with refused("INVALID_ARGUMENT", words):
        echo(replace(noise(0), **changes))
    assert_same(echo(noise(0)), noise(0))


def test_a_bare_array_is_told_what_to_do(echo):
    with refused("INVALID_ARGUMENT", "from_samples"):
        echo(np.zeros((4, 2)))


def test_attrs_that_only_compare_equal_are_sent_anew(client):
    values = [
        1,
        1,
        1.0,
        True,
        0.0,
        -0.0,
        "a",
        b"a",
        np.float32(2),
        np.ones(2),
        np.ones((1, 2)),
        None,
        [1],
        [2],
    ]
    chunk = axdsp.AxisArray.from_samples(np.ones((2, 2)), 100)
    with client.open("") as session:
        for value in values:
            chunk.attrs["x"] = value
            back = only(session.process(chunk)).attrs["x"]
            assert repr(back) == repr(value.item() if isinstance(value, np.generic) else value)


@pytest.mark.parametrize(
    "form", [list, np.array, lambda texts: np.array(texts, "S"), lambda texts: np.array(texts, object)]
)
def test_an_array_of_texts_travels_as_a_list(client, form):
    chunk = axdsp.AxisArray.from_samples(np.ones((2, 2)), 100)
    chunk.attrs["names"] = form(["C3", "Cz"])
    with client.open("") as session:
        assert only(session.process(chunk)).attrs["names"] == ["C3", "Cz"]
