"""Random requests to random graphs: refusals, restores and the reuse of buffers change nothing."""

import contextlib

import numpy as np
import pytest

import axdsp
from support.graphs import bits_of, calls_of, changed, random_graph

# Such a chunk is large enough for its buffers to be lent again.
CHANNELS, LONG = 24, 300
SCALER = "adaptive_standard_scaler"


def script(random):
    """Requests, each a function of a session."""
    labels, at = [f"c{i}" for i in range(CHANNELS)], 0
    for _ in range(25):
        kind = random.choice(
            ["chunk", "change", "trigger", "freeze", "load", "end"], p=[0.5, 0.2] + [0.075] * 4
        )
        flag = bool(random.integers(2))
        if kind in ("chunk", "change"):
            labels = changed(random, labels) if kind == "change" else labels
            data = random.standard_normal((random.choice([0, 3, 40, LONG]), len(labels)))
            chunk = axdsp.AxisArray.from_samples(data, 1000, offset=at / 1000, labels=labels)
            at += len(data)
            yield lambda session, chunk=chunk: session.process(chunk, input="raw")
        elif kind == "trigger":
            yield lambda session, at=at: session.process(
                axdsp.Trigger(at / 1000, value="go"), input="triggers"
            )
        elif kind == "freeze":
            yield lambda session, flag=flag: session.update("signal", accumulate=flag)
        elif kind == "load":
            yield lambda session: session.load_calibration(session.calibration())
        else:
            yield (
                lambda session, flag=flag: session.finish() if flag else session.reset(keep_calibration=True)
            )


def outcome(request, session, last):
    try:
        reply = request(session)
    except axdsp.Error as error:
        assert error.code != "INTERNAL"
        return error.reason
    bits = bits_of([reply])[last] if reply.outputs else None
    return bits, reply.resets, reply.remaps, reply.uncalibrated, [each.message for each in reply.notices]


def refuse_a_chunk(session, random):
    """Only the last stage refuses it, when all others have taken it."""
    labels = [f"c{i}" for i in random.permutation(CHANNELS)] + ["refused"]
    chunk = axdsp.AxisArray.from_samples(random.standard_normal((LONG, CHANNELS + 1)), 1000, labels=labels)
    with pytest.raises(axdsp.Error):
        session.process(chunk, input="raw", updates={"guarded": {"channels": ["refused"]}})


@pytest.mark.parametrize("policy", ["reset", "remap"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))])
def test_they_change_no_reply(client, policy, seed):
    random, calls, outputs = np.random.default_rng(seed), calls_of(client), 0
    for _ in range(10):
        lines, shown = random_graph(random, calls, 5)[0].rsplit("\n", 1)
        lines = lines.replace("inputs signal, triggers", f"inputs raw, triggers; signal = raw | {SCALER}")
        lines += "\nguarded = raw | linear_transform"
        last = shown.split()[-1]
        # Where only the last line is an output, the buffers of the others are reused.
        with contextlib.ExitStack() as stack:
            try:
                plain, harried = (
                    stack.enter_context(client.open(f"{lines}\n{each}, guarded", on_layout_change=policy))
                    for each in (shown, f"outputs {last}")
                )
            except axdsp.Error:
                continue
            for request in script(random):
                refuse_a_chunk(harried, random)
                if random.random() < 0.3:
                    harried = stack.enter_context(client.restore(harried.snapshot()))
                expected = outcome(request, plain, last)
                assert outcome(request, harried, last) == expected, lines
                outputs += isinstance(expected, tuple) and bool(expected[0])
    assert outputs > 0
