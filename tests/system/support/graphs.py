"""Seeded random graphs of the processors' own examples, and streams whose channels change."""

import re
from dataclasses import dataclass

import numpy as np

import axdsp

RATE = 1000


@dataclass(frozen=True)
class Call:
    """One stage as pipeline text, and what its inputs are: "a", "aa", or "at" for an array and triggers."""

    name: str
    text: str
    inputs: str


def calls_of(client):
    """The last use of each processor in each of its examples."""
    calls = []
    for processor in client.processors():
        for example in processor.examples:
            *_, last = re.finditer(rf"(?:^|(?<= )){processor.name}\b[^;|]*", example)
            pair = re.search(r"\(\w+, (\w+)\) \| $", example[: last.start()])
            inputs = "a" if not pair else "at" if pair[1] in ("triggers", "marks") else "aa"
            calls.append(Call(processor.name, last[0].strip(), inputs))
    return calls


def random_graph(random, calls, most_lines=4):
    """Pipeline text whose branches often rejoin, and the calls in it. Every line is an output."""
    signals, lines, used = ["signal"], ["inputs signal, triggers"], []
    for number in range(random.integers(2, most_lines + 1)):
        call = calls[random.integers(len(calls))]
        first, second = signals[-1 - random.integers(min(2, len(signals)))], random.choice(signals)
        source = {"a": first, "aa": f"({first}, {second})", "at": f"({first}, triggers)"}[call.inputs]
        lines.append(f"s{number} = {source} | {call.text}")
        signals.append(f"s{number}")
        used.append(call)
    return "\n".join([*lines, "outputs " + ", ".join(signals[1:])]), used


def changed(random, labels):
    """The labels after a swap, a reorder, an addition or a removal, or several of those."""
    labels, start = list(labels), list(labels)
    while labels == start:
        for kind in random.choice(["swap", "reorder", "add", "remove"], random.integers(1, 3)):
            fresh = f"x{random.integers(10**6)}"
            if kind == "swap":
                labels[random.integers(len(labels))] = fresh
            elif kind == "reorder":
                random.shuffle(labels)
            elif kind == "add":
                labels.insert(random.integers(len(labels) + 1), fresh)
            elif len(labels) > 4:
                del labels[random.integers(len(labels))]
    return labels


def samples(label, first, rows, salt=0):
    """Part of a channel's own endless noise, which has a level of its own."""
    random = np.random.default_rng([salt, *label.encode()])
    return (random.normal(0, 0.3) + random.standard_normal(first + rows))[first:]


def messages(labels, first, rows, cut=70, salted=()):
    """(input, message) for some rows of these channels, with a trigger now and then. `salted` channels get
    other samples."""
    data = np.stack([samples(label, first, rows, label in salted) for label in labels], axis=1)
    for start in range(0, rows, cut):
        offset = (first + start) / RATE
        if start // cut % 3 == 1 and start + 3 * cut < rows:
            yield "triggers", axdsp.Trigger(offset + 0.0305, value="go")
        yield (
            "signal",
            axdsp.AxisArray.from_samples(data[start : start + cut], RATE, offset=offset, labels=labels),
        )


def play(session, stream):
    return [session.process(message, input=name) for name, message in stream]


def arrays_of(replies, output):
    return [each for reply in replies for each in reply.outputs[output] if isinstance(each, axdsp.AxisArray)]


def dense(chunk):
    return np.asarray(chunk.data.todense() if hasattr(chunk.data, "todense") else chunk.data)


def bits_of(replies):
    """All that came out, in a form that compares exactly."""
    return {
        output: [(each.dims, dense(each).shape, dense(each).tobytes()) for each in arrays_of(replies, output)]
        for output in replies[0].outputs
    }
