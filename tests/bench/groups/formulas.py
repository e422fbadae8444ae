"""Formulas on 30 rows of 1,024 float32 channels, beside NumPy, numexpr and the built-in stages."""

import itertools
from dataclasses import replace

import numexpr
import numpy as np

from measure import calls, race
from native import Engine
from workloads import Lap, noise_lap

CHANNELS = 1024
LAP = noise_lap(CHANNELS)
SAMPLES = [step[""].data for step in LAP.steps]
PHASORS = [(data + 1j * data[::-1]).astype(np.complex64) for data in SAMPLES]


def paired(arrays):
    chunks = [step[""] for step in LAP.steps]
    steps = [
        {"a": replace(chunk, data=arrays[i]), "b": replace(chunk, data=arrays[i - 1])}
        for i, chunk in enumerate(chunks)
    ]
    return Lap(steps, LAP.seconds)


def compiled(text, *names, kind=float):
    """Called like this, numexpr has nothing to parse or look up. Its `float` is float32."""
    return numexpr.NumExpr(text, [(name, kind) for name in names])


def with_past(function, rows):
    """Gives the function each chunk behind the last rows of the one before, as a stream needs."""
    past = SAMPLES[0][:rows]

    def run(chunk):
        nonlocal past
        joined = np.concatenate([past, chunk])
        past = joined[-rows:]
        return function(joined)

    return run


def by_row(step):
    """A recursion, which neither peer can do across rows at once."""
    last = np.zeros(CHANNELS, np.float32)

    def run(chunk):
        nonlocal last
        out = np.empty_like(chunk)
        for row, samples in enumerate(chunk):
            last = out[row] = step(samples, last)
        return out

    return run


def against_python(work, ours, in_numpy, in_numexpr, inputs=SAMPLES, count=200):
    peers = {"NumPy": in_numpy, "numexpr": in_numexpr}
    contenders = {name: (calls(peer, itertools.cycle(inputs), count), 3) for name, peer in peers.items()}
    return race(work, ours.steps(2 * count), contenders)


def beside_python():
    teager = compiled("b**2 - a * c", "a", "b", "c")
    yield from against_python(
        "formula: Teager energy",
        Engine('expr(formula="x[-1]^2 - x * x[-2]")', LAP),
        with_past(lambda x: x[1:-1] ** 2 - x[2:] * x[:-2], 2),
        with_past(lambda x: teager(x[2:], x[1:-1], x[:-2]), 2),
    )
    phase = compiled(
        "exp(1j * (arctan2(imag(x), real(x)) - arctan2(imag(y), real(y))))", "x", "y", kind=complex
    )
    yield from against_python(
        "formula: phase difference",
        Engine('inputs a, b; (a, b) | expr(formula="exp(1j * (angle(x) - angle(y)))")', paired(PHASORS)),
        lambda pair: np.exp(1j * (np.angle(pair[0]) - np.angle(pair[1]))),
        lambda pair: phase(*pair),
        list(itertools.pairwise(PHASORS)),
        20,
    )
    peak = compiled("where(abs(x) > decay * last, abs(x), decay * last)", "x", "last", "decay")
    decay = np.array(0.99, np.float32)
    yield from against_python(
        "formula: peak hold",
        Engine('expr(formula="max(abs(x), decay * out[-1])", constants={decay=0.99})', LAP),
        by_row(lambda x, last: np.maximum(np.abs(x), decay * last)),
        by_row(lambda x, last: peak(x, last, decay)),
    )


def beside_stages():
    twins = {
        "pow(exponent=2)": "x^2",
        "diff": "x - x[-1]",
        "activation(function=sigmoid)": "1 / (1 + exp(-x))",
        "ewma(time_constant=0.01)": "0.9967 * out[-1] + 0.0033 * x",
        "inputs a, b; (a, b) | add": "x + y",
    }
    for stage, formula in twins.items():
        sources, _, name = stage.rpartition("| ")
        lap = paired(SAMPLES) if sources else LAP
        ours = Engine(f'{sources}{"| " if sources else ""}expr(formula="{formula}")', lap)
        peer = {f"the stage {name.partition('(')[0]}": (Engine(stage, lap).steps(500), 1 / 3)}
        yield from race(f"formula: {formula}", ours.steps(500), peer)


def run():
    numexpr.set_num_threads(1)
    yield from beside_python()
    yield from beside_stages()
