"""The Lab Streaming Layer bridge, between a real outlet and real inlets."""

import os
import subprocess
import sys
import uuid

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


@pytest.fixture(scope="module")
def pylsl(tmp_path_factory):
    config = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    config.write_text(LOOPBACK_ONLY % uuid.uuid4())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSLAPICFG", str(config))
        import pylsl

        yield pylsl


@pytest.fixture
def bridge(pylsl):
    started = []

    def start(*arguments):
        environment = os.environ | {"PYTHONPATH": str(paths.PYTHON_SOURCE)}
        environment["AXDSP_SERVER_PROGRAM"] = str(paths.SERVER)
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

    process = bridge("--name", "arm", "-p", LOW_PASS)
    stream(["A1", "A2"], 1000.0)
    stream(["A1", "B2"], 0.01)
    process.terminate()
    assert 'reset (labels): ch[1] "A2" became "B2"' in process.communicate(timeout=60)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "pipeline", "words"),
    [("absent", "abs", "no stream with the name"), ("marks", "abs", "text"), ("marks", "abz", "abz")],
)
def test_a_mistake_is_one_line(pylsl, bridge, name, pipeline, words):
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("marks", "Markers", 1, 0, "string", "marks"))
    process = bridge("--name", name, "--wait", "0" if name == "absent" else "60", "-p", pipeline)
    _, complaint = process.communicate(timeout=120)
    assert process.returncode == 1
    assert words in complaint and "Traceback" not in complaint
    del outlet
