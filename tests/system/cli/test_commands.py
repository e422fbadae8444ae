"""check, processors, demo, bench and health, and how the program explains itself."""

import re
import shutil
import socket
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from support.metrics import ADMIN, wait_for_metric
from support.paths import BUILD_DIR, CLI, ROOT
from support.raw import RawClient
from support.traffic import open_session


def test_check_states_layouts_coefficients_and_delay(axdsp, tmp_path, noise):
    text = "butterworth_filter(order=4, cutoff=10) | downsample(factor=4)"
    first, second = axdsp.json("check", "--rate", 100, "--channels", 3, "-p", text)["stages"]
    expected = signal.butter(4, 10, fs=100)
    assert_allclose(signal.sos2tf(first["facts"]["sos"]), expected, atol=1e-12)
    assert first["delay"] > 0
    assert second["outputs"] == [
        {"dtype": "float32", "dims": ["time", "ch"], "shape": [None, 3], "chunk_dim": "time", "rate": 25}
    ]
    np.save(tmp_path / "in.npy", noise)
    printed = axdsp("check", "in.npy", "--rate", 100, "-p", text).stdout.decode()
    assert "output: float64 (time, ch 3) at 25 Hz" in printed and "sos: float64[2 x 6]" in printed
    assert "well formed" in axdsp("check", "-p", text).stdout.decode()
    assert "cutoff" in axdsp("check", "--rate", 15, "-p", text, status=1).stderr
    assert "butterworth_filter" in axdsp("check", "-p", "buterworth_filter", status=1).stderr


def test_processors(axdsp):
    assert re.search(r"\n  downsample +\w", axdsp("processors").stdout.decode())
    assert "cuton=none" in axdsp("processors", "butterworth_filter").stdout.decode()
    assert "downsample" in axdsp("processors", "downsampel", status=1).stderr


def test_the_processor_reference_is_current(axdsp):
    current = axdsp("processors", "--markdown").stdout
    stale = current != (ROOT / "docs" / "processors.md").read_bytes()
    assert not stale, "run: build/client/cli/axdsp processors --markdown > docs/processors.md"


def test_demo(private):
    printed = private("demo").stdout.decode()
    assert 'reset at 1.000 s: filtered (labels): ch[0] "armA-1" became "armB-1"' in printed
    assert "all 12800 values" in printed and "Round trip" in printed


@pytest.mark.parametrize("mode", ["back-to-back", "pipelined", "paced"])
def test_bench(axdsp, mode):
    report = axdsp.json(
        "bench", "-p", "abs", "--mode", mode, "--count", 100, "--channels", 8, "--dtype", "int16"
    )
    trips = report["round_trip_us"]
    assert (report["mode"], report["requests"], report["chunk_bytes"]) == (mode, 100, 30 * 8 * 2)
    assert 0 < report["compute_us"]["min"] < trips["min"] <= trips["median"] <= trips["p99"] <= trips["p99.9"]
    assert report["chunks_per_second"] == pytest.approx(100 / report["elapsed_seconds"])
    bins = report["histogram"]
    assert sum(each["count"] for each in bins) == 100
    assert bins[0]["from_us"] <= trips["min"] < bins[0]["to_us"]
    assert bins[-1]["from_us"] <= trips["max"] < bins[-1]["to_us"]
    assert mode != "paced" or report["elapsed_seconds"] >= 0.099


def test_bench_prints_a_histogram_while_it_spins(axdsp):
    printed = axdsp("bench", "--count", 50, "--channels", 8, "--spin", 0.0002).stdout.decode()
    counts = re.findall(r" to +[\d.]+ +(\d+) +([\d.]+)%  #+$", printed, re.M)
    assert sum(int(count) for count, _ in counts) == 50 and counts[-1][1] == "100.000"


def test_run_check_and_processors_need_no_server_but_the_demo_does(private, tmp_path, noise):
    np.save(tmp_path / "in.npy", noise)
    private.env["AXDSP_SERVER_PROGRAM"] = str(tmp_path / "absent")
    assert_allclose(private.read("in.npy", "--rate", 100)["data"], noise)
    private("check", "--rate", 100, "-p", "abs")
    private("processors", "abs")
    assert "absent" in private("demo", status=1).stderr


@pytest.mark.parametrize(
    "command", [["check", "--rate", 100], ["bench", "--count", 1]], ids=["embedded", "private"]
)
def test_limits_can_be_set(private, command):
    words = [*command, "-p", "abs | abs | abs", "--limit"]
    assert "the limit is 2" in private(*words, "max-stages=2", status=1).stderr
    private(*words, "max-stages=3", "--limit", "max-session-memory=1.5GiB")
    assert "NAME=NUMBER" in private(*words, "max-stages=many", status=2).stderr


