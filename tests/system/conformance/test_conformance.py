"""What a session does on every way in. docs/sessions.md has the table of what differs between the clients."""

import contextlib
import struct
from dataclasses import replace

import numpy as np
import pytest
import xxhash
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import axdsp
from axdsp.v1 import calibration_pb2, service_pb2
from support.samples import LOW_PASS, RATE, essence, noise, only, refused

SCALER = "adaptive_standard_scaler"


def reordered(chunk, order):
    labels = axdsp.CoordinateAxis(chunk.axes["ch"].data[order], ["ch"])
    return replace(chunk, data=chunk.data[:, order], axes=chunk.axes | {"ch": labels})


def calibrated(way, **options):
    session = way.open(SCALER, **options)
    session.process(noise(0))
    session.update_many({SCALER: {"accumulate": False}})
    return session


def refusal(call, *arguments, **options):
    with pytest.raises(axdsp.Error) as caught:
        call(*arguments, **options)
    return caught.value.code, caught.value.reason, caught.value.message


def test_a_filter_gives_scipys_numbers_and_reports_a_relabel(way):
    chunks = [noise(0), noise(1), noise(2, labels=("a", "b", "z"))]
    with way.open(LOW_PASS) as session:
        assert (session.inputs, session.outputs, session.stages) == (
            ["input"],
            ["output"],
            ["butterworth_filter"],
        )
        replies = [session.process(chunk) for chunk in chunks]
        assert [reply.sequence for reply in replies] == [1, 2, session.sequence] == [1, 2, 3]

    sos = signal.butter(4, 50, fs=RATE, output="sos")
    data = np.concatenate([chunks[0].data, chunks[1].data])
    expected, _ = signal.sosfilt(sos, data, axis=0, zi=signal.sosfilt_zi(sos)[:, :, None] * data[0])
    assert_allclose(np.concatenate([only(r).data for r in replies[:2]]), expected, atol=1e-12)
    assert [[reset.reason for reset in reply.resets] for reply in replies] == [["first"], [], ["labels"]]
    assert (replies[2].resets[0].stage, replies[2].resets[0].key) == ("butterworth_filter", "eeg")
    assert '"z"' in replies[2].resets[0].detail


def test_a_reply_reports_jumps_and_non_finite_channels(way):
    late = noise(2)
    late.data[3, 1] = np.nan
    with way.open(LOW_PASS, gap_tolerance=0.001) as session:
        session.process(noise(0))
        reply = session.process(late)
    assert reply.offset_jump == pytest.approx(0.02)
    assert (reply.non_finite_channels, [reset.reason for reset in reply.resets]) == ([1], ["gap"])


@pytest.mark.parametrize("view", [np.s_[::-2], np.s_[:, ::-1], np.s_[3:9]], ids=["rows", "channels", "slice"])
def test_a_chunk_passes_through_with_any_strides(way, view):
    sent = replace(noise(1), attrs={"unit": "µV", "more": [1, 2.5, {"flag": True, "none": None}]})
    sent.data = np.asfortranarray(sent.data)[view]
    with way.open("") as session:
        given = only(session.process(sent))
    assert_array_equal(given.data, sent.data)
    assert (given.dims, given.axes, given.attrs, given.key) == (sent.dims, sent.axes, sent.attrs, sent.key)


def test_updates_take_effect_all_or_none(way):
    chunk = noise(0)
    with way.open("scale(scale=2) | const_add(value=1)") as session:
        session.update_many({"scale": {"scale": 3}})
        assert_array_equal(only(session.process(chunk)).data, chunk.data * 3 + 1)
        session.update_many({}, bypass={"scale": True})
        with refused("INVALID_ARGUMENT", "nonsense"):
            session.update_many({"const_add": {"value": 7}, "scale": {"nonsense": 1}})
        assert_array_equal(only(session.process(chunk)).data, chunk.data + 1)
        assert session.sequence == 4


def test_a_chunk_and_its_update_take_effect_together(way):
    fewer, weights = noise(1, labels=("a", "b")), np.arange(4.0).reshape(2, 2)
    with way.open("affine_transform(weights=w)", {"w": np.eye(4)}) as session:
        session.process(noise(0, labels=tuple("abcd")))
        with refused("INVALID_ARGUMENT"):
            session.process(fewer)
        reply = session.process(fewer, updates={"affine_transform": {"weights": weights}})
    assert_allclose(only(reply).data, fewer.data @ weights, atol=1e-14)


def test_a_reset_starts_one_stream_afresh(way):
    with way.open(LOW_PASS, max_streams=2) as session:
        first = [only(session.process(noise(0, key=key))).data for key in "xy"]
        assert [(reset.reason, reset.key) for reset in session.reset(key="x").resets] == [("requested", "x")]
        again = [only(session.process(noise(0, key=key))).data for key in "xy"]
    assert [np.array_equal(*pair) for pair in zip(first, again, strict=True)] == [True, False]


