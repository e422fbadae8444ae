"""Small requests must not wait for a delayed acknowledgement."""

import time

import pytest

import axdsp
from support.streams import cut, noise

DELAYED_ACK_SECONDS = 0.04


@pytest.mark.parametrize("protocol", ["url", "grpc_url"])
def test_small_writes_are_not_delayed(server, protocol):
    """The fault holds up every round trip after a connection's first few. Load only slows some, so the
    fastest is judged."""
    seconds = []
    with axdsp.connect(getattr(server, protocol)) as client, client.open("abs") as session:
        for chunk in cut(noise(rows=150, ch=1), 1):
            start = time.perf_counter()
            session.process(chunk)
            seconds.append(time.perf_counter() - start)
    assert min(seconds[50:]) < DELAYED_ACK_SECONDS / 2
