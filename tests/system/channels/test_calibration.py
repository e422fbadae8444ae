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


def test_repeated_labels_cost_no_other_channel_its_calibration(client, session):
    assert lacking(scores(session, "AXCX", 20)) == {SCALER: ["X", "X"]}
    assert lacking(scores(session, "CAA", 40)) == {SCALER: ["A", "A"]}
    with client.open(FROZEN) as other:
        other.load_calibration(session.calibration())
        assert lacking(scores(other, "XDXB")) == {SCALER: ["X", "X"]}
    assert not lacking(scores(session, "ABCD", 60))


@pytest.mark.parametrize("present", ["DB", "X"])
def test_a_saved_calibration_has_the_channels_that_are_unplugged(client, present):
    with client.open(FROZEN) as session, client.open(FROZEN) as tomorrow:
        scores(session, "ABCD")
        session.load_state(SCALER, calibration(), key="")
        scores(session, present, 20)
        tomorrow.load_calibration(session.calibration())
        assert not lacking(scores(tomorrow, "CABD", rate=500))


def test_a_calibration_never_goes_to_other_labels_by_position(client, session):
    with client.open(FROZEN) as other:
        other.load_calibration(session.calibration())
        with pytest.raises(axdsp.Error, match='"A", "B", "C" and 1 more, and its input has none'):
            scores(other, "WXYZ")


def banded(labels, bands, dims=("time", "ch", "band")):
    """Each channel and band has a level of its own, and a deviation of 1."""
    levels = np.add.outer([1000.0 * ord(label) for label in labels], [10.0 * ord(band) for band in bands])
    data = levels + np.random.default_rng(0).standard_normal((500, *levels.shape))
    axes = {"ch": axdsp.CoordinateAxis(list(labels)), "band": axdsp.CoordinateAxis(list(bands))}
    order = [["time", "ch", "band"].index(dim) for dim in dims]
    return axdsp.AxisArray(data.transpose(order), list(dims), axes | {"time": axdsp.LinearAxis(0.001)})


def is_scaled(reply):
    return not lacking(reply) and abs(data_of(reply)).max() < 6 and data_of(reply).std(axis=0).min() > 0.5


@pytest.fixture
def trained_on_bands(client):
    with client.open(SCALER) as session:
        session.process(banded("ABC", "pq"))
        session.update(SCALER, accumulate=False)
        yield session


def test_a_band_that_lacks_it_is_reported(trained_on_bands):
    assert is_scaled(trained_on_bands.process(banded("ABC", "qp")))
    assert lacking(trained_on_bands.process(banded("ABC", "qr"))) == {SCALER: list("ABC")}


def test_a_channel_does_not_come_back_with_its_bands_mixed_up(trained_on_bands):
    for labels, bands in [("AB", "pq"), ("CA", "pq"), ("A", "pq"), ("A", "qp")]:
        assert is_scaled(trained_on_bands.process(banded(labels, bands)))
    assert lacking(trained_on_bands.process(banded("AC", "qp"))) == {SCALER: ["C"]}


@pytest.mark.parametrize("is_whole", [False, True])
def test_it_loads_only_where_a_channels_values_mean_the_same(client, trained_on_bands, is_whole):
    trained_on_bands.process(banded("AB", "pq"))
    state = trained_on_bands.read_state(SCALER)
    trained_on_bands.process(banded("CA", "pq"))
    whole = trained_on_bands.calibration()
    with client.open(FROZEN) as other:
        other.load_calibration(whole) if is_whole else other.load_state(SCALER, state)
        for misfit in (banded("A", "qp"), banded("BA", "pq", ("time", "band", "ch"))):
            with pytest.raises(axdsp.Error, match="other channels, dims"):
                other.process(misfit)
        assert is_scaled(other.process(banded("A", "pq")))
        assert is_scaled(other.process(banded("BA", "pq")))


def test_a_saved_window_of_batches_has_room_for_unplugged_channels(client):
    text, data = "rolling_scaler(k_samples=400)", 5 + noise(300, 3) * [1, 2, 3]
    with client.open(text) as session, client.open(text[:-1] + ", update_with_signal=false)") as tomorrow:
        session.update("rolling_scaler", update_with_signal=True)
        session.process(chunk(data, "ABC"))
        session.update("rolling_scaler", update_with_signal=False)
        session.process(chunk(data[:, 1:], "BC", 300))
        tomorrow.load_calibration(session.calibration())
        scaled = data_of(tomorrow.process(chunk(data, "ABC")))
    np.testing.assert_allclose(scaled, (data - data.mean(axis=0)) / data.std(axis=0), atol=1e-6)


@pytest.mark.parametrize("end", ["reset", "finish"])
def test_ending_the_only_stream_by_its_key_forgets_what_was_loaded(client, end):
    text, first = "fir_filter(order=21, cutoff=50)", chunk(noise(50, 2), "AB", key="eeg")
    with client.open(text) as source, client.open(text) as session:
        fresh = data_of(source.process(first))
        session.load_state("fir_filter", source.read_state("fir_filter"))
        assert not np.array_equal(data_of(session.process(first)), fresh)
        getattr(session, end)(key="eeg")
        np.testing.assert_array_equal(data_of(session.process(first)), fresh)
