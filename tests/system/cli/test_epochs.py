"""From a recording to an answer: finishing, events, epochs and averages, beside SciPy and MNE."""

import csv
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from support import released

FILTFILT = "filtfilt(order=4, cuton=1, cutoff=30)"
CUT = "inputs eeg, events; (eeg, events) | epochs(start=-0.1, end=0.2)"
ROWS, CODES = np.array([50, 100, 180, 300, 420]), np.array([2, 10, 2, 3, 10])


@pytest.fixture
def task(tmp_path, noise):
    markers = np.zeros(500)
    markers[ROWS] = CODES
    np.savetxt(tmp_path / "in.csv", np.c_[noise, markers], delimiter=",", header="a,b,c,Marker", comments="")
    return ["run", "in.csv", "--rate", 100]


def epochs_of(noise, rows):
    return np.stack([noise[row - 10 : row + 21] for row in rows])


def drawing(path):
    root = ElementTree.parse(path).getroot()
    lines = [re.findall(r"[ML]([\d.]+) ([\d.]+)", line.get("d")) for line in root.findall("{*}path")]
    return [text.text for text in root.findall("{*}text")], [np.array(line, float) for line in lines]


@pytest.mark.parametrize("way", ["private", "axdsp"])
def test_a_run_finishes_unless_it_saves_its_state(request, tmp_path, noise, way):
    program = request.getfixturevalue(way)
    np.save(tmp_path / "in.npy", noise)
    np.save(tmp_path / "none.npy", noise[:0])
    words = ["--rate", 100, "-p", FILTFILT]
    assert program.json("run", "in.npy", *words, "-o", "all.npy")["finished"]
    expected = signal.sosfiltfilt(signal.butter(4, [1, 30], "bandpass", fs=100, output="sos"), noise, axis=0)
    assert_allclose(np.load(tmp_path / "all.npy"), expected, atol=1e-5)
    assert not program.json("run", "in.npy", *words, "-o", "a.npy", "--save-state", "state")["finished"]
    program("run", "none.npy", *words, "-o", "b.npy", "--load-state", "state")
    first, rest = np.load(tmp_path / "a.npy"), np.load(tmp_path / "b.npy")
    assert len(rest) > 0
    assert_array_equal(np.r_[first, rest], np.load(tmp_path / "all.npy"))


@pytest.mark.parametrize("way", ["private", "axdsp"])
@pytest.mark.parametrize("cause", ["labels", "gap"])
def test_a_reset_in_mid_run_loses_no_held_row(request, tmp_path, noise, way, cause):
    for name, start, header in [
        ("a.csv", 0, "time,a,b,c"),
        ("b.csv", 9, "time,a,b," + "cx"[cause == "labels"]),
    ]:
        table = np.c_[start + np.arange(500) / 100, noise]
        np.savetxt(tmp_path / name, table, delimiter=",", header=header, comments="")
    words = [
        "-p",
        FILTFILT + " | downsample(factor=2)",
        "-o",
        "out.npy",
        *["--gap-tolerance", 1] * (cause == "gap"),
    ]
    summary = request.getfixturevalue(way).json("run", "a.csv", "b.csv", *words)
    assert summary["resets"][0]["reason"] == cause
    alone = signal.sosfiltfilt(signal.butter(4, [1, 30], "bandpass", fs=100, output="sos"), noise, axis=0)[
        ::2
    ]
    written = np.concatenate([np.load(tmp_path / part["file"]) for part in summary["outputs"]])
    assert_allclose(written, np.r_[alone, alone], atol=1e-5)


def test_rows_that_a_reset_does_not_touch_are_written_once(private, tmp_path, noise):
    for name, header in [("a.csv", "a,b,c"), ("b.csv", "a,b,x")]:
        np.savetxt(tmp_path / name, noise, delimiter=",", header=header, comments="")
    text = f"every = input | {FILTFILT}; first = input | slicer(selection=a, axis=ch) | {FILTFILT}"
    summary = private.json("run", "a.csv", "b.csv", "--rate", 100, "-p", text)
    assert [part["rows"] for part in summary["outputs"]] == [500, 500, 1000]


def test_averages_of_files_with_other_channels_go_to_their_own_parts(private, tmp_path, task):
    (tmp_path / "other.csv").write_text((tmp_path / "in.csv").read_text().replace("a,b,c", "a,b,x"))
    private(*task, "other.csv", "--events", "-p", CUT + " | average", "-o", "out.npz")
    first, second = np.load(tmp_path / "out.npz"), np.load(tmp_path / "out.part2.npz")
    assert first["count"].sum() == len(ROWS)
    assert_array_equal(first["data"], second["data"])


@pytest.mark.parametrize("chunk", [[], ["--chunk", 7], ["--chunk", 400]])
def test_epochs_carry_their_labels_and_times(private, tmp_path, task, noise, chunk):
    private(*task, "--events", "-p", CUT, "-o", "out.npz", *chunk)
    saved = np.load(tmp_path / "out.npz")
    assert list(saved["dims"]) == ["epoch", "time", "ch"] and list(saved["label"]) == list(map(str, CODES))
    assert_array_equal(saved["data"], epochs_of(noise, ROWS))
    assert_allclose(saved["epoch"], ROWS / 100)
    assert_allclose(saved["time"], np.arange(-10, 21) / 100, atol=1e-12)


def test_events_of_a_later_file_follow_on(private, tmp_path, task):
    private(*task, "in.csv", "--start", 60, "--events", "-p", CUT, "-o", "out.npz")
    assert_allclose(np.load(tmp_path / "out.npz")["epoch"], 60 + np.r_[ROWS, 500 + ROWS] / 100)


