"""Updates, bypasses, resets and state, in order with the data."""

import numpy as np
import pytest

import axdsp
from axdsp import AxisArray
from support.traffic import noise

BAND = "band = input | butterworth_filter(order=4, cuton=20, cutoff=200)"
MEAN = "mean = input | ewma(time_constant=0.1)"
BOTH = f"{BAND}\n{MEAN}"


def feed(session, indices, labels="abcd"):
    """Each output's samples, as bytes."""
    chunks = [
        AxisArray.from_samples(noise(50, seed=i), 1000, offset=i / 20, labels=list(labels)) for i in indices
    ]
    replies = [session.process(chunk) for chunk in chunks]
    return {
        name: b"".join(each.data.tobytes() for reply in replies for each in reply.outputs[name])
        for name in replies[0].outputs
    }


@pytest.fixture
def pair(client):
    """Two sessions with the same past."""
    with client.open(BOTH) as session, client.open(BOTH) as untouched:
        assert feed(session, [0, 1]) == feed(untouched, [0, 1])
        yield session, untouched


def test_a_new_cutoff_keeps_every_state(pair):
    session, untouched = pair
    before = session.read_state("band").blocks
    assert session.update("band", cutoff=100).resets == []
    np.testing.assert_equal(session.read_state("band").blocks, before)
    changed, expected = feed(session, [2]), feed(untouched, [2])
    assert changed["mean"] == expected["mean"]
    assert changed["band"] != expected["band"]


def test_a_new_order_resets_that_stage_alone(client, pair):
    session, untouched = pair
    assert [(r.stage, r.reason) for r in session.update("band", order=2).resets] == [("band", "settings")]
    with client.open(BAND.replace("order=4", "order=2")) as fresh:
        assert feed(session, [2]) == feed(untouched, [2]) | feed(fresh, [2])


def test_resetting_one_stage_or_all(client, pair):
    session, untouched = pair
    assert [(r.stage, r.reason) for r in session.reset("mean").resets] == [("mean", "requested")]
    with client.open(MEAN) as fresh:
        assert feed(session, [2]) == feed(untouched, [2]) | feed(fresh, [2])
    assert [reset.stage for reset in session.reset().resets] == ["band", "mean"]
    with client.open(BOTH) as fresh:
        assert feed(session, [3]) == feed(fresh, [3])


def test_a_bypassed_stage_passes_its_input(pair):
    session, untouched = pair
    session.bypass("band")
    assert feed(session, [2]) == feed(untouched, [2]) | {"band": noise(50, seed=2).tobytes()}


def test_several_updates_apply_all_or_none(pair):
    session, untouched = pair
    with pytest.raises(axdsp.Error, match="cutoff"):
        session.update_many({"mean": {"time_constant": 5}, "band": {"cutoff": 900}})
    assert feed(session, [2]) == feed(untouched, [2])


def test_an_update_that_would_break_a_later_stage_is_refused(client):
    text = "downsample(factor=2) | butterworth_filter(order=2, cutoff=200)"
    with client.open(text) as session, client.open(text) as untouched:
        assert feed(session, [0]) == feed(untouched, [0])
        with pytest.raises(axdsp.Error, match=r"butterworth_filter.*Nyquist"):
            session.update("downsample", factor=5)
        assert feed(session, [1, 2]) == feed(untouched, [1, 2])


def test_a_frozen_scaler_is_a_calibration_that_another_session_can_load(client):
    stage = "adaptive_standard_scaler"
    with client.open(stage) as session, client.open(f"{stage}(accumulate=false)") as later:
        feed(session, range(4))
        assert session.update(stage, accumulate=False).resets == []
        calibration = session.read_state(stage)
        later.load_state(stage, calibration)
        assert feed(later, [4, 5]) == feed(session, [4, 5])
        np.testing.assert_equal(session.read_state(stage).blocks["mean"], calibration.blocks["mean"])


def test_state_is_not_loaded_onto_other_channels(client, pair):
    session, _ = pair
    with client.open(MEAN) as other:
        feed(other, [0], labels="wxyz")
        with pytest.raises(axdsp.Error) as caught:
            other.load_state("mean", session.read_state("mean"))
    assert (caught.value.code, caught.value.reason) == ("FAILED_PRECONDITION", "state_layout")
