"""Short ways to make labelled chunks and read replies, for the tests of changing channels."""

import numpy as np

import axdsp

HIGH_PASS = "butterworth_filter(order=4, cuton=1)"


def noise(rows, channels, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, channels))


def chunk(data, labels=None, start=0, rate=1000, key=""):
    """Rows from number `start` on. `labels` may be a string, with a letter for each channel."""
    made = axdsp.AxisArray.from_samples(
        np.asarray(data), rate, offset=start / rate, labels=None if labels is None else list(labels)
    )
    made.key = key
    return made


def data_of(reply, output="output"):
    parts = [each.data for each in reply.outputs[output]]
    return np.concatenate([part.todense() if hasattr(part, "todense") else part for part in parts])


def labels_of(reply, output="output"):
    return reply.outputs[output][0].axes["ch"].data.tolist()


def reset_stages(reply):
    return [reset.stage for reset in reply.resets]


def kinds_of(reply):
    return [notice.kind for notice in reply.notices]


def lacking(reply):
    return {each.stage: each.channels for each in reply.uncalibrated}
