"""The writers, and how a run ends: whole files or none, whatever happens."""

import csv
import io
import os
import resource
import signal
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RAW = ["-", "--dtype", "float64", "--channels", 3, "--rate", 100]


@pytest.fixture
def source(tmp_path, noise):
    np.save(tmp_path / "in.npy", noise)
    return ["run", "in.npy", "--rate", 100]


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("code", ["f4", "f8", "i8", "u8", "c8"])
def test_every_format_holds_the_exact_values(axdsp, tmp_path, noise, code):
    values = (np.abs(noise) * (1e18 if code[0] in "iu" else 1 + 2j if code[0] == "c" else 1)).astype(code)
    np.save(tmp_path / "in.npy", values)
    for name in ["out.npy", "out.npz", "out.raw", "out.csv", "out.tsv"]:
        axdsp("run", "in.npy", "--rate", 100, "--chunk", 33, "-p", "", "-o", name)
    assert_array_equal(np.load(tmp_path / "out.npy"), values, strict=True)
    assert_array_equal(np.load(tmp_path / "out.npz")["data"], values, strict=True)
    assert zipfile.ZipFile(tmp_path / "out.npz").testzip() is None
    assert (tmp_path / "out.raw").read_bytes() == values.tobytes()
    for name, separator in [("out.csv", ","), ("out.tsv", "\t")]:
        cells = np.loadtxt(tmp_path / name, str, delimiter=separator, skiprows=1)
        assert_array_equal(cells[:, 0].astype("f8"), np.arange(500) / 100)
        assert_array_equal(cells[:, 1:].astype(values.real.dtype).view(code), values)


def test_npz_and_csv_carry_the_axes(axdsp, tmp_path, source):
    words = [
        *source,
        "--labels",
        "Fz,Cz,µ𝛼",
        "-p",
        "window(newaxis=win, window_dur=1, window_shift=1) | spectrum(axis=time)",
    ]
    axdsp(*words, "-o", "out.npz")
    archive = np.load(tmp_path / "out.npz")
    assert list(archive["dims"]) == ["win", "freq", "ch"] and list(archive["units"]) == ["s", "Hz", ""]
    assert list(archive["ch"]) == ["Fz", "Cz", "µ𝛼"] and archive["rate"] == 1
    assert_allclose(archive["freq"], np.arange(51))
    assert_allclose(np.diff(archive["win"]), 1)
    header, *rows = csv.reader(io.StringIO(axdsp(*words).stdout.decode()))
    assert header[:5] == ["win", "0 Hz/Fz", "0 Hz/Cz", "0 Hz/µ𝛼", "1 Hz/Fz"]
    assert_array_equal(np.array(rows, float)[:, 1:], archive["data"].reshape(len(rows), -1))


