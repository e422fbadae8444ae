"""Failover with a lot of state. AXDSP_TEST_KILLS sets the number of kills, for a long run."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import axdsp
from support.relay import Relay
from support.replicas import Replicas
from support.samples import essence

KILLS = int(os.environ.get("AXDSP_TEST_KILLS", "5"))
RATE, ROWS, CHANNELS = 30000, 600, 256
BUFFER_SECONDS = 3.3  # Which is 101 MB.
PIPELINE = f"""
    inputs signal, marks
    smooth = signal | butterworth_filter(order=2, cutoff=500)
    epochs = (smooth, marks) | sampler(buffer_dur={BUFFER_SECONDS}, period=[0, 0.002])
"""


def steps(generator):
    """For each chunk a trigger too, which reads from anywhere in the buffer."""
    noise = np.random.default_rng(0).standard_normal((20 * ROWS, CHANNELS), np.float32)
    for number in range(10**9):
        start, now = generator.randrange(len(noise) - ROWS), number * ROWS / RATE
        yield "signal", axdsp.AxisArray.from_samples(noise[start : start + ROWS], RATE, offset=now)
        yield "marks", axdsp.Trigger(max(0, now - generator.uniform(0, BUFFER_SECONDS - 0.1)))


@pytest.mark.slow
@pytest.mark.timeout(600 + 20 * KILLS)
def test_kills_with_100_mb_of_state_change_no_bit(client, start_server):
    replicas = Replicas(start_server, "tcp")
    generator, recoveries, epochs = random.Random(16), [], 0
    source = steps(random.Random(0))

    def step():
        nonlocal epochs
        name, chunk = next(source)
        reply = session.process(chunk, input=name)
        assert essence(reply) == essence(unbroken.process(chunk, input=name))
        recoveries.extend(reply.recoveries)
        epochs += len(reply.outputs["epochs"])

    def strike(url, delay):
        time.sleep(delay)
        replicas.servers[url].kill()
        replicas.restart(url)

    # Snapshots come often, so that kills fall into them and into restores as well as between chunks.
    failover = axdsp.Failover(deadline=120, replay_bytes=24 << 20)
    with (
        axdsp.connect(replicas.urls, failover=failover) as ours,
        ours.open(PIPELINE) as session,
        client.open(PIPELINE) as unbroken,
        ThreadPoolExecutor(2) as pool,
    ):
        for _ in range(2 * round(BUFFER_SECONDS * RATE / ROWS)):
            step()
        assert len(session.snapshot()) > 100e6
        for _ in range(KILLS):
            delay, done = generator.uniform(0, 0.3), len(recoveries)
            strikes = [pool.submit(strike, session.address, delay)]
            if generator.random() < 0.25:
                (other,) = set(replicas.urls) - {session.address}
                strikes.append(pool.submit(strike, other, delay + generator.uniform(0, 0.3)))
            while not all(each.done() for each in strikes):
                step()
            for each in strikes:
                each.result()
            step()
            assert "restored" in [recovery.kind for recovery in recoveries[done:]]
    assert epochs >= session.sequence // 2 - 1


@pytest.mark.parametrize("rows", [10, 2000], ids=["small chunks", "large chunks"])
def test_snapshots_are_spaced_by_their_size(server, rows):
    """By count or by bytes, the limits for a small state would have taken 3 snapshots in this stream."""
    weights = np.ones((256, 4096), np.float32)
    chunk = axdsp.AxisArray.from_samples(np.ones((rows, 256), np.float32), 1000)
    text = "downsample(factor=1000000) | affine_transform(weights=w)"
    with Relay(server.port) as relay, axdsp.connect([f"tcp://127.0.0.1:{relay.port}"]) as ours:
        with ours.open(text, {"w": weights}) as session:
            before = relay.counts["down"]
            list(session.stream([chunk] * (1600 if rows == 10 else 14)))
            assert relay.counts["down"] - before < weights.nbytes
            list(session.stream([chunk] * (800 if rows == 10 else 14)))
        assert weights.nbytes < relay.counts["down"] - before < 2 * weights.nbytes