def test_named_inputs_and_triggers(way):
    chunk, trigger = noise(0, rows=100), axdsp.Trigger(0.05, (-0.01, 0.02), {"side": "left"})
    with way.open(
        "inputs x, marks\nepoch = (x, marks) | sampler(buffer_dur=1)\noutputs epoch, marks"
    ) as session:
        assert session.process(chunk, input="x").outputs == {"epoch": [], "marks": []}
        reply = session.process(trigger, input="marks")
    assert_array_equal(only(reply, "epoch").data, chunk.data[41:71])
    assert (only(reply, "epoch").attrs["trigger"]["value"], only(reply, "marks")) == (trigger.value, trigger)


def test_under_remap_state_goes_with_its_label(way):
    with way.open(LOW_PASS) as unbroken, way.open(LOW_PASS, on_layout_change="remap") as session:
        unbroken.process(noise(0))
        session.process(noise(0))
        expected, reply = only(unbroken.process(noise(1))), session.process(reordered(noise(1), [2, 0]))
    assert_array_equal(only(reply).data, expected.data[:, [2, 0]])
    assert (reply.resets, reply.remaps) == (
        [],
        [axdsp.Remap("butterworth_filter", "eeg", ["c", "a"], [], ["b"])],
    )


def test_finish_gives_what_stages_held_and_says_what_it_dropped(way):
    chunk = noise(0, rows=205)
    text = "smooth = input | filtfilt(order=2, cutoff=50)\nbins = input | binned_aggregate(bin_duration=0.01)"
    with way.open(text) as session:
        replies = [session.process(chunk), session.finish()]
    expected = signal.sosfiltfilt(signal.butter(2, 50, fs=RATE, output="sos"), chunk.data, axis=0)
    assert_allclose(
        np.concatenate([c.data for r in replies for c in r.outputs["smooth"]]), expected, atol=1e-4
    )
    assert [(notice.stage, notice.values["rows"]) for notice in replies[1].notices] == [("bins", 5)]


def test_state_loads_into_channels_in_another_order(way):
    with calibrated(way) as teacher, way.open(f"{SCALER}(accumulate=false)") as pupil:
        state = teacher.read_state(SCALER)
        assert (state.processor, state.channels) == (SCALER, ["a", "b", "c"])
        pupil.load_state(SCALER, state)
        expected, reply = only(teacher.process(noise(1))), pupil.process(reordered(noise(1), [2, 0, 1]))
    assert_array_equal(only(reply).data, expected.data[:, [2, 0, 1]])


def test_calibration_outlasts_only_a_reset_that_keeps_it(way):
    with calibrated(way) as session:
        expected, saved = only(session.process(noise(1))).data, session.calibration()
        session.reset(keep_calibration=True)
        assert_array_equal(only(session.process(noise(1))).data, expected)
        session.reset()
        assert session.process(noise(1)).uncalibrated == [axdsp.Uncalibrated(SCALER, "eeg", ["a", "b", "c"])]
        assert session.load_calibration(saved).uncalibrated == []
        assert_array_equal(only(session.process(noise(1))).data, expected)


def test_a_calibration_file_is_as_documented_and_damage_is_named(way):
    def framed(content, version=1):
        front = b"AXDSPCAL" + struct.pack("<QQ", len(content) + 32, version) + content
        return front + struct.pack("<Q", xxhash.xxh3_64_intdigest(front))

    with calibrated(way) as session:
        saved = session.calibration()
        content = saved[24:-8]
        assert saved == framed(content)
        assert [each.stage for each in calibration_pb2.Calibration.FromString(content).stages] == [SCALER]
        damaged = [
            ("not_a_calibration", session.snapshot()),
            ("not_a_calibration", b""),
            ("calibration_truncated", saved[:-1]),
            ("calibration_truncated", saved[:12]),
            ("calibration_altered", saved + b"\n"),
            ("calibration_altered", saved[:16] + b"\2" + saved[17:]),
            ("calibration_altered", framed(b"\xff")),
            ("calibration_newer", framed(content, version=2)),
        ]
        assert [(refusal(session.load_calibration, data)[1], data) for _, data in damaged] == damaged


def test_a_fit_gives_least_squares(way):
    if "ridge" not in [each.name for each in way.processors()]:
        pytest.skip("this build has no ridge")
    features, weights = noise(0, rows=50), np.arange(6.0).reshape(3, 2)
    targets = axdsp.AxisArray.from_samples(features.data @ weights + 1, RATE, labels=["vx", "vy"], key="eeg")
    with way.open("inputs x, y\nmodel = (x, y) | ridge(alpha=0)") as session:
        session.process(targets, input="y")
        assert [each.stage for each in session.process(features, input="x").uncalibrated] == ["model"]
        fitted = session.fit("model")
        assert (fitted.rows, fitted.score, fitted.uncalibrated) == (50, pytest.approx(1), [])
        assert session.read_state("model").outputs == ["vx", "vy"]
        later = noise(1, rows=50)
        assert_allclose(
            only(session.process(later, input="x"), "model").data, later.data @ weights + 1, atol=1e-9
        )


