"""One session on several threads. The registry's tests cut every stage's work; here it is really heavy."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import axdsp
from support.paths import CLI
from support.probes import RATE, channel_map, write_spikeglx
from support.processes import helpers, is_asleep
from support.server import wait_until
from support.whole import run_whole

TABLE = channel_map(200, shanks=2)
SAMPLES = np.random.default_rng(0).integers(-300, 300, (5000, 200), np.int16)
WEIGHTS = np.random.default_rng(1).standard_normal((200, 150))
FIRST_CHAIN = "filtfilt(order=5, cuton=300) | phase_shift | common_rereference(mode=median)"
MEDIAN = "common_rereference(mode=median)"
HEAVY = axdsp.AxisArray.from_samples(SAMPLES, RATE)


def status(task, field):
    return dict(line.split(":\t") for line in (task / "status").read_text().splitlines() if ":\t" in line)[
        field
    ]


@pytest.mark.parametrize(
    "pipeline",
    [
        FIRST_CHAIN,
        "spatial_highpass(agc_dur=0.02) | detect_peaks(threshold=1.2, noise_dur=0.05)",
        "butterworth_zero_phase(order=4, cuton=300) | common_rereference(radius=[20, 60])",
        "fir_filter(order=31, cutoff=3000) | affine_transform(weights=w)",
    ],
)
def test_the_bits_are_the_same_at_any_number(pipeline):
    arrays = {"w": WEIGHTS} if "=w" in pipeline else None
    one, *several = (
        run_whole(pipeline, SAMPLES, RATE, (1700, 3, 2900), labels=TABLE, arrays=arrays, threads=count).data
        for count in (1, 2, 5)
    )
    assert one.any() and all(each.tobytes() == one.tobytes() for each in several)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    "pipeline",
    [
        "butterworth_filter(order=30, cuton=3000, cutoff=9000)",
        "filtfilt(cuton=900)",
        "butterworth_zero_phase(order=2, cuton=900)",
    ],
)
def test_a_filter_that_converts_int16_itself_gives_the_bits_of_float32(pipeline, count):
    """Here a thread's channels make several strips at the high order."""
    wide = np.tile(SAMPLES[:1500], 2)[:, :397]
    ours = run_whole(pipeline, wide, RATE, (5, 700, 1), threads=count).data
    assert ours.tobytes() == run_whole(pipeline, wide.astype(np.float32), RATE, (5, 700, 1)).data.tobytes()


def test_helpers_flush_denormals_and_find_what_is_not_finite():
    tiny = np.float32(1e-42) * SAMPLES.astype(np.float32)
    tiny[-1, -1] = np.nan
    chunk, results = axdsp.AxisArray.from_samples(tiny, RATE), []
    for count in (1, 4):
        with axdsp.open("affine_transform(weights=w)", {"w": 1e20 * WEIGHTS}, threads=count) as session:
            reply = session.process(chunk)
        assert list(reply.non_finite_channels) == [199]
        results.append(reply.outputs["output"][0].data)
    assert not results[0][:-1].any()
    np.testing.assert_array_equal(*results)


def test_threads_start_only_for_heavy_work_then_sleep_and_end_with_the_session():
    before = helpers()
    with axdsp.open(MEDIAN) as alone, axdsp.open(MEDIAN, threads=3) as session:
        alone.process(HEAVY)
        session.process(axdsp.AxisArray.from_samples(SAMPLES[:30], RATE))
        assert helpers() <= before
        session.process(HEAVY)
        started = helpers() - before
        assert len(started) == 2
        for task in started:
            wait_until(lambda task=task: is_asleep(task), "a helper to sleep")
            blocked = int(status(task, "SigBlk"), 16)
            assert blocked >> (signal.SIGINT - 1) & 1 and not blocked >> (signal.SIGSEGV - 1) & 1
    wait_until(lambda: not helpers() & started, "the helpers to end")


def test_a_snapshot_does_not_hold_the_number(embedded):
    snapshots = []
    for count in (1, 2):
        with embedded.open("butterworth_filter(order=4, cuton=300)", threads=count) as session:
            session.process(HEAVY)
            snapshots.append(session.snapshot())
    assert snapshots[0] == snapshots[1]
    for options, expected in (({}, 0), ({"threads": 2}, 1)):
        before = helpers()
        with embedded.restore(snapshots[1], **options) as session:
            session.process(HEAVY)
            assert len(helpers() - before) == expected


def test_apply_takes_the_option():
    one, two = (axdsp.apply(MEDIAN, SAMPLES, RATE, threads=count).data for count in (1, 2))
    np.testing.assert_array_equal(two, one)
    np.testing.assert_array_equal(two, SAMPLES - np.median(SAMPLES, 1, keepdims=True))


@pytest.mark.parametrize("count", [0, -1, 1025, 2.5, "2", True, None])
def test_a_bad_number_is_refused(count):
    with pytest.raises(axdsp.Error, match=r"threads is .* from 1 to 1024"):
        axdsp.open(MEDIAN, threads=count)


def test_a_server_refuses_the_option_by_name(client):
    with client.open(MEDIAN, threads=1) as session:
        snapshot = session.snapshot()
    for start, argument in ((client.open, MEDIAN), (client.restore, snapshot)):
        with pytest.raises(axdsp.Error, match="threads is for embedded sessions"):
            start(argument, threads=2)


FORKING = """
import os, signal, numpy as np, axdsp
chunk = axdsp.AxisArray.from_samples(np.random.default_rng(0).standard_normal((3000, 200)), 1000)
def start():
    session = axdsp.open("common_rereference(mode=median)", threads=2)
    return session, session.process(chunk).outputs["output"][0].data
session, expected = start()
if os.fork() == 0:
    signal.alarm(60)
    session.close()
    del session
    os._exit(int((start()[1] != expected).any()))
assert os.wait()[1] == 0
assert (session.process(chunk).outputs["output"][0].data == expected).all()
"""


def test_a_forked_child_drops_its_parents_threads_and_starts_its_own():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", FORKING], env=environment, check=True, timeout=120)


def test_the_command_line(tmp_path):
    recording = write_spikeglx(tmp_path / "probe.imec0.ap.bin", np.tile(SAMPLES[:4000, :192], 2))
    results = []
    for options in (["--threads", "1"], ["--threads", "3"], []):
        command = [CLI, "run", recording, "-o", tmp_path / "clean.npy", "-p", FIRST_CHAIN, *options]
        subprocess.run(command, check=True, capture_output=True)
        results.append((tmp_path / "clean.npy").read_bytes())
    assert np.load(tmp_path / "clean.npy").shape == (4000, 384)
    assert results[0] == results[1] == results[2]


def test_the_command_line_refuses_threads_on_a_server(server, tmp_path):
    np.save(tmp_path / "in.npy", SAMPLES[:10])
    command = [CLI, "run", "in.npy", "--rate", "1000", "-p", MEDIAN, "-o", "out.npy", "--server", server.url]
    refused = subprocess.run([*command, "--threads", "2"], cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode == 2 and "threads is for embedded sessions" in refused.stderr
