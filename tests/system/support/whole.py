"""Takes a whole recording through an embedded session, in uneven chunks, and finishes."""

import itertools

import numpy as np

import axdsp
from support.parity import Run

UNEVEN = (701, 1, 13, 2900, 64)


def chunks_of(data, rate, lengths=UNEVEN, *, labels=None, offset=0.0):
    """(time, ch) chunks of these lengths, in a cycle. `labels` may be a channel map."""
    start = 0
    for length in itertools.cycle([lengths] if isinstance(lengths, int) else lengths):
        if start >= len(data):
            return
        rows = data[start : start + length]
        yield axdsp.AxisArray.from_samples(rows, rate, offset=offset + start / rate, labels=labels)
        start += length


def run_whole(
    pipeline, data, rate, lengths=UNEVEN, *, labels=None, offset=0.0, events=(), lag=0.0, **options
):
    """`events` are (time, value) for the second input. Each is sent when the signal is `lag` past it."""
    waiting, replies = list(events), []
    with axdsp.open(pipeline, **options) as session:

        def send_events(until):
            while waiting and waiting[0][0] + lag <= until:
                time, value = waiting.pop(0)
                replies.append(session.process(axdsp.Trigger(time, value=value), input=session.inputs[1]))

        for chunk in chunks_of(data, rate, lengths, labels=labels, offset=offset):
            send_events(chunk.axes["time"].offset + len(chunk.data) / rate)
            replies.append(session.process(chunk, input=session.inputs[0]))
        send_events(np.inf)
        return Run([*replies, session.finish()])


def row_axis(run, name):
    return np.concatenate([chunk.axes[name].data for chunk in run.chunks])


def notices_of(run, kind):
    return [notice for reply in run.replies for notice in reply.notices if notice.kind == kind]


def rms(values):
    return np.sqrt(np.mean(np.square(values, dtype=np.float64)))


def worst_error(ours, expected):
    """The largest difference, as a fraction of the expected RMS."""
    assert ours.shape == expected.shape
    return np.abs(ours - expected).max() / rms(expected)