def test_replies_and_snapshots_are_a_servers(way, client):
    chunks = [noise(index, labels=("a", "b", "c" if index < 4 else "z")) for index in range(6)]
    with client.open(LOW_PASS) as unbroken:
        expected = [essence(unbroken.process(chunk)) for chunk in chunks]
    with way.open(LOW_PASS) as session:
        replies, snapshot = [session.process(chunk) for chunk in chunks[:2]], session.snapshot()
    for place, part in ((client, chunks[2:3]), (way, chunks[3:])):
        with place.restore(snapshot) as session:
            assert session.sequence == len(replies)
            replies += [session.process(chunk) for chunk in part]
            snapshot = session.snapshot()
    assert list(map(essence, replies)) == expected


def test_a_resume_takes_over_and_fences_the_old_holder(way):
    first = way.open(LOW_PASS)
    first.process(noise(0))
    second = way.resume(first.id)
    assert refusal(first.process, noise(1))[:2] == ("ABORTED", "stale_epoch")
    with contextlib.suppress(axdsp.Error):  # Python pings first, and so is refused.
        first.detach()
    with way.resume(second.detach()) as third:
        reply = third.process(noise(1))
        third.ping()
    assert (reply.sequence, reply.resets) == (2, [])
    assert refusal(way.resume, third.id)[0] == refusal(way.resume, "other")[0] == "NOT_FOUND"


def test_submitted_chunks_are_answered_in_order_up_to_a_refusal(way):
    chunk = noise(0)
    with way.open("", window=8, non_finite="reject") as session:
        for value in (0, 1, np.nan, 3):
            chunk.data[:] = value
            session.submit(chunk)
        assert refusal(session.process, noise(0))[0] == "FAILED_PRECONDITION"
        assert [only(session.receive()).data.mean() for _ in range(2)] == [0, 1]
        assert refusal(session.receive)[1] == "non_finite"
        while session.pending:
            assert refusal(session.receive)[1] == "earlier_refusal"
        assert refusal(session.receive)[1] == "nothing_pending"
        assert (session.sequence, session.process(chunk).sequence) == (2, 3)


def test_refusals_are_a_servers_and_change_nothing(way, client):
    def story(place):
        given = [
            refusal(place.open, "buterworth_filter"),
            refusal(place.open, "abs", rate_tolerance=float("nan")),
            refusal(place.open, "abs", window=1 << 20)[:2],
            refusal(place.check, "scale(scale=)"),
            refusal(place.processors, "nothing"),
            refusal(place.restore, b"junk"),
        ]
        with place.open(LOW_PASS, on_layout_change="reject", gap_tolerance=0.001, on_gap="reject") as session:
            session.process(noise(0))
            given += [
                refusal(session.process, noise(1, labels=("a", "b"))),
                refusal(session.process, noise(5)),
                refusal(session.process, noise(1), input="other"),
                refusal(session.update_many, {"butterworth_filter": {"cutoff": 900}}),
                refusal(session.reset, "nothing"),
                refusal(session.finish, "nobody"),
                refusal(session.fit),
                refusal(session.read_state, "butterworth_filter", key="nobody"),
                refusal(session.load_state, "butterworth_filter", axdsp.StageState({"x": np.ones(1)})),
            ]
            return given, essence(session.process(noise(1)))

    assert story(way) == story(client)
    assert story(client)[1][0] == 2


def test_check_processors_and_server_info(way, client):
    report = way.check(f"{LOW_PASS} | downsample(factor=4) | butterworth_filter(cutoff=9)", noise(0))
    assert [stage.processor for stage in report.stages][:2] == ["butterworth_filter", "downsample"]
    assert (report.stages[0].settings["cutoff"], report.notices[0].kind) == (50, "no_filter")
    output = report.outputs["output"]
    assert (output.data.shape, output.axes["time"].gain) == ((0, 3), 0.004)
    assert way.check(LOW_PASS).outputs == {"output": None}

    assert [each.name for each in way.processors()] == [each.name for each in client.processors()]
    (described,) = way.processors("butterworth_filter")
    assert next(setting for setting in described.settings if setting.name == "cutoff").live
    info = way.server_info()
    assert (info.version, info.numerics_id) == (axdsp.__version__, client.server_info().numerics_id)
    assert set(info.calls) == set(service_pb2.StreamRequest.DESCRIPTOR.fields_by_name)
    assert ("keep_calibration" in info.options, info.limits["max-stages"] > 0) == (True, True)
