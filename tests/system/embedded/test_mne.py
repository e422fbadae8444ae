"""A Raw through axdsp.apply and back, against MNE doing the same."""

import numpy as np
import pytest

import axdsp

pytestmark = pytest.mark.slow
ERP = """
inputs events, eeg
clean = eeg | filtfilt(order=4, cuton=1, cutoff=30)
trials = (clean, events) | epochs(start=-0.2, end=0.8, baseline=[-0.2, 0])
means = trials | average
outputs clean, trials, means
"""


@pytest.fixture
def mne():
    import mne

    with mne.use_log_level("error"):
        yield mne


@pytest.fixture
def mixed(mne):
    """Channels of several types, a stimulus channel, and a first sample that is not 0."""
    info = mne.create_info(["Cz", "STI", "Pz", "VEOG", "MEG1"], 250, ["eeg", "stim", "eeg", "eog", "grad"])
    data = np.random.default_rng(0).standard_normal((5, 5000))
    data[1] = 0
    data[1, [500, 501, 900, 2000]] = [3, 3, 7, 3]
    raw = mne.io.RawArray(data, info, first_samp=1234).set_montage("standard_1020")
    raw.info["bads"] = ["Pz"]
    return raw


@pytest.mark.parametrize("start", [0, 3.3])
def test_an_evoked_response(mne, recordings, start):
    from scipy import signal

    raw = mne.io.read_raw(recordings.directory / "motor_imagery_edf/S001R04.edf").crop(start)
    results = axdsp.apply(ERP, raw)
    sos = signal.butter(4, [1, 30], "band", fs=raw.info["sfreq"], output="sos")
    clean = raw.load_data().apply_function(lambda data: signal.sosfiltfilt(sos, data), channel_wise=False)
    epochs = mne.Epochs(clean, *mne.events_from_annotations(clean), -0.2, 0.8, preload=True)
    tolerance = {"rtol": 0, "atol": 2e-5 * clean.get_data().std()}

    ours = axdsp.mne.to_raw(results["clean"])
    np.testing.assert_allclose(ours.get_data(), clean.get_data(), **tolerance)
    np.testing.assert_allclose(ours.annotations.onset, clean.annotations.onset - clean.first_time, atol=1e-6)
    ours = axdsp.mne.to_epochs(results["trials"])
    np.testing.assert_allclose(ours.get_data(), epochs.get_data(), **tolerance)
    np.testing.assert_array_equal(ours.events + np.array([raw.first_samp, 0, 0]), epochs.events)
    assert ours.event_id == epochs.event_id
    averages = axdsp.mne.to_evoked(results["means"])
    assert averages.keys() == epochs.event_id.keys()
    for label, evoked in averages.items():
        expected = epochs[label].average()
        assert (evoked.comment, evoked.nave, evoked.ch_names) == (label, expected.nave, expected.ch_names)
        np.testing.assert_allclose(evoked.times, expected.times, atol=1e-9)
        np.testing.assert_allclose(evoked.data, expected.data, **tolerance)


def test_channels_keep_their_types_units_and_places(mixed):
    ours = axdsp.mne.to_raw(axdsp.apply('slicer(selection="1:4") | downsample(factor=2)', mixed))
    expected = mixed.copy().pick(["Pz", "VEOG", "MEG1"])
    assert (ours.ch_names, ours.info["bads"], ours.info["sfreq"]) == (expected.ch_names, ["Pz"], 125)
    assert ours.get_channel_types() == expected.get_channel_types()
    for one, other in zip(ours.info["chs"], expected.info["chs"], strict=True):
        assert one["unit"] == other["unit"]
        np.testing.assert_array_equal(one["loc"], other["loc"])
    np.testing.assert_array_equal(ours.get_data(), expected.get_data()[:, ::2])


def test_a_stimulus_channel_gives_triggers_and_stays_out_of_the_signal(mne, mixed):
    result = axdsp.apply("inputs eeg, events; (eeg, events) | epochs(start=-0.1, end=0.1)", mixed)
    expected = mne.Epochs(mixed, mne.find_events(mixed), None, -0.1, 0.1, baseline=None, picks=[0, 2, 3, 4])
    assert result.axes["label"].data.tolist() == ["3", "7", "3"]
    np.testing.assert_array_equal(axdsp.mne.to_epochs(result).get_data(), expected.get_data())


def test_plain_samples_take_their_channels_from_an_info(mixed):
    result = axdsp.apply("abs", mixed.get_data().T, 250)
    assert axdsp.mne.to_raw(result).get_channel_types() == ["misc"] * 5
    assert axdsp.mne.to_raw(result, mixed.info).get_channel_types() == mixed.get_channel_types()
    with pytest.raises(axdsp.Error, match="this needs"):
        axdsp.mne.to_evoked(result)


@pytest.mark.parametrize("date", [None, 1.6e9])
def test_onsets_halfway_between_samples_of_a_cropped_raw(mne, date):
    raw = mne.io.RawArray(np.arange(5000.0)[None], mne.create_info(["Cz"], 250, "eeg")).set_meas_date(date)
    raw.set_annotations(mne.Annotations(np.arange(1002, 18000, 316) / 1000, 0, "go")).crop(37 / 250)
    expected = mne.Epochs(raw, mne.events_from_annotations(raw)[0], None, 0, 0.1, baseline=None).get_data()
    found = axdsp.apply("inputs eeg, events; (eeg, events) | epochs(start=0, end=0.1)", raw)
    np.testing.assert_array_equal(found.data[..., 0], expected[:, 0])
