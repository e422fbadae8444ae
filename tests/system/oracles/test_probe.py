"""Cleaning a Neuropixels signal, beside SpikeInterface and ibl-neuropixel."""

import numpy as np
import pytest

import axdsp
from support.parity import Run, stage
from support.probes import RATE, background, channel_map, in_spike_band, recording_of
from support.whole import chunks_of, notices_of, rms, run_whole, worst_error


@pytest.fixture(scope="module")
def preprocessing():
    import spikeinterface.preprocessing

    return spikeinterface.preprocessing


def shuffled(table):
    return table[np.random.default_rng(6).permutation(len(table))]


@pytest.mark.parametrize("shifts", [[0, 0.25, 0.5, 12 / 13], [-2.5, 1, 0.3, 3.75]])
@pytest.mark.parametrize("frequency", [0, 300, 6000, 10000])
def test_phase_shift_delays_a_sine(shifts, frequency):
    rows = np.arange(400.0)[:, None]
    late = np.cos(2 * np.pi * frequency * (rows + shifts) / RATE)
    ours = run_whole(stage("phase_shift", shifts=shifts), late, RATE, (3, 50), offset=2)
    assert np.abs(ours.data - np.cos(2 * np.pi * frequency * rows / RATE))[15:-15].max() < 1e-3
    np.testing.assert_allclose(ours.stamps, 2 + rows[:, 0] / RATE, rtol=0, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("highest", [10000, 15000])
def test_the_first_chain_is_spikeinterfaces(preprocessing, highest):
    table = channel_map(96)
    data = (background(30000, table, highest=highest) + 300).astype(np.int16)
    filtered = preprocessing.highpass_filter(recording_of(data, table), 300, dtype="float32")
    exact, by_fir = (preprocessing.phase_shift(filtered, method=method) for method in ("fft", "fir"))

    def error(ours, expected):
        return rms(in_spike_band(ours - expected.get_traces())) / rms(in_spike_band(ours))

    pipeline = "filtfilt(order=5, cuton=300) | phase_shift"
    assert error(run_whole(pipeline, data, RATE, labels=table).data, exact) < 1e-3
    ours = run_whole(pipeline + " | common_rereference(mode=median)", data, RATE, labels=table).data
    exact, by_fir = preprocessing.common_reference(exact), preprocessing.common_reference(by_fir)
    # A short filter damps what is near the Nyquist frequency, and a median spreads that over all frequencies.
    assert error(ours, exact) < (0.01 if highest == 10000 else error(by_fir.get_traces(), exact))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("channels", [47, 48, 129, 384])
def test_the_median_of_many_channels_is_exact(channels, dtype):
    """The kernel predicts each row's median from the last, so rows change in every way."""
    generator = np.random.default_rng(channels)
    data = generator.standard_normal((1200, channels))
    data[100:200] = np.round(3 * data[100:200])
    data[200:300] *= 10.0 ** generator.integers(-20, 20, (100, 1))
    data[300:500, ::40] *= 1e4
    data[500:600] = generator.exponential(size=(100, channels)) ** 3
    data[600:700, : channels // 2] += 100
    data[700:720] = 0
    data[800:900:7, 5] = np.nan
    data = data.astype(dtype)
    for settings, good in (("", slice(None)), (", bad_channels=[3, 20]", ~np.isin(range(channels), [3, 20]))):
        ours = run_whole(f"common_rereference(mode=median{settings})", data, RATE).data
        expected = data - np.nanmedian(data[:, good].astype(float), 1, keepdims=True)
        np.testing.assert_allclose(ours, expected, rtol=3 * np.finfo(dtype).eps)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The following channels")
@pytest.mark.parametrize(("mode", "operator"), [("median", "median"), ("mean", "average")])
@pytest.mark.parametrize(("radius", "least"), [((40, 140), 5), ((30, 55), 0), ((0, 20), 5)])
def test_a_local_reference_is_spikeinterfaces(preprocessing, mode, operator, radius, least):
    table = shuffled(channel_map(40))
    table["x"] += np.random.default_rng(7).uniform(0, 0.01, 40)  # so that "the nearest" are never tied
    data = background(333, table).astype(np.float32)
    recording = recording_of(data, table)
    expected = preprocessing.common_reference(
        recording, "local", operator, local_radius=radius, min_local_neighbors=least
    )
    pipeline = stage("common_rereference", mode=mode, radius=list(radius), min_neighbours=least)
    assert (
        worst_error(run_whole(pipeline, data, RATE, (100, 7), labels=table).data, expected.get_traces())
        < 1e-5
    )


def test_a_local_reference_leaves_out_other_shanks_bad_channels_and_holes():
    table = channel_map(12, shanks=2)
    data = background(70, table)
    data[5, 4] = np.inf
    ours = run_whole(
        "common_rereference(radius=[0, 1000], bad_channels=[AP1])", data, RATE, labels=table
    ).data
    reference = np.nanmean(np.where(np.isinf(data), np.nan, data)[:, [4, 5, 8, 9]], 1)
    np.testing.assert_allclose(ours[:, 0], data[:, 0] - reference, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("agc_dur", [0.1, None])
@pytest.mark.parametrize("order", [np.copy, shuffled])
def test_spatial_highpass_is_spikeinterfaces(preprocessing, agc_dur, order):
    table = order(channel_map(96))
    data = background(10000, table).astype(np.float32)
    data[:, 7] *= 20
    data[:, 30] = 0
    expected = preprocessing.highpass_spatial_filter(
        recording_of(data, table), apply_agc=bool(agc_dur), rms_values=data.std(0)
    )
    ours = run_whole(stage("spatial_highpass", agc_dur=agc_dur), data, RATE, labels=table).data
    assert worst_error(ours, expected.get_traces()) < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("shanks", [1, 4])
def test_the_destriping_chain_is_ibls(shanks):
    from ibldsp.voltage import destripe, kfilt

    table = channel_map(128, shanks)
    data = background(12000, table)
    ours = run_whole("spatial_highpass", data, RATE, labels=table).data
    assert worst_error(ours, kfilt(data.T.copy(), collection=table["shank"]).T) < 1e-5
    expected = destripe(data.T + 100, RATE, h={name: table[name] for name in table.dtype.names}).T
    ours = run_whole(
        "filtfilt(order=3, cuton=300) | phase_shift | spatial_highpass", data + 100, RATE, labels=table
    )
    assert rms(in_spike_band(ours.data - expected)) < 0.01 * rms(in_spike_band(expected))


def test_spatial_highpass_forgets_a_hole_and_an_artefact():
    table = channel_map(16)
    data = background(900, table)
    spoilt = data.copy()
    spoilt[100, 3], spoilt[110, 9] = np.nan, 1e30
    clean, ours = (run_whole("spatial_highpass", each, 1000, labels=table).data for each in (data, spoilt))
    np.testing.assert_array_equal(np.isnan(ours), np.isnan(spoilt))
    np.testing.assert_array_equal(ours[400:], clean[400:])


def faulty(table, rows=20000):
    data = background(rows, table)
    generator = np.random.default_rng(8)
    data[:, np.isin(table["label"], ["AP10", "AP41"])] = 0.5 * generator.standard_normal((rows, 2))
    data[:, table["label"] == "AP25"] += 60 * generator.standard_normal((rows, 1))
    data[:, table["label"] == "AP60"] *= 2.15
    outside = table["y"] > table["y"].max() - 100
    data[:, outside] = 4 * generator.standard_normal((rows, outside.sum()))
    return data.astype(np.float32)


PLANTED = {"dead": {"AP10", "AP41"}, "noisy": {"AP25", "AP60"}, "outside": {f"AP{i}" for i in range(86, 96)}}


def fitted(data, table):
    """The replies before the fit, the fit's, and those to the same data afterwards."""
    with axdsp.open("repair_channels") as session:
        before = Run([session.process(chunk) for chunk in chunks_of(data, RATE, labels=table)])
        session.finish()
        fit = session.fit("repair_channels")
        return before, fit, Run([session.process(chunk) for chunk in chunks_of(data, RATE, labels=table)])


def test_planted_faults_are_found_and_named():
    table = shuffled(channel_map(96))
    data = faulty(table)
    before, fit, after = fitted(data, table)
    np.testing.assert_array_equal(before.data, data)
    assert before.replies[-1].uncalibrated and not after.replies[0].uncalibrated
    assert {kind: set(labels) for kind, labels in fit.facts.items()} == PLANTED
    assert notices_of(Run([fit]), "bad_channels")[0].values == fit.facts
    assert (fit.rows, fit.score) == (18000, pytest.approx(82 / 96))
    changed = set(table["label"][(after.data != data).any(0)])
    assert changed == set().union(*PLANTED.values())


@pytest.mark.slow
def test_repairs_are_spikeinterfaces(preprocessing):
    table = shuffled(channel_map(96))
    data = faulty(table)
    recording = recording_of(data, table)
    recording.annotate(is_filtered=True)
    bad, verdicts = preprocessing.detect_bad_channels(recording, num_random_chunks=3, seed=0)
    _, fit, after = fitted(data, table)
    for ours, theirs in {"dead": "dead", "noisy": "noise", "outside": "out"}.items():
        assert list(fit.facts[ours]) == list(table["label"][verdicts == theirs])
    expected = preprocessing.interpolate_bad_channels(recording, bad).get_traces()
    assert worst_error(after.data, expected) < 1e-5
    given = run_whole(stage("repair_channels", bad_channels=bad.tolist()), data, RATE, labels=table)
    np.testing.assert_array_equal(given.data, after.data)


def test_a_fit_needs_a_block_of_signal():
    table = channel_map(8)
    with pytest.raises(axdsp.Error, match="at least 9000 rows"):
        fitted(background(8999, table), table)


@pytest.mark.parametrize(
    ("pipeline", "remedy"),
    [
        ("phase_shift", r"sample_shift.*shifts=\["),
        ("phase_shift(shifts=[0, 0.5])", "each of the 3 channels"),
        *(
            (needy, "columns label, x and y")
            for needy in (
                "spatial_highpass",
                "repair_channels",
                "detect_peaks",
                "common_rereference(radius=[0, 50])",
            )
        ),
    ],
)
def test_without_a_channel_map_the_error_says_what_to_give(pipeline, remedy):
    with pytest.raises(axdsp.Error, match=remedy):
        run_whole(pipeline, np.zeros((5, 3)), RATE, labels=["a", "b", "c"])


@pytest.mark.parametrize(
    ("settings", "labels", "expected"),
    [
        ("pitch=[32, 20], columns=2", ["a", "b", "c"], [("a", 0, 0), ("b", 32, 0), ("c", 0, 20)]),
        ("positions=[[1, 2, 0], [3, 4, 1], [5, 6, 1]]", None, [(1, 2, 0), (3, 4, 1), (5, 6, 1)]),
        ("pitch=5", channel_map(3), [("AP0", 0, 0, 0, 0), ("AP1", 0, 0, 0, 5), ("AP2", 0, 1 / 13, 0, 10)]),
    ],
)
def test_place_channels_adds_to_the_map(settings, labels, expected):
    (chunk,) = run_whole(f"place_channels({settings})", np.zeros((5, 3)), RATE, labels=labels).chunks
    assert chunk.axes["ch"].data.tolist() == expected
