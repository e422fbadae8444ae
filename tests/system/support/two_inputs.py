"""Feeds a session that has two inputs, a and b."""

import itertools

from support.parity import Run


def interleave(a, b):
    """Chunks of two streams in turn, as (input, chunk)."""
    turns = itertools.zip_longest((("a", chunk) for chunk in a), (("b", chunk) for chunk in b))
    return [event for turn in turns for event in turn if event]


def run_events(client, stage, events, outputs="output", **options):
    """Sends (input, chunk) pairs through one stage. The Run reads the first of `outputs`."""
    with client.open(f"inputs a, b; {outputs} = (a, b) | {stage}", **options) as session:
        return Run([session.process(chunk, input=name) for name, chunk in events], outputs.split(",")[0])


def notices(run, kind):
    return [notice.message for reply in run.replies for notice in reply.notices if notice.kind == kind]
