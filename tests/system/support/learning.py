"""Streams rows and their targets through a learner."""

import itertools

import numpy as np

import axdsp
from support.whole import chunks_of

RATE = 50
PAIRED = "inputs features, intent; output = (features, intent) | "
CUTS = (37, 1, 130, 8)


def labels_for(data, prefix="c"):
    return [f"{prefix}{i}" for i in range(data.shape[1])]


def rows_of(data, start=0.0, labels=None, rate=RATE):
    return axdsp.AxisArray.from_samples(data, rate, offset=start, labels=labels or labels_for(data))


def stream(session, features, targets=None, *, start=0.0, cuts=CUTS, labels=None, rate=RATE):
    """The replies, when each chunk of features is followed by its targets."""
    inputs = [chunks_of(features, rate, cuts, labels=labels or labels_for(features), offset=start)]
    if targets is not None:
        inputs.append(chunks_of(targets, rate, cuts, labels=labels_for(targets, "v"), offset=start))
    return [
        session.process(chunk, input=name)
        for chunks in zip(*inputs, strict=True)
        for name, chunk in zip(session.inputs, chunks, strict=False)
    ]


def epochs_of(data, classes=None, start=0.0, labels=None):
    """(epoch, time, ch), one a second, as the stage `epochs` gives them."""
    axes = {
        "epoch": axdsp.CoordinateAxis(start + np.arange(len(data), dtype=float), ["epoch"], "s"),
        "time": axdsp.LinearAxis(0.004, 0.0, "s"),
        "ch": axdsp.CoordinateAxis(np.array(labels or labels_for(data[0])), ["ch"]),
    }
    if classes is not None:
        axes["label"] = axdsp.CoordinateAxis(np.array(classes), ["epoch"])
    return axdsp.AxisArray(data, ["epoch", "time", "ch"], axes, chunk_dim="epoch")


def chunks_in(replies, output="output"):
    return list(itertools.chain.from_iterable(reply.outputs[output] for reply in replies))


def data_in(replies, output="output"):
    return np.concatenate([chunk.data for chunk in chunks_in(replies, output)])


def notices_in(reply):
    return {notice.kind: notice.values for notice in reply.notices}


def reaching(rows=600, channels=12, seed=0):
    """Noisy features that are tuned to a smooth velocity, and that velocity."""
    random = np.random.default_rng(seed)
    velocity = np.zeros((rows, 2))
    for row in range(1, rows):
        velocity[row] = velocity[row - 1] @ [[0.95, 0.05], [-0.1, 0.9]] + random.normal(0, 0.3, 2)
    noise = random.standard_normal((rows, channels)) @ (np.eye(channels) + 0.3)
    return velocity @ random.standard_normal((2, channels)) + noise, velocity


def trials(count=60, classes=("right", "left"), channels=6, samples=80, seed=0):
    """Epochs in which each class has a stronger source of its own, and their classes."""
    random = np.random.default_rng(seed)
    codes = random.permutation(np.arange(count) % len(classes))
    sources = random.standard_normal((count, samples, channels))
    sources[np.arange(count), :, codes] *= 1.3 + 0.3 * codes[:, None]
    return sources @ random.standard_normal((channels, channels)) + 0.2, np.array(classes)[codes]
