"""Snapshots that an earlier release took still restore, and continue as an unbroken run does."""

import numpy as np
import pytest

from support import fixtures


def test_every_stateful_processor_has_a_snapshot(client):
    missing = {each.name for each in client.processors() if not each.stateless} - fixtures.pipelines().keys()
    assert not missing, fixtures.__doc__


@pytest.mark.parametrize("name", fixtures.pipelines())
def test_a_committed_snapshot_continues(client, name):
    snapshot = fixtures.path_of(name).read_bytes()
    with client.restore(snapshot) as restored, client.open(fixtures.pipelines()[name]) as unbroken:
        fixtures.feed(unbroken, fixtures.PAST)
        replies = [fixtures.feed(session, fixtures.FUTURE) for session in (restored, unbroken)]
    compared = 0
    for given, expected in zip(*replies, strict=True):
        assert (given.sequence, given.resets, given.offset_jump) == (expected.sequence, expected.resets, 0)
        for output, chunks in expected.outputs.items():
            for ours, theirs in zip(given.outputs[output], chunks, strict=True):
                assert ours.axes == theirs.axes
                # The snapshot may come from a machine that rounds differently.
                np.testing.assert_allclose(ours.data, theirs.data, rtol=1e-9, atol=1e-9, strict=True)
                compared += theirs.data.size
    assert compared
