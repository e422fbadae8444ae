"""The C codec against Google's protobuf: what it reads and writes again must be what Python wrote."""

import random
import struct
import subprocess

import numpy as np
import pytest

from axdsp.v1 import array_pb2, pipeline_pb2
from axdsp.v1.service_pb2 import StreamRequest, StreamResponse
from support import raw
from support.scrambling import scrambled

HEADER = {"session_id": "séance", "epoch": 2, "sequence": 2**63, "acknowledged": 7, "token": "t" * 300}
TENSOR = {"dtype": "D_TYPE_FLOAT64", "shape": [20, 3], "data": np.arange(60.0).tobytes()}
VALUES = [
    {},
    {"boolean": False},
    {"integer": -(2**63)},
    {"number": -0.0},
    {"text": ""},
    {"text": "µV"},
    {"blob": bytes(range(256))},
    {"list": {}},
    {"list": {"items": [{"integer": 1}, {}, {"list": {"items": [{"word": "w"}]}}]}},
    {"map": {"entries": [{"name": "a", "value": {"tensor": TENSOR}}]}},
]
MAP = [{"name": f"v{i}", "value": value} for i, value in enumerate(VALUES)]
CHANNELS = {
    "dims": ["ch"],
    "columns": [
        {"name": "label", "texts": ["a", "", "ç"]},
        {"name": "x", "dtype": "D_TYPE_INT16", "data": bytes(range(6))},
    ],
}
LAYOUT = {
    "key": "arm",
    "dims": ["ch", "time"],
    "shape": [3, 0],
    "dtype": "D_TYPE_FLOAT32",
    "axes": [
        {"name": "ch", "unit": "mm", "coordinate": CHANNELS},
        {"name": "time", "unit": "s", "linear": {"gain": 0.001}},
        {"name": "extra", "linear": {"gain": 2, "offset": -1}},
    ],
    "chunk_dim": "time",
}
FLAG = {
    "name": "flag",
    "coordinate": {"dims": ["time"], "columns": [{"dtype": "D_TYPE_BOOL", "data": b"\1\0"}]},
}
CHUNKS = [
    {"layout": LAYOUT, "rows": 2, "offset": 1.5, "row_axes": [FLAG], "attrs": MAP, "dense": bytes(range(24))},
    {"layout": LAYOUT, "rows": 0, "offset": 0, "dense": b""},
    {"layout": LAYOUT, "rows": 20_000, "offset": 0, "dense": np.arange(60_000, dtype="f4").tobytes()},
    {
        "layout": LAYOUT,
        "rows": 99,
        "offset": 0,
        "sparse": {"indices": [0, 296], "values": np.float32([1, -0.0]).tobytes()},
    },
    {"layout": LAYOUT, "rows": 99, "offset": 0, "sparse": {}},
    {"layout": {"dtype": "D_TYPE_COMPLEX64"}, "rows": 1, "dense": bytes(8)},
    {"trigger": {}},
    {"trigger": {"timestamp": 0, "period": {"start": -0.2, "end": 0.5}, "value": {"text": "go"}}},
]
OPTIONS = {
    "on_layout_change": "BREAK_POLICY_REJECT",
    "gap_tolerance": 0,
    "on_gap": "BREAK_POLICY_RESET",
    "rate_tolerance": 1e-9,
    "non_finite": "NON_FINITE_POLICY_HOLD",
    "max_streams": 3,
    "streaming_dims": ["win", "time"],
    "window": 16,
    "idle_timeout": 2.5,
    "reply_layout_ids": True,
    "name": "rig-3",
}
STAGE = {
    "name": "n",
    "processor": "p",
    "settings": MAP,
    "inputs": ["a", "b"],
    "outputs": ["c"],
    "bypass": True,
}
PIPELINE = {
    "text": "pow",
    "stages": [STAGE, {}],
    "inputs": ["a"],
    "outputs": [{"name": "o", "signal": "c"}],
    "arrays": MAP,
}
STATE = {
    "processor": "ewma",
    "state_version": 1,
    "layout_hash": 2**64 - 1,
    "blocks": [{"name": "m", "value": TENSOR}],
    "channels": ["C3", ""],
    "outputs": ["vx"],
}
PART = {"data": bytes(70_000), "offset": 5, "total_size": 2**40}
NOTICES = [{"kind": "k", "stage": "s", "message": "m", "values": MAP}]
METADATA = {
    "sequence": 9,
    "layout_hash": 2**63,
    "resets": [{"stage": "s", "reason": "RESET_REASON_LABELS", "detail": "d", "key": "k"}],
    "offset_jump": -0.25,
    "non_finite_channels": [0, 300],
    "notices": NOTICES,
    "compute_nanos": 1234,
    "remaps": [{"stage": "s", "key": "k", "kept": ["a", "b"], "added": ["c"], "removed": ["d"]}],
    "uncalibrated": [{"stage": "s", "key": "k", "channels": ["c"]}],
}
NAMED = [{"name": "o", "layout": LAYOUT | {"chunk_dim_guessed": True}, "layout_id": 3}, {"name": "unknown"}]
SETTING = {
    "name": "n",
    "type": "t",
    "default_value": "1",
    "min": 0,
    "max": 9,
    "choices": ["a"],
    "unit": "u",
    "help": "h",
    "live": True,
    "nullable": True,
}
PROCESSOR = {
    "name": "n",
    "family": "f",
    "summary": "s",
    "details": "d",
    "settings": [SETTING, {"min": 1}],
    "min_inputs": 1,
    "max_inputs": 2,
    "max_outputs": 3,
    "chunking": "c",
    "examples": ["e"],
    "stateless": True,
    "state_version": 4,
}
REPORT = {
    "name": "n",
    "processor": "p",
    "outputs": [LAYOUT],
    "facts": MAP,
    "delay": 0.5,
    "chunk_sensitive": True,
    "settings": [{"name": "w", "value": {"tensor": TENSOR | {"data": b""}}}],
}
OPENED = {
    "session_id": "s",
    "epoch": 1,
    "next_sequence": 2,
    "options": OPTIONS,
    "inputs": ["i"],
    "outputs": ["o"],
    "stages": ["s"],
    "output_layouts": NAMED,
    "notices": NOTICES,
    "numerics_id": "n",
    "max_message_bytes": 5,
    "max_layout_id": 6,
}