def test_info_lists_channels_gaps_and_events(private, tmp_path, noise):
    times, markers = np.r_[0:250, 300:550] / 100, np.zeros(500)
    markers[[10, 100, 400]] = 2, 1, 2
    header = "time,Fz,Cz,\x1b[2J,Marker"
    np.savetxt(tmp_path / "in.csv", np.c_[times, noise, markers], delimiter=",", header=header, comments="")
    facts = private.json("info", "in.csv")
    assert (facts["rate"], facts["rows"], facts["seconds"]) == (100, 500, 5)
    assert [channel["label"] for channel in facts["channels"]][:2] == ["Fz", "Cz"]
    assert facts["gaps"] == [pytest.approx({"time": 3, "jump": 0.5})]
    assert [event["time"] for event in facts["events"]] == pytest.approx([0.1, 1, 4.5])
    assert facts["event_labels"] == {"2": 2, "1": 1}
    printed = private("info", "in.csv").stdout.decode()
    assert "at 3.000 s, time jumps by +0.5 s" in printed and "Fz, Cz" in printed and "\x1b" not in printed


def test_health(private, start_server):
    server = start_server()
    assert private("health", "--server", server.url, "--timeout", 60).stdout.startswith(b"serving")
    assert private.json("health", "--server", server.url, "--timeout", 60)["server"]["workers"] >= 1
    absent = f"ipc://{private.folder}/nobody"
    assert "nobody" in private("health", "--server", absent, "--timeout", 0.2, status=1).stderr


def test_health_by_the_admin_port_follows_a_drain(private, start_server):
    server = start_server(*ADMIN)
    private.env["AXDSP_ADMIN"] = server.admin_url.removeprefix("http://")
    assert private("health", "--timeout", 60).stdout == b"serving\n"
    assert b"workers" in private("health", "--server", server.url, "--timeout", 60).stdout
    with RawClient(server.url) as client:
        open_session(client)
        server.drain()
        wait_for_metric(server, "axdsp_ready", 0)
        assert "/readyz gave 503" in private("health", "--timeout", 60, status=1).stderr


def test_health_by_an_admin_port_that_is_not_one(private):
    assert "HOST:PORT" in private("health", "--admin", "7421", status=1).stderr
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        command = ["health", "--admin", f"127.0.0.1:{port.getsockname()[1]}", "--timeout"]
        assert "refused" in private(*command, 60, status=1).stderr
        port.listen()
        with private.start(*command, 60) as asking, port.accept()[0] as peer:
            peer.sendall(b"220 of another protocol\r\n\r\n")
            assert (asking.communicate()[0], asking.returncode) == (b"", 1)
        assert "Timed out" in private(*command, 0.05, status=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "a command is needed"),
        (["rnu"], 'did you mean "run"'),
        (["run", "x", "--chunck", "4"], "did you mean --chunk"),
        (["run", "x", "--chunk", "4.5"], "--chunk takes a whole number"),
        (["run", "x", "--rate=nan"], "--rate takes a number"),
        (["run", "x", "--rate"], "--rate needs a value"),
        (["run", "x", "--rate", "1", "--rate", "2"], "given twice"),
        (["run", "x", "--non-finite", "drop"], "pass|hold|reject"),
        (["run", "x"], "needs a pipeline"),
        (["run", "-pabs"], "needs a recording"),
        (["run", "x", "-p", "abs", "--server", "localhost"], "takes a URL"),
        (["demo", "extra"], "one argument too many"),
    ],
)
def test_usage_errors(private, words, message):
    done = private(*words, status=2)
    assert message in done.stderr and "--help" in done.stderr and done.stdout == b""


def options_of(program, command):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", program(command, "--help").stdout.decode(), re.M)


def test_every_command_has_help_and_a_sound_manual_page(private):
    assert re.fullmatch(rb"axdsp \d+\.\d+\.\d+\n", private("--version").stdout)
    commands = re.findall(r"^  ([a-z][\w-]*)  ", private("--help").stdout.decode(), re.M)
    assert {"run", "check", "processors", "demo", "bench", "health"} <= set(commands)
    pages = [BUILD_DIR / "server" / "axdsp-server.1", CLI.with_name("axdsp.1")]
    for command in commands:
        assert b"Examples:" in private(command, "--help").stdout
        pages.append(CLI.with_name(f"axdsp-{command}.1"))
        source = pages[-1].read_text().replace("\\-", "-")
        assert all(option in source for option in options_of(private, command))
    if not shutil.which("groff"):
        pytest.skip("groff is not installed, so the pages were not typeset")
    for page in pages:
        assert (
            subprocess.run(["groff", "-man", "-ww", "-z", "-Tutf8", page], capture_output=True).stderr == b""
        )


def test_the_manual_names_every_option_of_run(private):
    manual = "".join(
        (ROOT / "docs" / name).read_text()
        for name in ["command-line.md", "file-formats.md", "output-files.md"]
    )
    assert [
        option for option in options_of(private, "run") if not re.search(rf"{option}\b(?!-)", manual)
    ] == []
