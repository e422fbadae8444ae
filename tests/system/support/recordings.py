"""Readers for the four public recordings that lie beside the checkout. None of them uses axdsp."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from support.paths import ROOT

DIRECTORY = ROOT.parent / "shared" / "recordings"
NAMES = ("ecog_lfp", "eeg_biosemi", "emg", "ecg")


@dataclass(frozen=True)
class Recording:
    """Samples as (time, ch), read-only because every test shares them."""

    data: np.ndarray
    rate: float
    labels: list[str]
    path: Path

    def __post_init__(self):
        self.data.flags.writeable = False


class Recordings:
    """Each recording as an attribute, or by name: recordings["emg"]."""

    directory = DIRECTORY

    def __getitem__(self, name):
        return getattr(self, name)

    @cached_property
    def ecog_lfp(self):
        """10 channels of float32 at 1 kHz as stored, in tenths of a microvolt."""
        (path,) = (DIRECTORY / "ecog_lfp").glob("*.vhdr")
        lines = path.read_text(encoding="utf-8").splitlines()
        labels = [line.split("=")[1].split(",")[0] for line in lines if line.startswith("Ch")]
        data = np.fromfile(path.with_suffix(".eeg"), "<f4").reshape(-1, len(labels))
        return Recording(data, 1000.0, labels, path)

    @cached_property
    def eeg_biosemi(self):
        """72 channels of float64 at 2048 Hz, in microvolts, without the status channel."""
        import mne

        path = DIRECTORY / "eeg_biosemi" / "test.bdf"
        raw = mne.io.read_raw_bdf(path, exclude=["Status"], verbose="error")
        return Recording(np.ascontiguousarray(raw.get_data().T * 1e6), raw.info["sfreq"], raw.ch_names, path)

    @cached_property
    def emg(self):
        """One channel of int16 counts at 1 kHz."""
        path = DIRECTORY / "emg" / "emg_1.txt"
        return Recording(np.loadtxt(path, dtype=np.int16, ndmin=2), 1000.0, ["EMG"], path)

    @cached_property
    def ecg(self):
        """4 channels of float64 at 250 Hz in physical units, with NaN for the 23 invalid samples."""
        path = DIRECTORY / "ecg" / "v102s.hea"
        signals = [line.split() for line in path.read_text().splitlines()[1:5]]
        gains = [float(signal[2].split("/")[0]) for signal in signals]
        # WFDB format 212 packs two 12-bit samples into three bytes; the middle one has both high nibbles.
        low, middle, high = np.fromfile(path.with_suffix(".dat"), np.uint8).reshape(-1, 3).astype(np.int32).T
        codes = np.stack([low | (middle & 0x0F) << 8, high | (middle & 0xF0) << 4], axis=1).reshape(-1, 4)
        codes = (codes ^ 0x800) - 0x800
        data = np.where(codes == -2048, np.nan, codes / gains)
        return Recording(data, 250.0, [signal[-1] for signal in signals], path)