REQUESTS = [
    StreamRequest(**{call: {"header": HEADER} | fields})
    for call, fields in [
        ("open", {"open_id": bytes(16), "pipeline": PIPELINE, "options": OPTIONS}),
        ("open", {"resume": {}}),
        ("open", {"restore": PART}),
        *(("process", {"input": "in", "chunk": chunk}) for chunk in CHUNKS),
        ("update", {"updates": [{"stage": "s", "settings": MAP}, {"bypass": False}]}),
        ("process", {"chunk": CHUNKS[0], "updates": [{"stage": "s", "settings": MAP}]}),
        ("open", {"pipeline": {}, "options": OPTIONS | {"on_layout_change": "BREAK_POLICY_REMAP"}}),
        ("finish", {}),
        ("finish", {"key": ""}),
        ("fit", {"stage": "s", "key": "k"}),
        ("read_calibration", {"key": "k"}),
        ("load_calibration", {"key": "k", "calibration": bytes(300)}),
        ("reset", {}),
        ("reset", {"stage": "s", "key": "", "keep_calibration": True}),
        ("snapshot", {"offset": 1, "snapshot_id": 2}),
        ("read_state", {"stage": "s", "key": "k"}),
        ("load_state", {"stage": "s", "state": STATE}),
        ("list_sessions", {"name": "n"}),
        ("subscribe", {"subscription_id": bytes(16), "position": 3, "wait": 0.5, "cancel": True}),
        (
            "subscribe",
            {"name": "n", "stage": "s", "pipeline": PIPELINE, "queue_bytes": 9, "layout_ids": True},
        ),
        ("subscribe", {"feed": "FEED_REQUESTS", "after_sequence": 4}),
        ("ping", {}),
        ("close", {}),
        (
            "check",
            {"pipeline": PIPELINE, "inputs": [{"layout": LAYOUT | {"shape": [3, 40]}}], "options": OPTIONS},
        ),
        ("list_processors", {"name": "pow"}),
        ("get_server_info", {}),
    ]
]
LISTED = {
    "name": "n",
    "inputs": ["i"],
    "outputs": [{"name": "o", "signal": "s"}],
    "age": 1,
    "idle": 2,
    "chunks": 3,
    "chunk_rate": 4,
    "load": 5,
    "layout": "l",
    "sample_rate": 6,
    "subscribers": 7,
    "stages": [
        {
            "name": "s",
            "processor": "p",
            "inputs": ["i"],
            "outputs": ["s"],
            "bypass": True,
            "compute_seconds": 1,
            "sample_rate": 2,
            "width": 3,
        }
    ],
}
ITEMS = [
    {"sequence": 1, "time": 2, "dropped": 3, "starts": True, "chunks": CHUNKS, "metadata": METADATA},
    {"offset": 0.0, "trigger": {"timestamp": 1}, "ended": "closed"},
    {"state": PART, "options": OPTIONS, "request": {"ping": {}}, "reply": {"close": {}}, "digest": 4},
]
RESPONSES = [
    StreamResponse(open=OPENED),
    StreamResponse(
        process={"metadata": METADATA, "outputs": [{"name": "a", "chunks": CHUNKS}, {"name": "b"}]}
    ),
    *(
        StreamResponse(**{call: {"metadata": METADATA}})
        for call in ("update", "reset", "load_state", "load_calibration")
    ),
    StreamResponse(finish={"metadata": METADATA, "outputs": [{"name": "a", "chunks": CHUNKS}]}),
    StreamResponse(fit={"metadata": METADATA, "rows": 7, "score": 0.5, "facts": MAP}),
    StreamResponse(read_calibration={"calibration": bytes(300)}),
    StreamResponse(snapshot={"part": PART, "snapshot_id": 1, "next_sequence": 2}),
    StreamResponse(read_state={"state": STATE}),
    StreamResponse(ping={"next_sequence": 1, "draining": True}),
    StreamResponse(list_sessions={"sessions": [LISTED]}),
    StreamResponse(subscribe={"position": 1, "items": ITEMS, "live": True}),
    StreamResponse(close={}),
    StreamResponse(check={"stages": [REPORT], "inputs": ["i"], "outputs": NAMED, "notices": NOTICES}),
    StreamResponse(list_processors={"processors": [PROCESSOR]}),
    StreamResponse(
        get_server_info={
            "version": "v",
            "numerics_id": "n",
            "simd": "s",
            "workers": 2,
            "limits": MAP,
            "calls": ["fit"],
            "options": ["updates"],
        }
    ),
    StreamResponse(error={"code": 3, "reason": "r", "message": "m", "next_sequence": 1, "sequence": 2}),
]


