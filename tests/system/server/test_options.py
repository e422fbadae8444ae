"""Resets and their reasons, every session option, and the reply's metadata."""

from dataclasses import replace

import numpy as np
import pytest

import axdsp
from axdsp import AxisArray, CoordinateAxis, LinearAxis
from support.streams import windowed_stream
from support.traffic import FILTER, noise

MAP = np.array([(f"c{i}", i * 0.4, "A") for i in range(4)], [("label", "U4"), ("x", "f8"), ("bank", "U1")])


def message(index=0, rows=10, *, data=None, rate=1000, **changes):
    data = noise(rows, seed=index) if data is None else data
    fields = {"offset": index * 0.01, "labels": [f"c{i}" for i in range(data.shape[1])], "key": "s1"}
    return AxisArray.from_samples(data, rate, **(fields | changes))


def with_axes(base, **axes):
    return replace(base, axes=base.axes | axes)


def output(reply):
    return np.concatenate([each.data for each in reply.outputs["output"]])


def reasons(reply):
    return [reset.reason for reset in reply.resets]


def moved_electrode():
    moved = MAP.copy()
    moved["x"][2] = 9
    return moved


CHANGES = {
    "length": (message(), message(1, 33), None),
    "empty chunk": (message(), message(1, 0), None),
    "attrs": (message(), replace(message(1), attrs={"trial": 2}), None),
    "relabel": (message(), message(1, labels=["c0", "c1", "c2", "d3"]), "labels"),
    "reorder": (message(), message(1, labels=["c1", "c0", "c2", "c3"]), "labels"),
    "one column of a map": (message(labels=MAP), message(1, labels=moved_electrode()), "labels"),
    "channel count": (message(), message(1, data=noise(10, 5)), "shape"),
    "rate": (message(), message(1, rate=2000), "rate"),
    "key": (message(), message(1, key="s2"), "key"),
    "dims": (message(), replace(message(1), data=noise(10)[..., None], dims=["time", "ch", "feat"]), "dims"),
    "offset of a frequency axis": (
        with_axes(message(), ch=LinearAxis(5, 5, "Hz")),
        with_axes(message(1), ch=LinearAxis(5, 70, "Hz")),
        "axis",
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_what_resets_and_why(client, name):
    before, after, reason = CHANGES[name]
    with client.open(FILTER) as session:
        first, second = session.process(before), session.process(after)
    assert reasons(first) == ["first"]
    assert reasons(second) == ([reason] if reason else [])
    assert (first.layout_hash != second.layout_hash) == bool(reason)
    assert second.layout_hash == axdsp.layout_hash(after)


def test_new_values_of_a_coordinate_chunk_axis_are_no_change(client):
    with client.open("") as session:
        stamped = [with_axes(message(i), time=CoordinateAxis(np.arange(10.0) ** i)) for i in (1, 2)]
        assert len({session.process(each).layout_hash for each in stamped}) == 1


def test_after_a_relabel_no_large_signal_leaks_into_a_small_one(client):
    text = f"{FILTER} | adaptive_standard_scaler(time_constant=1)"
    large, small = message(data=1e4 * noise(10)), message(1, labels=["c0", "c1", "c2", "armB-4"])
    with client.open(text) as session, client.open(text) as fresh:
        first = session.process(large)
        reply = session.process(small)
        assert output(reply).tobytes() == output(fresh.process(small)).tobytes()
        assert reply.resets[0].detail == 'ch[3] "c3" became "armB-4"'
        assert output(session.process(large)).tobytes() == output(first).tobytes(), "old state came back"


@pytest.mark.parametrize("text", ["downsample(factor=7)", "binned_aggregate(bin_duration=0.007)"])
def test_a_relabel_does_not_shift_a_schedule(client, text):
    def last_chunks(labels):
        with client.open(text) as session:
            session.process(message(labels=labels))
            session.process(message(1))
            return [(c.axes["time"], c.data.tobytes()) for c in session.process(message(2)).outputs["output"]]

    assert last_chunks(list("wxyz")) == last_chunks(["c0", "c1", "c2", "c3"]) != []


@pytest.mark.parametrize(
    ("chunk_dim", "advancing", "expected"),
    [("win", True, [0, 3, 5]), (None, False, [0, 1, 2, 3]), (None, True, [0, 1, 2, 3, 4, 5])],
)
def test_reset_points_after_a_window(client, chunk_dim, advancing, expected):
    with client.open("ewma") as session:
        replies = [session.process(each) for each in windowed_stream(chunk_dim, advancing)]
    assert [index for index, reply in enumerate(replies) if reply.resets] == expected
    notices = [notice for reply in replies for notice in reply.notices if notice.kind == "repeated_resets"]
    assert bool(notices) == (chunk_dim is None)
    assert all("chunk_dim" in notice.message for notice in notices)


def test_streaming_dims_stand_in_and_absent_ones_are_harmless(client):
    with client.open("ewma", streaming_dims=["absent", "win"]) as session:
        replies = [session.process(each) for each in windowed_stream(None)]
    assert [index for index, reply in enumerate(replies) if reply.resets] == [0, 3, 5]


def expect_refusal(session, chunk, code, reason):
    before = session.snapshot()
    with pytest.raises(axdsp.Error) as caught:
        session.process(chunk)
    assert (caught.value.code, caught.value.reason) == (code, reason)
    assert session.snapshot() == before


def test_on_layout_change_reject_holds_until_a_reset(client):
    relabelled = message(1, labels=list("abcd"))
    with client.open(FILTER, on_layout_change="reject") as session:
        session.process(message())
        expect_refusal(session, relabelled, "FAILED_PRECONDITION", "layout_change")
        assert reasons(session.process(message(1))) == []
        assert reasons(session.reset()) == ["requested"]
        assert reasons(session.process(relabelled)) == ["first"]


@pytest.mark.parametrize(("tolerance", "expected"), [(None, []), (0.1, []), (0.01, ["gap"])])
def test_a_gap_is_reported_and_resets_only_past_the_tolerance(client, tolerance, expected):
    with client.open(FILTER, gap_tolerance=tolerance) as session:
        assert [session.process(message(index)).offset_jump for index in range(2)] == [0, 0]
        reply = session.process(message(7))
    assert reply.offset_jump == pytest.approx(0.05)
    assert reasons(reply) == expected


def test_on_gap_reject(client):
    with client.open(FILTER, gap_tolerance=0.001, on_gap="reject") as session:
        session.process(message())
        expect_refusal(session, message(2), "FAILED_PRECONDITION", "gap")
        expect_refusal(session, message(0), "FAILED_PRECONDITION", "gap")
        assert reasons(session.process(message(1))) == []


def test_rate_tolerance_keeps_the_chains_own_rate(client):
    with client.open(FILTER, rate_tolerance=1e-3) as session, client.open(FILTER) as steady:
        for index, rate in enumerate([1000, 1000.5, 999.4]):
            reply, expected = session.process(message(index, rate=rate)), steady.process(message(index))
            assert output(reply).tobytes() == output(expected).tobytes()
        assert reasons(session.process(message(3, rate=1002))) == ["rate"]


def spoiled():
    data = noise(10)
    data[0, 1], data[4:6, 3] = np.nan, np.inf
    return data


def test_non_finite_pass_stays_in_its_channel(client):
    with client.open(FILTER) as session, client.open(FILTER) as clean:
        reply = session.process(message(data=spoiled()))
        assert reply.non_finite_channels == [1, 3]
        np.testing.assert_array_equal(output(reply)[:, ::2], output(clean.process(message()))[:, ::2])
        assert np.isfinite(output(session.process(message(1)))).all()


def test_non_finite_hold_repeats_the_last_finite_value(client):
    expected = spoiled()
    expected[0, 1], expected[4:6, 3] = 0, expected[3, 3]
    with client.open("", non_finite="hold") as session:
        np.testing.assert_array_equal(output(session.process(message(data=spoiled()))), expected)
        expected[0, 1] = expected[-1, 1]
        np.testing.assert_array_equal(output(session.process(message(1, data=spoiled()))), expected)


def test_non_finite_reject(client):
    with client.open(FILTER, non_finite="reject") as session:
        session.process(message())
        expect_refusal(session, message(1, data=spoiled()), "INVALID_ARGUMENT", "non_finite")


def test_interleaved_keys_equal_separate_sessions(client):
    streams = {"a": {"rate": 1000}, "b": {"rate": 2000, "labels": list("wxyz")}}
    with client.open(FILTER, max_streams=2) as both, client.open(FILTER) as a, client.open(FILTER) as b:
        for index in range(6):
            if index == 3:
                for session in (both, a, b):
                    session.update("butterworth_filter", cutoff=120)
            for (key, fields), alone in zip(streams.items(), (a, b), strict=True):
                chunk = message(index, key=key, **fields)
                reply, expected = both.process(chunk), alone.process(chunk)
                assert (output(reply).tobytes(), reply.resets) == (
                    output(expected).tobytes(),
                    expected.resets,
                )
        expect_refusal(both, message(key="c"), "RESOURCE_EXHAUSTED", "stream_limit")
        assert [reset.key for reset in both.reset(key="b").resets] == ["b"]
        assert reasons(both.process(message(key="c"))) == ["first"]
        assert reasons(both.process(message(6, key="a"))) == []


def test_the_open_reply_states_the_options_in_force(raw):
    opened = raw.open(f"low = input | {FILTER}\nslow = low | ewma\noutputs slow, low")
    assert (opened.inputs, opened.outputs, opened.stages) == (["input"], ["slow", "low"], ["low", "slow"])
    options = opened.options
    assert (options.window, options.max_streams, options.idle_timeout) == (1, 1, 300)
    assert (options.streaming_dims, opened.epoch, opened.next_sequence) == (["time"], 1, 1)
