"""Calibration belongs to named channels, and outlives what history does not."""

import dataclasses

import numpy as np
import pytest

import axdsp
from support.channels import chunk, data_of, kinds_of, lacking, noise

SCALER = "adaptive_standard_scaler"
FROZEN = f"{SCALER}(time_constant=1e6, accumulate=false)"
MEANS, DEVIATIONS = (
    dict(zip("ABCD", [10, -20, 30, 0], strict=True)),
    dict(zip("ABCD", [1, 2, 4, 8], strict=True)),
)


def calibration(labels="ABCD"):
    blocks = {
        "mean": np.array([MEANS[label] for label in labels], float),
        "variance": np.array([DEVIATIONS[label] ** 2 for label in labels], float),
        "weight": np.ones(len(labels)),
    }
    return axdsp.StageState(blocks, channels=list(labels))


def scores(session, labels, start=0, **options):
    """Sends samples whose scores are known, and checks those of the calibrated channels."""
    expected = noise(20, len(labels), start)
    data = expected * [DEVIATIONS.get(label, 1) for label in labels] + [
        MEANS.get(label, 0) for label in labels
    ]
    reply = session.process(chunk(data, labels, start, **options))
    known = [label not in lacking(reply).get(SCALER, []) for label in labels]
    np.testing.assert_allclose(data_of(reply)[:, known], expected[:, known], atol=1e-5)
    return reply


@pytest.fixture(params=["reset", "remap"])
def session(client, request):
    with client.open(FROZEN, gap_tolerance=0.1, on_layout_change=request.param) as opened:
        opened.load_state(SCALER, calibration())
        assert not lacking(scores(opened, "ABCD"))
        yield opened


def test_it_outlives_a_gap_and_a_reorder(session):
    for labels, start in [("ABCD", 5000), ("DBAC", 5020)]:
        reply = scores(session, labels, start)
        assert (reply.resets, reply.notices, reply.uncalibrated) == ([], [], [])


def test_every_reply_lists_the_channels_that_lack_it(session):
    assert lacking(scores(session, "AXCY", 20)) == {SCALER: ["X", "Y"]}
    assert lacking(scores(session, "AXCY", 40)) == {SCALER: ["X", "Y"]}
    assert lacking(session.update(SCALER, min_std=1e-9)) == {SCALER: ["X", "Y"]}
    assert not lacking(session.update(SCALER, accumulate=True))


def test_a_channel_that_comes_back_has_what_it_learned(client):
    data = noise(500, 3) * [1, 5, 9] + [3, 2, 1]
    with client.open(SCALER) as session, client.open(SCALER) as unbroken:
        for each in (session, unbroken):
            each.process(chunk(data, "ABC"))
            each.update(SCALER, accumulate=False)
        session.process(chunk(data[:5, :2], "AC", 500))
        session.process(chunk(data[:5, :1], "X", 505))
        with client.restore(session.snapshot()) as restored:
            reply = restored.process(chunk(data[:, ::-1], "CBA", 510))
        np.testing.assert_array_equal(
            data_of(reply)[:, ::-1], data_of(unbroken.process(chunk(data, "ABC", 500)))
        )
        assert not lacking(reply)


def test_another_rate_or_other_sources_keep_it_with_a_notice(client, session):
    assert kinds_of(scores(session, "ABCD", 10, rate=500)) == ["calibration_kept"]
    with client.open(f"aggregate(axis=ch) | {SCALER}") as summed:
        summed.process(chunk(noise(100, 2), "AB"))
        summed.update(SCALER, accumulate=False)
        reply = summed.process(chunk(noise(100, 2), "AX", 100))
    assert '"B" became "X"' in reply.notices[0].message
    assert data_of(reply).std() > 0.5


def test_without_labels_it_lasts_while_the_shape_does(client):
    with client.open(SCALER, gap_tolerance=0.1) as session:
        session.process(chunk(noise(100, 3)))
        session.update(SCALER, accumulate=False)
        assert not lacking(session.process(chunk(noise(100, 3), start=900)))
        reply = session.process(chunk(noise(100, 2), start=1000))
    assert lacking(reply) == {SCALER: ["0", "1"]}
    assert [reset.reason for reset in reply.resets] == ["shape"]


@pytest.mark.parametrize("stage", [None, SCALER])
def test_a_reset_clears_it_unless_told_to_keep_it(session, stage):
    assert not lacking(session.reset(stage, keep_calibration=True))
    assert not lacking(scores(session, "ABCD"))
    assert not lacking(session.finish())
    assert not lacking(scores(session, "ABC"))
    session.reset(stage)
    assert lacking(scores(session, "ABCD")) == {SCALER: list("ABCD")}


@pytest.mark.parametrize("streams", [1, 3])
def test_a_new_key_starts_from_what_was_loaded(client, streams):
    with client.open(FROZEN, max_streams=streams) as session:
        assert lacking(scores(session, "AB", key="one")) == {SCALER: ["A", "B"]}
        assert not lacking(session.load_state(SCALER, calibration()))
        assert not lacking(scores(session, "DCA", key="two"))
        reply = scores(session, "XY", key="three")
    assert [(each.key, each.channels) for each in reply.uncalibrated] == [("three", ["X", "Y"])]
    assert kinds_of(reply) == ["state_not_loaded"]


def test_a_new_key_does_not_get_what_another_learned(client):
    with client.open(SCALER) as session:
        session.process(chunk(noise(100, 2), "AB", key="one"))
        session.update(SCALER, accumulate=False)
        assert lacking(session.process(chunk(noise(100, 2), "AB", key="two"))) == {SCALER: ["A", "B"]}


def test_state_and_whole_calibrations_load_into_another_order(client, session):
    state, whole = session.read_state(SCALER), session.calibration()
    assert state.channels == list("ABCD")
    for load in (lambda other: other.load_state(SCALER, state), lambda other: other.load_calibration(whole)):
        for is_running in (False, True):
            with client.open(FROZEN) as other:
                if is_running:
                    scores(other, "CDB")
                load(other)
                assert not lacking(scores(other, "CDB", 20))
                assert not lacking(scores(other, "ADB", 40))


def test_history_loads_into_another_order_but_not_into_other_channels(client):
    data, text = noise(200, 3), "fir_filter(order=21, cutoff=50)"
    with client.open(text) as source, client.open(text) as target:
        source.process(chunk(data[:100], "ABC"))
        state = source.read_state("fir_filter")
        target.load_state("fir_filter", state)
        np.testing.assert_array_equal(
            data_of(target.process(chunk(data[100:, ::-1], "CBA", 100)))[:, ::-1],
            data_of(source.process(chunk(data[100:], "ABC", 100))),
        )
        for labels, rate in [("ABX", 1000), ("CBA", 500)]:
            target.process(chunk(data, labels, rate=rate))
            with pytest.raises(axdsp.Error, match="other channels"):
                target.load_state("fir_filter", state)
        target.process(chunk(data, "XYZ"))
        assert kinds_of(target.load_state("fir_filter", dataclasses.replace(state, layout_hash=0))) == [
            "bound_by_position"
        ]