@pytest.fixture
def recode(build_dir):
    def run(kind, messages):
        bodies = [m if isinstance(m, bytes) else m.SerializeToString() for m in messages]
        framed = b"".join(struct.pack("=I", len(body)) + body for body in bodies)
        program = build_dir / "tests/system/c_client/recode"
        output = subprocess.run([program, kind], input=framed, stdout=subprocess.PIPE, check=True).stdout
        answers, at = [], 0
        while at < len(output):
            (size,) = struct.unpack_from("=I", output, at)
            answers.append(output[at + 4 : at + 4 + size])
            at += 4 + size
        assert len(answers) == len(bodies)
        return answers

    return run


def process(**chunk):
    return StreamRequest(process={"chunk": chunk})


def fields_set_in(message):
    for field, value in message.ListFields():
        yield field.full_name
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from fields_set_in(inner)


@pytest.mark.parametrize(("kind", "messages"), [("requests", REQUESTS), ("responses", RESPONSES)])
def test_messages_come_back_byte_for_byte(recode, kind, messages):
    for message, answer in zip(messages, recode(kind, messages), strict=True):
        assert answer == message.SerializeToString(), StreamResponse.FromString(answer).error


@pytest.mark.parametrize(("kind", "messages"), [("requests", REQUESTS), ("responses", RESPONSES)])
def test_fields_may_be_shuffled_split_and_mixed_with_groups(recode, kind, messages):
    chance = random.Random(1)
    messages = messages * 10
    variants = [scrambled(message, chance, splits=True, strangers=True) for message in messages]
    for message, variant, answer in zip(messages, variants, recode(kind, variants), strict=True):
        googles = type(message).FromString(variant)
        googles.DiscardUnknownFields()
        if kind == "responses" and message.HasField("subscribe"):  # Items pass through as bytes.
            parsed = StreamResponse.FromString(answer)
            parsed.DiscardUnknownFields()
            answer = parsed.SerializeToString()
        assert answer == googles.SerializeToString() == message.SerializeToString()


