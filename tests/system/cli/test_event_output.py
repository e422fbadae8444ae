"""BrainVision, units and tables of events, read back by MNE, NumPy and the csv module."""

import csv
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

PEAKS = "threshold_crossing(threshold=2)"


def open_brainvision(path):
    import mne

    return mne.io.read_raw_brainvision(path, verbose="error")


@pytest.fixture
def export(tmp_path, noise):
    """A headset's export, with units, a gap and a column of markers."""
    times, markers = np.r_[0:250, 300:550] / 100, np.zeros(500)
    markers[[10, 100, 400]] = 2, 1, 2
    header = 'time,Fz,"A,B",EMG,Marker\ns,uV,µV,mV,-'
    table = np.c_[times, noise, markers]
    np.savetxt(tmp_path / "in.csv", table, delimiter=",", header=header, comments="", encoding="utf-8")
    return ["run", "in.csv"]


@pytest.mark.slow
def test_mne_opens_brainvision_with_labels_units_and_markers(private, tmp_path, export, noise):
    private(*export, "-p", "downsample(factor=2)", "-o", "clean.vhdr")
    raw = open_brainvision(tmp_path / "clean.vhdr")
    assert (raw.ch_names, raw.info["sfreq"]) == (["Fz", "A,B", "EMG"], 50)
    assert_allclose(raw.get_data().T, noise[::2] * [1e-6, 1e-6, 1e-3], rtol=1e-6)
    marks = [(mark["description"], round(mark["onset"] * 50)) for mark in raw.annotations]
    assert marks == [("Comment/2", 5), ("Comment/1", 50), ("New Segment/", 125), ("Comment/2", 200)]


@pytest.mark.slow
def test_a_real_brainvision_recording_survives_conversion(private, tmp_path, recordings):
    (path,) = (recordings.directory / "brainvision_markers").glob("*.vhdr")
    private("run", path, "-p", "", "-o", "copy.vhdr")
    original, copy = open_brainvision(path), open_brainvision(tmp_path / "copy.vhdr")
    assert copy.ch_names == original.ch_names
    assert_allclose(copy.get_data(), original.get_data(), rtol=1e-6)
    assert list(copy.annotations.description) == list(original.annotations.description)
    assert_allclose(copy.annotations.onset, original.annotations.onset)


def test_a_partial_brainvision_header_names_its_partial_companions(private, tmp_path, noise):
    words = [
        "-",
        "--dtype",
        "float64",
        "--channels",
        3,
        "--rate",
        100,
        "-p",
        "a = input | abs; b = input | abs",
    ]
    with private.start("run", *words, "-o", "a=out.vhdr", "-o", "b=-") as run:
        run.stdin.write(noise.tobytes())
        run.stdin.flush()
        assert all(run.stdout.readline() for _ in range(501))
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    assert_array_equal(private.read("out.partial.vhdr")["data"], np.abs(noise).astype("f4"))


def test_brainvision_refuses_what_it_cannot_hold(private, tmp_path, export):
    assert "steady rate" in private(*export, "-p", "spectrum", "-o", "out.vhdr", status=1).stderr
    assert "--unit" in private(*export, "-p", "pow(exponent=2)", "-o", "out.vhdr").stderr
    assert "is an input" in private("run", "out.vhdr", "-p", "", "-o", "out.VHDR", status=2).stderr


@pytest.mark.parametrize(
    ("words", "unit"),
    [
        (["-p", "butterworth_filter(order=2, cutoff=10)"], ["uV", "µV", "mV"]),
        (["-p", 'slicer(selection="0,2", axis=ch)'], ["uV", "mV"]),
        (["-p", "abs", "--select", "0:2"], "uV"),
        (["-p", "welch(window_dur=0.5)", "--select", "EMG"], "mV²/Hz"),
        (["-p", "pow(exponent=2)"], None),
        (["-p", "pow(exponent=2)", "--unit", "V²"], "V²"),
    ],
)
def test_npz_has_the_unit_where_it_is_known(private, tmp_path, export, words, unit):
    private(*export, *words, "-o", "out.npz")
    saved = np.load(tmp_path / "out.npz")
    assert (saved["unit"].tolist() if "unit" in saved else None) == unit


def test_a_table_holds_the_events_of_the_dense_output(private, tmp_path, noise):
    np.save(tmp_path / "in.npy", noise)
    words = ["run", "in.npy", "--rate", 100, "--labels", "a,=b,µµµ", "--chunk", 37, "-p", PEAKS]
    assert "--sparse table" in private(*words, "-o", "dense.npy").stderr
    dense = np.load(tmp_path / "dense.npy")
    rows, channels = np.nonzero(dense)
    assert len(rows) > 20
    for name in ["out.csv", "out.npz", "out.npy"]:
        assert "--sparse" not in private(*words, "--sparse", "table", "-o", name).stderr
    assert_allclose(np.load(tmp_path / "out.npy"), np.c_[rows / 100, channels, dense[rows, channels]])
    saved = np.load(tmp_path / "out.npz")
    assert_allclose(saved["time"], rows / 100)
    assert_array_equal(saved["channel"], np.array(["a", "=b", "µµµ"])[channels])
    assert_array_equal(saved["value"], dense[rows, channels])
    header, *lines = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["time", "channel", "value"]
    expected = [
        (row / 100, ["a", "'=b", "µµµ"][channel], 1) for row, channel in zip(rows, channels, strict=True)
    ]
    assert [(float(time), label, float(value)) for time, label, value in lines] == expected


def test_no_event_gives_a_table_with_its_header(private, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((50, 2)))
    done = private("run", "in.npy", "--rate", 100, "-p", PEAKS, "--sparse", "table")
    assert done.stdout == b"time,channel,value\n"
