"""A plug-in beside the same stage built in, and onnx beside the bare runtime and the reference."""

import ctypes
import os
import tempfile
from pathlib import Path

import numpy as np
import onnx

from axdsp._core.plugins import find_onnx_runtime
from measure import Figure, calls, race
from native import DIRECTORY, Engine, Peer
from support import networks
from support.plugins import ONNX
from workloads import REFERENCE, noise_lap, reference_spike_chain, spike_chain

GRU = "onnx(model=gru, state={h_in=h_out})"


def interface():
    for channels in (256, 1024):
        lap = noise_lap(channels)
        ours = Engine("twin", lap, plugin=DIRECTORY / "twin.so").steps(500)
        peers = {"the same built in": (Engine("diff", lap).steps(500), 1 / 1.05)}
        yield from race(f"diff as a plug-in, {channels} channels", ours, peers, rounds=31)


def save_gru(folder, features, hidden):
    onnx.save(networks.gru(features, hidden), path := Path(folder, "gru.onnx"))
    return path


def step():
    """What a step adds hardly depends on the model, and a large model's own spread would hide it."""
    for features, hidden in ((96, 32), (256, 128)):
        lap = noise_lap(features, 50, 1)
        with tempfile.TemporaryDirectory() as folder:
            path = save_gru(folder, features, hidden)
            ours = Engine(GRU, lap, plugin=ONNX, option=f"models={folder}").steps(300)
            bare = Peer("gru", bytes(path), lap.steps[0][""].data, features, hidden, library="onnx").steps(
                300
            )
        work = f"a step of a GRU of 2 by {hidden}, on {features} features"
        (row,) = race(work, ours, {"ONNX Runtime from C": (bare, None)}, rounds=15)
        yield row
        yield Figure("what axdsp adds to it", row.ours.median - row.theirs.median, "µs", limit=10)


def reference_decoder(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network, features = onnxruntime.InferenceSession(path, options), reference_spike_chain()
    state = np.zeros((2, 1, 512), np.float32)

    def run(message):
        nonlocal state
        counts, power = features(message)
        if len(counts.data):
            row = np.concatenate([counts.data, power.data], 1, dtype=np.float32)
            _, state = network.run(None, {"x0": row[:, None], "h_in": state})

    return run


def decoder():
    """By the mean, since the network runs for one chunk in twenty."""
    lap, text = noise_lap(1024), f"{spike_chain()}(counts, power) | concat(axis=ch) | {GRU}"
    with tempfile.TemporaryDirectory() as folder:
        reference = calls(reference_decoder(save_gru(folder, 2048, 512)), lap.messages(), 200)
        ours = Engine(text, lap, plugin=ONNX, option=f"models={folder}").steps(1000)
    peers = {f"{REFERENCE} and ONNX Runtime": (reference, 5)}
    yield from race("1,024 raw channels to a GRU of 2 by 512", ours, peers, "mean")


def run(*parts):
    # Every contender gets the runtime that Python has.
    os.environ["AXDSP_ONNXRUNTIME"] = str(find_onnx_runtime())
    ctypes.CDLL(os.environ["AXDSP_ONNXRUNTIME"], ctypes.RTLD_GLOBAL)
    for part in parts or ("interface", "step", "decoder"):
        if part != "interface" and not ONNX.exists():
            raise RuntimeError("the build has no onnx plug-in; ./dev bench needs micromamba to add it")
        yield from {"interface": interface, "step": step, "decoder": decoder}[part]()