def test_a_member_of_a_oneof_voids_the_parts_before_it(recode):
    parts = [
        {"process": {"input": "void"}},
        {"ping": {}},
        {"process": {"chunk": {"trigger": {}}}},
        {"process": {}},
    ]
    joined = b"".join(StreamRequest(**part).SerializeToString() for part in parts)
    assert recode("requests", [joined]) == [StreamRequest.FromString(joined).SerializeToString()]


def test_a_repeat_may_come_in_another_order_but_not_with_other_content(server):
    chance = random.Random(2)
    with raw.RawClient(server.url) as client:
        opened = client.open("ewma(time_constant=1)")

        def request(labels="ab", attr=1):
            chunk = raw.chunk(np.eye(2), labels=list(labels))
            chunk.attrs.add(name="a", value={"list": {"items": [{"integer": attr}, {"integer": 0}]}})
            return StreamRequest(process={"header": raw.header(opened, 1), "chunk": chunk})

        first = client.exchange(request().SerializeToString())
        assert first.HasField("process")
        for _ in range(20):
            assert client.exchange(scrambled(request(), chance, strangers=True)) == first
        for other in (request(labels="ba"), request(attr=2)):
            assert client.exchange(scrambled(other, chance)).error.reason == "sequence_reused"


@pytest.mark.parametrize("call", ["open", "check"])
def test_an_unknown_option_gets_a_notice(server, call):
    options = pipeline_pb2.SessionOptions.FromString(b"\xf8\x07\x01\xf8\x07\x02\x82\x08\x01x")
    with raw.RawClient(server.url) as client:
        notices = client.ok(**{call: {"pipeline": {"text": "abs"}, "options": options}}).notices
    assert [(n.kind, n.values[0].value.integer) for n in notices] == [
        ("unknown_option", 127),
        ("unknown_option", 128),
    ]


def test_the_server_lists_the_schemas_calls_and_options(server):
    with raw.RawClient(server.url) as client:
        info = client.ok(get_server_info={})
    assert set(info.calls) == set(StreamRequest.DESCRIPTOR.fields_by_name)
    in_requests = {"updates", "keep_calibration", "channels"}
    assert set(info.options) == set(pipeline_pb2.SessionOptions.DESCRIPTOR.fields_by_name) | in_requests


def test_the_examples_cover_the_whole_schema():
    service = StreamRequest.DESCRIPTOR.file
    files = [service, *service.dependencies]
    schema = {f.full_name for file in files for m in file.message_types_by_name.values() for f in m.fields}
    covered = {name for message in REQUESTS + RESPONSES for name in fields_set_in(message)}
    assert schema - covered == {"axdsp.v1.AxisArray.layout_id", "axdsp.v1.LoadStateRequest.key"}


def test_a_plain_client_states_rows_and_offset_in_each_layout(recode):
    cases = [(3, 0.0, "ab"), (3, 0.0, "ab"), (5, 0.5, "ab"), (5, 0.5, "ba"), (0, 1.0, "ab"), (3, 0.0, "ab")]
    requests = [
        StreamRequest(process={"chunk": raw.chunk(np.ones((rows, 2)), offset=offset, labels=list(labels))})
        for rows, offset, labels in cases
    ]
    chunks = [StreamRequest.FromString(answer).process.chunk for answer in recode("requests", requests)]
    assert [
        (c.rows, c.offset, "".join(c.layout.axes[1].coordinate.columns[0].texts)) for c in chunks
    ] == cases


def test_an_id_binds_only_if_its_request_is_accepted(recode):
    quote = process(layout_id=7, rows=1, dense=bytes(12))
    refused = process(layout=LAYOUT, layout_id=7, rows=1, dense=bytes(5))
    accepted = process(layout=LAYOUT, layout_id=7, rows=1, dense=bytes(12))
    sparse = process(layout_id=7, rows=1, sparse={})
    answers = recode("requests", [refused, quote, accepted, quote, sparse])
    error = StreamResponse.FromString(answers[1]).error
    assert (error.code, error.reason) == (9, "unknown_layout_id")
    chunks = [StreamRequest.FromString(answer).process.chunk for answer in answers[3:]]
    assert [c.layout for c in chunks] == [array_pb2.Layout(**LAYOUT)] * 2
    assert [c.WhichOneof("payload") for c in chunks] == ["dense", "sparse"]