def test_labels_stay_text_in_a_spreadsheet_and_come_back(axdsp, tmp_path):
    labels = ["=1+1", "@SUM(A1)", "-x", "+y", 'a,"b"']
    with open(tmp_path / "in.csv", "w", newline="") as file:
        csv.writer(file).writerows([labels, *np.eye(5)])
    axdsp("run", "in.csv", "--rate", 10, "-p", "", "-o", "out.csv")
    header = next(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert header == ["time", "'=1+1", "'@SUM(A1)", "'-x", "'+y", 'a,"b"']
    again = axdsp.read("out.csv")
    assert list(again["ch"]) == labels and again["rate"] == 10


def test_standard_output_takes_any_format(axdsp, source, noise):
    words = [*source, "-p", "", "-o", "-", "--output-format"]
    assert_array_equal(np.load(io.BytesIO(axdsp(*words, "npy").stdout)), noise)
    assert_array_equal(np.load(io.BytesIO(axdsp(*words, "npz").stdout))["data"], noise)
    assert axdsp(*words, "raw").stdout == noise.tobytes()


def test_each_output_has_a_file(axdsp, tmp_path, source, noise):
    words = [*source, "-p", "size = input | abs\nfew = input | downsample(factor=5)"]
    axdsp(*words, "-o", "out.npy")
    assert_array_equal(np.load(tmp_path / "out.size.npy"), np.abs(noise))
    assert_array_equal(np.load(tmp_path / "out.few.npy"), noise[::5])
    axdsp(*words, "-o", "few=few.raw")
    assert listing(tmp_path) == ["few.raw", "in.npy", "out.few.npy", "out.size.npy"]
    assert "two results" in axdsp(*words, "-o", "few=x.npy", "-o", "size=./x.npy", status=2).stderr
    assert "it has size, few" in axdsp(*words, "-o", "many=x.npy", status=2).stderr


def test_a_new_layout_starts_a_new_file(axdsp, tmp_path, noise):
    np.save(tmp_path / "a.npy", noise)
    np.save(tmp_path / "b.npy", noise[:, :2])
    words = ["run", "a.npy", "a.npy", "b.npy", "--rate", 100, "-p", "abs"]
    summary = axdsp.json(*words, "-o", "out.npy")
    parts = [(part["file"], part["rows"], part["start"]) for part in summary["outputs"]]
    assert parts == [("out.npy", 1000, 0), ("out.part2.npy", 500, 10)]
    assert_array_equal(np.load(tmp_path / "out.npy"), np.abs(np.r_[noise, noise]))
    assert_array_equal(np.load(tmp_path / "out.part2.npy"), np.abs(noise[:, :2]))
    assert "layout changed" in axdsp(*words, "-o", "-", status=1).stderr


def test_no_rows_give_an_empty_array_and_a_note(axdsp, tmp_path, source):
    done = axdsp(*source, "-p", "binned_aggregate(bin_duration=60)", "-o", "out.npy")
    assert np.load(tmp_path / "out.npy").shape == (0, 3)
    assert "no row came out" in done.stderr


def test_an_input_is_never_overwritten(axdsp, tmp_path, source):
    before = (tmp_path / "in.npy").read_bytes()
    (tmp_path / "soft.npy").symlink_to("in.npy")
    os.link(tmp_path / "in.npy", tmp_path / "hard.npy")
    (tmp_path / "chain.txt").write_text("abs")
    for words in [
        ["-o", "./in.npy"],
        ["-o", "soft.npy"],
        ["-o", "hard.npy"],
        ["--save-state", "in.npy"],
        ["-o", "chain.txt"],
    ]:
        assert "is an input" in axdsp(*source, "-f", "chain.txt", *words, status=2).stderr
    assert (tmp_path / "in.npy").read_bytes() == before


def test_replacing_a_file_keeps_its_links_and_mode(axdsp, tmp_path, source, noise):
    (tmp_path / "real.npy").touch(0o640)
    (tmp_path / "link.npy").symlink_to("real.npy")
    axdsp(*source, "-p", "", "-o", "link.npy")
    assert (tmp_path / "link.npy").is_symlink() and (tmp_path / "real.npy").stat().st_mode & 0o777 == 0o640
    assert_array_equal(np.load(tmp_path / "real.npy"), noise)


@pytest.mark.parametrize("name", ["out.npy", "out.npz", "out.csv"])
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(axdsp, tmp_path, source, name):
    (tmp_path / name).write_text("old")
    done = axdsp(
        *source,
        "-p",
        "",
        "-o",
        name,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert f"{name}: cannot write" in done.stderr
    assert listing(tmp_path) == ["in.npy", name] and (tmp_path / name).read_text() == "old"


@pytest.mark.parametrize("name", ["out.npy", "out.npz"])
def test_a_large_file_is_read_and_written_beside_the_work(private, tmp_path, name):
    """Large enough for several turns of the buffers on both sides."""
    values = np.random.default_rng(3).standard_normal((41_000, 97), "f4")
    np.save(tmp_path / "in.npy", values)
    words = ["run", "in.npy", "--rate", 100, "-p", "abs", "-o"]
    private(*words, name)
    saved = np.load(tmp_path / name)
    assert_array_equal(saved["data"] if name == "out.npz" else saved, np.abs(values))
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (7 << 20, 7 << 20))  # noqa: E731
    assert "cannot write" in private(*words, "big." + name, status=1, preexec_fn=limit).stderr
    assert listing(tmp_path) == ["in.npy", name]


def test_a_full_disk_and_a_missing_folder(axdsp, source):
    assert "No space left" in axdsp(*source, "-p", "", "-o", "/dev/full", status=1).stderr
    assert "gone/out.npy: cannot create" in axdsp(*source, "-p", "", "-o", "gone/out.npy", status=1).stderr


def test_a_closed_pipe_ends_the_run_quietly(axdsp, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((200_000, 3)))
    with axdsp.start("run", "in.npy", "--rate", 100, "-p", "abs") as run:
        assert run.stdout.readline() == b"time,ch0,ch1,ch2\n"
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 141)


def start_live(program, noise, **options):
    """A run that has answered all of `noise` on standard output, and waits for more."""
    words = [
        "-p",
        "a = input | abs\nb = input | abs",
        "-o",
        "a=out.npy",
        "-o",
        "b=-",
        "--output-format",
        "raw",
    ]
    run = program.start("run", *RAW, *words, **options)
    run.stdin.write(noise.tobytes())
    run.stdin.flush()
    assert run.stdout.read(noise.nbytes) == np.abs(noise).tobytes()
    return run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_saves_the_work_beside_an_older_result(private, tmp_path, noise, number):
    (tmp_path / "out.npy").write_text("old")
    with start_live(private, noise, start_new_session=True) as run:
        os.killpg(run.pid, number)  # a terminal signals the whole group
        assert run.wait() == 128 + number
        assert b"out.partial.npy" in run.stderr.read()
    assert (tmp_path / "out.npy").read_text() == "old"
    assert (tmp_path / "out.partial.npy").read_bytes() == np.abs(noise).tobytes()


