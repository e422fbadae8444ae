"""The Lab Streaming Layer bridge, between a real outlet and real inlets."""

import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest

import axdsp
from support import paths
from support.samples import LOW_PASS, only
from support.server import wait_until

# Queries go to 127.0.0.1 alone, and only streams of this run answer them.
LOOPBACK_ONLY = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
AddressesOverride = {127.0.0.1}
Interfaces = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
SessionID = %s
[log]
level = -2
"""
# liblsl reads its configuration once in a process, and a worker may come to this module more than once.
SESSION_ID = uuid.uuid4()


@pytest.fixture(scope="module")
def pylsl(tmp_path_factory):
    config = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    config.write_text(LOOPBACK_ONLY % SESSION_ID)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSLAPICFG", str(config))
        import pylsl

        yield pylsl


@pytest.fixture
def bridge(pylsl):
    started = []

    def start(*arguments, path=paths.PYTHON_PATH):
        environment = os.environ | {"PYTHONPATH": path, "AXDSP_SERVER_PROGRAM": str(paths.SERVER)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(
            subprocess.Popen([sys.executable, "-m", "axdsp.lsl", *arguments], env=environment, **pipes)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def open_inlet(pylsl, name):
    (found,) = pylsl.resolve_byprop("name", name, timeout=60)
    inlet = pylsl.StreamInlet(found)
    inlet.open_stream(60)
    return inlet


def pull(inlet, count):
    samples, stamps = [], []

    def has_all():
        more, times = inlet.pull_chunk(0.1, count - len(samples))
        samples.extend(more)
        stamps.extend(times)
        return len(samples) == count

    wait_until(has_all, f"{count} samples")
    return np.array(samples), np.array(stamps)


@pytest.mark.slow
def test_a_stream_comes_out_processed_labelled_and_stamped(client, pylsl, bridge):
    text = f"""
        clean = input | {LOW_PASS}
        bins = input | binned_aggregate(bin_duration=0.01, operation=[min, max])
        outputs clean, bins
    """
    info = pylsl.StreamInfo("Ann's cap", "EEG", 2, 1000, "int16", "cap")
    info.set_channel_labels(["C3", "<C4>"])
    outlet = pylsl.StreamOutlet(info)
    process = bridge("--type", "EEG", "--prefix", "cap", "-p", text)
    assert process.stdout.readline() == "publishing cap-clean: 2 channels at 1000 Hz\n", process.stderr.read()
    clean, bins = open_inlet(pylsl, "cap-clean"), open_inlet(pylsl, "cap-bins")
    assert clean.info(60).get_channel_labels() == ["C3", "<C4>"]
    assert bins.info(60).get_channel_labels() == ["C3/min", "C3/max", "<C4>/min", "<C4>/max"]

    data = np.random.default_rng(0).integers(-2000, 2000, (500, 2), dtype=np.int16)
    times = pylsl.local_clock() + np.arange(500) / 1000
    for start in range(0, 500, 25):
        outlet.push_chunk(data[start : start + 25], times[start : start + 25].tolist())
    with client.open(text) as session:
        expected = session.process(axdsp.AxisArray.from_samples(data, 1000))
    for inlet, name, step in ((clean, "clean", 1), (bins, "bins", 10)):
        samples, stamps = pull(inlet, 500 // step)
        np.testing.assert_array_equal(samples, only(expected, name).data.reshape(500 // step, -1))
        # LSL's clock correction, even to the same machine, is only as good as a round trip.
        np.testing.assert_allclose(stamps, times[::step], rtol=0, atol=0.02)

    process.terminate()
    assert process.wait(60) == 0


@pytest.mark.slow
def test_a_device_that_returns_with_other_channels_is_a_reported_reset(pylsl, bridge):
    def stream(labels, level):
        """A low-pass filter that starts afresh gives a constant back unchanged."""
        info = pylsl.StreamInfo("arm", "EMG", 2, 1000, "double64", "one-amplifier")
        info.set_channel_labels(labels)
        outlet = pylsl.StreamOutlet(info)
        assert process.stdout.readline() == "publishing arm-output: 2 channels at 1000 Hz\n"
        inlet = open_inlet(pylsl, "arm-output")
        assert inlet.info(60).get_channel_labels() == labels
        outlet.push_chunk(np.full((50, 2), level))
        np.testing.assert_allclose(pull(inlet, 50)[0], level, rtol=1e-9)

    process = bridge("--name", "arm", "-p", LOW_PASS, path=str(paths.PYTHON_SOURCE))  # On a private server.
    stream(["A1", "A2"], 1000.0)
    stream(["A1", "B2"], 0.01)
    process.terminate()
    assert 'reset (labels): ch[1] "A2" became "B2"' in process.communicate(timeout=60)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "pipeline", "words"),
    [
        ("absent", "abs", "no stream with the name"),
        ("marks", "abs", "text"),
        ("marks", "abz", "abz"),
        ("marks", "inputs a, b; (a, b) | add", "inputs are a, b"),
    ],
)
def test_a_mistake_is_one_line(pylsl, bridge, name, pipeline, words):
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("marks", "Markers", 1, 0, "string", "marks"))
    process = bridge("--name", name, "--wait", "0" if name == "absent" else "60", "-p", pipeline)
    _, complaint = process.communicate(timeout=120)
    assert process.returncode == 1
    assert words in complaint and "Traceback" not in complaint
    del outlet


def device(pylsl, name, labels=("a", "b"), rate=1000, form="double64", units=None, types=None):
    info = pylsl.StreamInfo(name, "EEG", len(labels), rate, form, f"serial-{name}")
    info.set_channel_labels(list(labels))
    if units:
        info.set_channel_units(units)
        info.set_channel_types(types)
    return pylsl.StreamOutlet(info)


def await_outlets(process, count=1):
    for _ in range(count):
        assert process.stdout.readline().startswith("publishing"), process.stderr.read()


def complaints(process):
    process.terminate()
    text = process.communicate(timeout=60)[1]
    assert process.returncode == 0, text
    return text


@pytest.mark.slow
def test_the_source_id_covers_the_pipeline_its_arrays_and_the_input(pylsl, bridge, tmp_path):
    outlets = [device(pylsl, name) for name in ("one", "two")]
    for factor in (1, 2):
        np.save(tmp_path / f"{factor}.npy", factor * np.eye(2))
    weigh = "affine_transform(weights=w)"
    variants = [("one", weigh, 1), ("one", weigh, 1), ("one", weigh, 2), ("two", weigh, 1), ("one", "abs", 1)]
    processes = [
        bridge("--name", name, "--prefix", "same", "-p", text, "--array", f"w={tmp_path}/{factor}.npy")
        for name, text, factor in variants
    ]
    for process in processes:
        await_outlets(process)
    found = pylsl.resolve_byprop("name", "same-output", len(variants), 60)
    # Only the two bridges that give the same data share an id.
    assert (len(found), len({stream.source_id() for stream in found})) == (5, 4)
    del outlets


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--dejitter"]])
def test_a_gap_inside_one_pull_resets_and_keeps_the_stamps_right(pylsl, bridge, flags):
    outlet = device(pylsl, "gappy")
    process = bridge("--name", "gappy", "-p", LOW_PASS, "--gap-tolerance", "0.1", *flags)
    await_outlets(process)
    inlet = open_inlet(pylsl, "gappy-output")
    times = pylsl.local_clock() + np.arange(400) / 1000 + np.repeat([0, 1], 200)
    data = np.repeat([[1000.0, 1000], [0.01, 0.01]], 200, axis=0)
    outlet.push_chunk(data, times.tolist())
    samples, stamps = pull(inlet, 400)
    np.testing.assert_allclose(samples, data, rtol=1e-9)  # Without a reset, the filter would ring.
    np.testing.assert_allclose(stamps - stamps[0], times - times[0], rtol=0, atol=0.005)
    assert complaints(process).count("reset (gap)") == 1


@pytest.mark.slow
def test_triggers_that_a_stage_finds_go_out_as_markers(pylsl, bridge):
    cap = device(pylsl, "coded", ["C3", "Status"])
    text = """
        marks = find_triggers(channel=Status)
        mean, error = (input, marks) | epochs(start=0, end=0.004) | average(running=true)
        outputs marks, mean, error
    """
    process = bridge("--name", "coded", "-p", text)
    await_outlets(process, 3)
    marks, mean = open_inlet(pylsl, "coded-marks"), open_inlet(pylsl, "coded-mean")
    data, start = np.zeros((100, 2)), pylsl.local_clock()
    data[20:30, 1], data[60:70, 1] = 7, 9
    cap.push_chunk(data, (start + np.arange(100) / 1000).tolist())
    values, stamps = pull(marks, 2)
    assert (marks.info(60).type(), values.tolist()) == ("Markers", [["7"], ["9"]])
    np.testing.assert_allclose(np.diff(stamps), 0.04, atol=0.005)
    assert pull(mean, 1)[0].max() == 7
    complaints(process)


@pytest.mark.slow
def test_markers_two_signals_and_an_irregular_stream(pylsl, bridge):
    left = device(pylsl, "left", ["C3", "grip"], units=["microvolts", "N"], types=["EEG", "Force"])
    right, taps = device(pylsl, "right", ["C4"]), device(pylsl, "taps", ["x"], rate=0)
    cues = pylsl.StreamOutlet(pylsl.StreamInfo("cues", "Markers", 1, 0, "string", "cues"))
    text = """
        inputs cue, a, tap, b
        power = a | pow(exponent=2)
        both = (a, b) | concat(axis=ch, tolerance=inf, relabel_axis=false)
        epochs = (a, cue) | sampler(buffer_dur=2, period=[0, 0.01])
        size = tap | abs
        outputs power, both, epochs, size, cue
    """
    streams = ["--markers", "cues", "--name", "b=right", "--name", "left", "--name", "taps"]
    process = bridge(*streams, "-p", text, "--unit", "size=mm")
    await_outlets(process, 5)
    inlets = {name: open_inlet(pylsl, f"left-{name}") for name in ("power", "both", "epochs", "size", "cue")}
    infos = {name: inlet.info(60) for name, inlet in inlets.items()}
    assert infos["power"].get_channel_units() == ["microvolts^2", "N^2"]
    assert infos["both"].get_channel_units() == ["microvolts", "N", None]
    assert infos["epochs"].get_channel_types() == ["EEG", "Force"]
    assert (infos["size"].get_channel_units(), infos["size"].nominal_srate()) == (["mm"], 0)

    start, ramp = pylsl.local_clock(), np.arange(300.0)[:, None]
    left.push_chunk(ramp * [1, 2], (start + ramp.ravel() / 1000).tolist())
    right.push_chunk(-ramp, (start + ramp.ravel() / 1000).tolist())
    cues.push_sample(["go"], start + 0.1)
    taps.push_chunk([[-1], [2], [-3]], [start, start + 0.7, start + 0.75])
    np.testing.assert_array_equal(pull(inlets["both"], 300)[0], ramp * [1, 2, -1])
    assert pull(inlets["cue"], 1)[0].tolist() == [["go"]]
    epoch = pull(inlets["epochs"], 10)[0][:, 0]
    assert abs(epoch[0] - 100) <= 20 and (np.diff(epoch) == 1).all()  # Each stream has its own clock error.
    sizes, stamps = pull(inlets["size"], 3)
    assert sizes.ravel().tolist() == [1, 2, 3]
    np.testing.assert_allclose(np.diff(stamps), [0.7, 0.05], atol=0.005)
    assert "reset" not in complaints(process)


@pytest.mark.slow
def test_a_backlog_is_reported(pylsl, bridge, start_server):
    outlet, server = device(pylsl, "hasty"), start_server()
    process = bridge("--name", "hasty", "-p", "abs", "--server", server.url)
    await_outlets(process)
    inlet, witness = open_inlet(pylsl, "hasty-output"), open_inlet(pylsl, "hasty")
    server.freeze()
    outlet.push_chunk(np.ones((20000, 2)))
    pull(witness, 20000)  # By now the bridge's inlet has had the time to fill too.
    server.thaw()
    pull(inlet, 20000)
    text = complaints(process)
    assert "lagging" in text and "caught up with 'hasty'" in text


@pytest.mark.slow
def test_a_fast_stream_sets_little_memory_aside(pylsl, bridge):
    """liblsl's defaults would take over 400 MB more for it than for a slow one."""
    sizes = []
    for name, rate in (("slow", 10), ("fast", 30000)):
        outlet = device(pylsl, name, [f"e{i}" for i in range(256)], rate, "float32")
        process = bridge("--name", name, "-p", "abs")
        await_outlets(process)
        sizes.append(
            int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        )
        del outlet
    assert sizes[1] - sizes[0] < 40e6


@pytest.mark.slow
def test_a_device_that_lost_power_is_replaced_by_its_successor(pylsl, bridge):
    script = (
        "import pylsl; o = pylsl.StreamOutlet(pylsl.StreamInfo('pad', 'EMG', 1, 0, 'float32', 'p')); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as first:
        try:
            process = bridge("--name", "pad", "-p", "abs")
            await_outlets(process)
            first.send_signal(signal.SIGSTOP)  # Its connection stays open, and says nothing.
            outlet = device(pylsl, "pad", rate=0)
            assert process.stdout.readline() == "publishing pad-output: 2 channels at an irregular rate\n"
        finally:
            first.kill()
    inlet = open_inlet(pylsl, "pad-output")
    outlet.push_sample([-1, -2])
    assert pull(inlet, 1)[0].tolist() == [[1, 2]]