def test_unknown_fields_are_skipped_and_numbers_may_come_unpacked(recode):
    layout = b"\x12\x01a\x12\x01b\x18\x02\x1a\x01\x03\x20\x09\xf8\x07\x01"
    chunk = b"\x0a" + bytes([len(layout)]) + layout + b"\x3a\x06abcdef"
    request = b"\x12" + bytes([len(chunk) + 2]) + b"\x1a" + bytes([len(chunk)]) + chunk
    assert StreamRequest.FromString(recode("requests", [request])[0]).process.chunk.layout.shape == [2, 3]


def nested(depth):
    return {"list": {"items": [nested(depth - 1)]}} if depth else {}


def with_attr(value):
    return process(trigger={}, attrs=[{"name": "a", "value": value}])


def with_layout(**changes):
    return process(layout=LAYOUT | changes, rows=0)


def with_channels(**changes):
    return with_layout(axes=[{"name": "ch", "coordinate": CHANNELS | changes}])


REFUSALS = {
    "names no call": b"",
    "not valid protobuf": b"\x12\x05\x1a",
    "wrong protobuf wire type": b"\x12\x02\x10\x01",
    "not valid protobuf (invalid wire_type)": b"\x42\x02\x7b\x74",  # a group that ends as another
    "attrs[0].value: is a kind of Value": with_attr(array_pb2.Value.FromString(b"\xf8\x07\x01")),
    "input: is not valid UTF-8": b"\x12\x03\x12\x01\xff",
    "layout.key: is not valid UTF-8, or holds a NUL": with_layout(key="a\0b"),
    "chunk: is missing": StreamRequest(process={}),
    "needs a layout or a layout_id": process(dense=b"a"),
    "runs from 1 to 256": process(layout=LAYOUT, layout_id=257),
    "dtype: is missing": with_layout(dtype=0),
    "14 is not a known DType": with_layout(dtype=14),
    "dims: has 9 elements; at most 8": with_layout(dims=list("abcdefghi")),
    "has 1 lengths for 2 dims": with_layout(shape=[3]),
    "is over the limit": with_layout(shape=[2**63, 0]),
    '"win" is not one of the dims': with_layout(chunk_dim="win"),
    "neither linear nor coordinate": with_layout(axes=[{"name": "ch"}]),
    '"ch" is given twice': with_layout(axes=[{"name": "ch", "linear": {}}] * 2),
    "must be finite": process(layout=LAYOUT, offset=float("nan")),
    '"y" is not a dimension': with_channels(dims=["y"]),
    "has 2 values, but the axis has 3": with_channels(columns=[{"texts": ["a", "b"]}]),
    "needs at least one": with_channels(columns=[]),
    "has 5 bytes, but the shape": process(layout=LAYOUT, rows=1, dense=bytes(5)),
    "has no chunk dimension": process(layout={"dtype": 9}, rows=2, dense=bytes(2)),
    "a bool is 0 or 1": process(layout={"dtype": "D_TYPE_BOOL"}, dense=b"\2"),
    "no coordinate axis along the chunk": process(layout=LAYOUT, row_axes=[{"name": "r", "linear": {}}]),
    "strictly ascend": process(layout=LAYOUT, rows=1, sparse={"indices": [1, 1], "values": bytes(8)}),
    "stay below 3": process(layout=LAYOUT, rows=1, sparse={"indices": [3], "values": bytes(4)}),
    "sparse payload stands for": process(layout=LAYOUT, rows=2**31, sparse={}),
    "nest more than 16": with_attr(nested(17)),
    "attrs[0].value.tensor.data: has 0 bytes": with_attr({"tensor": TENSOR | {"data": b""}}),
    '"v0" is given twice': process(trigger={}, attrs=MAP + MAP[:1]),
    "not a known BreakPolicy": StreamRequest(open={"options": {"on_gap": 4}}),
    "on_gap: cannot be remap": StreamRequest(open={"options": {"on_gap": "BREAK_POLICY_REMAP"}}),
    "idle_timeout: is -1": StreamRequest(open={"options": {"idle_timeout": -1}}),
}


def test_refusals_name_the_cause(recode):
    for expected, answer in zip(REFUSALS, recode("requests", REFUSALS.values()), strict=True):
        assert expected in StreamResponse.FromString(answer).error.message


def test_the_deepest_value_that_is_allowed_passes(recode):
    request = with_attr(nested(16))
    assert recode("requests", [request]) == [request.SerializeToString()]