def test_averages_and_their_errors_as_npz_csv_and_a_plot(private, tmp_path, task, noise):
    text = CUT.replace("; ", "; mean, error = ") + " | average"
    words = [*task, "--only-events", "2,1?", "-p", text]
    private(*words, "-o", "mean=mean.csv", "-o", "out.npz", "--plot", "out.svg")
    groups = {code: epochs_of(noise, ROWS[code == CODES]) for code in (10, 2)}
    error = np.load(tmp_path / "out.error.npz")
    assert sorted(error["label"]) == ["10", "2"] and list(error["count"]) == [2, 2]
    assert_allclose(error["data"], [groups[int(label)].std(0) / 2**0.5 for label in error["label"]])
    header, *lines = csv.reader((tmp_path / "mean.csv").read_text().splitlines())
    assert header == ["label", "count", "time", "a", "b", "c"]
    table = np.array(lines, float)
    for code, group in groups.items():
        assert_allclose(
            table[table[:, 0] == code, 2:], np.c_[np.arange(-10, 21) / 100, group.mean(0)], atol=1e-12
        )
    texts, lines = drawing(tmp_path / "out.svg")
    assert {"2 (n = 2)", "10 (n = 2)", "a", "time (s)"} <= set(texts)
    assert np.corrcoef(lines[3][:, 1], groups[2].mean(0)[:, 0])[0, 1] < -0.999


def test_events_that_match_nothing_are_noted(private, tmp_path, task, noise):
    told = private(*task, "--only-events", "3,left", "-p", CUT, "-o", "out.npy").stderr
    assert 'no event matches "left"; its labels include "2", "10", "3"' in told
    assert "cannot hold each row's label" in told
    np.save(tmp_path / "plain.npy", noise)
    assert "has no events" in private("run", "plain.npy", "--rate", 100, "--events", "-p", CUT).stderr
    assert "input of their own" in private(*task, "--events", "-p", "abs", status=2).stderr


def test_triggers_are_written_as_a_table_that_can_be_fed_back(private, tmp_path, task, noise):
    private(*task, "--select", "Marker", "-p", "find_triggers", "-o", "cues.csv", "--plot", "out.svg")
    assert (tmp_path / "cues.csv").read_text().splitlines()[:2] == ["time,value", "0.5,2"]
    private(*task, "--triggers", "cues.csv", "-p", CUT, "-o", "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), epochs_of(noise, ROWS))


def test_check_says_that_a_stage_gives_triggers(private):
    assert b"gives: triggers" in private("check", "--rate", 100, "-p", "find_triggers").stdout


def test_a_spectrum_is_scipys_and_is_drawn_as_lines(private, tmp_path, task, noise):
    private(*task, "-p", "welch(window_dur=1)", "-o", "out.npz", "--plot", "out.svg")
    frequencies, density = signal.welch(noise, 100, nperseg=100, axis=0)
    saved = np.load(tmp_path / "out.npz")
    assert_allclose(saved["freq"], frequencies)
    assert_allclose(saved["data"], [density], rtol=1e-9)
    texts, lines = drawing(tmp_path / "out.svg")
    assert "freq (Hz)" in texts
    assert_array_equal(np.argsort(density[:, 2])[-3:], np.argsort(-lines[-1][:, 1])[-3:])


@pytest.mark.slow
def test_the_evoked_response_of_a_real_recording_is_mnes(private, tmp_path, recordings):
    import mne

    path = recordings.directory / "motor_imagery_edf" / "S001R04.edf"
    text = (
        f"inputs eeg, events; clean = eeg | {FILTFILT};"
        " (clean, events) | epochs(start=-0.2, end=0.8, baseline=[-0.2, 0]) | average"
    )
    private("run", path, "--events", "-o", "erp.npz", "--plot", "erp.svg", "-p", text)
    saved = np.load(tmp_path / "erp.npz")
    with mne.use_log_level("error"):
        raw = mne.io.read_raw_edf(path, preload=True)
        sections = signal.butter(4, [1, 30], "bandpass", fs=160, output="sos")
        raw.apply_function(lambda wave: signal.sosfiltfilt(sections, wave))
        epochs = mne.Epochs(raw, *mne.events_from_annotations(raw), tmin=-0.2, tmax=0.8, baseline=(-0.2, 0))
        averages = [epochs[label].average() for label in ["T0", "T1", "T2"]]
    assert list(saved["label"]) == ["T0", "T1", "T2"] and list(saved["ch"]) == raw.ch_names
    assert list(saved["count"]) == [average.nave for average in averages]
    assert_allclose(saved["time"], averages[0].times, atol=1e-12)
    assert_allclose(saved["data"], [1e6 * average.data.T for average in averages], atol=1e-3)


@pytest.mark.slow
def test_against_the_released_server_a_run_says_what_it_could_not_do(private, start_server, tmp_path, noise):
    released.build()
    np.save(tmp_path / "in.npy", noise)
    (tmp_path / "cues.txt").write_text("onset\n-3\n1\n2\n4.9\n")
    text = "inputs eeg, cues; (eeg, cues) | sampler(buffer_dur=1, period=[-0.1, 0.2])"
    words = ["--triggers", "cues.txt", "-p", text, "--server", start_server(program=released.SERVER).url]
    summary = private.json("run", "in.npy", "--rate", 100, *words)
    notes = {notice["kind"]: notice["message"] for notice in summary["notices"]}
    assert not summary["finished"] and "missing from the end" in notes["unfinished"]
    assert re.search("1 of 4 triggers gave neither .* at 4.9 s", notes["trigger_unanswered"])
