"""The snippets of the pages on embedded use run, in order, and give what their sources' own readers do."""

import re

import numpy as np
import pytest

from support import paths


def run_page(name):
    """The names that are set after each snippet."""
    names, after_each = {"__name__": "snippet"}, []
    for code in re.findall(r"```python\n(.*?)```", (paths.ROOT / "docs" / name).read_text(), re.DOTALL):
        exec(code, names)
        after_each.append(dict(names))
    return after_each


def test_the_page_on_embedded_sessions():
    names = run_page("embedded.md")[-1]
    half = names["samples"][:, :128]
    np.testing.assert_allclose(names["left"], half - np.median(half, axis=1, keepdims=True), atol=1e-6)


@pytest.mark.slow
def test_the_page_on_recordings(recordings, tmp_path, monkeypatch):
    from scipy.signal import butter, sosfiltfilt

    def assert_close(given, expected):
        np.testing.assert_allclose(given, expected, rtol=0, atol=1e-4 * expected.std())

    monkeypatch.chdir(tmp_path)
    for name, source in {
        "motor.edf": "motor_imagery_edf/S001R04.edf",
        "session_raw.fif": "ssvep_fif/session1_raw.fif",
        "session.xdf": "xdf/minimal.xdf",
        "open_ephys": "spikes_40k_open_ephys",
    }.items():
        (tmp_path / name).symlink_to(recordings.directory / source)
    _, edf, fif, xdf, neo, lazy = run_page("recordings.md")

    assert edf["left_hand"].nave == list(edf["raw"].annotations.description).count("T1")
    alpha = sosfiltfilt(butter(4, [8, 13], "band", fs=256, output="sos"), fif["raw"].get_data("data"))
    assert_close(fif["mne"].io.read_raw("alpha_raw.fif").get_data(), alpha)
    # Each of the file's markers falls on a sample, and the last two come too late for an epoch.
    rows = np.searchsorted(xdf["eeg"]["time_stamps"], xdf["markers"]["time_stamps"][:-2] - 0.01)
    np.testing.assert_array_equal(xdf["trials"].data[:, 0], xdf["eeg"]["time_series"][rows])
    assert xdf["trials"].axes["label"].data.tolist() == [
        text for (text,) in xdf["markers"]["time_series"][:-2]
    ]
    spikes = sosfiltfilt(
        butter(3, 300, "high", fs=40000, output="sos"), neo["signal"].data.astype(float), axis=0
    )
    assert_close(neo["spike_band"].data, spikes - np.median(spikes, axis=1, keepdims=True))
    assert lazy["traces"].shape == (1000, 32)