def test_a_signal_that_arrives_twice_as_from_timeout_keeps_the_partial_file(private, tmp_path):
    """The run is held up by a full pipe, so that the second signal finds it still at work."""
    np.save(tmp_path / "in.npy", np.ones((100_000, 3)))
    words = ["-p", "a = input | abs; b = input | abs", "-o", "a=out.npy", "-o", "b=-"]
    with private.start("run", "in.npy", "--rate", 100, *words) as run:
        run.stdout.readline()
        for _ in range(2):
            run.terminate()
            while "ShdPnd:\t0000000000000000" not in Path(f"/proc/{run.pid}/status").read_text():
                time.sleep(0.001)
        run.communicate()
    assert run.returncode == 143 and len(np.load(tmp_path / "out.partial.npy")) > 0


@pytest.mark.parametrize("words", [[], ["-o", "-"], ["-o", "/dev/stdout"], ["-o", "out.npy", "--json"]])
def test_a_closed_standard_output_is_an_error(axdsp, source, words):
    told = axdsp(*source, "-p", "abs", *words, status=1, preexec_fn=lambda: os.close(1)).stderr
    assert "cannot write: Bad file descriptor" in told


def test_closed_standard_streams_are_not_reused(axdsp, tmp_path, source, noise):
    axdsp(*source, "-p", "", "-o", "out.raw", preexec_fn=lambda: os.closerange(0, 3))
    assert (tmp_path / "out.raw").read_bytes() == noise.tobytes()
    assert (
        "Bad file descriptor" in axdsp("run", *RAW, "-p", "", status=1, preexec_fn=lambda: os.close(0)).stderr
    )


def test_a_killed_run_leaves_no_output(axdsp, tmp_path, noise):
    with start_live(axdsp, noise) as run:
        assert not (tmp_path / "out.npy").exists()
        run.kill()
    assert not (tmp_path / "out.npy").exists()


@pytest.mark.parametrize(("stages", "rows"), [("", 50), (" | spectrum", 1)])
def test_epochs_are_written_with_their_triggers(axdsp, tmp_path, source, stages, rows):
    (tmp_path / "cues.tsv").write_text("onset\tvalue\n1\tleft, µ\n1.25\t=1+1\n3\tright\n9\tlate\n")
    text = "inputs signal, cues; (signal, cues) | sampler(buffer_dur=1, period=[0, 0.5])" + stages
    for name in ["out.npz", "out.csv"]:
        axdsp(*source, "--triggers", "cues.tsv", "-p", text, "-o", name)
    saved = np.load(tmp_path / "out.npz")
    assert list(saved["trigger_time"]) == [1, 1.25, 3]
    assert list(saved["trigger_value"]) == ["left, µ", "=1+1", "right"]
    assert list(saved["trigger_row"]) == [0, rows, 2 * rows]
    table = csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text()))
    expected = [("1.0", "left, µ")] * rows + [("1.25", "'=1+1")] * rows + [("3.0", "right")] * rows
    assert [(row["trigger_time"], row["trigger_value"]) for row in table] == expected


@pytest.mark.parametrize(("setting", "written"), [("none", ""), ("7", "7"), ("[1, 2.5]", "[1,2.5]")])
def test_a_trigger_value_that_is_no_text(axdsp, tmp_path, source, setting, written):
    (tmp_path / "cues.tsv").write_text("onset\n1\n")
    text = f"inputs signal, cues; (signal, cues) | sampler(buffer_dur=1, period=[0, 0.5], value={setting})"
    axdsp(*source, "--triggers", "cues.tsv", "-p", text, "-o", "out.npz")
    assert list(np.load(tmp_path / "out.npz")["trigger_value"]) == [written]


def test_a_part_that_an_earlier_run_left_gets_a_note_and_stays(axdsp, tmp_path, noise):
    np.save(tmp_path / "a.npy", noise)
    np.save(tmp_path / "b.npy", noise[:, :2])
    words = ["--rate", 100, "-p", "", "-o", "out.csv"]
    for _ in range(2):
        assert "not from this run" not in axdsp("run", "a.npy", "b.npy", "a.npy", *words).stderr
    assert "out.part3.csv is not from this run" in axdsp("run", "a.npy", "b.npy", *words).stderr
    assert "out.part2.csv is not from this run" in axdsp("run", "a.npy", *words).stderr
    assert {"out.part2.csv", "out.part3.csv"} <= set(listing(tmp_path))
