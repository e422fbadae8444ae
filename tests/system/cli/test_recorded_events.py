"""The events that the readers find in a recording, against MNE, and tables of triggers."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.eeg_files import digital, write_brainvision, write_edf


def listed(info, key):
    return [event[key] for event in info["events"]]


def check_annotations(info, path):
    expected = mne.io.read_raw(path, verbose="error").annotations
    assert listed(info, "label") == list(expected.description) and len(expected) > 2
    assert_allclose(listed(info, "time"), expected.onset, atol=1e-6)
    assert_allclose(listed(info, "duration"), expected.duration, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["motor_imagery_edf/S001R04.edf", "brainvision_markers/test.vhdr"])
def test_public_annotations(axdsp, recordings, name):
    path = recordings.directory / name
    check_annotations(axdsp.json("info", path), path)
    if path.suffix == ".edf":
        check_annotations(axdsp.json("info", "-", stdin=path.read_bytes()), path)


@pytest.mark.parametrize("name", ["in.edf", "in.bdf"])
def test_annotations_in_any_record_and_order(axdsp, tmp_path, name):
    annotations = {
        0: "+3.5\x150.25\x14läte\x14\0+99\x14beyond the end\x14\0",
        3: "+0.75\x14one\x14two, 3\x14\0",
    }
    write_edf(tmp_path / name, {"Fz": digital(100)}, onsets=[0.25, 1.25, 2.25, 3.25], annotations=annotations)
    info = axdsp.json("info", name)
    check_annotations(info, tmp_path / name)
    assert "outside its samples are left out: 1" in info["notes"][0]


def test_annotations_after_a_pause_and_damaged_ones(axdsp, tmp_path):
    write_edf(
        tmp_path / "in.edf", {"Fz": digital(100)}, onsets=[0, 1, 7, 8], annotations={2: "+7.5\x14go\x14"}
    )
    assert listed(axdsp.json("info", "in.edf"), "time") == [7.5]
    write_edf(
        tmp_path / "in.edf", {"Fz": digital(100)}, onsets=[0, 1, 2, 3], annotations={2: "2.5s\x14go\x14"}
    )
    assert "record 3: an annotation does not begin" in axdsp("info", "in.edf", status=1).stderr
    assert len(axdsp.read("in.edf")["data"]) == 400


def check_status(axdsp, path):
    raw = mne.io.read_raw(path, verbose="error")
    expected = mne.find_events(raw, shortest_event=1, mask=0xFFFF, verbose="error")
    info = axdsp.json("info", path)
    assert_allclose(np.array(listed(info, "time")) * info["rate"], expected[:, 0])
    assert listed(info, "label") == list(map(str, expected[:, 2])) and len(expected) > 0
    return info


def test_a_status_channel(axdsp, tmp_path):
    codes = np.repeat(np.random.default_rng(5).choice([0, 0, 0, 1, 2, 300], 80), 5)
    codes[:3], codes[200:] = 7, codes[200:] | 1 << 20  # the high bits tell the amplifier's state
    write_edf(tmp_path / "in.bdf", {"Fz": digital(100), "Status": codes.reshape(4, 100)})
    assert "down to a lower code are no events" in check_status(axdsp, tmp_path / "in.bdf")["notes"][-1]


def test_a_public_status_channel(axdsp, recordings):
    check_status(axdsp, recordings["eeg_biosemi"].path)


def test_marker_columns(axdsp):
    rows = [
        ("2", ""),
        ("0", ""),
        ("", "eyes shut"),
        ("3", "eyes shut"),
        ("1.0", "2back"),
        ("1", ""),
        ("0", "2back"),
    ]
    text = "time,Cz,Marker,Event\n" + "".join(f"{10 + i / 10},0.5,{a},{b}\n" for i, (a, b) in enumerate(rows))
    info = axdsp.json("info", "-", stdin=text.encode())
    assert listed(info, "label") == ["2", "eyes shut", "3", "1", "2back", "2back"]
    assert_allclose(listed(info, "time"), [10, 10.2, 10.3, 10.4, 10.4, 10.6])


def first_samples(axdsp, tmp_path, name, table, *words):
    """Of the epochs that a table of triggers cuts, with their labels."""
    (tmp_path / "cues.txt").write_text(table)
    pipeline = "inputs eeg, cues; (eeg, cues) | sampler(buffer_dur=5, period=[0, 0.05])"
    axdsp("run", name, "--triggers", "cues.txt", "-p", pipeline, "-o", "out.npz", "--chunk", 50, *words)
    with np.load(tmp_path / "out.npz") as saved:
        return list(saved["data"][saved["trigger_row"], -1]), list(saved["trigger_value"])


def test_onsets_count_samples_across_a_pause_and_times_do_not(axdsp, tmp_path):
    markers = "Mk1=New Segment,,1,1,0,20200101100000000000\nMk2=New Segment,,501,1,0,20200101100002000000\n"
    write_brainvision(
        tmp_path, np.repeat(np.arange(2000, dtype="<i2"), 3), markers=markers + "Mk3=S,1,1001,1,0"
    )
    assert listed(axdsp.json("info", "in.vhdr"), "time") == [2, 3]
    for table in ["onset\tduration\n0.5\t0\n2\t0\n", "time\n0.5\n3\n"]:
        assert_array_equal(first_samples(axdsp, tmp_path, "in.vhdr", table)[0], [251, 1001])


@pytest.mark.parametrize(
    "table",
    [
        "Onset,Duration,Trial Type\n1,0,go\n",
        "time;TrialType;rt\n1;go;0,3\n",
        "time,hand\n1,go\n",
        "time,label\nms,-\n1000,go\n",
        "# MNE-Annotations\n# onset, duration, description\n1.0,0.0,go\n",
    ],
)
def test_the_labels_of_a_trigger_table(axdsp, tmp_path, table):
    np.save(tmp_path / "in.npy", np.zeros((300, 1)))
    assert first_samples(axdsp, tmp_path, "in.npy", table, "--rate", 100)[1] == ["go"]


def test_triggers_follow_the_rows_when_a_given_rate_is_not_quite_the_clocks(axdsp, tmp_path):
    times = 5000 + np.arange(20000) / 250.5
    np.savetxt(tmp_path / "in.csv", np.c_[times, np.arange(20000)], "%.6f", ",", header="time,x", comments="")
    table = f"time\n{times[19000] - 1e-3}\n"
    for words in [[], ["--rate", 250]]:
        assert first_samples(axdsp, tmp_path, "in.csv", table, *words)[0] == [19000]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ('Onset (ms),Condition\n1500,left\n2500,"5"" bar"\n', ""),
        ('rt|trial\xa0type|Onset Time\n1|left|1.5\n1|5" bar|2.5\n', ""),
        ('onset_s\ttrial_type\tvalue\n1.5\tleft\t1\n2.5\t5" bar\t2\n', "the first gives the labels"),
    ],
)
def test_trigger_tables_as_people_write_them(private, tmp_path, text, note):
    np.save(tmp_path / "in.npy", np.arange(300.0)[:, None])
    (tmp_path / "events.txt").write_text(text)
    words = ["run", "in.npy", "--rate", 100, "--triggers", "events.txt", "-o", "out.npz", "-p"]
    told = private(*words, "inputs eeg, events; (eeg, events) | epochs(start=0, end=0.01)").stderr
    result = np.load(tmp_path / "out.npz")
    assert list(result["data"][:, 0, 0]) == [150, 250] and list(result["label"]) == ["left", '5" bar']
    assert note in told if note else "note" not in told
